//! The common options, resolved into what every command works with.

use loadline_api::model::{Cancellation, Error, Result};
use loadline_api::pipeline::Variables;
use loadline_api::{Config, Loadline};

use crate::args::Common;
use crate::interrupt;

pub(crate) struct Context {
    pub(crate) loadline: Loadline,
    pub(crate) variables: Variables,
    pub(crate) cancellation: Cancellation,
    pub(crate) json: bool,
    pub(crate) quiet: bool,
}

impl Context {
    pub(crate) fn new(common: Common) -> Result<Self> {
        if let Some(missing) = common.plugin_dir.iter().find(|folder| !folder.is_dir()) {
            return Err(Error::configuration(format!(
                "the plugin folder `{}` does not exist",
                missing.display()
            )));
        }
        let mut config = Config::default();
        config.database = common.db.map_or(config.database, Into::into);
        config.state = common.state.unwrap_or(config.state);
        config.lock_timeout = common.lock_timeout.unwrap_or(config.lock_timeout);
        config.plugin_folders = common.plugin_dir;
        config.memory_limit = common.memory_limit;
        Ok(Self {
            loadline: Loadline::new(config),
            variables: common.vars.unwrap_or_default().parse::<Variables>()?.with_environment(),
            cancellation: interrupt::listen()?,
            json: common.json,
            quiet: common.quiet,
        })
    }
}
