//! Checks a plan against its connectors, touching no data, and says what each step reads and writes.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use loadline_dataset::ExternalTable;
use loadline_model::{
    Connector, Descriptor, Error, ErrorKind, Json, Place, Result, Sink, Source, TableName,
    same_name,
};
use loadline_plan::{
    DEFAULT_MAX_RETRIES, Export, ExportTo, Load, Mode, Origin, Plan, SourceSpec, Step, TableSet,
    Transform, WriteMode,
};
use loadline_state::StreamId;

use crate::checks;
use crate::connectors::{Connectors, resolve_export};
use crate::external::{ExternalInput, QueryInputs, refusal};
use crate::journal::{Journal, stream_of};
use crate::options::RunOptions;
use crate::parameters::{as_warnings, refuse_misspelt_rules, unknown_options, unknown_parameters};
use crate::ports::workbench::{Backend, Condition, Queries};
use crate::tables::Listings;
use crate::tables::expand::{Expanded, samples};
use crate::tables::set::PreparedSet;

/// A plan whose connectors exist and accept their parameters.
pub struct Prepared {
    pub(crate) pipeline: String,
    /// Those of all its loads.
    pub(crate) streams: Vec<StreamId>,
    pub(crate) sets: Vec<PreparedSet>,
    steps: Vec<PreparedStep>,
}

pub(crate) struct PreparedStep {
    pub(crate) action: Action,
    /// The bounded external tables that its query reads.
    pub(crate) inputs: QueryInputs,
    /// Which of the plan's sets it is of.
    pub(crate) set: Option<usize>,
}

pub(crate) enum Action {
    Load(Box<PreparedLoad>),
    Transform(Transform),
    Export(PreparedExport),
    Register(ExternalTable),
    /// A table of a set that cannot be loaded with the settings that it inherits.
    Refuse(Box<Load>, Error),
    /// A set whose tables are not known.
    Unlisted,
}

