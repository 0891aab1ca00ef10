//! Reads the slot without consuming it, and gives each table the changes that it lacks.

use std::collections::HashMap;
use std::pin::pin;

use futures_util::StreamExt;
use loadline_sdk::Result;
use loadline_sdk::changes::{Detail, Operation, TableRequest};
use loadline_sdk::sql::name;
use tokio_postgres::error::SqlState;

use super::pgoutput::{Message, SentColumn, Tuple, Value, malformed};
use super::position::{Lsn, Position, Visibility};
use super::spool::{Overflow, Place, Spool};
use super::table::Captured;
use crate::connection::Connection;
use crate::decode::{HEADER, TRAILER};
use crate::literal::literal;
use crate::session;

/// A row of the `COPY` begins with its count of columns and its value's length.
const ROW_HEAD_BYTES: usize = 6;

/// What to read.
pub(super) struct Range<'a> {
    pub(super) slot: &'a str,
    pub(super) publication: &'a str,
    /// Transactions that commit from here on are left.
    pub(super) end: Lsn,
    /// If it is set, so are those that it did not see.
    pub(super) snapshot: Option<&'a Visibility>,
    /// The read ends with the transaction that reaches this many messages.
    pub(super) limit: Option<u64>,
}

/// The changes of one table.
pub(super) struct TableLog<'a> {
    table: &'a Captured,
    wanted: &'a TableRequest,
    position: &'a Position,
    pub(super) spool: Spool,
    /// Why the log cannot bring it up to date after all, as a clause.
    pub(super) gap: Option<String>,
    /// Whether the server has last described the table as the catalog now does.
    is_as_described: bool,
    /// The places of its key's columns.
    key: Vec<usize>,
}

/// How the read has ended.
pub(super) enum Ending {
    /// Every transaction that commits before this has been read.
    At(Lsn),
    /// Another process had the slot.
    Busy,
}

/// Passes each message on to the logs of its table.
struct Router<'a, 'b> {
    range: &'a Range<'a>,
    logs: &'a mut [TableLog<'b>],
    /// The logs of each table.
    by_oid: HashMap<u32, Vec<usize>>,
    /// The current transaction's, unless it is left.
    transaction: Option<u32>,
    place: Place,
    messages: u64,
    last_end: Lsn,
}

