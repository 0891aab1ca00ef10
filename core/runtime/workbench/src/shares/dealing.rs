//! Says which share each of some rows belongs to. The rows themselves travel as they were read.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use loadline_bridge::StoredTable;
use loadline_db::translate;
use loadline_engine::{Answer, Feed, Input, Question, RawRows, Staging};
use loadline_model::{Error, Filter, Result};
use loadline_plan::{Shape, SystemColumns};
use serde::{Deserialize, Serialize};

use super::extremes::Range;
use super::layout::{Layout, Reach};
use super::route::Route;
use crate::rules::{self, Failing};
use crate::scratch::{self, KEYS, ORDINAL};
use crate::{DuckDbWorkbench, shape, staging};

/// What some staged rows answer to a load's questions.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Survey {
    /// How many rows there are before the questions.
    pub staged: u64,
    /// How many are left afterwards.
    pub kept: u64,
    /// One for each question.
    pub answers: Vec<Answer>,
}

impl Survey {
    /// Asks the questions in turn.
    pub fn take(rows: &mut dyn RawRows<'_>, questions: &[Question]) -> Result<Self> {
        let staged = rows.row_count();
        let answers = questions.iter().map(|it| it.put_to(rows)).collect::<Result<_>>()?;
        Ok(Self { staged, kept: rows.row_count(), answers })
    }
}

/// What was found of some of a source's rows as they were dealt.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dealt {
    /// For each row in turn, its share. One that the load leaves out has none.
    #[serde(skip)]
    pub shares: Vec<Option<u32>>,
    /// See [`Survey`].
    pub survey: Survey,
    /// Their values in the column of [`Reach::Range`], if they have any.
    pub range: Option<Range>,
    /// Whether the shape gives keys that belong to other shares, as one with `unnest` may.
    pub is_astray: bool,
}

/// Deals rows among so many shares.
pub struct Dealer<'a> {
    /// The task's own.
    pub workbench: &'a DuckDbWorkbench,
    /// How many shares there are.
    pub share_count: u32,
    /// The share of the rows that have no route.
    pub own_share: u32,
}

