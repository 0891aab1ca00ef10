//! Notices that a source has kept its name, but is not the data that the watermark was taken from.

use std::collections::BTreeMap;

use loadline_sdk::sql::name;
use loadline_sdk::{Comparison, Discontinuity, Filter, Result, ScanRequest, Value, same_name};

use crate::connection::Connection;
use crate::increment::Increment;
use crate::late::Guard;
use crate::notes::{NotedRelation, Notes, Storage};
use crate::origin::Origin;
use crate::query;
use crate::relation::Relation;
use crate::snapshot::{Kind, Pinned};

/// Compares what the two loads read. Of tables that were made again or replaced, only the one that
/// stores the cursor counts, or any if that is not known.
pub(crate) fn compare(earlier: &Notes, now: &Notes, origins: &[Origin]) -> Option<Discontinuity> {
    let other_data = |reason: &str| Some(Discontinuity::OtherData(reason.to_owned()));
    if earlier.query != now.query {
        return other_data("the query has changed");
    }
    if earlier.read_children.zip(now.read_children).is_some_and(|(was, is)| was != is) {
        return other_data("`only` has changed");
    }
    if earlier.policies.iter().any(|(table, policy)| now.policies.get(table) != Some(policy)) {
        return other_data("row-level security shows other rows than it did");
    }
    let missing_from = |notes: &Notes, relation: &NotedRelation| {
        notes.relations.iter().all(|other| other.oid != relation.oid)
    };
    let gone: Vec<_> = earlier.relations.iter().filter(|it| missing_from(now, it)).collect();
    let mut rebuilt = None;
    for new in now.relations.iter().filter(|it| missing_from(earlier, it)) {
        let has_cursor =
            !new.is_view && (origins.is_empty() || origins.iter().any(|it| it.oid == new.oid));
        let namesakes = || gone.iter().filter(|old| old.name == new.name);
        if namesakes().any(|old| old.schema == new.schema) {
            if has_cursor {
                let reason = format!("{}.{} was dropped and made again", new.schema, new.name);
                rebuilt = Some(Discontinuity::Rebuilt(reason));
            }
        } else if let Some(old) =
            namesakes().next().or(gone.iter().find(|old| has_cursor && !old.is_view))
        {
            return other_data(&format!(
                "the source now reads {}.{} in place of {}.{}",
                new.schema, new.name, old.schema, old.name
            ));
        }
    }
    let settings = earlier.converted_under.as_ref().zip(now.converted_under.as_ref());
    let is_edited =
        |name: &&String| now.views.get(*name).is_some_and(|it| *it != earlier.views[*name]);
    rebuilt.or_else(|| settings.and_then(|(earlier, now)| earlier.change_to(now))).or_else(|| {
        other_data(&format!("the view {} has changed", earlier.views.keys().find(is_edited)?))
    })
}

/// The fingerprint of each view's query. Call it in the snapshot.
pub(crate) fn view_fingerprints(
    connection: &Connection,
    pinned: &[Pinned],
) -> Result<BTreeMap<String, String>> {
    let views = pinned.iter().filter(|it| it.kind == Kind::View);
    let oids: Vec<_> = views.map(|it| it.oid.to_string()).collect();
    if oids.is_empty() {
        return Ok(BTreeMap::new());
    }
    // The server leaves out the schemas that are on the path, and the role's own path may change.
    let schemas: Vec<_> = pinned.iter().map(|it| name(&it.schema)).collect();
    connection.run(&format!("SAVEPOINT path; SET LOCAL search_path = {}", schemas.join(", ")))?;
    let queries = connection.table(&format!(
        "SELECT relname, pg_catalog.pg_get_viewdef(oid) FROM pg_catalog.pg_class
         WHERE oid IN ({}) ORDER BY relnamespace",
        oids.join(", ")
    ))?;
    connection.run("ROLLBACK TO path; RELEASE path")?;
    Ok(queries.into_iter().map(|[view, text]| (view, query::fingerprint(&text))).collect())
}

