//! Runs an expression on rhai, with no I/O and within limits.

use std::str::FromStr;

use chrono::{Datelike, NaiveDateTime};
use loadline_model::{Error, Result};
use rhai::packages::{ArithmeticPackage, BasicIteratorPackage, LogicPackage, Package};
use rhai::{Array, Dynamic, Engine, EvalAltResult, ImmutableString, OptimizationLevel, Scope};
use serde::Serialize;

use crate::java::{self, text};
use crate::rewrite;

const MAX_LENGTH: usize = 4096;
const MAX_OPERATIONS: u64 = 100_000;
const MAX_SIZE: usize = 64 << 10;
/// The day number that chrono gives 1900-01-01.
const DAY_OF_1900: i64 = 693_596;

/// An expression whose syntax is right.
#[derive(Debug, Clone, Serialize)]
pub struct Expression(String);

impl Expression {
    /// Its value as Java would print it. `now` is the time on the user's wall clock.
    pub fn evaluate(&self, last_value: &str, now: NaiveDateTime) -> Result<String> {
        let value = engine(now)
            .eval_with_scope::<Dynamic>(&mut scope(last_value, now), &self.0)
            .map_err(|error| match *error {
                EvalAltResult::ErrorRuntime(message, _) => Error::data(message),
                EvalAltResult::ErrorTooManyOperations(_) => {
                    Error::data(format!("it passes the limit of {MAX_OPERATIONS} operations"))
                }
                EvalAltResult::ErrorDataTooLarge(..) | EvalAltResult::ErrorStackOverflow(_) => {
                    Error::data("it passes the limit on size or depth")
                }
                mut other => Error::data(other.clear_position()),
            })?;
        text(&value).map_err(Error::data)
    }
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let wrong = |cause: String| {
            Error::configuration(format!("syntax error in the expression: {cause}"))
        };
        if written.trim().is_empty() || written.len() > MAX_LENGTH {
            return Err(wrong(format!("it is empty, or passes the limit of {MAX_LENGTH} bytes")));
        }
        let (code, any_time) =
            (rewrite::to_rhai(written).map_err(wrong)?, NaiveDateTime::default());
        engine(any_time)
            .compile_with_scope(&scope("", any_time), &code)
            .map_err(|error| wrong(error.0.to_string()))?;
        Ok(Self(code))
    }
}

fn scope(last_value: &str, now: NaiveDateTime) -> Scope<'static> {
    let day = i64::from(now.num_days_from_ce()) - DAY_OF_1900;
    let mut scope = Scope::new();
    scope.push("last_value", last_value.to_owned()).push("watermark", last_value.to_owned());
    scope.push("b19_epoch_day", day).push("reflex_now", day);
    for (name, value) in java::globals() {
        scope.push_dynamic(name, value);
    }
    scope
}

