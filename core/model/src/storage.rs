//! Buckets and web addresses. The host speaks to them, so that no plugin needs an HTTP client.

use std::fmt;
use std::ops::Range;

use arrow_buffer::Buffer;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use crate::secrets::{holds_secret, is_signed};
use crate::{Error, Params, Result};

/// The parameters that say how to reach a store, with their summaries.
pub const PARAMETERS: &[(&str, &str)] = &[
    ("endpoint_url", "The address of a store that is not the cloud's own"),
    ("anonymous", "Whether to ask a public bucket with no credentials"),
    ("region", "S3: the bucket's region"),
    ("access_key_id", "S3: the key's id"),
    ("secret_access_key", "S3: the key's secret"),
    ("session_token", "S3: the token of a temporary key"),
    ("service_account_key", "Google: a service account's JSON key, or the path of its file"),
    ("account_name", "Azure: the storage account"),
    ("account_key", "Azure: the account's key"),
    ("sas_token", "Azure: a shared access signature"),
];

/// Those of the parameters that are among the [`PARAMETERS`].
pub fn parameters_in(params: &Params) -> Params {
    let mut own = Params::default();
    for (name, value) in PARAMETERS.iter().filter_map(|(name, _)| Some((name, params.get(name)?))) {
        own.set(*name, value.clone());
    }
    own
}

/// The protocol that a URL's scheme stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Service {
    /// S3, or a store that imitates it.
    S3,
    /// Google Cloud Storage.
    Google,
    /// Azure's blobs.
    Azure,
    /// One file on a web server.
    Web,
}

/// A path that is not on a local disk. It displays with no login and no query.
#[derive(Clone, PartialEq, Eq)]
pub struct ObjectUrl {
    service: Service,
    store: String,
    key: String,
}

impl ObjectUrl {
    /// `None` for a local path. A key is taken as it is written, with no percent-decoding.
    pub fn parse(path: &str) -> Result<Option<Self>> {
        let Some((scheme, rest)) = path.split_once("://") else { return Ok(None) };
        // A store has one spelling, so that another is not taken for another source.
        let (service, scheme) = match scheme.to_ascii_lowercase().as_str() {
            "s3" | "s3a" => (Service::S3, "s3"),
            "gs" | "gcs" => (Service::Google, "gs"),
            "az" | "azure" => (Service::Azure, "az"),
            "abfs" | "abfss" => (Service::Azure, "abfss"),
            "https" | "http" => {
                Url::parse(path).map_err(|error| {
                    Error::configuration(format!("the web address is not valid: {error}"))
                })?;
                let (store, key) = (path.to_owned(), String::new());
                return Ok(Some(Self { service: Service::Web, store, key }));
            }
            _ => {
                return Err(Error::configuration(format!("`{scheme}://` paths are not supported"))
                    .hint("use a local path, or s3://, gs://, az:// or https://; a database is postgres://, mysql:// or mariadb://"));
            }
        };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_plain = |it: char| {
            it.is_ascii_alphanumeric()
                || "._-".contains(it)
                || (it, service) == ('@', Service::Azure)
        };
        // These are not quoted, since they may hold a key.
        if bucket.is_empty() || !bucket.chars().all(is_plain) {
            return Err(Error::configuration(format!(
                "`{scheme}://` must be followed by a bucket"
            ))
            .hint("keys, and an `endpoint_url`, go in parameters or the environment"));
        }
        if key.starts_with('/') {
            return Err(Error::configuration(format!("a key in `{bucket}` cannot begin with `/`")));
        }
        if is_signed(key) {
            return Err(Error::configuration(format!("an `{scheme}://` path takes no signature"))
                .hint("use the signed https:// address, or for Azure set `sas_token`"));
        }
        Ok(Some(Self { service, store: format!("{scheme}://{bucket}"), key: key.to_owned() }))
    }

    /// Its protocol.
    pub fn service(&self) -> Service {
        self.service
    }

    /// The bucket's URL, or the whole of a web address. That may be signed, so never show it.
    pub fn store(&self) -> &str {
        &self.store
    }

    /// What follows the bucket. A web address has none.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Another key in the same bucket.
    #[must_use]
    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self.clone() }
    }

    /// Whether the URL alone may grant access.
    pub fn holds_secret(&self) -> bool {
        self.web().is_some_and(|url| {
            let has_login = !url.username().is_empty() || url.password().is_some();
            has_login || holds_secret(&format!("?{}", url.query().unwrap_or_default()))
        })
    }

    /// Names the data. A query may hold a key of any name, so only its hash is shown. A web address
    /// that is signed again keeps its identity.
    pub fn identity(&self) -> String {
        let url = self.web();
        let pairs = url.iter().flat_map(|url| url.query().unwrap_or_default().split('&'));
        let is_signed = is_signed(&self.store);
        let is_of_signature = |pair: &str| {
            let name = pair.split('=').next().unwrap_or_default().to_ascii_lowercase();
            let is_signing = name.starts_with("x-amz-")
                || name.starts_with("x-goog-")
                || SIGNING.split_whitespace().any(|it| it == name);
            holds_secret(&name) || (is_signed && is_signing)
        };
        match pairs.filter(|pair| !pair.is_empty() && !is_of_signature(pair)).collect::<Vec<_>>() {
            kept if kept.is_empty() => self.to_string(),
            kept => format!("{self}?{:016x}", xxh3_64(kept.join("&").as_bytes())),
        }
    }

    fn web(&self) -> Option<Url> {
        match self.service {
            Service::Web => Url::parse(&self.store).ok(),
            _ => None,
        }
    }
}

