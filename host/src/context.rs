//! The common options and the profile, resolved into what every command works with.

use std::path::{Path, PathBuf};

use loadline_api::model::{Cancellation, Error, Result};
use loadline_api::pipeline::Project;
use loadline_api::{Config, DatabaseLocation, Loadline};

use crate::args::Common;
use crate::interrupt;
use crate::output::Style;

pub(crate) struct Context {
    pub(crate) loadline: Loadline,
    pub(crate) project: Project,
    pub(crate) cancellation: Cancellation,
    pub(crate) style: Style,
}

impl Context {
    /// `pipeline` is the file that the command is about, whose project's profile then counts.
    pub(crate) fn new(common: &Common, pipeline: Option<&Path>) -> Result<Self> {
        if let Some(missing) = common.plugin_dir.iter().find(|folder| !folder.is_dir()) {
            return Err(Error::configuration(format!(
                "the plugin folder `{}` does not exist",
                missing.display()
            )));
        }
        let variables = common.vars.as_deref().unwrap_or_default().parse()?;
        let project = Project::find(pipeline, common.profile.as_deref(), variables)?;
        let profile = project.surroundings()?;
        let mut config = Config::default();
        config.database = common
            .db
            .clone()
            .or(profile.database.map(PathBuf::from))
            .map_or(config.database, DatabaseLocation::parse);
        config.state = common
            .state
            .clone()
            .map(Ok)
            .or(profile.state.map(|state| state.parse()))
            .unwrap_or(Ok(config.state))?;
        config.lock_timeout = common.lock_timeout.unwrap_or(config.lock_timeout);
        config.plugin_folders = common.plugin_dir.clone();
        config.memory_limit = common.memory_limit.clone().or(profile.memory_limit);
        config.strict = common.strict || profile.strict;
        Ok(Self {
            loadline: Loadline::new(config),
            project,
            cancellation: interrupt::listen()?,
            style: Style { json: common.json, quiet: common.quiet },
        })
    }
}
