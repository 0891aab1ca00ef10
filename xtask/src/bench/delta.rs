//! The loads from CSV into Delta Lake.

use std::fs;

use anyhow::Result;

use super::data::Data;
use super::results::Results;
use super::setup::Bench;
use super::tools::{Source, Tool};

pub(super) fn compare(bench: &Bench, data: &Data<'_>, results: &mut Results) -> Result<()> {
    let lake = |tool: Tool| Ok(format!("delta:{}", bench.scratch(tool.name()).display()).into());
    let first = [Tool::Loadline, Tool::Polars, Tool::Deltalake, Tool::LoadlineWithKey];
    let merges = [
        ("Delta, a scattered 1% merged", data.scattered_changes()?),
        ("Delta, the newest 1% merged", data.newest_changes()?),
    ];
    for _ in 0..bench.rounds {
        bench.empty_folders(&first)?;
        let runs = bench.loads_into(&first, &Source::file(data, &data.csv()?), lake)?;
        results.add("Delta, first load", data, runs);
        for (work, changes) in &merges {
            let tools = [Tool::LoadlineWithKey, Tool::DeltalakeWithKey];
            results.add(work, data, bench.loads_into(&tools, &Source::file(data, changes), lake)?);
        }
    }

    let log = bench.scratch(Tool::LoadlineWithKey.name()).join("bench/t/_delta_log");
    let count = |version: u8, action: &str| -> Result<usize> {
        let entry = fs::read_to_string(log.join(format!("{version:020}.json")))?;
        Ok(entry.lines().filter(|line| line.starts_with(&format!(r#"{{"{action}""#))).count())
    };
    let files = count(0, "add")? + count(1, "add")? - count(1, "remove")?;
    println!("Of {data}, the newest 1% rewrote {} of {files} files.", count(2, "remove")?);
    Ok(())
}
