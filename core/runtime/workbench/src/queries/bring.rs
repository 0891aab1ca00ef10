//! Copies the tables that a query reads from a destination to the workbench, as of one moment.

use loadline_bridge::{Link, StoredTable};
use loadline_db::Session;
use loadline_model::{Error, Filter, Json, Result, TableName, same_name};
use loadline_sql::name;

use super::analysis::{nodes, parse, table_name};

/// A query with such a word may list the tables, so it gets them all, the unnamed ones with no rows.
const CATALOG_WORDS: [&str; 3] = ["information_schema", "pg_catalog", "show"];
const CATALOG_PREFIXES: [&str; 3] = ["duckdb_", "pg_", "sqlite_"];
pub(crate) static NO_ROWS: Filter = Filter::Any(Vec::new());

/// Gives the workbench the tables of these texts, with the rows that pass a filter, and no others.
pub(crate) fn tables_of(
    session: &Session,
    link: &Link,
    texts: &[&str],
    rows: &Filter,
) -> Result<()> {
    let earlier = "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = ?";
    for table in session.rows(earlier, &[session.database().catalog()])? {
        let parts: Vec<_> = table.iter().flatten().map(|part| name(part)).collect();
        session.run(&format!(
            "DROP TABLE {}.{}",
            name(session.database().catalog()),
            parts.join(".")
        ))?;
    }

    let mut named = Vec::new();
    // The parts that may name a table in a way that the parse does not show.
    let mut opaque = String::new();
    for text in texts {
        let Some(tree) = parse(session, text)? else {
            opaque += &format!(" {text}");
            continue;
        };
        for node in nodes(&tree) {
            named.extend(table_name(node).filter(|it| !is_catalog(it.schema())));
            if ["TABLE_FUNCTION", "SHOW_REF"].iter().any(|kind| node["type"] == *kind) {
                opaque += &format!(" {}", words(node));
            }
        }
    }
    let lists_tables = texts.iter().any(|text| may_list_tables(text));

    link.at_one_moment(|| {
        let all = if lists_tables || !opaque.is_empty() { link.tables()? } else { Vec::new() };
        named.extend(all.iter().filter(|table| has_word(&opaque, table.table())).cloned());
        let mut brought = Vec::new();
        for table in &named {
            if !brought.contains(&table) {
                brought.push(table);
                copy(session, table, StoredTable::find_for_query(link, table)?, rows)?;
            }
        }
        // A table that the query does not name must not stop it.
        for table in all.iter().filter(|table| lists_tables && !named.contains(table)) {
            copy(session, table, StoredTable::describe(link, table).ok().flatten(), &NO_ROWS)?;
        }
        Ok(())
    })
}

fn may_list_tables(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.split(|next: char| !next.is_alphanumeric() && next != '_').any(|word| {
        CATALOG_WORDS.contains(&word) || CATALOG_PREFIXES.iter().any(|it| word.starts_with(it))
    })
}

/// Whether it is one of the schemas in which DuckDB describes its own tables.
fn is_catalog(schema: &str) -> bool {
    ["information_schema", "pg_catalog"].iter().any(|it| same_name(it, schema))
}

fn copy(
    session: &Session,
    table: &TableName,
    stored: Option<StoredTable<'_>>,
    rows: &Filter,
) -> Result<()> {
    let Some(stored) = stored else { return Ok(()) };
    session.run(&format!("CREATE SCHEMA IF NOT EXISTS {}", session.schema(table.schema())))?;
    stored.copy_to(&session.table(table), |_| true, rows)
}

/// Every string in a tree.
fn words(tree: &Json) -> String {
    match tree {
        Json::String(text) => format!("{text} "),
        Json::Array(members) => members.iter().map(words).collect(),
        Json::Object(members) => members.values().map(words).collect(),
        _ => String::new(),
    }
}

pub(crate) fn has_word(text: &str, word: &str) -> bool {
    let (text, word) = (text.to_ascii_lowercase(), word.to_ascii_lowercase());
    let is_part = |next: char| next.is_alphanumeric() || next == '_';
    text.match_indices(&word).any(|(start, _)| {
        !text[..start].ends_with(is_part) && !text[start + word.len()..].starts_with(is_part)
    })
}

/// Runs the user's statements, and refuses those that would write. They would reach only the copies.
pub(crate) fn read_only(session: &Session, run: impl FnOnce() -> Result<()>) -> Result<()> {
    let refusal = || {
        Error::configuration("a query can only read this destination")
            .hint("write with CREATE TABLE in a pipeline, or with the destination's own client")
    };
    session.run("BEGIN TRANSACTION READ ONLY")?;
    let outcome = run();
    // This fails if the statements have ended the transaction, so as to write.
    let stayed_inside = session.run("ROLLBACK").is_ok();
    match outcome {
        Err(error) if error.message.contains("read-only mode") => Err(refusal()),
        Ok(()) if !stayed_inside => Err(refusal()),
        outcome => outcome,
    }
}
