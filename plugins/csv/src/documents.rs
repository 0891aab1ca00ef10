//! Recognises a text that is a document, and not a table.

use loadline_sdk::serde_json::Deserializer;
use serde::de::IgnoredAny;

use crate::syntax::dialect::is_line_end;

/// What a text is, with the remedy, if it is a document and not a table.
pub(crate) fn kind_of(text: &[u8]) -> Option<&'static str> {
    let text = text.trim_ascii_start();
    let begins = |tag: &str| {
        text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    };
    if begins("<!doctype html") || begins("<html") {
        Some("HTML, not CSV; check that the download succeeded")
    } else if begins("<?xml") {
        Some("XML, not CSV; convert it to CSV")
    } else {
        is_json(text).then_some("JSON, not CSV; use the json connector, or rest for an API")
    }
}

/// A header such as `[id],[name]` is no JSON, and nor is a row whose first field alone is.
fn is_json(text: &[u8]) -> bool {
    if !matches!(text, [b'{' | b'[', ..]) {
        return false;
    }
    let mut values = Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => {
            let mut after = text[values.byte_offset()..].iter().filter(|byte| **byte != b' ');
            after.next().is_none_or(|byte| is_line_end(*byte) || *byte == b'{')
        }
        // Only the beginning of a long file is given.
        Some(Err(error)) => error.is_eof(),
        None => false,
    }
}
