//! Chooses how an incremental load catches late commits, and so how far down it reads.

use loadline_sdk::database::over_repeated_hour;
use loadline_sdk::{Filter, Result, ScanRequest, same_name};

use crate::connection::Connection;
use crate::late::{self, Guard};
use crate::origin::{self, Origin};
use crate::relation::Relation;
use crate::snapshot::{self, Kind};

pub(crate) struct Increment {
    /// It loses no late commit.
    pub(crate) filter: Filter,
    /// The next position.
    pub(crate) guard: Option<Guard>,
    pub(crate) warning: Option<String>,
    pub(crate) origins: Vec<Origin>,
    /// Whether a cursor from a sequence no longer reaches the value that the read starts from.
    pub(crate) has_fallen: bool,
}

enum Method {
    /// Wait for the transactions that were open when the greatest cursor was read.
    OpenTransactions,
    /// Look for rows that the last snapshot did not see.
    RowAge,
    /// Nothing can tell, which the warning explains.
    Untracked(String),
}

/// Call it in a snapshot with the relation pinned. It may end that one, and `begin` another.
pub(crate) fn plan(
    connection: &Connection,
    relation: &mut Relation,
    request: &ScanRequest,
    begin: impl Fn() -> Result<Relation>,
) -> Result<Increment> {
    let earlier = request.position.as_ref().map(Guard::read);
    let mut increment = Increment {
        filter: request.filter.clone(),
        guard: None,
        warning: None,
        origins: origin::trace(connection, relation, &request.cursor)?,
        has_fallen: false,
    };
    let mut next = Guard::default();
    match choose(connection, relation, &increment.origins, request)? {
        Method::Untracked(warning) => {
            increment.warning = Some(warning);
            increment.filter = over_repeated_hour(&request.filter, &request.cursor);
            return Ok(increment);
        }
        Method::RowAge if earlier.is_some() => {
            increment.filter = Guard::default().widen(&request.filter, &request.cursor);
        }
        Method::RowAge => {}
        Method::OpenTransactions => {
            if let Some(earlier) = &earlier {
                increment.filter = earlier.widen(&request.filter, &request.cursor);
            }
            let greatest_of =
                |rows: &str| late::extremes(connection, relation, "max", rows, request);
            let mut greatest = greatest_of(&relation.condition(&increment.filter))?;
            increment.has_fallen =
                greatest.is_empty() && increment.origins.iter().any(|it| it.sequence.is_some());
            // The sequence may be set back to give out the values of the deleted rows again.
            if increment.has_fallen {
                greatest = greatest_of("TRUE")?;
                // Without the last snapshot, `continuity` cannot tell whether it has been already.
                if earlier.as_ref().is_some_and(|earlier| !earlier.has_snapshot()) {
                    increment.filter = Guard::default().widen(&request.filter, &request.cursor);
                }
            }
            // A pooler may hand this session on, so nothing prepared may stay.
            connection.run("DEALLOCATE ALL; ROLLBACK")?;
            (next, increment.warning) =
                earlier.clone().unwrap_or_default().advance(connection, greatest)?;
            *relation = begin()?;
            increment.origins = origin::trace(connection, relation, &request.cursor)?;
        }
    }
    let next = next.in_snapshot(connection)?;
    if increment.filter.is_everything()
        && !request.filter.is_everything()
        && let Some(earlier) = earlier
        && let Some(tables) = tables_with_row_ages(relation, &increment.origins, request)
    {
        increment.filter = earlier.by_row_age(connection, &tables, &next, request)?;
    }
    increment.filter = over_repeated_hour(&increment.filter, &request.cursor);
    increment.guard = Some(next);
    Ok(increment)
}

fn choose(
    connection: &Connection,
    relation: &Relation,
    origins: &[Origin],
    request: &ScanRequest,
) -> Result<Method> {
    let untracked = |cause: &str| {
        Method::Untracked(format!(
            "rows that commit late cannot be tracked through {cause}; set a `lookback` longer than \
             any transaction"
        ))
    };
    let pinned = snapshot::pinned(connection)?;
    for table in &pinned {
        match table.kind {
            Kind::ForeignTable => {
                return Ok(untracked(&format!("the foreign table {}", table.name)));
            }
            Kind::MaterializedView => {
                return Ok(untracked(&format!("the materialized view {}", table.name)));
            }
            Kind::Table | Kind::View => {}
        }
    }
    let [is_standby] = connection.row("SELECT pg_is_in_recovery()")?;
    if is_standby == "t" && !is_heap(relation) {
        return Ok(untracked("a view or query on a standby"));
    }
    // A later member of a tuple only breaks ties, and has no bound of its own.
    let is_bounded = |origin: &&Origin| {
        request.cursor.first().is_some_and(|first| same_name(first, &origin.cursor))
            || request.filter.lower_bound(&origin.cursor).is_some()
    };
    let cached =
        origins.iter().filter(is_bounded).flat_map(|it| &it.sequence).find(|it| it.is_cached);
    let subscribed = pinned.iter().find(|table| table.is_subscribed);
    Ok(match (subscribed, cached) {
        (None, None) if is_standby != "t" => Method::OpenTransactions,
        _ if tables_with_row_ages(relation, origins, request).is_some() => Method::RowAge,
        (_, Some(sequence)) => Method::Untracked(format!(
            "the cursor's sequence {} has a CACHE, so new rows can fall below the watermark and be \
             lost; give it CACHE 1, or grant the role SELECT on the cursor's table",
            sequence.name
        )),
        _ => untracked("this view or query of a table that a subscription fills"),
    })
}

fn is_heap(relation: &Relation) -> bool {
    relation.table.as_ref().is_some_and(|table| table.is_heap)
}

/// Tables that between them store every column of the cursor, and whose `xmin` the role may read.
fn tables_with_row_ages<'a>(
    relation: &'a Relation,
    origins: &'a [Origin],
    request: &ScanRequest,
) -> Option<Vec<&'a Relation>> {
    if is_heap(relation) {
        return Some(vec![relation]);
    }
    let tables: Vec<_> = origins.iter().flat_map(|origin| &origin.rows).collect();
    (tables.len() == request.cursor.len()).then_some(tables)
}
