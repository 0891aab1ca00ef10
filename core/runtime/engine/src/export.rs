//! Writes a query's rows to a file or a sink.

use loadline_model::{Error, Result, Sink};
use loadline_plan::ExportTo;

use crate::options::RunOptions;
use crate::ports::workbench::Queries;
use crate::ports::write::Written;
use crate::prepare::PreparedExport;
use crate::retry::with_retries;

pub(crate) fn export(
    step: &PreparedExport,
    queries: &dyn Queries,
    options: &RunOptions,
) -> Result<Written> {
    let query = &step.export.query;
    let (rows, retries) = with_retries(step.max_retries, &options.cancellation, || {
        match (&step.export.to, &step.sink) {
            (ExportTo::File(file), _) => queries.export(query, file, &options.cancellation),
            (_, Some(sink)) => fill_sink(sink.as_ref(), query, queries, options),
            (_, None) => Err(Error::internal("the export has no sink")),
        }
    })?;
    let mut written =
        Written { warnings: [step.warnings.clone(), retries].concat(), ..Written::default() };
    written.counts.rows_processed = rows;
    written.counts.rows_inserted = rows;
    Ok(written)
}

fn fill_sink(
    sink: &dyn Sink,
    query: &str,
    queries: &dyn Queries,
    options: &RunOptions,
) -> Result<u64> {
    let mut count = 0;
    queries.read(query, &options.cancellation, &mut |rows| {
        let mut writer = sink.open(rows.schema, options.cancellation.clone())?;
        for batch in rows.batches {
            let written = batch.and_then(|batch| {
                count += batch.num_rows() as u64;
                writer.write(batch)
            });
            if let Err(error) = written.and_then(|()| options.cancellation.check()) {
                // The first error is the one to report, and an uncommitted write leaves no trace.
                let _ = writer.abort();
                return Err(error);
            }
        }
        writer.commit()
    })?;
    Ok(count)
}
