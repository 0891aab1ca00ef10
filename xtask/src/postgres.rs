//! A throwaway PostgreSQL on loopback, with TLS, a standby, a PgBouncer, a spare server to restart,
//! one with the stock `wal_level` whose certificate a test may change, and one with no free slot.

mod certificates;

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use serde_json::json;
use tempfile::TempDir;

use crate::cargo;
use crate::install::{self, find};
use crate::ports::free_ports;

/// Tells the tests where the servers are.
pub(crate) const VARIABLE: &str = "LOADLINE_TEST_POSTGRES";
const PACKAGES: [&str; 3] = ["postgresql", "pgbouncer", "openssl"];

const ACCESS: &str = "local all by_socket scram-sha-256
local all all trust
hostssl all by_certificate 127.0.0.1/32 cert
host replication postgres 127.0.0.1/32 trust
host all postgres,writer 127.0.0.1/32 trust
hostnossl all tls_only 127.0.0.1/32 reject
hostssl all plain_only 127.0.0.1/32 reject
host all all 127.0.0.1/32 scram-sha-256
";
const ROLES: &str =
    "CREATE ROLE reader LOGIN PASSWORD 'hunter2'; CREATE ROLE tls_only LOGIN PASSWORD 'hunter2';
    CREATE ROLE plain_only LOGIN PASSWORD 'hunter2'; CREATE ROLE by_socket LOGIN PASSWORD 'hunter2';
    CREATE ROLE by_certificate LOGIN; CREATE ROLE writer LOGIN PASSWORD 'hunter2'";

/// They stop when this is dropped.
pub(crate) struct Servers {
    folder: TempDir,
    binaries: PathBuf,
    /// PostgreSQL refuses to run as root.
    is_root: bool,
    pub(crate) port: u16,
    standby_port: u16,
    bouncer_port: u16,
    spare_port: u16,
    tls_port: u16,
    crowded_port: u16,
}

impl Servers {
    pub(crate) fn start() -> Result<Self> {
        let servers = Self::start_primary()?;
        for (name, port, flags, settings) in [
            ("standby", servers.standby_port, "-NR", ""),
            ("spare", servers.spare_port, "-N", ""),
            ("tls", servers.tls_port, "-N", " -o --wal_level=replica"),
            ("crowded", servers.crowded_port, "-N", " -o --max_replication_slots=0"),
        ] {
            let primary = servers.port;
            servers.run(&format!(
                "pg_basebackup -h 127.0.0.1 -p {primary} -U postgres -D {name} {flags} -c fast"
            ))?;
            servers
                .run(&format!("pg_ctl start -w -D {name} -l {name}.log -o -p{port}{settings}"))?;
        }
        servers.start_bouncer().map(|()| servers)
    }

