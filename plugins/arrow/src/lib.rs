//! The `arrow` connector. It reads one stream or file in Arrow's IPC format, most often from a pipe.

mod input;
mod types;

use std::sync::Arc;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::files::FileSet;
use loadline_sdk::{
    Batches, Connector, Descriptor, Error, Filter, Params, Result, SimpleSource, Source,
    capability, storage,
};

loadline_sdk::export_connector!(Arrow);

struct Arrow;

impl Connector for Arrow {
    fn describe(&self) -> Descriptor {
        Descriptor::new("arrow", env!("CARGO_PKG_VERSION"), "One Arrow IPC stream or file")
            .capability(capability::SOURCE)
            .capability(capability::STANDARD_INPUT)
            .parameter("path", "One file, local or in a bucket; or -")
            .parameters(storage::PARAMETERS)
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        let files = FileSet::new(params, &[])?;
        if !files.is_one_file() {
            return Err(Error::configuration(
                "the arrow connector reads only one file, or standard input",
            )
            .hint("for a folder, write Parquet"));
        }
        Ok(ArrowSource(files).into_source())
    }
}

struct ArrowSource(FileSet);

impl SimpleSource for ArrowSource {
    fn identity(&self) -> Result<String> {
        self.0.identity()
    }

    fn schema(&self) -> Result<SchemaRef> {
        let (schema, batches) = input::open(&self.0)?;
        let fine = types::needing_nanoseconds(&schema, batches)?;
        let fields =
            schema.fields().iter().zip(fine).map(|(field, is_fine)| types::plain(field, is_fine));
        Ok(Arc::new(Schema::new(fields.collect::<Vec<_>>())))
    }

    fn read(&self, _filter: &Filter) -> Result<Batches> {
        let (schema, (_, batches)) = (self.schema()?, input::open(&self.0)?);
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch?;
            let pairs = batch.columns().iter().zip(schema.fields());
            let columns = pairs.map(|(column, field)| types::convert(column, field));
            Ok(RecordBatch::try_new(schema.clone(), columns.collect::<Result<_>>()?)?)
        })))
    }
}
