//! Kills loads at random moments while their sources grow and others race with them, and checks the targets afterwards.

pub(crate) mod capture;
mod disk;
mod place;
mod source;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use self::disk::Disk;
pub(crate) use self::source::CONNECTORS;
use self::source::{Hosts, Source};
use crate::postgres::Servers;
use crate::stores::Stores;
use crate::test::MODES;
use crate::{cargo, dist, mysql, python};

const BATCH_ROWS: u32 = 500;
/// With a key, each batch also updates this many rows of the one before.
const UPDATED_ROWS: u32 = 50;
const KILLS_BETWEEN_CHECKS: u32 = 7;

/// A DuckDB file that is its own store, one with a SQLite store, and the other destinations.
pub(crate) const PLACES: [&str; 5] = ["duckdb", "sqlite", "postgres", "delta", "bucket"];
/// These two also lose power, and so the writes that were not synced. They need root.
pub(crate) const PLACES_WITH_CUTS: [&str; 2] = ["duckdb-cut", "delta-cut"];

/// One connector, destination or state store, and mode, with its own folder and source.
struct Cell<'a> {
    source: Source<'a>,
    /// They lead to the bucket.
    variables: &'a [(&'a str, String)],
    /// It has the destination, and must go before the folder in which it is mounted.
    disk: Option<Disk>,
    folder: TempDir,
    /// The flags that name its destination and its state store.
    place: [&'a str; 2],
    mode: &'a str,
    batches: u32,
}

pub(crate) fn run(
    kills: u32,
    connectors: &[String],
    places: &[String],
    binary: Option<PathBuf>,
) -> Result<()> {
    let (binary, servers) = (dist::binary(binary)?, Servers::start()?);
    let stores = Stores::start(servers.folder())?;
    let hosts = Hosts {
        binary: &binary,
        python: python::environment("delta", &python::WORKBOOK_WRITERS)?.join("python"),
        postgres: &servers,
        mysql: mysql::Server::mariadb(&[])?,
    };
    let (bucket, variables) = stores.bucket();
    let cells: Vec<_> = connectors
        .iter()
        .flat_map(|connector| {
            places.iter().flat_map(move |place| MODES.map(|mode| (connector, place, mode)))
        })
        .collect();
    let share = kills.div_ceil(cells.len() as u32);
    for (connector, place, mode) in &cells {
        let (flag, value) = place::empty(place, &servers, &format!("{bucket}/{connector}-{mode}"))?;
        let folder = tempfile::tempdir()?;
        let has_cuts = PLACES_WITH_CUTS.contains(&place.as_str());
        let has_key = ["merge", "historic"].contains(mode);
        let mut cell = Cell {
            source: Source { hosts: &hosts, connector, folder: folder.path().to_owned(), has_key },
            variables: &variables,
            disk: has_cuts.then(|| Disk::new(folder.path())).transpose()?,
            folder,
            place: [flag, &value],
            mode,
            batches: 0,
        };
        cell.soak(share)
            .map_err(|error| {
                error.context(format!(
                    "in {connector} {place} {mode}, kept in {}",
                    cell.folder.path().display()
                ))
            })
            .inspect_err(|_| cell.folder.disable_cleanup(true))?;
        println!(
            "{connector:<10}{place:<12}{mode:<10}{share} kills, {} rows, none lost or doubled",
            cell.batches * BATCH_ROWS
        );
    }
    println!("{} kills landed", share * cells.len() as u32);
    Ok(())
}

