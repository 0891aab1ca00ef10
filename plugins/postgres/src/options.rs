//! The parameters that say what to read. Those that say where are in `server`.

use loadline_sdk::database::{self, What};
use loadline_sdk::{Column, Params, Result};

const DEFAULT_PART_MB: u64 = 4096;

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("url", "A postgres:// URL, or key=value pairs"),
    ("connection", "Another name for url"),
    ("host", "The server, or the folder of its socket"),
    ("port", "Default 5432"),
    ("database", "Default: the user's name"),
    ("dbname", "Another name for database"),
    ("username", "The role to connect as"),
    ("user", "Another name for username"),
    ("password", "Default: PGPASSWORD, then the password file"),
    ("sslmode", "disable, allow, prefer (default), require, verify-ca or verify-full"),
    ("sslrootcert", "A file of trusted certificates, or `system`"),
    ("sslcert", "The client's certificate"),
    ("sslkey", "The client's private key"),
    ("connect_timeout", "Seconds to wait for a connection (default 30)"),
    ("schema", "The table's schema (default: the search path)"),
    ("table", "A table or view"),
    ("table_name", "Another name for table"),
    ("query", "A SELECT to read in place of a table"),
    ("columns", "The columns to read, or an object of types to cast columns to"),
    ("parallel", "Whether a large table is read over several connections (default true)"),
    (
        "part_mb",
        "A first load of over twice this commits in such parts (default 4096; 0 for never)",
    ),
    ("only", "Whether to leave out the rows of the table's inheritance children (default false)"),
    ("row_security", "Whether row-level security may hide rows"),
    ("slot", "For change capture: the replication slot (default: one of the load's own)"),
    ("publication", "For change capture: the publication (default: one of the load's own)"),
    (
        "max_changes_per_batch",
        "For change capture: a commit ends with the transaction that reaches this (default 1000000)",
    ),
    ("if_exists", "For an export: fail (default), replace or append"),
    ("path", "For an export: what follows TO, a URL or a table"),
];

#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub(crate) what: What,
    /// Empty for all of them.
    pub(crate) selected: Vec<String>,
    pub(crate) declared: Vec<Column>,
    pub(crate) parallel: bool,
    /// 0 if a first load is never divided.
    pub(crate) part_bytes: u64,
    pub(crate) only: bool,
    /// `None` accepts only the policies that the stream has always had.
    pub(crate) row_security: Option<bool>,
}

impl Reading {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let (selected, declared) = database::columns(params)?;
        Ok(Self {
            what: What::read(params, "postgres")?,
            selected,
            declared,
            parallel: params.flag("parallel")?.unwrap_or(true),
            part_bytes: params.count("part_mb")?.unwrap_or(DEFAULT_PART_MB).saturating_mul(1 << 20),
            only: params.flag("only")?.unwrap_or(false),
            row_security: params.flag("row_security")?,
        })
    }
}
