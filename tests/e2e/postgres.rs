//! The postgres connector, against the servers that `cargo xtask test` starts.

mod connections;
mod continuity;
mod cursors;
mod export;
mod late_commits;
mod reading;
mod row_security;
mod settings;
mod types;

use std::cell::RefCell;
use std::ops::Deref;

use postgres::Client;

use crate::project::{Project, until};
use crate::server::{self, SERVERS, connect, rows, try_connect};

/// A project with a database of its own, in which `reader` may only SELECT.
pub(crate) struct Postgres {
    project: Project,
    pub(crate) database: String,
    admin: RefCell<Client>,
}

impl Postgres {
    pub(crate) fn with(setup: &str) -> Self {
        Self::in_project(Project::new(), setup)
    }

    pub(crate) fn in_project(project: Project, setup: &str) -> Self {
        let database = server::create_database();
        let postgres = Self { project, admin: RefCell::new(connect("port", &database)), database };
        postgres.sql(
            "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC; ALTER DEFAULT PRIVILEGES \
             GRANT USAGE ON SCHEMAS TO PUBLIC",
        );
        postgres.sql(setup);
        postgres
    }

    /// Runs statements, and gives their rows as `1,a | 2,b`.
    pub(crate) fn sql(&self, sql: &str) -> String {
        rows(&mut self.admin.borrow_mut(), sql)
    }

    /// Another session, which has run these statements.
    pub(crate) fn session(&self, sql: &str) -> Client {
        let mut client = connect("port", &self.database);
        client.batch_execute(sql).unwrap();
        client
    }

    pub(crate) fn url_at(&self, port: &str, user: &str) -> String {
        server::url(port, user, &self.database)
    }

    pub(crate) fn url(&self) -> String {
        self.url_at("port", "reader")
    }

    /// Makes `p.sf` load `t` with these parameters.
    pub(crate) fn source(&self, params: &str) -> &Self {
        self.source_at("port", params)
    }

    fn source_at(&self, port: &str, params: &str) -> &Self {
        self.pipeline(&format!(
            r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "{}", {params}}}; LOAD t FROM s;"#,
            self.url_at(port, "reader")
        ));
        self
    }

    /// Makes a role for this test alone, and gives its name.
    pub(crate) fn role(&self, suffix: &str) -> String {
        let role = format!("{}_{suffix}", self.database);
        self.sql(&format!("CREATE ROLE {role} LOGIN PASSWORD 'hunter2'"));
        role
    }

    fn source_as(&self, role: &str, params: &str) -> &Self {
        self.pipeline(&format!(
            r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "{}", {params}}}; LOAD t FROM s;"#,
            self.url_at("port", role)
        ));
        self
    }

    /// Leaves the streams as a version that kept no notes stored them.
    fn forget_notes(&self) {
        self.rows(
            r#"UPDATE _loadline.receipts SET receipt = json_merge_patch(receipt,
               '{"state": {"notes": null, "definition": null, "position": {"snapshot": null}}}')"#,
        );
    }

    /// Polls until a query gives a row.
    pub(crate) fn wait_for(&self, sql: &str) {
        until(|| !self.sql(sql).is_empty());
    }
}

impl Deref for Postgres {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// The parameters of an incremental load of `what`.
fn by(cursor: &str, what: &str) -> String {
    format!(r#""sync_mode": "incremental", "cursor_field": {cursor}, {what}"#)
}
