//! The change feed: a replication slot on `pgoutput`, read over an ordinary connection.
//!
//! A round looks its tables up in the `catalog`, and has the `publication` and the `slot` serve them.
//! It reads the `log` without consuming it, into a `spool` for each table, from which the `source`
//! gives batches. A table whose `position` the log does not lead on from gets a snapshot, and the
//! whole round then ends at that `moment`.

mod catalog;
mod connections;
mod convert;
mod log;
mod moment;
mod pgoutput;
mod position;
mod prerequisites;
mod publication;
mod round;
mod slot;
mod source;
mod spool;
mod table;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use loadline_sdk::changes::{
    ChangeFeed, Described, Removal, Round, RoundPlan, RoundRequest, TableList,
};
use loadline_sdk::{Cancellation, Error, Json, Params, Result};

use self::connections::Connections;
use self::position::{Lsn, Position};
use self::publication::Publication;
use self::round::Reader;
use self::slot::Slot;
use self::table::Captured;
use crate::connection::Connection;
use crate::options::Reading;
use crate::server::Server;

const DEFAULT_BATCH: u64 = 1_000_000;
/// A table that keeps failing holds the slot until it is this far behind the others.
const MAX_LAG_BYTES: u64 = 1 << 30;

pub(crate) struct Feed {
    connections: Arc<Connections>,
    slot: Slot,
    publication: Publication,
    batch: u64,
    memory: Mutex<Memory>,
}

/// What one round leaves for the next.
#[derive(Default)]
struct Memory {
    /// Where the log ended when the rounds that are still catching up began.
    goal: Option<Lsn>,
    /// Where the last round has ended.
    end: Option<Lsn>,
    has_made_slot: bool,
    has_made_publication: bool,
}

impl Feed {
    pub(crate) fn new(params: &Params, name: &str) -> Result<Self> {
        let named = |parameter| Ok::<_, Error>(params.text(parameter)?.unwrap_or(name.to_owned()));
        Ok(Self {
            connections: Arc::new(Connections::new(Server::read(params)?)),
            slot: Slot::new(named("slot")?)?,
            publication: Publication::new(named("publication")?, name)?,
            batch: params
                .count("max_changes_per_batch")?
                .unwrap_or(DEFAULT_BATCH)
                .clamp(1, i32::MAX as u64),
            memory: Mutex::default(),
        })
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn readings<'a>(&self, tables: impl Iterator<Item = &'a Params>) -> Result<Vec<Reading>> {
        let own = self.connections.server.to_string();
        let read = |params: &Params| match Server::read(params)?.to_string() {
            other if other == own => Reading::read(params),
            other => {
                Err(Error::configuration(format!("one slot cannot serve both {own} and {other}"))
                    .hint("make a source for each database"))
            }
        };
        tables.map(read).collect()
    }

    /// Makes what is lacking. If the slot is new, it gives the reason that every position is void.
    fn set_up(
        &self,
        connection: &Connection,
        tables: &[Captured],
        found: &slot::Found,
    ) -> Result<Option<String>> {
        let is_usable = found.confirmed().is_some();
        if !is_usable {
            self.slot.require_room(connection, found)?;
        }
        // The slot must be the younger, since it reads the publication as that was at each change.
        if self
            .publication
            .serve(connection, &Vec::from_iter(tables.iter().map(Captured::wanted)))?
        {
            self.memory().has_made_publication = true;
        }
        if !is_usable {
            self.slot.make(connection, found)?;
            self.memory().has_made_slot = true;
        }
        Ok((!is_usable).then(|| self.slot.loss(found)))
    }

    fn read_on(
        &self,
        connection: &Connection,
        request: &RoundRequest,
    ) -> Result<(RoundPlan, Box<dyn Round>)> {
        let readings = self.readings(request.tables.iter().map(|it| &it.params))?;
        let found = self.slot.find(connection)?;
        // The catalog is read after the end is fixed, so that it shows all that was altered before.
        let now = moment::flush(connection)?;
        let tables = catalog::for_round(connection, &readings, request, &self.publication)?;
        let loss = match request.only_looks {
            true => found.confirmed().is_none().then(|| self.slot.loss(&found)),
            false => self.set_up(connection, &tables, &found)?,
        };

        let end = self.memory().goal.take().unwrap_or(now.lsn).min(now.lsn);
        let Self { connections, slot, publication, batch, .. } = self;
        let reader =
            Reader { connection, connections, slot, publication, request, readings, found: &found };
        let (mut plan, round, reached) = reader.read(tables, loss, &now, end, *batch)?;
        let mut memory = self.memory();
        memory.goal = plan.more.then_some(end);
        memory.end = Some(reached);
        plan.label.clone_from(&slot.name);
        plan.retained_bytes = Some(found.retained_bytes());
        Ok((plan, Box::new(round)))
    }
}

impl ChangeFeed for Feed {
    fn describe(&self, list: &TableList) -> Result<Vec<Described>> {
        let readings = self.readings(list.tables.iter())?;
        self.connections.with(&list.cancellation, |connection| {
            prerequisites::check(connection)?;
            let mut found = catalog::look_up(connection, &readings, &self.publication)?;
            let served: Vec<_> = found.iter().flatten().map(|table| table.name.as_str()).collect();
            if !list.only_looks {
                // No round will be read, so nothing else would let the server forget.
                if served.is_empty() {
                    self.slot.advance(connection, &[moment::flush(connection)?.lsn], 0)?;
                }
                if self.publication.keep_only(connection, &served)? {
                    found = catalog::look_up(connection, &readings, &self.publication)?;
                }
            }
            let describe = |table: Result<Captured, String>| {
                let mut described = Described::default();
                match table {
                    Ok(table) => described.key = table.key,
                    Err(obstacle) => described.obstacle = Some(obstacle),
                }
                described
            };
            Ok(found.into_iter().map(describe).collect())
        })
    }

    fn read(&self, request: &RoundRequest) -> Result<(RoundPlan, Box<dyn Round>)> {
        self.connections.with(&request.cancellation, |connection| self.read_on(connection, request))
    }

    fn committed(&self, positions: &[Json]) -> Result<()> {
        let own =
            positions.iter().filter_map(Position::read).filter(|it| it.slot == self.slot.name);
        let places: Vec<_> = own.map(|position| position.lsn).collect();
        let advance =
            |connection: &Connection| self.slot.advance(connection, &places, MAX_LAG_BYTES);
        self.connections.with(&Cancellation::default(), advance)
    }

    fn has_news(&self) -> Result<bool> {
        let end = self.memory().end;
        Ok(end != Some(self.connections.with(&Cancellation::default(), moment::end_of_log)?))
    }

    fn remove(&self, removal: Removal) -> Result<Vec<String>> {
        let Memory { has_made_slot, has_made_publication, .. } =
            std::mem::take(&mut *self.memory());
        let removes_all = removal == Removal::All;
        let mut removed = Vec::new();
        if !(removes_all || has_made_slot || has_made_publication) {
            return Ok(removed);
        }
        self.connections.with(&Cancellation::default(), |connection| {
            if (removes_all || has_made_slot) && self.slot.remove(connection)? {
                removed.push(format!("the slot {}", self.slot.name));
            }
            if (removes_all || has_made_publication) && self.publication.remove(connection)? {
                removed.push(format!("the publication {}", self.publication.name));
            }
            Ok(())
        })?;
        Ok(removed)
    }
}
