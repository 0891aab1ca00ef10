//! The memory that DuckDB may use.

use duckdb::Connection;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Lowers DuckDB's default limit to four fifths of the container's, and gives it in bytes. DuckDB
/// does so itself for the process's own control group, but overlooks the groups that hold that one.
pub(crate) fn fit_container(connection: &Connection) -> duckdb::Result<u64> {
    let sql = "SELECT parse_formatted_bytes(current_setting('memory_limit'))";
    let own: u64 = connection.query_row(sql, [], |row| row.get(0))?;
    match container_bytes().map(|bytes| bytes / 5 * 4) {
        Some(share) if share < own => {
            connection.execute_batch(&format!("SET memory_limit = '{share}B'")).map(|()| share)
        }
        _ => Ok(own),
    }
}

fn container_bytes() -> Option<u64> {
    let pid = sysinfo::get_current_pid().ok()?;
    let mut system = System::new().ok()?;
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    Some(system.process(pid)?.cgroup_limits()?.total_memory)
}
