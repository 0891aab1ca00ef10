//! Where a soak loads to.

use anyhow::Result;

use super::disk;
use crate::postgres::Servers;

/// The flag that names a destination with nothing in it, for a command in a new folder.
pub(super) fn empty(
    place: &str,
    servers: &Servers,
    in_bucket: &str,
) -> Result<(&'static str, String)> {
    servers.sql("DROP DATABASE IF EXISTS target WITH (FORCE)")?;
    servers.sql("CREATE DATABASE target")?;
    Ok(match place {
        "duckdb" => ("--state", "destination".to_owned()),
        "sqlite" => ("--state", "sqlite:state.sqlite".to_owned()),
        "postgres" => ("--into", servers.url("target")),
        "delta" => ("--into", "delta:lake".to_owned()),
        "duckdb-cut" => ("--into", format!("{}/loadline.duckdb", disk::NAME)),
        "delta-cut" => ("--into", format!("delta:{}/lake", disk::NAME)),
        _ => ("--into", format!("delta:{in_bucket}")),
    })
}
