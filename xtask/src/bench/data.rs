//! The data sets, made when first needed and kept in `target/bench/data`. Each has the cursor `updated_at`.

use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use anyhow::Result;
use serde_json::json;

use super::setup::Bench;
use crate::cargo;

const ORDERS: &str = include_str!("../../../tests/data/orders.sql");
/// At scale factor 1.
const LINEITEM_ROWS: f64 = 6e6;
const FILES: u64 = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Orders,
    Lineitem,
    Wide,
}

pub(super) struct Data<'a> {
    bench: &'a Bench,
    kind: Kind,
    pub(super) rows: u64,
}

impl<'a> Data<'a> {
    pub(super) fn new(bench: &'a Bench, kind: Kind, rows: u64) -> Self {
        Self { bench, kind, rows }
    }

    pub(super) fn key(&self) -> &'static str {
        if self.kind == Kind::Lineitem { "l_orderkey,l_linenumber" } else { "order_id" }
    }

    pub(super) fn csv(&self) -> Result<PathBuf> {
        self.copy("csv", 0..self.rows, "FORMAT csv")
    }

    /// The next 1% of rows, with no header.
    pub(super) fn more_csv(&self) -> Result<PathBuf> {
        self.copy("more", self.rows..self.rows + self.rows / 100, "FORMAT csv, HEADER false")
    }

    /// A later version of every hundredth row.
    pub(super) fn scattered_changes(&self) -> Result<PathBuf> {
        let first_of_key = self.key().split(',').next().unwrap_or_default();
        self.changes("scattered.csv", 0..self.rows, &format!("{first_of_key} % 100 = 0"), 1)
    }

    /// A still later version of the last 1% of rows.
    pub(super) fn newest_changes(&self) -> Result<PathBuf> {
        self.changes("newest.csv", self.rows - self.rows / 100..self.rows, "TRUE", 2)
    }

    fn changes(
        &self,
        ending: &str,
        rows: std::ops::Range<u64>,
        condition: &str,
        years: u8,
    ) -> Result<PathBuf> {
        self.made(ending, |path| {
            let later = format!("* REPLACE (updated_at + to_years({years}) AS updated_at)");
            let rows = format!("SELECT {later} FROM ({}) WHERE {condition}", self.select(rows)?);
            self.bench.query(":memory:", &format!("COPY ({rows}) TO {}", literal(path))).map(drop)
        })
    }

    pub(super) fn parquet(&self) -> Result<PathBuf> {
        self.copy("parquet", 0..self.rows, "FORMAT parquet")
    }

    pub(super) fn json_lines(&self) -> Result<PathBuf> {
        self.copy("jsonl", 0..self.rows, "FORMAT json")
    }

    /// A glob of many small files.
    pub(super) fn files(&self) -> Result<PathBuf> {
        let folder = self.made("files", |folder| {
            fs::create_dir_all(folder)?;
            let (rows, each) = (self.select(0..self.rows)?, self.rows / FILES);
            let copy = |file| {
                let path = literal(&format!("{folder}/{file:05}.parquet"));
                format!(
                    "COPY (FROM t WHERE order_id > {} AND order_id <= {}) TO {path};",
                    file * each,
                    (file + 1) * each
                )
            };
            for hundred in (0..FILES).step_by(500) {
                let copies: String = (hundred..hundred + 500).map(copy).collect();
                let (first, last) = (hundred * each, (hundred + 500) * each);
                let some = format!(
                    "CREATE TABLE t AS FROM ({rows}) WHERE order_id BETWEEN {first} AND {last}"
                );
                self.bench.query(":memory:", &format!("{some}; {copies}"))?;
            }
            Ok(())
        })?;
        Ok(folder.join("*.parquet"))
    }

    /// Makes the table `source` in PostgreSQL.
    pub(super) fn export_to(&self, url: &str) -> Result<()> {
        let pipeline = self.bench.scratch("export.sf");
        let (rows, options) = (self.select(0..self.rows)?, json!({"table": "source"}));
        fs::write(
            &pipeline,
            format!("EXPORT {rows} TO {} TYPE POSTGRES OPTIONS {options};", json!(url)),
        )?;
        cargo::output(self.bench.loadline(":memory:").args(["pipeline", "run"]).arg(pipeline))
            .map(drop)
    }

    /// Each column's name and type, as a table's definition has them.
    pub(super) fn definitions(&self) -> Result<Vec<(String, String)>> {
        let describe =
            format!("SELECT column_name, column_type FROM (DESCRIBE {})", self.select(0..1)?);
        let list = self.bench.query(":memory:", &describe)?.replace('"', "");
        let columns = list.lines().skip(1).filter_map(|line| line.split_once(','));
        Ok(columns.map(|(name, column_type)| (name.to_owned(), column_type.to_owned())).collect())
    }

    /// Each column, cast to its type.
    pub(super) fn columns(&self) -> Result<Vec<String>> {
        let cast = |(name, column_type)| format!("CAST({name} AS {column_type})");
        Ok(self.definitions()?.into_iter().map(cast).collect())
    }

    fn select(&self, rows: std::ops::Range<u64>) -> Result<String> {
        let (first, end) = (rows.start + 1, rows.end + 1);
        let stamp = "TIMESTAMP '2024-01-01' + to_seconds(i) AS updated_at";
        Ok(match self.kind {
            Kind::Orders => {
                let list =
                    ORDERS.split_once("SELECT").and_then(|(_, rest)| rest.rsplit_once("FROM"));
                format!("SELECT {} FROM range({first}, {end}) t(i)", list.unwrap_or_default().0)
            }
            Kind::Lineitem => format!(
                "SELECT * EXCLUDE (i), {stamp} FROM (SELECT *, file_row_number + 1 AS i FROM \
                 read_parquet({})) WHERE i >= {first} AND i < {end}",
                literal(&self.tpch()?.to_string_lossy())
            ),
            Kind::Wide => {
                let column = |n: u32| match n % 3 {
                    0 => format!("(hash(i + {n}) % 100000)::BIGINT AS c{n}, "),
                    1 => format!("((hash(i + {n}) % 100000) / 100)::DECIMAL(12, 2) AS c{n}, "),
                    _ => format!("'code ' || hash(i + {n}) % 1000 AS c{n}, "),
                };
                let columns: String = (2..300).map(column).collect();
                format!("SELECT i AS order_id, {columns}{stamp} FROM range({first}, {end}) t(i)")
            }
        })
    }

    fn tpch(&self) -> Result<PathBuf> {
        let scale = (self.rows as f64 * 1.05 / LINEITEM_ROWS).to_string();
        let folder = self.made("tpch", |folder| {
            let mut generator = Command::new(self.bench.python.join("tpchgen-cli"));
            cargo::run(
                generator.args(["parquet", "-q", "-T", "lineitem", "-s", &scale, "-o", folder]),
            )
        })?;
        Ok(folder.join("lineitem.parquet"))
    }

    fn copy(&self, ending: &str, rows: std::ops::Range<u64>, options: &str) -> Result<PathBuf> {
        self.made(ending, |path| {
            let copy = format!("COPY ({}) TO {} ({options})", self.select(rows)?, literal(path));
            self.bench.query(":memory:", &copy).map(drop)
        })
    }

    /// It appears by rename, so that an interrupted run leaves none that is half made.
    fn made(&self, ending: &str, make: impl FnOnce(&str) -> Result<()>) -> Result<PathBuf> {
        let folder = cargo::target_folder().join("bench/data");
        let path = folder.join(format!("{}-{}.{ending}", self.name(), self.rows));
        if !path.exists() {
            let unfinished = self.bench.scratch(ending);
            make(&unfinished.to_string_lossy())?;
            fs::create_dir_all(folder)?;
            fs::rename(unfinished, &path)?;
        }
        Ok(path)
    }

    fn name(&self) -> &'static str {
        match self.kind {
            Kind::Orders => "orders",
            Kind::Lineitem => "lineitem",
            Kind::Wide => "wide",
        }
    }
}

impl fmt::Display for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}M", self.name(), self.rows as f64 / 1e6)
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
