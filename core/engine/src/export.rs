//! Writes a query's rows to a file or a sink.

use loadline_model::{Descriptor, Error, Params, Result, Sink};
use loadline_plan::{Export, ExportTo};

use crate::prepare::PreparedExport;
use crate::retry::with_retries;
use crate::{Destination, RunOptions, Written};

/// Formulas are escaped only in CSV files, unless a sink has such a parameter of its own.
pub(crate) fn refuse_escaping(params: &Params, sink: &Descriptor) -> Result<()> {
    let is_declared = sink.parameters.iter().any(|it| it.name == Export::ESCAPE_FORMULAS);
    if !is_declared && params.flag(Export::ESCAPE_FORMULAS)? == Some(true) {
        return Err(Export::has_no_formulas(&sink.name));
    }
    Ok(())
}

pub(crate) fn run(
    step: &PreparedExport,
    destination: &dyn Destination,
    options: &RunOptions,
) -> Result<Written> {
    let query = &step.export.query;
    let (rows, retries) = with_retries(step.max_retries, &options.cancellation, || {
        match (&step.export.to, &step.sink) {
            (ExportTo::File(file), _) => destination.export(query, file, &options.cancellation),
            (_, Some(sink)) => fill(sink.as_ref(), query, destination, options),
            (_, None) => Err(Error::internal("the export has no sink")),
        }
    })?;
    let mut written =
        Written { warnings: [step.warnings.clone(), retries].concat(), ..Written::default() };
    (written.counts.rows_processed, written.counts.rows_inserted) = (rows, rows);
    Ok(written)
}

fn fill(
    sink: &dyn Sink,
    query: &str,
    destination: &dyn Destination,
    options: &RunOptions,
) -> Result<u64> {
    let mut count = 0;
    destination.read(query, &options.cancellation, &mut |rows| {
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
