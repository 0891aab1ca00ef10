//! Fills a store, and watches or disturbs the requests that it gets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::http::{content_length, read_head, read_request};

/// Sends a request such as `GET /a`, which must succeed, and gives the body of its answer.
#[track_caller]
pub(super) fn send(port: u16, request: &str, headers: &[&str], body: &[u8]) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let length = body.len();
    // An answer to version 1.0 is never in chunks.
    let head =
        format!("{request} HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n{headers}");
    let answer = exchange(port, &head, body);
    assert_eq!(answer[9], b'2', "{request}: {}", String::from_utf8_lossy(&answer));
    answer[head_length(&answer)..].to_vec()
}

/// SeaweedFS now and then leaves a connection open after its answer, so this goes by the headers.
fn exchange(port: u16, head: &str, body: &[u8]) -> Vec<u8> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
    server.write_all(&[head.as_bytes(), b"Connection: close\r\n\r\n", body].concat()).unwrap();
    let mut server = BufReader::new(server);
    let answer = read_head(&mut server).unwrap();
    let has_no_body = head.starts_with("HEAD") || answer[9..].starts_with("204");
    let length = if has_no_body { 0 } else { content_length(&answer).unwrap_or(u64::MAX) };
    let mut answer = format!("{answer}\r\n").into_bytes();
    let mut server = server.take(length);
    let is_chunked = answer.windows(9).any(|it| it == b"chunked\r\n");
    while server.read_until(b'\n', &mut answer).unwrap() > 0 {
        if is_chunked && answer.ends_with(b"\r\n0\r\n\r\n") {
            break;
        }
    }
    answer
}

fn head_length(answer: &[u8]) -> usize {
    answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4
}

/// What becomes of a request.
pub(super) enum Fate {
    Pass,
    /// It never arrives, and gets this status and body.
    Answer(u16, String),
    /// It arrives, and half of its answer's body is lost.
    Cut,
    /// It arrives, and then gets the status 500.
    Unanswered,
    /// It and its answer lose the headers of these names, as if the server did not know them.
    Without(&'static [&'static str]),
}

type Rule = Arc<dyn Fn(&str) -> Fate + Send + Sync>;

pub(super) struct Proxy {
    pub(super) port: u16,
    rule: Arc<Mutex<Rule>>,
    /// Each request's head, with the bytes of its answer's body.
    seen: Arc<Mutex<Vec<(String, usize)>>>,
}

impl Proxy {
    pub(super) fn to(server: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let rule = Arc::new(Mutex::new(Arc::new(|_: &str| Fate::Pass) as Rule));
        let proxy =
            Self { port: listener.local_addr().unwrap().port(), rule, seen: Arc::default() };
        let (rule, seen) = (proxy.rule.clone(), proxy.seen.clone());
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let (rule, seen) = (rule.lock().unwrap().clone(), seen.clone());
                thread::spawn(move || {
                    let (head, body) = read_request(&client)?;
                    let answer = answer(server, &head, &body, rule(&head));
                    seen.lock().unwrap().push((head, answer.len() - head_length(&answer)));
                    client.write_all(&answer).ok()
                });
            }
        });
        proxy
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The rule is given each request's head.
    pub(super) fn decide(&self, rule: impl Fn(&str) -> Fate + Send + Sync + 'static) {
        *self.rule.lock().unwrap() = Arc::new(rule);
    }

    /// The heads of the requests since the last call.
    pub(super) fn requests(&self) -> Vec<String> {
        self.seen.lock().unwrap().drain(..).map(|(head, _)| head).collect()
    }

    /// The bytes of objects that have been fetched since the last call.
    pub(super) fn fetched(&self) -> usize {
        let mut seen = self.seen.lock().unwrap();
        seen.drain(..).filter(|(head, _)| is_download(head)).map(|(_, bytes)| bytes).sum()
    }
}

pub(super) fn is_download(head: &str) -> bool {
    head.starts_with("GET") && !head.contains("list-type=")
}

fn answer(server: u16, head: &str, body: &[u8], fate: Fate) -> Vec<u8> {
    match fate {
        Fate::Pass => exchange(server, head, body),
        Fate::Answer(status, body) => {
            let length = body.len();
            format!("HTTP/1.1 {status} No\r\nConnection: close\r\nETag: \"0\"\r\nContent-Length: {length}\r\n\r\n{body}")
                .into()
        }
        Fate::Unanswered => {
            exchange(server, head, body);
            answer(server, head, body, Fate::Answer(500, String::new()))
        }
        Fate::Cut => {
            let answer = exchange(server, head, body);
            answer[..head_length(&answer).midpoint(answer.len())].to_vec()
        }
        Fate::Without(names) => {
            let without = |head: &str| -> String {
                let is_kept = |line: &&str| {
                    names.iter().all(|name| !line.to_lowercase().starts_with(&format!("{name}:")))
                };
                head.split_inclusive('\n').filter(is_kept).collect()
            };
            let answer = exchange(server, &without(head), body);
            let (head, body) = answer.split_at(head_length(&answer));
            [without(&String::from_utf8_lossy(head)).as_bytes(), body].concat()
        }
    }
}
