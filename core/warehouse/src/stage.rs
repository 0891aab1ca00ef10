//! The table that holds a load's rows between reading and writing.

use arrow_schema::Fields;
use loadline_db::Session;
use loadline_engine::{Input, Staged, Target, Write, Written};
use loadline_model::{Column, ColumnType, Filter, Result};
use loadline_plan::WriteMode;
use loadline_sql::name;

use crate::catalog::{self, storage_type};
use crate::text::{ORDINAL, any_null, condition, literal};
use crate::{Warehouse, append, evolve, merge};

const TEMPORARY: &str = "temp.main._loadline_stage";

pub(crate) struct Stage<'a> {
    warehouse: &'a Warehouse,
    pub(crate) session: &'a Session,
    pub(crate) write: &'a Write<'a>,
    /// The full name of the table that holds the rows: the target's own, if that is built anew.
    pub(crate) table: String,
    /// The full name of the target.
    pub(crate) target: String,
    /// Without [`ORDINAL`], which the table has only where order can decide something.
    pub(crate) columns: Vec<Column>,
    /// The source's own fields, if it has Arrow's.
    pub(crate) fields: Fields,
    pub(crate) rows: u64,
    /// Whether the rows should reach the target in the source's order.
    pub(crate) keeps_order: bool,
    earlier_comment: String,
}

impl<'a> Stage<'a> {
    pub(crate) fn fill(
        warehouse: &'a Warehouse,
        write: &'a Write<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Self> {
        let session = &warehouse.session;
        let target = session.table(write.table);
        let mut stage = Self {
            warehouse,
            session,
            write,
            table: if write.joined().is_some() { TEMPORARY.to_owned() } else { target.clone() },
            target,
            columns: Vec::new(),
            fields: Fields::empty(),
            rows: 0,
            keeps_order: true,
            earlier_comment: catalog::comment(session, write.table)?.unwrap_or_default(),
        };
        session.run(&format!(
            "CREATE SCHEMA IF NOT EXISTS {}",
            session.schema(write.table.schema())
        ))?;
        stage.rows = match input {
            Input::Feed(feed) => {
                (stage.fields, stage.keeps_order) =
                    (feed.schema().fields().clone(), feed.parallelism() == 1);
                warehouse.inlet.with(feed, |feed| stage.create(feed, filter))?
            }
            Input::Query(query) => stage.create(
                &format!("(SELECT *, row_number() OVER () AS {ORDINAL} FROM (\n{query}\n))"),
                filter,
            )?,
        };
        stage.columns = catalog::describe(session, &stage.table)?;
        stage.columns.retain(|column| column.name != ORDINAL);
        for (staged, source) in
            stage.columns.iter_mut().zip(stage.fields.iter().map(|field| Column::of(field)))
        {
            if catalog::note(&source.column_type).is_some() {
                staged.column_type = source.column_type;
            }
        }
        Ok(stage)
    }

    /// Makes the table from rows that have an [`ORDINAL`], and counts them.
    fn create(&self, rows: &str, filter: &Filter) -> Result<u64> {
        let kind = if self.table == TEMPORARY { "TEMP TABLE" } else { "TABLE" };
        let mut select = vec![format!("* EXCLUDE ({ORDINAL})")];
        select.extend(
            self.write
                .label
                .map(|(column, source)| format!("{} AS {}", literal(source), name(column))),
        );
        select.extend(self.has_ordinal().then(|| ORDINAL.to_owned()));
        let (table, select, filter) = (&self.table, select.join(", "), condition(filter));
        self.session.count(&format!(
            "CREATE OR REPLACE {kind} {table} AS SELECT {select} FROM {rows} WHERE {filter}"
        ))
    }

