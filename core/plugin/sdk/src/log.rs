//! Sends a plugin's `tracing` events to the host, since each library has a `tracing` of its own.

use std::fmt::{self, Write};

use loadline_wire::protocol::{Log, method};
use loadline_wire::{Message, Remote};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

pub(crate) fn forward_to(host: Remote, level: &str) {
    let level = level.parse().unwrap_or(LevelFilter::WARN);
    // A library that is opened twice keeps its first subscriber, which serves as well.
    let _ = tracing::subscriber::set_global_default(Forwarder { host, level });
    // The host reports a panic as the load's error, so it need not be printed too.
    std::panic::set_hook(Box::new(|panic| tracing::debug!("{panic}")));
}

struct Forwarder {
    host: Remote,
    level: LevelFilter,
}

impl Subscriber for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.level
    }

    fn event(&self, event: &Event<'_>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        let log = Log { level: event.metadata().level().to_string(), message };
        // A lost log line must not fail a load.
        let _ = Message::new(&log).and_then(|log| self.host.call(method::LOG, log));
    }

    // Spans are never enabled.
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
