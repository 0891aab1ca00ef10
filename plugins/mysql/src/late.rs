//! Catches rows that commit below the watermark, after the run that set it.
//!
//! The greatest cursor becomes *safe* once every statement and transaction that was under way when it
//! was read has ended. Until then, runs read from the last safe value.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use loadline_sdk::database::{self, CursorValues};
use loadline_sdk::{Filter, Json, Result, ScanRequest, Value, from_json};
use serde::{Deserialize, Serialize};

use crate::activity::{self, Activity, NO_SESSION, Sight};
use crate::connection::Connection;
use crate::relation::Relation;

/// A position of any other version is ignored, and nothing is taken to be safe.
const FORMAT_VERSION: u32 = 1;
/// The version of the position that a run leaves if it could not track transactions.
const UNTRACKED: u32 = 0;
const MAX_CANDIDATES: usize = 8;
const PATIENCE: Duration = Duration::from_millis(250);
/// With no safe value, the next run would read everything. The server tells times to the second, so
/// it can take this long to see that a busy session has moved on.
const FIRST_PATIENCE: Duration = Duration::from_secs(4);
/// A row of these is seen at once, or its transaction is in InnoDB's list. A view has no engine.
const TRACKED_ENGINES: [&str; 5] = ["InnoDB", "MyISAM", "Aria", "MEMORY", ""];

