//! The publication, which says whose changes the slot gives.
//!
//! A published table with no replica identity fails its owner's every update. So one that Loadline
//! has made holds exactly the tables that are captured. Any other is its owner's, and is only checked.

use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result, tracing};
use tokio_postgres::error::SqlState;

use crate::connection::Connection;
use crate::literal::literal;
use crate::session;

const LONGEST_NAME: usize = 63;
const OPTIONS: &str =
    "publish = 'insert, update, delete, truncate', publish_via_partition_root = true";

pub(super) struct Publication {
    pub(super) name: String,
    /// It has this comment if this feed has made it.
    comment: String,
}

/// How a table stands in the publication.
#[derive(Debug, Clone, serde::Deserialize)]
pub(super) struct Membership {
    /// Differs once the table has been out of it.
    pub(super) token: String,
    /// If not, it is there as one of a schema or of all tables.
    pub(super) is_by_name: bool,
    /// Whether a row filter or a column list hides some of its changes.
    is_filtered: bool,
}

/// A table that is to be published.
pub(super) struct Wanted<'a> {
    /// Quoted, with its schema.
    pub(super) name: &'a str,
    pub(super) is_partitioned: bool,
    pub(super) membership: Option<&'a Membership>,
}

struct Found {
    is_ours: bool,
    has_all_operations: bool,
    goes_by_root: bool,
    /// The quoted names of the tables that were added to it one by one.
    tables: Vec<String>,
}

impl Publication {
    pub(super) fn new(name: String, feed: &str) -> Result<Self> {
        if name.is_empty() || name.len() > LONGEST_NAME || name.contains('\0') {
            return Err(Error::configuration("`publication` must be a name of 1 to 63 bytes"));
        }
        Ok(Self { name, comment: format!("Loadline keeps this up to date for {feed}") })
    }

