//! A source of each kind that grows a batch at a time. Its rows have an `id` and a cursor `n`.

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::Result;

use crate::postgres::Servers;
use crate::{cargo, mysql};

pub(crate) const CONNECTORS: [&str; 8] =
    ["csv", "json", "parquet", "excel", "delta", "rest", "postgres", "mysql"];

const WRITE_WORKBOOK: &str = "import sys, xlsxwriter
first, end, n = map(int, sys.argv[1:])
with xlsxwriter.Workbook('batch') as book:
    sheet = book.add_worksheet()
    for place, row in enumerate([('id', 'n'), *((id, n) for id in range(first, end))]):
        sheet.write_row(place, 0, row)";

/// What holds the sources, and what writes them.
pub(super) struct Hosts<'a> {
    pub(super) binary: &'a Path,
    /// It has `xlsxwriter`.
    pub(super) python: PathBuf,
    pub(super) postgres: &'a Servers,
    pub(super) mysql: mysql::Server,
}

pub(super) struct Source<'a> {
    pub(super) hosts: &'a Hosts<'a>,
    pub(super) connector: &'a str,
    pub(super) folder: PathBuf,
    /// Whether a batch may update the rows of the one before.
    pub(super) has_key: bool,
}

impl Source<'_> {
    /// Makes it with no rows, and gives the parameters that lead to it.
    pub(super) fn set_up(&self) -> Result<String> {
        let Hosts { postgres, mysql, .. } = self.hosts;
        let by_cursor = |url| format!(r#""url": "{url}", "cursor_field": "n""#);
        fs::write(self.folder.join("in.csv"), "id,n\n")?;
        fs::write(self.folder.join("in.jsonl"), "")?;
        fs::create_dir(self.folder.join("in"))?;
        Ok(match self.connector {
            "csv" => r#""path": "in.csv", "split_size": 16384, "cursor_field": "n""#.to_owned(),
            "json" => r#""path": "in.jsonl", "split_size": 16384"#.to_owned(),
            "parquet" | "excel" => r#""path": "in", "max_files_per_batch": 2"#.to_owned(),
            "delta" => r#""path": "in/src""#.to_owned(),
            "rest" => by_cursor(serve(self.folder.join("in.jsonl"))?),
            "mysql" => {
                mysql.sql("CREATE OR REPLACE DATABASE soak")?;
                mysql.sql("CREATE TABLE soak.src (id int PRIMARY KEY, n int)")?;
                by_cursor(mysql.url("soak")) + r#", "table": "src""#
            }
            _ => {
                postgres.sql("DROP TABLE IF EXISTS src")?;
                postgres.sql("CREATE TABLE src (id int PRIMARY KEY, n int)")?;
                by_cursor(postgres.url("postgres")) + r#", "table": "src""#
            }
        })
    }

    pub(super) fn add(&self, ids: Range<u32>, cursor: u32) -> Result<()> {
        let Hosts { binary, python, postgres, mysql } = self.hosts;
        let (first, end, last) = (ids.start, ids.end, ids.end - 1);
        let run = |program: &Path, arguments: &[&str]| {
            cargo::output(Command::new(program).args(arguments).current_dir(&self.folder)).map(drop)
        };
        let write_parquet = |path: &str| {
            let rows = format!("SELECT range AS id, {cursor} AS n FROM range({first}, {end})");
            run(binary, &["query", "--db=:memory:", &format!("COPY ({rows}) TO '{path}'")])
        };
        match self.connector {
            "csv" => self.append("in.csv", ids.map(|id| format!("{id},{cursor}\n"))),
            "json" | "rest" => self
                .append("in.jsonl", ids.map(|id| format!("{{\"id\": {id}, \"n\": {cursor}}}\n"))),
            "parquet" => write_parquet(&format!("in/{end:09}.parquet")),
            "excel" => {
                let [first, end, cursor] = [first, end, cursor].map(|it| it.to_string());
                run(python, &["-c", WRITE_WORKBOOK, &first, &end, &cursor])?;
                let name = format!("in/{end:0>9}.xlsx");
                Ok(fs::rename(self.folder.join("batch"), self.folder.join(name))?)
            }
            "delta" => {
                write_parquet("batch.parquet")?;
                let mode = if self.has_key { "--key=id" } else { "--mode=append" };
                run(binary, &["load", "batch.parquet", "src", "--into=delta:in", mode])
            }
            "mysql" => mysql.sql(&format!(
                "USE soak; REPLACE src SELECT seq, {cursor} FROM seq_{first}_to_{last}"
            )),
            _ => postgres.sql(&format!(
                "INSERT INTO src SELECT generate_series({first}, {last}), {cursor}
                 ON CONFLICT (id) DO UPDATE SET n = excluded.n"
            )),
        }
    }

    fn append(&self, file: &str, lines: impl Iterator<Item = String>) -> Result<()> {
        let mut file = OpenOptions::new().append(true).open(self.folder.join(file))?;
        Ok(file.write_all(lines.collect::<String>().as_bytes())?)
    }
}

/// Answers each request with the file's whole lines, and gives the address.
fn serve(file: PathBuf) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/rows", listener.local_addr()?);
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let text = fs::read_to_string(&file).unwrap_or_default();
            let body = text.rsplit_once('\n').unwrap_or_default().0;
            let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {}", body.len());
            // The client may have been killed.
            let _ = write!(client, "{head}\r\n\r\n{body}");
        }
    });
    Ok(url)
}
