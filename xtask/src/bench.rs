//! Times Loadline and its peers in turn, and checks that they load the same rows.

mod age;
mod capture;
mod chart;
mod cost;
mod data;
mod delta;
mod mysql;
mod replication;
mod results;
mod scale;
mod servers;
mod setup;
mod spark;
mod tools;

use std::fs::{self, OpenOptions};
use std::io;
use std::iter::once;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use self::data::{Data, Kind};
use self::results::Results;
use self::servers::{durable, serve};
use self::setup::Bench;
use self::tools::{Source, Tool};
use crate::cargo;
use crate::postgres::Servers;

#[derive(Args)]
pub(crate) struct Options {
    /// [default: all]
    suites: Vec<Suite>,
    /// Leave out `lineitem`, which takes two thirds of the time
    #[arg(long)]
    orders_only: bool,
    /// The size of each data set
    #[arg(long, default_value_t = 5_000_000)]
    rows: u64,
    /// How many runs each median is of
    #[arg(long, default_value_t = 3)]
    rounds: u32,
    /// A binary to use in place of a new release build
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    Csv,
    Postgres,
    /// From one PostgreSQL server into another
    Servers,
    Parquet,
    /// From lines of JSON
    Json,
    /// From MySQL and from MariaDB
    Mysql,
    /// From CSV into Delta Lake
    Delta,
    /// `--verify`, and an idle run over 300 tables
    Replication,
    /// Change capture: a backlog, one large transaction, and the delay while following
    Capture,
    /// 300 columns, and 10,000 files
    Shapes,
    /// Ten times the rows
    Scale,
    /// A stream's 10,000th run against its 10th, in each destination
    Age,
    /// On two executors, also with ten times the rows
    Spark,
}

pub(crate) fn run(options: Options) -> Result<()> {
    let has = |suite| options.suites.is_empty() || options.suites.contains(&suite);
    let bench = Bench::new(options.binary.clone(), options.rounds)?;
    let mut results = Results::default();
    for kind in once(Kind::Orders).chain((!options.orders_only).then_some(Kind::Lineitem)) {
        let data = Data::new(&bench, kind, options.rows);
        if has(Suite::Csv) {
            csv(&bench, &data, &mut results)?;
        }
        if has(Suite::Postgres) {
            postgres(&bench, &data, &mut results)?;
        }
        if has(Suite::Servers) {
            between_servers(&bench, &data, &mut results)?;
        }
        if has(Suite::Delta) {
            delta::compare(&bench, &data, &mut results)?;
        }
        if has(Suite::Replication) {
            let (file, (_server, url)) = (Source::file(&data, &data.csv()?), serve(&data)?);
            replication::verify(&bench, "CSV, verified", &data, &file, &mut results)?;
            let table = Source::table(&data, &url);
            replication::verify(&bench, "PostgreSQL, verified", &data, &table, &mut results)?;
        }
        if has(Suite::Json) {
            against_duckdb(
                &bench,
                "JSON lines, first load",
                &data,
                data.json_lines()?,
                &mut results,
            )?;
        }
        if has(Suite::Mysql) {
            mysql::compare(&bench, &data, &mut results)?;
        }
        if has(Suite::Parquet) {
            against_duckdb(&bench, "Parquet, first load", &data, data.parquet()?, &mut results)?;
        }
    }
    if has(Suite::Replication) {
        replication::idle(&bench, &mut results)?;
    }
    if has(Suite::Capture) {
        capture::measure_all(&bench, &Data::new(&bench, Kind::Orders, options.rows), &mut results)?;
    }
    if has(Suite::Shapes) {
        let wide = Data::new(&bench, Kind::Wide, options.rows / 25);
        against_duckdb(&bench, "CSV, 300 columns", &wide, wide.csv()?, &mut results)?;
        let small = Data::new(&bench, Kind::Orders, options.rows / 5);
        against_duckdb(&bench, "Parquet, 10,000 files", &small, small.files()?, &mut results)?;
    }
    if has(Suite::Scale) {
        scale::compare(&bench, options.rows, &mut results)?;
    }
    if has(Suite::Age) {
        age::compare(&bench, options.rows / 500, &mut results)?;
    }
    if has(Suite::Spark) {
        spark::compare(&bench, options.rows)?;
    }

    let chart = cargo::target_folder().join("bench/performance.svg");
    fs::write(&chart, chart::draw(&results.comparisons()))?;
    println!("{}\nThe chart is {}", results.table(), chart.display());
    Ok(())
}

