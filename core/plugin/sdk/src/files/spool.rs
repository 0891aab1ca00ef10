//! Keeps what has been unpacked in one temporary file, since a process may hold only so many open.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(super) struct Spool(Mutex<Option<Contents>>);

struct Contents {
    file: Arc<File>,
    /// By path and version.
    ranges: HashMap<(String, String), Range<u64>>,
}

/// The bytes of one file.
#[derive(Clone)]
pub(super) struct Spooled {
    file: Arc<File>,
    range: Range<u64>,
}

impl Spool {
    /// The bytes of that version of a path. They are read only if they are not yet held.
    pub(super) fn hold(
        &self,
        path: &str,
        version: &str,
        bytes: &mut dyn Read,
    ) -> io::Result<Spooled> {
        let mut guard = self.contents();
        let Contents { file, ranges } = match &mut *guard {
            Some(contents) => contents,
            empty => empty
                .insert(Contents { file: Arc::new(tempfile::tempfile()?), ranges: HashMap::new() }),
        };
        let (key, mut end) = ((path.to_owned(), version.to_owned()), file.as_ref());
        if !ranges.contains_key(&key) {
            let start = end.stream_position()?;
            ranges.insert(key.clone(), start..start + io::copy(bytes, &mut end)?);
        }
        Ok(Spooled { file: file.clone(), range: ranges[&key].clone() })
    }

    pub(super) fn clear(&self) {
        *self.contents() = None;
    }

    fn contents(&self) -> MutexGuard<'_, Option<Contents>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Spooled {
    pub(super) fn length(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(super) fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(buffer, self.range.start + offset)
    }
}
