//! Keeps passwords out of everything that Loadline prints.

use crate::Json;

const SECRET_WORDS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "api_key",
    "apikey",
    "authorization",
    "credential",
];

/// Whether text may hold a secret: it names one, or has a URL with a password.
pub fn holds_secret(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let login = lower.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    SECRET_WORDS.iter().any(|word| lower.contains(word))
        || login.is_some_and(|(login, _)| login.contains(':'))
}

/// The value of a parameter, with whatever may be a secret masked.
pub fn redact(name: &str, value: &Json) -> Json {
    // A path may well say `token`; a URL or `key=value` string that does is another matter.
    let is_login = |text: &str| (text.contains("://") || text.contains('=')) && holds_secret(text);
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
