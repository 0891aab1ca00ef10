//! What the targets for formats of files share.

use std::path::Path;
use std::time::SystemTime;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::serde_json::json;
use loadline_sdk::{Connector, ErrorKind, Finish, Json, Result, ScanRequest, Step, from_json};

/// One batch for each row, or `None` if any row is bad.
fn read(
    connector: &dyn Connector,
    path: &Path,
    mut params: Json,
    split_size: u64,
) -> Result<Option<Vec<RecordBatch>>> {
    (params["path"], params["split_size"]) = (json!(path), json!(split_size));
    let source = connector.source(&from_json(&params)?)?;
    let mut request = ScanRequest::default();
    for _ in 0..3 {
        let (plan, mut scan) = source.plan(&request)?;
        let (mut rows, mut reports) = (Vec::new(), Vec::new());
        'splits: for split in &plan.splits {
            let mut reader = source.open_split(split, plan.schema.clone())?;
            reports.push(loop {
                match reader.next()? {
                    Step::Batch(all) => rows.extend((0..all.num_rows()).map(|at| all.slice(at, 1))),
                    Step::End(report) => break report,
                    Step::Misfit => break 'splits,
                    _ => return Ok(None),
                }
            });
        }
        match scan.finish(reports)? {
            Finish::Restart { columns, .. } => request.known_columns = columns,
            _ => return Ok(Some(rows)),
        }
    }
    panic!("the types never settled")
}

/// A file must give the same rows, or be refused, whether it is read whole or in splits of about
/// that size. Gives how many rows those are.
pub fn read_both_ways(
    connector: &dyn Connector,
    params: &Json,
    text: &[u8],
    split_size: u8,
) -> Option<usize> {
    let file = tempfile::Builder::new().suffix(".txt").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    // A reader may wait for a new file to be still.
    file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let [whole, split] = [1 << 20, u64::from(split_size) + 1].map(|size| {
        read(connector, file.path(), params.clone(), size).unwrap_or_else(|error| {
            assert_ne!(error.kind, ErrorKind::Internal, "{error}");
            None
        })
    });
    assert_eq!(whole, split);
    whole.map(|rows| rows.len())
}
