//! Begins transactions in which the settings of the role, the database and the server change no value.
//!
//! Each setting is local to its transaction, since a pooler hands the session on. One that the user
//! gave in the connection's `options` is left as it is.

use std::collections::BTreeMap;

use loadline_sdk::{Discontinuity, Result, TimeZone};
use serde::{Deserialize, Serialize};

use crate::connection::Connection;
use crate::literal::literal;

const TIMEOUTS: [&str; 2] = ["statement_timeout", "idle_in_transaction_session_timeout"];
/// Dates and floats must be printed so that they can be parsed again, whatever `options` says.
const EXACT_OUTPUT: &str = "SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 3";

/// The settings that decide how the server converts values, by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings(BTreeMap<String, String>);

impl Settings {
    /// PostgreSQL's defaults, in that zone.
    pub(crate) fn standard(zone: TimeZone) -> Self {
        let settings = [
            ("TimeZone", zone.name()),
            ("DateStyle", "ISO, MDY"),
            ("IntervalStyle", "postgres"),
            ("bytea_output", "hex"),
        ];
        Self(settings.map(|(name, value)| (name.to_owned(), value.to_owned())).into())
    }

    /// Those that are in force. In no transaction, they are the session's own.
    pub(crate) fn of_session(connection: &Connection) -> Result<Self> {
        let names: Vec<_> = Self::standard(TimeZone::UTC).0.keys().map(|it| literal(it)).collect();
        let sql = format!(
            "{EXACT_OUTPUT}; SELECT name, current_setting(name) FROM unnest(ARRAY[{}]) name",
            names.join(", ")
        );
        Ok(Self(
            look_up(connection, &sql)?.into_iter().map(|[name, value]| (name, value)).collect(),
        ))
    }

    /// The first setting that has another value `now`.
    pub(crate) fn change_to(&self, now: &Self) -> Option<Discontinuity> {
        self.0.iter().find_map(|(name, from)| {
            let to = now.0.get(name).filter(|to| *to != from)?.clone();
            Some(Discontinuity::OtherSetting { name: name.clone(), from: from.clone(), to })
        })
    }

    /// Runs `begin`, a `BEGIN` statement, and applies the settings. It takes no snapshot.
    pub(crate) fn begin(&self, connection: &Connection, begin: &str) -> Result<()> {
        let own = set(connection, self.0.iter().map(|(name, value)| (&**name, &**value)));
        connection.run(&format!("{begin}; {}{own}{EXACT_OUTPUT}", without_timeouts(connection)))
    }
}

/// Begins a transaction that converts no value, and that no time limit of the role's cuts short.
pub(crate) fn begin_plain(connection: &Connection) -> Result<()> {
    connection.run(&format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; {}",
        without_timeouts(connection)
    ))
}

/// The rows of a query that is run in no other transaction.
pub(crate) fn look_up<const N: usize>(
    connection: &Connection,
    sql: &str,
) -> Result<Vec<[String; N]>> {
    // The statements of one message share a transaction.
    connection.table(&format!("{}{sql}", without_timeouts(connection)))
}

fn without_timeouts(connection: &Connection) -> String {
    set(connection, TIMEOUTS.into_iter().map(|name| (name, "0")))
}

fn set<'a>(connection: &Connection, settings: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    settings
        .filter(|(name, _)| !connection.was_opened_with(name))
        .map(|(name, value)| format!("SET LOCAL {name} = {}; ", literal(value)))
        .collect()
}
