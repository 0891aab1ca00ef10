//! Buckets and web addresses, against the stores that `cargo xtask test` starts.
//!
//! Every command has made-up keys and a loopback endpoint, so that none can reach a real cloud.

mod clouds;
mod delta;
mod exports;
mod faults;
mod http;
mod reading;
mod sqlflow;
mod web;

use std::fs;
use std::ops::Deref;
use std::sync::LazyLock;

use serde_json::Value;

use self::http::{Proxy, send};
use crate::project::Project;

static STORES: LazyLock<Value> = LazyLock::new(|| {
    std::env::var("LOADLINE_TEST_STORES")
        .expect("this test needs the object stores: run it with `cargo xtask test`")
        .parse()
        .unwrap()
});

fn port(name: &str) -> u16 {
    STORES[name].as_u64().unwrap() as u16
}

fn key(name: &str) -> [&'static str; 2] {
    [0, 1].map(|part| STORES[name][part].as_str().unwrap())
}

/// A project whose environment leads to a new S3 bucket, through a proxy.
pub(crate) struct Lake {
    project: Project,
    bucket: String,
    proxy: Proxy,
}

impl Deref for Lake {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Lake {
    pub(crate) fn new() -> Self {
        let bucket = format!("test-{}", fastrand::u32(..));
        send(port("s3_port"), &format!("PUT /{bucket}"), &[], b"");
        let (project, proxy, [id, secret]) =
            (Project::new(), Proxy::to(port("s3_port")), key("s3_key"));
        project.set("AWS_ENDPOINT_URL", &proxy.url()).set("AWS_METADATA_ENDPOINT", &proxy.url());
        project.set("AWS_ACCESS_KEY_ID", id).set("AWS_SECRET_ACCESS_KEY", secret);
        Self { project, bucket, proxy }
    }

    pub(crate) fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.bucket)
    }

    fn request(&self, method: &str, key: &str, body: &[u8]) -> Vec<u8> {
        let encode = |byte: u8| match byte {
            b'/' | b'.' | b'0'..=b'9' | b'a'..=b'z' => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let key: String = key.bytes().map(encode).collect();
        send(port("s3_port"), &format!("{method} /{}/{key}", self.bucket), &[], body)
    }

    pub(crate) fn put(&self, key: &str, content: impl AsRef<[u8]>) -> &Self {
        self.request("PUT", key, content.as_ref());
        self
    }

    fn put_parquet(&self, key: &str, query: &str) -> &Self {
        self.put(key, fs::read(self.parquet("upload", query).path("upload")).unwrap())
    }

    fn delete(&self, key: &str) -> &Self {
        self.request("DELETE", key, b"");
        self
    }

    fn text(&self, key: &str) -> String {
        String::from_utf8(self.request("GET", key, b"")).unwrap()
    }

    /// As `a | b`.
    fn keys(&self) -> String {
        let listing = send(port("s3_port"), &format!("GET /{}?list-type=2", self.bucket), &[], b"");
        let listing = String::from_utf8(listing).unwrap();
        let keys = listing.split("<Key>").skip(1).filter_map(|rest| rest.split('<').next());
        keys.filter(|key| !key.ends_with('/')).collect::<Vec<_>>().join(" | ")
    }

    /// Writes `p.sf`, which loads these files into `t` incrementally.
    fn source(&self, format: &str, path: &str, params: &str) -> &Self {
        let path = if path.contains("://") { path.to_owned() } else { self.url(path) };
        self.pipeline(&format!(
            r#"SOURCE s TYPE {format} PARAMS {{"path": "{path}", "sync_mode": "incremental", {params}}};
               LOAD t FROM s;"#
        ));
        self
    }
}

/// Lines of about 100 bytes, under the header `id,text`.
fn long_csv(rows: u32, word: &str) -> String {
    let lines = (0..rows).map(|id| format!("{id},{word:x<90}\n"));
    format!("id,text\n{}", lines.collect::<String>())
}
