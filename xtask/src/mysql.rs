//! A throwaway MySQL or MariaDB on loopback. Its `root` has no password.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::ports::free_ports;
use crate::{cargo, install};

/// Tells the tests where the servers are.
pub(crate) const VARIABLE: &str = "LOADLINE_TEST_MYSQL";
const MYSQL: &str = "mysql-server=8.4.2";
const MARIADB_PACKAGES: [&str; 2] = ["mariadb-server-core", "mariadb-client-core"];
const LONGEST_START: Duration = Duration::from_secs(120);

/// `reader` may only read. `loader` may also see others' transactions, and lock a table.
const ACCOUNTS: &str = "CREATE USER reader IDENTIFIED BY 'hunter2', loader IDENTIFIED BY 'hunter2';
    GRANT SELECT ON *.* TO reader; GRANT SELECT, PROCESS, LOCK TABLES, SHOW VIEW ON *.* TO loader";
/// Each of these would change or lose a value, if a session did not set its own.
const AWKWARD_SETTINGS: &str = "SET GLOBAL time_zone = '+05:30', GLOBAL sql_select_limit = 1000,
    GLOBAL sql_mode = 'TRADITIONAL,ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH';
    SET GLOBAL TRANSACTION ISOLATION LEVEL READ UNCOMMITTED";

/// It stops when this is dropped.
pub(crate) struct Server {
    folder: TempDir,
    process: Child,
    port: u16,
}

/// Both kinds, for the tests. Only MySQL has TLS.
pub(crate) struct Servers {
    mysql: Server,
    mariadb: Server,
}

impl Servers {
    /// `certificates` is the folder of those that PostgreSQL's tests use.
    pub(crate) fn start(certificates: &Path) -> Result<Self> {
        let files = [("ca", "root.crt"), ("cert", "addressed.crt"), ("key", "server.key")];
        let tls = files
            .map(|(option, file)| format!("--ssl-{option}={}", certificates.join(file).display()));
        let servers = Self { mysql: Server::mysql(&tls)?, mariadb: Server::mariadb(&[])? };
        for server in [&servers.mysql, &servers.mariadb] {
            server.sql(AWKWARD_SETTINGS)?;
        }
        Ok(servers)
    }

    pub(crate) fn description(&self) -> String {
        let socket = self.mariadb.folder.path().join("socket");
        json!({"mysql": self.mysql.port, "mariadb": self.mariadb.port, "mariadb_socket": socket})
            .to_string()
    }
}

impl Server {
    pub(crate) fn mysql(options: &[String]) -> Result<Self> {
        let (program, folder) = (install::from_conda_forge(MYSQL, "mysqld")?, tempfile::tempdir()?);
        cargo::output(with_data(&program, &folder).arg("--initialize-insecure"))?;
        let mut command = with_data(&program, &folder);
        command.args(["--mysqlx=OFF", "--skip-log-bin", "--performance-schema=OFF"]).args(options);
        Self::start(command, folder)
    }

    pub(crate) fn mariadb(options: &[String]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(of_mariadb("mariadb-install-db")?);
        command.arg("--no-defaults").arg(format!("--datadir={}/data", folder.path().display()));
        cargo::output(command.args([
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
            "--force",
        ]))?;
        let mut command = with_data(&of_mariadb("mariadbd")?, &folder);
        command.args(options);
        Self::start(command, folder)
    }

    fn start(mut command: Command, folder: TempDir) -> Result<Self> {
        let ([port], log) = (free_ports()?, folder.path().join("log"));
        let output = File::create(&log)?;
        command
            .args(["--bind-address=127.0.0.1", &format!("--port={port}"), "--local-infile=1"])
            .args(["--innodb-flush-log-at-trx-commit=0", "--max-allowed-packet=64M"])
            .arg(format!("--socket={}/socket", folder.path().display()));
        let process = command.stdout(output.try_clone()?).stderr(output).spawn()?;
        let (server, started) = (Self { folder, process, port }, Instant::now());
        while server.sql("SELECT 1").is_err() {
            let log = || fs::read_to_string(&log).unwrap_or_default();
            ensure!(started.elapsed() < LONGEST_START, "the server did not start:\n{}", log());
            sleep(Duration::from_millis(100));
        }
        server.sql(ACCOUNTS).map(|()| server)
    }

    /// That of `loader`.
    pub(crate) fn url(&self, database: &str) -> String {
        format!("mysql://loader:hunter2@127.0.0.1:{}/{database}", self.port)
    }

    pub(crate) fn sql(&self, sql: &str) -> Result<()> {
        let mut client = Command::new(of_mariadb("mariadb")?);
        client.args(["--no-defaults", "--local-infile", "--skip-ssl", "-uroot", "-h127.0.0.1"]);
        cargo::output(client.arg(format!("-P{}", self.port)).args(["-e", sql])).map(drop)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A server runs as root only if it is told to. Any other user ignores that.
fn with_data(program: &Path, folder: &TempDir) -> Command {
    let mut command = Command::new(program);
    command
        .args(["--no-defaults", "--user=root"])
        .arg(format!("--datadir={}/data", folder.path().display()));
    command
}

fn of_mariadb(program: &str) -> Result<PathBuf> {
    if install::find(program).is_none() {
        install::from_debian(&MARIADB_PACKAGES);
    }
    install::find(program).with_context(|| {
        format!(
            "the tests need MariaDB: run `sudo apt-get install {}`, or `brew install mariadb`",
            MARIADB_PACKAGES.join(" ")
        )
    })
}
