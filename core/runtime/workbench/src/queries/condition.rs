//! Reads a `where` from DuckDB's own parse of it.

use loadline_db::Session;
use loadline_engine::Condition;
use loadline_model::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use loadline_model::{ColumnType, Comparison, Error, Filter, Json, Result, Value, is_among};

use super::analysis::{nodes, parse};
use super::calls::CLOCKS;

/// Each as DuckDB names it, with its meaning and with that of its sides swapped.
const COMPARISONS: [(&str, Comparison, Comparison); 6] = [
    ("COMPARE_EQUAL", Equal, Equal),
    ("COMPARE_NOTEQUAL", NotEqual, NotEqual),
    ("COMPARE_LESSTHAN", Less, Greater),
    ("COMPARE_LESSTHANOREQUALTO", LessOrEqual, GreaterOrEqual),
    ("COMPARE_GREATERTHAN", Greater, Less),
    ("COMPARE_GREATERTHANOREQUALTO", GreaterOrEqual, LessOrEqual),
];

pub(crate) fn read(session: &Session, text: &str) -> Result<Condition> {
    let refuse = |fault: &str| {
        Error::configuration(format!("`where` {fault}"))
            .hint("write one condition on the row's own columns, such as kind <> 'debug'")
    };
    // Only an expression parses both bare and in parentheses.
    let bare = parse(session, &format!("SELECT 1 WHERE {text}\n"))?;
    let enclosed = parse(session, &format!("SELECT 1 WHERE ({text}\n)"))?;
    let tree = bare.and(enclosed).ok_or_else(|| refuse("is not one condition"))?;
    let clause = &tree["statements"][0]["node"]["where_clause"];

    let all = nodes(clause);
    let reaches_further = |it: &&Json| {
        ["SUBQUERY", "PARAMETER", "STAR", "WINDOW", "POSITIONAL_REFERENCE"]
            .iter()
            .any(|class| it["class"] == *class)
    };
    if all.iter().any(reaches_further) {
        return Err(refuse("cannot have a subquery, a window, a parameter or a star"));
    }
    let lambdas = all.iter().filter(|node| node["syntax_type"] == "LAMBDA_KEYWORD");
    let parameters: Vec<_> = lambdas.flat_map(|lambda| names_in(&lambda["lhs"])).collect();
    let columns = names_in(clause);
    let mut required = columns.clone();
    required.retain(|name| !is_among(name, &parameters) && !is_among(name, &CLOCKS));
    Ok(Condition { columns, required, filter: filter(clause) })
}

fn names_in(tree: &Json) -> Vec<String> {
    let mut names = Vec::new();
    for name in nodes(tree).into_iter().filter_map(|node| node["column_names"][0].as_str()) {
        if !is_among(name, &names) {
            names.push(name.to_owned());
        }
    }
    names
}

/// What a filter cannot say counts as true.
fn filter(node: &Json) -> Filter {
    let children = node["children"].as_array().map_or(&[][..], Vec::as_slice);
    let known = match (node["type"].as_str().unwrap_or_default(), children) {
        ("CONJUNCTION_AND", _) => Some(Filter::all(children.iter().map(filter))),
        ("CONJUNCTION_OR", _) => Some(Filter::any(children.iter().map(filter))),
        ("OPERATOR_IS_NULL", [only]) => column(only).map(|it| Filter::IsNull(it.to_owned())),
        ("COMPARE_IN", [first, members @ ..]) => {
            let terms: Option<Vec<_>> =
                members.iter().map(|it| compare(first, Equal, it)).collect();
            terms.map(Filter::any)
        }
        ("COMPARE_BETWEEN", _) => {
            let ends = [(GreaterOrEqual, "lower"), (LessOrEqual, "upper")].into_iter();
            Some(Filter::all(
                ends.filter_map(|(how, end)| compare(&node["input"], how, &node[end])),
            ))
        }
        (kind, _) => COMPARISONS.iter().find(|it| it.0 == kind).and_then(|(_, how, swapped)| {
            let (left, right) = (&node["left"], &node["right"]);
            compare(left, *how, right).or_else(|| compare(right, *swapped, left))
        }),
    };
    known.unwrap_or_default().map_terms(&Filter::clone)
}

fn column(node: &Json) -> Option<&str> {
    match node["column_names"].as_array()?.as_slice() {
        [only] => only.as_str(),
        _ => None,
    }
}

/// A literal that may be of several kinds has a term for each, and the column's own kind decides.
fn compare(left: &Json, comparison: Comparison, right: &Json) -> Option<Filter> {
    let (column, constant) = (column(left)?, &right["value"]);
    let (value, own_type) = (&constant["value"], &constant["type"]);
    let (text, kinds) = match own_type["id"].as_str()? {
        "VARCHAR" => {
            let text = value.as_str()?;
            let is_day = text.split('-').map(str::len).eq([4, 2, 2]);
            let times = [ColumnType::Date, ColumnType::TIMESTAMP, ColumnType::INSTANT];
            let kinds = times.into_iter().filter(|_| is_day).chain([ColumnType::Text]);
            (text.to_owned(), kinds.collect())
        }
        "BOOLEAN" => (value.as_bool()?.to_string(), vec![ColumnType::Boolean]),
        // A decimal is given as its digits, with no point.
        "INTEGER" | "BIGINT" | "DECIMAL" => {
            let scale = own_type["type_info"]["scale"].as_u64().unwrap_or(0) as usize;
            let (digits, sign) = (value.as_i64()?, if value.as_i64()? < 0 { "-" } else { "" });
            let digits = format!("{:0width$}", digits.unsigned_abs(), width = scale + 1);
            let (whole, fraction) = digits.split_at(digits.len() - scale);
            let text = format!("{sign}{whole}.{fraction}");
            (text.trim_end_matches('.').to_owned(), vec![ColumnType::named("BIGINT")])
        }
        _ => return None,
    };
    let values = kinds.iter().filter_map(|kind| Value::parse(&text, kind).ok());
    Some(Filter::all(values.map(|value| Filter::compare(column, comparison, value))))
}

#[cfg(test)]
mod tests {
    use loadline_db::{Database, OpenOptions};

    use super::*;

    #[test]
    fn a_filter_passes_at_least_what_the_condition_does() {
        let session = Database::in_memory(&OpenOptions::default()).unwrap().session().unwrap();
        for (text, expected) in [
            ("kind <> 'debug' AND lower(a) = 'x'", "kind <> debug"),
            ("3 < a OR b IS NULL -- why", "a > 3 OR b IS NULL"),
            ("a = 1 OR lower(b) = 'x'", "TRUE"),
            ("a IN (1, -2.5) AND b BETWEEN 1 AND c", "(a = 1 OR a = -2.5) AND b >= 1"),
            ("a IN (1, b)", "TRUE"),
            ("NOT a = 1 AND a NOT IN (2) AND a NOT BETWEEN 3 AND 4 AND a IS NOT NULL", "TRUE"),
            ("a = 1e3 AND b = NULL AND c.d = 1 AND e COLLATE nocase = 'x'", "TRUE"),
        ] {
            assert_eq!(read(&session, text).unwrap().filter.to_string(), expected, "{text}");
        }
        let text = "list_filter(a, lambda x: x > b) = [] AND c < current_date AND A IS NULL";
        assert_eq!(read(&session, text).unwrap().required.join(","), "a,b,c");
        for text in
            ["", "a, b", "a) OR (b", "a ORDER BY b", "a; SELECT 1", "a IN (FROM t)", "a = ?"]
        {
            assert!(read(&session, text).is_err(), "{text}");
        }
    }
}
