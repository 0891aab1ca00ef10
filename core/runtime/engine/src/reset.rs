//! Lowers watermarks on request. A reset is a receipt too, so a crash cannot half apply it.

use chrono::{Days, Utc};
use loadline_model::destination::Feature;
use loadline_model::{Cancellation, Error, Result, TableName, TimeZone, Value, same_name};
use loadline_plan::DEFAULT_MAX_RETRIES;
use loadline_state::{EventKind, Receipt, Selector, StreamState, Watermark};

use crate::clock::Clock;
use crate::journal::{Journal, Settled, new_event, random_id};
use crate::ports::destination::{Commit, LedgerChange, StreamCommit};
use crate::ports::workbench::Backend;
use crate::source::restart::{Restart, with_restarts};

/// Which watermarks to reset, and to what.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Reset {
    /// The streams.
    pub selector: Selector,
    /// Only this column of a cursor.
    pub cursor_field: Option<String>,
    /// The new value, or for a cursor of several columns one for each, between commas.
    /// With none, the next run reads everything.
    pub to: Option<String>,
}

/// Resets the selected streams, together if the destination can, and gives their new receipts.
pub fn reset(
    request: &Reset,
    backend: Backend<'_>,
    journal: &mut Journal<'_>,
) -> Result<Vec<Receipt>> {
    if !backend.destination.has(Feature::CommitPerTable) {
        return reset_together(request, None, backend, journal);
    }
    // A stream that cannot be reset fails here, before any other has been.
    let mut targets = Vec::new();
    for receipt in request.next_receipts(journal.receipts())? {
        let target = &receipt.stream().target;
        if !targets.contains(target) {
            targets.push(target.clone());
        }
    }
    let mut receipts = Vec::new();
    for target in &targets {
        receipts.extend(reset_together(request, Some(target), backend, journal)?);
    }
    Ok(receipts)
}

/// With a `target`, only the selected streams into that table are reset.
fn reset_together(
    request: &Reset,
    target: Option<&TableName>,
    backend: Backend<'_>,
    journal: &mut Journal<'_>,
) -> Result<Vec<Receipt>> {
    let cancellation = Cancellation::default();
    let receipts = with_restarts(|_| {
        journal.refresh()?;
        let mut receipts = request.next_receipts(journal.receipts())?;
        receipts.retain(|receipt| target.is_none_or(|it| receipt.stream().target == *it));
        if receipts.is_empty() {
            return Ok(receipts);
        }
        let mut transaction = backend.destination.begin(&cancellation)?;
        let targets: Vec<_> = receipts.iter().map(|it| it.stream().target.clone()).collect();
        transaction.lock(&targets)?;
        let mut commit = Commit::default();
        for receipt in receipts {
            backend.workbench.forget_items(receipt.stream(), None)?;
            let ledger = LedgerChange { clears: true, ..LedgerChange::default() };
            commit.streams.push(StreamCommit { receipt, ledger });
        }
        match journal.commit(transaction, commit, DEFAULT_MAX_RETRIES, &cancellation)? {
            Settled::Done(receipts) => Ok(receipts),
            Settled::Conflict => Err(Restart::Conflict.into()),
        }
    })?;
    for receipt in &receipts {
        journal.copy_to_store(receipt);
    }
    Ok(receipts)
}

impl Reset {
    fn next_receipts(&self, latest: &[Receipt]) -> Result<Vec<Receipt>> {
        let mut receipts = Vec::new();
        for receipt in latest.iter().filter(|receipt| self.selector.matches(receipt.stream())) {
            let stream = receipt.stream();
            let Some(state) = receipt.state.as_ref().filter(|state| self.applies_to(state)) else {
                continue;
            };
            let state =
                self.apply(state).map_err(|it| it.context(format!("cannot reset {stream}")))?;
            let mut event = new_event(&random_id(), stream, EventKind::Reset, state.updated_at);
            event.previous_watermark = Watermark::describe(receipt.watermarks());
            event.new_watermark = Watermark::describe(&state.watermarks);
            receipts.push(Receipt::after(Some(receipt), event, Some(state)));
        }
        Ok(receipts)
    }

    fn applies_to(&self, state: &StreamState) -> bool {
        let has_column =
            |name: &String| state.watermarks.iter().any(|it| same_name(&it.column.name, name));
        state.is_incremental() && self.cursor_field.as_ref().is_none_or(has_column)
    }

    fn apply(&self, state: &StreamState) -> Result<StreamState> {
        if !state.is_rereadable && state.target.had_rows {
            return Err(Error::configuration(
                "with neither a key nor a cursor, reading again would double rows",
            )
            .hint("run the load with --full-refresh instead"));
        }
        let mut state = StreamState { position: None, updated_at: Utc::now(), ..state.clone() };
        // The table has to be read again, though it has not changed.
        state.listing.iter_mut().for_each(|listing| listing.version = None);
        // Of a `watermark` array's columns, one can be set by itself.
        let is_chosen = |watermark: &&mut Watermark| {
            self.cursor_field.as_ref().is_none_or(|name| same_name(name, &watermark.column.name))
        };
        let chosen: Vec<_> = state.watermarks.iter_mut().filter(is_chosen).collect();
        let texts = self.to.as_deref().map(|text| members(text, chosen.len())).transpose()?;
        for (index, watermark) in chosen.into_iter().enumerate() {
            let parse =
                |texts: &Vec<&str>| Value::parse(texts[index], &watermark.column.column_type);
            watermark.value = texts.as_ref().map(parse).transpose()?;
            // No zone is further ahead of UTC than a day.
            let tomorrow = Clock { now: Utc::now() + Days::new(1), zone: TimeZone::UTC };
            if watermark.value.is_some()
                && !tomorrow
                    .is_past(std::slice::from_ref(&watermark.column))
                    .matches(&|_| watermark.value.clone())
            {
                return Err(Error::configuration(
                    "that value lies in the future, so nothing would be loaded",
                ));
            }
        }
        Ok(state)
    }
}

/// Reads a watermark as `state list` prints it: `7`, or `(2024-01-02, 7)`.
fn members(text: &str, count: usize) -> Result<Vec<&str>> {
    let members: Vec<_> = match count {
        1 => vec![text],
        _ => text
            .trim()
            .trim_start_matches('(')
            .trim_end_matches(')')
            .split(',')
            .map(str::trim)
            .collect(),
    };
    if members.len() != count {
        return Err(Error::configuration(format!("its cursor has {count} columns")).hint(
            "choose one with --cursor-field, or give --to one value for each, between commas",
        ));
    }
    Ok(members)
}
