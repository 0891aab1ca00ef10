//! A `watermark` array: terms in groups, and the filter that they make.

use std::collections::BTreeMap;

use chrono::NaiveDateTime;
use loadline_model::{
    ColumnType, Comparison, Error, Filter, Json, Params, Result, Value, same_name,
};
use serde::Serialize;

use crate::Expression;

const COMPARISONS: &[(&str, Comparison)] = &[
    (">=", Comparison::GreaterOrEqual),
    (">", Comparison::Greater),
    ("=", Comparison::Equal),
    ("==", Comparison::Equal),
    ("<=", Comparison::LessOrEqual),
    ("<", Comparison::Less),
    ("!=", Comparison::NotEqual),
    ("<>", Comparison::NotEqual),
];

/// How the members of a group join.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Operation {
    And,
    Or,
}

/// One member of a `watermark` array.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Term {
    pub column_name: String,
    pub operation: Operation,
    pub operation_group: u64,
    /// As written. A syntax error in it is found by `validate`, and does not stop a run.
    pub expression: String,
    pub comparison: Option<Comparison>,
}

impl Term {
    /// Reads a member of the array.
    pub fn read(member: &Json) -> Result<Self> {
        let params = Params::from(
            member
                .as_object()
                .cloned()
                .ok_or_else(|| Error::configuration("a watermark must be an object"))?,
        );
        Ok(Self {
            column_name: params.required_text("column_name")?,
            operation: params
                .choice("operation", &[("and", Operation::And), ("or", Operation::Or)])?
                .unwrap_or(Operation::And),
            operation_group: params.count("operation_group")?.unwrap_or(0),
            expression: params.required_text("expression")?,
            comparison: params.choice("comparison", COMPARISONS)?,
        })
    }

    /// Whether the expression is a bare literal.
    pub fn is_constant(&self) -> bool {
        let text = self.expression.trim();
        self.is_text_constant() || text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok()
    }

    fn is_text_constant(&self) -> bool {
        let inner = |quote: char| {
            self.expression
                .trim()
                .strip_prefix(quote)?
                .strip_suffix(quote)
                .filter(|inner| !inner.replace("''", "").contains(quote))
        };
        inner('\'').or_else(|| inner('"')).is_some_and(|inner| !inner.contains("${"))
    }

    fn comparison(&self) -> Comparison {
        let is_choice = self.operation == Operation::Or && self.is_constant();
        self.comparison.unwrap_or(if is_choice {
            Comparison::Equal
        } else {
            Comparison::GreaterOrEqual
        })
    }

    fn filter(&self, last: &Value, now: NaiveDateTime) -> Result<Filter> {
        let text = self.expression.parse::<Expression>()?.evaluate(&last_value_text(last), now)?;
        let value = match (last, Value::parse(&text, &ColumnType::TIMESTAMP)) {
            (Value::Date(_), Ok(Value::Timestamp(at))) => Value::Date(at.date()),
            _ => Value::parse(&text, &last.kind())?,
        };
        Ok(Filter::compare(&self.column_name, self.comparison(), value))
    }
}

/// Whether a filter also passes the rows that have no cursor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Nulls {
    Pass,
    Fail,
}

/// A whole `watermark` array.
#[derive(Debug, Clone, Serialize)]
pub struct Terms(Vec<Term>);

impl Terms {
    /// Fails if a group mixes operations.
    pub fn new(terms: Vec<Term>) -> Result<Self> {
        let terms = Self(terms);
        let mixed = terms
            .groups()
            .find(|group| group.iter().any(|term| term.operation != group[0].operation))
            .map(|group| group[0].operation_group);
        match mixed {
            Some(group) => {
                Err(Error::configuration(format!("operation_group {group} mixes `and` with `or`"))
                    .hint("give each operation a group of its own"))
            }
            None => Ok(terms),
        }
    }

