//! One request and its answer, with no retry and no redirect.

use std::io::Read;
use std::pin::pin;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use loadline_sdk::chrono::{DateTime, Utc};
use loadline_sdk::{Cancellation, Error, Json, Result, holds_secret};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, StatusCode};
use tokio::runtime::{Builder, Runtime};
use url::Url;

/// An answer is held in memory.
const MAX_ANSWER_BYTES: usize = 128 << 20;
pub(crate) const CANCELLATION_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, PartialEq)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    /// A string is sent as it is.
    pub(crate) body: Option<Json>,
}

pub(crate) struct Answer {
    /// Where it came from, after any redirects.
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

pub(crate) struct Http {
    client: reqwest::Client,
    runtime: Runtime,
}

/// A URL as it is shown and stored. Its query may hold a key of any name.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub(crate) fn is_secret_parameter(name: &str) -> bool {
    holds_secret(&format!("?{name}="))
}

/// Gives a parameter of the query one value, and leaves the others as they are spelled.
pub(crate) fn set_parameter(url: &mut Url, name: &str, value: &str) {
    let is_other =
        |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|it| it.0 != name);
    let others: Vec<_> = url.query().unwrap_or_default().split('&').filter(is_other).collect();
    url.set_query(Some(&others.join("&")));
    url.query_pairs_mut().append_pair(name, value);
}

impl Http {
    pub(crate) fn new(timeout: Duration) -> Result<Self> {
        // The other provider adds post-quantum key exchange, and minutes of C compilation.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let defaults = [(header::ACCEPT, "application/json"), (header::ACCEPT_ENCODING, "gzip")];
        let client = reqwest::Client::builder()
            .user_agent(concat!("loadline/", env!("CARGO_PKG_VERSION")))
            .default_headers(
                defaults.map(|it| (it.0, HeaderValue::from_static(it.1))).into_iter().collect(),
            )
            .redirect(Policy::none())
            .connect_timeout(timeout)
            .read_timeout(timeout)
            // Nothing watches an idle connection between requests, so an old one may be closed.
            .pool_idle_timeout(Duration::from_millis(900))
            .build()
            .map_err(|error| {
                Error::configuration(format!("cannot set up HTTP: {}", cause(&error)))
            })?;
        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
        Ok(Self { client, runtime })
    }

    pub(crate) fn prepare(&self, request: &Request) -> RequestBuilder {
        let builder = self.client.request(request.method.clone(), request.url.clone());
        match &request.body {
            Some(Json::String(text)) => builder.body(text.clone()),
            Some(json) => {
                builder.header(header::CONTENT_TYPE, "application/json").body(json.to_string())
            }
            None => builder,
        }
    }

    pub(crate) fn send(
        &self,
        request: RequestBuilder,
        cancellation: &Cancellation,
    ) -> Result<Answer> {
        self.runtime.block_on(async {
            let mut exchange = pin!(exchange(request));
            loop {
                cancellation.check()?;
                if let Ok(answer) = tokio::time::timeout(CANCELLATION_POLL, &mut exchange).await {
                    return answer;
                }
            }
        })
    }
}

async fn exchange(request: RequestBuilder) -> Result<Answer> {
    let mut response = request.send().await.map_err(failed)?;
    let (url, status, headers) =
        (response.url().clone(), response.status(), response.headers().clone());
    let mut answer = Answer { url, status, headers, body: Vec::new() };
    while let Some(bytes) = response.chunk().await.map_err(failed)? {
        answer.body.extend(bytes);
        answer.require_bounded()?;
    }
    if answer.header(header::CONTENT_ENCODING) == Some("gzip") && !answer.body.is_empty() {
        let packed = std::mem::take(&mut answer.body);
        let mut unpacked = MultiGzDecoder::new(&packed[..]).take(MAX_ANSWER_BYTES as u64 + 1);
        let read = unpacked.read_to_end(&mut answer.body);
        read.map_err(|error| Error::transient(format!("the answer cannot be unpacked: {error}")))?;
    }
    answer.require_bounded().map(|()| answer)
}

fn failed(error: reqwest::Error) -> Error {
    let (is_timeout, is_builder) = (error.is_timeout(), error.is_builder());
    let cause = cause(&error.without_url());
    if is_timeout {
        Error::transient("the server did not answer in time").hint("see `timeout`")
    } else if cause.contains("certificate") {
        Error::configuration(cause)
            .hint("to trust a private authority, name its file in SSL_CERT_FILE")
    } else if is_builder {
        Error::configuration(cause)
    } else {
        Error::transient(cause)
    }
}

/// The library's own message says only that a request has failed.
fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

impl Answer {
    pub(crate) fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A page of one line cannot otherwise be told from a document.
    pub(crate) fn is_typed_as_lines(&self) -> bool {
        let given = self.header(header::CONTENT_TYPE).unwrap_or_default();
        given.contains("ndjson") || given.contains("jsonl")
    }

    /// How long the server asks to be left alone.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let text = self.header(header::RETRY_AFTER)?.trim();
        if let Ok(seconds) = text.parse::<f64>() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        // Its own clock is the one that its date goes by.
        let time = |text: &str| DateTime::parse_from_rfc2822(text).ok().map(|it| it.to_utc());
        let now = self.header(header::DATE).and_then(time).unwrap_or_else(Utc::now);
        Some((time(text)? - now).to_std().unwrap_or_default())
    }

    fn require_bounded(&self) -> Result<()> {
        if self.body.len() <= MAX_ANSWER_BYTES {
            return Ok(());
        }
        Err(Error::data("the answer is longer than the limit of 128 MiB")
            .hint("ask for smaller pages, or read one large file with the json connector"))
    }
}
