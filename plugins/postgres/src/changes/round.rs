//! Decides for each table whether the log leads on from its position, and reads one round.

use std::sync::{Arc, Mutex};

use loadline_sdk::changes::{self, News, RoundPlan, RoundRequest, TablePlan, TableRequest};
use loadline_sdk::{Error, Json, Result, Source, to_json};

use super::catalog;
use super::connections::Connections;
use super::log::{self, Ending, Range, TableLog};
use super::moment::{Flushed, Moment};
use super::position::{Lsn, Position, Visibility};
use super::publication::Publication;
use super::slot::{self, Found, Slot};
use super::source::TableChanges;
use super::spool::{Overflow, Spool};
use super::table::Captured;
use crate::connection::Connection;
use crate::options::Reading;
use crate::scan::PostgresSource;

pub(super) struct Reader<'a> {
    pub(super) connection: &'a Connection,
    pub(super) connections: &'a Arc<Connections>,
    pub(super) slot: &'a Slot,
    pub(super) publication: &'a Publication,
    pub(super) request: &'a RoundRequest,
    pub(super) readings: Vec<Reading>,
    pub(super) found: &'a Found,
}

/// How a table is brought up to date.
enum Method {
    /// By the changes since this.
    Changes(Box<Position>),
    /// By a snapshot, for this reason if it had a position.
    Snapshot(Option<String>),
}

pub(super) struct Round {
    connections: Arc<Connections>,
    tables: Vec<(Reading, Captured, Arc<Spool>)>,
    /// The id of its snapshot, and the connection that keeps that alive.
    snapshot: Option<(String, Mutex<Connection>)>,
}

