//! How far each table of a change feed has got: to its receipt's position, or by the feed's record
//! to a later one.

use loadline_model::Json;
use loadline_state::{Advance, FeedRecord, StreamId};
use serde_json::json;

use crate::definition::fingerprint;
use crate::journal::Journal;

/// The latest position that a stream is known to have reached from the `stored` one.
pub(super) fn reached<'a>(
    stream: &StreamId,
    stored: &'a Json,
    record: Option<&'a FeedRecord>,
) -> &'a Json {
    let from = origin(stream, stored);
    let advance = record.and_then(|it| it.advances.iter().find(|it| it.from == from));
    advance.map_or(stored, |it| &it.to)
}

pub(super) fn advance(stream: &StreamId, stored: &Json, to: &Json) -> Advance {
    Advance { from: origin(stream, stored), to: to.clone() }
}

/// Keeps the `earlier` advances that still hold, unless the record has later ones. Gives the position
/// of each stream that has one.
pub(super) fn complete(
    record: &mut FeedRecord,
    earlier: Option<&FeedRecord>,
    streams: &[StreamId],
    journal: &Journal<'_>,
) -> Vec<Json> {
    let mut positions = Vec::new();
    for stream in streams {
        let state = journal.latest(stream).and_then(|receipt| receipt.state.as_ref());
        let state = state.filter(|state| state.feed.as_ref() == Some(&record.name));
        let Some(stored) = state.and_then(|state| state.position.as_ref()) else { continue };
        let before = reached(stream, stored, earlier);
        if before != stored && reached(stream, stored, Some(record)) == stored {
            record.advances.push(advance(stream, stored, before));
        }
        positions.push(reached(stream, stored, Some(record)).clone());
    }
    positions
}

fn origin(stream: &StreamId, position: &Json) -> String {
    fingerprint(&json!([stream.key(), position]), "")
}
