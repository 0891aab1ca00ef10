//! The statements of the language, each into what it adds to the plan.

use loadline_dataset::ExternalTable;
use loadline_model::{Error, Params, Result, TableName, same_name};
use loadline_plan::{
    Export, Load, Mode, Origin, SourceSpec, Step, TableSet, Transform, Window, WriteMode,
    unbounded_table,
};
use serde::Serialize;

use crate::scanner::Scanner;
use crate::sql::{self, End};
use crate::{NamedConnector, json};

/// Gives the profile's connector of a name.
pub(crate) type FindConnector<'a> = &'a dyn Fn(&str) -> Result<NamedConnector>;

/// What follows a source's name: `TYPE connector [PARAMS {…}]` or `FROM "connector" [OPTIONS {…}]`.
pub(crate) fn source(
    scanner: &mut Scanner<'_>,
    name: &str,
    start: usize,
    find_connector: FindConnector<'_>,
) -> Result<(SourceSpec, Option<ExternalTable>)> {
    let (connector, mut params) = if scanner.keyword("FROM")? {
        let at = scanner.next_token()?;
        let named = find_connector(&name_or_text(scanner, "a connector's name")?)
            .map_err(|error| error.at(scanner.place(at)))?;
        scanner.variables.borrow_mut().expansion.add(size(&named.params))?;
        (named.connector, named.params)
    } else {
        scanner.expect_keyword("TYPE")?;
        (scanner.name("a connector's name", &['-'])?, Params::default())
    };
    let (own, places) = if scanner.keyword("PARAMS")? || scanner.keyword("OPTIONS")? {
        json::params(scanner)?
    } else {
        Default::default()
    };
    params.extend(own);
    let source = SourceSpec::new(
        name,
        &connector,
        params.clone(),
        Origin::new(scanner.place(start), places),
    )?;
    let table =
        source.settings.unbounded.then(|| unbounded_table(name, &connector, params)).transpose()?;
    Ok((source, table))
}

/// About how many bytes a value takes.
fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

fn name_or_text(scanner: &mut Scanner<'_>, what: &str) -> Result<String> {
    scanner.next_token()?;
    if scanner.rest().starts_with('\'') { scanner.text(what) } else { scanner.name(what, &['-']) }
}

/// `table [MODE mode] AS query`
pub(crate) fn transform(scanner: &mut Scanner<'_>) -> Result<Transform> {
    let (target, mut window) = (table(scanner)?, None);
    let mode = if !scanner.keyword("MODE")? {
        WriteMode::Replace
    } else if scanner.keyword("INCREMENTAL")? {
        window = Some(incremental_by(scanner)?);
        WriteMode::Append
    } else {
        match mode(scanner)? {
            Mode::Replace => WriteMode::Replace,
            Mode::Append => WriteMode::Append,
            Mode::Merge if scanner.keyword("KEY")? || scanner.keyword("MERGE_KEYS")? => {
                WriteMode::Merge { key: key(scanner)? }
            }
            _ => return Err(scanner.expected("REPLACE, APPEND, MERGE KEY (…) or INCREMENTAL BY")),
        }
    };
    scanner.expect_keyword("AS")?;
    let mut transform = Transform::new(target, mode, sql::query(scanner, End::Semicolon)?);
    transform.window = window;
    Ok(transform)
}

/// `BY column [LOOKBACK 7 DAYS]`
fn incremental_by(scanner: &mut Scanner<'_>) -> Result<Window> {
    scanner.expect_keyword("BY")?;
    let column = scanner.name("a column's name", &[])?;
    if !scanner.keyword("LOOKBACK")? {
        return Ok(Window { column, lookback: None });
    }
    let start = scanner.next_token()?;
    let mut text = if scanner.rest().starts_with(['\'', '"', '$']) {
        scanner.text("a lookback")?
    } else {
        scanner.name("a lookback", &['.'])?
    };
    scanner.next_token()?;
    if !scanner.peek_word().eq_ignore_ascii_case("AS") {
        text += &scanner.name("a unit", &[])?;
    }
    Ok(Window {
        column,
        lookback: Some(text.parse().map_err(|error: Error| error.at(scanner.place(start)))?),
    })
}

