//! A load's rows once they have been dealt, and the jobs of the shares that write them.

use std::collections::BTreeSet;
use std::sync::Arc;

use loadline_bridge::Link;
use loadline_engine::{Feed, Write};
use loadline_model::{Error, Filter, Result};
use loadline_workbench::DuckDbWorkbench;
use loadline_workbench::shares::{Dealt, Layout, Range, Reach, Survey};

use super::changes::{Settled, settle};
use super::jobs::{Cluster, Order, Shuffle};
use super::stored::{self, Gathered};
use crate::messages::{
    Confirmation, DealtRows, DealtSplits, Load, Sent, SpooledSplit, Stop, Task, Work, Writing,
};

/// What the driver runs jobs with.
#[derive(Clone, Copy)]
pub(super) struct Driver<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) link: &'a Link,
    /// It never has a load's rows.
    pub(super) local: &'a DuckDbWorkbench,
}

pub(super) struct Shares<'a> {
    driver: Driver<'a>,
    load: Load,
    layout: Layout,
    count: u32,
    /// The rows, and then any keys, each with the feed that keeps its scan open.
    dealt: Vec<(Shuffle, Arc<Feed>)>,
    /// The stored rows that the write is expected to ask for.
    scope: Filter,
    gathered: Option<Gathered>,
}

impl<'a> Shares<'a> {
    /// Reads the feed's splits. Also gives what each portion of the rows has answered.
    pub(super) fn deal(
        driver: Driver<'a>,
        load: Load,
        layout: Layout,
        feed: Arc<Feed>,
    ) -> Result<(Self, Vec<Survey>)> {
        let staging = load.staging.borrow();
        let count = match (&layout.obstacle, staging.placement.joined()) {
            (Some(obstacle), _) => one_share(&load, obstacle),
            (None, joined) => {
                let stored = joined
                    .map(|_| stored::fragments(driver.link, staging.table, &Filter::EVERYTHING));
                driver
                    .cluster
                    .sizing()
                    .share_count(feed.splits(), &stored.transpose()?.unwrap_or_default())
            }
        };
        let rows = DealtRows::Load(Box::new(load.clone()));
        let (dealt, scope) = (Vec::new(), Filter::EVERYTHING);
        let mut shares = Self { driver, load, layout, count, dealt, scope, gathered: None };
        let portions = shares.deal_feed("read the source", rows, feed)?;
        shares.scope = match &shares.layout.reach {
            Reach::Nothing => Filter::any([]),
            Reach::Range(column) => {
                let ranges: Vec<_> = portions.iter().flat_map(|portion| &portion.range).collect();
                Range::spanning(driver.local, column, &ranges)?
            }
            Reach::Everything => Filter::EVERYTHING,
        };
        Ok((shares, portions.into_iter().map(|portion| portion.survey).collect()))
    }

    /// Reads the scan that confirms the source's keys.
    pub(super) fn deal_keys(&mut self, confirmation: &Confirmation, feed: Arc<Feed>) -> Result<()> {
        let rows =
            DealtRows::Keys(Box::new(confirmation.keys.clone()), self.load.staging.shape.clone());
        self.deal_feed("read the source's keys", rows, feed).map(drop)
    }

    fn deal_feed(&mut self, what: &str, rows: DealtRows, feed: Arc<Feed>) -> Result<Vec<Dealt>> {
        let cluster = self.driver.cluster;
        let done = cluster.run::<DealtSplits>(Order {
            description: format!("{}: {what}", self.load.staging.table),
            work: Work::Deal {
                rows: Box::new(rows),
                layout: self.layout.clone(),
                share_count: self.count,
            },
            tasks: &cluster.sizing().tasks_of_splits(feed.splits()),
            inputs: spool_of(&feed),
            outputs: self.count,
        });
        let (tasks, shuffle) = done.map_err(|stop| stop_feed(&feed, stop))?;
        let mut all = Vec::new();
        for DealtSplits { ending, portions } in tasks {
            feed.absorb(ending)?;
            all.extend(portions);
        }
        if all.iter().any(|portion| portion.is_astray) {
            self.count = one_share(&self.load, "its SQL gives a row several keys, or a random one");
        }
        self.dealt.push((shuffle, feed));
        Ok(all)
    }

