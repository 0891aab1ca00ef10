//! External tables in queries. DuckDB never reads their files: their rows are brought to it.

use std::collections::HashMap;
use std::sync::Arc;

use loadline_dataset::ExternalTable;
use loadline_model::{Column, Error, Item, Result, Source, TableName};
use loadline_plan::{Origin, Settings, SourceSpec};

use crate::backlog::{Backlog, Blame};
use crate::scan::{self, Planned, with_restarts};
use crate::{Connectors, Destination, RunOptions, items};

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
    pub fn find(
        query: &str,
        destination: &dyn Destination,
        connectors: &dyn Connectors,
    ) -> Result<Self> {
        Self::among(query, &destination.external_tables()?, &[], destination, connectors)
    }

    /// A real table wins over an external one of its name, and so does one that is `to_be_made`.
    pub(crate) fn among(
        query: &str,
        tables: &[ExternalTable],
        to_be_made: &[&TableName],
        destination: &dyn Destination,
        connectors: &dyn Connectors,
    ) -> Result<Self> {
        let mut inputs = Self::default();
        let read = if tables.is_empty() { Vec::new() } else { destination.analyse(query)?.tables };
        for table in tables {
            let name = TableName::new(None, &table.schema.name)?;
            if !read.contains(&name)
                || to_be_made.contains(&&name)
                || !destination.target(&name).is_ok_and(|real| real.is_none())
            {
                continue;
            }
            let spec = SourceSpec::of_table(table, Origin::default())?;
            let input = ExternalInput {
                source: connectors.connector(&spec.connector)?.source(&spec.params)?.into(),
                spec,
            };
            if !table.config.unbounded {
                inputs.bounded.push(input);
            } else if inputs.unbounded.replace(input).is_some() {
                return Err(refusal(name.table(), "it reads another unbounded table too"));
            } else if let Some(reason) = destination.why_unstreamable(query, name.table())? {
                return Err(refusal(name.table(), &reason));
            }
        }
        Ok(inputs)
    }

    /// Makes the bounded tables readable, whole.
    pub(crate) fn bring_bounded(
        &self,
        destination: &dyn Destination,
        options: &RunOptions,
    ) -> Result<()> {
        self.bounded
            .iter()
            .try_for_each(|input| input.bring(None, &[], destination, options).map(drop))
    }

    /// Makes the tables readable, with what has arrived so far.
    pub fn bring(&self, destination: &dyn Destination, options: &RunOptions) -> Result<()> {
        self.bring_bounded(destination, options)?;
        let Some(input) = &self.unbounded else { return Ok(()) };
        // Read as items, a file that is half written waits. A whole read fails, and says why.
        let listed = items::list(input.source.as_ref())?;
        let (columns, _) = input.bring(Some(&listed), &[], destination, options)?;
        if columns.is_empty() {
            input.bring(None, &[], destination, options)?;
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
        destination: &dyn Destination,
        options: &RunOptions,
    ) -> Result<bool> {
        let Some(input) = &self.unbounded else { return Ok(false) };
        let listed = items::list(input.source.as_ref())?;
        let mut fresh = items::fresh(&listed, &tail.seen);
        tail.backlog.choose(&listed, &mut fresh, true);
        if fresh.is_empty() {
            return Ok(false);
        }
        match input.bring(Some(&fresh), &tail.columns, destination, options) {
            Ok((columns, outcome)) => {
                tail.backlog.succeeded(&outcome);
                tail.seen
                    .extend(outcome.items_consumed.into_iter().map(|item| (item.id.clone(), item)));
                if columns.is_empty() {
                    return Ok(false);
                }
                tail.columns = columns;
                self.bring_bounded(destination, options).map(|()| true)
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
        destination: &dyn Destination,
        options: &RunOptions,
    ) -> Result<(Vec<Column>, loadline_model::Outcome)> {
        let SourceSpec { name, settings, .. } = &self.spec;
        let brought = with_restarts(known.to_vec(), |known| {
            let mut request = scan::request(settings, known, options);
            (request.incremental, request.items) =
                (items.is_some(), items.unwrap_or_default().to_vec());
            let mut planned = Planned::of(self.source.as_ref(), request)?;
            let columns: Vec<_> =
                planned.plan.schema.fields().iter().map(|field| Column::of(field)).collect();
            let hold = |feed, _: &_| {
                if columns.is_empty() { Ok(()) } else { destination.hold(name, feed) }
            };
            Ok(planned
                .read_from(&self.source, settings, options, hold)?
                .map(|read| (columns, read.outcome)))
        });
        brought.inspect(|(_, outcome)| {
            outcome.warnings.iter().for_each(|warning| tracing::warn!("{warning}"))
        })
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
