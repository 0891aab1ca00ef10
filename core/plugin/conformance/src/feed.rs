//! The checks of a change feed. Each sets one up in the source, and removes it again.

use std::process;

use loadline_model::changes::{
    self, ChangeFeed, News, Removal, Round, RoundRequest, TableList, TableRequest,
};
use loadline_model::{Column, Error, Filter, Json, Result, ScanRequest};

use crate::check::{Check, require};
use crate::reading::{Reading, Subject};

pub(crate) const ALL: &[Check<Subject>] = &[
    ("feed snapshot", "a first round has the source's rows and types", snapshot),
    ("feed position", "a later round carries on, and its changes have those types", position),
    ("feed gap", "a feed that has lost its place asks for a snapshot, and says why", gap),
];

/// These would have a check consume, and then remove, a feed that is in use.
const NAMING_PARAMETERS: [&str; 2] = ["slot", "publication"];

/// A new one each time, as a later run would have.
fn open(subject: &Subject) -> Result<Box<dyn ChangeFeed>> {
    let mut params = subject.params.clone();
    NAMING_PARAMETERS.iter().for_each(|name| drop(params.remove(name)));
    subject.connector.change_feed(&params, &format!("loadline_check_{}", process::id()))
}

fn read(subject: &Subject, position: Option<&Json>) -> Result<(News, Json, Box<dyn Round>)> {
    let (feed, mut table) = (open(subject)?, TableRequest::default());
    table.params = subject.params.clone();
    let mut list = TableList::default();
    list.tables.push(table.params.clone());
    let described = feed.describe(&list)?.into_iter().next().unwrap_or_default();
    if let Some(obstacle) = described.obstacle {
        return Err(Error::configuration(obstacle));
    }
    table.key = described.key;
    table.position = position.cloned();
    let mut request = RoundRequest::default();
    request.tables.push(table);
    let (mut plan, round) = feed.read(&request)?;
    let table = plan.tables.pop().ok_or_else(|| Error::internal("its round lacks the table"))?;
    Ok((table.news, table.position, round))
}

fn removing_feed(subject: &Subject, check: impl FnOnce() -> Result<()>) -> Result<()> {
    let outcome = check();
    outcome.and(open(subject)?.remove(Removal::All).map(drop))
}

fn snapshot(subject: &Subject) -> Result<()> {
    removing_feed(subject, || {
        let (news, _, round) = read(subject, None)?;
        require(
            news == News::Snapshot { reason: None },
            "a table with no position got no snapshot",
        )?;
        let found = Reading::of(round.snapshot(0)?.as_ref(), ScanRequest::default())?;
        let expected = subject.read(ScanRequest::default())?;
        require(
            found.columns == expected.columns,
            "the snapshot has other columns than the source",
        )?;
        expected.require_same(&found, &Filter::EVERYTHING, "in the snapshot")
    })
}

fn position(subject: &Subject) -> Result<()> {
    removing_feed(subject, || {
        let (_, position, _) = read(subject, None)?;
        let mut request = ScanRequest::default();
        request.known_columns = subject.read(request.clone())?.columns;
        let mut expected = request.known_columns.clone();
        expected.extend(changes::fields().iter().map(|field| Column::of(field)));
        // A run may die before or after it has told the source of its commit.
        for _ in 0..2 {
            let (news, _, round) = read(subject, Some(&position))?;
            require(news == News::Nothing, "a table that stands still had news")?;
            let found = Reading::of(round.changes(0)?.as_ref(), request.clone())?;
            require(found.columns == expected, "its changes have other columns than the source")?;
            open(subject)?.committed(std::slice::from_ref(&position))?;
        }
        Ok(())
    })
}

fn gap(subject: &Subject) -> Result<()> {
    removing_feed(subject, || {
        let (_, position, _) = read(subject, None)?;
        // A feed that sets nothing up cannot lose its place that way.
        let has_lost_place = !open(subject)?.remove(Removal::All)?.is_empty();
        let (news, ..) = read(subject, Some(&position))?;
        let is_told = matches!(news, News::Snapshot { reason: Some(_) });
        require(is_told || !has_lost_place, "it carried on from a position that it no longer has")
    })
}
