//! Where to connect and as whom. As in libpq, a parameter wins over the URL, and that over `PG*`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use loadline_sdk::{Error, Params, Result};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::passfile;
use crate::tls::Tls;

/// libpq's keywords that are read here, since tokio-postgres would refuse them.
const OWN_KEYWORDS: &[&str] = &["sslmode", "sslrootcert", "sslcert", "sslkey", "passfile"];
const SOCKET_FOLDERS: &[&str] = &["/var/run/postgresql", "/tmp"];

#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) database: String,
    user: String,
    password: Option<Vec<u8>>,
    password_file: Option<PathBuf>,
    options: Option<String>,
    pub(crate) timeout: Duration,
    pub(crate) tls: Tls,
}

impl Server {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let (url, keywords) =
            parse_url(&params.text("url")?.or(params.text("connection")?).unwrap_or_default())?;
        let setting =
            |names: &[&str], in_url: Option<String>, variable: &str| -> Result<Option<String>> {
                let given =
                    names.iter().find_map(|name| params.text(name).transpose()).transpose()?;
                let sources = [given, in_url, keywords.text(names[0])?, env::var(variable).ok()];
                Ok(sources.into_iter().flatten().find(|text| !text.is_empty()))
            };
        let host = url.get_hosts().first().map(|host| match host {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.to_string_lossy().into_owned(),
        });
        let port = setting(&["port"], url.get_ports().first().map(u16::to_string), "PGPORT")?;
        let port = port.map_or(Ok(5432), |port| number("port", &port))?;
        let user = setting(&["username", "user"], url.get_user().map(str::to_owned), "PGUSER")?;
        let user = user.or_else(|| env::var("USER").ok()).unwrap_or_else(|| "postgres".to_owned());
        let password = url.get_password().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let timeout = setting(
            &["connect_timeout"],
            url.get_connect_timeout().map(|it| it.as_secs().to_string()),
            "PGCONNECT_TIMEOUT",
        )?;
        let file = |name, variable, default: &str| -> Result<_> {
            let usual =
                || env::home_dir().map(|home| home.join(default)).filter(|path| path.exists());
            Ok(setting(&[name], None, variable)?.map(PathBuf::from).or_else(usual))
        };
        Ok(Self {
            host: setting(&["host"], host, "PGHOST")?.unwrap_or_else(|| local_host(port)),
            port,
            database: setting(
                &["database", "dbname"],
                url.get_dbname().map(str::to_owned),
                "PGDATABASE",
            )?
            .unwrap_or_else(|| user.clone()),
            user,
            password: setting(&["password"], password, "PGPASSWORD")?.map(String::into_bytes),
            password_file: file("passfile", "PGPASSFILE", ".pgpass")?,
            options: setting(&["options"], url.get_options().map(str::to_owned), "PGOPTIONS")?,
            timeout: match timeout.map_or(Ok(30), |seconds| number("connect_timeout", &seconds))? {
                0 => Duration::MAX,
                seconds => Duration::from_secs(seconds.into()),
            },
            tls: Tls::new(
                setting(&["sslmode"], None, "PGSSLMODE")?.as_deref(),
                file("sslrootcert", "PGSSLROOTCERT", ".postgresql/root.crt")?,
                file("sslcert", "PGSSLCERT", ".postgresql/postgresql.crt")?.zip(file(
                    "sslkey",
                    "PGSSLKEY",
                    ".postgresql/postgresql.key",
                )?),
            )?,
        })
    }

    pub(crate) fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }

    pub(crate) fn config(&self, application: &str) -> Config {
        let mut config = Config::new();
        config.host(&self.host).port(self.port).dbname(&self.database).user(&self.user);
        config.application_name(application).keepalives_idle(Duration::from_secs(30));
        let host = if self.is_socket() { "localhost" } else { &self.host };
        let filed = || {
            passfile::find(
                self.password_file.as_ref()?,
                [host, &self.port.to_string(), &self.database, &self.user],
            )
        };
        if let Some(password) = self.password.clone().or_else(filed) {
            config.password(password);
        }
        if let Some(options) = &self.options {
            config.options(options);
        }
        config
    }
}

/// Never the password.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}, database {}", self.host, self.port, self.database)
    }
}

fn number(name: &str, text: &str) -> Result<u16> {
    text.trim()
        .parse()
        .map_err(|_| Error::configuration(format!("`{name}` must be a number up to 65535")))
}

fn local_host(port: u16) -> String {
    let has_socket = |folder: &&&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS.iter().find(has_socket).unwrap_or(&"localhost").to_string()
}

/// Reads a URL or `key=value` pairs, and gives [`OWN_KEYWORDS`] apart.
fn parse_url(text: &str) -> Result<(Config, Params)> {
    let mut own = Params::default();
    let mut is_foreign = |pair: &&str| {
        let taken = pair.split_once('=').filter(|(name, _)| OWN_KEYWORDS.contains(name));
        taken
            .map(|(name, value)| {
                own.set(name, percent_decode_str(value.trim_matches('\'')).decode_utf8_lossy())
            })
            .is_none()
    };
    let rest = match (
        text.contains("://"),
        text.rsplit_once('?').filter(|(_, query)| !query.contains('@')),
    ) {
        (true, Some((base, query))) => format!(
            "{base}?{}",
            query.split('&').filter(&mut is_foreign).collect::<Vec<_>>().join("&")
        ),
        (true, None) => text.to_owned(),
        (false, _) => text.split(' ').filter(&mut is_foreign).collect::<Vec<_>>().join(" "),
    };
    // The parser's own message may quote a part of the password.
    let config: Config = rest.parse().map_err(|_| {
        Error::configuration(
            "the postgres URL cannot be read, or has an option that is not supported",
        )
        .hint(
            "write postgres://user:password@host:5432/database?sslmode=require, with symbols in \
             the password percent-encoded",
        )
    })?;
    if config.get_hosts().len() > 1 {
        return Err(Error::configuration("the postgres URL names several hosts")
            .hint("name one, since a load reads one snapshot"));
    }
    // A bare `@` in a password leaves the rest of it in the host's name, which errors show.
    if matches!(config.get_hosts(), [Host::Tcp(name)] if name.contains('@')) {
        return Err(Error::configuration("the postgres URL has more than one `@`")
            .hint("write an @ in the password as %40"));
    }
    Ok((config, own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_wins_over_the_url() {
        for url in [
            "postgresql://me:p%40ss@db:6000/shop?sslmode=verify-ca&connect_timeout=5",
            "host=db port=6000 sslmode=verify-ca user=me password='p@ss' connect_timeout=5",
        ] {
            let mut params = Params::default();
            params.set("url", url);
            params.set("dbname", "other");
            let server = Server::read(&params).unwrap();
            assert_eq!(
                (server.to_string().as_str(), server.timeout.as_secs()),
                ("db:6000, database other", 5)
            );
            assert_eq!(server.password.unwrap(), b"p@ss");
        }
    }

    #[test]
    fn a_broken_url_shows_no_part_of_its_password() {
        for url in [
            "postgres://me:x@hunter2@db/shop",
            "postgres://me:x@db/shop?hunter2=1",
            "password='hunter2",
        ] {
            assert!(!parse_url(url).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