pub(crate) struct PreparedLoad {
    pub(crate) load: Load,
    pub(crate) source: Arc<dyn Source>,
    pub(crate) plugin: Arc<dyn Connector>,
    pub(crate) connector: Descriptor,
    /// What its `where` reads.
    pub(crate) condition: Condition,
    /// The last position that the source has been told is committed.
    pub(crate) acknowledged: Mutex<Option<Json>>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct PreparedExport {
    pub(crate) export: Export,
    pub(crate) sink: Option<Box<dyn Sink>>,
    pub(crate) max_retries: u64,
    pub(crate) warnings: Vec<String>,
}

/// Checks every step, so that a fault in a late one stops the run before an early one writes.
/// Queries are looked into only if there is a workbench to parse them.
pub fn prepare(
    plan: &Plan,
    listings: &Listings,
    connectors: &dyn Connectors,
    backend: Option<Backend<'_>>,
) -> Result<Prepared> {
    let queries = backend.map(|backend| backend.workbench as &dyn Queries);
    for step in &plan.steps {
        if let Step::LoadTables(set) = step {
            check_set(set, connectors, queries)?;
        }
    }
    let Expanded { plan, mut sets, set_of_step } = Expanded::new(plan, listings, queries)?;
    let mut steps: Vec<_> =
        Preparer::new(&plan, connectors, backend)?.steps().into_iter().collect::<Result<_>>()?;
    for set in &mut sets {
        set.plugin = Some(connectors.connector(&set.set.source.connector)?);
    }
    let mut streams = Vec::new();
    let mut said = HashSet::new();
    for (step, set) in steps.iter_mut().zip(set_of_step) {
        step.set = set;
        streams.extend(step.load().map(|load| stream_of(&plan.name, load)));
        if let (Action::Load(load), Some(set)) = (&mut step.action, set) {
            // What holds for a whole set is said once, by its first load.
            load.warnings.append(&mut sets[set].warnings);
            load.warnings.retain(|warning| said.insert(warning.clone()));
        }
    }
    Ok(Prepared { pipeline: plan.name, streams, sets, steps: gather_feeds(steps)? })
}

/// The loads of one change feed commit together, so each moves up to the first of them.
fn gather_feeds(steps: Vec<PreparedStep>) -> Result<Vec<PreparedStep>> {
    let mut gathered: Vec<PreparedStep> = Vec::new();
    for step in steps {
        let is_either_captured = |other: &PreparedStep| other.feed().or(step.feed()).is_some();
        let shares =
            |other: &&PreparedStep| other.target() == step.target() && is_either_captured(other);
        if let Some(target) = gathered.iter().find(shares).and_then(PreparedStep::target) {
            let fault = format!("change capture loads `{target}`, and another step writes it too");
            return Err(Error::configuration(fault)
                .at(step.place())
                .hint("give each its own table"));
        }
        let last = gathered.iter().rposition(|other| other.shares_feed_with(&step));
        gathered.insert(last.map_or(gathered.len(), |at| at + 1), step);
    }
    Ok(gathered)
}

/// Checks a set's settings as far as that can be done with no list of its tables, and gives warnings.
fn check_set(
    set: &TableSet,
    connectors: &dyn Connectors,
    queries: Option<&dyn Queries>,
) -> Result<Vec<String>> {
    let check = || {
        let connector = connectors.connector(&set.source.connector)?.describe();
        let mut warnings = Vec::new();
        for mut load in samples(set)? {
            load.bind(&connector)?;
            condition_of(&load, queries)?;
            let SourceSpec { params, origin, .. } = &load.source;
            refuse_misspelt_rules(params, &connector, origin)?;
            warnings.extend(as_warnings(unknown_parameters(params, &connector, origin)));
        }
        warnings.sort();
        warnings.dedup();
        Ok(warnings)
    };
    check().map_err(|error: Error| error.at(set.source.origin.statement()))
}

fn condition_of(load: &Load, queries: Option<&dyn Queries>) -> Result<Condition> {
    let Some((text, queries)) = load.source.settings.rules.condition.as_ref().zip(queries) else {
        return Ok(Condition::default());
    };
    queries.read_condition(text).map_err(|error| error.at(load.source.origin.of("where")))
}

/// Every error that [`prepare`] could give, those of watermark expressions, and every warning.
pub fn check(
    plan: &Plan,
    connectors: &dyn Connectors,
    backend: Backend<'_>,
) -> Result<(Vec<Error>, Vec<String>)> {
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for (step, prepared) in
        plan.steps.iter().zip(Preparer::new(plan, connectors, Some(backend))?.steps())
    {
        if let Step::Load(load) = step {
            let (of_syntax, doubts) = load
                .source
                .settings
                .watermark
                .as_ref()
                .map(|terms| terms.check())
                .unwrap_or_default();
            errors.extend(
                of_syntax.into_iter().map(|error| error.at(load.source.origin.of("watermark"))),
            );
            warnings.extend(doubts);
        }
        if let Step::LoadTables(set) = step {
            match check_set(set, connectors, Some(backend.workbench)) {
                Ok(doubts) => warnings.extend(doubts),
                Err(error) => errors.push(error),
            }
        }
        match prepared.map(|step| step.action) {
            Ok(Action::Load(load)) => warnings.extend(load.warnings),
            Ok(Action::Export(export)) => warnings.extend(export.warnings),
            Err(error) if !errors.contains(&error) => errors.push(error),
            _ => {}
        }
    }
    Ok((errors, warnings))
}

struct Preparer<'a> {
    plan: &'a Plan,
    connectors: &'a dyn Connectors,
    backend: Option<Backend<'a>>,
    tables: Vec<ExternalTable>,
    /// The unbounded table and the target of each query on a stream so far.
    streamed: Vec<(String, TableName)>,
}

impl<'a> Preparer<'a> {
    fn new(
        plan: &'a Plan,
        connectors: &'a dyn Connectors,
        backend: Option<Backend<'a>>,
    ) -> Result<Self> {
        let tables = backend
            .map(|backend| backend.destination.external_tables())
            .transpose()?
            .unwrap_or_default();
        Ok(Self { plan, connectors, backend, tables, streamed: Vec::new() })
    }

    fn steps(mut self) -> Vec<Result<PreparedStep>> {
        self.plan.steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &Step) -> Result<PreparedStep> {
        let plain = |action| PreparedStep { action, inputs: QueryInputs::default(), set: None };
        match step {
            Step::Load(load) => match (self.load(load), &load.listed) {
                (Ok(action), _) => Ok(plain(action)),
                (Err(error), Some(listed)) if !listed.is_named => {
                    Ok(plain(Action::Refuse(load.clone(), error)))
                }
                (Err(error), _) => {
                    Err(checks::name_table(load, error).at(load.source.origin.statement()))
                }
            },
            Step::LoadTables(_) => Ok(plain(Action::Unlisted)),
            Step::Transform(transform) => {
                self.transform(transform).map_err(|error| error.at(transform.place.clone()))
            }
            Step::Export(export) => {
                self.export(export).map_err(|error| error.at(export.place.clone()))
            }
            Step::Register(table) => {
                SourceSpec::of_table(table, Origin::default())?;
                self.tables.retain(|earlier| !same_name(&earlier.schema.name, &table.schema.name));
                self.tables.push(table.clone());
                Ok(plain(Action::Register(table.clone())))
            }
            _ => Err(Error::internal("this kind of step is not known to the engine")),
        }
    }

