//! An API on loopback, whose answers a test decides.

use std::io::Write;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::Value;
use url::Url;

use crate::http::read_request;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) url: Url,
    head: String,
    pub(crate) body: String,
    pub(crate) arrived: Instant,
    /// How many have come before it, since the test last asked.
    pub(crate) number: usize,
}

impl Request {
    pub(crate) fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|pair| pair.0 == name).map(|pair| pair.1.into())
    }

    /// 0 if the query lacks it.
    pub(crate) fn count(&self, name: &str) -> usize {
        self.query(name).map_or(0, |text| text.parse().unwrap())
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .find(|it| it.0 == name)
            .map(|it| it.1)
    }

    /// Whether a text is anywhere in it.
    pub(crate) fn holds(&self, text: &str) -> bool {
        self.head.contains(text) || self.body.contains(text)
    }
}

pub(crate) struct Answer {
    status: u16,
    headers: String,
    body: Vec<u8>,
    /// Bytes that it announces and never sends.
    withheld: usize,
}

impl Answer {
    pub(crate) fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: String::new(), body: body.into(), withheld: 0 }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn cut_short(self) -> Self {
        Self { withheld: 10, ..self }
    }
}

impl From<Value> for Answer {
    fn from(json: Value) -> Self {
        Self::new(200, json.to_string())
    }
}

pub(crate) struct Api {
    /// It has no `/` at its end.
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Api {
    pub(crate) fn new<T: Into<Answer>>(
        answer: impl Fn(&Request) -> T + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let (origin, seen, answer) = (api.url.clone(), api.seen.clone(), Arc::new(answer));
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let (origin, seen, answer) = (origin.clone(), seen.clone(), answer.clone());
                thread::spawn(move || {
                    let (head, body) = read_request(&client)?;
                    let mut words = head.split(' ');
                    let (method, url) =
                        (words.next()?.to_owned(), (origin + words.next()?).parse().ok()?);
                    let (body, number) =
                        (String::from_utf8(body).ok()?, seen.lock().unwrap().len());
                    let request =
                        Request { method, url, head, body, arrived: Instant::now(), number };
                    seen.lock().unwrap().push(request.clone());
                    let Answer { status, headers, body, withheld } = answer(&request).into();
                    let length = body.len() + withheld;
                    let head = format!(
                        "HTTP/1.1 {status} \r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n"
                    );
                    client.write_all(&[head.as_bytes(), &body].concat()).ok()
                });
            }
        });
        api
    }

    /// Those since the last call.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().drain(..).collect()
    }
}
