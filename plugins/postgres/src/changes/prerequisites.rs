//! What a server and a role need for change capture.

use loadline_sdk::sql::name;
use loadline_sdk::{Error, Result};

use crate::connection::Connection;

/// Before 14, `pgoutput` gives values only as text. Before 14.8 and 15.3, a session can read a slot
/// only a few times.
fn is_too_old(version: u32) -> bool {
    matches!(version, ..140_008 | 150_000..150_003)
}

/// Names all that the server and the role lack, so that one restart is enough.
pub(super) fn check(connection: &Connection) -> Result<()> {
    // Amazon's servers give the right through a role.
    let [version, is_standby, level, may_replicate, role] = connection.row(
        "SELECT current_setting('server_version_num'), pg_is_in_recovery(), current_setting('wal_level'),
                rolsuper OR rolreplication OR pg_has_role(to_regrole('rds_replication')::oid, 'USAGE'),
                rolname
         FROM pg_roles WHERE rolname = current_user",
    )?;
    let grant = format!("run `ALTER ROLE {} REPLICATION;` as a superuser", name(&role));
    let needs = [
        (
            version.parse().is_ok_and(is_too_old),
            "the server is older than PostgreSQL 14.8 or 15.3".into(),
            "upgrade it, or load by a cursor",
        ),
        (is_standby == "t", "the server is a standby".into(), "connect to the primary"),
        (
            level != "logical",
            format!("`wal_level` is `{level}`"),
            "run `ALTER SYSTEM SET wal_level = logical;` and restart the server",
        ),
        (may_replicate != "t", format!("the role `{role}` may not replicate"), &grant),
    ];
    let (faults, remedies): (Vec<String>, Vec<&str>) = needs
        .into_iter()
        .filter(|(lacks, ..)| *lacks)
        .map(|(_, fault, remedy)| (fault, remedy))
        .unzip();
    if faults.is_empty() {
        return Ok(());
    }
    let error = Error::configuration(format!(
        "changes cannot be captured, since {}",
        faults.join(", and ")
    ));
    Err(connection.blame(error.hint(remedies.join("; "))))
}