    fn load(&self, load: &Load) -> Result<Action> {
        checks::require_label(load, self.plan)?;
        let plugin = self.connectors.connector(&load.source.connector)?;
        let connector = plugin.describe();
        let mut load = load.clone();
        load.bind(&connector)?;
        let queries = self.backend.map(|backend| backend.workbench as &dyn Queries);
        let condition = condition_of(&load, queries)?;
        load.read_too(&condition.required)?;
        let (source, warnings) = checks::open_source(&load, plugin.as_ref())?;
        Ok(Action::load(load, source, plugin, condition, warnings))
    }

    fn inputs(&self, query: &str) -> Result<QueryInputs> {
        let targets: Vec<_> = self.plan.steps.iter().filter_map(Step::target).collect();
        self.backend.map_or(Ok(QueryInputs::default()), |backend| {
            QueryInputs::among(query, &self.tables, &targets, backend, self.connectors)
        })
    }

    /// A query on an unbounded table is a load from that table, with the query as its shape.
    fn transform(&mut self, transform: &Transform) -> Result<PreparedStep> {
        let mut inputs = self.inputs(&transform.query)?;
        let Some(ExternalInput { mut spec, source }) = inputs.unbounded.take() else {
            return Ok(PreparedStep {
                action: Action::Transform(transform.clone()),
                inputs,
                set: None,
            });
        };
        let mode = match &transform.mode {
            WriteMode::Append if transform.window.is_none() => Mode::Append,
            WriteMode::Merge { .. } => Mode::Merge,
            _ => {
                return Err(refusal(&spec.name, "it replaces rows")
                    .hint("write CREATE TABLE … MODE APPEND, or MODE MERGE"));
            }
        };
        let stream = (spec.name.clone(), transform.target.clone());
        let is_loaded = |step: &Step| {
            matches!(step, Step::Load(load)
                if same_name(&load.source.name, &spec.name) && load.target == transform.target)
        };
        // They would share a ledger, so the second would never see a file.
        if self.streamed.contains(&stream) || self.plan.steps.iter().any(is_loaded) {
            return Err(Error::configuration(format!(
                "another step reads `{}` into `{}` too",
                spec.name, transform.target
            ))
            .hint("make them one query, with OR or UNION ALL"));
        }
        self.streamed.push(stream);
        spec.settings.read_by_ledger_alone();
        spec.origin = transform
            .place
            .clone()
            .map(|place| Origin::new(place, Default::default()))
            .unwrap_or_default();
        let mut load =
            Load::new(spec, transform.target.clone(), Some(mode), transform.mode.key().to_vec())?;
        load.shape.query = Some((transform.query.clone(), load.source.name.clone()));
        let plugin = self.connectors.connector(&load.source.connector)?;
        load.bind(&plugin.describe())?;
        let action = Action::load(load, source, plugin, Condition::default(), Vec::new());
        Ok(PreparedStep { action, inputs, set: None })
    }

    fn export(&self, export: &Export) -> Result<PreparedStep> {
        let export = &resolve_export(export, self.connectors)?;
        let inputs = self.inputs(&export.query)?;
        if let Some(table) = inputs.followed() {
            return Err(refusal(&table.name, "an export writes its whole result"));
        }
        let mut max_retries = DEFAULT_MAX_RETRIES;
        let (sink, unknown) = match &export.to {
            ExportTo::Sink { connector, params } => {
                let connector = self.connectors.connector(connector)?;
                let descriptor = connector.describe();
                checks::refuse_escaping(params, &descriptor)?;
                let mut own = params.clone();
                // A connector that declares a parameter of this name keeps it.
                if !descriptor.parameters.iter().any(|it| it.name == "max_retries") {
                    max_retries = params.count("max_retries")?.unwrap_or(max_retries);
                    own.remove("max_retries");
                }
                let unknown = unknown_parameters(&own, &descriptor, &Origin::default());
                (Some(connector.sink(params)?), unknown)
            }
            ExportTo::File(file) => (None, unknown_options(file)),
        };
        let warnings = as_warnings(unknown);
        Ok(PreparedStep {
            action: Action::Export(PreparedExport {
                export: export.clone(),
                sink,
                max_retries,
                warnings,
            }),
            inputs,
            set: None,
        })
    }
}

impl Prepared {
    /// Fails if a set names a column that its tables have never had.
    pub fn check_against(&self, journal: &Journal<'_>) -> Result<()> {
        self.sets.iter().try_for_each(|set| set.refuse_misspelt(&self.pipeline, journal))
    }

