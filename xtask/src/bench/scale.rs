//! Loadline's work on a CSV file, against the same on one of ten times the rows.

use anyhow::Result;

use super::cost::{Cost, measure};
use super::data::{Data, Kind};
use super::results::Results;
use super::setup::Bench;
use super::tools::{Source, Tool};

pub(super) fn compare(bench: &Bench, rows: u64, results: &mut Results) -> Result<()> {
    let [usual, large] = [rows, rows * 10].map(|rows| Data::new(bench, Kind::Orders, rows));
    for _ in 0..bench.rounds {
        let costs = measure_all(bench, &usual)?.into_iter().zip(measure_all(bench, &large)?);
        for ((work, usual_cost), (_, large_cost)) in costs {
            let costs = vec![(Tool::Loadline, usual_cost), (Tool::TenTimes, large_cost)];
            results.add(work, &usual, costs);
        }
    }
    Ok(())
}

fn measure_all(bench: &Bench, data: &Data<'_>) -> Result<Vec<(&'static str, Cost)>> {
    let [whole, changes] =
        [data.csv()?, data.scattered_changes()?].map(|path| Source::file(data, &path));
    let load = Tool::LoadlineWithKey;
    bench.empty_folders(&[load])?;
    let folder = bench.scratch(load.name());
    let (file, lake) = (folder.join("t.duckdb"), format!("delta:{}", folder.display()).into());

    let mut costs = Vec::new();
    for (work, tool, source, destination) in [
        ("Into DuckDB, first load", load, &whole, &file),
        ("Into DuckDB, verified", Tool::Verify, &whole, &file),
        ("Into DuckDB, a scattered 1% merged", load, &changes, &file),
        ("Into Delta, first load", load, &whole, &lake),
        ("Into Delta, a scattered 1% merged", load, &changes, &lake),
    ] {
        let cost = measure(&mut bench.command(tool, source, destination))?;
        eprintln!("{data}, {work}: {cost}");
        costs.push((work, cost));
    }
    Ok(costs)
}
