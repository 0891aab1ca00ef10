//! No watermark expression panics or outlasts its limits. The first line is the last value.

#![no_main]

use chrono::NaiveDateTime;
use loadline_expr::Expression;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (last_value, written) = text.split_once('\n').unwrap_or(("", text));
    if let Ok(expression) = written.parse::<Expression>() {
        let _ = expression.evaluate(last_value, NaiveDateTime::default());
    }
});
