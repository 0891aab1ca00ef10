//! Each kind of pagination, and pages that never end.

use serde_json::{Value, json};

use super::api::{Answer, Api, Request};
use super::{records, source};
use crate::project::{Project, repository};

/// It has 7 records and caps its pages at 3. It takes their start from any of several parameters.
fn every_style(request: &Request) -> Answer {
    let body: Value = request.body.parse().unwrap_or_default();
    let names = ["offset", "startAt", "starting_after", "cursor", "from"];
    let from = names.iter().map(|name| request.count(name)).sum::<usize>()
        + request.count("page").saturating_sub(1) * 3
        + body["variables"]["after"].as_str().map_or(0, |text| text.parse().unwrap());
    let (page, has_more) = (records(7, from, 3), from + 3 < 7);
    let (token, link) = (has_more.then(|| (from + 3).to_string()), format!("?from={}", from + 3));
    let nodes = json!({"nodes": page, "pageInfo": {"endCursor": token, "hasNextPage": has_more}});
    let envelope = json!({
        "results": page, "issues": page, "members": page, "has_more": has_more, "next": has_more.then_some(&link),
        "response_metadata": {"next_cursor": token.unwrap_or_default()},
        "data": if request.method == "POST" { json!({"orders": nodes}) } else { json!(page) },
    });
    match request.url.path() {
        path if path.starts_with("/repos") && has_more => Answer::from(json!(page))
            .with("Link", &format!(r#"<{link}>; rel="next", <?from=6>; rel="last""#)),
        path if path.starts_with("/repos") || path.starts_with("/wp-json") => json!(page).into(),
        _ => envelope.into(),
    }
}

#[test]
fn each_example_of_the_manual_loads_every_record() {
    let (p, api) = (Project::new(), Api::new(every_style));
    let manual = std::fs::read_to_string(repository().join("docs/rest.md")).unwrap();
    let section = manual.split("\n## ").find(|section| section.starts_with("Pagination")).unwrap();
    let examples: Vec<_> =
        section.split("```sql\n").skip(1).map(|it| it.split("```").next().unwrap()).collect();
    assert_eq!(examples.len(), 7);
    for example in examples {
        let (before, address) = example.split_once("https://").unwrap();
        let local = format!("{before}{}{}", api.url, &address[address.find('/').unwrap()..]);
        assert!(example.lines().count() < 15 && !local.contains("https://"));
        let load =
            p.set("TOKEN", "made-up").pipeline(&local).run_with(&["--strict"]).without_warnings();
        assert_eq!(load.counts(), [7, 7, 0], "{example}");
        let target = example.rsplit("LOAD ").next().unwrap().split(' ').next().unwrap();
        assert_eq!(p.rows(&format!("SELECT count(DISTINCT id) FROM {target}")), "7");
    }
}

#[test]
fn an_empty_page_or_a_failed_one_loses_nothing() {
    let api = Api::new(|request| match (request.count("at"), request.number) {
        (0, _) => json!({"data": records(2, 0, 1), "next": 1}).into(),
        (1, _) => json!({"data": [], "next": 2}).into(),
        (2, 2) => Answer::new(503, "busy"),
        (2, 3) => Answer::new(200, "{").cut_short(),
        (2, _) => json!({"data": records(2, 1, 1), "next": 3}).into(),
        _ => json!({"data": null, "next": 3}).into(),
    });
    let p = Project::new();
    source(
        &p,
        &api,
        "'data_path': 'data', 'pagination': {'cursor_param': 'at', 'cursor_path': 'next'}",
    );
    p.run().warns(&["tried again: 2"]);
    assert_eq!((p.table().as_str(), api.requests().len()), ("1 | 2", 6));
}

#[test]
fn pages_that_would_never_end_are_stopped() {
    type Serve = fn(&Request) -> Value;
    let token = "'cursor_param': 'at', 'cursor_path': 'next'";
    let cases: [(Serve, _, _); 7] = [
        (
            |_| json!({"data": [], "next": "a", "more": true}),
            "'cursor_param': 'at', 'cursor_path': 'next', 'has_more_path': 'more'",
            "token repeats",
        ),
        (|it| json!({"data": [{"id": it.number}], "next": "a"}), token, "token repeats"),
        (
            |it| json!({"data": [{"id": it.number}], "next": "/items"}),
            "'next_url_path': 'next'",
            "link or token repeats",
        ),
        (|_| json!({"data": [{"id": 1}]}), "'page_param': 'page'", "seems to ignore"),
        (
            |it| json!({"data": [{"id": it.number}]}),
            "'page_param': 'page', 'max_pages': 20",
            "limit of 20",
        ),
        (|it| json!({"data": [], "next": it.number + 1}), token, "1000 pages in a row are empty"),
        (
            |_| json!({"data": [], "more": true}),
            "'offset_param': 'at', 'has_more_path': 'more'",
            "not how to ask",
        ),
    ];
    let p = Project::new();
    for (serve, pagination, expected) in cases {
        source(
            &p,
            &Api::new(serve),
            &format!("'data_path': 'data', 'pagination': {{{pagination}}}"),
        )
        .refuses(&[expected]);
    }
}

#[test]
fn a_late_page_that_is_no_data_commits_nothing() {
    let p = Project::new();
    for (status, body, expected) in [
        (200, "<html>Oops</html>", "HTML or XML, not JSON: <html>Oops"),
        (200, r#"{"message": "quota"}"#, "keys: message"),
        (200, r#"{"data": [], "errors": [{"m": "quota"}]}"#, "reports an error"),
        (200, "{\"data\": [\n{\"id\": 3},]}", "line 2, column 11"),
        (200, r#"{"data": [], "error": true}"#, "reports an error"),
        (200, r#"{"data": [], "ok": false}"#, "reports an error"),
        (200, "", "empty"),
        (404, "", "404 Not Found"),
        (500, "", "gave up after 3 tries"),
    ] {
        let api = Api::new(move |request| match request.count("page") {
            3 => Answer::new(status, body),
            page => json!({"data": records(9, page - 1, 1)}).into(),
        });
        source(
            &p,
            &api,
            "'data_path': 'data', 'pagination': {'page_param': 'page'}, 'max_retries': 2",
        );
        p.refuses(&["page 3 of", expected]);
        assert_eq!(api.requests().len(), if status == 500 { 5 } else { 3 });
    }
}

#[test]
fn a_source_that_would_miss_pages_or_records_says_so() {
    let (p, api) = (Project::new(), Api::new(every_style));
    source(&p, &api, "'data_path': 'data'").run().warns(&["only one page", "`has_more`"]);
    source(&p, &api, "").run().warns(&["one row", "`results`"]);
    source(&p, &api, "'pagination': {'page_param': 'page'}")
        .refuses(&["no array of records", "`data_path`"]);
    source(&p, &api, "'pagination': {'page_parm': 'page'}")
        .refuses(&["no `page_parm`", "page_param"]);
    let giving_up = Api::new(|request| match request.count("page") {
        1 => json!({"status": "error", "data": records(1, 0, 1)}),
        _ => json!({"data": null, "message": "try later"}),
    });
    source(&p, &giving_up, "'data_path': 'data', 'pagination': {'page_param': 'page'}")
        .run()
        .warns(&["try later"]);
    let counted = Api::new(|_| json!({"data": records(2, 0, 2), "total": 9}));
    source(&p, &counted, "'data_path': 'data'").run().warns(&["only one page", "`total`"]);
    source(&p, &Api::new(|_| json!({"message": "quota"})), "").refuses(&["reports an error"]);
}

#[test]
fn each_parent_gets_a_request_of_its_own() {
    let api = Api::new(|request| match (request.url.path(), request.count("page")) {
        ("/users", 1) => json!([{"id": "a/b", "team": {"n": 1}}, {"id": 7}]),
        ("/users", 2) => json!([{"id": 7}]),
        ("/users/a%2Fb/posts", 1) => json!([{"id": 1}, {}]),
        ("/users/7/posts", page @ (1 | 2)) => json!([{"id": page + 1}]),
        _ => json!([]),
    });
    let (p, pages) = (Project::new(), "'pagination': {'page_param': 'page'}");
    let with = |include| {
        format!(
            "'url': '<api>/users/{{id}}/posts', {pages}, 'for_each': {{'url': '<api>/users', {pages}, 'include': {include}}}"
        )
    };
    source(&p, &api, &with("['id']")).refuses(&["its own `id`", "parent_id"]);
    source(&p, &api, &with("['idd']")).refuses(&["`idd`, which no parent has"]);
    source(&p, &api, &with("{'id': 'user', 'team.n': 'team'}")).run().without_warnings();
    assert_eq!(p.column("id, user ->> '$', team"), "1,a/b,1 | 2,7, | 3,7, | ,a/b,1");
}

#[test]
fn a_childs_parameter_is_not_sent_for_its_parents_pages() {
    let api = Api::new(|request| match (request.url.path(), request.count("page")) {
        ("/lands", 0) => {
            Answer::from(json!([{"code": "de"}])).with("Link", "</lands?page=2>; rel=next")
        }
        ("/lands", _) if request.query("code").is_none() => json!([{"code": "fr"}]).into(),
        ("/towns", 0) => Answer::from(json!([])).with("Link", "</towns?page=2>; rel=next"),
        ("/towns", _) => json!([{"of": request.query("code")}]).into(),
        _ => json!([]).into(),
    });
    let p = Project::new();
    source(&p, &api, "'url': '<api>/towns?code={code}', 'for_each': {'url': '<api>/lands'}").run();
    assert_eq!(p.table(), "de | fr");
}
