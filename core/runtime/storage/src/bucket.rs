//! A bucket of any of the clouds.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use arrow_buffer::Buffer;
use loadline_model::storage::{Listing, Object, ObjectPage, ObjectUrl, Service, Store};
use loadline_model::{Cancellation, Error, Params, Result};
use object_store::list::PaginatedListOptions;
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStoreExt, PutMode, WriteMultipart};

use crate::clients::{self, Client};
use crate::failure;
use crate::network::wait;

const PART_BYTES: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 4;
/// S3 takes no more for one object.
const MAX_PARTS: u64 = 10_000;

/// A bucket, which can be written too.
pub struct Bucket {
    url: ObjectUrl,
    client: Box<dyn Client>,
}

impl Bucket {
    /// The bucket that a URL lies in. Finding its credentials may take a request.
    pub fn open(url: &ObjectUrl, params: &Params) -> Result<Self> {
        Ok(Self { url: url.clone(), client: wait(clients::connect(url, params))? })
    }

    /// Makes a file the object of that key, which appears whole or not at all.
    pub fn upload(&self, file: &Path, key: &str, cancellation: &Cancellation) -> Result<()> {
        let file = File::open(file).map_err(Error::internal)?;
        let length = file.metadata().map_err(Error::internal)?.len();
        self.write(file, length, key, cancellation)
    }

    fn write(
        &self,
        mut bytes: impl Read + Send,
        length: u64,
        key: &str,
        cancellation: &Cancellation,
    ) -> Result<()> {
        let failed = |error| self.failure("write", key, &error);
        let location = self.location("write", key)?;
        let part_bytes = PART_BYTES.max(length.div_ceil(MAX_PARTS));
        let mut next_part = || {
            let mut part = Vec::with_capacity(part_bytes.min(length) as usize);
            (&mut bytes).take(part_bytes).read_to_end(&mut part).map_err(Error::internal)?;
            cancellation.check().map(|()| part)
        };
        tracing::debug!("writing {length} bytes to {}", self.url.with_key(key));
        wait(async {
            if length <= part_bytes {
                return self
                    .client
                    .put(&location, next_part()?.into())
                    .await
                    .map(drop)
                    .map_err(failed);
            }
            let upload = self.client.put_multipart(&location).await.map_err(failed)?;
            let mut upload = WriteMultipart::new_with_chunk_size(upload, part_bytes as usize);
            for _ in 0..length.div_ceil(part_bytes) {
                let room = upload.wait_for_capacity(PARTS_AT_ONCE).await.map_err(failed);
                match room.and_then(|()| next_part()) {
                    Ok(part) => upload.put(part.into()),
                    Err(error) => {
                        // The first error is the one to report. Parts that stay are never seen.
                        let _ = upload.abort().await;
                        return Err(error);
                    }
                }
            }
            upload.finish().await.map(drop).map_err(failed)
        })
    }

    fn location(&self, action: &str, key: &str) -> Result<Key> {
        Key::parse(key).map_err(|error| self.failure(action, key, &error.into()))
    }

    fn failure(&self, action: &str, key: &str, error: &object_store::Error) -> Error {
        failure::of_request(action, &self.url.with_key(key), error)
    }
}

fn object(found: &ObjectMeta) -> Object {
    let tag = found.e_tag.clone().unwrap_or_else(|| found.last_modified.to_rfc3339());
    Object::new(found.location.as_ref(), found.size, &tag, found.last_modified)
}

impl Store for Bucket {
    fn list(&self, listing: &Listing) -> Result<ObjectPage> {
        let is_azure = self.url.service() == Service::Azure;
        let options = PaginatedListOptions {
            delimiter: listing.is_shallow.then_some("/".into()),
            page_token: listing.page.clone(),
            offset: listing.after.clone().filter(|_| !is_azure),
            ..PaginatedListOptions::default()
        };
        tracing::debug!("listing {}", self.url.with_key(&listing.prefix));
        let mut prefix = listing.prefix.clone();
        // Azure's client leaves out the object whose key is the whole prefix.
        if is_azure && !prefix.ends_with('/') {
            prefix.pop();
        }
        let prefix = Some(prefix.as_str()).filter(|prefix| !prefix.is_empty());
        let listed = wait(async {
            let listed = self.client.list_paginated(prefix, options).await;
            listed.map_err(|error| self.failure("list", &listing.prefix, &error))
        })?;
        let mut page = ObjectPage::default();
        page.objects = listed.result.objects.iter().map(object).collect();
        page.folders = listed.result.common_prefixes.iter().map(Key::to_string).collect();
        if prefix != Some(&listing.prefix) {
            page.folders.retain(|folder| folder.starts_with(&listing.prefix));
            page.objects.retain(|object| object.key.starts_with(&listing.prefix));
        }
        page.next = listed.page_token.filter(|token| !token.is_empty());
        Ok(page)
    }

    fn find(&self, key: &str) -> Result<Option<Object>> {
        let location = self.location("read", key)?;
        wait(async {
            match self.client.head(&location).await {
                Ok(found) => Ok(Some(object(&found))),
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                Err(error) => Err(self.failure("read", key, &error)),
            }
        })
    }

    fn read(&self, wanted: &Object, range: Range<u64>) -> Result<Buffer> {
        let (location, url) = (self.location("read", &wanted.key)?, self.url.with_key(&wanted.key));
        let failed = |error| match error {
            object_store::Error::NotFound { .. } | object_store::Error::Precondition { .. } => {
                failure::overwritten(&url)
            }
            error => failure::of_request("read", &url, &error),
        };
        let has_tag = !wanted.tag.is_empty();
        let options = GetOptions {
            if_match: has_tag.then(|| format!("\"{}\"", wanted.tag)),
            range: (range != (0..wanted.size)).then(|| range.clone().into()),
            ..GetOptions::default()
        };
        tracing::debug!("reading bytes {range:?} of {url}");
        wait(async {
            let answer = self.client.get_opts(&location, options).await.map_err(failed)?;
            // Not every store honours `If-Match`.
            let found = object(&answer.meta);
            if found.size != wanted.size || (has_tag && found.tag != wanted.tag) {
                return Err(failure::overwritten(&url));
            }
            match answer.bytes().await.map_err(failed)? {
                bytes if bytes.len() as u64 == range.end - range.start => Ok(bytes.into()),
                _ => Err(Error::transient(format!("the download of `{url}` was cut short"))),
            }
        })
    }

    fn put(&self, key: &str, bytes: Buffer) -> Result<()> {
        self.write(bytes.as_slice(), bytes.len() as u64, key, &Cancellation::default())
    }

    fn put_new(&self, key: &str, bytes: Buffer) -> Result<bool> {
        let location = self.location("write", key)?;
        tracing::debug!("creating {}", self.url.with_key(key));
        wait(async {
            let put =
                self.client.put_opts(&location, bytes.to_vec().into(), PutMode::Create.into());
            match put.await {
                Ok(_) => Ok(true),
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                Err(error) => Err(self.failure("write", key, &error)),
            }
        })
    }

    fn remove(&self, key: &str) -> Result<()> {
        let location = self.location("remove", key)?;
        wait(async {
            match self.client.delete(&location).await {
                Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
                Err(error) => Err(self.failure("remove", key, &error)),
            }
        })
    }
}
