//! Keeps the values of hidden columns out of what is said of a source's data.
//!
//! A connector quotes values in its own words, so a message about a hidden column is replaced whole.

use loadline_model::{Error, ErrorKind, RejectedRow};
use loadline_plan::Rules;
use sha2::{Digest, Sha256};

/// Stands for a rejected row that may hold a hidden value.
pub(crate) const WITHHELD: &str = "(withheld, since a rule hides some columns)";

pub(super) fn conceal_error(mut error: Error, rules: &Rules) -> Error {
    if rules.hides_any() && error.kind == ErrorKind::Data {
        error.message = conceal(&error.message, rules);
        if let Some(place) = &mut error.place {
            place.excerpt = None;
        }
    }
    error
}

/// DuckDB quotes a value that it cannot convert, and does not always name the column.
pub(super) fn conceal_condition_error(mut error: Error, hidden: Option<&String>) -> Error {
    if let Some(column) = hidden.filter(|_| error.kind == ErrorKind::Data) {
        let class = error.message.split(':').next().unwrap_or_default();
        error.message = format!("{class}, perhaps in `where`; {}", not_shown(column));
    }
    error
}

/// A row is rejected once, by its place and its text. A short digest still tells that it has changed,
/// and too little else to guess a value by.
pub(super) fn conceal_row(row: RejectedRow, rules: &Rules) -> RejectedRow {
    if !rules.hides_any() {
        return row;
    }
    let digest = Sha256::digest(&row.raw);
    let raw = format!("{WITHHELD} {:02x}{:02x}", digest[0], digest[1]);
    RejectedRow::new(conceal_error(row.error, rules), raw)
}

pub(super) fn conceal(message: &str, rules: &Rules) -> String {
    if !rules.hides_any() {
        return message.to_owned();
    }
    match hidden_column_in(message, rules) {
        Some(column) => {
            format!("the source cannot read a value for certain; {}", not_shown(column))
        }
        // A database ends its message with the value.
        None => message.split(": \"").next().unwrap_or_default().to_owned(),
    }
}

fn hidden_column_in<'a>(message: &'a str, rules: &'a Rules) -> Option<&'a str> {
    let lower = message.to_ascii_lowercase();
    let named = rules.named().map(|(_, column)| column.as_str());
    let named = named.filter(|it| lower.contains(&format!("`{}`", it.to_ascii_lowercase())));
    // `select` hides columns without naming them.
    let mentioned = message.split("column `").skip(1).filter_map(|rest| rest.split('`').next());
    named.chain(mentioned).find(|column| rules.hiding(column).is_some())
}

fn not_shown(column: &str) -> String {
    format!("it is not shown, since a rule hides the column `{column}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_message_that_may_quote_a_hidden_value_is_changed() {
        let (mut excluding, mut selecting) = (Rules::NONE, Rules::NONE);
        excluding.exclude = vec!["SSN".into()];
        selecting.select = vec!["id".into()];
        for rules in [excluding, selecting] {
            for message in [
                "`4`711` in the column `ssn` is not a DATE",
                r#"invalid input syntax for type integer: "4711""#,
            ] {
                assert!(!conceal(message, &rules).contains("711"), "{message}");
            }
            let harmless = "`x` in the column `id` is not a BIGINT";
            assert_eq!(conceal(harmless, &rules), harmless);
        }
    }
}
