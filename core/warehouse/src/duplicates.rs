//! Leaves one staged row for each key: that with the greatest cursor, and then the last.

use loadline_engine::Written;
use loadline_model::{Error, Result};

use crate::stage::Stage;
use crate::text::{ORDINAL, any_null, join, list};

pub(crate) fn resolve(stage: &mut Stage<'_>, written: &mut Written) -> Result<()> {
    let (session, table, write) = (stage.session, &stage.table, stage.write);
    let (key, cursor) = (list(write.key), stage.cursor());
    if key.is_empty()
        || !session.exists(&format!("SELECT 1 FROM {table} GROUP BY {key} HAVING count(*) > 1"))?
    {
        return Ok(());
    }
    let newest = match cursor.is_empty() {
        true => "NULL::BOOLEAN".to_owned(),
        false => format!(
            "({}), {}",
            any_null(&cursor),
            join(&cursor, ", ", |column| format!("{column} DESC"))
        ),
    };
    if write.refuses_ties {
        let newest_rows = format!(
            "SELECT {key} FROM {table} QUALIFY rank() OVER (PARTITION BY {key} ORDER BY {newest}) = 1"
        );
        let tie = format!(
            "SELECT CAST(row({key}) AS VARCHAR) FROM ({newest_rows}) GROUP BY {key} HAVING count(*) > 1 LIMIT 1"
        );
        if let Some(value) = session.rows(&tie, &[])?.concat().pop().flatten() {
            return Err(Error::data(format!(
                "duplicate business key ({}) = {value}, and no cursor tells which row is newer",
                write.key.join(", ")
            ))
            .hint("remove the duplicate, or add a column to the key"));
        }
    }
    let dropped = session.run(&format!(
        "DELETE FROM {table} WHERE {ORDINAL} IN (SELECT {ORDINAL} FROM {table}
           QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY {newest}, {ORDINAL} DESC) > 1)"
    ))?;
    stage.rows -= dropped;
    written.repeats_keys = true;
    written.warnings.push(format!(
        "duplicate keys ({}) in the source; rows that gave way to a newer or later one: {dropped}",
        write.key.join(", ")
    ));
    Ok(())
}
