//! Finds calls of some kind in an expression, and in the macros that it calls.

use std::collections::HashSet;

use loadline_db::Session;
use loadline_model::{Json, Result, is_among};

use super::analysis::{nodes, nodes_outside, parse};

/// These functions have no parentheses, so they parse as columns.
pub(super) const CLOCKS: [&str; 5] =
    ["current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"];

/// These may read the clock, though DuckDB lists them as consistent.
const UNMARKED_CLOCKS: [&str; 3] = ["age", "current_localtime", "current_localtimestamp"];

#[derive(Clone, Copy)]
pub(crate) enum Call {
    /// Its value depends on when it is made.
    Unsteady,
    /// It takes several of the expression's own rows, as a window does too.
    Aggregate,
}

impl Call {
    /// The name of the first function in an expression that makes such a call.
    pub(crate) fn find_in(self, session: &Session, expression: &str) -> Result<Option<String>> {
        self.find(session, &tree_of(session, expression)?)
    }

    /// The same for an expression that has been parsed.
    pub(super) fn find(self, session: &Session, tree: &Json) -> Result<Option<String>> {
        self.search(session, tree, &mut HashSet::new())
    }

    /// The functions in `seen` are passed over, since a macro may call an overload of itself.
    fn search(
        self,
        session: &Session,
        tree: &Json,
        seen: &mut HashSet<String>,
    ) -> Result<Option<String>> {
        let (nodes, is_listed) = match self {
            // `error` is volatile only so that it is not called early.
            Self::Unsteady => {
                (nodes(tree), "stability <> 'CONSISTENT' AND function_name <> 'error'")
            }
            Self::Aggregate => {
                (nodes_outside(tree, Some("subquery")), "function_type = 'aggregate'")
            }
        };
        let sql = format!(
            "SELECT DISTINCT macro_definition FROM duckdb_functions()
             WHERE function_name = lower(?) AND (function_type = 'macro' OR {is_listed})"
        );
        for node in nodes {
            if let Some(name) = self.known_by_sight(node) {
                return Ok(Some(name.to_owned()));
            }
            let function = node["function_name"].as_str();
            let Some(function) = function.filter(|it| seen.insert(it.to_string())) else {
                continue;
            };
            for macro_body in session.rows(&sql, &[function])?.concat() {
                let is_such = match macro_body {
                    Some(body) => self.search(session, &tree_of(session, &body)?, seen)?.is_some(),
                    None => true,
                };
                if is_such {
                    return Ok(Some(function.to_owned()));
                }
            }
        }
        Ok(None)
    }

    /// The name of such a call that DuckDB's list of functions does not tell of.
    fn known_by_sight(self, node: &Json) -> Option<&str> {
        let (function, column) = (node["function_name"].as_str(), node["column_names"][0].as_str());
        match self {
            Self::Unsteady => function
                .filter(|it| is_among(it, &UNMARKED_CLOCKS))
                .or(column.filter(|it| is_among(it, &CLOCKS))),
            Self::Aggregate => function.filter(|_| node["class"] == "WINDOW"),
        }
    }
}

fn tree_of(session: &Session, expression: &str) -> Result<Json> {
    Ok(parse(session, &format!("SELECT {expression}\n"))?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use loadline_db::{Database, OpenOptions};

    use super::*;

    #[test]
    fn a_clock_or_a_random_value_is_found() {
        let session = Database::in_memory(&OpenOptions::default()).unwrap().session().unwrap();
        let found = |text: &str| Call::Unsteady.find_in(&session, text).unwrap();
        for call in [
            "NOW()",
            "today()",
            "current_date",
            "localtimestamp",
            "current_localtimestamp()",
            "ago(INTERVAL 1 DAY)",
            "age(b)",
            "random()",
        ] {
            assert!(found(&format!("a < coalesce({call}, c)")).is_some(), "{call}");
        }
        assert_eq!(found("nullif(lower(a), 'now()') = 'x' AND date_add(b, 1) > c + 1"), None);
        assert_eq!(found("pg_get_constraintdef(a) = ''"), None);
    }
}
