//! Column rules in SQL: a source's rows as they are after `where`, `select`, `exclude`, `mask` and `rename`.

use loadline_db::sql::{join, list};
use loadline_db::{Session, catalog};
use loadline_engine::Feed;
use loadline_model::{Error, Result, changes, is_among};
use loadline_plan::{Mask, MaskKey};
use loadline_sql::name;
use sha2::{Digest, Sha256};

use crate::scratch::{DROPPED, ORDINAL};

/// The block size of SHA-256, in bytes.
const BLOCK: usize = 64;
/// The variables that hold the key as HMAC pads it, each with its padding byte.
const PADS: [(&str, u8); 2] = [("_loadline_inner_pad", 0x36), ("_loadline_outer_pad", 0x5c)];

/// What becomes of the rows that fail `where`.
#[derive(Clone, Copy)]
pub(crate) enum Failing<'a> {
    LeftOut,
    /// They stay with [`DROPPED`] set, and with values only in these columns, or with `None` in all.
    Marked(Option<&'a [String]>),
}

/// Whether the rules would leave a feed's rows as they are.
pub(crate) fn change_nothing(feed: &Feed) -> bool {
    let rules = feed.rules();
    let is_plain = |it: &String| rules.hiding(it).is_none() && rules.new_name(it) == it;
    rules.condition.is_none() && feed.schema().fields().iter().all(|field| is_plain(field.name()))
}

/// Gives `statement` a table expression of the ruled rows of `rows`, which are the feed's.
pub(crate) fn with<T>(
    session: &Session,
    feed: &Feed,
    rows: &str,
    failing: Failing<'_>,
    statement: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    if change_nothing(feed) {
        return statement(rows);
    }
    let rules = feed.rules();
    let failing = if rules.condition.is_some() { failing } else { Failing::LeftOut };
    let select_item = |column: &String| {
        let (value, new_name) =
            (masked(&name(column), rules.mask_of(column)), rules.new_name(column));
        match failing {
            Failing::Marked(Some(kept)) if !is_among(new_name, kept) => {
                format!("CASE WHEN NOT {DROPPED} THEN {value} END AS {}", name(new_name))
            }
            _ => format!("{value} AS {}", name(new_name)),
        }
    };
    let given = feed.schema().fields().iter().map(|field| field.name());
    let is_feeds = |it: &str| feed.has_changes() && changes::COLUMNS.contains(&it);
    let select: Vec<_> =
        given.filter(|it| rules.keeps(it) || is_feeds(it)).map(select_item).collect();

    let rest = match (&rules.condition, failing) {
        (None, _) => format!(" FROM {rows}"),
        (Some(condition), Failing::LeftOut) => {
            format!(" FROM {} WHERE NOT {DROPPED}", tested(session, feed, rows, condition)?)
        }
        (Some(condition), Failing::Marked(_)) => {
            format!(", {DROPPED} FROM {}", tested(session, feed, rows, condition)?)
        }
    };
    let ruled = format!("(SELECT {}, {ORDINAL}{rest})", select.join(", "));
    with_key(session, &rules.mask_key, || statement(&ruled))
}

/// The rows with [`DROPPED`]. It is a query of its own, so that the condition cannot see a new name.
fn tested(session: &Session, feed: &Feed, rows: &str, condition: &str) -> Result<String> {
    let mut select = format!("({condition}\n) IS NOT TRUE AS {DROPPED}");
    let mut tested = format!("(SELECT *, {select} FROM {rows})");
    // A column with no value yet arrives as text, where a bare NULL compares with any type.
    let untyped = feed.schema().fields().iter().filter(|field| field.data_type().is_null());
    let untyped: Vec<_> = untyped.map(|field| field.name()).collect();
    if !untyped.is_empty() {
        select = format!("{}, {select}", join(&untyped, ", ", |it| format!("NULL AS {it}")));
        tested = format!(
            "(SELECT * REPLACE ({}) FROM (SELECT *, {select} FROM (SELECT * EXCLUDE ({}) FROM {rows})))",
            join(&untyped, ", ", |it| format!("CAST({it} AS VARCHAR) AS {it}")),
            list(&untyped)
        );
    }
    catalog::describe(session, &format!("FROM {tested}")).map(|_| tested).map_err(|error| {
        let fault = error.message.lines().next().unwrap_or_default();
        Error::configuration(format!("`where` does not fit the source's columns: {fault}"))
            .hint("cast the column in the condition, or give it a type with `columns`")
    })
}

/// An expression for a value under a mask. A hash needs [`with_key`].
pub(crate) fn masked(value: &str, mask: Option<Mask>) -> String {
    let [inner, outer] = PADS.map(|(variable, _)| format!("getvariable('{variable}')"));
    match mask {
        Some(Mask::Hash) => {
            format!("sha256({outer} || unhex(sha256({inner} || encode(CAST({value} AS VARCHAR)))))")
        }
        // It keeps its type.
        Some(_) => format!("CASE WHEN FALSE THEN {value} END"),
        None => value.to_owned(),
    }
}

/// The key is bound to variables for as long as `statement` runs, so that no logged SQL holds it.
pub(crate) fn with_key<T>(
    session: &Session,
    key: &MaskKey,
    statement: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut block = match key.reveal().as_bytes() {
        [] => return statement(),
        long if long.len() > BLOCK => Sha256::digest(long).to_vec(),
        short => short.to_vec(),
    };
    block.resize(BLOCK, 0);
    for (variable, pad) in PADS {
        let padded: String = block.iter().map(|byte| format!("{:02x}", byte ^ pad)).collect();
        session.run_with(
            &format!("SET VARIABLE {variable} = unhex(CAST(? AS VARCHAR))"),
            &[&padded],
        )?;
    }
    let result = statement()?;
    for (variable, _) in PADS {
        session.run(&format!("RESET VARIABLE {variable}"))?;
    }
    Ok(result)
}
