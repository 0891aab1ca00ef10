//! Fetches pages, and backs off when the server asks or fails.

use std::time::{Duration, Instant};

use loadline_sdk::{Error, Result, serde_json};
use serde::Deserialize;
use ureq::Agent;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const MAX_FAILURES: u32 = 6;

#[derive(Deserialize)]
pub(crate) struct Page {
    pub(crate) events: Vec<Event>,
    pub(crate) next: String,
}

#[derive(Deserialize)]
pub(crate) struct Event {
    pub(crate) id: i64,
    pub(crate) name: String,
}

pub(crate) struct Api {
    agent: Agent,
    url: String,
    failures: u32,
    not_before: Instant,
}

impl Api {
    pub(crate) fn new(url: &str) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(5))).build().into();
        Self { agent, url: url.to_owned(), failures: 0, not_before: Instant::now() }
    }

    /// `None` if it is too soon to ask again.
    pub(crate) fn page(&mut self, token: Option<&str>) -> Result<Option<Page>> {
        if Instant::now() < self.not_before {
            return Ok(None);
        }
        let request = self.agent.get(&self.url).query_pairs(token.map(|token| ("page", token)));
        // A transient error makes the host try the whole load again.
        let mut response = request.call().map_err(Error::transient)?;
        match response.status().as_u16() {
            200 => {
                self.failures = 0;
                let body = response.body_mut().read_to_string().map_err(Error::transient)?;
                serde_json::from_str(&body).map(Some).map_err(Error::data)
            }
            // Waiting here keeps the pages that have been read.
            429 | 500.. if self.failures < MAX_FAILURES => {
                let asked = response
                    .headers()
                    .get("retry-after")
                    .and_then(|it| it.to_str().ok()?.parse().ok());
                let wait = asked.map_or(FIRST_BACKOFF * (1 << self.failures), Duration::from_secs);
                (self.failures, self.not_before) =
                    (self.failures + 1, Instant::now() + wait.min(LONGEST_WAIT));
                Ok(None)
            }
            status @ (429 | 500..) => {
                Err(Error::transient(format!("the API keeps answering {status}")))
            }
            status => {
                Err(Error::configuration(format!("the API answered {status}")).hint("check `url`"))
            }
        }
    }
}