    fn has_ordinal(&self) -> bool {
        !self.write.mode.key().is_empty()
            || (self.write.overlap.is_some() && self.write.joined().is_some())
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// The least or greatest value of a column among the rows that `meet` a condition.
    pub(crate) fn extreme(
        &self,
        aggregate: &str,
        column: &str,
        meet: &str,
    ) -> Result<Option<String>> {
        let sql = format!(
            "SELECT CAST({aggregate}({}) AS VARCHAR) FROM {} WHERE {meet}",
            name(column),
            self.table
        );
        Ok(self.session.rows(&sql, &[])?.concat().pop().flatten())
    }

    /// A value that [`Self::extreme`] gave, as a literal of its column's type.
    pub(crate) fn literal(&self, column: &str, text: &str) -> String {
        let column_type = Column::find(&self.columns, column)
            .map_or(&ColumnType::Text, |column| &column.column_type);
        format!("CAST({} AS {})", literal(text), storage_type(column_type))
    }

    pub(crate) fn has_null_in(&self, columns: &[impl AsRef<str>]) -> Result<bool> {
        self.session.exists(&format!("SELECT 1 FROM {} WHERE {}", self.table, any_null(columns)))
    }

    fn write_rows(&mut self) -> Result<Written> {
        let mut written = Written::default();
        written.counts.rows_processed = self.rows;
        match self.write.joined() {
            Some(target) => self.join(target, &mut written)?,
            None => self.become_target(&mut written)?,
        }
        let has_mark =
            |mark| self.write.joined().is_some_and(|target| target.mark.as_deref() == Some(mark));
        if let Some(mark) = self.write.mark.filter(|mark| !has_mark(mark)) {
            catalog::set_mark(self.session, self.write.table, &self.earlier_comment, mark)?;
        }
        written.has_rows = self.session.exists(&format!("SELECT 1 FROM {}", self.target))?;
        Ok(written)
    }

    fn become_target(&mut self, written: &mut Written) -> Result<()> {
        evolve::check_replacement(self)?;
        if self.has_ordinal() {
            merge::drop_duplicates(self, written)?;
            self.session.run(&format!("ALTER TABLE {} DROP COLUMN {ORDINAL}", self.table))?;
        }
        for column in
            self.columns.iter().filter(|column| catalog::note(&column.column_type).is_some())
        {
            catalog::set_note(self.session, &self.table, column)?;
        }
        written.counts.rows_inserted = self.rows;
        Ok(())
    }

    fn join(&mut self, target: &Target, written: &mut Written) -> Result<()> {
        evolve::align(self, target, &mut written.warnings)?;
        if let Some(filter) = &self.write.clears {
            written.counts.rows_deleted = self.session.run(&format!(
                "DELETE FROM {} WHERE {}",
                self.target,
                condition(filter)
            ))?;
        }
        match self.write.mode {
            _ if self.rows == 0 => {}
            WriteMode::Merge { .. } => merge::write(self, target, written)?,
            _ => append::write(self, target, written)?,
        }
        self.session.run(&format!("DROP TABLE {TEMPORARY}")).map(drop)
    }
}

impl Staged for Stage<'_> {
    fn count(&self, filter: &Filter) -> Result<u64> {
        self.session.count(&format!(
            "SELECT count(*) FROM {} WHERE {}",
            self.table,
            condition(filter)
        ))
    }

    fn discard(&mut self, filter: &Filter) -> Result<u64> {
        let dropped =
            self.session.run(&format!("DELETE FROM {} WHERE {}", self.table, condition(filter)))?;
        self.rows -= dropped;
        Ok(dropped)
    }

    fn greatest(&self, columns: &[Column], filter: &Filter) -> Result<Option<Vec<String>>> {
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let mut meet = format!("({}) AND NOT ({})", condition(filter), any_null(&names));
        let mut tuple = Vec::new();
        for column in names {
            let Some(text) = self.extreme("max", column, &meet)? else { return Ok(None) };
            meet += &format!(" AND {} = {}", name(column), self.literal(column, &text));
            tuple.push(text);
        }
        Ok(Some(tuple))
    }

    fn write(mut self: Box<Self>) -> Result<Written> {
        self.write_rows().map_err(|error| self.warehouse.tuning.relax_after(error))
    }
}
