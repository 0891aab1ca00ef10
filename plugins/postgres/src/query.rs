//! Tells a query that has changed from one that has only been laid out anew.

use xxhash_rust::xxh3::xxh3_64;

/// A hash of the query without its comments, and with its spacing kept only inside quotes.
pub(crate) fn fingerprint(query: &str) -> String {
    let mut tokens = Vec::new();
    let mut rest = query.trim_start();
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest).unwrap_or(rest.len()));
        if !token.starts_with("--") && !token.starts_with("/*") {
            tokens.push(token);
        }
        rest = after.trim_start();
    }
    format!("{:016x}", xxh3_64(tokens.join(" ").as_bytes()))
}

/// The bytes of the first token, or `None` if it runs to the end. A doubled quote makes two tokens.
fn token_length(text: &str) -> Option<usize> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let closed_by = |end: &str| Some(text[end.len()..].find(end)? + 2 * end.len());
    match text.as_bytes() {
        [b'-', b'-', ..] => text.find(['\n', '\r']),
        [b'/', b'*', ..] => comment_length(text.as_bytes()),
        [b'e' | b'E', b'\'', ..] => escape_string_length(text.as_bytes()),
        [b'\'' | b'"', ..] => closed_by(&text[..1]),
        [b'$', ..] => match text[1..].trim_start_matches(is_word).strip_prefix('$') {
            Some(body) => closed_by(&text[..text.len() - body.len()]),
            None => Some(1),
        },
        _ if text.starts_with(is_word) => text.find(|c| !is_word(c) && c != '$'),
        _ => text.chars().next().map(char::len_utf8),
    }
}

/// Comments nest.
fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

fn escape_string_length(text: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        at += match (text.get(at)?, text.get(at + 1)) {
            (b'\\', _) | (b'\'', Some(b'\'')) => 2,
            (b'\'', _) => return Some(at + 1),
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_counts_only_inside_quotes() {
        for (query, counts) in [
            ("SELECT a_b", false),
            ("'it''s_b'", true),
            ("'a\\'_b", false),
            ("E'a''\\'_b'", true),
            ("\"a_b\"", true),
            ("$q$ $$ é_b$q$", true),
            ("a$q$_b$q$", false),
            ("/* /* */ ' */ a_b", false),
            ("-- it's\n a_b", false),
            ("'unclosed_b", true),
        ] {
            let [one, two] = [" ", "  "].map(|space| fingerprint(&query.replace('_', space)));
            assert_eq!(one != two, counts, "{query}");
        }
        assert_ne!(fingerprint("a -- b\nWHERE c"), fingerprint("a -- b WHERE c"));
    }
}
