//! Copies ranges of objects to a temporary file, several at a time and in bounded memory.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use loadline_model::storage::{Object, Store};
use loadline_model::{Cancellation, Error, Result};

/// The most that one request asks for.
pub(super) const PIECE_BYTES: u64 = 4 << 20;
const REQUESTS_AT_ONCE: usize = 16;

/// Bytes of an object, and where in a file they go.
pub(super) struct Transfer<'a> {
    pub(super) object: &'a Object,
    pub(super) range: Range<u64>,
    pub(super) offset: u64,
}

pub(super) fn temporary_file() -> Result<File> {
    tempfile::tempfile().map_err(no_room)
}

pub(super) fn no_room(error: io::Error) -> Error {
    Error::configuration(format!(
        "cannot keep a download in `{}`: {error}",
        std::env::temp_dir().display()
    ))
    .hint("make room in the temporary folder, or set TMPDIR")
}

pub(super) fn download(
    store: &dyn Store,
    transfers: &[Transfer<'_>],
    file: &File,
    cancellation: &Cancellation,
) -> Result<()> {
    let starts = |it: &Transfer<'_>| it.range.clone().step_by(PIECE_BYTES as usize);
    let pieces: Vec<_> =
        transfers.iter().flat_map(|it| starts(it).map(move |start| (it, start))).collect();
    let fetch = |&(Transfer { object, range, offset }, start): &(&Transfer<'_>, u64)| {
        cancellation.check()?;
        let bytes = store.read(object, start..range.end.min(start + PIECE_BYTES))?;
        file.write_all_at(&bytes, offset + start - range.start).map_err(no_room)
    };
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(piece) = pieces.get(next.fetch_add(1, Ordering::Relaxed)) {
            // After a failure, the other threads find nothing left to take.
            fetch(piece).inspect_err(|_| next.store(pieces.len(), Ordering::Relaxed))?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..pieces.len().min(REQUESTS_AT_ONCE)).map(|_| scope.spawn(work)).collect();
        let own = work();
        let others = helpers.into_iter().map(|it| it.join().unwrap_or_else(|it| resume_unwind(it)));
        others.fold(own, Result::and)
    })
}

/// The end of an object, or all of it, in a file.
#[derive(Clone)]
pub(super) struct Fetched {
    pub(super) file: Arc<File>,
    /// The first byte of the object that is held, and its offset in the file.
    pub(super) from: u64,
    pub(super) offset: u64,
}

/// What has been fetched for a scan. It shares one file, since a process may hold only so many open.
#[derive(Default)]
pub(super) struct Downloads {
    file: Option<Arc<File>>,
    length: u64,
    /// By key and version.
    held: HashMap<(String, String), Fetched>,
}

impl Downloads {
    pub(super) fn of(&self, object: &Object) -> Option<Fetched> {
        self.held.get(&name(object)).cloned()
    }

    /// Holds the last `bytes` of these objects, and of no others.
    pub(super) fn hold(
        &mut self,
        store: &dyn Store,
        objects: &[Object],
        bytes: u64,
        cancellation: &Cancellation,
    ) -> Result<()> {
        let wanted: HashSet<_> = objects.iter().map(name).collect();
        if !self.held.keys().all(|held| wanted.contains(held)) {
            *self = Self::default();
        }
        let (mut transfers, mut length) = (Vec::new(), self.length);
        for object in objects.iter().filter(|it| self.of(it).is_none()) {
            let range = object.size.saturating_sub(bytes)..object.size;
            transfers.push(Transfer { object, range: range.clone(), offset: length });
            length += range.end - range.start;
        }
        let file = self.file.clone().map_or_else(|| temporary_file().map(Arc::new), Ok)?;
        download(store, &transfers, &file, cancellation)?;
        for Transfer { object, range, offset } in transfers {
            self.held
                .insert(name(object), Fetched { file: file.clone(), from: range.start, offset });
        }
        (self.file, self.length) = (Some(file), length);
        Ok(())
    }
}

fn name(object: &Object) -> (String, String) {
    (object.key.clone(), object.version())
}
