//! The `rest` connector.
//!
//! A `scan` asks for each page of its `endpoint`, or of one for each of its `parents`' records.
//! `pagination` says what the next request is, and `pages` takes the records from an answer. The
//! `client` signs each request by its `auth`, paces it and retries it. The records go to a `spool`,
//! so that their types are known from all of them before any is loaded.

mod auth;
mod client;
mod endpoint;
mod failure;
mod http;
mod links;
mod options;
mod pages;
mod pagination;
mod parents;
mod scan;
mod since;
mod spool;

use loadline_sdk::records::Typing;
use loadline_sdk::values::Formats;
use loadline_sdk::{Connector, Descriptor, Params, Result, Source, capability};

use crate::options::Options;
use crate::scan::RestSource;

loadline_sdk::export_connector!(Rest);

struct Rest;

impl Connector for Rest {
    fn describe(&self) -> Descriptor {
        Descriptor::new("rest", env!("CARGO_PKG_VERSION"), "An HTTP API that answers with JSON")
            .capability(capability::SOURCE)
            .capability(capability::FILTER)
            .capability(capability::ONE_PROCESS)
            .parameters(options::PARAMETERS)
            .shaping_values(&["data_path", "flatten_response"])
            .shaping_parameters(Typing::PARAMETERS)
            .shaping_parameters(Formats::PARAMETERS)
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(RestSource::new(Options::read(params)?)))
    }
}
