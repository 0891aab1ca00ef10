//! Unpacks and decodes files into one temporary file, so that all else can read UTF-8 by offset.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use loadline_sdk::files::OpenFile;

use crate::signature;

#[derive(Default)]
pub(crate) struct Spool(Mutex<Option<Contents>>);

struct Contents {
    file: Arc<File>,
    /// By path and version.
    texts: HashMap<(String, String), Range<u64>>,
}

/// The text of one file.
pub(crate) struct Spooled {
    pub(crate) file: Arc<File>,
    pub(crate) range: Range<u64>,
}

impl Spool {
    /// Where a file's text is. `None` if the file is plain UTF-8 itself.
    pub(crate) fn text_of(
        &self,
        file: &OpenFile,
        encoding: &'static Encoding,
    ) -> io::Result<Option<Spooled>> {
        let mut start = [0; signature::LENGTH];
        let start = &mut start[..file.length.min(signature::LENGTH as u64) as usize];
        file.read_exact_at(start, 0).map_err(io::Error::other)?;
        let ending = file.path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let unpacked: Box<dyn Read + '_> = match ending.as_str() {
            "gz" => Box::new(flate2::bufread::MultiGzDecoder::new(file.reader_from(0))),
            "zst" => Box::new(zstd::Decoder::with_buffer(file.reader_from(0))?),
            _ => {
                if let Some(kind) = signature::by_ending(&ending).or(signature::binary(start)) {
                    return Err(io::Error::other(format!("it is {kind}")));
                }
                if Encoding::for_bom(start).map_or(encoding, |(marked, _)| marked) == UTF_8 {
                    return Ok(None);
                }
                Box::new(file.reader_from(0))
            }
        };
        let mut guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let contents = match &mut *guard {
            Some(contents) => contents,
            empty => empty
                .insert(Contents { file: Arc::new(tempfile::tempfile()?), texts: HashMap::new() }),
        };
        let (key, mut spool) = ((file.path.clone(), file.version.clone()), contents.file.as_ref());
        if !contents.texts.contains_key(&key) {
            let mut text = DecodeReaderBytesBuilder::new()
                .encoding(Some(encoding).filter(|it| *it != UTF_8))
                .bom_override(true)
                .utf8_passthru(true)
                .build(unpacked);
            let start = spool.stream_position()?;
            contents.texts.insert(key.clone(), start..start + io::copy(&mut text, &mut spool)?);
        }
        Ok(Some(Spooled { file: contents.file.clone(), range: contents.texts[&key].clone() }))
    }

    pub(crate) fn clear(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
