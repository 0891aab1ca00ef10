//! Finds values in valid JSON, by dotted paths.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use loadline_model::{Error, Params, Result};
use serde::{Deserialize, Serialize};

use super::syntax::Parser;

const MOST_KEYS_SHOWN: usize = 20;

/// A path such as `a.b` or `a.0.b`. A key that has a dot of its own is written as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataPath(String);

impl DataPath {
    /// Reads a parameter. It may begin with JSONPath's `$`, and end with its `[*]`.
    pub fn read(params: &Params, name: &str) -> Result<Self> {
        let text = params.text(name)?.unwrap_or_default();
        let text = text.trim().trim_end_matches("[*]");
        let text = if text == "$" { "" } else { text.strip_prefix("$.").unwrap_or(text) };
        Ok(Self(text.to_owned()))
    }

    /// Whether it means the whole document.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The rest of the path, if it begins with that key or index.
    pub fn below(&self, key: &str) -> Option<Self> {
        after(&self.0, key.as_bytes(), false).map(|rest| Self(rest.to_owned()))
    }

    /// Where its value lies in a document.
    pub fn find(&self, document: &[u8]) -> Option<Range<usize>> {
        search(document, 0..document.len(), &self.0, false)
    }

    /// The error for a document that lacks it, and has these keys at its top.
    pub fn missing(&self, keys: &[String]) -> Error {
        let error = Error::data(format!("there is nothing at the `data_path`, `{self}`"));
        match &keys[..keys.len().min(MOST_KEYS_SHOWN)] {
            [] => error,
            keys => error.hint(format!("the document has the keys: {}", keys.join(", "))),
        }
    }

    /// The warning for a source whose only record has a list of objects, which may be what was meant.
    pub fn suggestion(record: &[u8]) -> Option<String> {
        fn list_in(object: &[u8], levels: usize) -> Option<String> {
            members_of(object).find_map(|(key, range)| {
                let (key, value) = (String::from_utf8_lossy(&key), &object[range]);
                let is_object = |(_, first): (_, Range<usize>)| value[first.start] == b'{';
                match value[0] {
                    b'[' => members_of(value).next().is_some_and(is_object).then(|| key.into()),
                    b'{' if levels > 1 => Some(format!("{key}.{}", list_in(value, levels - 1)?)),
                    _ => None,
                }
            })
        }
        let path = list_in(record, 3)?;
        Some(format!(
            "the whole document was loaded as one row; for a row for each of its `{path}`, set \
             `data_path` to that"
        ))
    }
}

impl fmt::Display for DataPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The value that a column's dotted name means in a record. Its keys may be in another case.
pub fn find<'a>(record: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let in_case = |is_any_case| search(record, 0..record.len(), name, is_any_case);
    in_case(false).or_else(|| in_case(true)).map(|range| &record[range])
}

fn search(
    text: &[u8],
    within: Range<usize>,
    path: &str,
    is_any_case: bool,
) -> Option<Range<usize>> {
    if path.is_empty() {
        return Some(within);
    }
    let start = within.start;
    members_of(&text[within]).find_map(|(key, value)| {
        let rest = after(path, &key, is_any_case)?;
        search(text, start + value.start..start + value.end, rest, is_any_case)
    })
}

fn after<'a>(path: &'a str, key: &[u8], is_any_case: bool) -> Option<&'a str> {
    let (first, rest) = path.split_at_checked(key.len())?;
    let is_same =
        first.as_bytes() == key || (is_any_case && key.eq_ignore_ascii_case(first.as_bytes()));
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }.filter(|_| is_same)
}

/// The keys of an object or the indexes of an array, each with where its value lies.
pub fn members_of(value: &[u8]) -> impl Iterator<Item = (Cow<'_, [u8]>, Range<usize>)> {
    let mut parser = Parser::new(value, 0);
    let closing = parser.enter(0).ok().flatten();
    (0_usize..).map_while(move |index| {
        parser.has_member(closing?, index == 0).ok().filter(|has_member| *has_member)?;
        let key = match closing? {
            b'}' => parser.key().ok()?,
            _ => index.to_string().into_bytes().into(),
        };
        let length = parser.value().ok()?.len();
        Some((key, parser.at() - length..parser.at()))
    })
}

/// The keys of a value, if it is an object.
pub fn keys_of(value: &[u8]) -> Vec<String> {
    let members = members_of(value).take_while(|_| value.starts_with(b"{"));
    members.map(|(key, _)| String::from_utf8_lossy(&key).into_owned()).collect()
}

/// What a value that begins with this byte is, with its article.
pub fn kind_of(first: u8) -> &'static str {
    match first {
        b'{' => "an object",
        b'[' => "an array",
        b'"' => "a string",
        b't' | b'f' => "a boolean",
        b'n' => "null",
        _ => "a number",
    }
}
