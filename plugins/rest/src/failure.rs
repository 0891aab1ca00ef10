//! Knows an answer that reports a failure although its status is a success.

use loadline_sdk::records::{DataPath, members_of};

/// An object with no keys but these is a notice, and not a record.
const NOTICE_KEYS: [&str; 8] =
    ["message", "detail", "status", "code", "error", "errors", "success", "ok"];
/// A lone object with more members than this is a record, whatever they say.
const MOST_MEMBERS: usize = 3;

/// Whether the object around the `records` says that they are missing or incomplete.
pub(crate) fn is_failed_envelope(
    document: &[u8],
    data_path: &DataPath,
    records: Option<&[u8]>,
) -> bool {
    let has_records = records.is_some_and(|it| members_of(it).next().is_some());
    let mut beside = members(document).filter(|(key, _)| data_path.below(key).is_none());
    // Beside records, a status may be that of what they belong to, such as a job.
    beside.any(|(key, value)| {
        names_error(&key, value) || (!has_records && denies_success(&key, value))
    })
}

/// Whether an object that would be the only record is an error instead.
pub(crate) fn is_failure(document: &[u8]) -> bool {
    let all: Vec<_> = members(document).take(NOTICE_KEYS.len()).collect();
    let is_notice = all.iter().all(|(key, _)| NOTICE_KEYS.contains(&key.as_str()));
    all.iter().any(|(key, value)| {
        let is_complaint = key == "message" || key == "detail" || denies_success(key, value);
        (is_notice && is_complaint)
            || (names_error(key, value) && (is_notice || all.len() <= MOST_MEMBERS))
    })
}

/// Whether it has a `message` that does more than say that all is well.
pub(crate) fn has_odd_message(document: &[u8]) -> bool {
    let is_plain = |text: &[u8]| {
        ["null", r#""""#, r#""ok""#, r#""success""#]
            .iter()
            .any(|it| text.eq_ignore_ascii_case(it.as_bytes()))
    };
    members(document).any(|(key, value)| key == "message" && !is_plain(value))
}

fn members(document: &[u8]) -> impl Iterator<Item = (String, &[u8])> {
    let of_object = members_of(document).take_while(|_| document.starts_with(b"{"));
    of_object.map(|(key, range)| (String::from_utf8_lossy(&key).into_owned(), &document[range]))
}

fn names_error(key: &str, value: &[u8]) -> bool {
    let is_filled = match value {
        [b'{' | b'[', ..] => members_of(value).next().is_some(),
        _ => !matches!(value, b"null" | b"false" | b"0" | b"\"\""),
    };
    matches!(key, "error" | "errors") && is_filled
}

fn denies_success(key: &str, value: &[u8]) -> bool {
    matches!((key, value), ("success" | "ok", b"false") | ("status", b"\"error\""))
}
