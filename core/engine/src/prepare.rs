//! Checks a plan against its connectors, touching no data.

use std::sync::Arc;

use loadline_model::{Connector, Descriptor, Error, Params, Result, Sink, Source, capability};
use loadline_plan::{
    Export, ExportTo, Load, Plan, Settings, SourceSpec, Step, SyncMode, Transform, WriteMode,
};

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
    pub(crate) steps: Vec<PreparedStep>,
}

pub(crate) enum PreparedStep {
    Load(Box<PreparedLoad>),
    Transform(Transform),
    Export(PreparedExport),
}

pub(crate) struct PreparedLoad {
    pub(crate) load: Load,
    pub(crate) source: Arc<dyn Source>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct PreparedExport {
    pub(crate) export: Export,
    pub(crate) sink: Option<Box<dyn Sink>>,
    pub(crate) warnings: Vec<String>,
}

/// Checks every step, so that a fault in a late one stops the run before an early one writes.
pub fn prepare(plan: &Plan, connectors: &dyn Connectors) -> Result<Prepared> {
    let steps =
        plan.steps.iter().map(|step| prepare_step(step, connectors)).collect::<Result<_>>()?;
    Ok(Prepared { pipeline: plan.name.clone(), steps })
}

/// Every error that [`prepare`] could give, and every warning.
pub fn check(plan: &Plan, connectors: &dyn Connectors) -> (Vec<Error>, Vec<String>) {
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for step in &plan.steps {
        match prepare_step(step, connectors) {
            Ok(PreparedStep::Load(load)) => warnings.extend(load.warnings),
            Ok(PreparedStep::Export(export)) => warnings.extend(export.warnings),
            Ok(PreparedStep::Transform(_)) => {}
            Err(error) if errors.contains(&error) => {}
            Err(error) => errors.push(error),
        }
    }
    (errors, warnings)
}

fn prepare_step(step: &Step, connectors: &dyn Connectors) -> Result<PreparedStep> {
    Ok(match step {
        Step::Load(load) => PreparedStep::Load(Box::new(
            prepare_load(load, connectors)
                .map_err(|error| error.at(load.source.origin.statement()))?,
        )),
        Step::Transform(transform) => PreparedStep::Transform(transform.clone()),
        Step::Export(export) => PreparedStep::Export(
            prepare_export(export, connectors).map_err(|error| error.at(export.place.clone()))?,
        ),
        _ => return Err(Error::internal("this kind of step is not known to the engine")),
    })
}

fn prepare_export(export: &Export, connectors: &dyn Connectors) -> Result<PreparedExport> {
    let (sink, warnings) = match &export.to {
        ExportTo::Sink { connector, params } => {
            let connector = connectors.connector(connector)?;
            (Some(connector.sink(params)?), unknown_parameters(params, &connector.describe()))
        }
        ExportTo::File(file) => (
            None,
            file.ignored
                .iter()
                .map(|name| format!("`{name}` is not an option of this export"))
                .collect(),
        ),
    };
    Ok(PreparedExport { export: export.clone(), sink, warnings })
}

fn prepare_load(load: &Load, connectors: &dyn Connectors) -> Result<PreparedLoad> {
    let spec = &load.source;
    let connector = connectors.connector(&spec.connector)?;
    let descriptor = connector.describe();
    require_cursor(spec, &descriptor)?;
    let mut warnings = unknown_parameters(&spec.params, &descriptor);
    // A parameter that is missing is most often one that is misspelled.
    let source = connector.source(&spec.params).map_err(|error| match warnings.first() {
        Some(warning) if error.hint.is_none() => error.hint(warning),
        _ => error,
    })?;
    if load.mode == WriteMode::Replace
        && spec.settings.sync_mode == SyncMode::FullRefresh
        && !spec.settings.cursor.is_empty()
    {
        warnings.push(format!(
            "`cursor_field` does nothing unless `sync_mode` is `incremental`: `{}` is replaced",
            load.target
        ));
    }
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
