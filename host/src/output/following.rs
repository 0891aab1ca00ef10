//! Follow mode's output: a line for each batch that did something, under a live status line.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use loadline_api::{LoadReport, Observer, StepReport};

use super::progress::Progress;
use super::style::Style;

pub(crate) struct Following {
    summaries: Progress,
    status: ProgressBar,
    /// Each target's last warnings, which are not repeated with every poll.
    warnings: Mutex<HashMap<String, Vec<String>>>,
}

impl Following {
    pub(crate) fn new(style: Style) -> Self {
        let status = if style.quiet || super::print::logs_json() {
            ProgressBar::hidden()
        } else {
            ProgressBar::new_spinner()
        };
        if let Ok(style) =
            ProgressStyle::with_template("{spinner} following for {elapsed}: {wide_msg}")
        {
            status.set_style(style);
        }
        status.set_message("0 rows");
        status.enable_steady_tick(Duration::from_millis(200));
        Self { summaries: Progress::new(style, false), status, warnings: Mutex::default() }
    }
}

impl Observer for Following {
    fn finished(&self, report: &LoadReport) {
        let key = format!("{} → {}", report.source_name, report.target);
        let earlier = self
            .warnings
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key.clone(), report.warnings.clone());
        let mut news = report.clone();
        news.warnings
            .retain(|warning| earlier.as_ref().is_none_or(|earlier| !earlier.contains(warning)));
        if report.counts.has_changes() || report.error.is_some() || !news.warnings.is_empty() {
            self.status.inc(report.counts.rows_inserted + report.counts.rows_updated);
            self.status
                .set_message(format!("{} rows, last {key}", HumanCount(self.status.position())));
            self.status.suspend(|| self.summaries.finished(&news));
        }
    }

    fn finished_step(&self, report: &StepReport) {
        self.status.suspend(|| self.summaries.finished_step(report));
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        self.status.finish_and_clear();
    }
}
