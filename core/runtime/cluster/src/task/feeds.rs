//! The rows that a task stages, as the engine's [`Feed`], wherever they come from.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_engine::{Ending, Feed, Recipe, feed_of_splits};
use loadline_model::{
    Error, Json, Result, Scan, ScanPlan, ScanRequest, Source, Split, SplitReader, Step,
};

use super::context::Context;
use crate::frames::{Frame, Label};
use crate::messages::{Reading, SpooledSplit, Stop};

type Steps = Box<dyn Iterator<Item = Result<Step>> + Send>;

/// The task's own splits.
pub(super) fn of_splits(context: &Context<'_>, reading: &Reading) -> Result<Arc<Feed>> {
    let Reading { recipe, schema } = reading;
    let splits = context.task.splits.clone();
    if splits.first().and_then(SpooledSplit::of).is_none() {
        let connector = context.surroundings.connectors.connector(&recipe.connector)?;
        let source = connector.source(&recipe.params)?.into();
        return feed_of_splits(
            source,
            schema.0.clone(),
            splits,
            recipe.clone(),
            context.cancellation(),
        );
    }
    let with_frames = |split: Split| {
        let own = SpooledSplit::of(&split).map(|it| it.split);
        let is_own =
            |label: &Label| matches!(label, Label::Spooled { split, .. } if Some(*split) == own);
        (split, steps_of(context.inbox.frames(is_own)))
    };
    replay(context, &schema.0, recipe, splits.into_iter().map(with_frames).collect())
}

/// The rows that the task was dealt, in the source's order. The `reread_items` get empty splits.
pub(super) fn of_share(
    context: &Context<'_>,
    reading: &Reading,
    reread_items: &[String],
) -> Result<Arc<Feed>> {
    let split = |item: Option<&String>, is_new| {
        let mut split = Split::default();
        split.item = item.cloned();
        split.is_new = is_new;
        split
    };
    let frames = context.inbox.frames(|label| matches!(label, Label::Rows { .. }));
    let mut splits = Vec::new();
    for run in frames.chunk_by(|a, b| a.label == b.label) {
        if let Label::Rows { item, is_new } = &run[0].label {
            splits.push((split(item.as_ref(), *is_new), steps_of(run.to_vec())));
        }
    }
    splits.extend(reread_items.iter().map(|id| (split(Some(id), false), steps_of(Vec::new()))));
    replay(context, &reading.schema.0, &reading.recipe, splits)
}

/// The source's keys that the task was dealt.
pub(super) fn of_keys(context: &Context<'_>, reading: &Reading) -> Result<Arc<Feed>> {
    let steps = steps_of(context.inbox.frames(|label| *label == Label::Keys));
    replay(context, &reading.schema.0, &reading.recipe, vec![(Split::default(), steps)])
}

/// One split of these batches.
pub(super) fn of_batches(
    context: &Context<'_>,
    schema: &SchemaRef,
    recipe: &Recipe,
    batches: Vec<RecordBatch>,
) -> Result<Arc<Feed>> {
    let steps = Box::new(batches.into_iter().map(|batch| Ok(Step::Batch(batch))));
    replay(context, schema, recipe, vec![(Split::default(), steps)])
}

/// Gives what was made of a feed only if the feed was read to its end. DuckDB's own error would not
/// say why it was not.
pub(super) fn close<T>(feed: &Feed, consumed: Result<T>) -> Result<(T, Ending), Stop> {
    match (feed.close(), consumed) {
        (ending @ Ending::Complete { .. }, Ok(consumed)) => Ok((consumed, ending)),
        (Ending::Complete { .. } | Ending::Abandoned, Err(error)) => Err(error.into()),
        (ending, _) => Err(Stop::Scan(ending)),
    }
}

fn steps_of(frames: Vec<Frame>) -> Steps {
    Box::new(frames.into_iter().map(|frame| match frame.label {
        Label::Spooled { rejected, .. } if !rejected.is_empty() => Ok(Step::Rejected(rejected)),
        _ => frame.rows().map(Step::Batch),
    }))
}

fn replay(
    context: &Context<'_>,
    schema: &SchemaRef,
    recipe: &Recipe,
    splits: Vec<(Split, Steps)>,
) -> Result<Arc<Feed>> {
    let (mut splits, steps): (Vec<_>, Vec<_>) =
        splits.into_iter().map(|(it, steps)| (it, Some(steps))).unzip();
    for (place, split) in splits.iter_mut().enumerate() {
        split.data = place.into();
    }
    let source = Arc::new(Replay(Mutex::new(steps)));
    feed_of_splits(source, schema.clone(), splits, recipe.clone(), context.cancellation())
}

/// A source whose rows are at hand. A split's data is its place among them.
struct Replay(Mutex<Vec<Option<Steps>>>);

impl Source for Replay {
    fn identity(&self) -> Result<String> {
        Ok(String::new())
    }

    fn plan(&self, _request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        Err(Error::internal("the rows have been planned already"))
    }

    fn open_split(&self, split: &Split, _schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let steps = split.data.as_u64().and_then(|place| all.get_mut(place as usize)?.take());
        Ok(Box::new(Reader(steps.ok_or_else(|| Error::internal("a split was opened twice"))?)))
    }
}

struct Reader(Steps);

impl SplitReader for Reader {
    fn next(&mut self) -> Result<Step> {
        self.0.next().unwrap_or(Ok(Step::End(Json::Null)))
    }
}
