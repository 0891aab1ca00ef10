//! Unpacks and decodes files into one temporary file, so that all else can read UTF-8 by offset.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use loadline_sdk::files::version;

use crate::signature;

#[derive(Default)]
pub(crate) struct Spool(Mutex<Option<Contents>>);

struct Contents {
    file: Arc<File>,
    /// By path and version.
    texts: HashMap<(String, String), Range<u64>>,
}

impl Spool {
    /// Where a file's text is: in the file itself, if that is plain UTF-8.
    pub(crate) fn text_of(
        &self,
        path: &str,
        file: File,
        metadata: &Metadata,
        encoding: &'static Encoding,
    ) -> io::Result<(Arc<File>, Range<u64>)> {
        let mut start = [0; signature::LENGTH];
        let length = file.read_at(&mut start, 0)?;
        let start = &start[..length];
        let ending = path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let unpacked: Box<dyn Read> = match ending.as_str() {
            "gz" => Box::new(flate2::read::MultiGzDecoder::new(file)),
            "zst" => Box::new(zstd::Decoder::new(file)?),
            _ => {
                if let Some(kind) = signature::by_ending(&ending).or(signature::binary(start)) {
                    return Err(io::Error::other(format!("it is {kind}")));
                }
                if Encoding::for_bom(start).map_or(encoding, |(marked, _)| marked) == UTF_8 {
                    return Ok((Arc::new(file), 0..metadata.len()));
                }
                Box::new(file)
            }
        };
        let mut guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let contents = match &mut *guard {
            Some(contents) => contents,
            empty => empty
                .insert(Contents { file: Arc::new(tempfile::tempfile()?), texts: HashMap::new() }),
        };
        let (key, mut spool) = ((path.to_owned(), version(metadata)), contents.file.as_ref());
        if !contents.texts.contains_key(&key) {
            let mut text = DecodeReaderBytesBuilder::new()
                .encoding(Some(encoding).filter(|it| *it != UTF_8))
                .bom_override(true)
                .utf8_passthru(true)
                .build(unpacked);
            let start = spool.stream_position()?;
            contents.texts.insert(key.clone(), start..start + io::copy(&mut text, &mut spool)?);
        }
        Ok((contents.file.clone(), contents.texts[&key].clone()))
    }

    pub(crate) fn clear(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
