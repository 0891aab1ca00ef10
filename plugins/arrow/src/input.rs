//! Opens the input, in whichever of the format's two forms it is.

use std::io::Seek;
use std::iter;

use arrow_ipc::reader::{FileReader, StreamReader};
use loadline_sdk::arrow_array::{RecordBatchIterator, RecordBatchReader};
use loadline_sdk::arrow_schema::{ArrowError, SchemaRef};
use loadline_sdk::files::{FileSet, OpenFile, Seekable, unreadable};
use loadline_sdk::{Batches, Error, Result};

const FILE_MARK: &[u8] = b"ARROW1";
const END_OF_STREAM: [u8; 8] = [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];

pub(crate) fn open(files: &FileSet) -> Result<(SchemaRef, Batches)> {
    let file = files.open(&files.path_of(&files.list_some()?[0].id))?;
    let (path, mut start, mut end) = (file.path.clone(), [0; 8], [0; 8]);
    if let Some(last) = file.length.checked_sub(8) {
        file.read_exact_at(&mut start, 0)?;
        file.read_exact_at(&mut end, last)?;
    }
    let refusal = |fault: &str| Error::data(format!("`{path}` {fault}"));
    let reader: Result<Box<dyn RecordBatchReader + Send>, _> = if start.starts_with(FILE_MARK) {
        FileReader::try_new(Seekable::new(file), None).map(|reader| Box::new(reader) as _)
    } else if !start.starts_with(&END_OF_STREAM[..4]) {
        return Err(refusal("is not in Arrow's IPC format"));
    } else if end == END_OF_STREAM {
        one_stream(file).map(|reader| Box::new(reader) as _)
    } else {
        // The format lets a stream just stop, but so does a writer that has died.
        return Err(
            refusal("lacks the mark that ends a stream").hint("check that its writer was closed")
        );
    };
    let broken = move |error: ArrowError| match error {
        ArrowError::IoError(_, error) => unreadable(&path, &error),
        other => Error::data(format!("cannot read `{path}`: {other}")),
    };
    let reader = reader.map_err(&broken)?;
    Ok((reader.schema(), Box::new(reader.map(move |batch| batch.map_err(&broken)))))
}

/// The library stops at the first end mark, whatever follows it.
fn one_stream(file: OpenFile) -> Result<impl RecordBatchReader + Send, ArrowError> {
    let length = file.length;
    let mut reader = StreamReader::try_new(Seekable::new(file), None)?;
    let schema = reader.schema();
    let batches = iter::from_fn(move || {
        reader.next().or_else(|| {
            let has_more = reader.get_mut().stream_position().is_ok_and(|end| end < length);
            let fault = "another stream follows the first; load each by itself";
            has_more.then(|| Err(ArrowError::IpcError(fault.to_owned())))
        })
    });
    Ok(RecordBatchIterator::new(batches, schema))
}
