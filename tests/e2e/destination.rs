//! The destination that a project loads into.
//!
//! `cargo xtask test` runs the tests once for each, which it names in `LOADLINE_TEST_INTO`.

use std::path::Path;

use crate::python;
use crate::server::{self, connect};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    DuckDb,
    Postgres,
    Delta,
    /// The example plugin.
    Sqlite,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] = [Self::DuckDb, Self::Postgres, Self::Delta, Self::Sqlite];

    pub(crate) fn under_test() -> Self {
        let name = std::env::var("LOADLINE_TEST_INTO").unwrap_or("duckdb".to_owned());
        Self::ALL.into_iter().find(|kind| kind.name() == name).unwrap()
    }

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub(crate) enum Destination {
    DuckDb,
    /// A database of its own, in which the role `writer` may only create.
    Postgres(String),
    /// The folder `lake`.
    Delta,
    Sqlite,
}

const SQLITE_FILE: &str = "loadline.sqlite";

impl Destination {
    pub(crate) fn new(kind: Kind) -> Self {
        match kind {
            Kind::DuckDb => Self::DuckDb,
            Kind::Delta => Self::Delta,
            Kind::Sqlite => Self::Sqlite,
            Kind::Postgres => {
                let database = server::create_database();
                let rights = format!(
                    "GRANT CREATE ON DATABASE {database} TO writer; GRANT CREATE ON SCHEMA public TO writer"
                );
                connect("port", &database).batch_execute(&rights).unwrap();
                Self::Postgres(database)
            }
        }
    }

    /// What `--into` takes, unless it is the default.
    pub(crate) fn location(&self) -> Option<String> {
        match self {
            Self::DuckDb => None,
            Self::Postgres(database) => {
                Some(server::url("port", "writer", database) + "?sslmode=disable")
            }
            Self::Delta => Some("delta:lake".to_owned()),
            Self::Sqlite => Some(format!("sqlite:{SQLITE_FILE}")),
        }
    }

    /// Runs statements through the destination's own client. `false` if Loadline is that client.
    pub(crate) fn execute(&self, folder: &Path, sql: &str) -> bool {
        match self {
            Self::DuckDb => return false,
            Self::Postgres(database) => {
                connect("port", database)
                    .batch_execute(&format!("SET ROLE writer; {sql}"))
                    .unwrap();
            }
            Self::Delta => {
                let code = "import sys; execute('lake', sys.argv[1])";
                let output = python::peer(folder, code).arg(sql).output().unwrap();
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            }
            Self::Sqlite => {
                let connection = rusqlite::Connection::open(folder.join(SQLITE_FILE)).unwrap();
                // It has no schemas, so a table's whole name is one identifier.
                let tables =
                    ["_loadline.receipts", "_loadline.external_tables", "raw.b", "raw.customers"];
                let quote = |sql: String, table: &&str| sql.replace(table, &format!("\"{table}\""));
                let sql = tables.iter().fold(sql.to_owned(), quote);
                connection.execute_batch(&sql).unwrap();
            }
        }
        true
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if let Self::Postgres(database) = self {
            server::drop_database(database);
        }
    }
}