impl Cell<'_> {
    fn soak(&mut self, kills: u32) -> Result<()> {
        self.set_up()?;
        let (mut landed, mut usual) = (0, Duration::from_millis(150));
        while landed < kills {
            self.grow()?;
            let follows = self.mode != "replace" && fastrand::u8(..4) == 0;
            let mut child = self
                .loadline(&["pipeline", "run", "p.sf"])
                .args(follows.then_some("--follow"))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            let mut rival = self.loadline(&["pipeline", "run", "p.sf"]);
            rival.stdout(Stdio::null()).stderr(Stdio::piped());
            let rival = (fastrand::u8(..4) == 0).then(|| rival.spawn()).transpose()?;
            let deadline =
                Instant::now() + usual.mul_f64(fastrand::f64() * if follows { 3.0 } else { 1.1 });
            if follows || fastrand::bool() {
                self.grow()?;
            }
            sleep(deadline.saturating_duration_since(Instant::now()));
            child.kill()?;
            let status = child.wait()?;
            ensure!(
                status.success() || status.signal() == Some(9),
                "a run after a kill ended with {status}"
            );
            if let Some(ended) = rival.map(Child::wait_with_output).transpose()? {
                let said = String::from_utf8_lossy(&ended.stderr);
                ensure!(ended.status.success(), "a run that raced with another failed: {said}");
            }
            landed += u32::from(!status.success());
            // Every other run builds on what a killed one has left unsynced.
            if landed % 2 == 0 {
                self.cut_power()?;
            }
            if !status.success() && (landed % KILLS_BETWEEN_CHECKS == 0 || landed == kills) {
                usual = self.check()?;
            }
        }
        Ok(())
    }

    fn cut_power(&self) -> Result<()> {
        self.disk.as_ref().map_or(Ok(()), Disk::cut_power)
    }

    fn set_up(&self) -> Result<()> {
        let (connector, params, mode) = (self.source.connector, self.source.set_up()?, self.mode);
        let key = if self.source.has_key { r#", "primary_key": "id""# } else { "" };
        let pipeline = format!(
            r#"SOURCE s TYPE {connector} PARAMS {{{params}, "sync_mode": "incremental", "poll_interval": 0{key}}};
               LOAD t FROM s MODE {mode};"#
        );
        Ok(fs::write(self.folder.path().join("p.sf"), pipeline)?)
    }

    fn overlap(&self) -> u32 {
        if self.source.has_key { UPDATED_ROWS } else { 0 }
    }

    /// Two batches share each cursor value, so that every other one is a late tie.
    fn grow(&mut self) -> Result<()> {
        let first = (self.batches * BATCH_ROWS).saturating_sub(self.overlap());
        let cursor = self.batches / 2;
        self.batches += 1;
        self.source.add(first..self.batches * BATCH_ROWS, cursor)
    }

    /// Runs to the end, compares the target with what the source must hold, and gives the run's time.
    fn check(&self) -> Result<Duration> {
        let started = Instant::now();
        self.output(&["pipeline", "run", "p.sf"])?;
        let took = started.elapsed();
        // What a run has reported as loaded must outlast a cut.
        self.cut_power()?;
        let rows = self.batches * BATCH_ROWS;
        let overlap = self.overlap();
        let expected = format!(
            "SELECT range, least(range + {overlap}, {rows} - 1) // {BATCH_ROWS} // 2 FROM \
             range({rows})"
        );
        let found = format!(
            "SELECT id, n FROM t{}",
            if self.mode == "historic" { " WHERE IsCurrent" } else { "" }
        );
        // The last term finds a closed version that was doubled.
        let sql = format!(
            "SELECT (SELECT count(*) FROM ({expected} EXCEPT ALL {found})) AS lost,
                    (SELECT count(*) FROM ({found} EXCEPT ALL {expected}))
                    + (SELECT count(*) - count(DISTINCT (id, n)) FROM t) AS doubled"
        );
        let answer = self.output(&["query", "--format=csv", &sql])?;
        ensure!(answer == "lost,doubled\n0,0\n", "{answer}");
        Ok(took)
    }

    fn loadline(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.source.hosts.binary);
        command
            .args(self.place)
            .args(arguments)
            .envs(self.variables.iter().cloned())
            .current_dir(&self.folder);
        command
    }

    fn output(&self, arguments: &[&str]) -> Result<String> {
        cargo::output(&mut self.loadline(arguments))
    }
}
