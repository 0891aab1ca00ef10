//! Each connector's source, as the matrix grows and breaks it.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::mysql::Mysql;
use crate::postgres::Postgres;
use crate::project::Project;
use crate::rest::api::{Answer, Api};
use crate::writers::make;

/// A source of rows `(id, n)`, where `n` is the cursor.
pub(super) trait Source {
    fn project(&self) -> &Project;
    /// What follows `TYPE`, up to the engine's parameters.
    fn definition(&self) -> String;
    fn add(&self, id: u32);
    /// Makes the next load fail, or lets it succeed again.
    fn set_broken(&self, is_broken: bool);
}

pub(super) struct Csv(pub(super) Project);

impl Source for Csv {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        self.0.csv("id,n\n");
        r#"CSV PARAMS {"path": "in.csv""#.to_owned()
    }

    fn add(&self, id: u32) {
        self.0.add(&format!("{id},{}\n", id / 2));
    }

    fn set_broken(&self, is_broken: bool) {
        let text = std::fs::read_to_string(self.0.path("in.csv")).unwrap();
        self.0.csv(&if is_broken { text + "0,0,0\n" } else { text.replace("0,0,0\n", "") });
    }
}

pub(super) struct Parquet(pub(super) Project);

impl Source for Parquet {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        r#"PARQUET PARAMS {"path": "in""#.to_owned()
    }

    fn add(&self, id: u32) {
        self.0.parquet(
            &format!("in/{id:02}.parquet"),
            &format!("SELECT {id} AS id, {} AS n", id / 2),
        );
    }

    fn set_broken(&self, is_broken: bool) {
        self.0.write("in/broken.parquet", "junk");
        if !is_broken {
            std::fs::remove_file(self.0.path("in/broken.parquet")).unwrap();
        }
    }
}

pub(super) struct Json(pub(super) Project);

impl Source for Json {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        self.0.write("in.jsonl", "");
        r#"JSON PARAMS {"path": "in.jsonl""#.to_owned()
    }

    fn add(&self, id: u32) {
        self.0.append("in.jsonl", &format!("{}\n", json!({"id": id, "n": id / 2})));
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
pub(super) struct Excel(pub(super) Project, pub(super) RefCell<String>);

impl Source for Excel {
    fn project(&self) -> &Project {
        &self.0
    }

    fn definition(&self) -> String {
        r#"EXCEL PARAMS {"path": "in.xlsx""#.to_owned()
    }

    fn add(&self, id: u32) {
        *self.1.borrow_mut() += &format!("[{id}, {}], ", id / 2);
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

pub(super) struct Rest {
    project: Project,
    api: Api,
    /// A `null` among them stands for a page that fails.
    records: Arc<Mutex<Vec<Value>>>,
}

impl Rest {
    pub(super) fn new(project: Project) -> Self {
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

    fn add(&self, id: u32) {
        self.records.lock().unwrap().push(json!({"id": id, "n": id / 2}));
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

    fn add(&self, id: u32) {
        self.sql(&format!("INSERT INTO src VALUES ({id}, {})", id / 2));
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

    fn add(&self, id: u32) {
        self.sql(&format!("INSERT INTO src VALUES ({id}, {})", id / 2));
    }

    fn set_broken(&self, is_broken: bool) {
        self.sql(if is_broken {
            "REVOKE SELECT ON src FROM PUBLIC"
        } else {
            "GRANT SELECT ON src TO PUBLIC"
        });
    }
}
