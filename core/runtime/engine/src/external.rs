//! External tables in queries. DuckDB never reads their files: their rows are brought to it.

use std::collections::HashMap;
use std::sync::Arc;

use loadline_dataset::ExternalTable;
use loadline_model::{Column, Error, Item, Outcome, Result, Source, TableName};
use loadline_plan::{Origin, Settings, SourceSpec};

use crate::checks::refuse_rules;
use crate::connectors::Connectors;
use crate::options::RunOptions;
use crate::ports::workbench::{Backend, Condition, Queries};
use crate::source::backlog::{Backlog, Blame};
use crate::source::items;
use crate::source::restart::with_restarts;
use crate::source::scan::Scanner;

/// The external tables that a query reads.
#[derive(Default)]
pub struct QueryInputs {
    bounded: Vec<ExternalInput>,
    pub(crate) unbounded: Option<ExternalInput>,
}

pub(crate) struct ExternalInput {
    pub(crate) spec: SourceSpec,
    pub(crate) source: Arc<dyn Source>,
}

/// What `query --follow` has taken from an unbounded table. It is kept nowhere else.
pub struct Tail {
    seen: HashMap<String, Item>,
    columns: Vec<Column>,
    backlog: Backlog,
}

impl QueryInputs {
    /// Finds the registered tables in a query, and refuses it if it needs the end of an unbounded one.
    pub fn find(query: &str, backend: Backend<'_>, connectors: &dyn Connectors) -> Result<Self> {
        Self::among(query, &backend.destination.external_tables()?, &[], backend, connectors)
    }

    /// A real table wins over an external one of its name, and so does one that is `to_be_made`.
    pub(crate) fn among(
        query: &str,
        tables: &[ExternalTable],
        to_be_made: &[&TableName],
        backend: Backend<'_>,
        connectors: &dyn Connectors,
    ) -> Result<Self> {
        let Backend { workbench, destination } = backend;
        let mut inputs = Self::default();
        let read = if tables.is_empty() { Vec::new() } else { workbench.analyse(query)?.tables };
        for table in tables {
            let name = TableName::new(None, &table.schema.name)?;
            if !read.contains(&name)
                || to_be_made.contains(&&name)
                || !destination.target(&name).is_ok_and(|real| real.is_none())
            {
                continue;
            }
            let spec = SourceSpec::of_table(table, Origin::default())?;
            let connector = connectors.connector(&spec.connector)?;
            refuse_rules(&spec, &connector.describe())?;
            let input = ExternalInput { source: connector.source(&spec.params)?.into(), spec };
            if !table.config.unbounded {
                inputs.bounded.push(input);
            } else if inputs.unbounded.replace(input).is_some() {
                return Err(refusal(name.table(), "it reads another unbounded table too"));
            } else if let Some(reason) = workbench.why_unstreamable(query, name.table())? {
                return Err(refusal(name.table(), &reason));
            }
        }
        Ok(inputs)
    }

    /// Makes the bounded tables readable, whole.
    pub(crate) fn bring_bounded(&self, queries: &dyn Queries, options: &RunOptions) -> Result<()> {
        self.bounded.iter().try_for_each(|input| input.bring(None, &[], queries, options).map(drop))
    }

    /// Makes the tables readable, with what has arrived so far.
    pub fn bring(&self, queries: &dyn Queries, options: &RunOptions) -> Result<()> {
        self.bring_bounded(queries, options)?;
        let Some(input) = &self.unbounded else { return Ok(()) };
        // Read as items, a file that is half written waits. A whole read fails, and says why.
        let listed = items::list(input.source.as_ref())?;
        let (columns, _) = input.bring(Some(&listed), &[], queries, options)?;
        if columns.is_empty() {
            input.bring(None, &[], queries, options)?;
        }
        Ok(())
    }

    /// The unbounded table, if there is one.
    pub fn followed(&self) -> Option<&SourceSpec> {
        self.unbounded.as_ref().map(|input| &input.spec)
    }

    /// Whether [`Self::bring_new`] may find anything. This needs no database.
    pub fn has_news(&self, tail: &Tail) -> bool {
        self.unbounded.as_ref().is_some_and(|input| !tail.backlog.is_idle(input.source.as_ref()))
    }

    /// Makes the tables readable, the unbounded one with its next batch. Says whether there was one.
    pub fn bring_new(
        &self,
        tail: &mut Tail,
        queries: &dyn Queries,
        options: &RunOptions,
    ) -> Result<bool> {
        let Some(input) = &self.unbounded else { return Ok(false) };
        let listed = items::list_with_skipped(input.source.as_ref())?;
        let mut fresh = items::new_or_changed(&listed.items, &tail.seen);
        tail.backlog.choose(&listed.items, listed.skipped.len(), &mut fresh, true);
        if fresh.is_empty() {
            return Ok(false);
        }
        match input.bring(Some(&fresh), &tail.columns, queries, options) {
            Ok((columns, outcome)) => {
                tail.backlog.succeeded(&outcome);
                tail.seen
                    .extend(outcome.items_consumed.into_iter().map(|item| (item.id.clone(), item)));
                if columns.is_empty() {
                    return Ok(false);
                }
                tail.columns = columns;
                self.bring_bounded(queries, options).map(|()| true)
            }
            Err(error) => match tail.backlog.failed(&error) {
                Blame::Source => Err(error),
                Blame::Item(id) => {
                    tracing::warn!("`{id}` is set aside: {error}");
                    Ok(false)
                }
                Blame::Unknown => Ok(false),
            },
        }
    }
}

impl Tail {
    /// Has taken nothing yet.
    pub fn new(settings: &Settings) -> Self {
        Self {
            seen: HashMap::new(),
            columns: Vec::new(),
            backlog: Backlog::new(settings.max_files_per_batch),
        }
    }

    /// Whether the last batch left files waiting.
    pub fn has_more(&self) -> bool {
        self.backlog.has_more()
    }
}

impl ExternalInput {
    fn bring(
        &self,
        items: Option<&[Item]>,
        known: &[Column],
        queries: &dyn Queries,
        options: &RunOptions,
    ) -> Result<(Vec<Column>, Outcome)> {
        let Self { spec, source } = self;
        let scanner = Scanner { source, spec, condition: &Condition::default(), options };
        let (columns, outcome) = with_restarts(|learnt| {
            let mut request = scanner.request(learnt.columns.as_deref().unwrap_or(known));
            request.incremental = items.is_some();
            request.items = items.unwrap_or_default().to_vec();
            let (plan, scan) = scanner.plan(request)?;
            let columns: Vec<_> = plan.schema.fields().iter().map(|it| Column::of(it)).collect();
            let scanned = scan.read(&plan, |feed, _| match columns.is_empty() {
                true => Ok(()),
                false => queries.create_temporary_table(&spec.name, feed),
            })?;
            Ok((columns, scanned.outcome))
        })?;
        for warning in &outcome.warnings {
            tracing::warn!("{warning}");
        }
        Ok((columns, outcome))
    }
}

pub(crate) fn refusal(table: &str, reason: &str) -> Error {
    Error::configuration(format!(
        "`{table}` is unbounded, and this needs the end of its input: {reason}"
    ))
    .hint(
        "LOAD it into a table and query that, or only filter it, project it and join it to bounded \
         tables",
    )
}
