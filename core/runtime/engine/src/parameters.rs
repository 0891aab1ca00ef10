//! Finds the parameters that nothing reads. They get a warning, or in a strict run an error.

use loadline_model::{Descriptor, Error, Params, Result};
use loadline_plan::{ExportFile, ExportTo, Origin, Plan, Rules, Settings, SourceSpec, Step};

use crate::connectors::{Connectors, resolve_export};
use crate::tables::expand::samples;

/// Other loaders' parameters that mean nothing here and do no harm.
const TOLERATED: &[&str] = &["batch_size", "timeout_seconds", "combine_files"];

/// An error for each parameter of a plan that neither the engine nor its connector knows.
/// A connector that is missing, or a setting that is wrong, is left for `prepare` to report.
pub fn unknown_in_plan(plan: &Plan, connectors: &dyn Connectors) -> Vec<Error> {
    let of_connector = |name: &str, params: &Params, origin: &Origin| {
        let connector = connectors.connector(name);
        connector.map_or(Vec::new(), |it| unknown_parameters(params, &it.describe(), origin))
    };
    let of_source = |spec: &SourceSpec| of_connector(&spec.connector, &spec.params, &spec.origin);
    let of_step = |step: &Step| match step {
        Step::Load(load) => of_source(&load.source),
        Step::LoadTables(set) => {
            samples(set).iter().flatten().flat_map(|load| of_source(&load.source)).collect()
        }
        Step::Register(table) => SourceSpec::of_table(table, Origin::default())
            .map_or(Vec::new(), |spec| of_source(&spec))
            .into_iter()
            .map(|error| error.context(format!("the table `{}`", table.schema.name)))
            .collect(),
        Step::Export(export) => {
            let Ok(export) = resolve_export(export, connectors) else { return Vec::new() };
            let errors = match &export.to {
                ExportTo::Sink { connector, params } => {
                    of_connector(connector, params, &Origin::default())
                }
                ExportTo::File(file) => unknown_options(file),
            };
            errors.into_iter().map(|error| error.at(export.place.clone())).collect()
        }
        _ => Vec::new(),
    };
    let mut errors = Vec::new();
    for error in plan.steps.iter().flat_map(of_step) {
        // Several loads may share a source.
        if !errors.contains(&error) {
            errors.push(error);
        }
    }
    errors
}

/// An error for each parameter that neither the engine nor this connector knows.
pub fn unknown_parameters(params: &Params, descriptor: &Descriptor, origin: &Origin) -> Vec<Error> {
    let own = descriptor.parameters.iter().map(|parameter| parameter.name.as_str());
    let known: Vec<_> = own
        .chain(Settings::PARAMETERS.iter().chain(Settings::YIELDING_PARAMETERS).copied())
        .collect();
    let error = |name: &str| {
        let suggestion =
            nearest(name, &known).map(|nearest| format!("; the nearest is `{nearest}`"));
        unknown(format!(
            "`{name}` is not a parameter of {}{}",
            descriptor.name,
            suggestion.unwrap_or_default()
        ))
        .at(origin.of(name))
    };
    params
        .names()
        .filter(|name| !known.contains(name) && !TOLERATED.contains(name))
        .map(error)
        .collect()
}

/// A rule that is passed over would load what it was meant to hide.
pub(crate) fn refuse_misspelt_rules(
    params: &Params,
    descriptor: &Descriptor,
    origin: &Origin,
) -> Result<()> {
    let is_near = |name: &&str| nearest(name, Rules::PARAMETERS).is_some();
    let mut near = Params::default();
    for name in params.names().filter(is_near) {
        near.set(name, true);
    }
    let error = unknown_parameters(&near, descriptor, origin).into_iter().next();
    error.map_or(Ok(()), |error| Err(error.hint("correct or remove it")))
}

/// The name that is a slip or two of the hand away, or that has the same word in it.
fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_ascii_lowercase();
    let slips = |other: &str| strsim::osa_distance(&name, other);
    let is_near = |other: &&str| {
        let has = |whole: &str, word: &str| whole.split('_').any(|it| it == word);
        slips(other) <= name.len().div_ceil(4) || has(other, &name) || has(&name, other)
    };
    known.iter().copied().filter(is_near).min_by_key(|other| slips(other))
}

pub(crate) fn unknown_options(file: &ExportFile) -> Vec<Error> {
    let error = |name| unknown(format!("`{name}` is not an option of this export"));
    file.ignored.iter().map(error).collect()
}

/// What a run that is not strict says of these errors.
pub(crate) fn as_warnings(errors: Vec<Error>) -> Vec<String> {
    errors.into_iter().map(|error| error.message).collect()
}

fn unknown(message: String) -> Error {
    Error::configuration(message)
        .hint("correct or remove it; only --strict, or `strict: true` in the profile, refuses it")
}
