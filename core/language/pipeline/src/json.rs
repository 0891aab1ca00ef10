//! The JSON of `PARAMS`, which may also have comments, trailing commas and variables.

use std::collections::BTreeMap;

use loadline_model::{Json, Params, Place, Result};
use serde_json::Map;

use crate::scanner::Scanner;

const MAX_DEPTH: usize = 64;

/// An object, and the place of each of its keys.
pub(crate) fn params(scanner: &mut Scanner<'_>) -> Result<(Params, BTreeMap<String, Place>)> {
    scanner.expect_symbol('{')?;
    let mut places = BTreeMap::new();
    let params = object(scanner, 0, &mut |key, place| drop(places.insert(key.to_owned(), place)))?;
    Ok((params.into(), places))
}

fn value(scanner: &mut Scanner<'_>, depth: usize) -> Result<Json> {
    let start = scanner.next_token()?;
    if depth > MAX_DEPTH {
        return Err(
            scanner.error(start, format!("this nests deeper than the limit of {MAX_DEPTH}"))
        );
    }
    if scanner.symbol('{')? {
        return object(scanner, depth, &mut |_, _| {}).map(Json::Object);
    }
    if scanner.symbol('[')? {
        let mut members = Vec::new();
        list(scanner, ']', |scanner| value(scanner, depth + 1).map(|member| members.push(member)))?;
        return Ok(Json::Array(members));
    }
    if scanner.symbol('"')? {
        return scanner.quoted_text(start, '"', escape).map(Json::String);
    }
    if let Some(text) = scanner.variable()? {
        // Only a spelling that prints back the same is a number, so that `1.50` or a long id stays whole.
        let scalar = text.parse::<Json>().ok().filter(|json| json.is_number() || json.is_boolean());
        return Ok(scalar.filter(|json| format!("{json}") == text).unwrap_or(Json::String(text)));
    }
    let literal = scanner
        .take_while(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
    literal.to_ascii_lowercase().parse().map_err(|_| {
        scanner.error(start, "expected a JSON value").hint("text goes in double quotes")
    })
}

fn object(
    scanner: &mut Scanner<'_>,
    depth: usize,
    found: &mut dyn FnMut(&str, Place),
) -> Result<Map<String, Json>> {
    let mut members = Map::new();
    list(scanner, '}', |scanner| {
        let start = scanner.next_token()?;
        if !scanner.symbol('"')? {
            return Err(scanner.expected("a name in double quotes, or `}`"));
        }
        let key = scanner.quoted_text(start, '"', escape)?;
        if members.contains_key(&key) {
            return Err(scanner.error(start, format!("`{key}` is given twice")));
        }
        found(&key, scanner.place(start));
        scanner.expect_symbol(':')?;
        // A watermark's expression has `${…}` of its own.
        let was_in_expression =
            std::mem::replace(&mut scanner.is_in_expression, depth > 0 && key == "expression");
        let member = value(scanner, depth + 1);
        scanner.is_in_expression = was_in_expression;
        members.insert(key, member?);
        Ok(())
    })?;
    Ok(members)
}

fn list(
    scanner: &mut Scanner<'_>,
    close: char,
    mut member: impl FnMut(&mut Scanner<'_>) -> Result<()>,
) -> Result<()> {
    while !scanner.symbol(close)? {
        member(scanner)?;
        if !scanner.symbol(',')? && !scanner.rest().starts_with(close) {
            return Err(scanner.expected(&format!("`,` or `{close}`")));
        }
    }
    Ok(())
}

/// Takes a whole run of escapes, since two of them may make one character.
fn escape(scanner: &mut Scanner<'_>) -> Result<Option<String>> {
    let (start, rest) = (scanner.offset(), scanner.rest().as_bytes());
    let mut length = 0;
    while rest.get(length) == Some(&b'\\') {
        length += if rest.get(length + 1) == Some(&b'u') { r"\u0000".len() } else { r"\n".len() };
    }
    if length == 0 {
        return Ok(None);
    }
    let decoded = scanner
        .rest()
        .get(..length)
        .and_then(|run| serde_json::from_str(&format!("\"{run}\"")).ok());
    let decoded = decoded.ok_or_else(|| {
        scanner.error(start, "this is not a JSON escape").hint(r"write a backslash as \\")
    })?;
    scanner.take(length);
    Ok(Some(decoded))
}