    /// A query of each published table's `oid` and its [`Membership`] as `json`.
    pub(super) fn members(&self) -> String {
        // Columns that older servers lack are read through JSON.
        format!(
            "SELECT t.relid AS oid, json_build_object(
               'token', concat_ws(' ', p.oid, p.xmin, r.oid, (
                 SELECT string_agg(objid::text, ' ' ORDER BY objid) FROM pg_depend
                 WHERE refclassid = 'pg_namespace'::regclass AND refobjid = c.relnamespace
                   AND classid = to_regclass('pg_publication_namespace') AND r.oid IS NULL)),
               'is_by_name', r.oid IS NOT NULL,
               'is_filtered', coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL) AS json
             FROM pg_publication p CROSS JOIN pg_get_publication_tables(p.pubname::text) t
               JOIN pg_class c ON c.oid = t.relid
               LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = t.relid
             WHERE p.pubname = {}",
            literal(&self.name)
        )
    }

    /// Has it give every change of these tables. Says whether it had to be made.
    pub(super) fn serve(&self, connection: &Connection, tables: &[Wanted<'_>]) -> Result<bool> {
        let own = name(&self.name);
        let Some(found) = self.find(connection)? else {
            let create = format!(
                "CREATE PUBLICATION {own} FOR TABLE {} WITH ({OPTIONS});",
                only(tables.iter())
            );
            // Its owner may take a table out of it, and drop it, without owning the tables.
            let [role] = connection.row("SELECT current_user")?;
            let claim = format!(
                "COMMENT ON PUBLICATION {own} IS {}; ALTER PUBLICATION {own} OWNER TO {};",
                literal(&self.comment),
                name(&role)
            );
            return self.change(connection, &format!("{create} {claim}")).map(|()| true);
        };
        let refuse = |fault: String, remedy: String| {
            let error = Error::configuration(format!("the publication `{}` {fault}", self.name));
            Err(connection.blame(error.hint(format!("have its owner run `{remedy}`"))))
        };
        let alter = format!("ALTER PUBLICATION {own}");
        if !found.has_all_operations
            || (!found.goes_by_root && tables.iter().any(|it| it.is_partitioned))
        {
            return refuse("leaves out some changes".into(), format!("{alter} SET ({OPTIONS});"));
        }
        let filtered =
            only(tables.iter().filter(|it| it.membership.is_some_and(|it| it.is_filtered)));
        if !filtered.is_empty() {
            let remedy = format!("{alter} DROP TABLE {filtered}; {alter} ADD TABLE {filtered};");
            return refuse(
                format!("filters the rows or columns of {}", filtered.replace("ONLY ", "")),
                remedy,
            );
        }
        let lacking = only(tables.iter().filter(|it| it.membership.is_none()));
        let add = format!("{alter} ADD TABLE {lacking};");
        match (lacking.is_empty(), found.is_ours) {
            (true, _) => Ok(false),
            (false, true) => self.change(connection, &add).map(|()| false),
            (false, false) => refuse(format!("lacks {}", lacking.replace("ONLY ", "")), add),
        }
    }

    /// Takes every other table out of it, if it is this feed's own. Says whether it has changed.
    pub(super) fn keep_only(&self, connection: &Connection, tables: &[&str]) -> Result<bool> {
        let own = self.find(connection)?.filter(|found| found.is_ours);
        let others =
            own.iter().flat_map(|it| &it.tables).filter(|it| !tables.contains(&it.as_str()));
        let others: Vec<_> = others.map(|other| format!("ONLY {other}")).collect();
        if others.is_empty() {
            return Ok(false);
        }
        let alter =
            format!("ALTER PUBLICATION {} DROP TABLE {};", name(&self.name), others.join(", "));
        self.change(connection, &alter).map(|()| true)
    }

    /// Says whether it was this feed's to remove.
    pub(super) fn remove(&self, connection: &Connection) -> Result<bool> {
        let drop = format!("DROP PUBLICATION {};", name(&self.name));
        match self.find(connection)? {
            Some(found) if found.is_ours => self.change(connection, &drop).map(|()| true),
            Some(_) => {
                tracing::warn!(
                    "the publication is its owner's; if nothing else reads it, run `{drop}`"
                );
                Ok(false)
            }
            None => Ok(false),
        }
    }

    fn find(&self, connection: &Connection) -> Result<Option<Found>> {
        let rows: Vec<[String; 5]> = connection.table(&format!(
            "SELECT obj_description(p.oid, 'pg_publication') = {},
                    pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot, nspname, relname
             FROM pg_publication p LEFT JOIN pg_publication_rel ON prpubid = p.oid
               LEFT JOIN pg_class c ON c.oid = prrelid LEFT JOIN pg_namespace n ON n.oid = relnamespace
             WHERE pubname = {}",
            literal(&self.comment),
            literal(&self.name)
        ))?;
        let tables = rows.iter().filter(|[.., table]| !table.is_empty());
        Ok(rows.first().map(|[is_ours, has_all_operations, goes_by_root, ..]| Found {
            is_ours: is_ours == "t",
            has_all_operations: has_all_operations == "t",
            goes_by_root: goes_by_root == "t",
            tables: tables
                .map(|[.., schema, table]| format!("{}.{}", name(schema), name(table)))
                .collect(),
        }))
    }

    /// Its locks keep no reader or writer of the tables waiting. If the role may not run the
    /// `statement`, the error passes it on to someone who may.
    fn change(&self, connection: &Connection, statement: &str) -> Result<()> {
        use SqlState as S;
        session::begin_plain(connection)?;
        let sql = format!("SET LOCAL lock_timeout = '10s'; {statement} COMMIT");
        let codes = [
            &S::INSUFFICIENT_PRIVILEGE,
            &S::DUPLICATE_OBJECT,
            &S::UNIQUE_VIOLATION,
            &S::UNDEFINED_OBJECT,
        ];
        let Err(refusal) = connection.run_unless(&sql, &codes)? else { return Ok(()) };
        connection.run("ROLLBACK")?;
        Err(connection.blame(match *refusal.code() == S::INSUFFICIENT_PRIVILEGE {
            true => Error::configuration(format!(
                "the role may not publish the tables: {}",
                refusal.message()
            ))
            .hint(format!("have a superuser run `{statement}`")),
            false => Error::transient(format!(
                "another run has just changed the publication: {}",
                refusal.message()
            )),
        }))
    }
}

/// The tables for a statement, each once and without its inheritance children.
fn only<'a>(tables: impl Iterator<Item = &'a Wanted<'a>>) -> String {
    let mut names: Vec<_> = tables.map(|table| format!("ONLY {}", table.name)).collect();
    names.sort();
    names.dedup();
    names.join(", ")
}
