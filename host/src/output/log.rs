//! Prints Loadline's and its plugins' log events to stderr.

use std::fmt;

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use super::print;
use crate::args::{Common, LogFormat};

pub(crate) fn start(common: &Common) {
    if common.log_format == LogFormat::Json {
        print::log_as_json();
    }
    let level = match common.verbose {
        0 => Level::WARN,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    // An HTTP library's own events may hold a signed URL.
    let own = Targets::new().with_target("loadline", level);
    tracing_subscriber::registry().with(Notes).with(own).init();
}

/// Prints each event as the host's own warnings are printed.
struct Notes;

impl<S: Subscriber> Layer<S> for Notes {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = match *event.metadata().level() {
            Level::WARN => "warning".to_owned(),
            level => level.as_str().to_lowercase(),
        };
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" {
                print::note(&level, &format!("{value:?}"));
            }
        });
    }
}
