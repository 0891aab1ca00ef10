//! Decides for each table whether the log leads on from its position, and reads one round.

use std::sync::{Arc, Mutex};

use loadline_sdk::changes::{self, News, RoundPlan, RoundRequest, TablePlan};
use loadline_sdk::{Error, Result, Source, to_json};

use super::catalog::{self, Captured};
use super::connections::Connections;
use super::log::{self, Ending, Range, Taker};
use super::moment::{Flushed, Moment};
use super::position::{Lsn, Position, Visibility};
use super::publication::Publication;
use super::slot::{self, Found, Slot};
use super::source::TableChanges;
use super::spool::{Overflow, Spool};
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

/// What a table has to start from.
enum Footing {
    Position(Box<Position>),
    /// It needs a snapshot, for this reason if it had a position.
    None(Option<String>),
}

pub(super) struct Round {
    connections: Arc<Connections>,
    tables: Vec<(Reading, Captured, Arc<Spool>)>,
    /// The id of its snapshot, and the connection that keeps that alive.
    snapshot: Option<(String, Mutex<Connection>)>,
}

impl Round {
    /// That of a request with no table.
    pub(super) fn empty(connections: Arc<Connections>) -> Self {
        Self { connections, tables: Vec::new(), snapshot: None }
    }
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
        let stored = self.request.tables.iter().map(|it| it.position.as_ref().map(Position::read));
        let mut footings: Vec<_> = stored.map(|it| self.footing(it, loss.as_ref(), now)).collect();
        drop_altered(&mut footings, &tables);
        let is_placed = |footings: &[Footing]| footings.iter().all(|it| it.position().is_some());

        if is_placed(&footings) && !self.request.wants_snapshots {
            // What the slot gives again would count towards the limit, and might be all of a batch.
            let confirmed = self.found.confirmed();
            let is_level = footings.iter().all(|it| it.position().map(|it| it.lsn) == confirmed);
            let range = self.range(end, None, is_level.then_some(batch));
            let (spools, reached) = self.read_log(&range, &tables, &mut footings)?;
            if is_placed(&footings) {
                let after = |earlier: Option<&Position>| {
                    (
                        earlier.map_or(reached, |it| it.lsn.max(reached)),
                        earlier.and_then(|it| it.snapshot.clone()),
                    )
                };
                let mut plan = self.plan(&tables, &footings, &spools, now, after)?;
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
        drop_altered(&mut footings, &tables);
        let range = self.range(end.lsn, Some(&visibility), None);
        let (spools, _) = self.read_log(&range, &tables, &mut footings)?;
        let mut plan =
            self.plan(&tables, &footings, &spools, &end, |_| (floor, Some(visibility.clone())))?;
        plan.commit = floor.0.cast_signed();
        Ok((plan, self.round(tables, spools, Some((id, Mutex::new(holder)))), floor))
    }

    /// A `stored` position is `Some(None)` if it cannot be read.
    fn footing(
        &self,
        stored: Option<Option<Position>>,
        loss: Option<&String>,
        now: &Flushed,
    ) -> Footing {
        let Some(stored) = stored else { return Footing::None(None) };
        let Some(position) = stored else {
            return Footing::None(Some(
                "another version of Loadline has stored the position".into(),
            ));
        };
        Footing::None(Some(if position.slot != self.slot.name {
            format!(
                "the slot is no longer `{}` (if nothing else reads that, run `{}`)",
                position.slot,
                slot::drop_statement(&position.slot)
            )
        } else if let Some(loss) = loss {
            loss.clone()
        } else if position.timeline != now.timeline || position.lsn > now.lsn {
            "the server has been restored, or a standby has taken over".into()
        } else if self.found.confirmed() > Some(position.lsn) {
            self.overtaken()
        } else {
            return Footing::Position(Box::new(position));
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

    /// Gives a spool for each table, and takes the footing from those that the log has failed.
    fn read_log(
        &self,
        range: &Range<'_>,
        tables: &[Captured],
        footings: &mut [Footing],
    ) -> Result<(Vec<Spool>, Lsn)> {
        let mut spools: Vec<_> = tables.iter().map(|_| Spool::default()).collect();
        let placed: Vec<_> = (footings.iter().enumerate())
            .filter_map(|(index, it)| Some((index, it.position()?.clone())))
            .collect();
        if placed.iter().all(|(_, position)| position.lsn >= range.end) {
            return Ok((spools, range.end));
        }
        let overflow = Overflow::default();
        let mut takers: Vec<_> = (placed.iter())
            .map(|(index, position)| {
                Taker::new(&tables[*index], &self.request.tables[*index], position, &overflow)
            })
            .collect();
        let reached = loop {
            match log::read(self.connection, range, &mut takers)? {
                Ending::At(reached) => break reached,
                Ending::Busy => self.slot.find(self.connection)?,
            };
        };

        // Whoever has moved the slot meanwhile has taken changes out of this read.
        let confirmed = self.slot.find(self.connection)?.confirmed();
        for (taker, (index, position)) in takers.into_iter().zip(&placed) {
            let is_overtaken = confirmed.is_none_or(|it| it > position.lsn);
            match taker.gap.or_else(|| is_overtaken.then(|| self.overtaken())) {
                Some(gap) => footings[*index] = Footing::None(Some(gap)),
                None => spools[*index] = taker.spool,
            }
        }
        Ok((spools, reached))
    }

    /// `after` gives a table's next place and snapshot from its position.
    fn plan(
        &self,
        tables: &[Captured],
        footings: &[Footing],
        spools: &[Spool],
        end: &Flushed,
        after: impl Fn(Option<&Position>) -> (Lsn, Option<Visibility>),
    ) -> Result<RoundPlan> {
        let mut plan = RoundPlan::default();
        plan.at = end.at;
        for ((table, footing), spool) in tables.iter().zip(footings).zip(spools) {
            let news = match footing {
                Footing::None(reason) => News::Snapshot { reason: reason.clone() },
                Footing::Position(_) if spool.block_count() == 0 => News::Nothing,
                Footing::Position(_) => News::Changes,
            };
            let (lsn, snapshot) = after(footing.position());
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

impl Footing {
    fn position(&self) -> Option<&Position> {
        if let Self::Position(position) = self { Some(position) } else { None }
    }
}

fn drop_altered(footings: &mut [Footing], tables: &[Captured]) {
    for (footing, table) in footings.iter_mut().zip(tables) {
        if let Some(change) = footing.position().and_then(|it| table.unlogged_change(&it.catalog)) {
            *footing = Footing::None(Some(change.to_owned()));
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
