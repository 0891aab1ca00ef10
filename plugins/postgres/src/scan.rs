//! The source, and the order of the steps that begin a scan.

use std::sync::{Arc, Mutex, PoisonError};

use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::database::What;
use loadline_sdk::{
    Cancellation, Finish, Json, Outcome, Result, Scan, ScanPlan, ScanRequest, Source, Split,
    SplitReader, from_json, to_json,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::connection::Connection;
use crate::notes::{History, NotedRelation, Notes};
use crate::options::Reading;
use crate::reader::{CopyReader, Pool, Task};
use crate::relation::Relation;
use crate::server::Server;
use crate::session::Settings;
use crate::snapshot::Kind;
use crate::splits::Pages;
use crate::types::Selected;
use crate::{
    continuity, cursor, increment, parts, query, row_security, snapshot, splits, survey, version,
};

const CHILDREN_STAY: &str = "the table is now read without its inheritance children, whose rows \
    the target may still hold; rebuild it with --full-refresh";

pub(crate) struct PostgresSource {
    server: Server,
    reading: Reading,
    /// An exported snapshot that every scan is to read, in place of a new one.
    snapshot: Option<String>,
    pool: Pool,
    /// The current scan's, for the connections that its splits open.
    cancellation: Mutex<Cancellation>,
}

impl PostgresSource {
    pub(crate) fn new(server: Server, reading: Reading) -> Self {
        Self {
            server,
            reading,
            snapshot: None,
            pool: Pool::default(),
            cancellation: Mutex::default(),
        }
    }

    pub(crate) fn in_snapshot(self, id: String) -> Self {
        Self { snapshot: Some(id), ..self }
    }

    fn connect(&self, cancellation: &Cancellation) -> Result<Connection> {
        Connection::open(&self.server, &self.reading.what.to_string(), cancellation)
    }

    /// Describes and locks the relation in a new snapshot, which stays open.
    fn begin(
        &self,
        connection: &Connection,
        settings: &Settings,
        request: &ScanRequest,
    ) -> Result<Relation> {
        match &self.snapshot {
            Some(id) => snapshot::adopt(connection, settings, id)?,
            None => snapshot::begin(connection, settings)?,
        }
        let relation = Relation::describe(connection, &self.reading, request)?;
        if request.incremental || !request.filter.is_everything() {
            cursor::require_order(connection, &relation, &request.cursor)?;
        }
        snapshot::pin(connection, &relation.from)?;
        Ok(relation)
    }

    /// Notes what the snapshot reads, and refuses if rows are hidden that were not before.
    fn take_notes(
        &self,
        connection: &Connection,
        relation: &Relation,
        history: &History,
        warnings: &mut Vec<String>,
    ) -> Result<Notes> {
        let pinned = snapshot::pinned(connection)?;
        let mut notes = Notes::new();
        notes.policies = row_security::find(connection, &relation.from, &pinned)?;
        let earlier = history.notes().map(|earlier| &earlier.policies);
        let warning = row_security::judge(&notes.policies, earlier, self.reading.row_security);
        warnings.extend(warning.map_err(|error| connection.blame(error))?);

        if let What::Query(text) = &self.reading.what {
            notes.query = Some(query::fingerprint(text));
        }
        notes.views = continuity::view_fingerprints(connection, &pinned)?;
        let is_computed = notes.query.is_some() || !notes.views.is_empty();
        if is_computed || relation.columns.iter().any(Selected::is_converted) {
            notes.converted_under = Some(Settings::of_session(connection)?);
        }
        if relation.table.as_ref().is_some_and(|table| table.has_children) {
            notes.read_children = Some(!self.reading.only);
        }
        let whole = pinned.into_iter().filter(|it| !it.is_part);
        notes.relations.extend(whole.map(|it| NotedRelation {
            oid: it.oid,
            schema: it.schema,
            name: it.name,
            is_view: it.kind == Kind::View,
        }));
        Ok(notes)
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
        let request = ScanRequest::default();
        self.begin(&connection, &Settings::standard(request.timezone), &request)?;
        connection.end_reading()
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        *self.cancellation.lock().unwrap_or_else(PoisonError::into_inner) =
            request.cancellation.clone();
        let connection = self.connect(&request.cancellation)?;
        let history = History::read(request.notes.as_ref())?;
        let kept_settings = history.kept_settings(&connection)?;
        let settings = kept_settings.clone().unwrap_or(Settings::standard(request.timezone));
        let begin = || self.begin(&connection, &settings, request);
        let mut relation = begin()?;
        let increment = match request.incremental {
            true => Some(increment::plan(&connection, &mut relation, request, begin)?),
            false => None,
        };

        let mut outcome = Outcome::default();
        let mut notes = self.take_notes(&connection, &relation, &history, &mut outcome.warnings)?;
        notes.settings = kept_settings;
        let had_children =
            history.notes().map_or(request.keeps_rows, |it| it.read_children == Some(true));
        if had_children && request.keeps_rows && notes.read_children == Some(false) {
            outcome.warnings.push(CHILDREN_STAY.to_owned());
        }
        let filter = increment.as_ref().map_or(&request.filter, |it| &it.filter).clone();
        let condition = relation.condition(&filter);
        let mut discontinuity = None;
        if let Some(increment) = increment {
            let earlier = history.notes();
            let storage = earlier.and_then(|earlier| earlier.storage.as_ref());
            (notes.storage, discontinuity) =
                continuity::find_restart(&connection, storage, &increment, request)?;
            discontinuity = earlier
                .and_then(|earlier| continuity::compare(earlier, &notes, &increment.origins))
                .or(discontinuity);
            outcome.position = increment.guard.as_ref().map(to_json).transpose()?;
            outcome.warnings.extend(increment.warning);
            let random = cursor::uuid_warning(&connection, &relation, &request.cursor, &condition)?;
            outcome.warnings.extend(random);
        }
        outcome.notes = Some(to_json(&notes)?);
        if let Some(table) = relation.table.as_ref().filter(|_| request.wants_version) {
            outcome.version = version::in_snapshot(&connection, table)?;
        }

        let condition = relation.narrowed(&connection, condition, request)?;
        let share = parts::share(&connection, &relation, &self.reading, request)?;
        let narrowing = share.age.into_iter().chain(share.pages.map(Pages::condition));
        let condition = narrowing.fold(condition, |all, term| format!("({all}) AND {term}"));
        survey::settle(&connection, &mut relation, &condition, request)?;
        let schema =
            Schema::new(relation.columns.iter().map(Selected::labelled_field).collect::<Vec<_>>());
        let [exported]: [String; 1] = connection.row("SELECT pg_export_snapshot()")?;
        let mut plan = ScanPlan::new(
            Arc::new(schema),
            splits::cut(
                &connection,
                exported.clone(),
                settings,
                &relation,
                &condition,
                share.pages,
                self.reading.parallel,
            )?,
        );
        (plan.effective_filter, plan.is_current) = (Some(filter), request.incremental);
        plan.discontinuity = discontinuity;
        plan.left_out = relation.left_out;
        plan.division = share.division;
        self.pool.put(&exported, connection);
        let pool = self.pool.clone();
        Ok((plan, Box::new(OpenScan { outcome, pool, snapshot: exported, is_finished: false })))
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let task: Task = from_json(&split.data)?;
        let connection = match self.pool.take(&task.snapshot) {
            Some(connection) => connection,
            None => {
                let cancellation =
                    self.cancellation.lock().unwrap_or_else(PoisonError::into_inner).clone();
                let connection = self.connect(&cancellation)?;
                snapshot::join(&connection, &task.settings, &task.snapshot, &task.from)?;
                connection
            }
        };
        Ok(Box::new(CopyReader::start(connection, &task, split.bytes, schema, self.pool.clone())?))
    }
}

/// Keeps the snapshot until it is dropped, since a cluster may have to read a split again.
struct OpenScan {
    outcome: Outcome,
    pool: Pool,
    snapshot: String,
    is_finished: bool,
}

impl Scan for OpenScan {
    fn finish(&mut self, _reports: Vec<Json>) -> Result<Finish> {
        self.is_finished = true;
        Ok(Finish::Done(self.outcome.clone()))
    }
}

impl Drop for OpenScan {
    fn drop(&mut self) {
        while let Some(connection) = self.pool.take(&self.snapshot) {
            if self.is_finished {
                // Every row has arrived, so a connection that fails now loses nothing.
                let _ = connection.end_reading();
            }
        }
    }
}
