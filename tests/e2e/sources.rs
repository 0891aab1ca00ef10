//! A source of each connector, which a test can grow and break.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::mysql::{Mysql, shared};
use crate::postgres::Postgres;
use crate::project::Project;
use crate::rest::api::{Answer, Api};
use crate::writers::make;

/// A source of rows `(id, n)`, where `n` is the cursor.
pub(crate) trait Source {
    fn project(&self) -> &Project;
    /// What follows `TYPE`, up to the engine's parameters.
    fn definition(&self) -> String;
    /// The row may have the id of an earlier one.
    fn add(&self, id: u32, n: u32);
    /// Makes the next load fail, or lets it succeed again.
    fn set_broken(&self, is_broken: bool);

    /// Writes the pipeline that loads it into `t`, by `id` unless it appends.
    fn declare(&self, mode: &str) {
        let key = if mode == "append" { "" } else { r#""primary_key": "id""# };
        self.project().pipeline(&format!(
            r#"SOURCE s TYPE {}, "sync_mode": "incremental", "cursor_field": "n", {key}}};
               LOAD t FROM s MODE {mode};"#,
            self.definition()
        ));
    }
}

/// Lends an empty source of that connector to `test`. `mariadb` stands for MySQL's other server.
pub(crate) fn with_source(connector: &'static str, project: Project, test: impl Fn(&dyn Source)) {
    let table = "CREATE TABLE src (id int, n int)";
    match connector {
        "csv" => test(&Csv(project)),
        "parquet" => test(&Parquet(project)),
        "json" => test(&Json(project)),
        "excel" => test(&Excel(project, RefCell::default())),
        "delta" => test(&Delta(project)),
        "rest" => test(&Rest::new(project)),
        "postgres" => test(&Postgres::in_project(project, table)),
        server => shared(|| test(&Mysql::new(project, server, table))),
    }
}

struct Csv(Project);

impl Source for Csv {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        self.0.csv("id,n\n");
        r#"CSV PARAMS {"path": "in.csv""#.to_owned()
    }

    fn add(&self, id: u32, n: u32) {
        self.0.add(&format!("{id},{n}\n"));
    }

    fn set_broken(&self, is_broken: bool) {
        let text = std::fs::read_to_string(self.0.path("in.csv")).unwrap();
        self.0.csv(&if is_broken { text + "0,0,0\n" } else { text.replace("0,0,0\n", "") });
    }
}

struct Parquet(Project);

impl Source for Parquet {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        r#"PARQUET PARAMS {"path": "in""#.to_owned()
    }

    fn add(&self, id: u32, n: u32) {
        self.0.parquet(
            &format!("in/{n:02}-{id:02}.parquet"),
            &format!("SELECT {id} AS id, {n} AS n"),
        );
    }

    fn set_broken(&self, is_broken: bool) {
        self.0.write("in/broken.parquet", "junk");
        if !is_broken {
            std::fs::remove_file(self.0.path("in/broken.parquet")).unwrap();
        }
    }
}

struct Json(Project);

impl Source for Json {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        self.0.write("in.jsonl", "");
        r#"JSON PARAMS {"path": "in.jsonl""#.to_owned()
    }

    fn add(&self, id: u32, n: u32) {
        self.0.append("in.jsonl", &format!("{}\n", json!({"id": id, "n": n})));
    }

    fn set_broken(&self, is_broken: bool) {
        let text = std::fs::read_to_string(self.0.path("in.jsonl")).unwrap();
        self.0.write(
            "in.jsonl",
            if is_broken { text + "junk\n" } else { text.replace("junk\n", "") },
        );
    }
}

/// It is saved whole for each row.
struct Excel(Project, RefCell<String>);

impl Source for Excel {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        r#"EXCEL PARAMS {"path": "in.xlsx""#.to_owned()
    }

    fn add(&self, id: u32, n: u32) {
        *self.1.borrow_mut() += &format!("[{id}, {n}], ");
        make(&self.0, &format!("xlsx('in.xlsx', [['id', 'n'], {}])", self.1.borrow()));
    }

    fn set_broken(&self, is_broken: bool) {
        if is_broken {
            self.0.rename("in.xlsx", "whole").write("in.xlsx", "junk");
        } else {
            self.0.rename("whole", "in.xlsx");
        }
    }
}

struct Delta(Project);

impl Source for Delta {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        r#"DELTA PARAMS {"path": "in/src""#.to_owned()
    }

    fn add(&self, id: u32, n: u32) {
        self.0.write("row.csv", format!("id,n\n{id},{n}\n"));
        self.0.ok(&[
            "load",
            "row.csv",
            "src",
            "--mode=append",
            "--into=delta:in",
            "--state=duckdb",
        ]);
    }

    fn set_broken(&self, is_broken: bool) {
        let [from, to] = if is_broken { ["in", "away"] } else { ["away", "in"] };
        self.0.rename(from, to);
    }
}

struct Rest {
    project: Project,
    api: Api,
    /// A `null` among them stands for a page that fails.
    records: Arc<Mutex<Vec<Value>>>,
}

impl Rest {
    fn new(project: Project) -> Self {
        let records = Arc::<Mutex<Vec<Value>>>::default();
        let served = records.clone();
        let api = Api::new(move |request| {
            let mut due = served.lock().unwrap().clone();
            due.retain(|it| it["n"].as_u64().is_none_or(|n| n as usize >= request.count("since")));
            match due.get(request.count("at")) {
                Some(Value::Null) => Answer::new(200, "<html>"),
                record => Value::from_iter(record.cloned()).into(),
            }
        });
        Self { project, api, records }
    }
}

impl Source for Rest {
    fn project(&self) -> &Project {
        &self.project
    }

    fn definition(&self) -> String {
        let paging = r#""incremental_param": "since", "pagination": {"offset_param": "at"}"#;
        format!(r#"REST PARAMS {{"url": "{}", {paging}"#, self.api.url)
    }

    fn add(&self, id: u32, n: u32) {
        self.records.lock().unwrap().push(json!({"id": id, "n": n}));
    }

    fn set_broken(&self, is_broken: bool) {
        let mut records = self.records.lock().unwrap();
        records.retain(|record| !record.is_null());
        records.extend(is_broken.then_some(Value::Null));
    }
}

impl Source for Mysql {
    fn project(&self) -> &Project {
        self
    }

    fn definition(&self) -> String {
        format!(r#"MYSQL PARAMS {{"url": "{}", "table": "src""#, self.url("loader"))
    }

    fn add(&self, id: u32, n: u32) {
        self.sql(&format!("INSERT INTO src VALUES ({id}, {n})"));
    }

    fn set_broken(&self, is_broken: bool) {
        self.sql(if is_broken { "RENAME TABLE src TO away" } else { "RENAME TABLE away TO src" });
    }
}

impl Source for Postgres {
    fn project(&self) -> &Project {
        self
    }

    fn definition(&self) -> String {
        format!(r#"POSTGRES PARAMS {{"url": "{}", "table": "src""#, self.url())
    }

    fn add(&self, id: u32, n: u32) {
        self.sql(&format!("INSERT INTO src VALUES ({id}, {n})"));
    }

    fn set_broken(&self, is_broken: bool) {
        self.sql(if is_broken {
            "REVOKE SELECT ON src FROM PUBLIC"
        } else {
            "GRANT SELECT ON src TO PUBLIC"
        });
    }
}
