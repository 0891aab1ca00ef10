//! Change capture: a backlog against apitap, one transaction of every row, and the delay while following.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::data::Data;
use super::results::Results;
use super::servers::{durable, serve};
use super::setup::Bench;
use super::tools::{Source, Tool};
use crate::cargo;
use crate::postgres::Servers;
use crate::running::Running;

const TRANSACTIONS: u64 = 500;
const FOLLOWED_SECONDS: u32 = 60;
const TOOLS: [Tool; 3] = [Tool::Capture, Tool::ApitapFromLog, Tool::CaptureIntoDuckDb];

pub(super) fn measure_all(bench: &Bench, data: &Data<'_>, results: &mut Results) -> Result<()> {
    let ((server, url), destination) = (serve(data)?, durable()?);
    let source = Source::table(data, &url);
    for database in ["loadline", "apitap"] {
        destination.sql(&format!("CREATE DATABASE {database}"))?;
        destination.sql_in(database, "CREATE SCHEMA bench")?;
    }
    // Else one tool would pay for what the server still has to do for the other.
    let settled = |tool| -> Result<PathBuf> {
        for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
            ["loadline", "apitap"].iter().try_for_each(|it| destination.sql_in(it, statement))?;
        }
        Ok(match tool {
            Tool::Capture => destination.url("loadline").into(),
            Tool::ApitapFromLog => destination.url("apitap").into(),
            _ => bench.scratch("captured.duckdb"),
        })
    };
    server.sql("ALTER TABLE source SET (autovacuum_enabled = false)")?;
    server.sql("VACUUM ANALYZE source")?;
    bench.loads_into(&TOOLS, &source, settled)?;

    for round in 0..bench.rounds {
        let each = data.rows / TRANSACTIONS;
        server.sql(&format!(
            "DO $$ BEGIN FOR n IN 0..{TRANSACTIONS} - 1 LOOP
               UPDATE source SET updated_at = updated_at + '1 day'
               WHERE order_id BETWEEN n * {each} + 1 AND (n + 1) * {each} AND order_id % 10 = {round} % 10;
               COMMIT;
             END LOOP; END $$"
        ))?;
        results.add(
            "Change capture, 10% updated",
            data,
            bench.loads_into(&TOOLS, &source, settled)?,
        );
    }
    // A slot that nobody reads would have the server keep all the log that follows.
    server.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name !~ '^loadline'")?;

    let mut follow = bench.command(Tool::Capture, &source, &settled(Tool::Capture)?);
    let follower = Running::start(follow.args(["--follow", "--quiet"]))?;
    println!("{}", delay(bench, data, &server, &destination)?);
    drop(follower);

    server.sql("UPDATE source SET updated_at = updated_at + '1 day'")?;
    let costs = bench.loads_into(&[Tool::Capture, Tool::CaptureIntoDuckDb], &source, settled)?;
    results.add("Change capture, one transaction of all rows", data, costs);
    Ok(())
}

/// Each update stamps its row just before it commits, and the destination knows when that row did.
fn delay(
    bench: &Bench,
    data: &Data<'_>,
    server: &Servers,
    destination: &Servers,
) -> Result<String> {
    let script = bench.scratch("update.sql");
    fs::write(
        &script,
        format!(
            "\\set id random(1, {})
         UPDATE source SET updated_at = clock_timestamp() AT TIME ZONE 'UTC' WHERE order_id = :id;\n",
            data.rows
        ),
    )?;
    sleep(Duration::from_secs(5));
    let began = server.ask("postgres", "SELECT now() AT TIME ZONE 'UTC'")?;
    let rate =
        format!("--no-vacuum --protocol=prepared --client=2 --rate=1000 --time={FOLLOWED_SECONDS}");
    cargo::output(server.pgbench(&rate).arg("--file").arg(script))?;
    sleep(Duration::from_secs(5));

    let is_updated = format!("updated_at > '{}'", began.trim());
    let updated =
        server.ask("postgres", &format!("SELECT count(*) FROM source WHERE {is_updated}"))?;
    let found = destination.ask(
        "loadline",
        &format!(
        "SELECT count(*), percentile_disc(ARRAY[0.5, 0.99, 1]) WITHIN GROUP (ORDER BY round(1000 *
           extract(epoch FROM pg_xact_commit_timestamp(xmin) AT TIME ZONE 'UTC' - updated_at)))
         FROM bench.t WHERE {is_updated}"
    ),
    )?;
    let (count, delays) = found.trim().split_once('|').unwrap_or_default();
    ensure!(count == updated.trim(), "{count} of {updated} updated rows have arrived");
    Ok(format!(
        "Following {count} updates in {FOLLOWED_SECONDS} s: the median, 99th percentile and longest delay are {delays} ms"
    ))
}
