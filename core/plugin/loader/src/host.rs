//! What a plugin may ask of the host.

use loadline_model::storage::ObjectUrl;
use loadline_model::{Error, Result};
use loadline_wire::protocol::{Log, OpenStore, method};
use loadline_wire::{Message, Object, ServedStore, serve, unknown_method};
use tracing::Level;

pub(crate) struct Host {
    pub(crate) plugin: String,
}

impl Object for Host {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        match method {
            method::LOG => self.log(request.body()?),
            method::STORE => {
                let OpenStore { url, params } = request.body()?;
                let url = ObjectUrl::parse(&url)?.ok_or_else(|| Error::internal("it is no URL"))?;
                let store = ServedStore(loadline_storage::open(&url, &params)?);
                Ok(Message::default().with_handle(serve(store)))
            }
            other => Err(unknown_method(other)),
        }
    }
}

impl Host {
    fn log(&self, Log { level, message }: Log) -> Result<Message> {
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
