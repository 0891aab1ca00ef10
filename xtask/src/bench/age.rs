//! A stream that has run many times against one that has run ten, when each run adds one row.

use std::fs::{self, File};
use std::io::Write;
use std::panic::resume_unwind;
use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};

use super::cost::measure;
use super::results::Results;
use super::setup::Bench;
use super::tools::Tool;
use crate::cargo;
use crate::postgres::Servers;

const DESTINATIONS: [&str; 3] = ["DuckDB", "PostgreSQL", "Delta"];
/// How many runs of each stream are timed.
const TIMED: usize = 21;

pub(super) fn compare(bench: &Bench, runs: u64, results: &mut Results) -> Result<()> {
    let server = Servers::start_primary()?;
    let aged = |destination, runs| Stream::aged(bench, &server, destination, runs);
    let pairs = thread::scope(|scope| {
        let threads = DESTINATIONS.map(|it| scope.spawn(move || [aged(it, 9), aged(it, runs - 1)]));
        threads.map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    for (destination, [young, old]) in DESTINATIONS.into_iter().zip(pairs) {
        let (mut young, mut old) = (young?, old?);
        // They take turns, since a machine's speed drifts over the hour that the ageing takes.
        for _ in 0..TIMED {
            let costs = vec![
                (Tool::Loadline, measure(&mut young.next_run()?)?),
                (Tool::Late, measure(&mut old.next_run()?)?),
            ];
            results.add("The tenth run", format!("{runs} runs into {destination}"), costs);
        }
        let count = bench.query(&old.place, "SELECT count(*) AS n FROM t")?;
        ensure!(count == format!("n\n{}\n", old.rows), "{destination} has other rows");
    }
    Ok(())
}

/// It has a file and a destination of its own.
struct Stream<'a> {
    bench: &'a Bench,
    name: String,
    place: String,
    rows: u64,
}

impl<'a> Stream<'a> {
    fn aged(bench: &'a Bench, server: &Servers, destination: &str, runs: u64) -> Result<Self> {
        let name = format!("{}_{runs}", destination.to_lowercase());
        let place = match destination {
            "DuckDB" => format!("{name}.duckdb"),
            "Delta" => format!("delta:{name}"),
            _ => server.sql(&format!("CREATE DATABASE {name}")).map(|()| server.url(&name))?,
        };
        let mut stream = Self { bench, name: name + ".csv", place, rows: 0 };
        fs::write(bench.scratch(&stream.name), "id,n\n")?;
        for _ in 0..runs {
            cargo::output(&mut stream.next_run()?)?;
        }
        Ok(stream)
    }

    /// Adds a row to the file, and gives the command that loads it.
    fn next_run(&mut self) -> Result<Command> {
        self.rows += 1;
        let mut file = File::options().append(true).open(self.bench.scratch(&self.name))?;
        writeln!(file, "{0},{0}", self.rows)?;
        let mut command = self.bench.loadline(&self.place);
        command.args(["load", &self.name, "t", "--cursor=n", "--key=id"]);
        Ok(command)
    }
}
