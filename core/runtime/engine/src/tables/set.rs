//! What a run knows of a set as a whole, and what that means beside the stored state.

use std::sync::Arc;

use loadline_model::{Column, Connector, Error, FoundTable, Result, TableName};
use loadline_plan::{TablePattern, TableSet};
use loadline_state::{Listing, Receipt, StreamState};
use serde_json::json;

use crate::definition::fingerprint;
use crate::journal::Journal;
use crate::ports::destination::Destination;

pub(crate) struct PreparedSet {
    pub(crate) set: TableSet,
    /// Its connector, once the plan is prepared.
    pub(crate) plugin: Option<Arc<dyn Connector>>,
    id: String,
    /// The names of all the tables that were listed, chosen or not.
    pub(super) found: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(super) unused: Vec<UnusedSetting>,
    /// Why its tables could not be listed.
    pub(crate) failure: Option<Error>,
}

/// A setting that none of its tables can take.
pub(super) struct UnusedSetting {
    /// The column that they lack, if that is why.
    pub(super) column: Option<String>,
    pub(super) targets: Vec<TableName>,
    pub(super) error: Error,
}

pub(super) fn full_name(table: &FoundTable) -> String {
    match table.schema.as_ref().or(table.default_schema.as_ref()) {
        Some(schema) => format!("{schema}.{}", table.name),
        None => table.name.clone(),
    }
}

/// The sets of `--tables` share a pipeline and have no names, so their parameters tell them apart.
pub(crate) fn set_id(set: &TableSet) -> String {
    match set.is_from_flag {
        true => fingerprint(&json!([set.source.connector, set.source.params.redacted()]), ""),
        false => json!([set.source.name, set.schema]).to_string(),
    }
}

impl PreparedSet {
    pub(super) fn new(set: &TableSet) -> Self {
        let (found, warnings, unused) = Default::default();
        Self {
            set: set.clone(),
            plugin: None,
            id: set_id(set),
            found,
            warnings,
            unused,
            failure: None,
        }
    }

    /// A column that was never there is misspelt, and stops the run. One that a table has lost is a
    /// matter for that table's load alone.
    pub(crate) fn refuse_misspelt(&self, pipeline: &str, journal: &Journal<'_>) -> Result<()> {
        let has_had = |receipt: &Receipt, state: &StreamState, name: &str| {
            let target = || journal.destination().target(&receipt.stream().target).ok().flatten();
            Column::find(&state.source_columns(), name).is_some()
                || state.hides(name)
                || target().is_some_and(|it| Column::find(&it.columns, name).is_some())
        };
        let was_there = |unused: &&UnusedSetting| {
            let names = || unused.column.iter().flat_map(|it| it.split(", "));
            journal.receipts().iter().any(|receipt| {
                let stream = receipt.stream();
                let state = receipt.state.as_ref().filter(|_| {
                    stream.pipeline == pipeline && unused.targets.contains(&stream.target)
                });
                state.is_some_and(|state| names().all(|name| has_had(receipt, state, name)))
            })
        };
        self.unused.iter().find(|it| !was_there(it)).map_or(Ok(()), |it| Err(it.error.clone()))
    }

    /// The pattern that chooses a listed table, or leaves it out.
    pub(crate) fn last_word(&self, name: &str) -> Option<&TablePattern> {
        let (schema, table) = name.split_once('.').map_or((None, name), |it| (Some(it.0), it.1));
        self.set.patterns.iter().filter(|it| it.matches(schema, table)).max_by_key(|it| it.rank())
    }

    /// The receipts of the tables that it has loaded before, and that its patterns still choose.
    pub(crate) fn loaded<'a>(
        &'a self,
        pipeline: &'a str,
        receipts: &'a [Receipt],
    ) -> impl Iterator<Item = (&'a Receipt, &'a Listing)> {
        let is_chosen = |name: &str| self.last_word(name).is_some_and(|it| it.params.is_some());
        receipts
            .iter()
            .filter(move |receipt| receipt.stream().pipeline == pipeline)
            .filter_map(|receipt| Some((receipt, receipt.state.as_ref()?.listing.as_ref()?)))
            .filter(move |(_, listing)| listing.set == self.id && is_chosen(&listing.table))
    }

    /// A warning for each table that has gone from the source, for as long as its target stands.
    pub(crate) fn warn_of_gone(
        &self,
        pipeline: &str,
        receipts: &[Receipt],
        destination: &dyn Destination,
    ) -> Vec<String> {
        let gone =
            self.loaded(pipeline, receipts).filter(|(_, it)| !self.found.contains(&it.table));
        gone.filter_map(|(receipt, listing)| {
            let target = &receipt.stream().target;
            destination.target(target).ok()??;
            Some(format!(
                "the table `{}` has gone from the source; `{target}` keeps its rows until you drop it",
                listing.table
            ))
        })
        .collect()
    }
}
