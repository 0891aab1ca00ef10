//! A progress bar while a load runs, and a summary when it ends.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use loadline_api::model::Error;
use loadline_api::plan::Load;
use loadline_api::{LoadReport, Observer, Status, StepReport};

use super::print;
use super::style::Style;
use super::summary::counts;

const STEPS: u64 = 10_000;
const TEMPLATE: &str = "{spinner} {prefix} [{wide_bar}] {msg}, {eta} left";

pub(crate) struct Progress {
    /// It draws only if stderr is a terminal.
    bar: Mutex<Option<ProgressBar>>,
    shows_bar: bool,
    shows_summary: bool,
    is_dry_run: bool,
}

impl Progress {
    pub(crate) fn new(style: Style, is_dry_run: bool) -> Self {
        let shows_summary = !style.json && (is_dry_run || !style.quiet);
        Self { bar: Mutex::default(), shows_bar: !style.quiet, shows_summary, is_dry_run }
    }

    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn print(&self, warnings: &[String], error: Option<&Error>, summary: &str) {
        warnings.iter().for_each(|warning| print::warning(warning));
        error.into_iter().for_each(print::error);
        if self.shows_summary {
            // The step has happened, and those after it should, whether or not anyone reads this.
            let _ = print::line(summary);
        }
    }

    fn summary(&self, report: &LoadReport) -> String {
        let LoadReport { source_name, target, mode, .. } = report;
        let result = match (report.status, &report.filter) {
            (Status::Failed, _) => "failed".to_owned(),
            (Status::Skipped, Some(filter)) if self.is_dry_run => {
                format!("would read rows where {filter}")
            }
            (Status::Skipped, None) if self.is_dry_run => "would read every row".to_owned(),
            (Status::Skipped, _) => "skipped".to_owned(),
            (Status::Success, _) => {
                let seconds = report.duration_ms as f64 / 1000.0;
                format!("{} in {seconds:.2} s{}", counts(&report.counts), movement(report))
            }
        };
        format!("{source_name} → {target} ({mode}): {result}")
    }
}

fn movement(report: &LoadReport) -> String {
    match (&report.previous_watermark, &report.new_watermark) {
        (Some(previous), Some(new)) if previous != new => format!("; watermark {previous} → {new}"),
        (_, Some(new)) => format!("; watermark {new}"),
        (_, None) => String::new(),
    }
}

impl Observer for Progress {
    fn started(&self, load: &Load) {
        let Some(style) = ProgressStyle::with_template(TEMPLATE).ok().filter(|_| self.shows_bar)
        else {
            return;
        };
        let bar = ProgressBar::new(STEPS).with_style(style.progress_chars("=> "));
        let bar = bar.with_prefix(load.target.to_string()).with_message("0 rows");
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
            *self.bar() = Some(bar);
        }
    }

    fn progressed(&self, rows: u64, share: f64) {
        if let Some(bar) = self.bar().as_ref() {
            let rate = rows as f64 / bar.elapsed().as_secs_f64().max(0.001);
            bar.set_message(format!("{} rows, {}/s", HumanCount(rows), HumanCount(rate as u64)));
            bar.set_position((share * STEPS as f64) as u64);
        }
    }

    fn finished_step(&self, report: &StepReport) {
        let result = match report.status {
            Status::Success if report.kind == "register" => "done".to_owned(),
            Status::Success => format!(
                "{} rows in {:.2} s",
                HumanCount(report.counts.rows_processed),
                report.duration_ms as f64 / 1000.0
            ),
            Status::Skipped if self.is_dry_run => "would run".to_owned(),
            Status::Skipped => "skipped".to_owned(),
            Status::Failed => "failed".to_owned(),
        };
        self.print(
            &report.warnings,
            report.error.as_ref(),
            &format!("{} → {}: {result}", report.kind, report.target),
        );
    }

    fn finished(&self, report: &LoadReport) {
        self.bar().take().inspect(|bar| bar.finish_and_clear());
        self.print(&report.warnings, report.error.as_ref(), &self.summary(report));
    }
}
