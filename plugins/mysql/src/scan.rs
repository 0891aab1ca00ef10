//! The source, and the order of the steps that begin a scan.

use std::sync::Arc;

use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::database::What;
use loadline_sdk::{
    Cancellation, Column, ColumnType, Error, ErrorKind, Filter, Finish, Json, Outcome, Result,
    Scan, ScanPlan, ScanRequest, Source, Split, SplitReader, from_json, is_among, to_json,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::connection::Connection;
use crate::continuity::Notes;
use crate::late;
use crate::options::Reading;
use crate::reader::{Pool, Report, RowReader, Shared, Task};
use crate::relation::Relation;
use crate::server::Server;
use crate::snapshot::{self, Snapshot};

pub(crate) struct MysqlSource {
    server: Server,
    reading: Reading,
    pool: Pool,
}

impl MysqlSource {
    pub(crate) fn new(server: Server, reading: Reading) -> Self {
        Self { server, reading, pool: Pool::default() }
    }

    fn blame(&self, error: Error) -> Error {
        match error.kind {
            ErrorKind::Cancelled => error,
            _ => error.context(format!("{} on {}", self.reading.what, self.server)),
        }
    }

    fn plan_on(
        &self,
        mut connection: Connection,
        request: &ScanRequest,
    ) -> Result<(ScanPlan, Outcome)> {
        let (mut outcome, mut filter) = (Outcome::default(), request.filter.clone());
        let relation = Relation::describe(&mut connection, &self.reading, request)?;
        if request.incremental {
            let increment = late::plan(&mut connection, &relation, request)?;
            outcome.position = increment.guard.as_ref().map(to_json).transpose()?;
            outcome.warnings.extend(increment.warning);
            filter = increment.filter;
        }

        // A filter on the cursor is better served by its index than by ranges of the key.
        let split_size = self.reading.split_size.filter(|_| filter.is_everything());
        let Snapshot { mut connections, ranges } =
            snapshot::begin(connection, &relation, split_size)?;
        // A table could be altered until the snapshot began.
        if relation.table.is_some() {
            let now = Relation::describe(&mut connections[0], &self.reading, request)?;
            if now.columns != relation.columns {
                return Err(Error::transient("its columns changed as the load began"));
            }
        }
        let notes = relation
            .table
            .as_ref()
            .map(|table| Notes::take(&mut connections[0], table))
            .transpose()?;
        outcome.notes = notes.as_ref().map(to_json).transpose()?;

        let wanted =
            relation.has_unique(&request.key).then(|| relation.sure_part(&request.condition));
        let condition =
            relation.condition(&Filter::all(wanted.into_iter().chain([filter.clone()])));
        let split = |(range, bytes): (String, Option<u64>)| {
            let kinds = relation.columns.iter().map(|column| column.kind).collect();
            let select = relation.select(&format!("{condition} AND {range}"));
            let task = Task { select, kinds, timezone: request.timezone };
            Ok(Split::new(to_json(&task)?, bytes))
        };
        let schema =
            Schema::new(Vec::from_iter(relation.columns.iter().map(|it| it.field.clone())));
        let mut plan =
            ScanPlan::new(Arc::new(schema), ranges.into_iter().map(split).collect::<Result<_>>()?);
        (plan.effective_filter, plan.is_current) = (Some(filter), request.incremental);
        plan.discontinuity =
            notes.filter(|_| request.incremental).and_then(|it| it.compare(request.notes.as_ref()));
        plan.left_out = relation.left_out;
        *self.pool.lock() = Shared { connections, too_wide: Vec::new() };
        Ok((plan, outcome))
    }
}

impl Source for MysqlSource {
    fn identity(&self) -> Result<String> {
        let what = match &self.reading.what {
            What::Table(table) => table.to_string(),
            // A query may hold a secret. Its line breaks and indentation do not count.
            What::Query(query) => {
                let lines: Vec<_> =
                    query.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
                format!("query-{:016x}", xxh3_64(lines.join(" ").as_bytes()))
            }
        };
        Ok(format!(
            "mysql://{}/{}/{what}",
            self.server,
            self.server.database.as_deref().unwrap_or_default()
        ))
    }

    fn check(&self) -> Result<()> {
        let mut connection = Connection::open(&self.server, &Cancellation::default())?;
        let relation = Relation::describe(&mut connection, &self.reading, &ScanRequest::default());
        relation.map(drop).map_err(|error| self.blame(error))
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let connection = Connection::open(&self.server, &request.cancellation)?;
        let (plan, outcome) =
            self.plan_on(connection, request).map_err(|error| self.blame(error))?;
        let known_columns = request.known_columns.clone();
        let key = request.key.clone();
        Ok((plan, Box::new(OpenScan { outcome, known_columns, key, pool: self.pool.clone() })))
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(RowReader::start(from_json(&split.data)?, schema, self.pool.clone())?))
    }
}

/// Keeps the snapshot until every split has been read.
struct OpenScan {
    outcome: Outcome,
    known_columns: Vec<Column>,
    key: Vec<String>,
    pool: Pool,
}

impl Scan for OpenScan {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        let Shared { too_wide, .. } = std::mem::take(&mut *self.pool.lock());
        if let Some(first) = too_wide.first() {
            let reason = format!("`{first}` has a number of more than 38 digits");
            let texts = too_wide.iter().map(|name| Column::new(name, ColumnType::Text));
            return Ok(Finish::Restart {
                columns: texts.chain(self.known_columns.clone()).collect(),
                reason,
            });
        }
        let (mut outcome, mut counts) = (self.outcome.clone(), Report::new());
        for report in &reports {
            for (column, count) in from_json::<Report>(report)? {
                *counts.entry(column).or_default() += count;
            }
        }
        if let Some(column) = counts.keys().find(|column| is_among(column, &self.key)) {
            let message =
                format!("the key `{column}` has dates such as 0000-00-00, which would all be NULL");
            return Err(
                Error::data(message).hint("correct them, or cast the column to CHAR in a `query`")
            );
        }
        outcome.warnings.extend(counts.iter().map(|(column, count)| {
            format!("zero or impossible dates in `{column}`, such as 0000-00-00, that were loaded as NULL: {count}")
        }));
        Ok(Finish::Done(outcome))
    }
}

impl Drop for OpenScan {
    fn drop(&mut self) {
        self.pool.lock().connections.clear();
    }
}
