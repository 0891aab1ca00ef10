//! Keeps row-level security from silently hiding rows, which a load would take to be deleted.

use std::collections::BTreeMap;

use loadline_sdk::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use crate::connection::Connection;
use crate::snapshot::{self, Kind, Pinned};

/// The tables that hide rows, each with a fingerprint of the role and its policies.
type Policies = BTreeMap<String, String>;

/// Call it in the snapshot, with `from` pinned.
pub(crate) fn find(connection: &Connection, from: &str, pinned: &[Pinned]) -> Result<Policies> {
    // The server then refuses to apply any policy. It alone knows which role each view reads as.
    let probe = format!("SET LOCAL row_security = off; SELECT FROM {from} LIMIT 0");
    if snapshot::attempt(connection, connection.client.batch_execute(&probe))?.is_some() {
        return Ok(Policies::new());
    }
    let oids: Vec<_> =
        pinned.iter().filter(|it| !it.is_part).map(|it| it.oid.to_string()).collect();
    let has_views = pinned.iter().any(|it| it.kind == Kind::View);
    // Through a view, any policy may apply, but only one for PUBLIC surely does.
    let tables: Vec<[String; 3]> = connection.table(&format!(
        "WITH policy AS (
           SELECT polrelid, polpermissive, pg_get_expr(polqual, polrelid) AS condition,
                  0 = ANY (polroles) AS is_public,
                  EXISTS (SELECT FROM pg_roles r
                          WHERE r.oid = ANY (polroles) AND pg_has_role(r.oid, 'USAGE')) AS is_own
           FROM pg_policy WHERE polcmd IN ('r', '*'))
         SELECT n.nspname || '.' || c.relname,
                concat(current_user, string_agg(polpermissive || condition, ',' ORDER BY condition)),
                bool_or(polpermissive AND condition = 'true'
                        AND (is_public OR is_own AND NOT {has_views}))
                  AND bool_and(polpermissive OR condition = 'true')
         FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
           LEFT JOIN policy ON polrelid = c.oid AND (is_public OR is_own OR {has_views})
         WHERE c.oid = ANY ('{{{}}}'::oid[]) AND c.relrowsecurity
           AND (row_security_active(c.oid) OR {has_views})
         GROUP BY 1",
        oids.join(",")
    ))?;
    if tables.is_empty() {
        // The snapshot is older than the lock, and so is its catalog.
        let error = Error::transient("row-level security was turned on as the read began");
        return Err(connection.blame(error));
    }
    let hiding = tables.into_iter().filter(|[.., shows_all]| shows_all != "t");
    Ok(hiding
        .map(|[table, policies, _]| (table, format!("{:016x}", xxh3_64(policies.as_bytes()))))
        .collect())
}

/// Refuses policies that the user has not accepted, or gives a warning if the stream has always had
/// one and this is news. `earlier` is `None` if no load has noted the policies.
pub(crate) fn judge(
    now: &Policies,
    earlier: Option<&Policies>,
    is_accepted: Option<bool>,
) -> Result<Option<String>> {
    let hides = |table: &str| format!("row-level security hides rows of {table} from this role");
    let is_refused = |table: &&String| match is_accepted {
        Some(is_accepted) => !is_accepted,
        None => earlier.is_some_and(|earlier| !earlier.contains_key(*table)),
    };
    if let Some(table) = now.keys().find(is_refused) {
        return Err(Error::configuration(hides(table)).hint(
            "read as a role with BYPASSRLS, or set `row_security` to true to load only the rows \
             that it sees; the others then count as deleted",
        ));
    }
    let news = now.iter().find(|(table, policy)| {
        is_accepted.is_none() && earlier.and_then(|earlier| earlier.get(*table)) != Some(policy)
    });
    Ok(news.map(|(table, _)| {
        format!(
            "{}, so only the rest are loaded; set `row_security` to true if that is meant",
            hides(table)
        )
    }))
}
