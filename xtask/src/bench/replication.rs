//! Loadline against its own first load: verifying a large table, and an idle run over many small ones.

use std::fs;

use anyhow::Result;

use super::cost::measure;
use super::data::Data;
use super::results::Results;
use super::setup::Bench;
use super::tools::{Source, Tool};
use crate::postgres::Servers;

const TABLES: u32 = 300;
const ROWS: u32 = 1000;

pub(super) fn verify(
    bench: &Bench,
    work: &'static str,
    data: &Data<'_>,
    source: &Source<'_>,
    results: &mut Results,
) -> Result<()> {
    for _ in 0..bench.rounds {
        results.add(work, data, bench.first_loads(&[Tool::LoadlineWithKey, Tool::Verify], source)?);
    }
    Ok(())
}

pub(super) fn idle(bench: &Bench, results: &mut Results) -> Result<()> {
    let server = Servers::start_primary()?;
    for table in 0..TABLES {
        server.sql(&format!(
            "CREATE TABLE t{table} (id int PRIMARY KEY, name text, amount numeric(10, 2), updated_at timestamp);
             INSERT INTO t{table} SELECT n, md5(n::text), n / 7.0, date '2024-01-01' + n
               FROM generate_series(1, {ROWS}) n"
        ))?;
    }
    let pipeline = format!(
        r#"SOURCE shop TYPE POSTGRES PARAMS {{
             "url": "{}", "sync_mode": "incremental", "cursor_field": "updated_at"
           }};
           LOAD raw.* FROM shop;"#,
        server.url("postgres")
    );
    fs::write(bench.scratch("shop.sf"), pipeline)?;
    for _ in 0..bench.rounds {
        bench.empty_folders(&[Tool::Loadline])?;
        let mut command = bench.loadline(bench.scratch(Tool::Loadline.name()).join("shop.duckdb"));
        command.args(["pipeline", "run", "shop.sf"]);
        let costs =
            vec![(Tool::Loadline, measure(&mut command)?), (Tool::Idle, measure(&mut command)?)];
        results.add("A set, first load", format!("{TABLES} tables"), costs);
    }
    Ok(())
}