    pub(crate) fn start_primary() -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("loadline-pg")
            .permissions(Permissions::from_mode(0o755))
            .tempdir_in("/tmp")?;
        let is_root = folder.path().metadata()?.uid() == 0;
        let [port, standby_port, bouncer_port, spare_port, tls_port, crowded_port] = free_ports()?;
        let binaries = binaries()?;
        let servers = Self {
            folder,
            binaries,
            is_root,
            port,
            standby_port,
            bouncer_port,
            spare_port,
            tls_port,
            crowded_port,
        };
        if is_root {
            cargo::run(Command::new("chown").arg("postgres").arg(servers.folder.path()))?;
        }
        servers.make_certificates()?;
        servers.initialise().map(|()| servers)
    }

    /// It holds the certificates, among much else.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn description(&self) -> String {
        let restart = self.command("pg_ctl restart -w -m immediate -D spare -l spare.log");
        let words = [restart.get_program()].into_iter().chain(restart.get_args());
        json!({
            "port": self.port,
            "standby_port": self.standby_port,
            "bouncer_port": self.bouncer_port,
            "spare_port": self.spare_port,
            "tls_port": self.tls_port,
            "crowded_port": self.crowded_port,
            "psql": self.binaries.join("psql"),
            "folder": self.folder.path(),
            "restart_spare": words.map(|word| word.to_string_lossy()).collect::<Vec<_>>(),
        })
        .to_string()
    }

    fn initialise(&self) -> Result<()> {
        self.run("initdb -D primary -U postgres -E UTF8 --locale=C -N -A trust")?;
        let (folder, port) = (self.folder.path().display(), self.port);
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = '{folder}'\nfsync = off\n\
             wal_level = logical\nmax_replication_slots = 64\nmax_prepared_transactions = 10\nhot_standby_feedback = on\ntimezone = 'Asia/Kolkata'\n\
             track_commit_timestamp = on\nssl = on\nssl_ca_file = '{folder}/root.crt'\n\
             ssl_cert_file = '{folder}/server.crt'\nssl_key_file = '{folder}/server.key'\n"
        );
        fs::write(self.folder.path().join("primary/postgresql.auto.conf"), settings)?;
        fs::write(self.folder.path().join("primary/pg_hba.conf"), ACCESS)?;
        self.run("pg_ctl start -w -D primary -l primary.log")?;
        self.sql(ROLES)
    }

    fn start_bouncer(&self) -> Result<()> {
        let (folder, port, bouncer_port) =
            (self.folder.path().display(), self.port, self.bouncer_port);
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={port} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {bouncer_port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n\
             pidfile = {folder}/pgbouncer.pid\nlogfile = {folder}/pgbouncer.log\n"
        );
        fs::write(self.folder.path().join("pgbouncer.ini"), settings)?;
        self.run("pgbouncer -d -q pgbouncer.ini")
    }

    /// Connects as the superuser, with no TLS.
    pub(crate) fn url(&self, database: &str) -> String {
        format!("postgresql://postgres@127.0.0.1:{}/{database}?sslmode=disable", self.port)
    }

    pub(crate) fn sql(&self, sql: &str) -> Result<()> {
        self.sql_in("postgres", sql)
    }

    pub(crate) fn sql_in(&self, database: &str, sql: &str) -> Result<()> {
        self.ask(database, sql).map(drop)
    }

    /// A line for each row, with `|` between its values.
    pub(crate) fn ask(&self, database: &str, sql: &str) -> Result<String> {
        cargo::output(self.command(&format!("psql -XAt {} -c", self.url(database))).arg(sql))
    }

    /// Stops the primary as a crash would, and starts it again.
    pub(crate) fn crash(&self) -> Result<()> {
        self.run("pg_ctl restart -w -m immediate -D primary -l primary.log")
    }

    /// It runs as this user, so that ending the child ends the program.
    pub(crate) fn pgbench(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.binaries.join("pgbench"));
        command.args(arguments.split(' ')).arg(self.url("postgres"));
        command
    }

    fn run(&self, words: &str) -> Result<()> {
        cargo::output(&mut self.command(words)).map(drop)
    }

    fn command(&self, words: &str) -> Command {
        let (name, arguments) = words.split_once(' ').unwrap_or((words, ""));
        let locate = |name: &str| {
            let own = Some(self.binaries.join(name)).filter(|path| path.exists());
            own.or_else(|| find(name)).unwrap_or(name.into())
        };
        let mut command = Command::new(locate(if self.is_root { "runuser" } else { name }));
        if self.is_root {
            command.args(["-u", "postgres", "--"]).arg(locate(name));
        }
        command.args(arguments.split(' ')).current_dir(&self.folder);
        command
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        if let Ok(id) = fs::read_to_string(self.folder.path().join("pgbouncer.pid")) {
            let _ = Command::new("sh").args(["-c", "kill -KILL \"$0\"", id.trim()]).status();
        }
        for server in ["crowded", "tls", "spare", "standby", "primary"] {
            let _ = self.run(&format!("pg_ctl stop -m immediate -D {server}"));
        }
    }
}

/// The folder of PostgreSQL's programs, which are installed first if need be and if possible.
fn binaries() -> Result<PathBuf> {
    let found = || {
        let debians = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
        let initdb = debians
            .map(|version| version.path().join("bin/initdb"))
            .filter(|path| path.exists())
            .max()
            .or_else(|| find("initdb"))?;
        find("pgbouncer")
            .and(find("openssl"))
            .and(Some(initdb.canonicalize().ok()?.parent()?.to_owned()))
    };
    if found().is_none() {
        install::from_debian(&PACKAGES);
    }
    match found() {
        Some(folder) => Ok(folder),
        None => bail!(
            "the tests need PostgreSQL and PgBouncer: run `sudo apt-get install {0}`, or `brew \
             install {0}`",
            PACKAGES.join(" ")
        ),
    }
}
