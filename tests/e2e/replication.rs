//! A whole database from one file: sets of tables, column rules, drift, verifying and repairing.

mod changed_rules;
mod drift;
mod history;
mod month;
mod night;
mod pushdown;
mod rules;
mod secrecy;
mod sets;
mod verify;

use serde_json::Value;

use crate::postgres::Postgres;
use crate::project::{Project, RUN};

/// Makes `p.sf` load a set of tables into `raw`, by `updated_at`, with these further parameters.
fn shop<'a>(p: &'a Postgres, params: &str) -> &'a Postgres {
    p.pipeline(&format!(
        r#"SOURCE shop TYPE POSTGRES PARAMS {{
             "url": "{}", "sync_mode": "incremental", "cursor_field": "updated_at", {params}
           }};
           LOAD raw.* FROM shop;"#,
        p.url()
    ));
    p
}

/// The report of a run of `p.sf`, whose exit code has to agree with it.
pub(crate) fn report(p: &Project, flags: &[&str]) -> Value {
    let output = p.command(&[RUN, flags, &["--json"]].concat()).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let code = if report["status"] == "success" { 0 } else { 1 };
    assert_eq!(output.status.code(), Some(code), "{report}");
    report
}

fn loads(report: &Value) -> &[Value] {
    report["loads"].as_array().unwrap()
}

/// These fields of each load, as `a merge | b replace`.
pub(crate) fn fields(report: &Value, names: &[&str]) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let of_load = |load: &Value| Vec::from_iter(names.iter().map(|it| text(&load[it]))).join(" ");
    Vec::from_iter(loads(report).iter().map(of_load)).join(" | ")
}

/// What `--verify` finds in all loads, as `t: 1 missing, t: 2 kept`.
#[track_caller]
pub(crate) fn verified(p: &Project) -> String {
    let report = report(p, &["--verify"]);
    let mut found = Vec::new();
    for load in loads(&report) {
        assert!(load["verify"].is_object(), "{load}");
        for kind in ["missing", "different", "extra", "kept", "pending"] {
            let (target, count) = (load["target"].as_str().unwrap(), &load["verify"][kind]);
            found.extend((count != 0).then(|| format!("{target}: {count} {kind}")));
        }
    }
    assert!(!loads(&report).is_empty(), "{report}");
    let found = found.join(", ");
    let is_wrong = ["missing", "different", "extra"].iter().any(|kind| found.contains(kind));
    assert_eq!(report["status"] == "failed", is_wrong, "{report}");
    found
}

/// A table's columns, as `id,name`.
fn columns(p: &Project, table: &str) -> String {
    p.rows(&format!("SELECT column_name FROM (DESCRIBE SELECT * FROM {table})")).replace(" | ", ",")
}
