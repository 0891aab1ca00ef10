//! A project: the profile and variables with which pipelines are read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use loadline_model::{Error, Place, Result};
use loadline_plan::Plan;

use crate::expansion::Expansion;
use crate::files::{FOLDER, read_text};
use crate::parser::Parser;
use crate::profile::Profile;
use crate::{NamedConnector, Surroundings, Variables};

const DEFAULT_PROFILE: &str = "dev";

/// Reads pipelines. The default has no profile and no variables.
#[derive(Clone, Default)]
pub struct Project {
    variables: Variables,
    profile: Profile,
}

impl Project {
    /// A project with these variables alone.
    pub fn with_variables(variables: Variables) -> Self {
        Self { variables, profile: Profile::default() }
    }

    /// Adds the environment, `.env` and a profile. The files are sought in the current directory,
    /// and then beside the `pipelines/` that `pipeline` is in. A profile that is named must exist.
    pub fn find(
        pipeline: Option<&Path>,
        profile: Option<&str>,
        mut variables: Variables,
    ) -> Result<Self> {
        let pipeline = pipeline.and_then(|path| std::path::absolute(path).ok());
        let root = pipeline
            .as_ref()
            .and_then(|path| path.ancestors().find(|folder| folder.ends_with(FOLDER))?.parent());
        let seek = |names: &[String]| -> Option<PathBuf> {
            let folders = [Path::new("")].into_iter().chain(root);
            folders
                .flat_map(|folder| names.iter().map(|name| folder.join(name)))
                .find(|path| path.is_file())
        };

        let name = profile.unwrap_or(DEFAULT_PROFILE);
        let profile = match seek(&["yml", "yaml"].map(|ending| format!("profiles/{name}.{ending}")))
        {
            Some(path) => Profile::read(&path)?,
            None if profile.is_some() => {
                return Err(Error::configuration(format!("there is no profile `{name}`"))
                    .hint(format!("create profiles/{name}.yml")));
            }
            None => Profile::default(),
        };
        if let Some(path) = seek(&[".env".to_owned()]) {
            variables.of_env_file = read_env_file(&path)?;
        }
        (variables.of_profile, variables.reads_environment) = (profile.variables(), true);
        Ok(Self { variables, profile })
    }

    /// Where the profile says that the data and the state are.
    pub fn surroundings(&self) -> Result<Surroundings> {
        self.profile.surroundings(&self.variables)
    }

    /// The names of the profile's connectors, each with its type as written.
    pub fn connectors(&self) -> Vec<(String, String)> {
        self.profile
            .connectors()
            .map(|(name, definition)| {
                (name.clone(), definition["type"].as_str().unwrap_or_default().to_owned())
            })
            .collect()
    }

    /// One of the profile's connectors.
    pub fn connector(&self, name: &str) -> Result<NamedConnector> {
        self.profile.connector(name, &self.variables)
    }

    /// Reads a pipeline file, whose stem names the plan.
    pub fn read(&self, path: &Path) -> Result<Plan> {
        self.parse(path, &read_text(path)?)
    }

    /// Parses a pipeline's text as if it were that file's.
    pub fn parse(&self, path: impl AsRef<Path>, text: &str) -> Result<Plan> {
        let (plan, errors) = self.parse_leniently(path.as_ref(), text);
        errors.into_iter().next().map_or(Ok(plan), Err)
    }

    /// The steps of a file that have no fault, and the faults of the others.
    pub fn check(&self, path: &Path) -> Result<(Plan, Vec<Error>)> {
        Ok(self.parse_leniently(path, &read_text(path)?))
    }

    fn parse_leniently(&self, path: &Path, text: &str) -> (Plan, Vec<Error>) {
        let variables = RefCell::new(self.variables.clone());
        let find_connector = |name: &str| self.connector(name);
        let mut parser = Parser::new(&find_connector, &variables);
        parser.file(path, text);
        (
            Plan::new(path.file_stem().unwrap_or_default().to_string_lossy(), parser.steps),
            parser.errors,
        )
    }
}

fn read_env_file(path: &Path) -> Result<HashMap<String, String>> {
    let (text, place) = (read_text(path)?, || Place::file(path.to_string_lossy()));
    let references = text.matches('$').count();
    let mut values = HashMap::new();
    for line in dotenvy::from_read_iter(text.as_bytes()) {
        // The parser's own message quotes the line, which may hold a password.
        let (name, value) = line.map_err(|_| {
            Error::configuration("a line is not NAME=value")
                .at(place())
                .hint("put quotes around a value with spaces")
        })?;
        // The parser fills in references itself, so each is taken to be one to this value.
        let at_most = value.len().saturating_mul(references);
        Expansion::default().add(at_most).map_err(|error| error.at(place()))?;
        values.insert(name, value);
    }
    Ok(values)
}
