//! Keeps passwords out of everything that Loadline prints.

use url::{Url, form_urlencoded};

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
    "access_key",
    "account_key",
    "accountkey",
    "key_value",
    "mask_key",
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
        || is_signed(text)
}

/// Whether text has a URL's query with a signature or a key in it, as clouds and web services name them.
pub(crate) fn is_signed(text: &str) -> bool {
    let Some((_, query)) = text.split_once('?') else { return false };
    let names = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0));
    names.map(str::to_ascii_lowercase).any(|name| {
        ["sig", "key", "rlkey", "code", "auth", "jwt"].contains(&name.as_str())
            || name.ends_with("signature")
    })
}

/// Whether text has `user:password@`. A mistyped URL is the likeliest to be shown in an error, so
/// this does not ask for a valid one.
pub fn holds_login(text: &str) -> bool {
    if let Some(url) = web_url(text) {
        return url.password().is_some();
    }
    let is_login = |text: &str| text.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
    text.split_once(":/").is_some_and(|(_, rest)| is_login(rest))
        || text.split(ends_word).any(|word| !word.contains(":/") && is_login(word))
}

/// One valid `http` or `https` URL. Databases read their URLs by rules of their own: libpq allows
/// several hosts, and a `?` or `#` in a password.
fn web_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_one = !text.contains(ends_word) && text.matches(":/").count() == 1;
    (is_one && matches!(url.scheme(), "http" | "https")).then_some(url)
}

/// A message with the password of each URL in it masked.
pub(crate) fn mask_passwords(message: &str) -> String {
    let masked = |word: &str| {
        let (scheme, rest) = word.split_once(":/")?;
        let (login, place) = rest.rsplit_once('@')?;
        let (user, _) = login.split_once(':')?;
        let is_path = user.trim_start_matches('/').contains('/');
        (!is_path && holds_login(word.trim_end_matches(ends_word)))
            .then(|| format!("{scheme}:/{user}:***@{place}"))
    };
    let words = message.split_inclusive(ends_word);
    words.map(|word| mask_query(&masked(word).unwrap_or_else(|| word.to_owned()))).collect()
}

/// Masks the secrets in the query of what looks like a URL.
fn mask_query(word: &str) -> String {
    let url = word.trim_end_matches(ends_word);
    let Some((place, query)) = url.split_once('?').filter(|(place, _)| place.contains(":/")) else {
        return word.to_owned();
    };
    if is_signed(url) {
        return format!("{place}?***{}", &word[url.len()..]);
    }
    let masked = |pair: &str| match pair.split_once('=') {
        Some((name, _)) if holds_secret(name) => format!("{name}=***"),
        _ => pair.to_owned(),
    };
    let pairs: Vec<_> = query.split('&').map(masked).collect();
    format!("{place}?{}{}", pairs.join("&"), &word[url.len()..])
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
            // A header or a query's parameter of any name may be a key.
            let is_secret = |own: &str| match name {
                "headers" => !["accept", "content-type"].contains(&&*own.to_ascii_lowercase()),
                "params" => is_signed(&format!("?{own}=")),
                _ => false,
            };
            let shown =
                |own, member| if is_secret(own) { "***".into() } else { redact(own, member) };
            members.iter().map(|(own, member)| (own.clone(), shown(own, member))).collect()
        }
        plain => plain.clone(),
    }
}

/// A URL less its password and any secret in its query. Other text stays as it is.
///
/// The result is stored as a source's identity, so nothing in it is normalised.
pub fn without_secrets(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    // A password that has a bare `/` or `?` makes the URL invalid. It then ends at the last `@`.
    let login_length = match Url::parse(url) {
        Ok(_) => 0,
        Err(_) if rest.split(['/', '?']).next().is_some_and(|it| it.contains('@')) => 0,
        Err(_) => rest.rfind('@').filter(|_| holds_login(url)).unwrap_or(0),
    };
    let end_of = |text: &str, mark| {
        text[login_length..].find(mark).map_or(text.len(), |at| login_length + at)
    };
    let (place, query) = rest.split_at(end_of(rest, '?'));
    let (authority, path) = place.split_at(end_of(place, '/'));
    let authority = match authority.rsplit_once('@') {
        Some((login, host)) => format!("{}@{host}", login.split(':').next().unwrap_or_default()),
        None => authority.to_owned(),
    };
    let query = query.strip_prefix('?').map(|query| {
        let is_secret = |pair: &str| {
            form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| holds_secret(&name))
        };
        let kept: Vec<_> = query.split('&').filter(|pair| !is_secret(pair)).collect();
        format!("?{}", kept.join("&"))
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
        for (given, kept) in [
            ("https://API:443?%74oken=k&a=%20", "https://API:443?a=%20"),
            ("pg://me:a/b?c@db/shop", "pg://me@db/shop"),
            ("pg://me:p@one:1,two:2/shop?to=a@b", "pg://me@one:1,two:2/shop?to=a@b"),
        ] {
            assert_eq!(without_secrets(given), kept);
        }
        for plain in ["postgres://db:5432/shop/tokens", "/data/token=1?"] {
            assert_eq!(without_secrets(plain), plain);
        }
    }

    #[test]
    fn knows_a_secret_by_its_name_or_its_place_in_a_mistyped_url() {
        for secret in ["pwd", "dbPwd", "DB_PASS", "x-api-key", "pg:/me:a b@db", "me:x@db"] {
            assert!(holds_secret(secret), "{secret}");
        }
        for plain in
            ["passenger", "passfile", "pg://me@db:1", "https://api:8443/@me", r#"{"to":"a@b"}"#]
        {
            assert!(!holds_secret(plain), "{plain}");
        }
    }

    #[test]
    fn a_message_loses_only_the_passwords_of_its_urls() {
        assert_eq!(
            mask_passwords("no `pg:/me:a@b/c@db/d` or file:///a/1:2@b, pg://me@db:1"),
            "no `pg:/me:***@db/d` or file:///a/1:2@b, pg://me@db:1"
        );
        assert_eq!(
            mask_passwords("http://api:81/?to=a@b or http://me:x@api"),
            "http://api:81/?to=a@b or http://me:***@api"
        );
        assert_eq!(
            mask_passwords("no `pg:/db/x?a=1&password=x&b` or in/a?token=1.csv"),
            "no `pg:/db/x?a=1&password=***&b` or in/a?token=1.csv"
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
