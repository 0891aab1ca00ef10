//! The statements of the language, each into what it adds to the plan.

use loadline_model::{Result, TableName, same_name};
use loadline_plan::{Load, Mode, Origin, SourceSpec, Step};

use crate::json;
use crate::scanner::Scanner;

pub(crate) fn parse_all(scanner: &mut Scanner<'_>) -> Result<Vec<Step>> {
    let mut sources = Vec::new();
    let mut steps = Vec::new();
    loop {
        let start = scanner.next_token()?;
        if scanner.rest().is_empty() {
            return Ok(steps);
        } else if scanner.keyword("SOURCE")? {
            sources.push(source(scanner, &sources)?);
        } else if scanner.keyword("LOAD")? {
            steps.push(Step::Load(
                load(scanner, &sources).map_err(|error| error.at(scanner.place(start)))?,
            ));
        } else if !scanner.rest().starts_with(';') {
            return Err(scanner
                .expected("SOURCE or LOAD")
                .hint("those are the statements of a pipeline"));
        }
        if !scanner.symbol(';')? && !scanner.rest().is_empty() {
            return Err(scanner.expected("`;`").hint("each statement ends with a semicolon"));
        }
    }
}

/// `name TYPE connector [PARAMS {…}]`
fn source(scanner: &mut Scanner<'_>, earlier: &[SourceSpec]) -> Result<SourceSpec> {
    let start = scanner.next_token()?;
    let name = scanner.name("a source's name", &[])?;
    if earlier.iter().any(|source| same_name(&source.name, &name)) {
        return Err(scanner
            .error(start, format!("the source `{name}` is defined twice"))
            .hint("rename one of them"));
    }
    scanner.expect_keyword("TYPE")?;
    let connector = scanner.name("a connector's name", &['-'])?;
    let (params, places) =
        if scanner.keyword("PARAMS")? { json::params(scanner)? } else { Default::default() };
    SourceSpec::new(&name, &connector, params, Origin::new(scanner.place(start), places))
}

/// `target FROM source [MODE mode [KEY (a, b)]]`
fn load(scanner: &mut Scanner<'_>, sources: &[SourceSpec]) -> Result<Load> {
    let target = table(scanner)?;
    scanner.expect_keyword("FROM")?;
    let start = scanner.next_token()?;
    let name = scanner.name("a source's name", &[])?;
    let source = sources.iter().find(|source| same_name(&source.name, &name)).ok_or_else(|| {
        scanner
            .error(start, format!("there is no source `{name}`"))
            .hint("define it with SOURCE, above this line")
    })?;

    let mode = if scanner.keyword("MODE")? { Some(mode(scanner)?) } else { None };
    let has_key =
        mode == Some(Mode::Merge) && (scanner.keyword("KEY")? || scanner.keyword("MERGE_KEYS")?);
    Load::new(source.clone(), target, mode, if has_key { key(scanner)? } else { Vec::new() })
}

fn mode(scanner: &mut Scanner<'_>) -> Result<Mode> {
    let start = scanner.next_token()?;
    scanner.name("a mode", &[])?.parse::<Mode>().map_err(|error| error.at(scanner.place(start)))
}

fn table(scanner: &mut Scanner<'_>) -> Result<TableName> {
    let start = scanner.next_token()?;
    let first = scanner.name("a table's name", &[])?;
    let table = if scanner.symbol('.')? {
        TableName::new(Some(&first), &scanner.name("a table's name", &[])?)
    } else {
        TableName::new(None, &first)
    };
    table.map_err(|error| error.at(scanner.place(start)))
}

fn key(scanner: &mut Scanner<'_>) -> Result<Vec<String>> {
    let parenthesised = scanner.symbol('(')?;
    let mut columns = vec![scanner.name("a column's name", &[])?];
    while scanner.symbol(',')? {
        columns.push(scanner.name("a column's name", &[])?);
    }
    if parenthesised {
        scanner.expect_symbol(')')?;
    }
    Ok(columns)
}
