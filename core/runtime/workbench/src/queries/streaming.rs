//! Whether a query gives, batch by batch, the rows that it would give on all of its input at once.
//!
//! This goes by DuckDB's own parse and its own list of functions.

use loadline_db::Session;
use loadline_model::{Json, Result, same_name};

use super::analysis::{nodes, parse};
use super::calls::Call;

/// Why not, if it does not.
pub(crate) fn obstacle(session: &Session, query: &str, unbounded: &str) -> Result<Option<String>> {
    let Some(tree) = parse(session, query)? else {
        return Ok(Some("it is not a plain query".to_owned()));
    };
    let mut stream = Stream { session, names: vec![unbounded.to_owned()] };
    let all = nodes(&tree);
    let common_tables: Vec<_> =
        all.iter().filter_map(|node| node["cte_map"]["map"].as_array()).flatten().collect();
    // One that reads the stream is a stream too, and may feed one that was passed over.
    for table in common_tables.iter().cycle().take(common_tables.len().pow(2)) {
        if stream.is_in(&table["value"]) {
            stream.names.extend(table["key"].as_str().map(str::to_owned));
        }
    }
    all.into_iter().find_map(|node| stream.obstacle(node).transpose()).transpose()
}

struct Stream<'a> {
    session: &'a Session,
    names: Vec<String>,
}

impl Stream<'_> {
    fn is_in(&self, tree: &Json) -> bool {
        let is_stream = |name: &str| self.names.iter().any(|stream| same_name(stream, name));
        nodes(tree).into_iter().any(|node| {
            node["type"] == "BASE_TABLE" && node["table_name"].as_str().is_some_and(is_stream)
        })
    }

    fn obstacle(&self, node: &Json) -> Result<Option<String>> {
        let (left, right) = (|| self.is_in(&node["left"]), || self.is_in(&node["right"]));
        let has = |key: &str| {
            node[key].as_array().map_or(!node[key].is_null(), |members| !members.is_empty())
        };
        let kind = node["type"].as_str().unwrap_or_default();
        let is_read = match kind {
            "SELECT_NODE" => self.is_in(&node["from_table"]),
            _ => kind.ends_with("_NODE") && (left() || right()),
        };
        let reason = match kind {
            _ if is_read && has("modifiers") => match node["modifiers"][0]["type"].as_str() {
                Some("ORDER_MODIFIER") => "it sorts (ORDER BY)",
                Some("DISTINCT_MODIFIER") => "it has DISTINCT",
                _ => "it has a LIMIT",
            },
            "SELECT_NODE"
                if is_read && (has("group_expressions") || has("group_sets") || has("having")) =>
            {
                "it aggregates (GROUP BY)"
            }
            "SELECT_NODE"
                if is_read
                    && (node["aggregate_handling"] == "FORCE_AGGREGATES"
                        || has("qualify")
                        || has("sample")) =>
            {
                "it groups, ranks or samples"
            }
            "SELECT_NODE" if is_read => {
                let found = Call::Aggregate.find(self.session, &node["select_list"])?;
                return Ok(found.map(|function| {
                    format!(
                        "`{}` is an aggregate or window function",
                        function.trim_end_matches("_star")
                    )
                }));
            }
            "SET_OPERATION_NODE"
                if is_read
                    && left()
                    && right()
                    && node["setop_all"] == true
                    && node["setop_type"].as_str().is_some_and(|it| it.starts_with("UNION")) =>
            {
                return Ok(None);
            }
            _ if is_read => {
                "it is recursive, or has a set operation other than a UNION ALL of the stream"
            }
            "JOIN" if left() && right() => "it joins the stream to itself",
            "JOIN" if left() || right() => {
                let keeps_batches = match node["join_type"].as_str() {
                    _ if node["ref_type"] == "POSITIONAL"
                        || (node["ref_type"] == "ASOF" && right()) =>
                    {
                        false
                    }
                    Some("INNER") => true,
                    Some("LEFT" | "SEMI" | "ANTI") => left(),
                    other => other == Some("RIGHT") && right(),
                };
                if keeps_batches {
                    return Ok(None);
                } else {
                    "its join depends on rows that are not in the stream yet"
                }
            }
            _ if node["class"] == "SUBQUERY" && self.is_in(&node["subquery"]) => {
                "it reads the stream in a subquery"
            }
            "PIVOT" | "SHOW_REF" if self.is_in(node) => "it pivots or summarizes",
            "BASE_TABLE" | "SUBQUERY" if has("sample") && self.is_in(node) => "it samples",
            _ => return Ok(None),
        };
        Ok(Some(reason.to_owned()))
    }
}
