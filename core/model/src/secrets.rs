//! Keeps passwords out of everything that Loadline prints.

use crate::Json;

/// These name a secret even as a part of a longer word.
const SECRET_PARTS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "api_key",
    "apikey",
    "private_key",
    "privatekey",
    "authorization",
    "credential",
];

/// These do so only as whole words, as in `db_pass` but not `passenger`.
const SECRET_WORDS: &[&str] = &["pass", "pw"];

/// Whether text may hold a secret: it names one, or has a URL with a password.
pub fn holds_secret(text: &str) -> bool {
    let lower = text.to_ascii_lowercase().replace('-', "_");
    let mut words = lower.split(|character: char| !character.is_alphabetic());
    SECRET_PARTS.iter().any(|part| lower.contains(part))
        || words.any(|word| SECRET_WORDS.contains(&word))
        || holds_login(text)
}

/// Whether text has `user:password@`. A mistyped URL is the likeliest to be shown in an error, so
/// this does not ask for a valid one.
pub fn holds_login(text: &str) -> bool {
    let is_login = |text: &str| text.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
    text.split_once(":/").is_some_and(|(_, rest)| is_login(rest))
        || text.split(ends_word).any(|word| !word.contains(":/") && is_login(word))
}

/// A message with the password of each URL in it masked.
pub(crate) fn mask_passwords(message: &str) -> String {
    let masked = |word: &str| {
        let (scheme, rest) = word.split_once(":/")?;
        let (login, place) = rest.rsplit_once('@')?;
        let (user, _) = login.split_once(':')?;
        let is_path = user.trim_start_matches('/').contains('/');
        (!is_path).then(|| format!("{scheme}:/{user}:***@{place}"))
    };
    let words = message.split_inclusive(ends_word);
    words.map(|word| masked(word).unwrap_or_else(|| word.to_owned())).collect()
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || matches!(character, '"' | '`')
}

/// The value of a parameter, with whatever may be a secret masked.
pub fn redact(name: &str, value: &Json) -> Json {
    // A path may well say `token`; a URL or `key=value` string that does is another matter.
    let is_login = |text: &str| {
        holds_login(text) || (text.contains("://") || text.contains('=')) && holds_secret(text)
    };
    match value {
        _ if holds_secret(name) => "***".into(),
        Json::String(text) if is_login(text) => "***".into(),
        Json::Array(members) => members.iter().map(|member| redact(name, member)).collect(),
        Json::Object(members) => {
            members.iter().map(|(name, member)| (name.clone(), redact(name, member))).collect()
        }
        plain => plain.clone(),
    }
}

/// A URL less its password and any secret in its query. Other text stays as it is.
///
/// The result is stored as a source's identity, so nothing in it is normalised.
pub fn without_secrets(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (place, query) =
        rest.split_once('?').map_or((rest, None), |(place, query)| (place, Some(query)));
    let (authority, path) = place.split_at(place.find('/').unwrap_or(place.len()));
    let authority = match authority.rsplit_once('@') {
        Some((login, host)) => format!("{}@{host}", login.split(':').next().unwrap_or_default()),
        None => authority.to_owned(),
    };
    let query = query.map(|query| {
        let kept = query
            .split('&')
            .filter(|pair| !holds_secret(pair.split('=').next().unwrap_or_default()));
        format!("?{}", kept.collect::<Vec<_>>().join("&"))
    });
    format!("{scheme}://{authority}{path}{}", query.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_url_loses_only_its_secrets() {
        assert_eq!(
            without_secrets("http://me:p@ss@api/a@b?api_key=k&kind=token"),
            "http://me@api/a@b?kind=token"
        );
        for plain in ["postgres://db:5432/shop/tokens", "/data/token=1?"] {
            assert_eq!(without_secrets(plain), plain);
        }
    }

    #[test]
    fn knows_a_secret_by_its_name_or_its_place_in_a_mistyped_url() {
        for secret in ["pwd", "dbPwd", "DB_PASS", "x-api-key", "pg:/me:a b@db", "me:x@db"] {
            assert!(holds_secret(secret), "{secret}");
        }
        for plain in ["passenger", "passfile", "pg://me@db:1", r#"{"to":"a@b"}"#] {
            assert!(!holds_secret(plain), "{plain}");
        }
    }

    #[test]
    fn a_message_loses_only_the_passwords_of_its_urls() {
        assert_eq!(
            mask_passwords("no `pg:/me:a@b/c@db/d` or file:///a/1:2@b, pg://me@db:1"),
            "no `pg:/me:***@db/d` or file:///a/1:2@b, pg://me@db:1"
        );
    }

    #[test]
    fn masks_secrets_and_nothing_else() {
        let given = json!({
            "path": "tokens.csv", "site": "https://example.com/a", "Password": 1234,
            "url": "postgres://me:p@ss@db/shop", "connection": "host=db password=x",
            "headers": {"Authorization": "Bearer x"},
        });
        let shown = json!({
            "path": "tokens.csv", "site": "https://example.com/a", "Password": "***",
            "url": "***", "connection": "***", "headers": {"Authorization": "***"},
        });
        assert_eq!(redact("", &given), shown);
    }
}