fn csv(bench: &Bench, data: &Data<'_>, results: &mut Results) -> Result<()> {
    let (whole, more, growing) = (data.csv()?, data.more_csv()?, bench.scratch("growing.csv"));
    let source = Source::file(data, &growing);
    for _ in 0..bench.rounds {
        fs::copy(&whole, &growing)?;
        let first = [Tool::Loadline, Tool::DuckDb, Tool::Dlt, Tool::LoadlineWithKey];
        results.add("CSV, first load", data, bench.first_loads(&first, &source)?);
        io::copy(
            &mut fs::File::open(&more)?,
            &mut OpenOptions::new().append(true).open(&growing)?,
        )?;
        for work in ["CSV, 1% appended", "CSV, nothing new"] {
            results.add(work, data, bench.loads(&[Tool::Loadline, Tool::Dlt], &source)?);
        }
    }
    Ok(())
}

fn postgres(bench: &Bench, data: &Data<'_>, results: &mut Results) -> Result<()> {
    let (server, url) = serve(data)?;
    let source = Source::table(data, &url);
    for round in 0..bench.rounds {
        server.sql("VACUUM ANALYZE source")?;
        server.sql("CHECKPOINT")?;
        let first =
            [Tool::LoadlineWithKey, Tool::ConnectorX, Tool::ApitapRead, Tool::Adbc, Tool::Dlt];
        results.add("PostgreSQL, first load", data, bench.first_loads(&first, &source)?);
        change_a_hundredth(&server, data, round)?;
        for work in ["PostgreSQL, 1% changed, merged", "PostgreSQL, nothing new"] {
            results.add(
                work,
                data,
                bench.loads(&[Tool::LoadlineWithKey, Tool::DltWithKey], &source)?,
            );
        }
    }
    Ok(())
}

fn between_servers(bench: &Bench, data: &Data<'_>, results: &mut Results) -> Result<()> {
    let ((server, url), destination) = (serve(data)?, durable()?);
    let source = Source::table(data, &url);
    let tools = [Tool::LoadlineWithKey, Tool::Apitap];
    let database = |tool: Tool| tool.name().replace(' ', "_").to_lowercase();
    // Else one tool would pay for what the server still has to do for the other.
    let settled = |tool| {
        destination.sql_in(&database(tool), "VACUUM ANALYZE")?;
        destination.sql("CHECKPOINT")?;
        Ok(destination.url(&database(tool)).into())
    };
    let emptied = |tool| {
        destination.sql(&format!("DROP DATABASE IF EXISTS {} WITH (FORCE)", database(tool)))?;
        destination.sql(&format!("CREATE DATABASE {}", database(tool)))?;
        destination.sql_in(&database(tool), "CREATE SCHEMA bench")?;
        tools.iter().for_each(|other| drop(settled(*other)));
        settled(tool)
    };
    for round in 0..bench.rounds {
        server.sql("VACUUM ANALYZE source")?;
        server.sql("CHECKPOINT")?;
        let first = bench.loads_into(&tools, &source, emptied)?;
        results.add("Between servers, first load", data, first);
        change_a_hundredth(&server, data, round)?;
        for work in ["Between servers, 1% changed, merged", "Between servers, nothing new"] {
            results.add(work, data, bench.loads_into(&tools, &source, settled)?);
        }
    }
    Ok(())
}

fn change_a_hundredth(server: &Servers, data: &Data<'_>, round: u32) -> Result<()> {
    server.sql(&format!(
        "UPDATE source SET updated_at = updated_at + (SELECT max(updated_at) - min(updated_at)
           FROM source) + '1 s'
         WHERE {} % 100 = {round}",
        data.key().split(',').next().unwrap_or_default()
    ))?;
    server.sql("VACUUM ANALYZE source")
}

fn against_duckdb(
    bench: &Bench,
    work: &'static str,
    data: &Data<'_>,
    path: PathBuf,
    results: &mut Results,
) -> Result<()> {
    for _ in 0..bench.rounds {
        let runs =
            bench.first_loads(&[Tool::Loadline, Tool::DuckDb], &Source::file(data, &path))?;
        results.add(work, data, runs);
    }
    Ok(())
}
