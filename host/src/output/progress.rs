//! A progress bar while a load runs, and a summary when it ends.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use loadline_api::model::Error;
use loadline_api::plan::Load;
use loadline_api::{LoadReport, Observer, Status, StepReport};
use serde::Serialize;
use serde_json::json;

use super::print;
use super::style::Style;
use super::summary::{counts, verification};
use crate::python::Parent;

const STEPS: u64 = 10_000;
const TICK: Duration = Duration::from_millis(100);
const TEMPLATE: &str = "{spinner} {prefix} [{wide_bar}] {msg}, {eta} left";

pub(crate) struct Progress {
    /// It draws only if stderr is a terminal.
    bar: Mutex<Option<ProgressBar>>,
    /// When Python, which draws a bar of its own, was last told.
    last_told: Mutex<Instant>,
    is_quiet: bool,
    shows_summary: bool,
    is_dry_run: bool,
}

impl Progress {
    pub(crate) fn new(style: Style, is_dry_run: bool) -> Self {
        let shows_summary = !style.json && (is_dry_run || !style.quiet);
        Self {
            bar: Mutex::default(),
            last_told: Mutex::new(Instant::now()),
            is_quiet: style.quiet,
            shows_summary,
            is_dry_run,
        }
    }

    fn bar(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn print(
        &self,
        report: &impl Serialize,
        warnings: &[String],
        error: Option<&Error>,
        summary: &str,
    ) {
        let mut fields = serde_json::to_value(report).unwrap_or_default();
        let target = fields["target"].clone();
        for warning in warnings {
            match print::logs_json() {
                true => print::record("warning", warning, json!({"target": target})),
                false => print::warning(warning),
            }
        }
        error.into_iter().for_each(|error| print::error_of(error, target.as_str()));
        if print::logs_json() && !self.is_quiet {
            // Its warnings and its error have lines of their own.
            (fields["warnings"], fields["error"]) = Default::default();
            print::record("info", summary, fields);
        }
        if self.shows_summary {
            // The step has happened, and those after it should, whether or not anyone reads this.
            let _ = print::line(summary);
        }
    }

    fn summary(&self, report: &LoadReport) -> String {
        let LoadReport { source_name, target, mode, .. } = report;
        if let Some(found) = &report.verify {
            return format!("{source_name} → {target} ({mode}): {}", verification(found));
        }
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
        if let Some(parent) = Parent::get() {
            parent.tell("started", &load.target.to_string());
        }
        let Some(style) = ProgressStyle::with_template(TEMPLATE)
            .ok()
            .filter(|_| !self.is_quiet && !print::logs_json())
        else {
            return;
        };
        let bar = ProgressBar::new(STEPS).with_style(style.progress_chars("=> "));
        let bar = bar.with_prefix(load.target.to_string()).with_message("0 rows");
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
            *self.bar() = Some(bar);
        }
    }

    fn progressed(&self, rows: u64, share: f64) {
        if let (Some(parent), Ok(mut last_told)) = (Parent::get(), self.last_told.try_lock())
            && last_told.elapsed() >= TICK
        {
            *last_told = Instant::now();
            parent.tell("progressed", &(rows, share));
        }
        if let Some(bar) = self.bar().as_ref() {
            let rate = rows as f64 / bar.elapsed().as_secs_f64().max(0.001);
            bar.set_message(format!("{} rows, {}/s", HumanCount(rows), HumanCount(rate as u64)));
            bar.set_position((share * STEPS as f64) as u64);
        }
    }

    fn finished_step(&self, report: &StepReport) {
        let result = match report.status {
            Status::Success if ["register", "drop"].contains(&report.kind) => "done".to_owned(),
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
            report,
            &report.warnings,
            report.error.as_ref(),
            &format!("{} → {}: {result}", report.kind, report.target),
        );
    }

    fn finished(&self, report: &LoadReport) {
        self.bar().take().inspect(|bar| bar.finish_and_clear());
        self.print(report, &report.warnings, report.error.as_ref(), &self.summary(report));
    }
}
