//! One file on a web server.
//!
//! It is read by ranges if the server has those, and an ETag to tell that they are of one version.
//! Else it is downloaded whole. Every request is a `GET`, since a signature allows only one method.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use arrow_buffer::Buffer;
use chrono::{DateTime, Utc};
use loadline_model::storage::{Listing, Object, ObjectPage, ObjectUrl, Store};
use loadline_model::{Error, Result};
use reqwest::header::{CONTENT_RANGE, ETAG, HeaderName, IF_MATCH, LAST_MODIFIED, RANGE};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use tokio::sync::Mutex;
use xxhash_rust::xxh3::Xxh3;

use crate::failure;
use crate::network::{CONNECT_TIMEOUT, READ_TIMEOUT, USER_AGENT, wait};

pub(crate) struct WebFile {
    url: ObjectUrl,
    client: Client,
    /// The last whole download.
    copy: Mutex<Option<(Object, File)>>,
}

impl WebFile {
    pub(crate) fn new(url: &ObjectUrl) -> Result<Self> {
        let builder = Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            // A redirect must neither learn the signed address nor drop TLS.
            .referer(false)
            .https_only(url.store().to_ascii_lowercase().starts_with("https"));
        let client = wait(async { builder.build().map_err(|error| failed(url, error)) })?;
        Ok(Self { url: url.clone(), client, copy: Mutex::default() })
    }

    fn get(&self) -> RequestBuilder {
        self.client.get(self.url.store())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        request.send().await.map_err(|error| failed(&self.url, error))
    }

    fn refusal(&self, answer: &Response) -> Error {
        failure::of_answer(&self.url, answer.status().as_u16(), "")
            .context(format!("cannot read `{}`", self.url))
    }

    /// With no ETag of the server's, a hash of the content stands in.
    async fn download(&self, mut answer: Response) -> Result<(Object, File)> {
        if answer.status() != StatusCode::OK {
            return Err(self.refusal(&answer));
        }
        let no_room = |error| {
            Error::configuration(format!("cannot keep a copy of `{}`: {error}", self.url))
                .hint("make room in the temporary folder, or set TMPDIR")
        };
        let known = describe(&answer);
        let (mut file, mut hasher, mut size) =
            (tempfile::tempfile().map_err(no_room)?, Xxh3::new(), 0);
        while let Some(bytes) = answer.chunk().await.map_err(|error| failed(&self.url, error))? {
            file.write_all(&bytes).map_err(no_room)?;
            hasher.update(&bytes);
            size += bytes.len() as u64;
        }
        let hash = format!("xxh3:{:032x}", hasher.digest128());
        Ok((known.unwrap_or_else(|| Object::new("", size, &hash, modified(&answer))), file))
    }
}

impl Store for WebFile {
    fn list(&self, _listing: &Listing) -> Result<ObjectPage> {
        Ok(ObjectPage::default())
    }

    fn find(&self, _key: &str) -> Result<Option<Object>> {
        wait(async {
            let mut answer = self.send(self.get().header(RANGE, "bytes=0-0")).await?;
            match (answer.status(), describe(&answer)) {
                (StatusCode::NOT_FOUND | StatusCode::GONE, _) => return Ok(None),
                (StatusCode::OK | StatusCode::PARTIAL_CONTENT, Some(object)) => {
                    return Ok(Some(object));
                }
                (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE, _) => {
                    answer = self.send(self.get()).await?;
                }
                _ => {}
            }
            let copy = self.download(answer).await?;
            Ok(Some(self.copy.lock().await.insert(copy).0.clone()))
        })
    }

    fn read(&self, wanted: &Object, range: Range<u64>) -> Result<Buffer> {
        let length = (range.end - range.start) as usize;
        let of_copy = |copy: &Option<(Object, File)>| {
            let (_, file) = copy.as_ref().filter(|(held, _)| held.version() == wanted.version())?;
            let mut bytes = vec![0; length];
            let read = file.read_exact_at(&mut bytes, range.start);
            Some(read.map(|()| Buffer::from_vec(bytes)).map_err(Error::internal))
        };
        wait(async {
            if let Some(bytes) = of_copy(&*self.copy.lock().await) {
                return bytes;
            }
            let bytes = format!("{}-{}", range.start, range.end.saturating_sub(1));
            let request = (self.get().header(RANGE, format!("bytes={bytes}")))
                .header(IF_MATCH, format!("\"{}\"", wanted.tag));
            let answer = self.send(request).await?;
            let is_wanted = describe(&answer).is_some_and(|it| it.version() == wanted.version());
            let is_range = header(&answer, CONTENT_RANGE)
                .is_some_and(|it| it.starts_with(&format!("bytes {bytes}/")));
            match answer.status() {
                StatusCode::PARTIAL_CONTENT if is_wanted && is_range => {
                    match answer.bytes().await.map_err(|error| failed(&self.url, error))? {
                        bytes if bytes.len() == length => Ok(bytes.into()),
                        _ => Err(failure::overwritten(&self.url)),
                    }
                }
                StatusCode::OK => {
                    let mut copy = self.copy.lock().await;
                    if let Some(bytes) = of_copy(&copy) {
                        return bytes;
                    }
                    *copy = Some(self.download(answer).await?);
                    of_copy(&copy).unwrap_or_else(|| Err(failure::overwritten(&self.url)))
                }
                StatusCode::PARTIAL_CONTENT
                | StatusCode::PRECONDITION_FAILED
                | StatusCode::RANGE_NOT_SATISFIABLE
                | StatusCode::NOT_FOUND => Err(failure::overwritten(&self.url)),
                _ => Err(self.refusal(&answer)),
            }
        })
    }
}

fn failed(url: &ObjectUrl, error: reqwest::Error) -> Error {
    match error.is_redirect() {
        true => Error::configuration(format!("`{url}` redirects without end, or away from TLS")),
        false => failure::of_request("read", url, &error.without_url()),
    }
}

fn header(answer: &Response, name: HeaderName) -> Option<&str> {
    answer.headers().get(name)?.to_str().ok()
}

/// `None` unless the headers give the whole size, and an ETag that stands for the very bytes.
fn describe(answer: &Response) -> Option<Object> {
    let size = match header(answer, CONTENT_RANGE) {
        Some(range) => range.rsplit_once('/')?.1.parse().ok()?,
        None => answer.content_length()?,
    };
    let tag = header(answer, ETAG).filter(|tag| tag.starts_with('"'))?;
    Some(Object::new("", size, tag, modified(answer)))
}

/// With no such header, it is the epoch.
fn modified(answer: &Response) -> DateTime<Utc> {
    let time = header(answer, LAST_MODIFIED).and_then(|it| DateTime::parse_from_rfc2822(it).ok());
    time.map(|time| time.to_utc()).unwrap_or_default()
}