/// The connector's position.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Guard {
    version: u32,
    safe: CursorValues,
    /// Oldest first.
    candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Candidate {
    values: CursorValues,
    /// By session.
    waits_for: BTreeMap<u64, Work>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Work {
    /// One that began in this second. Its transaction is to be waited for next.
    Statement(i64),
    /// One that began at this time.
    Transaction(String),
}

pub(crate) struct Increment {
    /// It loses no late commit.
    pub(crate) filter: Filter,
    /// The next position.
    pub(crate) guard: Option<Guard>,
    pub(crate) warning: Option<String>,
}

/// Call it before the snapshot, in no transaction.
pub(crate) fn plan(
    connection: &mut Connection,
    relation: &Relation,
    request: &ScanRequest,
) -> Result<Increment> {
    let earlier = request.position.as_ref().and_then(Guard::read);
    let widened = earlier
        .as_ref()
        .map(|it| database::from_safe_values(&request.filter, &request.cursor, &it.safe));
    let filter =
        database::over_repeated_hour(widened.as_ref().unwrap_or(&request.filter), &request.cursor);
    let untracked = |cause: &str| {
        let warning = format!(
            "rows that commit late cannot be tracked {cause}; set a `lookback` longer than any transaction"
        );
        // An earlier guard goes, or every later run would read from its safe value.
        let guard = earlier.as_ref().map(|_| Guard { version: UNTRACKED, ..Guard::default() });
        Ok(Increment {
            filter: filter.clone(),
            guard,
            warning: (!request.has_lookback).then_some(warning),
        })
    };
    if let Some(cause) = obstacle(connection, relation, request)? {
        return untracked(&cause);
    }

    let mut guard =
        earlier.clone().unwrap_or(Guard { version: FORMAT_VERSION, ..Guard::default() });
    let greatest = greatest(connection, relation, &filter, request)?;
    if greatest == guard.safe && earlier.is_some() && guard.candidates.is_empty() {
        return Ok(Increment { filter, guard: Some(guard), warning: None });
    }
    let patience = if guard.safe.is_empty() { FIRST_PATIENCE } else { PATIENCE };
    let (started, mut candidate) = (Instant::now(), Some(greatest));
    let warning = loop {
        let activity = match activity::look(connection)? {
            Sight::Forbidden => return untracked("without the right PROCESS"),
            Sight::Seen(activity) if activity.is_replica => {
                return untracked("on a replica or in a cluster");
            }
            Sight::Seen(activity) => activity,
            Sight::Stale => {
                break Some(
                    "other clients keep the server from renewing its list of transactions"
                        .to_owned(),
                );
            }
        };
        guard.strike_off(&activity);
        guard.add(candidate.take(), &activity);
        match guard.candidates.first() {
            None => break None,
            Some(oldest) if started.elapsed() >= patience => break oldest.holders(&activity),
            Some(_) => {}
        }
    };
    let warning = warning.map(|cause| {
        format!("{cause}; later runs will read again from before that, so no row is lost")
    });
    Ok(Increment { filter, guard: Some(guard), warning })
}

/// What keeps the transactions from being tracked, whatever the user's rights.
fn obstacle(
    connection: &mut Connection,
    relation: &Relation,
    request: &ScanRequest,
) -> Result<Option<String>> {
    if let Some(table) =
        relation.table.as_ref().filter(|it| !TRACKED_ENGINES.contains(&&*it.engine))
    {
        return Ok(Some(format!("in a table of the engine {}", table.engine)));
    }
    let first = request.cursor.first().and_then(|name| relation.column(name));
    if first.is_some_and(|column| column.ordered().is_none()) {
        return Ok(Some("by a cursor that the server does not compare".to_owned()));
    }
    let flags = connection.rows::<2>("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only', 'wsrep_on')")?;
    Ok(flags
        .iter()
        .any(|[_, value]| value == "ON")
        .then(|| "on a replica or in a cluster".to_owned()))
}

/// The greatest value of each cursor column, leaving out the future as the host does.
fn greatest(
    connection: &mut Connection,
    relation: &Relation,
    filter: &Filter,
    request: &ScanRequest,
) -> Result<CursorValues> {
    let mut values = CursorValues::new();
    for column in request.cursor.iter().filter_map(|name| relation.column(name)) {
        let (name, column_type) = (column.field.name(), column.column_type());
        let Some(ordered) = column.ordered() else { continue };
        // Rows with no cursor say nothing here, and asking for them would keep an index from answering.
        let filter = filter.map_terms(&|term| match term {
            Filter::IsNull(_) => Filter::any([]),
            term => term.clone(),
        });
        let rows = relation.condition(&Filter::all([
            filter,
            database::is_past(name, &column_type, request.timezone),
        ]));
        let [text] = connection
            .row(&format!("SELECT MAX({ordered}) FROM {} WHERE {rows}", relation.from))?;
        let value = Value::parse(&text, &column_type).ok().filter(|_| !text.is_empty());
        values.extend(value.map(|value| (name.to_ascii_lowercase(), value)));
    }
    Ok(values)
}

impl Guard {
    fn read(position: &Json) -> Option<Self> {
        match from_json::<Self>(position) {
            Ok(guard) if guard.version == UNTRACKED => None,
            Ok(guard) if guard.version == FORMAT_VERSION => Some(guard),
            _ => Some(Self { version: FORMAT_VERSION, ..Self::default() }),
        }
    }

    /// Adds the values that were read just before this activity was seen.
    fn add(&mut self, values: Option<CursorValues>, activity: &Activity) {
        let Some(values) = values else { return };
        let transactions =
            activity.transactions.iter().map(|(id, began)| (*id, Work::Transaction(began.clone())));
        let statements =
            activity.statements.iter().map(|(id, began)| (*id, Work::Statement(*began)));
        self.candidates.truncate(MAX_CANDIDATES - 1);
        self.candidates
            .push(Candidate { values, waits_for: transactions.chain(statements).collect() });
        self.promote();
    }

    /// Notes what has ended.
    fn strike_off(&mut self, activity: &Activity) {
        for Candidate { waits_for, .. } in &mut self.candidates {
            let count = waits_for.len();
            waits_for.retain(|session, work| work.goes_on(*session, activity));
            // One that is gone may only have been prepared, and left by its session.
            if let Some(began) =
                activity.transactions.get(&NO_SESSION).filter(|_| waits_for.len() < count)
            {
                waits_for.insert(NO_SESSION, Work::Transaction(began.clone()));
            }
        }
        self.promote();
    }

    fn promote(&mut self) {
        let ended = self.candidates.iter().rposition(|candidate| candidate.waits_for.is_empty());
        for candidate in self.candidates.drain(..ended.map_or(0, |last| last + 1)) {
            self.safe.extend(candidate.values);
        }
    }
}

impl Work {
    /// A statement that has ended becomes the transaction that its session now has.
    fn goes_on(&mut self, session: u64, activity: &Activity) -> bool {
        let transaction = activity.transactions.get(&session);
        match self {
            Self::Statement(began)
                if activity.statements.get(&session).is_some_and(|now| *now <= *began + 1) =>
            {
                true
            }
            Self::Statement(_) => {
                let Some(began) = transaction else { return false };
                *self = Self::Transaction(began.clone());
                true
            }
            // Those of no session cannot be told apart.
            Self::Transaction(began) => {
                transaction.is_some_and(|now| now == began || session == NO_SESSION)
            }
        }
    }
}

impl Candidate {
    /// Names the transactions that it waits for. A statement that is only a moment old is no news.
    fn holders(&self, activity: &Activity) -> Option<String> {
        let holder = |(session, work): (&u64, &Work)| match (session, work) {
            (&NO_SESSION, _) => Some("a prepared XA transaction".to_owned()),
            (_, Work::Statement(_)) if !activity.transactions.contains_key(session) => None,
            _ => Some(format!("connection {session}")),
        };
        let holders: Vec<_> = self.waits_for.iter().filter_map(holder).collect();
        (!holders.is_empty())
            .then(|| format!("a transaction is still open ({})", holders.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn activity(statements: &[(u64, i64)], transactions: &[(u64, &str)]) -> Activity {
        let transactions =
            transactions.iter().map(|(id, began)| (*id, (*began).to_owned())).collect();
        Activity {
            statements: statements.iter().copied().collect(),
            transactions,
            is_replica: false,
        }
    }

    #[test]
    fn a_value_is_safe_only_once_a_statement_and_then_its_transaction_have_ended() {
        let mut guard = Guard::default();
        let values = CursorValues::from([("id".to_owned(), Value::Number(7.into()))]);
        guard.add(Some(values.clone()), &activity(&[(5, 100)], &[]));
        for later in [
            activity(&[(5, 101)], &[]),
            activity(&[(5, 130)], &[(5, "at 120")]),
            activity(&[], &[(5, "at 120")]),
            activity(&[], &[(NO_SESSION, "at 120")]),
            activity(&[], &[(NO_SESSION, "after a restart")]),
        ] {
            guard.strike_off(&later);
            assert!(guard.safe.is_empty(), "{later:?}");
        }
        guard.strike_off(&activity(&[(5, 200)], &[(5, "at 200")]));
        assert_eq!(guard.safe, values);
    }

    #[test]
    fn a_position_of_format_1_is_read() {
        let guard = Guard::read(&include_str!("position-format-1.json").parse().unwrap()).unwrap();
        assert_eq!(guard.safe["id"], Value::Number(1.into()));
        assert_eq!(guard.candidates[0].waits_for[&9], Work::Statement(1_700_000_000));
    }
}
