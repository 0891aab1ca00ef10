//! Which types might hold the values of two others, and how values get there.

use loadline_model::{ColumnType, Precision, TimeZone};

use loadline_db::catalog::storage_type;
use loadline_db::sql::literal;

/// Types for a `stored` column that is to take `incoming` values, best first.
/// Whether one of them loses nothing is for the values themselves to show.
pub(crate) fn candidates(stored: &ColumnType, incoming: &ColumnType) -> Vec<ColumnType> {
    use ColumnType::{Date, Double, Instant, Other, Text, Timestamp};
    let wider = match (stored, incoming) {
        _ if stored.is_numeric() && incoming.is_numeric() => {
            let is_float = |it: &ColumnType| matches!(it, ColumnType::Float | Double);
            let plain =
                (!is_float(stored) && !is_float(incoming)).then(|| stored.wider_exact(incoming));
            plain.into_iter().chain([Double, incoming.clone()]).collect()
        }
        (Date, Timestamp(_) | Instant(_))
        | (Timestamp(_), Timestamp(_))
        | (Instant(_), Instant(_))
        | (Other(_), Other(_)) => {
            vec![incoming.clone()]
        }
        (Timestamp(_), Date) | (Other(_), Text) => Vec::new(),
        _ => return Vec::new(),
    };
    let mut all = vec![stored.clone()];
    for candidate in wider {
        if !all.contains(&candidate) {
            all.push(candidate);
        }
    }
    all
}

/// The expression as another type, or NULL where it cannot be.
pub(crate) fn convert(expression: &str, from: &ColumnType, to: &ColumnType) -> String {
    use ColumnType::{Decimal, Double, Float, Instant};
    let by_way_of = match (from, to) {
        // Through text, 0.1 becomes the double that prints as 0.1, and the reverse.
        (Decimal { .. }, Float | Double) | (Float | Double, Decimal { .. }) => "VARCHAR",
        (Instant(_), Instant(_)) => "TIMESTAMP",
        _ => return format!("TRY_CAST({expression} AS {})", storage_type(to)),
    };
    format!("TRY_CAST(CAST({expression} AS {by_way_of}) AS {})", storage_type(to))
}

/// A decimal as text, with no trailing zeros.
pub(crate) fn number_as_text(expression: &str) -> String {
    format!(r"regexp_replace(CAST({expression} AS VARCHAR), '(\.\d*[1-9])0+$|\.0+$', '\1')")
}

/// Readings of a clock in `zone` as instants, and the type of those.
pub(crate) fn localise(
    expression: &str,
    from: &ColumnType,
    zone: TimeZone,
) -> (String, ColumnType) {
    let wall_clock = format!("CAST({expression} AS TIMESTAMP)");
    let instant = format!("timezone({}, {wall_clock})", literal(zone.name()));
    if *from != ColumnType::Timestamp(Precision::Nanos) {
        return (instant, ColumnType::INSTANT);
    }
    let shift = format!("1000 * (epoch_us({instant}) - epoch_us({wall_clock}))");
    (
        format!("make_timestamp_ns(epoch_ns({expression}) + {shift})"),
        ColumnType::Instant(Precision::Nanos),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(stored: &str, incoming: &str, expected: &[&str]) {
        let found = candidates(&ColumnType::named(stored), &ColumnType::named(incoming));
        assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn numbers_try_exact_types_first() {
        check("INTEGER", "UINTEGER", &["INTEGER", "BIGINT", "DOUBLE", "UINTEGER"]);
        check("BIGINT", "DECIMAL(18,2)", &["BIGINT", "DECIMAL(22,2)", "DOUBLE", "DECIMAL(18,2)"]);
        check("DECIMAL(38,0)", "DOUBLE", &["DECIMAL(38,0)", "DOUBLE"]);
    }

    #[test]
    fn nothing_turns_into_text_or_changes_its_meaning() {
        check("BIGINT", "VARCHAR", &[]);
        check("BOOLEAN", "BIGINT", &[]);
        check("TIMESTAMP", "TIMESTAMPTZ", &[]);
    }
}
