//! Rows on their way from one task to another. A frame is a header in JSON, and then any rows as an
//! Arrow IPC stream.
//!
//! Both ends add up the hashes of their frames. A task that is run again, after its executor was lost,
//! may read other rows than it reported, and only those sums would show it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::{Array, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{Field, Schema};
use arrow_select::interleave::interleave;
use loadline_model::{Error, RejectedRow, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::messages::Definition;

/// So many bytes of rows are gathered before they are dealt, so that each frame is worth its header.
const PORTION_BYTES: usize = 32 << 20;
/// A scheduler gathers frames by their number, so each must be small.
const FRAME_BYTES: usize = 2 << 20;
/// The address of a task's report.
const DRIVER: i32 = -1;

/// What a frame holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Label {
    /// The source's rows, as it gave them.
    Rows { item: Option<String>, is_new: bool },
    /// The same, from the scan that confirms its keys.
    Keys,
    /// Rows of one split that only one process could read, or else its bad rows.
    Spooled { split: usize, rejected: Vec<RejectedRow> },
    /// Stored rows of one of the work's tables, with their ids.
    Stored { table: usize },
    /// Rows to update or delete.
    Edit(Definition),
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// The task that sent it, and how many it had sent before. So frames sort in the source's order.
    order: (u32, u64),
    label: Label,
}

/// Where a task's frames and its report go. Each is preceded by its address and its length.
pub(crate) struct Outbox {
    task: u32,
    pipe: Mutex<Pipe>,
}

struct Pipe {
    writer: Box<dyn Write + Send>,
    count: u64,
    digest: u64,
}

impl Outbox {
    pub(crate) fn new(task: u32, writer: Box<dyn Write + Send>) -> Self {
        Self { task, pipe: Mutex::new(Pipe { writer, count: 0, digest: 0 }) }
    }

    fn pipe(&self) -> MutexGuard<'_, Pipe> {
        self.pipe.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn send(&self, to: u32, label: &Label, rows: Option<&RecordBatch>) -> Result<()> {
        let mut pipe = self.pipe();
        let header = Header { order: (self.task, pipe.count), label: label.clone() };
        let mut frame = serde_json::to_vec(&header).map_err(Error::internal)?;
        frame.push(b'\n');
        if let Some(rows) = rows {
            let mut writer = StreamWriter::try_new(&mut frame, rows.schema_ref())?;
            writer.write(rows).and_then(|()| writer.finish())?;
        }
        pipe.count += 1;
        pipe.digest = pipe.digest.wrapping_add(xxh3_64(&frame));
        pipe.put(to as i32, &frame)
    }

    /// Sends each row to the task that `addresses` has for it, if any.
    pub(crate) fn deal(
        &self,
        label: &Label,
        batches: &[RecordBatch],
        addresses: &[Option<u32>],
    ) -> Result<()> {
        let Some(first) = batches.first() else { return Ok(()) };
        let fields = first.schema_ref().fields().iter();
        let fields: Vec<_> = fields.map(|it| Field::clone(it).with_nullable(true)).collect();
        let schema = Arc::new(Schema::new(fields));

        let all = batches.iter().enumerate();
        let all = all.flat_map(|(batch, it)| (0..it.num_rows()).map(move |row| (batch, row)));
        let mut rows: Vec<_> =
            all.zip(addresses).filter_map(|(row, to)| Some(((*to)?, row))).collect();
        rows.sort_by_key(|(to, _)| *to);
        let bytes = batches.iter().map(size).sum::<Result<usize>>()?;
        let frame_rows = addresses.len().div_ceil(bytes.div_ceil(FRAME_BYTES).max(1)).max(1);
        for own in rows.chunk_by(|a, b| a.0 == b.0).flat_map(|all| all.chunks(frame_rows)) {
            let places: Vec<_> = own.iter().map(|(_, place)| *place).collect();
            let column = |column| {
                let arrays = batches.iter().map(|batch| batch.column(column).as_ref());
                interleave(&arrays.collect::<Vec<_>>(), &places)
            };
            let columns = (0..first.num_columns()).map(column).collect::<Result<_, _>>()?;
            self.send(own[0].0, label, Some(&RecordBatch::try_new(schema.clone(), columns)?))?;
        }
        Ok(())
    }