    /// The steps that the options ask for.
    pub(crate) fn select(&self, options: &RunOptions) -> Result<Vec<&PreparedStep>> {
        let targets = || self.steps.iter().filter_map(PreparedStep::target);
        let is_unlisted = |step: &PreparedStep| matches!(step.action, Action::Unlisted);
        if let Some(unknown) =
            options.only.iter().find(|wanted| !targets().any(|target| target == *wanted))
            && !self.steps.iter().any(is_unlisted)
        {
            let targets: Vec<_> = targets().map(ToString::to_string).collect();
            return Err(Error::configuration(format!("no step writes `{unknown}`"))
                .hint(format!("the targets are: {}", targets.join(", "))));
        }
        let is_named = |step: &&PreparedStep| step.target().is_some_and(|it| options.names(it));
        // The source would forget the changes of a table that was left behind.
        let is_wanted = |step: &&PreparedStep| {
            options.only.is_empty()
                || is_unlisted(step)
                || is_named(step)
                || self.steps.iter().filter(is_named).any(|named| named.shares_feed_with(step))
        };
        let selected: Vec<_> = self.steps.iter().filter(is_wanted).collect();
        let has_range = selected
            .iter()
            .any(|step| matches!(&step.action, Action::Load(load) if load.can_backfill()));
        if options.backfill.is_some() && (options.full_refresh || !has_range) {
            return Err(Error::configuration("there is nothing to backfill").hint(
                "--from and --to need an incremental load with a cursor, and no --full-refresh",
            ));
        }
        Ok(selected)
    }
}

impl Action {
    fn load(
        load: Load,
        source: Arc<dyn Source>,
        plugin: Arc<dyn Connector>,
        condition: Condition,
        warnings: Vec<String>,
    ) -> Self {
        let acknowledged = Mutex::default();
        Self::Load(Box::new(PreparedLoad {
            load,
            source,
            connector: plugin.describe(),
            plugin,
            condition,
            acknowledged,
            warnings,
        }))
    }
}

impl PreparedLoad {
    /// The same load of another source, such as a change feed's snapshot of its table.
    pub(crate) fn reading(&self, source: Arc<dyn Source>) -> Self {
        Self {
            load: self.load.clone(),
            source,
            plugin: self.plugin.clone(),
            connector: self.connector.clone(),
            condition: self.condition.clone(),
            acknowledged: Mutex::default(),
            warnings: self.warnings.clone(),
        }
    }

    pub(crate) fn can_backfill(&self) -> bool {
        self.load.is_incremental() && !self.load.source.settings.cursor.is_empty()
    }
}

impl PreparedStep {
    pub(crate) fn load(&self) -> Option<&Load> {
        match &self.action {
            Action::Load(step) => Some(&step.load),
            Action::Refuse(load, _) => Some(load),
            _ => None,
        }
    }

    /// Tells its change feed from the plan's others, if it has one. The tables of `--tables` have
    /// their own names as sources, and no place in a file.
    pub(crate) fn feed(&self) -> Option<&str> {
        let load = self.load().filter(|load| load.is_captured())?;
        let listed = load.listed.as_ref().filter(|_| load.source.origin.statement().is_none());
        Some(listed.map_or(&load.source.name, |it| &it.set))
    }

    pub(crate) fn shares_feed_with(&self, other: &Self) -> bool {
        self.feed().zip(other.feed()).is_some_and(|(own, other)| same_name(own, other))
    }

    pub(crate) fn target(&self) -> Option<&TableName> {
        match &self.action {
            Action::Transform(transform) => Some(&transform.target),
            _ => self.load().map(|load| &load.target),
        }
    }

    pub(crate) fn place(&self) -> Option<Place> {
        match &self.action {
            Action::Transform(transform) => transform.place.clone(),
            Action::Export(step) => step.export.place.clone(),
            _ => self.load()?.source.origin.statement(),
        }
    }

    /// The error, saying which table and which statement it is of.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match (error.kind, self.load()) {
            (ErrorKind::Cancelled, _) => error,
            (_, Some(load)) => checks::name_table(load, error).at(self.place()),
            (_, None) => error.at(self.place()),
        }
    }

    pub(crate) fn may_read(&self, tables: &[&TableName], queries: &dyn Queries) -> bool {
        let query = match &self.action {
            Action::Load(step) => step.load.shape.query.as_ref().map(|(query, _)| query),
            Action::Transform(transform) => Some(&transform.query),
            Action::Export(step) => Some(&step.export.query),
            Action::Register(_) | Action::Refuse(..) | Action::Unlisted => None,
        };
        let analysis = query.filter(|_| !tables.is_empty()).map(|query| queries.analyse(query));
        analysis.is_some_and(|analysis| {
            analysis.ok().is_none_or(|it| {
                it.is_opaque || it.tables.iter().any(|table| tables.contains(&table))
            })
        })
    }
}
