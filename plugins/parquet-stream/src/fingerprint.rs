//! What the ledger keeps of a file, so that one which was only touched or renamed is not loaded again.
//!
//! It is a hash of all the bytes. A large object is never fetched whole, so it has a hash of its
//! footer and last bytes to know it under another name, and after an `@` the version that tells a change.

use std::io::BufRead;

use loadline_sdk::Result;
use loadline_sdk::files::unreadable;
use xxhash_rust::xxh3::Xxh3;

use crate::footer::{ParquetFile, TAIL_BYTES};

pub(crate) fn of(file: &ParquetFile) -> Result<String> {
    if !file.is_object() || file.length <= TAIL_BYTES {
        return Ok(format!("xxh3:{:032x}", hash_from(file, 0)?));
    }
    let start = file.footer_start()?.unwrap_or(u64::MAX).min(file.length - TAIL_BYTES);
    Ok(format!("tail:{:032x}@{}", hash_from(file, start)?, file.version))
}

fn hash_from(file: &ParquetFile, offset: u64) -> Result<u128> {
    let (mut hasher, mut reader) = (Xxh3::new(), file.reader_from(offset));
    while let bytes @ [_, ..] = reader.fill_buf().map_err(|error| unreadable(&file.path, &error))? {
        hasher.update(bytes);
        let count = bytes.len();
        reader.consume(count);
    }
    Ok(hasher.digest128())
}

/// The part that a copy of the file has too.
pub(crate) fn of_content(fingerprint: &str) -> &str {
    fingerprint.split_once('@').map_or(fingerprint, |(content, _)| content)
}
