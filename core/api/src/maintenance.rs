//! Tidies the files of a destination's table.

use loadline_model::destination::{Feature, Maintained, Maintenance};
use loadline_model::{Cancellation, Error, Result, TableName};
use loadline_plan::DEFAULT_MAX_RETRIES;

use crate::Loadline;
use crate::place::Place;

impl Loadline {
    /// Compacts or vacuums a table that is made of files. It changes no row, and loads may run meanwhile.
    pub fn maintain(
        &self,
        table: &TableName,
        maintenance: Maintenance,
        cancellation: &Cancellation,
    ) -> Result<Maintained> {
        match self.place()? {
            Place::Plugin(it) if it.features()?.contains(&Feature::Maintenance) => {
                let maintain = || it.maintain(table, maintenance, cancellation.clone());
                Ok(loadline_engine::with_retries(DEFAULT_MAX_RETRIES, cancellation, maintain)?.0)
            }
            _ => Err(Error::configuration("this destination has no files to compact or vacuum")
                .hint("name a lake, as in --into delta:PATH")),
        }
    }
}
