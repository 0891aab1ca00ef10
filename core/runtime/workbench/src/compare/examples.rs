//! Looks up a few rows that differ, to show their keys and the columns that they differ in.

use std::collections::HashMap;

use loadline_db::{Row, Session};
use loadline_engine::{Example, Fault};
use loadline_model::Result;

use super::side::Compared;

/// A longer value of a key is cut.
const SHOWN_CHARACTERS: usize = 100;

/// An example for each id, from the two sides' subqueries.
pub(super) fn of(
    session: &Session,
    compared: &Compared,
    [source, target]: [&str; 2],
    faults: &[(String, Fault)],
) -> Result<Vec<Example>> {
    if faults.is_empty() {
        return Ok(Vec::new());
    }
    let ids: Vec<_> = faults.iter().map(|(id, _)| id.as_str()).collect();
    let key =
        compared.key.iter().map(|it| format!("left(CAST(v{it} AS VARCHAR), {SHOWN_CHARACTERS})"));
    let hashes =
        (0..compared.columns.len()).map(|it| format!("hash({})::VARCHAR", compared.hashed(it)));
    let select: Vec<_> = key.chain(hashes).collect();
    let look_up = |side: &str| -> Result<HashMap<String, Row>> {
        let sql = format!(
            "SELECT {}, id::VARCHAR FROM {side} WHERE id IN ({})
             QUALIFY row_number() OVER (PARTITION BY id ORDER BY age DESC) = 1",
            select.join(", "),
            ids.join(", ")
        );
        let rows = session.rows(&sql, &[])?.into_iter();
        Ok(rows.filter_map(|mut row| Some((row.pop()??, row))).collect())
    };
    let (given, held) = (look_up(source)?, look_up(target)?);

    let example = |(id, kind): &(String, Fault)| {
        let (given, held) = (given.get(id), held.get(id));
        let names = compared.key.iter().map(|place| compared.columns[*place].name.clone());
        let hashes = given.zip(held).filter(|_| *kind == Fault::Different).into_iter();
        let hashes =
            hashes.flat_map(|(given, held)| given.iter().zip(held).skip(compared.key.len()));
        let differing =
            compared.columns.iter().zip(hashes).filter(|(_, (given, held))| given != held);
        Some(Example {
            kind: *kind,
            key: names.zip(given.or(held)?.iter().cloned()).collect(),
            columns: differing.map(|(column, _)| column.name.clone()).collect(),
        })
    };
    let mut examples: Vec<_> = faults.iter().filter_map(example).collect();
    examples.sort_by(|a, b| a.key.cmp(&b.key));
    Ok(examples)
}
