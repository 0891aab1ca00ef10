//! Keeps the fetched records in a temporary file, and reads them back as batches.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use loadline_sdk::arrow_array::RecordBatch;
use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::records::{BadRecord, DataPath, Framing, Layout, Reader, Records, Typing};
use loadline_sdk::{Error, Place, RejectedRow, Result, SplitReader, Step, TimeZone, to_json};

const CHUNK_BYTES: usize = 1 << 20;

pub(crate) struct Spool {
    file: File,
    chunks: Vec<Chunk>,
    pending: Vec<u8>,
    pub(crate) length: u64,
}

/// Some records, between commas.
struct Chunk {
    offset: u64,
    length: usize,
}

impl Spool {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            file: tempfile::tempfile().map_err(no_room)?,
            chunks: Vec::new(),
            pending: Vec::new(),
            length: 0,
        })
    }

    /// Has `write` add one record to a text.
    pub(crate) fn add(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        self.pending.push(b',');
        write(&mut self.pending)?;
        if self.pending.len() < CHUNK_BYTES { Ok(()) } else { self.flush() }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.file.write_all(&self.pending).map_err(no_room)?;
        self.chunks.push(Chunk { offset: self.length, length: self.pending.len() });
        self.length += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }

    /// The records of the chunk of that number, if there is one.
    pub(crate) fn records(&self, number: usize) -> Result<Option<Records>> {
        let Some(chunk) = self.chunks.get(number) else { return Ok(None) };
        let mut text = vec![0; chunk.length];
        self.file.read_exact_at(&mut text, chunk.offset).map_err(Error::internal)?;
        Ok(Some(Records::new(text, 0, Framing::Elements, &DataPath::default())))
    }
}

fn no_room(error: io::Error) -> Error {
    Error::configuration(format!(
        "cannot keep the answers in `{}`: {error}",
        std::env::temp_dir().display()
    ))
    .hint("make room in the temporary folder, or set TMPDIR")
}

/// How a spool's records are to be read.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) spool: Arc<Spool>,
    pub(crate) layout: Layout,
    pub(crate) typing: Typing,
    pub(crate) timezone: TimeZone,
    /// The address that a reject names. It has no page number, since the same record may be on
    /// another page in the next run, and would then count as a new reject.
    pub(crate) name: String,
}

/// Its report is the zoned fields that took a value with no zone.
pub(crate) struct SpoolReader {
    reading: Reading,
    schema: SchemaRef,
    next_chunk: usize,
    reader: Option<Reader>,
    ready: VecDeque<Step>,
    assumed_zone: BTreeSet<String>,
}

impl SpoolReader {
    pub(crate) fn new(reading: Reading, schema: SchemaRef) -> Self {
        Self {
            reading,
            schema,
            next_chunk: 0,
            reader: None,
            ready: VecDeque::new(),
            assumed_zone: BTreeSet::new(),
        }
    }
}

impl SplitReader for SpoolReader {
    fn next(&mut self) -> Result<Step> {
        let Reading { spool, layout, typing, timezone, name } = &self.reading;
        while self.ready.is_empty() {
            let reader = match &mut self.reader {
                Some(reader) => reader,
                None => match spool.records(self.next_chunk)? {
                    Some(records) => {
                        self.reader.insert(Reader::new(records, layout.clone(), typing, *timezone))
                    }
                    None => return Ok(Step::End(to_json(&self.assumed_zone)?)),
                },
            };
            let Some(parsed) = reader.next_batch(false)? else {
                (self.reader, self.next_chunk) = (None, self.next_chunk + 1);
                return Ok(Step::Progress(self.next_chunk as f64 / spool.chunks.len() as f64));
            };
            let reject = |bad: BadRecord| {
                let raw = String::from_utf8_lossy(&reader.text()[bad.span]);
                RejectedRow::new(bad.error.at(Place::file(name)), raw)
            };
            let rejected: Vec<_> = parsed.bad.into_iter().map(reject).collect();
            if !rejected.is_empty() {
                self.ready.push_back(Step::Rejected(rejected));
            }
            self.ready
                .push_back(Step::Batch(RecordBatch::try_new(self.schema.clone(), parsed.columns)?));
            self.assumed_zone.extend(parsed.assumed_zone);
        }
        Ok(self.ready.pop_front().unwrap_or(Step::Pending))
    }
}
