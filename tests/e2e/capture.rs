//! Change capture from PostgreSQL. Most tests capture the table `src` by the source `s`.

mod care;
mod catalog;
mod modes;
mod recovery;
mod setup;

use std::ops::Deref;

use crate::postgres::Postgres;
use crate::project::{Project, assert_says};
use crate::replication::{fields, report};

/// A mirror `t`, a history `h` and a log `l`.
const ALL_MODES: &str = "LOAD t FROM s; LOAD h FROM s MODE HISTORIC; LOAD l FROM s MODE APPEND;";
const MIRROR: &str = "LOAD t FROM s;";
/// A text that is stored out of line, in a column whose storage is `EXTERNAL`.
pub(crate) const LARGE: &str = "repeat(md5(random()::text), 100)";

/// A database whose slots go with it, since a server has only a few.
pub(crate) struct Captured(Postgres);

impl Captured {
    pub(crate) fn with(setup: &str) -> Self {
        Self::in_project(Project::new(), setup)
    }

    pub(crate) fn in_project(project: Project, setup: &str) -> Self {
        Self(Postgres::in_project(project, setup))
    }

    /// A source of that name, which captures as the superuser.
    pub(crate) fn declare(&self, name: &str, params: &str) -> String {
        let url = self.url_at("port", "postgres");
        format!(
            r#"SOURCE {name} TYPE POSTGRES PARAMS {{"url": "{url}", "sync_mode": "cdc", {params}}};"#
        )
    }

    /// Makes `p.sf` capture `src` with these further parameters, each of which ends in a comma.
    fn capture(&self, params: &str, loads: &str) -> &Self {
        self.pipeline(&(self.declare("s", &format!(r#"{params} "table": "src""#)) + loads));
        self
    }

    /// Makes `p.sf` capture these tables under their own names.
    fn capture_set(&self, tables: &str) -> &Self {
        self.pipeline(&(self.declare("s", &format!(r#""tables": {tables}"#)) + "LOAD * FROM s;"));
        self
    }

    /// Runs `p.sf`, and gives all its warnings.
    #[track_caller]
    fn warnings(&self) -> String {
        let report = report(self, &[]);
        assert_eq!(report["status"], "success", "{report}");
        fields(&report, &["warnings"]).replace("[]", "").replace(" | ", "")
    }

    /// Runs `p.sf`, which must need no new snapshot.
    #[track_caller]
    fn drain(&self) -> &Self {
        assert_eq!(self.warnings(), "");
        self
    }

    #[track_caller]
    fn reads_again_because(&self, reason: &str) -> &Self {
        assert_says(&self.warnings(), &[reason, "read"]);
        self
    }

    /// The target has the same values in these expressions as `src`.
    #[track_caller]
    fn assert_mirrors(&self, target: &str, values: &str) {
        let select = |table: &str| format!("SELECT {values} FROM {table} ORDER BY 1");
        assert_eq!(self.rows(&select(target)), self.sql(&select("src")));
    }

    /// What the server has of Loadline's, as `slots,publications`.
    fn left_on_server(&self) -> String {
        self.sql(&format!("SELECT (SELECT count(*) {OWN_SLOTS}), count(*) FROM pg_publication"))
    }

    pub(crate) fn drop_slots(&self) {
        self.sql(&format!("SELECT pg_drop_replication_slot(slot_name) {OWN_SLOTS} AND NOT active"));
    }
}

const OWN_SLOTS: &str = "FROM pg_replication_slots WHERE database = current_database()";

impl Deref for Captured {
    type Target = Postgres;

    fn deref(&self) -> &Postgres {
        &self.0
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.drop_slots();
    }
}
