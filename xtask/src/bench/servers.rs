//! The servers that are read from and loaded into.

use anyhow::Result;

use super::data::Data;
use crate::postgres::Servers;

/// A server that has the data as the table `source`, and its URL.
pub(super) fn serve(data: &Data<'_>) -> Result<(Servers, String)> {
    let server = Servers::start_primary()?;
    let url = server.url("postgres");
    data.export_to(&url)?;
    server.sql(&format!(
        "ALTER TABLE source ADD PRIMARY KEY ({}); CREATE INDEX ON source (updated_at)",
        data.key()
    ))?;
    Ok((server, url))
}

/// It is durable, as a real one would be, and takes no checkpoint in the middle of a load.
pub(super) fn durable() -> Result<Servers> {
    let server = Servers::start_primary()?;
    for setting in ["fsync = on", "max_wal_size = '8GB'"] {
        server.sql(&format!("ALTER SYSTEM SET {setting}"))?;
    }
    server.sql("SELECT pg_reload_conf()").map(|()| server)
}