/// The other parts of a signature's query: Azure's, then those of Amazon and Google.
const SIGNING: &str = "sig sv ss srt sr sp se st sip spr si sdd ses skoid sktid skt ske sks skv \
    saoid suoid scid signature expires policy key-pair-id awsaccesskeyid googleaccessid";

impl fmt::Display for ObjectUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.web() {
            Some(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            None => write!(f, "{}/{}", self.store, self.key),
        }
    }
}

impl fmt::Debug for ObjectUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One version of an object.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Object {
    /// Its whole name in the bucket.
    pub key: String,
    /// In bytes.
    pub size: u64,
    /// Its ETag, with no quotes. With none, a read takes any version, which suits an object that is
    /// written once.
    pub tag: String,
    /// When it was written.
    pub modified: DateTime<Utc>,
}

impl Object {
    /// The object of that key, size and ETag.
    pub fn new(key: &str, size: u64, tag: &str, modified: DateTime<Utc>) -> Self {
        Self { key: key.to_owned(), size, tag: tag.trim_matches('"').to_owned(), modified }
    }

    /// Changes whenever its content does. Like a file's version, it begins with the size.
    pub fn version(&self) -> String {
        format!("{}-{}", self.size, self.tag)
    }
}

/// Which objects to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Listing {
    /// What their keys begin with. It need not end at a `/`.
    pub prefix: String,
    /// Whether to leave out those with a further `/` in their keys.
    pub is_shallow: bool,
    /// The last page's `next`.
    pub page: Option<String>,
    /// Lets the store leave out this key and those before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

impl Listing {
    /// The first page of all whose keys begin so.
    pub fn of(prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..Self::default() }
    }
}

/// One page of a listing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ObjectPage {
    /// An empty object that stands for a folder is among them, without its closing `/`.
    pub objects: Vec<Object>,
    /// In a shallow listing, how the keys that were left out begin, without the closing `/`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
    /// Asks for the next page, if there is one.
    pub next: Option<String>,
}

/// A bucket, or one web address with the empty key. Its errors name the object and the remedy.
pub trait Store: Send + Sync {
    /// One page of objects.
    fn list(&self, listing: &Listing) -> Result<ObjectPage>;

    /// The object of that key, if there is one.
    fn find(&self, key: &str) -> Result<Option<Object>>;

    /// Exactly these bytes of that version. If it has been overwritten, the error is transient.
    fn read(&self, object: &Object, range: Range<u64>) -> Result<Buffer>;

    /// Writes an object, which appears whole or not at all.
    fn put(&self, _key: &str, _bytes: Buffer) -> Result<()> {
        Err(read_only())
    }

    /// Writes an object unless its key is taken, and says whether it did. The key may have been taken
    /// by this very call, if a first try went unanswered. Some stores ignore the condition.
    fn put_new(&self, _key: &str, _bytes: Buffer) -> Result<bool> {
        Err(read_only())
    }

    /// Removes an object, if it is there.
    fn remove(&self, _key: &str) -> Result<()> {
        Err(read_only())
    }

    /// Every page of objects and folders, as one.
    fn list_all(&self, mut listing: Listing) -> Result<ObjectPage> {
        let mut all = ObjectPage::default();
        loop {
            let page = self.list(&listing)?;
            all.objects.extend(page.objects);
            all.folders.extend(page.folders);
            match page.next {
                None => return Ok(all),
                next if next == listing.page => {
                    return Err(Error::data("the store lists the same page again and again"));
                }
                next => listing.page = next,
            }
        }
    }
}

fn read_only() -> Error {
    Error::configuration("a web address can only be read")
        .hint("write to s3://, gs://, az:// or a local path")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(path: &str) -> ObjectUrl {
        ObjectUrl::parse(path).unwrap().unwrap()
    }

    #[test]
    fn a_key_is_taken_as_it_is_written() {
        let url = parse("S3A://b/a b+c%20/?#.csv");
        assert_eq!((url.store(), url.key()), ("s3://b", "a b+c%20/?#.csv"));
        assert_eq!(parse("abfss://c@a.dfs.core.windows.net").key(), "");
        assert_eq!(ObjectUrl::parse("in/a.csv"), Ok(None));
    }

    #[test]
    fn a_signature_is_no_part_of_what_is_shown_or_stored() {
        for signed in ["sv=1&sig=SECRET", "X-Amz-Date=1&X-Amz-Signature=SECRET"] {
            let url = parse(&format!("https://me:SECRET@host/a.csv?{signed}"));
            assert_eq!([url.to_string(), url.identity()], ["https://host/a.csv"; 2]);
            assert!(parse(&format!("https://host/a.csv?{signed}")).holds_secret());
        }
        let identity = |query| parse(&format!("https://host/a?{query}")).identity();
        assert_eq!(identity("report=A&se=1&sig=x"), identity("report=A&se=2&sig=y"));
        assert_ne!(identity("report=A&sig=x"), identity("report=B&sig=x"));
        assert_ne!(identity("st=NY"), identity("st=CA"));
        // Receipts hold it, so the hash must never change.
        assert_eq!(identity("k=SECRET"), "https://host/a?6652f299017a3359");
        assert!(!parse("https://host/tokens?id=5").holds_secret());
        assert!(
            parse("https://SECRET@host/a").holds_secret()
                && parse("https://h/?key=1").holds_secret()
        );
        for wrong in ["s3://id:SECRET@b/k", "az://c/k?sig=SECRET", "https://me:SECRET@/"] {
            assert!(!ObjectUrl::parse(wrong).unwrap_err().to_string().contains("SECRET"));
        }
    }
}