impl Dealer<'_> {
    /// The feed has one split, of `row_count` rows.
    pub fn deal_rows(
        &self,
        staging: Staging<'_>,
        (feed, row_count): (Arc<Feed>, usize),
        filter: &Filter,
        questions: &[Question],
        layout: &Layout,
    ) -> Result<Dealt> {
        let DuckDbWorkbench { session, feed_table, link } = self.workbench;
        let mut staging = Staging { edit_tracking: None, may_pass_through: false, ..staging };
        staging.added.system = const { &SystemColumns::NONE };
        let shape = staging.shape;
        let input = Input::Feed(feed);
        let mut stage =
            staging::fill(session, feed_table, link.as_deref(), staging, input, filter)?;
        let survey = Survey::take(&mut stage, questions)?;
        let dealt = self.deal_table(&stage.table, row_count, shape, layout, false)?;
        Ok(Dealt { survey, ..dealt })
    }

    /// The same for a read of only some columns, which confirms the source's keys.
    pub fn deal_keys(
        &self,
        (feed, row_count): (Arc<Feed>, usize),
        shape: &Shape,
        layout: &Layout,
    ) -> Result<Dealt> {
        let DuckDbWorkbench { session, feed_table, .. } = self.workbench;
        let create = |rows: &str| {
            session.run(&format!("CREATE OR REPLACE TEMP TABLE {KEYS} AS FROM {rows}"))
        };
        feed_table.with(feed.clone(), |rows| {
            rules::with(session, &feed, rows, Failing::LeftOut, create)
        })?;
        let layout = Layout { reach: Reach::Everything, ..layout.clone() };
        self.deal_table(KEYS, row_count, shape, &layout, true)
    }

    /// For each of some rows that were read from a table, its share.
    pub fn deal_stored(
        &self,
        table: &StoredTable<'_>,
        batches: &[RecordBatch],
        route: &Route,
    ) -> Result<Vec<Option<u32>>> {
        let mut shares =
            vec![Some(self.own_share); batches.iter().map(RecordBatch::num_rows).sum()];
        if self.share_count > 1 && !route.is_free() && !batches.is_empty() {
            table.with_batches(batches, &route.columns, |rows| {
                self.assign(&route.hashed(ORDINAL, rows), &mut shares)
            })?;
        }
        Ok(shares)
    }

    fn deal_table(
        &self,
        table: &str,
        row_count: usize,
        shape: &Shape,
        layout: &Layout,
        is_partial: bool,
    ) -> Result<Dealt> {
        let (session, route) = (&self.workbench.session, &layout.route);
        let mut dealt = Dealt { shares: vec![None; row_count], ..Dealt::default() };
        let own = format!(
            "SELECT {ORDINAL} AS _loadline_kept, {} AS _loadline_hash FROM {table}",
            self.own_share
        );
        self.assign(&own, &mut dealt.shares)?;

        let is_routed = self.share_count > 1 && !route.is_free();
        if is_routed || matches!(layout.reach, Reach::Range(_)) {
            self.workbench.bring(&shape::subqueries(shape), &Filter::EVERYTHING)?;
            let unnumbered = format!("SELECT * EXCLUDE ({ORDINAL}) FROM {table}");
            let shaped = shape::query(session, shape, &unnumbered, is_partial)?;
            if let Reach::Range(column) = &layout.reach {
                let end = |end| session.extreme(end, &format!("({shaped})"), &column.name, "TRUE");
                let ends = end("min")?.zip(end("max")?);
                dealt.range = ends.map(|(least, greatest)| Range { least, greatest });
            }
            if is_routed {
                let numbered =
                    shape::numbered_query(session, shape, &format!("FROM {table}"), is_partial);
                let hashed = numbered.map(|rows| route.hashed(ORDINAL, &rows));
                let agrees = |hashed: &&String| {
                    shape.is_columnwise()
                        || self
                            .have_same_hashes(hashed, &route.hashed("0", &shaped))
                            .unwrap_or(false)
                };
                match hashed.as_ref().ok().filter(agrees) {
                    Some(hashed) => self.assign(hashed, &mut dealt.shares)?,
                    None => dealt.is_astray = true,
                }
            }
        }
        scratch::drop_tables(session)?;
        Ok(dealt)
    }

    /// Whether each numbered row has one hash, and those are the hashes of the rows as they will be
    /// shaped. An expression may be random, or may see the ordinal among all the columns.
    fn have_same_hashes(&self, numbered: &str, shaped: &str) -> Result<bool> {
        self.workbench.session.exists(&format!(
            "SELECT 1 FROM (
                SELECT count(*) AS given, count(DISTINCT _loadline_kept) AS ordinals,
                    sum(_loadline_hash) AS total FROM ({numbered})) a,
                (SELECT count(*) AS given, sum(_loadline_hash) AS total FROM ({shaped})) b
             WHERE a.given = a.ordinals AND a.given = b.given AND a.total IS NOT DISTINCT FROM b.total"
        ))
    }

    /// Gives the rows whose ordinals a query has the shares of their hashes.
    fn assign(&self, hashed: &str, shares: &mut [Option<u32>]) -> Result<()> {
        let query = format!(
            "SELECT _loadline_kept, CAST(_loadline_hash % {}::UBIGINT AS BIGINT) FROM ({hashed})",
            self.share_count
        );
        let mut statement = self.workbench.session.prepare(&query)?;
        for batch in statement.stream_arrow([]).map_err(translate)? {
            let batch = batch.map_err(translate)?;
            let [ordinals, own] =
                [0, 1].map(|it| batch.column(it).as_primitive::<Int64Type>().values());
            for (ordinal, share) in ordinals.iter().zip(own) {
                let row = shares.get_mut(*ordinal as usize);
                *row.ok_or_else(|| Error::internal("a row has no place"))? = Some(*share as u32);
            }
        }
        Ok(())
    }
}