pub(super) fn read(
    connection: &Connection,
    range: &Range<'_>,
    logs: &mut [TableLog<'_>],
) -> Result<Ending> {
    let mut by_oid: HashMap<_, Vec<_>> = HashMap::new();
    for (index, table_log) in logs.iter().enumerate() {
        by_oid.entry(table_log.table.oid).or_default().push(index);
    }
    let mut router = Router {
        range,
        logs,
        by_oid,
        transaction: None,
        place: Place::default(),
        messages: 0,
        last_end: Lsn(0),
    };
    let copy = format!(
        "COPY (SELECT data FROM pg_logical_slot_peek_binary_changes({}, '{}', {}, 'proto_version', '1',
           'publication_names', {}, 'binary', 'true')) TO STDOUT (FORMAT binary)",
        literal(range.slot),
        range.end,
        range.limit.map_or("NULL".to_owned(), |limit| limit.to_string()),
        literal(&name(range.publication))
    );
    let route_all = async {
        let mut rows = pin!(connection.client.copy_out(&copy).await?);
        while let Some(row) = rows.next().await {
            let row = row?;
            let row = row.strip_prefix(HEADER).unwrap_or(&row);
            if row == TRAILER {
                continue;
            }
            if let Err(error) = Message::parse(row.get(ROW_HEAD_BYTES..).unwrap_or_default())
                .and_then(|it| router.take(it))
            {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    };

    session::begin_plain(connection)?;
    let refusal = connection
        .wait_unless(route_all, &[&SqlState::OBJECT_IN_USE, &SqlState::UNDEFINED_OBJECT])?;
    let refusal =
        refusal.map_or_else(|refusal| Ok(Some(refusal)), |routed| routed.map(|()| None))?;
    connection.run("ROLLBACK")?;
    let is_cut = range.limit.is_some_and(|limit| router.messages >= limit);
    match refusal {
        None if is_cut => Ok(Ending::At(router.last_end.min(range.end))),
        None => Ok(Ending::At(range.end)),
        Some(refusal) if *refusal.code() == SqlState::OBJECT_IN_USE => Ok(Ending::Busy),
        // The slot holds a change that is older than the publication, and can never get past it.
        Some(refusal) => {
            for table_log in router.logs {
                table_log.gap = Some(format!("the log cannot be read ({})", refusal.message()));
            }
            Ok(Ending::At(range.end))
        }
    }
}

impl Router<'_, '_> {
    fn take(&mut self, message: Message<'_>) -> Result<()> {
        self.messages += 1;
        match message {
            Message::Begin { commit, committed_at, transaction } => {
                let is_seen = self.range.snapshot.is_none_or(|it| it.saw(commit, transaction));
                self.transaction = (commit < self.range.end && is_seen).then_some(transaction);
                self.place = Place { commit: commit.0.cast_signed(), sequence: 0, committed_at };
            }
            Message::Commit { end } => self.last_end = end,
            Message::Relation { table, columns } => {
                for &index in self.by_oid.get(&table).into_iter().flatten() {
                    self.logs[index].describe(&columns);
                }
            }
            Message::Row { table, is_update, old, new } => {
                self.give(table, |table_log, place| {
                    table_log.take_row(place, is_update, old.as_ref(), new.as_ref())
                })?;
            }
            Message::Truncate { tables } => {
                for table in tables {
                    self.give(table, |table_log, place| table_log.take_truncate(place))?;
                }
            }
            Message::Other => {}
        }
        Ok(())
    }

    fn give(
        &mut self,
        table: u32,
        take: impl Fn(&mut TableLog<'_>, Place) -> Result<()>,
    ) -> Result<()> {
        // The number before each change's is kept for the old row of an update.
        self.place.sequence += 2;
        let Some(transaction) = self.transaction else { return Ok(()) };
        let commit = Lsn(self.place.commit.cast_unsigned());
        for &index in self.by_oid.get(&table).into_iter().flatten() {
            let table_log = &mut self.logs[index];
            if table_log.gap.is_none() && !table_log.position.has(commit, transaction) {
                take(table_log, self.place)?;
            }
        }
        Ok(())
    }
}

impl<'a> TableLog<'a> {
    pub(super) fn new(
        table: &'a Captured,
        wanted: &'a TableRequest,
        position: &'a Position,
        overflow: &Overflow,
    ) -> Self {
        let key = table.columns.iter().enumerate().filter(|(_, it)| table.key.contains(&it.name));
        Self {
            table,
            wanted,
            position,
            spool: Spool::new(overflow),
            gap: None,
            is_as_described: false,
            key: key.map(|(place, _)| place).collect(),
        }
    }

    fn describe(&mut self, sent: &[SentColumn<'_>]) {
        let stored = self.table.columns.iter().filter(|it| it.expression.is_none());
        let expected = stored.map(|it| SentColumn {
            name: it.name.as_bytes(),
            type_oid: it.type_oid,
            modifier: it.modifier,
            is_identity: self.table.is_full || self.table.key.contains(&it.name),
        });
        self.is_as_described = sent == Vec::from_iter(expected);
    }

    fn take_truncate(&mut self, place: Place) -> Result<()> {
        self.spool.push(Operation::Truncate, place, &vec![Value::Null; self.table.columns.len()])
    }

    fn take_row(
        &mut self,
        place: Place,
        is_update: bool,
        old: Option<&Tuple<'_>>,
        new: Option<&Tuple<'_>>,
    ) -> Result<()> {
        if !self.is_as_described {
            self.gap =
                Some("the table had other columns or another replica identity for a while".into());
            return Ok(());
        }
        let old = old.map(|old| self.widened(old, self.table.is_full)).transpose()?;
        let Some(new) = new else {
            return self.spool.push(Operation::Delete, place, &old.ok_or_else(malformed)?);
        };
        let mut new = self.widened(new, true)?;
        if new.contains(&Value::Unchanged) {
            self.fill(&mut new, old.as_deref())?;
        }

        let keeps_key =
            |old: &Tuple<'_>| !self.key.is_empty() && self.key.iter().all(|&at| old[at] == new[at]);
        if let Some(old) =
            old.filter(|old| self.wanted.detail == Detail::BothRows || !keeps_key(old))
        {
            self.spool.push(
                Operation::Before,
                Place { sequence: place.sequence - 1, ..place },
                &old,
            )?;
        }
        self.spool.push(if is_update { Operation::Update } else { Operation::Insert }, place, &new)
    }

    /// The row with a place for each generated column, which has a value only if the row `is_whole`.
    fn widened<'v>(&self, sent: &Tuple<'v>, is_whole: bool) -> Result<Tuple<'v>> {
        let mut sent = sent.iter().copied();
        let generated = if is_whole { Value::Generated } else { Value::Null };
        let row = self
            .table
            .columns
            .iter()
            .map(|it| if it.expression.is_some() { Some(generated) } else { sent.next() });
        row.collect::<Option<_>>().ok_or_else(malformed)
    }

    /// Takes unchanged values from the old row, and fails if one that is needed is not there. A new
    /// snapshot would mend that only until the row's next update.
    fn fill<'v>(&self, new: &mut Tuple<'v>, old: Option<&[Value<'v>]>) -> Result<()> {
        for (value, old) in new.iter_mut().zip(old.unwrap_or_default()) {
            if *value == Value::Unchanged && *old != Value::Null {
                *value = *old;
            }
        }
        let columns = &self.table.columns;
        let unchanged = columns.iter().zip(&*new).filter(|(_, value)| **value == Value::Unchanged);
        let unchanged: Vec<_> = unchanged.map(|(column, _)| column.number).collect();
        for (column, value) in columns.iter().zip(new) {
            let lacking = column.inputs.iter().filter(|it| unchanged.contains(it)).count();
            let is_unknown = lacking > 0 && lacking < column.inputs.len();
            if lacking > 0 {
                *value = Value::Unchanged;
            }
            let must_be_whole =
                self.wanted.detail > Detail::ChangedValues || self.table.key.contains(&column.name);
            if (is_unknown || (must_be_whole && *value == Value::Unchanged))
                && self.wanted.reads(&column.name)
            {
                let need =
                    format!("an update has left out a large value that `{}` needs", column.name);
                return Err(self.table.needs_whole_rows(&need));
            }
        }
        Ok(())
    }
}
