//! Checks a plan against its connectors, touching no data.

use std::sync::Arc;

use loadline_model::{Connector, Descriptor, Error, Params, Result, Source, capability};
use loadline_plan::{Load, Plan, Settings, SourceSpec, SyncMode};

/// Other loaders' parameters that mean nothing here and do no harm.
const TOLERATED: &[&str] = &["batch_size", "timeout_seconds", "combine_files"];

/// Gives connectors by name.
pub trait Connectors {
    /// The connector of that name, or an error that says how to get it.
    fn connector(&self, name: &str) -> Result<Arc<dyn Connector>>;
}

/// A plan whose connectors exist and accept their parameters.
pub struct Prepared {
    pub(crate) pipeline: String,
    pub(crate) loads: Vec<PreparedLoad>,
}

impl Prepared {
    /// What looks wrong but does not stop a run.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.loads.iter().flat_map(|load| &load.warnings).map(String::as_str)
    }
}

pub(crate) struct PreparedLoad {
    pub(crate) load: Load,
    pub(crate) source: Arc<dyn Source>,
    pub(crate) warnings: Vec<String>,
}

/// Checks every step, so that a fault in a late one stops the run before an early one writes.
pub fn prepare(plan: &Plan, connectors: &dyn Connectors) -> Result<Prepared> {
    let prepare_one = |load: &Load| {
        prepare_load(load, connectors).map_err(|error| error.at(load.source.origin.statement()))
    };
    let loads = plan.loads().map(prepare_one).collect::<Result<_>>()?;
    Ok(Prepared { pipeline: plan.name.clone(), loads })
}

fn prepare_load(load: &Load, connectors: &dyn Connectors) -> Result<PreparedLoad> {
    let spec = &load.source;
    let connector = connectors.connector(&spec.connector)?;
    let descriptor = connector.describe();
    require_cursor(spec, &descriptor)?;
    let warnings = unknown_parameters(&spec.params, &descriptor);
    // A parameter that is missing is most often one that is misspelled.
    let source = connector.source(&spec.params).map_err(|error| match warnings.first() {
        Some(warning) if error.hint.is_none() => error.hint(warning),
        _ => error,
    })?;
    Ok(PreparedLoad { load: load.clone(), source: source.into(), warnings })
}

fn require_cursor(spec: &SourceSpec, descriptor: &Descriptor) -> Result<()> {
    let Settings { sync_mode, cursor, .. } = &spec.settings;
    if *sync_mode == SyncMode::Incremental
        && cursor.is_empty()
        && !descriptor.can(capability::RESUMES)
    {
        let message =
            format!("the source `{}` is incremental, but has no `cursor_field`", spec.name);
        return Err(Error::configuration(message)
            .at(spec.origin.of("sync_mode"))
            .hint("set `cursor_field` to a column that grows, such as a time of change or an id"));
    }
    Ok(())
}

fn unknown_parameters(params: &Params, descriptor: &Descriptor) -> Vec<String> {
    let own = descriptor.parameters.iter().map(|parameter| parameter.name.as_str());
    let known: Vec<_> = own.chain(Settings::PARAMETERS.iter().copied()).collect();
    let warning = |name: &str| {
        let likeness = |other: &str| strsim::jaro_winkler(&name.to_ascii_lowercase(), other);
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let suggestion = nearest.map(|nearest| format!("; the nearest is `{nearest}`"));
        format!(
            "`{name}` is not a parameter of {}{}",
            descriptor.name,
            suggestion.unwrap_or_default()
        )
    };
    params
        .names()
        .filter(|name| !known.contains(name) && !TOLERATED.contains(name))
        .map(warning)
        .collect()
}