    pub(crate) fn digest(&self) -> u64 {
        self.pipe().digest
    }

    pub(crate) fn report(&self, report: &impl Serialize) -> Result<()> {
        self.pipe().put(DRIVER, &serde_json::to_vec(report).map_err(Error::internal)?)
    }
}

impl Pipe {
    fn put(&mut self, address: i32, bytes: &[u8]) -> Result<()> {
        let length = u32::try_from(bytes.len()).map_err(Error::internal)?;
        let prefix = [address.to_le_bytes(), length.to_le_bytes()].concat();
        let written = self.writer.write_all(&prefix).and_then(|()| self.writer.write_all(bytes));
        written.map_err(|error| Error::internal(format!("the scheduler has gone: {error}")))
    }
}

/// Batches that are waiting to be dealt.
#[derive(Default)]
pub(crate) struct Portion {
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl Portion {
    /// Says whether it is now large enough.
    pub(crate) fn add(&mut self, batch: RecordBatch) -> Result<bool> {
        // Each row also takes a place in the lists that deal it.
        self.bytes += size(&batch)? + batch.num_rows() * 48;
        self.batches.extend(Some(batch).filter(|batch| batch.num_rows() > 0));
        Ok(self.bytes >= PORTION_BYTES)
    }

    pub(crate) fn take(&mut self) -> Vec<RecordBatch> {
        std::mem::take(self).batches
    }
}

/// The frames that a task has been sent. They wait in a temporary file, and can be read again.
pub(crate) struct Inbox {
    file: Arc<File>,
    length: u64,
    frames: Vec<Frame>,
    digest: u64,
}

#[derive(Clone)]
pub(crate) struct Frame {
    order: (u32, u64),
    pub(crate) label: Label,
    file: Arc<File>,
    offset: u64,
    length: usize,
}

impl Inbox {
    pub(crate) fn new() -> Result<Self> {
        let file = Arc::new(tempfile::tempfile().map_err(has_no_room)?);
        Ok(Self { file, length: 0, frames: Vec::new(), digest: 0 })
    }

    pub(crate) fn add(&mut self, frame: &[u8]) -> Result<()> {
        let mut parts = frame.splitn(2, |byte| *byte == b'\n');
        let [header, rows] = [(); 2].map(|()| parts.next().unwrap_or_default());
        let Header { order, label } = serde_json::from_slice(header).map_err(Error::internal)?;
        self.file.write_all_at(rows, self.length).map_err(has_no_room)?;
        let file = self.file.clone();
        self.frames.push(Frame { order, label, file, offset: self.length, length: rows.len() });
        self.length += rows.len() as u64;
        self.digest = self.digest.wrapping_add(xxh3_64(frame));
        Ok(())
    }

    /// Those with such a label, in the order in which one process would have sent them all.
    pub(crate) fn frames(&self, is_wanted: impl Fn(&Label) -> bool) -> Vec<Frame> {
        let mut frames: Vec<_> =
            self.frames.iter().filter(|it| is_wanted(&it.label)).cloned().collect();
        frames.sort_by_key(|frame| frame.order);
        frames
    }

    pub(crate) fn digest(&self) -> u64 {
        self.digest
    }
}

impl Frame {
    pub(crate) fn rows(&self) -> Result<RecordBatch> {
        let mut bytes = vec![0; self.length];
        self.file.read_exact_at(&mut bytes, self.offset).map_err(Error::internal)?;
        let batch = StreamReader::try_new(bytes.as_slice(), None)?.next();
        Ok(batch.ok_or_else(|| Error::internal("a frame has no rows"))??)
    }
}

fn size(batch: &RecordBatch) -> Result<usize> {
    batch.columns().iter().map(|column| Ok(column.to_data().get_slice_memory_size()?)).sum()
}

fn has_no_room(error: io::Error) -> Error {
    Error::transient(format!("a task cannot keep its rows in the temporary folder: {error}"))
}
