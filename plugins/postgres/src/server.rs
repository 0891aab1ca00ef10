//! Where to connect, as whom, and how, by libpq's rules.
//!
//! `syntax` reads the connection string and `service` the service file. `settings` layers them with
//! the parameters and the environment into one map, from which everything else here reads.

mod cancel;
mod chain;
mod keywords;
mod passfile;
mod service;
mod settings;
mod syntax;
mod tls;
mod verify;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use loadline_sdk::{Params, Result};
use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use self::keywords::KEYWORDS;
use self::settings::Settings;
use self::tls::Tls;

const SOCKET_FOLDERS: &[&str] = &["/var/run/postgresql", "/tmp"];

const CHANNEL_BINDINGS: &[(&str, ChannelBinding)] = &[
    ("disable", ChannelBinding::Disable),
    ("prefer", ChannelBinding::Prefer),
    ("require", ChannelBinding::Require),
];

/// The values of `target_session_attrs`, each with the condition that the server must meet.
const SESSION_KINDS: &[(&str, Option<&str>)] = &[
    ("any", None),
    ("prefer-standby", None),
    ("read-write", Some("current_setting('transaction_read_only') = 'off'")),
    ("read-only", Some("current_setting('transaction_read_only') = 'on'")),
    ("primary", Some("NOT pg_is_in_recovery()")),
    ("standby", Some("pg_is_in_recovery()")),
];

/// The names of libpq's options, each of which is also a parameter.
pub(crate) fn option_names() -> impl Iterator<Item = &'static str> {
    KEYWORDS.iter().map(|(name, ..)| *name)
}

#[derive(Clone)]
pub(crate) struct Server {
    /// The host's name or socket folder. With the port and the database, it identifies a source.
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) database: String,
    /// The `hostaddr`, which is connected to in place of the host.
    address: Option<IpAddr>,
    user: String,
    password_file: Option<PathBuf>,
    /// The driver's options, less the password file's and the way of TLS.
    config: Config,
    pub(crate) application: Option<String>,
    /// An SQL condition that stands for `target_session_attrs`.
    pub(crate) condition: Option<&'static str>,
    pub(crate) timeout: Duration,
    pub(crate) tls: Tls,
}

impl Server {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let settings = Settings::read(params)?;
        let address = read_address(&settings)?;
        let port = settings.number("port")?.unwrap_or(5432);
        let host = match (settings.text("host"), address) {
            (Some(host), _) => host.to_owned(),
            (None, Some(address)) if !is_localhost(address) => address.to_string(),
            (None, _) => local_host(port),
        };
        let user = settings.text("user").map(str::to_owned).or_else(|| env::var("USER").ok());
        let user = user.unwrap_or_else(|| "postgres".to_owned());
        let application = settings.text("application_name");
        let server = Self {
            host,
            port,
            database: settings.text("dbname").unwrap_or(&user).to_owned(),
            address,
            user,
            password_file: settings.file("passfile", ".pgpass"),
            config: read_config(&settings)?,
            application: application
                .or(settings.text("fallback_application_name"))
                .map(str::to_owned),
            condition: settings.choice("target_session_attrs", SESSION_KINDS)?.flatten(),
            timeout: match settings.number::<i64>("connect_timeout")?.unwrap_or(30) {
                ..=0 => Duration::MAX,
                seconds => Duration::from_secs(seconds.unsigned_abs()),
            },
            tls: Tls::read(&settings)?,
        };
        if server.is_socket() && settings.text("requirepeer").is_some() {
            return Err(settings.refusal("requirepeer", "is not supported").hint("remove it"));
        }
        Ok(server)
    }

    pub(crate) fn is_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }

    /// The settings that the user asks the server for.
    pub(crate) fn options(&self) -> &str {
        self.config.get_options().unwrap_or_default()
    }

    /// The name by which the certificate and the password file know the server.
    fn name(&self) -> String {
        match (self.address, self.config.get_hosts()) {
            (Some(address), []) => address.to_string(),
            _ => self.host.clone(),
        }
    }

    pub(crate) fn config(&self) -> Config {
        let mut config = self.config.clone();
        if config.get_hosts().is_empty() {
            config.host(self.name());
        }
        if let Some(address) = self.address {
            config.hostaddr(address);
        }
        config.port(self.port).dbname(&self.database).user(&self.user);
        config.ssl_negotiation(self.tls.negotiation);
        if config.get_password().is_none()
            && let Some(password) = self.filed_password()
        {
            config.password(password);
        }
        config
    }

    /// A line for `localhost` serves the default socket, and any other that has no line of its own.
    fn filed_password(&self) -> Option<String> {
        let lines = passfile::read(self.password_file.as_ref()?)?;
        let port = self.port.to_string();
        let find =
            |hosts: &[&str]| passfile::find(&lines, hosts, [&port, &self.database, &self.user]);
        if !self.is_socket() {
            find(&[&self.name()])
        } else if SOCKET_FOLDERS.contains(&self.host.as_str()) {
            find(&[&self.host, "localhost"])
        } else {
            find(&[&self.host]).or_else(|| find(&["localhost"]))
        }
    }
}

/// Never the password.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name(), self.port)?;
        if let Some(address) = self.address.filter(|it| it.to_string() != self.name()) {
            write!(f, " ({address})")?;
        }
        write!(f, ", database {}", self.database)
    }
}

