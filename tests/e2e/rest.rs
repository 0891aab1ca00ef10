//! The rest connector, against local servers that misbehave.

pub(crate) mod api;
mod paging;
mod requests;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use self::api::Api;
use crate::project::{INCREMENTAL, Project};

/// Makes `p.sf` load an API, with retries that do not wait. `<api>` stands for its address.
fn source<'a>(p: &'a Project, api: &Api, params: &str) -> &'a Project {
    let url = if params.starts_with("'url'") { "" } else { "'url': '<api>/items', " };
    p.load_from("REST", &format!("{url}'retry_delay': 0, {params}").replace("<api>", &api.url))
}

/// The records with ids from 1 to `count`, from that index on and at most so many.
fn records(count: usize, from: usize, most: usize) -> Vec<Value> {
    (1..=count).skip(from).take(most).map(|id| json!({"id": id})).collect()
}

#[test]
fn the_watermark_goes_to_the_server() {
    let record = |id, day, name| json!({"id": id, "at": format!("2024-01-0{day}T10:00:00+02:00"), "user": {"name": name}});
    let all = Arc::new(Mutex::new(vec![record(1, 1, "a"), record(2, 2, "b")]));
    let served = all.clone();
    let api = Api::new(move |request| {
        let since = request.query("since").unwrap_or_default();
        let mut records = served.lock().unwrap().clone();
        records
            .retain(|record| record["at"].as_str().unwrap()[..10] >= since[..since.len().min(10)]);
        json!({"data": records})
    });
    let p = Project::new();
    let settings = "'cursor_field': 'at', 'primary_key': 'id', 'incremental_param': 'since', 'data_path': 'data'";
    source(&p, &api, &format!("{INCREMENTAL}, {settings}")).run().without_warnings();
    all.lock().unwrap()[0] = record(1, 3, "c");
    assert_eq!(p.run().counts(), [2, 0, 1]);
    let sent: Vec<_> = api.requests().iter().map(|request| request.query("since")).collect();
    assert_eq!(sent, [None, Some("2024-01-02T08:00:00Z".to_owned())]);
    assert_eq!(p.column(r#"id, "user.name""#), "1,c | 2,b");
    p.run_with(&["--verify"]);
    all.lock().unwrap().clear();
    assert_eq!(p.run().without_warnings().counts(), [0, 0, 0]);
}

#[test]
fn a_parameter_of_any_name_makes_another_source() {
    let api = Api::new(|request| json!([{"id": request.count("code")}]));
    let p = Project::new();
    let with = |code| format!("'params': {{'code': {code}}}, {INCREMENTAL}, 'cursor_field': 'id'");
    source(&p, &api, &with(9)).run();
    source(&p, &api, &with(1)).run();
    assert_eq!(p.table(), "1 | 9");
}

#[test]
fn it_conforms() {
    let api = Api::new(|request| json!(records(7, request.count("from"), 3)));
    let params = json!({"url": api.url, "pagination": {"offset_param": "from"}, "incremental_param": "since", "cursor_field": "id"});
    Project::new().assert_conforms("rest", &params, 7);
}
