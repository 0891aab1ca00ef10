//! The source. Its plan fetches every page, since only all the records together say what the columns are.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::records::{Reader, Survey};
use loadline_sdk::serde_json::json;
use loadline_sdk::values::assumed_zone_warning;
use loadline_sdk::{
    Cancellation, Error, Finish, Json, Outcome, Place, Result, Scan, ScanPlan, ScanRequest, Source,
    Split, SplitReader, TimeZone, from_json, is_among, to_json,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::client::Client;
use crate::http::{self, shown};
use crate::options::Options;
use crate::pages::Pages;
use crate::parents::{Child, Parents};
use crate::spool::{Reading, Spool, SpoolReader};

/// A plan that comes later than this after another is of a new run.
const LONGEST_REUSE: Duration = Duration::from_secs(10);

pub(crate) struct RestSource {
    options: Options,
    client: Mutex<Option<Client>>,
    shared: Arc<Mutex<Shared>>,
}

/// What a source and its scan both use.
#[derive(Default)]
struct Shared {
    /// The records of a plan that the host has not read, and when that plan ended. The host plans
    /// again once it knows the cursor's type, which need not cost the requests again.
    unread: Option<(Fetched, Instant)>,
    reading: Option<Reading>,
}

struct Fetched {
    /// The watermark that the server was given.
    since: Option<String>,
    spool: Arc<Spool>,
    warnings: Vec<String>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl RestSource {
    pub(crate) fn new(options: Options) -> Self {
        Self { options, client: Mutex::default(), shared: Arc::default() }
    }

    fn with_client<T>(&self, work: impl FnOnce(&mut Client) -> Result<T>) -> Result<T> {
        match &mut *lock(&self.client) {
            Some(client) => work(client),
            empty => work(empty.insert(Client::new(&self.options.access)?)),
        }
    }

    fn fetch(&self, since: Option<String>, client: &mut Client) -> Result<Fetched> {
        let Options { endpoint, parents, .. } = &self.options;
        let children = match parents {
            Some(parents) => parents.children(endpoint, client)?,
            None => vec![Child::only(endpoint.url.clone())],
        };
        let mut spool = Spool::new()?;
        for child in children {
            let mut first = endpoint.first_request(child.url.clone())?;
            if let (Some(given), Some(text)) = (&self.options.since, &since) {
                http::set_parameter(&mut first.url, &given.parameter, text);
            }
            Pages::new(endpoint, first).visit_all(client, &mut |_, records| {
                records.iter().try_for_each(|record| spool.add(|text| child.write(record, text)))
            })?;
        }
        spool.flush()?;
        Ok(Fetched { since, spool: Arc::new(spool), warnings: client.take_warnings() })
    }

    fn reading(
        &self,
        spool: Arc<Spool>,
        request: &ScanRequest,
        warnings: &mut Vec<String>,
    ) -> Result<Reading> {
        let Options { endpoint, typing, parents, .. } = &self.options;
        let mut survey = Survey::new(typing, request, &[])?;
        for number in 0.. {
            request.cancellation.check()?;
            let Some(records) = spool.records(number)? else { break };
            survey.observe(records);
        }
        if endpoint.data_path.is_empty() && parents.is_none() && !request.keeps_rows {
            warnings.extend(survey.data_path_warning());
        }
        let is_wanted = |column: &str| {
            request
                .projection
                .as_ref()
                .is_none_or(|it| is_among(column, it) || is_among(column, &request.cursor))
        };
        let (layout, _) = survey.layout(request, &is_wanted, warnings)?;
        let (typing, name) = (typing.clone(), shown(&endpoint.url));
        Ok(Reading { spool, layout, typing, timezone: request.timezone, name })
    }
}

/// A plan with no columns is not read, so it must not hide a record.
fn require_no_records(reading: &Reading, request: &ScanRequest) -> Result<()> {
    let Reading { spool, layout, typing, timezone, name } = reading;
    let Some(records) = spool.records(0)?.filter(|_| spool.length > 0) else { return Ok(()) };
    let first = Reader::new(records, layout.clone(), typing, *timezone).next_batch(true)?;
    let bad = first.and_then(|parsed| parsed.bad.into_iter().next());
    let error = match (bad, &request.projection) {
        (Some(bad), _) => bad.error,
        (None, Some(names)) => {
            Error::configuration(format!("no record has `{}`", names.join("` or `")))
        }
        (None, None) => Error::data("the records have no fields to make columns of"),
    };
    Err(error.at(Place::file(name)))
}

impl Source for RestSource {
    /// A parameter or a body may hold a key of any name, so only their hash is shown.
    fn identity(&self) -> Result<String> {
        let Options { endpoint, parents, .. } = &self.options;
        let outline = json!([endpoint.outline(), parents.as_ref().map(Parents::outline)]);
        Ok(format!("{}#{:016x}", shown(&endpoint.url), xxh3_64(outline.to_string().as_bytes())))
    }

    fn check(&self) -> Result<()> {
        let endpoint =
            self.options.parents.as_ref().map_or(&self.options.endpoint, |it| &it.endpoint);
        let mut pages = Pages::new(endpoint, endpoint.first_request(endpoint.url.clone())?);
        self.with_client(|client| {
            client.begin_scan(&Cancellation::default(), 0);
            pages.visit_next(client, &mut |_, _| Ok(())).map(drop)
        })
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let since = self.options.since.as_ref().map_or(Ok(None), |since| since.text(request))?;
        let unread = lock(&self.shared).unread.take();
        let unread = unread.filter(|(fetched, at)| {
            at.elapsed() < LONGEST_REUSE && (fetched.since.is_none() || fetched.since == since)
        });
        let is_reused = unread.is_some();
        let fetched = match unread {
            Some((fetched, _)) => fetched,
            None => self.with_client(|client| {
                client.begin_scan(&request.cancellation, request.max_retries.unwrap_or(0));
                self.fetch(since, client)
            })?,
        };
        let mut outcome = Outcome::default();
        outcome.warnings.clone_from(&fetched.warnings);
        let reading = self.reading(fetched.spool.clone(), request, &mut outcome.warnings)?;
        let (fields, mut splits) = (reading.layout.fields()?, Vec::new());
        if fields.is_empty() {
            require_no_records(&reading, request)?;
            outcome
                .warnings
                .push("there are no records, and so no columns to make a table of".to_owned());
        } else {
            outcome.notes = Some(to_json(&reading.layout)?);
            splits.push(Split::new(Json::Null, Some(fetched.spool.length)));
        }
        // Records are reused only once, or a load that keeps failing would never see new ones.
        let unread = (!is_reused).then(|| (fetched, Instant::now()));
        *lock(&self.shared) = Shared { unread, reading: Some(reading) };
        let scan = RestScan { shared: self.shared.clone(), outcome, timezone: request.timezone };
        Ok((ScanPlan::new(Arc::new(Schema::new(fields)), splits), Box::new(scan)))
    }

    fn open_split(&self, _split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let mut shared = lock(&self.shared);
        shared.unread = None;
        let elsewhere =
            || Error::configuration("only the process that has asked the API can read its records");
        Ok(Box::new(SpoolReader::new(shared.reading.clone().ok_or_else(elsewhere)?, schema)))
    }
}

struct RestScan {
    shared: Arc<Mutex<Shared>>,
    outcome: Outcome,
    timezone: TimeZone,
}

impl Scan for RestScan {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        *lock(&self.shared) = Shared::default();
        let mut outcome = self.outcome.clone();
        for report in &reports {
            let fields: Vec<String> = from_json(report)?;
            outcome
                .warnings
                .extend(fields.iter().map(|it| assumed_zone_warning(it, self.timezone)));
        }
        Ok(Finish::Done(outcome))
    }
}
