//! `loadline connect`

use clap::Subcommand;
use loadline_api::model::{Error, ErrorKind, Params, Result};
use loadline_api::pipeline;
use loadline_api::plan::Step;
use serde_json::json;

use super::load::{connector_for, naming};
use crate::context::Context;
use crate::output::{self, Failure, Outcome};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the profile's connectors
    List,
    /// Try connections, reading no rows
    Test {
        /// A connector of the profile, a pipeline, a URL or a path [default: the profile's connectors]
        what: Option<String>,
    },
}

pub(crate) fn run(context: &Context, command: Command) -> Outcome {
    match command {
        Command::List => {
            let connectors: Vec<_> = context
                .project
                .connectors()
                .into_iter()
                .map(|(name, kind)| json!({"name": name, "type": kind}))
                .collect();
            output::records(context.style, &connectors, ["name", "type"])
        }
        Command::Test { what } => report(context, &test(context, what.as_deref())?),
    }
}

fn test(context: &Context, what: Option<&str>) -> Result<Vec<(String, Result<()>)>> {
    let check = |connector: &str, params: &Params| {
        let connector = context.loadline.connector(connector)?;
        context.loadline.check_parameters(&connector.describe(), params)?;
        connector.check(params)
    };
    let check_named = |name: String| {
        (
            name.clone(),
            context.project.connector(&name).and_then(|it| check(&it.connector, &it.params)),
        )
    };
    let names: Vec<_> = context.project.connectors().into_iter().map(|(name, _)| name).collect();
    let pipeline = what
        .and_then(|what| pipeline::locate(what.as_ref()).ok())
        .filter(|path| path.extension().is_some_and(|it| it == "sf"));
    Ok(match (what, pipeline) {
        (None, _) if names.is_empty() => {
            return Err(Error::configuration("the profile has no connectors")
                .hint("name a pipeline, a URL or a path"));
        }
        (None, _) => names.into_iter().map(check_named).collect(),
        (Some(name), _) if names.iter().any(|known| known == name) => {
            vec![check_named(name.to_owned())]
        }
        (_, Some(path)) => {
            let steps = context.project.read(&path)?.steps.into_iter();
            let sources = steps.filter_map(|step| match step {
                Step::Load(load) => Some(load.source),
                Step::LoadTables(set) => Some(set.source),
                _ => None,
            });
            sources.map(|source| (source.name, check(&source.connector, &source.params))).collect()
        }
        (Some(place), _) if place.contains(['/', '.', '=', '@']) => {
            let params = naming(place);
            let connector = connector_for(place, &params)?;
            vec![(connector.to_owned(), check(connector, &params))]
        }
        (Some(unknown), _) => vec![check_named(unknown.to_owned())],
    })
}

fn report(context: &Context, results: &[(String, Result<()>)]) -> Outcome {
    let entry = |(name, result): &(String, Result<()>)| {
        let error = result.as_ref().err().inspect(|error| output::error(error));
        json!({
            "name": name,
            "status": if error.is_some() { "failed" } else { "success" },
            "error": error.map(Error::to_string),
        })
    };
    let entries: Vec<_> = results.iter().map(entry).collect();
    output::records(context.style, &entries, ["name", "status"])?;
    if results.iter().all(|(_, result)| result.is_ok()) {
        Ok(())
    } else {
        Err(Failure::Reported(ErrorKind::Configuration))
    }
}
