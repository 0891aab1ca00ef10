//! Throwaway object stores on loopback: SeaweedFS for S3, and Azurite for Azure. Their keys are made up.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::ports::free_ports;
use crate::{cargo, install};

/// Tells the tests where the stores are.
pub(crate) const VARIABLE: &str = "LOADLINE_TEST_STORES";
const SEAWEEDFS: &str = "seaweedfs=4.18";
/// Later versions need Node.js 22.
const AZURITE: &str = "azurite@3.35.0";
const S3_KEY: [&str; 2] = ["made-up-id", "made-up-hunter2"];
const AZURE_KEY: [&str; 2] = ["account", "bWFkZS11cC1odW50ZXIy"];
const LONGEST_START: Duration = Duration::from_secs(120);

/// They stop when this is dropped.
pub(crate) struct Stores {
    folder: TempDir,
    processes: Vec<Child>,
    s3_port: u16,
    tls_port: u16,
    azure_port: u16,
}

impl Stores {
    /// `certificates` is the folder of those that PostgreSQL's tests use.
    pub(crate) fn start(certificates: &Path) -> Result<Self> {
        let weed = install::find("weed")
            .map_or_else(|| install::from_conda_forge(SEAWEEDFS, "weed"), Ok)?;
        let azurite = azurite()?;
        let [s3_port, tls_port, azure_port, inner @ ..] = free_ports::<10>()?;
        let mut stores = Self {
            folder: tempfile::tempdir()?,
            processes: Vec::new(),
            s3_port,
            tls_port,
            azure_port,
        };

        // The tests put their objects with no signature. A wrong one is refused all the same.
        let [id, secret] = S3_KEY;
        let identities = json!({"identities": [
            {"name": "anonymous", "actions": ["Admin"]},
            {"name": "loader", "actions": ["Admin"], "credentials": [{"accessKey": id, "secretKey": secret}]},
        ]});
        fs::write(stores.folder.path().join("s3.json"), identities.to_string())?;
        let ports = ["s3.port.grpc", "master.port", "volume.port", "filer.port"].into_iter();
        let ports = ports.chain(["master.port.grpc", "volume.port.grpc", "filer.port.grpc"]);
        let mut command = Command::new(weed);
        command
            .args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.peers=none"])
            .args(["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=1000"])
            .args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"])
            .args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"])
            .args([format!("-s3.port={s3_port}"), format!("-s3.port.https={tls_port}")])
            .args(ports.zip(inner).map(|(flag, port)| format!("-{flag}={port}")))
            .arg(format!("-s3.cert.file={}", certificates.join("addressed.crt").display()))
            .arg(format!("-s3.key.file={}", certificates.join("server.key").display()));
        stores.spawn("seaweedfs", &mut command)?;

        let mut command = Command::new(azurite);
        command
            .args(["--blobHost", "127.0.0.1", "--blobPort", &azure_port.to_string(), "--silent"])
            .args(["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"])
            .env("AZURITE_ACCOUNTS", AZURE_KEY.join(":"));
        stores.spawn("azurite", &mut command)?;

        // Only a stored object shows that all of SeaweedFS's parts have found each other.
        stores.wait_for("seaweedfs", || {
            put(s3_port, "/ready", "");
            put(s3_port, "/ready/object", "data").is_some_and(|status| status == "200")
        })?;
        stores.wait_for("azurite", || put(azure_port, "/", "").is_some())?;
        Ok(stores)
    }

    pub(crate) fn description(&self) -> String {
        json!({
            "s3_port": self.s3_port,
            "tls_port": self.tls_port,
            "azure_port": self.azure_port,
            "s3_key": S3_KEY,
            "azure_key": AZURE_KEY,
        })
        .to_string()
    }

    /// The URL of a bucket that exists, and the variables that lead to it.
    pub(crate) fn bucket(&self) -> (&'static str, [(&'static str, String); 4]) {
        let endpoint = format!("http://127.0.0.1:{}", self.s3_port);
        let variables = [
            ("AWS_ENDPOINT_URL_S3", endpoint.clone()),
            ("AWS_METADATA_ENDPOINT", endpoint),
            ("AWS_ACCESS_KEY_ID", S3_KEY[0].to_owned()),
            ("AWS_SECRET_ACCESS_KEY", S3_KEY[1].to_owned()),
        ];
        ("s3://ready", variables)
    }

    fn spawn(&mut self, name: &str, command: &mut Command) -> Result<()> {
        let log = File::create(self.folder.path().join(name))?;
        let child = command.current_dir(&self.folder).stdout(log.try_clone()?).stderr(log).spawn();
        self.processes.push(child.with_context(|| format!("cannot start {name}"))?);
        Ok(())
    }

    fn wait_for(&self, name: &str, is_ready: impl Fn() -> bool) -> Result<()> {
        let started = Instant::now();
        while !is_ready() {
            let log = || fs::read_to_string(self.folder.path().join(name)).unwrap_or_default();
            ensure!(started.elapsed() < LONGEST_START, "{name} did not start:\n{}", log());
            sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

impl Drop for Stores {
    fn drop(&mut self) {
        for process in &mut self.processes {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

/// The status of the answer, if there is one.
fn put(port: u16, path: &str, body: &str) -> Option<String> {
    let (mut stream, mut start) = (TcpStream::connect(("127.0.0.1", port)).ok()?, [0; 12]);
    stream.set_read_timeout(Some(LONGEST_START)).ok()?;
    let length = body.len();
    let request =
        format!("PUT {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n\r\n{body}");
    stream.write_all(request.as_bytes()).and_then(|()| stream.read_exact(&mut start)).ok()?;
    Some(String::from_utf8_lossy(&start[9..]).into_owned())
}

fn azurite() -> Result<PathBuf> {
    let folder = cargo::target_folder().join(AZURITE.replace('@', "-"));
    let azurite = folder.join("node_modules/.bin/azurite-blob");
    if !azurite.exists() {
        let mut install = Command::new("npm");
        install.args([
            "install",
            "--silent",
            "--no-audit",
            "--ignore-scripts",
            AZURITE,
            "--prefix",
        ]);
        cargo::run(install.arg(folder)).context("the tests need Azurite, which npm installs")?;
    }
    Ok(azurite)
}
