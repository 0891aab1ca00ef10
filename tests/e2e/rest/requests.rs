//! What a request carries, where that may go, and when it is sent.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use super::api::{Answer, Api, Request};
use super::{records, source};
use crate::project::{INCREMENTAL, Project, RUN, assert_says, until};

const AUTHS: [(&str, &str); 4] = [
    (
        "'type': 'basic', 'username': 'me', 'password': 'hunter2'",
        "authorization: Basic bWU6aHVudGVyMg==",
    ),
    ("'type': 'bearer', 'token': 'hunter2'", "authorization: Bearer hunter2"),
    ("'type': 'api_key', 'key_value': 'hunter2'", "x-api-key: hunter2"),
    (
        "'type': 'api_key', 'key_name': 'appid', 'key_value': 'hunter2', 'in': 'query'",
        "appid=hunter2",
    ),
];

#[test]
fn credentials_go_only_to_their_own_host() {
    let p = Project::new();
    for (auth, sent) in AUTHS {
        let other = Api::new(|request| json!(records(3, request.number + 1, 1)));
        let away = other.url.clone();
        let api = Api::new(move |request| match request.url.path() {
            "/items" => Answer::new(302, "").with("Location", "/moved"),
            _ => {
                let query = request.url.query().unwrap_or_default();
                Answer::from(json!(records(3, 0, 1)))
                    .with("Link", &format!("<{away}/next?{query}>; rel=next"))
            }
        });
        let others = "'headers': {'X-Tenant': 'hunter2'}, 'params': {'token': 'hunter2'}";
        source(&p, &api, &format!("'auth': {{{auth}}}, {others}")).run();
        assert_eq!(p.table(), "1 | 2");
        let is_signed = |it: &Request| {
            it.holds(sent) && it.holds("x-tenant: hunter2") && it.holds("token=hunter2")
        };
        assert_eq!(
            api.requests().iter().map(is_signed).collect::<Vec<_>>(),
            [true, true],
            "{auth}"
        );
        assert!(
            !other.requests().iter().any(|it| it.holds("hunter2") || it.holds("Basic")),
            "{auth}"
        );
    }
}

#[test]
fn a_refusal_is_not_retried_and_no_secret_is_printed_or_stored() {
    let p = Project::new();
    let api = Api::new(|request| match request.url.path() {
        "/open" => json!(records(1, 0, 1)).into(),
        _ => Answer::new(
            401,
            format!("bad key {:?} in {}", request.header("authorization"), request.url),
        ),
    });
    let mut said = String::new();
    for (auth, _) in AUTHS {
        source(&p, &api, &format!("'url': '<api>/items?api_key=hunter2', 'auth': {{{auth}}}"));
        let error = p.fails(&[RUN, &["-vv"]].concat());
        assert_says(
            &error,
            &[
                "401 Unauthorized",
                &format!("`auth` of the type `{}`", auth.split('\'').nth(3).unwrap()),
            ],
        );
        assert_eq!(api.requests().len(), 1);
        said += &(error + &p.ok(&["pipeline", "compile", "p.sf"]));
    }
    let url = api.url.replace("//", "//me:hunter2@") + "/open?odd=hunter2";
    let output = p
        .command(&["load", &url, "t", "--type=rest", "--cursor=id", "--json", "--strict", "-vv"])
        .output()
        .unwrap();
    assert!(output.status.success() && api.requests()[0].holds("Basic bWU6aHVudGVyMg=="));
    said += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    said += &(p.rows("FROM _loadline.receipts") + &p.ok(&["state", "history", "--json"]));
    assert!(!said.contains("hunter2") && !said.contains("bWU6"), "{said}");
}

