//! The `delta` connector.
//!
//! A table is a `folder`, on disk or in a bucket. Its `log` says which `data` files it has, and in
//! which `schema`. The `source` reads those files, and the `destination` writes them.
//!
//! The Delta project's kernel finds a table's log, checks its protocol, and reads its schema and
//! deletion vectors. Commits are written here, since the kernel can neither replace a table nor
//! change a column's type.

mod data;
mod destination;
mod folder;
mod log;
mod parallel;
mod schema;
mod source;

use loadline_sdk::destination::Destination;
use loadline_sdk::{Connector, Descriptor, Params, Result, Source, capability, storage};

loadline_sdk::export_connector!(Delta);

struct Delta;

impl Connector for Delta {
    fn describe(&self) -> Descriptor {
        let descriptor = Descriptor::new("delta", env!("CARGO_PKG_VERSION"), "Delta Lake tables")
            .capability(capability::SOURCE)
            .capability(capability::DESTINATION)
            .capability(capability::FILTER)
            .capability(capability::RESUMES)
            .parameter("path", "The table's folder, local or in a bucket");
        storage::PARAMETERS.iter().fold(descriptor, |all, (name, about)| all.parameter(name, about))
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(source::DeltaSource::new(params)?))
    }

    fn destination(&self, location: &str) -> Result<Box<dyn Destination>> {
        Ok(Box::new(destination::DeltaDestination::new(location)?))
    }
}