fn engine(now: NaiveDateTime) -> Engine {
    type Answer<T> = std::result::Result<T, Box<EvalAltResult>>;
    let mut engine = Engine::new_raw();
    ArithmeticPackage::new().register_into_engine(&mut engine);
    LogicPackage::new().register_into_engine(&mut engine);
    BasicIteratorPackage::new().register_into_engine(&mut engine);
    engine
        .set_strict_variables(true)
        .set_optimization_level(OptimizationLevel::None)
        .disable_symbol("eval");
    engine.set_max_operations(MAX_OPERATIONS).set_max_call_levels(8).set_max_expr_depths(128, 32);
    engine
        .set_max_string_size(MAX_SIZE)
        .set_max_array_size(1024)
        .set_max_map_size(1024)
        .set_max_variables(256);
    engine.register_fn("java", move |this: Dynamic, name: &str, arguments: Array| -> Answer<_> {
        Ok(java::call(&this, name, &arguments, now)?)
    });
    engine.register_fn("text", |value: Dynamic| -> Answer<_> { Ok(text(&value)?) });
    engine.register_fn("+", |left: ImmutableString, right: Dynamic| -> Answer<_> {
        Ok(format!("{left}{}", text(&right)?))
    });
    engine.register_fn("+", |left: Dynamic, right: ImmutableString| -> Answer<_> {
        Ok(format!("{}{right}", text(&left)?))
    });
    engine.register_fn("bare", |value: Dynamic| {
        // Only what prints back the same is a number, so that `007` stays as it is.
        let spelled = value.clone().into_string().ok();
        spelled
            .and_then(|spelled| {
                java::number(&spelled).filter(|number| number.to_string() == spelled)
            })
            .unwrap_or(value)
    });
    engine
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(expression: &str, last_value: &str) -> Result<String> {
        expression
            .parse::<Expression>()?
            .evaluate(last_value, "2024-06-15T12:30:00".parse().unwrap())
    }

    #[test]
    fn gives_javas_answers() {
        // The third column of each is what OpenJDK printed.
        let tables = [
            include_str!("../../tests/data/java_time.tsv"),
            include_str!("../../tests/data/java_methods.tsv"),
        ];
        for line in tables.iter().flat_map(|table| table.lines().skip(1)) {
            let [last_value, expression, expected] = line.split('\t').collect::<Vec<_>>()[..]
            else {
                panic!("{line}")
            };
            assert_eq!(
                evaluate(expression, last_value).unwrap_or_else(|_| "ERROR".into()),
                expected,
                "{line}"
            );
        }
    }

    #[test]
    fn has_its_variables_and_both_spellings() {
        for (expression, last_value, expected) in [
            ("${b19_epoch_day} - 1", "", "45455"),
            ("${reflex_now}", "", "45456"),
            ("'EMEA'", "", "EMEA"),
            ("'O''Neil ${watermark}'", "x", "O'Neil x"),
            (r"'O\'Neil \${watermark}'", "x", "O'Neil ${watermark}"),
            ("(${last_value} - 5)", "12", "7"),
            ("${last_value} - 0.5", "70000000000000000001", "70000000000000000000.5"),
            ("${last_value}", "007", "007"),
            ("'${last_value}'", r#"' + ${1/0} "\"#, r#"' + ${1/0} "\"#),
            ("${last_value.toLong - 1L}", "10", "9"),
            ("'${java.time.LocalDate.now.getYear}-01-01'", "", "2024-01-01"),
            (
                "LocalDate.parse('${last_value}').minusDays(3).toString()",
                "2024-03-01 10:00:00.0",
                "2024-02-27",
            ),
            (
                "LocalDateTime.parse(last_value, defaultFormat)",
                "2024-03-01 10:00:00.123456",
                "2024-03-01T10:00:00.123456",
            ),
            (
                "LocalDateTime.parse(last_value, defaultFormat)",
                "2024-03-01 10:00:00",
                "2024-03-01T10:00",
            ),
            (
                "LocalDate.parse(last_value, DateTimeFormatter.ofPattern('yyyyMMdd'))",
                "20230230",
                "2023-02-28",
            ),
            (
                "LocalDate.now().with(TemporalAdjusters.lastDayOfMonth()).getDayOfWeek()",
                "",
                "SUNDAY",
            ),
            (
                "LocalDateTime.now().truncatedTo(ChronoUnit.HOURS).minus(1, ChronoUnit.WEEKS)",
                "",
                "2024-06-08T12:00",
            ),
            (
                "LocalDate.of(2024, 12, 30).format(DateTimeFormatter.ofPattern('EEEE, MMMM d YYYY \
                 QQQ'))",
                "",
                "Monday, December 30 2025 Q4",
            ),
        ] {
            assert_eq!(evaluate(expression, last_value).as_deref(), Ok(expected), "{expression}");
        }
    }

    #[test]
    fn stops_at_its_limits() {
        for expression in [
            "loop {}",
            "let s = 'x'; loop { s += s }",
            "fn f(n) { f(n) } f(1)",
            &"(".repeat(99),
            &"1+".repeat(9999),
        ] {
            assert!(
                evaluate(expression, "").unwrap_err().message.contains("limit"),
                "{expression}"
            );
        }
    }

    #[test]
    fn refuses_what_it_cannot_read() {
        for expression in
            ["", "'a", "${1", "1)", "EMEA", "1 +", "eval('1')", "${last_value}-01-01", "import 'x'"]
        {
            assert!(expression.parse::<Expression>().is_err(), "{expression}");
        }
    }

    #[test]
    fn says_what_is_wrong_with_a_call() {
        for (expression, cause) in [
            ("LocalDate.now().minusFortnights(1)", "no unit `Fortnights`"),
            ("LocalDate.now().withEra(1)", "no method `withEra`"),
            ("LocalDate.tomorrow()", "no method `tomorrow`"),
            ("last_value.reverse()", "no method `reverse`"),
            ("LocalDate.now().plusDays('1')", "whole number"),
            ("LocalDate.now().isAfter('2024')", "a date or a time"),
            ("LocalDate.now().format('yyyy')", "DateTimeFormatter"),
            ("LocalDate.now().plus(1, 'DAYS')", "ChronoUnit"),
            ("LocalDate.now().with(1)", "adjuster"),
            ("LocalDate.now().with(TemporalAdjusters.next())", "no adjuster `next`"),
            ("defaultFormat", "no text, number, date or time"),
            ("1 / 0", "zero"),
        ] {
            let message = evaluate(expression, "").unwrap_err().message;
            assert!(message.contains(cause), "{expression}: {message}");
        }
    }
}
