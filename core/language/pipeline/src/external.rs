//! `CREATE [UNBOUNDED] EXTERNAL TABLE`, in DataFusion's syntax.

use loadline_dataset::{ColumnSpec, ExternalTable, ExternalTableConfig, TableSchemaSpec};
use loadline_model::{Error, Result, same_name};

use crate::scanner::Scanner;

/// What follows `EXTERNAL TABLE`.
pub(crate) fn table(scanner: &mut Scanner<'_>, unbounded: bool) -> Result<ExternalTable> {
    if scanner.keyword("IF")? {
        scanner.expect_keyword("NOT")?;
        scanner.expect_keyword("EXISTS")?;
    }
    let name = name(scanner)?;
    let mut columns = if scanner.symbol('(')? {
        list(scanner, |scanner| column(scanner, true))?
    } else {
        Vec::new()
    };
    let (mut format, mut location, mut partitions, mut options) =
        (None, None, Vec::new(), Vec::new());
    loop {
        if scanner.keyword("STORED")? {
            scanner.expect_keyword("AS")?;
            format = Some(scanner.name("a format", &[])?.parse()?);
        } else if scanner.keyword("LOCATION")? {
            location = Some(scanner.text("a path")?);
        } else if scanner.keyword("PARTITIONED")? {
            scanner.expect_keyword("BY")?;
            scanner.expect_symbol('(')?;
            partitions = list(scanner, |scanner| column(scanner, false))?;
        } else if scanner.keyword("OPTIONS")? {
            scanner.expect_symbol('(')?;
            options =
                list(scanner, |scanner| Ok((word(scanner)?.to_ascii_lowercase(), word(scanner)?)))?;
        } else {
            break;
        }
    }
    let (format, location) = (
        format.ok_or_else(|| scanner.expected("STORED AS"))?,
        location.ok_or_else(|| scanner.expected("LOCATION"))?,
    );
    let mut config = ExternalTableConfig::new(&location, format);
    config.partitioned_by = partitions.iter().map(|(name, _)| name.clone()).collect();
    (config.unbounded, config.options) = (unbounded, options.into_iter().collect());
    if !columns.is_empty() {
        columns.extend(partitions);
    }
    let columns: Vec<_> = columns.into_iter().filter_map(|(_, spec)| spec).collect();
    let twice = columns.iter().enumerate().find(|(index, column)| {
        columns[..*index].iter().any(|earlier| same_name(&earlier.name, &column.name))
    });
    match twice {
        Some((_, column)) => {
            Err(Error::configuration(format!("the column `{}` is declared twice", column.name)))
        }
        None => Ok(ExternalTable { schema: TableSchemaSpec::new(&name, columns), config }),
    }
}

/// DataFusion lowers the case of a name that is not quoted.
fn name(scanner: &mut Scanner<'_>) -> Result<String> {
    scanner.next_token()?;
    let is_quoted = scanner.rest().starts_with('"');
    scanner.name("a name", &[]).map(|name| if is_quoted { name } else { name.to_ascii_lowercase() })
}

fn word(scanner: &mut Scanner<'_>) -> Result<String> {
    scanner.next_token()?;
    if scanner.rest().starts_with('\'') {
        scanner.text("an option")
    } else {
        scanner.name("an option", &['.'])
    }
}

/// Members up to a closing parenthesis.
fn list<T>(
    scanner: &mut Scanner<'_>,
    member: impl Fn(&mut Scanner<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut members = Vec::new();
    while !scanner.symbol(')')? {
        members.push(member(scanner)?);
        if !scanner.symbol(',')? && !scanner.rest().starts_with(')') {
            return Err(scanner.expected("`,` or `)`"));
        }
    }
    Ok(members)
}

/// `name [type [[NOT] NULL]]`
fn column(scanner: &mut Scanner<'_>, needs_type: bool) -> Result<(String, Option<ColumnSpec>)> {
    let name = name(scanner)?;
    let (start, mut type_name, mut depth) = (scanner.next_token()?, String::new(), 0);
    loop {
        let is_spaced = scanner.offset() != scanner.next_token()?;
        let (word, next) = (scanner.peek_word(), scanner.rest().chars().next().unwrap_or(';'));
        if next == ';'
            || (depth <= 0
                && (matches!(next, ',' | ')') || same_name(word, "NOT") || same_name(word, "NULL")))
        {
            break;
        }
        depth += i32::from(matches!(next, '(' | '<')) - i32::from(matches!(next, ')' | '>'));
        type_name.extend([
            if is_spaced { " " } else { "" },
            scanner.take(word.len().max(next.len_utf8())),
        ]);
    }
    let is_required = scanner.keyword("NOT")?;
    if (!scanner.keyword("NULL")? && is_required) || (type_name.is_empty() && needs_type) {
        return Err(scanner.expected("a type, and perhaps NOT NULL"));
    }
    let spec = (!type_name.is_empty()).then(|| ColumnSpec::new(&name, &type_name));
    if spec.as_ref().is_some_and(|spec| !spec.has_known_type()) {
        return Err(scanner.error(start, format!("`{type_name}` is not a column type")));
    }
    Ok((name, spec.map(|spec| if is_required { spec.not_null() } else { spec })))
}
