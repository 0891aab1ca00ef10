//! A CSV file gives the same rows, or is refused, whether it is read whole or in splits.
//! The first byte sets their size.

#![no_main]

use std::path::Path;
use std::time::SystemTime;

use loadline_csv::Csv;
use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::serde_json::json;
use loadline_sdk::{Connector, ErrorKind, Finish, Result, ScanRequest, Step, from_json};

/// One batch for each row, or `None` if any row is bad.
fn read(path: &Path, split_size: u64) -> Result<Option<Vec<RecordBatch>>> {
    let source = Csv.source(&from_json(&json!({"path": path, "split_size": split_size}))?)?;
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

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&split_size, text)) = input.split_first() else { return };
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    // The reader would wait for a new file to be still.
    file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let [whole, split] = [1 << 20, u64::from(split_size) + 1].map(|size| {
        read(file.path(), size).unwrap_or_else(|error| {
            assert_ne!(error.kind, ErrorKind::Internal, "{error}");
            None
        })
    });
    assert_eq!(whole, split);
});
