//! What a query reads, from DuckDB's own parse of it.

use loadline_bridge::{Link, StoredTable};
use loadline_db::Session;
use loadline_engine::Analysis;
use loadline_model::{Json, Result, TableName, same_name};

use loadline_db::catalog;

pub(crate) fn of(session: &Session, link: Option<&Link>, query: &str) -> Result<Analysis> {
    let Some(tree) = parse(session, query)? else {
        return Ok(Analysis { is_opaque: true, ..Analysis::default() });
    };
    let mut analysis = Analysis::default();
    for table in nodes(&tree).into_iter().filter_map(table_name) {
        analysis.is_opaque |= match link {
            Some(link) => StoredTable::describe(link, &table)?.is_some_and(|it| it.is_view()),
            None => catalog::is_view(session, &table)?,
        };
        analysis.tables.push(table);
    }
    Ok(analysis)
}

/// `None` for what is no plain query, or has a syntax error.
pub(crate) fn parse(session: &Session, query: &str) -> Result<Option<Json>> {
    let text = session
        .rows("SELECT CAST(json_serialize_sql(CAST(? AS VARCHAR)) AS VARCHAR)", &[query])?
        .concat()
        .pop()
        .flatten();
    Ok(text
        .and_then(|text| serde_json::from_str::<Json>(&text).ok())
        .filter(|tree| tree["error"] == false))
}

/// Every object in a tree.
pub(crate) fn nodes(tree: &Json) -> Vec<&Json> {
    nodes_outside(tree, None)
}

/// The same, without what lies under one key.
pub(crate) fn nodes_outside<'a>(tree: &'a Json, skipped: Option<&str>) -> Vec<&'a Json> {
    let within = |member| nodes_outside(member, skipped);
    match tree {
        Json::Object(members) => {
            let kept = members.iter().filter(|(key, _)| Some(key.as_str()) != skipped);
            [tree].into_iter().chain(kept.flat_map(|(_, member)| within(member))).collect()
        }
        Json::Array(members) => members.iter().flat_map(within).collect(),
        _ => Vec::new(),
    }
}

/// The table that a node reads, if it is one.
pub(crate) fn table_name(node: &Json) -> Option<TableName> {
    let table = node["table_name"].as_str().filter(|_| node["type"] == "BASE_TABLE")?;
    match node["schema_name"].as_str().filter(|schema| !schema.is_empty()) {
        Some(schema) if same_name(schema, TableName::RESERVED_SCHEMA) => {
            Some(TableName::reserved(table))
        }
        schema => TableName::new(schema, table).ok(),
    }
}