impl Reader<'_> {
    /// Reads up to the `end`, or about one `batch`, unless a table needs a snapshot. The `loss` voids
    /// every position. It also gives the place that the round has reached.
    pub(super) fn read(
        self,
        mut tables: Vec<Captured>,
        loss: Option<String>,
        now: &Flushed,
        end: Lsn,
        batch: u64,
    ) -> Result<(RoundPlan, Round, Lsn)> {
        let method = |(wanted, table): (&TableRequest, &Captured)| match &wanted.position {
            Some(stored) => self.method(stored, table, loss.as_ref(), now),
            None => Method::Snapshot(None),
        };
        let mut methods: Vec<_> = self.request.tables.iter().zip(&tables).map(method).collect();
        let is_placed = |methods: &[Method]| methods.iter().all(|it| it.position().is_some());

        if is_placed(&methods) && !self.request.wants_snapshots {
            // What the slot gives again would count towards the limit, and might be all of a batch.
            let confirmed = self.found.confirmed();
            let is_level = methods.iter().all(|it| it.position().map(|it| it.lsn) == confirmed);
            let range = self.range(end, None, is_level.then_some(batch));
            let (spools, reached) = self.read_log(&range, &tables, &mut methods)?;
            if is_placed(&methods) {
                let after = |earlier: Option<&Position>| {
                    (
                        earlier.map_or(reached, |it| it.lsn.max(reached)),
                        earlier.and_then(|it| it.snapshot.clone()),
                    )
                };
                let mut plan = self.plan(&tables, &methods, &spools, now, after)?;
                plan.more = reached < end;
                return Ok((plan, self.round(tables, spools, None), reached));
            }
        }

        let parts =
            tables.iter().flat_map(|it| it.parts.clone()).filter(|_| !self.request.only_looks);
        let holder = self.connections.open(&self.request.cancellation)?;
        let Moment { holder, id, floor, visibility, end } =
            Moment::take(self.connection, holder, &Vec::from_iter(parts))?;
        // A table that has taken another's name meanwhile was neither published nor waited for.
        let earlier = std::mem::replace(
            &mut tables,
            catalog::for_round(&holder, &self.readings, self.request, self.publication)?,
        );
        let is_served =
            |(now, then): (&Captured, &Captured)| now.is_published() && now.parts == then.parts;
        if !self.request.only_looks && !tables.iter().zip(&earlier).all(is_served) {
            return Err(self.connection.blame(catalog::altered()));
        }
        drop_altered(&mut methods, &tables);
        let range = self.range(end.lsn, Some(&visibility), None);
        let (spools, _) = self.read_log(&range, &tables, &mut methods)?;
        let mut plan =
            self.plan(&tables, &methods, &spools, &end, |_| (floor, Some(visibility.clone())))?;
        plan.commit = floor.0.cast_signed();
        Ok((plan, self.round(tables, spools, Some((id, Mutex::new(holder)))), floor))
    }

    fn method(
        &self,
        stored: &Json,
        table: &Captured,
        loss: Option<&String>,
        now: &Flushed,
    ) -> Method {
        let Some(position) = Position::read(stored) else {
            return Method::Snapshot(Some(
                "another version of Loadline has stored the position".into(),
            ));
        };
        Method::Snapshot(Some(if position.slot != self.slot.name {
            format!(
                "the slot is no longer `{}` (if nothing else reads that, run `{}`)",
                position.slot,
                slot::drop_statement(&position.slot)
            )
        } else if let Some(loss) = loss {
            loss.clone()
        } else if position.timeline != now.timeline || position.lsn > now.lsn {
            "the server has been restored, or a standby has taken over".into()
        } else if let Some(change) = table.unlogged_change(&position.catalog) {
            change.into()
        } else if self.found.confirmed() > Some(position.lsn) {
            self.overtaken()
        } else {
            return Method::Changes(Box::new(position));
        }))
    }

    fn overtaken(&self) -> String {
        format!(
            "the slot `{}` is ahead of the target, as after a restore of the destination",
            self.slot.name
        )
    }

    fn range<'a>(
        &'a self,
        end: Lsn,
        snapshot: Option<&'a Visibility>,
        limit: Option<u64>,
    ) -> Range<'a> {
        Range { slot: &self.slot.name, publication: &self.publication.name, end, snapshot, limit }
    }

    /// Gives a spool for each table, and gives a snapshot to those that the log has failed.
    fn read_log(
        &self,
        range: &Range<'_>,
        tables: &[Captured],
        methods: &mut [Method],
    ) -> Result<(Vec<Spool>, Lsn)> {
        let mut spools: Vec<_> = tables.iter().map(|_| Spool::default()).collect();
        let placed: Vec<_> = (methods.iter().enumerate())
            .filter_map(|(index, it)| Some((index, it.position()?.clone())))
            .collect();
        if placed.iter().all(|(_, position)| position.lsn >= range.end) {
            return Ok((spools, range.end));
        }
        let overflow = Overflow::default();
        let mut logs: Vec<_> = (placed.iter())
            .map(|(index, position)| {
                TableLog::new(&tables[*index], &self.request.tables[*index], position, &overflow)
            })
            .collect();
        let reached = loop {
            match log::read(self.connection, range, &mut logs)? {
                Ending::At(reached) => break reached,
                Ending::Busy => self.slot.find(self.connection)?,
            };
        };

        // Whoever has moved the slot meanwhile has taken changes out of this read.
        let confirmed = self.slot.find(self.connection)?.confirmed();
        for (table_log, (index, position)) in logs.into_iter().zip(&placed) {
            let is_overtaken = confirmed.is_none_or(|it| it > position.lsn);
            match table_log.gap.or_else(|| is_overtaken.then(|| self.overtaken())) {
                Some(gap) => methods[*index] = Method::Snapshot(Some(gap)),
                None => spools[*index] = table_log.spool,
            }
        }
        Ok((spools, reached))
    }

    /// `after` gives a table's next place and snapshot from its position.
    fn plan(
        &self,
        tables: &[Captured],
        methods: &[Method],
        spools: &[Spool],
        end: &Flushed,
        after: impl Fn(Option<&Position>) -> (Lsn, Option<Visibility>),
    ) -> Result<RoundPlan> {
        let mut plan = RoundPlan::default();
        plan.at = end.at;
        for ((table, method), spool) in tables.iter().zip(methods).zip(spools) {
            let news = match method {
                Method::Snapshot(reason) => News::Snapshot { reason: reason.clone() },
                Method::Changes(_) if spool.block_count() == 0 => News::Nothing,
                Method::Changes(_) => News::Changes,
            };
            let (lsn, snapshot) = after(method.position());
            let position =
                Position::new(&self.slot.name, &end.timeline, lsn, snapshot, table.fingerprint());
            plan.tables.push(TablePlan::new(news, to_json(&position)?));
        }
        Ok(plan)
    }

    fn round(
        self,
        tables: Vec<Captured>,
        spools: Vec<Spool>,
        snapshot: Option<(String, Mutex<Connection>)>,
    ) -> Round {
        let tables = self.readings.into_iter().zip(tables).zip(spools);
        let tables =
            tables.map(|((reading, table), spool)| (reading, table, Arc::new(spool))).collect();
        Round { connections: self.connections.clone(), tables, snapshot }
    }
}

impl Method {
    fn position(&self) -> Option<&Position> {
        if let Self::Changes(position) = self { Some(position) } else { None }
    }
}

fn drop_altered(methods: &mut [Method], tables: &[Captured]) {
    for (method, table) in methods.iter_mut().zip(tables) {
        if let Some(change) = method.position().and_then(|it| table.unlogged_change(&it.catalog)) {
            *method = Method::Snapshot(Some(change.to_owned()));
        }
    }
}

impl changes::Round for Round {
    fn changes(&self, table: usize) -> Result<Box<dyn Source>> {
        let (reading, table, spool) = self.tables.get(table).cloned().ok_or_else(unknown)?;
        Ok(Box::new(TableChanges::new(self.connections.clone(), reading, table, spool)))
    }

    fn snapshot(&self, table: usize) -> Result<Box<dyn Source>> {
        let ((reading, ..), (id, _)) =
            self.tables.get(table).zip(self.snapshot.as_ref()).ok_or_else(unknown)?;
        let source = PostgresSource::new(self.connections.server.clone(), reading.clone());
        Ok(Box::new(source.in_snapshot(id.clone())))
    }
}

fn unknown() -> Error {
    Error::internal("the round has nothing of that table")
}
