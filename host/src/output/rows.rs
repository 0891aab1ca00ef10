//! A query's rows as a table, CSV, JSON or Arrow. All but a table are written as the rows arrive.

use std::io::{self, BufWriter, IsTerminal, Write};

use arrow_ipc::writer::StreamWriter;
use clap::ValueEnum;
use loadline_api::Rows;
use loadline_api::arrow_schema::ArrowError;
use loadline_api::model::{Error, Result};

use super::cell::{self, Cells};
use super::failure::{Failure, Outcome};
use super::{print, tables};

/// A table is built whole in memory, and is for people to read.
const MAX_TABLE_ROWS: usize = 10_000;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Json,
    Arrow,
}

impl Format {
    /// Fails before the query is run, which may write.
    pub(crate) fn check(self, is_stream: bool) -> Result<()> {
        match self {
            Self::Arrow if is_stream => Err(Error::configuration(
                "Arrow cannot be followed, since a later batch may have other columns",
            )
            .hint("use --format json")),
            Self::Arrow if io::stdout().is_terminal() => {
                Err(Error::configuration("Arrow is not text").hint("send it to a file or a pipe"))
            }
            _ => Ok(()),
        }
    }
}

/// Prints one result, or the batches of a stream.
pub(crate) struct Printer {
    format: Format,
    is_stream: bool,
    /// A CSV header is printed again only if the columns change.
    last_names: Vec<String>,
}

impl Printer {
    pub(crate) fn new(format: Format, is_stream: bool) -> Self {
        Self { format, is_stream, last_names: Vec::new() }
    }

    pub(crate) fn print(&mut self, rows: Rows<'_>) -> Outcome {
        let names: Vec<_> = rows.schema.fields().iter().map(|field| field.name().clone()).collect();
        let is_new = std::mem::replace(&mut self.last_names, names.clone()) != names;
        match self.format {
            Format::Table => print_table(rows, names),
            Format::Csv => print_csv(rows, is_new.then_some(&names)),
            Format::Json if self.is_stream => {
                for_each_row(rows, |columns, row| print::line(json_row(&names, columns, row)))
            }
            Format::Json => print_json(rows, &names),
            Format::Arrow => print_arrow(rows),
        }
    }
}

fn json_row(names: &[String], columns: &[Cells<'_>], row: usize) -> String {
    cell::object(names.iter().zip(columns.iter().map(|cells| cells.json(row))))
}

/// Calls `each` with the cells of a batch and the index of a row in it, for every row.
fn for_each_row(rows: Rows<'_>, mut each: impl FnMut(&[Cells<'_>], usize) -> Outcome) -> Outcome {
    for batch in rows.batches {
        let batch = batch?;
        let columns = batch.columns().iter().map(Cells::of).collect::<Result<Vec<_>>>()?;
        (0..batch.num_rows()).try_for_each(|row| each(&columns, row))?;
    }
    Ok(())
}

fn print_table(rows: Rows<'_>, names: Vec<String>) -> Outcome {
    let (mut table, mut count) = (tables::table(names), 0);
    for_each_row(rows, |columns, row| {
        count += 1;
        if count <= MAX_TABLE_ROWS {
            table.add_row(
                columns
                    .iter()
                    .map(|cells| cells.text(row).unwrap_or_else(|| cell::NULL.to_owned())),
            );
        }
        Ok(())
    })?;
    if count > MAX_TABLE_ROWS {
        print::warning(&format!(
            "only {MAX_TABLE_ROWS} of {count} rows are shown; --format csv gives them all"
        ));
    }
    print::line(table)
}

fn print_csv(rows: Rows<'_>, header: Option<&[String]>) -> Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    if let Some(names) = header {
        write_csv_line(&mut out, names.iter().cloned().map(Some))?;
    }
    for_each_row(rows, |columns, row| {
        Ok(write_csv_line(&mut out, columns.iter().map(|cells| cells.text(row)))?)
    })?;
    Ok(out.flush()?)
}

/// NULL is written as nothing and an empty text as `""`, as by DuckDB and PostgreSQL. The `csv`
/// crate cannot tell the two apart.
fn write_csv_line(
    out: &mut impl Write,
    cells: impl Iterator<Item = Option<String>>,
) -> io::Result<()> {
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        match cell {
            Some(text) if text.is_empty() || text.contains([',', '"', '\r', '\n']) => {
                write!(out, "\"{}\"", text.replace('"', "\"\""))?;
            }
            Some(text) => out.write_all(text.as_bytes())?,
            None => {}
        }
    }
    out.write_all(b"\n")
}

/// A stream that an error cuts short lacks its end mark.
fn print_arrow(rows: Rows<'_>) -> Outcome {
    let failed = |error| match error {
        ArrowError::IoError(_, error) => Failure::from(error),
        other => Error::from(other).into(),
    };
    let mut writer =
        StreamWriter::try_new_buffered(io::stdout().lock(), &rows.schema).map_err(failed)?;
    for batch in rows.batches {
        writer.write(&batch?).map_err(failed)?;
    }
    writer.finish().map_err(failed)
}

fn print_json(rows: Rows<'_>, names: &[String]) -> Outcome {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut opening = "[";
    for_each_row(rows, |columns, row| {
        let object = json_row(names, columns, row);
        Ok(write!(out, "{}\n  {object}", std::mem::replace(&mut opening, ","))?)
    })?;
    writeln!(out, "{}", if opening == "[" { "[]" } else { "\n]" })?;
    Ok(out.flush()?)
}
