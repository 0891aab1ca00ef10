//! What a plugin may ask of the host.

use loadline_model::Result;
use loadline_wire::protocol::{Log, method};
use loadline_wire::{Message, Object, unknown_method};
use tracing::Level;

pub(crate) struct Host {
    pub(crate) plugin: String,
}

impl Object for Host {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        if method != method::LOG {
            return Err(unknown_method(method));
        }
        let Log { level, message } = request.body()?;
        let plugin = self.plugin.as_str();
        // A level is a constant of the place that logs, hence one arm for each.
        match level.parse().unwrap_or(Level::INFO) {
            Level::ERROR => tracing::error!(plugin, "{message}"),
            Level::WARN => tracing::warn!(plugin, "{message}"),
            Level::INFO => tracing::info!(plugin, "{message}"),
            Level::DEBUG => tracing::debug!(plugin, "{message}"),
            Level::TRACE => tracing::trace!(plugin, "{message}"),
        }
        Ok(Message::default())
    }
}
