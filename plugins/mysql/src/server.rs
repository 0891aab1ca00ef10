//! The parameters that say where to connect. One that is given by itself wins over the URL's.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use loadline_sdk::{Error, Params, Result};
use percent_encoding::percent_decode_str;
use url::Url;

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("url", "A mysql:// or mariadb:// URL"),
    ("connection", "Another name for url"),
    ("host", "Default localhost"),
    ("port", "Default 3306"),
    ("socket", "The path of the server's socket, in place of a host"),
    ("database", "The database of a table that names no other"),
    ("username", "The account to connect as"),
    ("user", "Another name for username"),
    ("password", "Default: MYSQL_PWD"),
    ("ssl_mode", "disabled, preferred (default), required, verify_ca or verify_identity"),
    ("ssl_ca", "A file of trusted certificates (default: the system's)"),
    ("ssl_host", "The name in the server's certificate, if that is not the host's"),
    ("ssl_cert", "The client's certificate"),
    ("ssl_key", "The client's private key"),
    ("connect_timeout", "Seconds to wait for a connection (default 30)"),
];

/// Other clients' URLs have these. Every connection here speaks UTF-8 and UTC.
const IGNORED_IN_URL: &[&str] =
    &["charset", "characterencoding", "useunicode", "parsetime", "servertimezone"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

/// MySQL's names, and then PostgreSQL's.
const MODES: &[(&str, Mode)] = &[
    ("disabled", Mode::Disabled),
    ("preferred", Mode::Preferred),
    ("required", Mode::Required),
    ("verify_ca", Mode::VerifyCa),
    ("verify_identity", Mode::VerifyIdentity),
    ("disable", Mode::Disabled),
    ("prefer", Mode::Preferred),
    ("require", Mode::Required),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyIdentity),
];

#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) socket: Option<String>,
    pub(crate) database: Option<String>,
    pub(crate) user: String,
    pub(crate) password: Option<String>,
    pub(crate) mode: Mode,
    pub(crate) authority: Option<PathBuf>,
    pub(crate) certified_name: Option<String>,
    /// The client's certificate and key.
    pub(crate) identity: Option<(PathBuf, PathBuf)>,
    pub(crate) connect_timeout: Duration,
}

impl Server {
    pub(crate) fn read(given: &Params) -> Result<Self> {
        let url = given.text("url")?.or(given.text("connection")?);
        let mut params = url.as_deref().map(parameters_in).transpose()?.unwrap_or_default();
        for (name, value) in
            PARAMETERS.iter().filter_map(|(name, _)| Some((*name, given.get(name)?)))
        {
            params.set(if name == "user" { "username" } else { name }, value.clone());
        }
        let file = |name: &str| match params.text(name)?.map(PathBuf::from) {
            Some(path) if !path.is_file() => Err(Error::configuration(format!(
                "the `{name}` file `{}` does not exist",
                path.display()
            ))),
            path => Ok(path),
        };
        let (authority, certificate, key) = (file("ssl_ca")?, file("ssl_cert")?, file("ssl_key")?);
        if certificate.is_some() != key.is_some() {
            return Err(Error::configuration("`ssl_cert` and `ssl_key` go together"));
        }
        // As in MySQL's own client, naming an authority asks for the check.
        let asks_check = authority.is_some() || params.get("ssl_host").is_some();
        let usual = if asks_check { Mode::VerifyCa } else { Mode::Preferred };
        let port = params
            .read("port", "a port's number", |it| it.to_string().trim_matches('"').parse().ok())?;
        let no_user = || {
            Error::configuration("no user is named")
                .hint("write mysql://USER:PASSWORD@HOST/DATABASE")
        };
        Ok(Self {
            host: params.text("host")?.unwrap_or_else(|| "localhost".to_owned()),
            port: port.unwrap_or(3306),
            socket: params.text("socket")?,
            database: params.text("database")?,
            user: params.text("username")?.ok_or_else(no_user)?,
            password: params.text("password")?.or_else(|| std::env::var("MYSQL_PWD").ok()),
            mode: params.choice("ssl_mode", MODES)?.unwrap_or(usual),
            authority,
            certified_name: params.text("ssl_host")?,
            identity: certificate.zip(key),
            connect_timeout: Duration::from_secs(
                params.count("connect_timeout")?.filter(|it| *it > 0).unwrap_or(30).min(1 << 20),
            ),
        })
    }
}

/// The URL is not quoted in an error, since a password that is not escaped may be anywhere in it.
fn parameters_in(text: &str) -> Result<Params> {
    let invalid = |problem: &dyn fmt::Display| {
        Error::configuration(format!("the URL is not valid: {problem}"))
            .hint("write mysql://USER:PASSWORD@HOST:PORT/DATABASE, with a `/`, `?`, `#` or `%` in the password percent-encoded")
    };
    let url =
        Url::parse(text.trim().trim_start_matches("jdbc:")).map_err(|error| invalid(&error))?;
    // SQLAlchemy names its driver after a plus.
    if !matches!(url.scheme().split('+').next(), Some("mysql" | "mariadb")) {
        return Err(invalid(&"it must begin with mysql:// or mariadb://"));
    }
    if url.fragment().is_some()
        || url.path().contains('@')
        || url.query_pairs().any(|(name, _)| name.contains('@'))
        || (url.username().is_empty() && text.contains('@'))
    {
        return Err(invalid(&"its login seems to be cut short"));
    }
    let (mut params, port) = (Params::default(), url.port().map(|port| port.to_string()));
    for (name, value) in [
        ("username", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("host", url.host_str().unwrap_or_default().trim_matches(['[', ']'])),
        ("port", port.as_deref().unwrap_or_default()),
        ("database", url.path().trim_start_matches('/')),
    ] {
        if !value.is_empty() {
            params.set(name, percent_decode_str(value).decode_utf8_lossy());
        }
    }
    for (written, value) in url.query_pairs() {
        let bare = written.to_ascii_lowercase().replace(['-', '_'], "");
        match PARAMETERS.iter().find(|(name, _)| name.replace('_', "") == bare) {
            Some((name, _)) => {
                params.set(if *name == "user" { "username" } else { name }, value);
            }
            None if IGNORED_IN_URL.contains(&bare.as_str()) => {}
            None => {
                return Err(Error::configuration(format!(
                    "the URL has the option `{written}`, which is not known"
                ))
                .hint("for TLS, there are `ssl_mode`, `ssl_ca`, `ssl_cert` and `ssl_key`"));
            }
        }
    }
    Ok(params)
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.socket {
            Some(socket) => f.write_str(socket),
            None => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_read_as_other_clients_write_it() {
        let read = |url: &str| {
            parameters_in(url).map(|it| loadline_sdk::to_json(&it).unwrap().to_string())
        };
        assert_eq!(
            read("mysql+pymysql://me:p@ss%2F@[::1]:1/a%20b?charset=utf8mb4&ssl-mode=REQUIRED")
                .unwrap(),
            r#"{"username":"me","password":"p@ss/","host":"::1","port":"1","database":"a b","ssl_mode":"REQUIRED"}"#
        );
        for wrong in [
            "mysql://me:1/hunter2@db/a",
            "mysql://me:1#hunter2@db",
            "mysql://me:1?hunter2@db",
            "mysql://me:hunter2/@db",
            "mysql://me:a@b?hunter2@db",
        ] {
            assert!(!read(wrong).unwrap_err().to_string().contains("hunter2"), "{wrong}");
        }
    }
}
