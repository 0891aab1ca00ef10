//! The source, and the order of the steps that begin a scan.

use std::sync::Arc;

use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::{
    Cancellation, Error, Filter, Finish, Json, Outcome, Result, Scan, ScanPlan, ScanRequest,
    Source, Split, SplitReader, from_json, to_json,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::connection::Connection;
use crate::late::Guard;
use crate::options::{Reading, What};
use crate::reader::{CopyReader, Pool, Task};
use crate::relation::Relation;
use crate::server::Server;
use crate::{snapshot, splits, survey};

pub(crate) struct PostgresSource {
    server: Server,
    reading: Reading,
    pool: Pool,
}

impl PostgresSource {
    pub(crate) fn new(server: Server, reading: Reading) -> Self {
        Self { server, reading, pool: Pool::default() }
    }

    fn connect(&self, cancellation: &Cancellation) -> Result<Connection> {
        Connection::open(&self.server, &self.reading.what.to_string(), cancellation)
    }

    /// Describes and locks the relation in a new snapshot, which stays open.
    fn begin(&self, connection: &Connection, request: &ScanRequest) -> Result<Relation> {
        connection.run(snapshot::BEGIN)?;
        let relation = Relation::describe(connection, &self.reading, request)?;
        snapshot::pin(connection, &relation.from)?;
        Ok(relation)
    }

    /// Begins the snapshot of an incremental load, and gives the filter that loses no late commit.
    fn begin_guarded(
        &self,
        connection: &Connection,
        request: &ScanRequest,
        outcome: &mut Outcome,
    ) -> Result<(Relation, Filter)> {
        let earlier = request.position.as_ref().map(Guard::read);
        let mut filter = earlier.as_ref().map_or_else(
            || request.filter.clone(),
            |guard| guard.widen(&request.filter, &request.cursor),
        );
        let mut relation = self.begin(connection, request)?;
        let mut next = Guard::default();
        let [is_standby] = connection.row("SELECT pg_is_in_recovery()")?;
        let has_row_ages =
            |relation: &Relation| relation.table.as_ref().is_some_and(|table| table.is_heap);

        let is_hidden = is_standby == "t" && !has_row_ages(&relation);
        if let Some(cause) = snapshot::filled_elsewhere(connection)?
            .or(is_hidden.then(|| "a view or query on a standby".to_owned()))
        {
            outcome.warnings.push(format!(
                "rows that commit late cannot be tracked through {cause}; set a `lookback` longer \
                 than any transaction"
            ));
            return Ok((relation, request.filter.clone()));
        }
        if is_standby != "t" {
            connection.run("ROLLBACK")?;
            let warning;
            (next, warning) = earlier
                .clone()
                .unwrap_or_default()
                .advance(connection, &relation, &filter, request)?;
            outcome.warnings.extend(warning);
            relation = self.begin(connection, request)?;
        }
        let [horizon] = connection.row("SELECT txid_snapshot_xmin(txid_current_snapshot())")?;
        let horizon = horizon.parse().map_err(Error::internal)?;
        let has_no_bound = filter.is_everything() && !request.filter.is_everything();
        if let Some(earlier) = earlier.filter(|_| has_no_bound && has_row_ages(&relation)) {
            filter = earlier.by_row_age(connection, &relation, horizon, request)?;
        }
        outcome.position = Some(to_json(&next.at(horizon))?);
        Ok((relation, filter))
    }
}

impl Source for PostgresSource {
    fn identity(&self) -> Result<String> {
        let Server { host, port, database, .. } = &self.server;
        let what = match &self.reading.what {
            What::Table(table) => table.to_string(),
            // A query may hold a secret.
            What::Query(query) => format!(
                "query-{:016x}",
                xxh3_64(query.split_whitespace().collect::<Vec<_>>().join(" ").as_bytes())
            ),
        };
        Ok(format!("postgres://{host}:{port}/{database}/{what}"))
    }

    fn check(&self) -> Result<()> {
        let connection = self.connect(&Cancellation::default())?;
        self.begin(&connection, &ScanRequest::default())?;
        connection.end_reading()
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let connection = self.connect(&request.cancellation)?;
        let mut outcome = Outcome::default();
        let (mut relation, filter) = match request.incremental {
            true => self.begin_guarded(&connection, request, &mut outcome)?,
            false => (self.begin(&connection, request)?, request.filter.clone()),
        };
        let condition = relation.condition(&filter);
        survey::settle(&connection, &mut relation, &condition, request)?;
        let schema = Schema::new(
            relation.columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>(),
        );
        let mut plan = ScanPlan::new(
            Arc::new(schema),
            splits::cut(&connection, &relation, &condition, self.reading.parallel)?,
        );
        (plan.effective_filter, plan.is_current) = (Some(filter), request.incremental);
        self.pool.put(connection);
        Ok((plan, Box::new(OpenScan { outcome, pool: self.pool.clone() })))
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let task: Task = from_json(&split.data)?;
        let connection = match self.pool.take() {
            Some(connection) => connection,
            None => {
                let connection = self.connect(&Cancellation::default())?;
                snapshot::join(&connection, &task.snapshot, &task.from)?;
                connection
            }
        };
        Ok(Box::new(CopyReader::start(connection, &task, split.bytes, schema, self.pool.clone())?))
    }
}

/// Keeps the snapshot until every split has been read.
struct OpenScan {
    outcome: Outcome,
    pool: Pool,
}

impl Scan for OpenScan {
    fn finish(&mut self, _reports: Vec<Json>) -> Result<Finish> {
        while let Some(connection) = self.pool.take() {
            // Every row has arrived, so a connection that fails now loses nothing.
            let _ = connection.end_reading();
        }
        Ok(Finish::Done(self.outcome.clone()))
    }
}

impl Drop for OpenScan {
    fn drop(&mut self) {
        while self.pool.take().is_some() {}
    }
}
