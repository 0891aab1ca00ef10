//! Holds one table's changes between the read of the log, which has every table's, and its own load.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

use loadline_sdk::changes::Operation;
use loadline_sdk::{Error, Result};

use super::pgoutput::{Input, Value, malformed};

/// Each table of a round may have this much in memory. A block becomes one batch.
const BLOCK_BYTES: usize = 256 << 10;

/// The spools of a round share a file, which is made when the first needs it, and has no name.
#[derive(Clone, Default)]
pub(super) struct Overflow(Arc<OnceLock<File>>);

#[derive(Default)]
pub(super) struct Spool {
    overflow: Overflow,
    /// Where each full block lies in the file, and its length.
    blocks: Vec<(u64, usize)>,
    last: Vec<u8>,
}

/// Where a change stands in the log.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) commit: i64,
    pub(super) sequence: i64,
    /// Microseconds since 1970.
    pub(super) committed_at: i64,
}

/// The changes of one block.
pub(super) struct Changes<'a> {
    pub(super) heads: Vec<(Operation, Place)>,
    /// Row after row, each with a value for every column of the table.
    pub(super) values: Vec<Value<'a>>,
}

impl Spool {
    pub(super) fn new(overflow: &Overflow) -> Self {
        Self { overflow: overflow.clone(), ..Self::default() }
    }

    pub(super) fn push(
        &mut self,
        operation: Operation,
        place: Place,
        row: &[Value<'_>],
    ) -> Result<()> {
        if self.last.len() >= BLOCK_BYTES {
            self.spill().map_err(unwritable)?;
        }
        self.last.push(operation as u8);
        for number in [place.commit, place.sequence, place.committed_at] {
            self.last.extend(number.to_be_bytes());
        }
        row.iter().for_each(|value| value.write(&mut self.last));
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut file = match self.overflow.0.get() {
            Some(file) => file,
            None => tempfile::tempfile().map(|file| self.overflow.0.get_or_init(|| file))?,
        };
        self.blocks.push((file.stream_position()?, self.last.len()));
        file.write_all(&self.last)?;
        self.last.clear();
        Ok(())
    }

    pub(super) fn block_count(&self) -> usize {
        self.blocks.len() + usize::from(!self.last.is_empty())
    }

    pub(super) fn bytes(&self) -> u64 {
        (self.blocks.iter().map(|(_, length)| length).sum::<usize>() + self.last.len()) as u64
    }

    pub(super) fn block(&self, index: usize) -> Result<Cow<'_, [u8]>> {
        let Some((&(offset, length), file)) = self.blocks.get(index).zip(self.overflow.0.get())
        else {
            return Ok(Cow::Borrowed(&self.last));
        };
        let mut block = vec![0; length];
        file.read_exact_at(&mut block, offset).map_err(unwritable)?;
        Ok(Cow::Owned(block))
    }
}

impl<'a> Changes<'a> {
    pub(super) fn parse(block: &'a [u8], columns: usize) -> Result<Self> {
        let (mut input, mut changes) =
            (Input(block), Self { heads: Vec::new(), values: Vec::new() });
        while let Some(code) = input.byte() {
            changes.read_one(code, &mut input, columns).ok_or_else(malformed)?;
        }
        Ok(changes)
    }

    fn read_one(&mut self, code: u8, input: &mut Input<'a>, columns: usize) -> Option<()> {
        let operation = Operation::ALL.into_iter().find(|it| *it as u8 == code)?;
        let place =
            Place { commit: input.long()?, sequence: input.long()?, committed_at: input.long()? };
        self.heads.push((operation, place));
        for _ in 0..columns {
            self.values.push(input.value()?);
        }
        Some(())
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::configuration(format!("the changes cannot be held in a temporary file: {error}"))
        .hint("free some space, or set TMPDIR")
}
