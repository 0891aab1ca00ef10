//! The tables that end a run of many loads.

use indicatif::HumanCount;
use loadline_api::{LoadReport, RunOptions, RunReport, Status};

use super::failure::Outcome;
use super::print::line;
use super::tables::table;

/// With fewer loads than this, and no set of tables, their own lines say enough.
const MANY: usize = 3;

pub(crate) fn overview(report: &RunReport, options: &RunOptions) -> Outcome {
    let loads = &report.loads;
    let has_set = loads.iter().any(|load| load.choice.is_some());
    match options {
        RunOptions { dry_run: true, .. } if has_set => choices(loads),
        RunOptions { dry_run: true, .. } => Ok(()),
        _ if loads.len() < if has_set { 2 } else { MANY } => Ok(()),
        RunOptions { verify: true, .. } => {
            results(loads, ["missing", "different", "extra", "kept", "pending"], |load| {
                let found = load.verify.as_ref();
                found.map_or([0; 5], |it| [it.missing, it.different, it.extra, it.kept, it.pending])
            })
        }
        _ => results(loads, ["read", "inserted", "updated", "deleted", "rejected"], |load| {
            let it = &load.counts;
            [
                it.rows_processed,
                it.rows_inserted,
                it.rows_updated,
                it.rows_deleted,
                it.rows_rejected,
            ]
        }),
    }
}

fn choices(loads: &[LoadReport]) -> Outcome {
    let row = |load: &LoadReport| {
        let choice = load.choice.clone()?;
        let (key, cursor) = (choice.key.join(", "), choice.cursor.join(", "));
        Some([choice.table, load.target.clone(), load.mode.clone(), key, cursor, choice.reason])
    };
    let header = ["table", "target", "mode", "key", "cursor", "why"];
    line(table(header).add_rows(loads.iter().filter_map(row)))
}

fn results(loads: &[LoadReport], names: [&str; 5], counts: fn(&LoadReport) -> [u64; 5]) -> Outcome {
    let shown = |counts: [u64; 5]| counts.map(|count| HumanCount(count).to_string());
    let mut table = table([&["target", "mode", "status"][..], &names].concat());
    let mut total = [0; 5];
    for load in loads {
        let status = match load.status {
            Status::Success => "success",
            Status::Skipped => "skipped",
            Status::Failed => "FAILED",
        };
        let about = [load.target.clone(), load.mode.clone(), status.to_owned()];
        table.add_row([&about[..], &shown(counts(load))].concat());
        total.iter_mut().zip(counts(load)).for_each(|(sum, count)| *sum += count);
    }
    let failures = loads.iter().filter(|load| load.status == Status::Failed).count();
    let about = [format!("all {}", loads.len()), String::new(), format!("{failures} failed")];
    line(table.add_row([&about[..], &shown(total)].concat()))
}