#[test]
fn an_access_token_is_fetched_and_renewed() {
    for (grant, form) in [
        (
            "'client_secret': 's&t', 'scope': ['a', 'b']",
            "grant_type=client_credentials&scope=a+b&client_id=me&client_secret=s%26t",
        ),
        ("'refresh_token': 'old'", "grant_type=refresh_token&refresh_token=old&client_id=me"),
    ] {
        let tokens = Api::new(
            |request| json!({"access_token": format!("t{}", request.number), "refresh_token": "new"}),
        );
        let api =
            Api::new(|request| match (request.count("page"), request.header("authorization")) {
                (1, Some("Bearer t0")) | (2.., Some("Bearer t1")) => {
                    json!(records(2, request.count("page") - 1, 1)).into()
                }
                _ => Answer::new(401, ""),
            });
        let (p, url) = (Project::new(), &tokens.url);
        let auth = format!(
            "'auth': {{'type': 'oauth2', 'token_url': '{url}', 'client_id': 'me', {grant}}}"
        );
        let load =
            source(&p, &api, &format!("{auth}, 'pagination': {{'page_param': 'page'}}")).run();
        assert_eq!(
            load.0["warnings"].to_string().contains("new `refresh_token`"),
            grant.contains("old")
        );
        let forms: Vec<_> = tokens.requests().into_iter().map(|request| request.body).collect();
        assert_eq!(
            (p.table().as_str(), forms),
            ("1 | 2", vec![form.to_owned(), form.replace("=old", "=new")])
        );
        // A token that has never worked is not renewed.
        source(&p, &api, &auth).refuses(&["401", "`oauth2`"]);
        assert_eq!(tokens.requests().len(), 1);
    }
}

#[test]
fn requests_are_never_sooner_than_they_may_be() {
    let api = Api::new(|request| match request.number {
        1 => Answer::new(429, "").with("Retry-After", "1"),
        2 => Answer::new(503, "")
            .with("Date", "Sun, 06 Nov 1994 08:49:37 GMT")
            .with("Retry-After", "Sun, 06 Nov 1994 08:49:38 GMT"),
        _ => json!(records(8, request.count("at"), 1)).into(),
    });
    let p = Project::new();
    source(&p, &api, "'pagination': {'offset_param': 'at'}, 'rate_limit': 10").run();
    let times: Vec<_> = api.requests().iter().map(|request| request.arrived).collect();
    // The pause after the failure is the only sure start, since a request may be slow to arrive.
    for (from, to, least) in [(1, 2, 1000), (2, 3, 1000), (2, 10, 1700)] {
        assert!(times[to] - times[from] >= Duration::from_millis(least), "{from} to {to}");
    }
    let api = Api::new(|_| Answer::new(429, "").with("Retry-After", "86400"));
    source(&p, &api, "").refuses(&["asks for a pause of", "minutes"]);
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn a_silent_server_times_out_and_a_waiting_load_can_be_stopped() {
    let (p, api) = (
        Project::new(),
        Api::new(|_| -> Answer {
            loop {
                std::thread::park()
            }
        }),
    );
    source(&p, &api, "'timeout': 0.1, 'max_retries': 1").refuses(&["2 tries", "`timeout`"]);
    api.requests();
    let mut child =
        source(&p, &api, "'timeout': 1000").command(RUN).stderr(Stdio::null()).spawn().unwrap();
    until(|| !api.requests().is_empty());
    Command::new("sh").args(["-c", "kill -INT $0", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_body_and_a_packed_answer_arrive_whole() {
    let p = Project::new();
    let packed =
        std::fs::read(p.write("a", "{\"id\": 1, \"n\": 5}\n[]\n").gzip("a").path("a.gz")).unwrap();
    let api = Api::new(move |_| Answer::new(200, packed.clone()).with("Content-Encoding", "gzip"));
    let request = "'method': 'post', 'body': {'q': 'é'}, 'params': {'tag': ['a&b', 2]}";
    let since = "'cursor_field': 'n', 'incremental_param': 'n[gte]'";
    source(&p, &api, &format!("{request}, {INCREMENTAL}, {since}")).run();
    p.run();
    let last = api.requests().pop().unwrap();
    assert_eq!(
        (&*last.method, last.url.query(), &*last.body),
        ("POST", Some("tag=a%26b&tag=2&n%5Bgte%5D=5"), r#"{"q":"é"}"#)
    );
    assert_eq!((last.header("content-type"), &*p.table()), (Some("application/json"), "1,5"));
    p.run_with(&["--from=1", "--to=9"]);
    assert_eq!((api.requests().len(), &*p.table()), (1, "1,5"));
}
