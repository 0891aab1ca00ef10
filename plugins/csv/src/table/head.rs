//! The top of a file as text, and where its footer begins. Neither depends on a dialect.

use loadline_sdk::files::TextFile;
use loadline_sdk::{Error, Result};
use memchr::{memchr2, memrchr2};
use xxhash_rust::xxh3::xxh3_64;

use crate::options::Options;
use crate::syntax::dialect::{DOS_END_OF_FILE, is_line_end};

const MAX_BYTES: u64 = 1 << 20;
/// How far below the top a known header is looked for.
const MAX_TITLE_LINES: usize = 100;

pub(crate) struct Head {
    bytes: Vec<u8>,
    /// Where the text starts, after a byte-order mark and `skip_rows`.
    pub(crate) start: u64,
    /// Whether the file goes on after the text.
    pub(crate) is_cut_short: bool,
    /// The file's length, if it has no footer.
    pub(crate) footer_start: u64,
}

impl Head {
    pub(crate) fn read(file: &TextFile, options: &Options) -> Result<Self> {
        let bytes = file.read(0..file.length.min(MAX_BYTES))?;
        let unmarked = &bytes[file.start()? as usize..];
        Ok(Self {
            start: (bytes.len() - skip_lines(unmarked, options.skip_rows).len()) as u64,
            bytes,
            is_cut_short: file.length > MAX_BYTES,
            footer_start: footer_start(file, options.skip_footer)?,
        })
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.bytes[self.start as usize..]
    }

    /// Where in the text a line with this [`line_hash`] starts, if it is near the top.
    pub(crate) fn find_line(&self, hash: u64) -> Option<usize> {
        let text = self.text();
        std::iter::successors(Some(text), |rest| Some(skip_lines(rest, 1)))
            .take_while(|rest| !rest.is_empty())
            .take(MAX_TITLE_LINES)
            .find(|rest| line_hash(rest) == hash)
            .map(|rest| text.len() - rest.len())
    }
}

/// The hash of a text's first line.
pub(crate) fn line_hash(text: &[u8]) -> u64 {
    xxh3_64(&text[..memchr2(b'\n', b'\r', text).unwrap_or(text.len())])
}

pub(crate) fn skip_lines(mut text: &[u8], count: u64) -> &[u8] {
    for _ in 0..count {
        let Some(end) = memchr2(b'\n', b'\r', text) else { return &[] };
        text = text[end..].strip_prefix(b"\r\n").unwrap_or(&text[end + 1..]);
    }
    text
}

/// Where the last so many lines start. Blank lines at the very end do not count.
fn footer_start(file: &TextFile, lines: u64) -> Result<u64> {
    if lines == 0 {
        return Ok(file.length);
    }
    let from = file.length.saturating_sub(MAX_BYTES);
    let bytes = file.read(from..file.length)?;
    let mut above = without_blank_end(&bytes);
    for _ in 0..lines {
        let line_end = if above.ends_with(b"\r\n") {
            2
        } else {
            usize::from(above.last().is_some_and(|byte| is_line_end(*byte)))
        };
        match memrchr2(b'\n', b'\r', &above[..above.len() - line_end]) {
            Some(end) => above = &above[..=end],
            None if from == 0 => return Ok(0),
            None => {
                let error = Error::data("the footer is longer than the limit of 1 MiB");
                return Err(file.blame(from, error.hint("check `skip_footer`")));
            }
        }
    }
    Ok(from + above.len() as u64)
}

pub(crate) fn without_blank_end(text: &[u8]) -> &[u8] {
    let is_filled = |byte: &u8| !byte.is_ascii_whitespace() && *byte != DOS_END_OF_FILE;
    &text[..text.iter().rposition(is_filled).map_or(0, |last| last + 1)]
}
