//! A load's staged rows as the engine sees them, while they lie with the tasks.

use std::sync::Arc;

use loadline_bridge::StoredTable;
use loadline_engine::{
    Answer, Comparing, Differences, Feed, MissingRows, Question, RawRows, ReturnedRows, ShapedRows,
    Surveyed, Write, Written,
};
use loadline_model::{Column, Error, Filter, RejectedRow, Result};
use loadline_workbench::shares::{Layout, Reach, Survey, greatest_of, least_of};

use super::changes::{Settled, settle};
use super::jobs::Order;
use super::shares::{Driver, Shares, spool_of, stop_feed};
use super::stored;
use crate::messages::{Confirmation, Load, PortableSchema, Reading, Work, Writing};

pub(super) struct ClusterRows<'a> {
    driver: Driver<'a>,
    load: Load,
    place: Place<'a>,
    /// What all the rows together have answered.
    survey: Survey,
    has_discarded: bool,
    missing: Option<MissingRows>,
    confirmation: Option<Confirmation>,
}

enum Place<'a> {
    /// The tasks that read them have made this write, since it compares no rows.
    Written(Box<Write>, Box<Settled<'a>>),
    Dealt(Box<Shares<'a>>),
}

pub(super) fn reading_of(feed: &Feed) -> Reading {
    Reading { recipe: feed.recipe().clone(), schema: PortableSchema(feed.schema().clone()) }
}

impl<'a> ClusterRows<'a> {
    pub(super) fn stage(
        driver: Driver<'a>,
        load: Load,
        layout: Layout,
        feed: Arc<Feed>,
        write: Write,
    ) -> Result<Self> {
        let is_free =
            layout.obstacle.is_none() && layout.route.is_free() && layout.reach == Reach::Nothing;
        let written =
            if is_free { write_at_once(driver, &load, &layout, &feed, &write)? } else { None };
        let (place, surveys) = match written {
            Some(mut settled) => {
                let mut surveys = Vec::new();
                for task in &mut settled.tasks {
                    task.ending.take().map_or(Ok(()), |ending| feed.absorb(ending))?;
                    surveys.push(std::mem::take(&mut task.survey));
                }
                (Place::Written(Box::new(write), Box::new(settled)), surveys)
            }
            None => {
                let (shares, surveys) = Shares::deal(driver, load.clone(), layout, feed)?;
                (Place::Dealt(Box::new(shares)), surveys)
            }
        };
        let survey = combine(driver, &load.questions, &surveys)?;
        Ok(Self {
            driver,
            load,
            place,
            survey,
            has_discarded: false,
            missing: None,
            confirmation: None,
        })
    }

    fn answer(&self, question: &Question) -> Result<&Answer> {
        let place = self.load.questions.iter().position(|asked| asked == question);
        place.map(|place| &self.survey.answers[place]).ok_or_else(was_not_foreseen)
    }

    fn counted(&self, question: &Question) -> Result<u64> {
        match self.answer(question)? {
            Answer::Count(count) => Ok(*count),
            Answer::Tuple(_) => Err(was_not_foreseen()),
        }
    }
}

/// `None` if the write needs stored rows after all, as it does to widen a column.
fn write_at_once<'a>(
    driver: Driver<'a>,
    load: &Load,
    layout: &Layout,
    feed: &Feed,
    write: &Write,
) -> Result<Option<Settled<'a>>> {
    let Driver { cluster, link, .. } = driver;
    let tables = stored::tables_of(link, &load.staging.borrow(), &layout.route, &Filter::any([]))?;
    let tasks = cluster.sizing().tasks_of_splits(feed.splits());
    let order = |assumptions| Order {
        description: format!("{}: read the source and write the rows", load.staging.table),
        work: Work::Write(Box::new(Writing {
            load: load.clone(),
            is_dealt: false,
            reread_items: Vec::new(),
            confirmation: None,
            write: Some(write.clone()),
            tables: tables.clone(),
            assumptions,
        })),
        tasks: &tasks,
        inputs: spool_of(feed),
        outputs: 0,
    };
    settle(cluster, link, order).map_err(|stop| stop_feed(feed, stop))
}