    /// Each term's column, for a caller that renames them.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.iter_mut().map(|term| &mut term.column_name)
    }

    fn groups(&self) -> impl Iterator<Item = Vec<&Term>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.0.iter().for_each(|term| groups.entry(term.operation_group).or_default().push(term));
        groups.into_values()
    }

    /// The terms that compare with a bare literal.
    pub fn constants(&self) -> impl Iterator<Item = &Term> {
        self.0.iter().filter(|term| term.is_constant())
    }

    /// The distinct columns of the terms that are `wanted`.
    pub fn columns(&self, wanted: impl Fn(&Term) -> bool) -> Vec<String> {
        let mut columns: Vec<String> = Vec::new();
        for term in self.0.iter().filter(|term| wanted(term)) {
            if !columns.iter().any(|column| same_name(column, &term.column_name)) {
                columns.push(term.column_name.clone());
            }
        }
        columns
    }

    /// The syntax errors, and the warnings.
    pub fn check(&self) -> (Vec<Error>, Vec<String>) {
        let error = |term: &Term| {
            Some(
                term.expression
                    .parse::<Expression>()
                    .err()?
                    .context(format!("in the watermark of `{}`", term.column_name)),
            )
        };
        let is_doubtful = |term: &&Term| {
            term.is_text_constant()
                && term.comparison.is_none()
                && term.comparison() == Comparison::GreaterOrEqual
        };
        let warning = |term: &Term| {
            format!(
                "`{} >= {}` also passes all text that sorts later; set `comparison` to `=` if only \
                 that value is meant",
                term.column_name, term.expression
            )
        };
        (
            self.0.iter().filter_map(error).collect(),
            self.0.iter().filter(is_doubtful).map(warning).collect(),
        )
    }

    /// Passes the rows that a NULL would keep from ever passing the filter.
    pub fn lacks_cursor(&self) -> Filter {
        Filter::any(self.groups().map(|group| lacks_cursor(&group)))
    }

    /// The filter, given each column's last value. A term that has none, or fails, is true, and
    /// each failure is described.
    pub fn filter(
        &self,
        last_value: impl Fn(&str) -> Option<Value>,
        now: NaiveDateTime,
        nulls: Nulls,
    ) -> (Filter, Vec<String>) {
        let mut failures = Vec::new();
        let mut member =
            |term: &Term| match last_value(&term.column_name).map(|last| term.filter(&last, now)) {
                Some(Ok(filter)) => filter,
                Some(Err(error)) => {
                    failures.push(format!(
                        "the watermark expression of `{}` failed, and counts as true: {}",
                        term.column_name, error.message
                    ));
                    Filter::EVERYTHING
                }
                None => Filter::EVERYTHING,
            };
        let or_null = |filter, group: &[&Term]| {
            if nulls == Nulls::Pass { Filter::any([filter, lacks_cursor(group)]) } else { filter }
        };
        let groups = self.groups().map(|group| match group[0].operation {
            Operation::And => Filter::all(group.iter().map(|term| or_null(member(term), &[term]))),
            Operation::Or => or_null(Filter::any(group.iter().map(|term| member(term))), &group),
        });
        (Filter::all(groups).map_terms(&Filter::clone), failures)
    }
}

fn lacks_cursor(group: &[&Term]) -> Filter {
    let nulls = group
        .iter()
        .filter(|term| !term.is_constant())
        .map(|term| Filter::IsNull(term.column_name.clone()));
    match group[0].operation {
        Operation::And => Filter::any(nulls),
        Operation::Or if group.iter().any(|term| term.is_constant()) => Filter::any([]),
        Operation::Or => Filter::all(nulls),
    }
}

/// A value as an expression's `last_value` reads.
pub fn last_value_text(value: &Value) -> String {
    match value {
        Value::Timestamp(at) | Value::Instant(at) => {
            let fraction = at.format("%f").to_string();
            format!("{}.{:0<1}", at.format("%F %T"), fraction.trim_end_matches('0'))
        }
        other => other.to_string(),
    }
}

/// A filter as SQL for people and other tools, with names quoted only where they must be.
pub fn readable_sql(filter: &Filter) -> String {
    const RESERVED: &str = "all analyse analyze and any array as asc asymmetric at both by case \
        cast check collate column constraint create default deferrable desc describe distinct do \
        else end except false fetch for foreign from full grant group having in initially inner \
        intersect into is join lateral leading left like limit not null offset on only or order \
        outer pivot placing primary qualify references returning right select show some summarize \
        symmetric table then to trailing true union unique unpivot user using variadic when where \
        window with";
    let name = |name: &str| {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !name.starts_with(char::is_numeric);
        if is_plain && !RESERVED.split(' ').any(|word| same_name(word, name)) {
            name.to_owned()
        } else {
            format!("\"{}\"", name.replace('"', "\"\""))
        }
    };
    filter.spell(&name, &|column, comparison, value| match value {
        Value::Number(_) | Value::Float(_) | Value::Boolean(_) => {
            format!("{column} {} {value}", comparison.symbol())
        }
        _ => format!(
            "{column} {} '{}'",
            comparison.symbol(),
            last_value_text(value).replace('\'', "''")
        ),
    })
}
