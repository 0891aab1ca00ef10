//! A stream's last runs against its first, when each has added one row.

use std::fs::File;
use std::io::Write;

use anyhow::{Result, ensure};

use super::cost::measure;
use super::results::Results;
use super::setup::Bench;
use super::tools::Tool;
use crate::cargo;
use crate::postgres::Servers;

/// So many runs are timed from the tenth on, and as many at the end.
const TIMED: usize = 11;

pub(super) fn compare(bench: &Bench, runs: u64, results: &mut Results) -> Result<()> {
    let server = Servers::start_primary()?;
    let places =
        [("DuckDB", "age.duckdb"), ("PostgreSQL", &server.url("postgres")), ("Delta", "delta:age")];
    for (name, place) in places {
        let mut file = File::create(bench.scratch("age.csv"))?;
        writeln!(file, "id,n")?;
        let mut costs = Vec::new();
        for run in 1..=runs {
            writeln!(file, "{run},{run}")?;
            let mut command = bench.loadline(place);
            command.args(["load", "age.csv", "t", "--cursor=n", "--key=id"]);
            if run >= 10 && (costs.len() < TIMED || runs - run < TIMED as u64) {
                costs.push(measure(&mut command)?);
            } else {
                cargo::output(&mut command)?;
            }
        }
        ensure!(bench.query(place, "SELECT count(*) AS n FROM t")? == format!("n\n{runs}\n"));
        for (early, late) in costs.iter().zip(costs.iter().skip(TIMED)) {
            let pair = vec![(Tool::Loadline, *early), (Tool::Late, *late)];
            results.add("The tenth run", format!("{runs} runs into {name}"), pair);
        }
    }
    Ok(())
}
