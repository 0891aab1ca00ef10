//! Checks a step's parameters against its connector and the rest of its plan.

use std::sync::Arc;

use loadline_model::{Connector, Descriptor, Error, Params, Result, Source, capability};
use loadline_plan::{Export, Load, Plan, Rules, SourceSpec, SyncMode, WriteMode};

use crate::parameters::{as_warnings, unknown_parameters};

/// The load's source, and warnings of what looks wrong.
pub(crate) fn open_source(
    load: &Load,
    connector: &dyn Connector,
) -> Result<(Arc<dyn Source>, Vec<String>)> {
    let spec = &load.source;
    let settings = &spec.settings;
    let descriptor = connector.describe();
    let mut warnings = as_warnings(unknown_parameters(&spec.params, &descriptor, &spec.origin));
    // A parameter that is missing is most often one that is misspelled.
    let source = connector.source(&spec.params).map_err(|error| match warnings.first() {
        Some(warning) if error.hint.is_none() => error.hint(warning),
        _ => error,
    })?;
    let is_incremental = settings.sync_mode == SyncMode::Incremental;
    if is_incremental
        && settings.cursor.is_empty()
        && !settings.cdc
        && !descriptor.can(capability::RESUMES)
        && !source.has_items()?
    {
        return Err(Error::configuration(format!(
            "the source `{}` is incremental, but has no `cursor_field`",
            spec.name
        ))
        .at(spec.origin.of("sync_mode"))
        .hint("set `cursor_field` to a column that grows, such as a time of change or an id"));
    }
    if load.mode == WriteMode::Replace
        && !is_incremental
        && !settings.cursor.is_empty()
        && load.id.is_none()
    {
        warnings.push(format!(
            "a cursor does nothing unless `sync_mode` is `incremental`: `{}` is replaced",
            load.target
        ));
    }
    Ok((source.into(), warnings))
}

/// The tables of a set share one place in their file, so an error has to say which it is of.
pub(crate) fn name_table(load: &Load, error: Error) -> Error {
    match &load.listed {
        Some(listed) => error.context(format!("the table `{}`", listed.name)),
        None => error,
    }
}

/// Without a label, one source's rows would all look deleted to another.
pub(crate) fn require_label(load: &Load, plan: &Plan) -> Result<()> {
    let settings = &load.source.settings;
    let writers = plan.steps.iter().filter(|step| step.target() == Some(&load.target)).count();
    if settings.delete_missing.is_some() && settings.source_column.is_none() && writers > 1 {
        return Err(Error::configuration(format!(
            "`{}` has several sources, so `delete_missing` needs a `source_column`",
            load.target
        ))
        .at(load.source.origin.of("delete_missing")));
    }
    Ok(())
}

/// A query would show what the rules of its external table are meant to hide.
pub(crate) fn refuse_rules(table: &SourceSpec, connector: &Descriptor) -> Result<()> {
    let is_declared = |name: &str| connector.parameters.iter().any(|it| it.name == name);
    match table.params.names().find(|it| Rules::PARAMETERS.contains(it) && !is_declared(it)) {
        Some(rule) => Err(Error::configuration(format!(
            "`{}` has `{rule}`, which applies only to a LOAD",
            table.name
        ))
        .hint("LOAD it into a table and query that, or write the rule in the query")),
        None => Ok(()),
    }
}

/// Formulas are escaped only in CSV files, unless a sink has such a parameter of its own.
pub(crate) fn refuse_escaping(params: &Params, sink: &Descriptor) -> Result<()> {
    let is_declared = sink.parameters.iter().any(|it| it.name == Export::ESCAPE_FORMULAS);
    if !is_declared && params.flag(Export::ESCAPE_FORMULAS)? == Some(true) {
        return Err(Export::has_no_formulas(&sink.name));
    }
    Ok(())
}
