//! Reads and writes objects in S3, Google Cloud Storage and Azure, and reads files from the web.
//!
//! This crate is internal. A plugin reaches it through the host's handle, as a [`Store`].

mod bucket;
mod clients;
mod failure;
mod network;
mod web;

use std::sync::Arc;

use loadline_model::storage::{ObjectUrl, Service, Store};
use loadline_model::{Params, Result};

pub use crate::bucket::Bucket;
use crate::web::WebFile;

/// The store that a URL lies in. Finding a bucket's credentials may take a request.
pub fn open(url: &ObjectUrl, params: &Params) -> Result<Arc<dyn Store>> {
    Ok(match url.service() {
        Service::Web => Arc::new(WebFile::new(url)?),
        _ => Arc::new(Bucket::open(url, params)?),
    })
}