/// `{query | table} TO "path" TYPE type [OPTIONS {…}]`
pub(crate) fn export(scanner: &mut Scanner<'_>) -> Result<Export> {
    let start = scanner.next_token()?;
    let query = match table(scanner) {
        Ok(table) if scanner.keyword("TO")? => format!(
            "SELECT * FROM {}.{}",
            loadline_sql::name(table.schema()),
            loadline_sql::name(table.table())
        ),
        _ => {
            scanner.rewind(start);
            let query = sql::query(scanner, End::To)?;
            scanner.expect_keyword("TO")?;
            query
        }
    };
    let to = scanner.text("a path")?;
    scanner.expect_keyword("TYPE")?;
    let type_name = scanner.name("a format or a connector", &['-'])?;
    let options =
        if scanner.keyword("OPTIONS")? { json::params(scanner)?.0 } else { Params::default() };
    Export::new(query, &to, &type_name, options)
}

/// `name = value`, where a value without quotes runs to the semicolon.
pub(crate) fn assignment(scanner: &mut Scanner<'_>) -> Result<(String, String)> {
    let name = scanner.name("a variable's name", &[])?;
    scanner.expect_symbol('=')?;
    scanner.next_token()?;
    if scanner.rest().starts_with(['\'', '"']) {
        return Ok((name, scanner.text("a value")?));
    }
    let mut value = String::new();
    loop {
        match (scanner.variable()?, scanner.rest().chars().next()) {
            (Some(part), _) => value += &part,
            (None, None | Some(';' | '\n' | '\r')) => {
                return Ok((name, value.trim_end().to_owned()));
            }
            (None, Some(character)) => value += scanner.take(character.len_utf8()),
        }
    }
}

/// What a `LOAD` writes.
enum Targets {
    One(TableName),
    /// With the schema of them all, if one is named.
    Many(Option<String>),
}

/// `table`, `*` or `schema.*`
fn targets(scanner: &mut Scanner<'_>) -> Result<Targets> {
    let start = scanner.next_token()?;
    if scanner.symbol('*')? {
        return Ok(Targets::Many(None));
    }
    let schema = scanner.name("a table's name", &[])?;
    if scanner.symbol('.')? && scanner.symbol('*')? {
        return Ok(Targets::Many(Some(schema)));
    }
    scanner.rewind(start);
    table(scanner).map(Targets::One)
}

/// `targets FROM source [MODE mode [KEY (a, b)]]`
pub(crate) fn load(scanner: &mut Scanner<'_>, sources: &[SourceSpec]) -> Result<Step> {
    let targets = targets(scanner)?;
    scanner.expect_keyword("FROM")?;
    let start = scanner.next_token()?;
    let name = scanner.name("a source's name", &[])?;
    let source = sources.iter().find(|source| same_name(&source.name, &name)).ok_or_else(|| {
        scanner
            .error(start, format!("there is no source `{name}`"))
            .hint("define it with SOURCE, above this line")
    })?;

    // Each load has its own copy of the source.
    scanner.variables.borrow_mut().expansion.add(size(source))?;

    let mode = if scanner.keyword("MODE")? { Some(mode(scanner)?) } else { None };
    let has_key = matches!(mode, Some(Mode::Merge | Mode::Historic))
        && (scanner.keyword("KEY")? || scanner.keyword("MERGE_KEYS")?);
    let key = if has_key { key(scanner)? } else { Vec::new() };
    match targets {
        Targets::One(target) => Load::new(source.clone(), target, mode, key).map(Step::from),
        Targets::Many(_) if has_key => Err(Error::configuration("each table has a key of its own")
            .hint("to choose one, set its `primary_key` in `tables`")),
        Targets::Many(schema) => TableSet::new(source.clone(), schema, mode).map(Step::from),
    }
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
