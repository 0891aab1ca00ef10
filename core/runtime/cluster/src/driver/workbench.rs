//! The engine's [`Workbench`] on a cluster.

use std::cell::RefCell;
use std::sync::Arc;

use loadline_bridge::Link;
use loadline_engine::{
    Alteration, Analysis, Condition, Feed, Forecast, Input, ItemColumn, Queries, RawRows, Rows,
    Staging, Workbench,
};
use loadline_model::{Cancellation, Column, Error, Filter, Rename, Result, TableName, Value};
use loadline_plan::{ExportFile, TimeVariable};
use loadline_state::StreamId;
use loadline_workbench::DuckDbWorkbench;
use loadline_workbench::shares::{Layout, ROW_HASHES, unsteady_call};

use super::jobs::Cluster;
use super::rows::{ClusterRows, reading_of};
use super::shares::Driver;
use super::stored;
use crate::messages::{Amendment, Load, OwnedLabel, OwnedStaging};

/// Has tasks do the work of loads. Users' SQL is DuckDB's, and runs on the driver.
pub struct ClusterWorkbench<'a> {
    driver: Driver<'a>,
    /// The external tables that have been brought to the driver, where no task can read them.
    temporary: RefCell<Vec<TableName>>,
}

impl<'a> ClusterWorkbench<'a> {
    /// The `local` workbench is the driver's own, on the same link.
    pub fn new(cluster: &'a Cluster, link: &'a Link, local: &'a DuckDbWorkbench) -> Self {
        Self { driver: Driver { cluster, link, local }, temporary: RefCell::default() }
    }

    fn amend(&self, table: &TableName, amendment: &Amendment) -> Result<()> {
        stored::amend(self.driver.cluster, self.driver.link, table, amendment)
    }

    fn refuse_temporary_lookups(&self, layout: &Layout) -> Result<()> {
        match layout.lookups.iter().find(|table| self.temporary.borrow().contains(table)) {
            Some(table) => Err(Error::configuration(format!(
                "on a cluster, a query on a stream cannot join the external table `{table}`"
            ))
            .hint("LOAD it into a table first, and join that")),
            None => Ok(()),
        }
    }
}

impl Workbench for ClusterWorkbench<'_> {
    fn is_distributed(&self) -> bool {
        true
    }

    fn stage<'a>(
        &'a self,
        mut staging: Staging<'a>,
        input: Input<'_>,
        filter: &Filter,
    ) -> Result<Box<dyn RawRows<'a> + 'a>> {
        let (Input::Feed(feed), Some(Forecast { questions, write })) =
            (&input, staging.forecast.take())
        else {
            tracing::warn!(
                "the query for `{}` runs on the driver, and not on the cluster",
                staging.table
            );
            return self.driver.local.stage(staging, input, filter);
        };
        let staging = OwnedStaging::of(staging);
        let layout =
            Layout::of(self.driver.local, staging.borrow(), feed.without_splits(), &write)?;
        self.refuse_temporary_lookups(&layout)?;
        let load = Load { reading: reading_of(feed), staging, filter: filter.clone(), questions };
        Ok(Box::new(ClusterRows::stage(self.driver, load, layout, feed.clone(), write)?))
    }

    fn alter(&self, alteration: &Alteration<'_>) -> Result<()> {
        let amendment = Amendment::Alter {
            target: alteration.target.clone(),
            columns: alteration.columns.clone(),
            label: alteration.label.map(OwnedLabel::of),
            key: alteration.mask_key.clone(),
        };
        self.amend(alteration.table, &amendment)
    }

    fn greatest(&self, table: &TableName, column: &str, filter: &Filter) -> Result<Option<String>> {
        self.driver.local.greatest(table, column, filter)
    }

    fn count(&self, table: &TableName, filter: &Filter) -> Result<u64> {
        self.driver.local.count(table, filter)
    }

    fn count_repeated(
        &self,
        table: &TableName,
        columns: &[String],
        filter: &Filter,
    ) -> Result<u64> {
        self.driver.local.count_repeated(table, columns, filter)
    }

    fn forget_items(&self, stream: &StreamId, ids: Option<&[&str]>) -> Result<()> {
        if ids.is_some_and(<[_]>::is_empty) {
            return Ok(());
        }
        let ids = ids.map(|ids| ids.iter().map(ToString::to_string).collect());
        self.amend(
            &TableName::reserved(ROW_HASHES),
            &Amendment::Forget { stream: stream.clone(), ids },
        )
    }

    fn rename_items(
        &self,
        stream: &StreamId,
        renames: &[Rename],
        column: Option<&ItemColumn<'_>>,
    ) -> Result<()> {
        let amendment = Amendment::Rename {
            stream: stream.clone(),
            renames: renames.to_vec(),
            column: column.map(|column| column.name.clone()),
            label: column.and_then(|column| column.label).map(OwnedLabel::of),
        };
        self.amend(&TableName::reserved(ROW_HASHES), &amendment)?;
        column.map_or(Ok(()), |_| self.amend(&stream.target, &amendment))
    }
}

impl Queries for ClusterWorkbench<'_> {
    fn analyse(&self, query: &str) -> Result<Analysis> {
        self.driver.local.analyse(query)
    }

    /// A late task would move the watermark past rows that an early one had left out.
    fn read_condition(&self, text: &str) -> Result<Condition> {
        let condition = self.driver.local.read_condition(text)?;
        let Some(function) = unsteady_call(self.driver.local, text)? else { return Ok(condition) };
        Err(Error::configuration(format!(
            "on a cluster, `where` cannot use `{function}`, since each task would get its own value"
        ))
        .hint("write the value into the condition, as a pipeline's variable can"))
    }

    fn describe(&self, query: &str) -> Result<Vec<Column>> {
        self.driver.local.describe(query)
    }

    fn why_unstreamable(&self, query: &str, table: &str) -> Result<Option<String>> {
        self.driver.local.why_unstreamable(query, table)
    }

    fn set_variable(&self, variable: TimeVariable, value: Option<&Value>) -> Result<()> {
        self.driver.local.set_variable(variable, value)
    }

    fn create_temporary_table(&self, name: &str, feed: Arc<Feed>) -> Result<()> {
        self.temporary.borrow_mut().push(TableName::new(None, name)?);
        self.driver.local.create_temporary_table(name, feed)
    }

    fn read(
        &self,
        query: &str,
        cancellation: &Cancellation,
        read: &mut dyn FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<()> {
        warn_of_export();
        self.driver.local.read(query, cancellation, read)
    }

    fn export(&self, query: &str, file: &ExportFile, cancellation: &Cancellation) -> Result<u64> {
        warn_of_export();
        self.driver.local.export(query, file, cancellation)
    }
}

fn warn_of_export() {
    tracing::warn!("an export runs on the driver, and not on the cluster");
}