    /// Has the shares stage their rows, confirm the missing keys, and make the write if there is one.
    pub(super) fn run(
        &mut self,
        confirmation: Option<&Confirmation>,
        write: Option<&Write>,
    ) -> Result<Settled<'a>> {
        let infers_deletes =
            matches!(write, Some(Write::Merge(it) | Write::History(it)) if it.deletes.is_some());
        if infers_deletes || confirmation.is_some() {
            self.scope = Filter::EVERYTHING;
        }
        if let Some(settled) = self.run_once(confirmation, write)? {
            return Ok(settled);
        }
        self.scope = Filter::EVERYTHING;
        self.gathered = None;
        let settled = self.run_once(confirmation, write)?;
        settled
            .ok_or_else(|| Error::internal("a share lacks stored rows, though all were gathered"))
    }

    fn run_once(
        &mut self,
        confirmation: Option<&Confirmation>,
        write: Option<&Write>,
    ) -> Result<Option<Settled<'a>>> {
        let Driver { cluster, link, .. } = self.driver;
        let (staging, reread_items) = (self.load.staging.borrow(), self.reread_items());
        let gathered = match &mut self.gathered {
            Some(gathered) => gathered,
            none => {
                let tables = stored::tables_of(link, &staging, &self.layout.route, &self.scope)?;
                none.insert(stored::gather(cluster, link, tables, self.count)?)
            }
        };
        let dealt = self.dealt.iter().map(|(shuffle, _)| shuffle);
        let inputs: Vec<_> = dealt.chain(&gathered.rows).map(|shuffle| shuffle.sent).collect();
        let tasks: Vec<_> =
            (0..self.count).map(|number| Task { number, ..Task::default() }).collect();
        let what =
            if write.is_some() { "write the rows" } else { "look for rows that have returned" };
        let order = |assumptions| Order {
            description: format!("{}: {what}", staging.table),
            work: Work::Write(Box::new(Writing {
                load: self.load.clone(),
                is_dealt: true,
                reread_items: reread_items.clone(),
                confirmation: confirmation.cloned(),
                write: write.cloned(),
                tables: gathered.tables.clone(),
                assumptions,
            })),
            tasks: &tasks,
            inputs: inputs.clone(),
            outputs: gathered.tasks.len() as u32,
        };
        Ok(settle(cluster, link, order)?)
    }

    /// Has the edits of a write made.
    pub(super) fn rewrite(&mut self, settled: &mut Settled<'_>) -> Result<()> {
        let gathered = self.gathered.take();
        gathered.map_or(Ok(()), |gathered| stored::rewrite(self.driver.cluster, gathered, settled))
    }

    fn reread_items(&self) -> Vec<String> {
        let tracking = self.load.staging.borrow().edit_tracking;
        let feed = self.dealt.first().filter(|_| tracking.is_some_and(|it| it.has_known_items));
        let splits = feed.iter().flat_map(|(_, feed)| feed.splits()).filter(|split| !split.is_new);
        let items: BTreeSet<_> = splits.filter_map(|split| split.item.clone()).collect();
        items.into_iter().collect()
    }
}

fn one_share(load: &Load, reason: &str) -> u32 {
    tracing::warn!("one task writes all the rows of `{}`, since {reason}", load.staging.table);
    1
}

/// The frames that have a feed's rows, if one task had to read them all.
pub(super) fn spool_of(feed: &Feed) -> Vec<Sent> {
    Vec::from_iter(feed.splits().first().and_then(SpooledSplit::of).map(|split| split.frames))
}

/// The engine learns from the feed why a scan has stopped, and hides the values that it must.
pub(super) fn stop_feed(feed: &Feed, stop: Stop) -> Error {
    match stop {
        Stop::Scan(ending) => feed
            .absorb(ending)
            .err()
            .unwrap_or_else(|| Error::internal("a scan that ended has stopped")),
        Stop::Failed(error) => error,
    }
}
