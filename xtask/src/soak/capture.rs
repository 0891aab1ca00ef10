//! Captures pgbench's changes while Loadline is killed and the server crashes, at random moments.
//!
//! Each of pgbench's transactions adds one amount to an account, a teller and a branch. So the three
//! sums agree in any copy that has only whole transactions. The accounts' first load is made in parts.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::place;
use crate::postgres::Servers;
use crate::running::Running;
use crate::stores::Stores;
use crate::{cargo, dist};

const KILLS_PER_CRASH: u32 = 10;
const LONGEST_RUN: Duration = Duration::from_millis(1500);
const DISAGREE: &str = "the sums disagree";
const SUMS_AGREE: &str = "SELECT if(count(DISTINCT total) = 1, 'agree', error('the sums' || ' disagree')) AS sums FROM (
    SELECT sum(abalance) AS total FROM pgbench_accounts UNION ALL SELECT sum(tbalance) FROM pgbench_tellers
    UNION ALL SELECT sum(bbalance) FROM pgbench_branches)";
/// Each gives one text in both databases. The log has a row for each of the source's history.
const DIGESTS: [&str; 4] = [
    "SELECT md5(string_agg(aid || ' ' || abalance, ' ' ORDER BY aid)) FROM pgbench_accounts",
    "SELECT md5(string_agg(tid || ' ' || tbalance, ' ' ORDER BY tid)) FROM pgbench_tellers",
    "SELECT md5(string_agg(bid || ' ' || bbalance, ' ' ORDER BY bid)) FROM pgbench_branches",
    "SELECT md5(string_agg(aid || ' ' || delta, ' ' ORDER BY aid, delta)) FROM pgbench_history",
];

pub(crate) fn run(kills: u32, places: &[String], binary: Option<PathBuf>) -> Result<()> {
    let (binary, servers) = (dist::binary(binary)?, Servers::start_primary()?);
    let stores = Stores::start(servers.folder())?;
    let (bucket, variables) = stores.bucket();
    for place in places {
        let (flag, value) = place::empty(place, &servers, &format!("{bucket}/capture"))?;
        let folder = tempfile::tempdir()?;
        let loadline = |arguments: &[&str]| {
            let mut command = Command::new(&binary);
            command
                .args([flag, &value])
                .args(arguments)
                .envs(variables.iter().cloned())
                .current_dir(&folder);
            command
        };
        // The query runs after each commit, unless a kill comes first.
        let commits_together = !value.starts_with("delta:");
        let check = format!("CREATE OR REPLACE TABLE checked AS {SUMS_AGREE};");
        fs::write(
            folder.path().join("p.sf"),
            format!(
                r#"SOURCE bank TYPE POSTGRES PARAMS {{"url": "{}", "sync_mode": "cdc", "part_mb": 2,
                 "tables": {{"pgbench_*": {{}}, "pgbench_history": {{"mode": "append"}}}}}};
               LOAD * FROM bank; {}"#,
                servers.url("postgres"),
                if commits_together { &check } else { "" }
            ),
        )?;
        cargo::output(&mut servers.pgbench("--initialize --quiet --scale=2"))?;
        servers.sql("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")?;

        let write = || {
            Running::start(
                servers
                    .pgbench("--no-vacuum --client=4 --rate=300 --time=3600")
                    .stderr(Stdio::null()),
            )
        };
        let (mut writer, log) = (write()?, folder.path().join("log"));
        let share = kills.div_ceil(places.len() as u32);
        for kill in 1..=share {
            let mut follow = loadline(&["pipeline", "run", "p.sf", "--follow"]);
            let mut follower = Running::start(follow.stderr(File::create(&log)?))?;
            sleep(LONGEST_RUN.mul_f64(fastrand::f64()));
            if kill % KILLS_PER_CRASH == 0 {
                servers.crash()?;
                writer = write()?;
                sleep(LONGEST_RUN.mul_f64(fastrand::f64()));
            }
            let has_ended = follower.0.try_wait()?.is_some();
            drop(follower);
            let said = fs::read_to_string(&log)?;
            ensure!(!has_ended && !said.contains(DISAGREE), "in {place}: {said}");
            let has_lost_progress = said.contains("read again") || said.contains("begun again");
            ensure!(!has_lost_progress, "in {place}, a snapshot was taken again: {said}");
            let answer = loadline(&["query", SUMS_AGREE]).output()?.stderr;
            ensure!(
                !commits_together || !String::from_utf8_lossy(&answer).contains(DISAGREE),
                "in {place}, {DISAGREE}"
            );
        }
        drop(writer);
        servers.crash()?;

        cargo::output(&mut loadline(&["pipeline", "run", "p.sf"]))?;
        for digest in DIGESTS {
            let found = cargo::output(&mut loadline(&["query", "--format=csv", digest]))?;
            ensure!(
                found.lines().last() == servers.ask("postgres", digest)?.lines().last(),
                "in {place}: {digest}"
            );
        }
        cargo::output(&mut loadline(&["pipeline", "run", "p.sf", "--drop-slot"]))?;
        let transactions = servers.ask("postgres", "SELECT count(*) FROM pgbench_history")?;
        println!(
            "{place:<10}{share} kills, {} crashes, {} transactions, none lost or doubled",
            share / KILLS_PER_CRASH + 1,
            transactions.trim()
        );
    }
    Ok(())
}
