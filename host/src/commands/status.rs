//! `loadline status`

use std::collections::BTreeMap;

use chrono::{TimeDelta, Utc};
use clap::Args;
use indicatif::HumanBytes;
use loadline_api::model::{Error, ErrorKind};
use loadline_api::plan::Lookback;
use loadline_api::{Selector, Status, TargetStatus};

use super::state::{Streams, moment};
use crate::context::Context;
use crate::output::{self, Failure, Outcome};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Fail if a target's last success is older than this, such as 90m, 2h or 1d
    #[arg(long, value_name = "AGE", value_parser = age)]
    max_age: Option<TimeDelta>,
    #[command(flatten)]
    streams: Streams,
}

pub(crate) fn run(context: &Context, arguments: Arguments) -> Outcome {
    let selector = Selector::from(arguments.streams);
    let targets = context.loadline.status(&selector, &context.cancellation)?;
    let header =
        ["pipeline", "source", "target", "last status", "last success (UTC)", "rows", "watermark"];
    output::list(context.style, &targets, header, |it| {
        [
            it.pipeline.clone(),
            it.source.clone(),
            it.target.clone(),
            if it.last_status == Status::Failed { "failed" } else { "success" }.to_owned(),
            it.last_success.map(moment).unwrap_or_default(),
            it.rows.map(|rows| rows.to_string()).unwrap_or_default(),
            it.watermark.clone().unwrap_or_default(),
        ]
    })?;

    if !context.style.json {
        let retained = targets.iter().filter_map(|it| it.slot.as_ref().zip(it.retained_log_bytes));
        for (slot, bytes) in retained.collect::<BTreeMap<_, _>>() {
            output::line(format!(
                "the slot {slot} kept {} of log at the last run",
                HumanBytes(bytes)
            ))?;
        }
    }

    let mut faults: Vec<_> = targets.iter().filter_map(|it| fault(it, arguments.max_age)).collect();
    // A check that has a misspelt name, or looks at the wrong database, must not pass for ever.
    if targets.is_empty() && !selector.parts().is_empty() {
        faults.push(Error::data("no stream matches").hint("`loadline status` lists them all"));
    } else if targets.is_empty() && arguments.max_age.is_some() {
        faults.push(Error::data("nothing has been loaded here").hint("check --db and the profile"));
    }
    faults.iter().for_each(output::error);
    if faults.is_empty() { Ok(()) } else { Err(Failure::Reported(ErrorKind::Data)) }
}

fn fault(status: &TargetStatus, max_age: Option<TimeDelta>) -> Option<Error> {
    let target = &status.target;
    if let Some(error) = &status.error {
        return Some(Error::data(format!("the last load of `{target}` failed: {error}")));
    }
    let at = status.last_success.filter(|at| max_age.is_some_and(|age| Utc::now() - *at > age))?;
    Some(Error::data(format!("`{target}` has not been loaded since {} UTC", moment(at))))
}

fn age(text: &str) -> Result<TimeDelta, &'static str> {
    let spelled_out = match text.trim().split_at_checked(text.trim().len().saturating_sub(1)) {
        Some((count, unit)) if count.trim().parse::<u32>().is_ok() => {
            let units = ["seconds", "minutes", "hours", "days", "weeks"];
            let unit = units.iter().find(|it| it.starts_with(&unit.to_ascii_lowercase()));
            unit.map(|unit| format!("{count} {unit}"))
        }
        _ => None,
    };
    match spelled_out.as_deref().unwrap_or(text).parse() {
        Ok(Lookback::Time(age)) => Ok(age),
        _ => Err("give a whole number and a unit, such as 90m, 2h or 1d"),
    }
}