/// Makes sure that the options name one server, and gives its `hostaddr`.
fn read_address(settings: &Settings) -> Result<Option<IpAddr>> {
    let has = |name, character| settings.text(name).is_some_and(|it: &str| it.contains(character));
    // A bare `@` in a password leaves the rest of it in the host's name, which errors show.
    if settings.text("host").is_some_and(|host| host.contains('@') && !host.starts_with('/')) {
        return Err(settings
            .refusal("host", "has an `@`, as when a URL has more than one `@`")
            .hint("write an @ in the password as %40"));
    }
    if let Some(name) = ["host", "hostaddr"].into_iter().find(|name| has(name, ',')) {
        return Err(settings
            .refusal(name, "names several hosts")
            .hint("name one, since a load reads one snapshot"));
    }
    let parse =
        |text: &str| text.parse().map_err(|_| settings.refusal("hostaddr", "is not an IP address"));
    settings.text("hostaddr").map(parse).transpose()
}

/// The options that the driver applies by itself.
fn read_config(settings: &Settings) -> Result<Config> {
    // As in libpq, a number that is not positive asks for the default.
    let positive = |name| -> Result<Option<u32>> {
        Ok(settings.number::<i32>(name)?.filter(|number| *number > 0).map(i32::unsigned_abs))
    };
    let seconds = |number: u32| Duration::from_secs(number.into());
    let mut config = Config::new();
    // Beside `hostaddr`, a socket folder is neither connected to nor a name for TLS.
    let is_used = |host: &&str| !host.starts_with('/') || settings.text("hostaddr").is_none();
    if let Some(host) = settings.text("host").filter(is_used) {
        config.host(host);
    }
    if let Some(password) = settings.text("password") {
        config.password(password);
    }
    if let Some(options) = settings.text("options") {
        config.options(options);
    }
    if let Some(binding) = settings.choice("channel_binding", CHANNEL_BINDINGS)? {
        config.channel_binding(binding);
    }
    config.keepalives(settings.number::<i32>("keepalives")? != Some(0));
    config.keepalives_idle(seconds(positive("keepalives_idle")?.unwrap_or(30)));
    if let Some(interval) = positive("keepalives_interval")? {
        config.keepalives_interval(seconds(interval));
    }
    if let Some(count) = positive("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = positive("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(config)
}

/// The local server is one source, whether it is reached by default or by its address.
fn is_localhost(address: IpAddr) -> bool {
    address == Ipv4Addr::LOCALHOST || address == Ipv6Addr::LOCALHOST
}

fn local_host(port: u16) -> String {
    let has_socket = |folder: &&&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS.iter().find(has_socket).unwrap_or(&"localhost").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pairs: &[(&str, &str)]) -> Result<Server> {
        let mut params = Params::default();
        for (name, value) in pairs {
            params.set(*name, *value);
        }
        Server::read(&params)
    }

    #[test]
    fn a_parameter_wins_over_the_url() {
        for url in [
            "postgresql://me:p%40ss@db:6000/shop?sslmode=verify-ca&connect_timeout=5",
            "host=db port=6000 sslmode=verify-ca user=me password='p@ss' connect_timeout=5",
        ] {
            let server = read(&[("url", url), ("dbname", "other")]).unwrap();
            assert_eq!(server.to_string(), "db:6000, database other");
            assert_eq!(server.timeout.as_secs(), 5);
            assert_eq!(server.config().get_password().unwrap(), b"p@ss");
        }
    }

    #[test]
    fn an_address_is_connected_to_and_the_host_still_identifies_the_source() {
        let server = read(&[("url", "host=db hostaddr=127.0.0.2 port=7 dbname=d")]).unwrap();
        assert_eq!(server.host, "db");
        assert_eq!(server.config().get_hostaddrs(), [Ipv4Addr::new(127, 0, 0, 2)]);
        assert_eq!(server.to_string(), "db:7 (127.0.0.2), database d");
    }

    #[test]
    fn the_options_of_the_socket_reach_the_driver() {
        let url = "keepalives=0 keepalives_idle=1 keepalives_interval=2 keepalives_count=3";
        let config = read(&[("url", url), ("tcp_user_timeout", "4")]).unwrap().config();
        assert!(!config.get_keepalives());
        assert_eq!(config.get_keepalives_idle(), Duration::from_secs(1));
        assert_eq!(config.get_keepalives_interval(), Some(Duration::from_secs(2)));
        assert_eq!(config.get_keepalives_retries(), Some(3));
        assert_eq!(config.get_tcp_user_timeout(), Some(&Duration::from_millis(4)));
    }

    #[test]
    fn a_broken_url_shows_no_part_of_its_password() {
        for url in [
            "postgres://me:x@hunter2@db/shop",
            "postgres://me:x@db/shop?hunter2=1",
            "postgres://me:x@y/hunter2@db/shop",
            "postgres://me:hunter2",
            "postgres:/me:hunter2@db?sslmode=require",
            "password='hunter2",
            "password=x hunter2",
            "user= password=hunter2",
        ] {
            assert!(!read(&[("url", url)]).err().unwrap().to_string().contains("hunter2"));
        }
    }
}