/// Looks for new rows below the watermark, left by a `TRUNCATE` or by a sequence that was set back.
/// Gives the storage to note, too. Call it in the snapshot.
///
/// A new file only raises the question, since `VACUUM FULL` and `ALTER` make one too. The rows' `xmin`
/// answers it.
pub(crate) fn find_restart(
    connection: &Connection,
    earlier: Option<&Storage>,
    increment: &Increment,
    request: &ScanRequest,
) -> Result<(Option<Storage>, Option<Discontinuity>)> {
    let leads = |origin: &&Origin| {
        request.cursor.first().is_some_and(|first| same_name(first, &origin.cursor))
    };
    let Some(origin) = increment.origins.iter().find(leads) else { return Ok((None, None)) };
    let now = Storage {
        table_files: origin.files.clone(),
        sequence_file: origin.sequence.as_ref().map(|sequence| sequence.file.clone()),
        last_value: origin.sequence.as_ref().and_then(|sequence| sequence.last_value),
    };
    let last = request.position.as_ref().map(Guard::read).unwrap_or_default();
    // Rows between the safe value and the watermark are late commits, and prove nothing.
    let bound = last.widen(&request.filter, &request.cursor).lower_bound(&origin.cursor);
    let bound = bound.or_else(|| request.filter.lower_bound(&origin.cursor));
    let (Some(earlier), Some(bound)) = (earlier, bound) else { return Ok((Some(now), None)) };

    let has_new_files = earlier.table_files != now.table_files;
    let has_new_sequence = earlier.sequence_file != now.sequence_file;
    let refilled =
        Discontinuity::Rebuilt(format!("every row of {} has been written anew", origin.table));
    let is_written_since = increment.guard.as_ref().and_then(|next| last.is_written_since(next));
    let Some((table, is_written_since)) = origin.rows.as_ref().zip(is_written_since) else {
        return Ok((Some(now), (has_new_files && has_new_sequence).then_some(refilled)));
    };
    let rows = Rows {
        connection,
        table,
        cursor: &origin.cursor,
        // An `ALTER` that rewrites a table gives its rows the `xmin` of the altered column.
        is_new: format!(
            "{is_written_since} AND t.xmin <> ALL (ARRAY(SELECT xmin FROM pg_attribute WHERE \
             attrelid = {}))",
            origin.oid
        ),
    };

    if (has_new_files || origin.sequence.is_some())
        && !rows.exist(&format!("NOT ({})", rows.is_new))?
    {
        if rows.exist(&rows.below(&bound))? {
            return Ok((Some(now), Some(refilled)));
        }
        // The question stays open until the new rows come.
        if !rows.exist("TRUE")? {
            return Ok((Some(earlier.clone()), None));
        }
    }
    let Some(sequence) = &origin.sequence else { return Ok((Some(now), None)) };
    let moved_to = now.last_value.filter(|_| now.last_value != earlier.last_value);
    let next_value = moved_to.map(|last| Value::Number((i128::from(last) + 1).into()));
    let ceiling = match next_value {
        Some(next_value) if next_value <= bound => next_value,
        _ if increment.has_fallen || has_new_sequence => bound,
        _ => return Ok((Some(now), None)),
    };
    let set_back = rows.is_last_new(&ceiling)?.then(|| {
        Discontinuity::Rebuilt(format!(
            "the sequence {} has given out values below the watermark",
            sequence.name
        ))
    });
    Ok((Some(now), set_back))
}

/// The rows of the table that stores the cursor.
struct Rows<'a> {
    connection: &'a Connection,
    table: &'a Relation,
    cursor: &'a str,
    /// The condition that a row was written since the last load.
    is_new: String,
}

impl Rows<'_> {
    /// A condition that passes no row if the server cannot compare the cursor with the value.
    fn below(&self, value: &Value) -> String {
        let from = Filter::compare(self.cursor, Comparison::GreaterOrEqual, value.clone());
        format!("NOT ({})", self.table.condition(&from))
    }

    fn exist(&self, condition: &str) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", self.table.from);
        Ok(!self.connection.rows(&sql)?.is_empty())
    }

    /// Whether the row with the greatest cursor below `ceiling` is new.
    fn is_last_new(&self, ceiling: &Value) -> Result<bool> {
        let found = self.connection.table(&format!(
            "SELECT {} FROM {} WHERE {} ORDER BY {} DESC LIMIT 1",
            self.is_new,
            self.table.from,
            self.below(ceiling),
            self.table.column(self.cursor).map(Relation::ordered).unwrap_or_default()
        ))?;
        Ok(found == [["t"]])
    }
}
