//! The connector against a local server that is busy now and then.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use loadline_sdk::serde_json::json;

use super::*;

/// Serves five events, two on a page, after giving these answers.
fn serve(first_answers: &'static [&'static str]) -> Params {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut params = Params::default();
    params.set("url", format!("http://{}/events", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for (count, mut stream) in listener.incoming().flatten().enumerate() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let token = request[0].split(' ').nth(1).unwrap().split_once("page=after-");
            let after: i64 = token.map_or(0, |(_, id)| id.parse().unwrap());
            let last = (after + 2).min(5);
            let events: Vec<_> =
                (after + 1..=last).map(|id| json!({"id": id, "name": "e"})).collect();
            let body = json!({"events": events, "next": format!("after-{last}")});
            let status = first_answers.get(count).unwrap_or(&"200 OK");
            let _ = write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}");
        }
    });
    params
}

#[test]
fn conforms_although_the_server_is_busy() {
    let answers = &["200 OK", "429 Slow down\r\nRetry-After: 1", "503 Busy", "500 Oops"];
    loadline_sdk::conformance::assert_conforms(Http, &serve(answers));
}

#[test]
fn waits_as_long_as_it_is_asked_to() {
    let mut api =
        Api::new(&serve(&["429 Slow down\r\nRetry-After: 300"]).required_text("url").unwrap());
    // The server would answer the second request, so that one was not sent.
    assert!(api.page(None).unwrap().is_none() && api.page(None).unwrap().is_none());
}
