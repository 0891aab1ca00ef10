//! What only some destinations have. Each of these tests chooses its own.

mod checks;
mod faults;
mod naming;
mod proxy;
mod races;
mod stages;
mod tables;
mod types;

use std::cell::RefCell;
use std::ops::Deref;

use postgres::Client;

use crate::destination::{Destination, Kind};
use crate::project::Project;
use crate::server::{self, connect, rows};

const BY_ID: &str = r#""cursor_field": "id""#;
const MERGED: &str = r#""cursor_field": "n", "primary_key": "id""#;

/// A project that loads into PostgreSQL, with a session there as the role that it loads as.
struct Server {
    project: Project,
    database: String,
    client: RefCell<Client>,
}

impl Server {
    fn with(setup: &str) -> Self {
        let project = Project::on(Kind::Postgres);
        let Destination::Postgres(database) = &project.destination else { unreachable!() };
        let (database, client) = (database.clone(), RefCell::new(connect("port", database)));
        let server = Self { project, database, client };
        server.sql(&format!("SET ROLE writer; SET TimeZone = 'UTC'; {setup}"));
        server
    }

    /// Runs statements, and gives their rows as `1,a | 2,b`.
    fn sql(&self, sql: &str) -> String {
        rows(&mut self.client.borrow_mut(), sql)
    }

    fn admin(&self) -> Client {
        connect("port", &self.database)
    }

    fn url_at(&self, port: &str, user: &str) -> String {
        server::url(port, user, &self.database)
    }

    /// The types of a table's columns, as the server has them.
    fn declared(&self, table: &str) -> String {
        self.sql(&format!(
            "SELECT format_type(atttypid, atttypmod) FROM pg_attribute
             WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        ))
    }

    fn stages(&self) -> String {
        self.sql("SELECT count(*) FROM pg_tables WHERE tablename LIKE '%loadline_stage%'")
    }
}

impl Deref for Server {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}