fn combine(driver: Driver<'_>, questions: &[Question], parts: &[Survey]) -> Result<Survey> {
    let answer = |(place, question): (usize, &Question)| {
        let (mut count, mut tuples) = (0, Vec::new());
        for part in parts {
            match &part.answers[place] {
                Answer::Count(own) => count += own,
                Answer::Tuple(own) => tuples.extend(own.clone()),
            }
        }
        match question {
            Question::Count(_) | Question::Discard(_) => Ok(Answer::Count(count)),
            Question::Greatest(columns, _) => {
                greatest_of(driver.local, columns, tuples.into_iter()).map(Answer::Tuple)
            }
        }
    };
    Ok(Survey {
        staged: parts.iter().map(|part| part.staged).sum(),
        kept: parts.iter().map(|part| part.kept).sum(),
        answers: questions.iter().enumerate().map(answer).collect::<Result<_>>()?,
    })
}

fn was_not_foreseen() -> Error {
    Error::internal("the cluster was not told of this before it read the rows")
}

impl Surveyed for ClusterRows<'_> {
    fn count(&self, filter: &Filter) -> Result<u64> {
        self.counted(&Question::Count(filter.clone()))
    }

    fn discard(&mut self, filter: &Filter) -> Result<u64> {
        self.has_discarded = true;
        self.counted(&Question::Discard(filter.clone()))
    }

    fn greatest(&self, columns: &[Column], filter: &Filter) -> Result<Option<Vec<String>>> {
        match self.answer(&Question::Greatest(columns.to_vec(), filter.clone()))? {
            Answer::Tuple(tuple) => Ok(tuple.clone()),
            Answer::Count(_) => Err(was_not_foreseen()),
        }
    }
}

impl<'a> RawRows<'a> for ClusterRows<'a> {
    fn row_count(&self) -> u64 {
        if self.has_discarded { self.survey.kept } else { self.survey.staged }
    }

    /// Rows with a key always meet in a share.
    fn has_passed_repeated_keys(&self) -> Result<bool> {
        Ok(false)
    }

    /// Delta holds every text. A destination that does not fails the write.
    fn take_unstorable(&mut self, _limit: usize) -> Result<Vec<RejectedRow>> {
        Ok(Vec::new())
    }

    fn compare(self: Box<Self>, _comparing: &Comparing) -> Result<Box<dyn Differences + 'a>> {
        Err(was_not_foreseen())
    }

    /// The shares do it when they write, and warn then.
    fn shape(self: Box<Self>, _warnings: &mut Vec<String>) -> Result<Box<dyn ShapedRows + 'a>> {
        Ok(self)
    }
}

impl ShapedRows for ClusterRows<'_> {
    /// To count them would cost as much as the write, and more than the read of the keys that follows.
    fn list_missing_keys(&mut self, rows: &MissingRows) -> Result<bool> {
        self.missing = Some(rows.clone());
        Ok(self.load.staging.borrow().placement.joined().is_some_and(|target| target.has_rows))
    }

    fn unlist_present_keys(
        &mut self,
        source_rows: Arc<Feed>,
        returned: Option<&ReturnedRows>,
    ) -> Result<Option<String>> {
        let (Place::Dealt(shares), Some(missing)) = (&mut self.place, self.missing.take()) else {
            return Err(was_not_foreseen());
        };
        let keys = reading_of(&source_rows);
        let confirmation = self.confirmation.insert(Confirmation { missing, keys, returned: None });
        shares.deal_keys(confirmation, source_rows.clone())?;
        let Some(returned) = returned else { return Ok(None) };

        let seeking = Confirmation { returned: Some(returned.clone()), ..confirmation.clone() };
        let found = shares.run(Some(&seeking), None)?.tasks.into_iter();
        let least = found.filter_map(|task| Some(vec![task.least_returned?]));
        let given: Vec<_> = source_rows.ruled_fields().iter().map(|it| Column::of(it)).collect();
        let cursor = Column::find(&given, &returned.cursor).ok_or_else(was_not_foreseen)?;
        Ok(least_of(self.driver.local, std::slice::from_ref(cursor), least)?.map(|it| it.concat()))
    }

    fn write(self: Box<Self>, write: &Write) -> Result<Written> {
        let Settled { tasks, changes, .. } = match self.place {
            Place::Written(made, settled) if *made == *write => *settled,
            Place::Written(..) => return Err(was_not_foreseen()),
            Place::Dealt(mut shares) => {
                let mut settled = shares.run(self.confirmation.as_ref(), Some(write))?;
                shares.rewrite(&mut settled)?;
                settled
            }
        };
        changes.apply()?;
        let mut written = Written::default();
        for task in tasks {
            written.add(task.written);
        }
        let target = StoredTable::describe(self.driver.link, &self.load.staging.table)?;
        written.has_rows = target.map_or(Ok(false), |it| it.target().map(|it| it.has_rows))?;
        Ok(written)
    }
}
