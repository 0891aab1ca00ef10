//! A set of a source's tables, which becomes one load for each once they have been listed.

use loadline_model::{Error, Json, Params, Result, TableName, matches_pattern};
use serde::Serialize;

use crate::{Mode, SourceSpec};

/// Loads every table of a source that its patterns choose.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TableSet {
    /// Its parameters are inherited by every table.
    pub source: SourceSpec,
    /// In the order in which they were written.
    pub patterns: Vec<TablePattern>,
    /// The schema of every target, if they do not keep their own.
    pub schema: Option<String>,
    /// The mode of each table that can take it.
    #[serde(serialize_with = "as_word")]
    pub mode: Option<Mode>,
    /// Whether it has the defaults of the flag `--tables`.
    #[serde(skip)]
    pub is_from_flag: bool,
}

/// A table's name, perhaps with wildcards, and what it says of the tables that it matches.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TablePattern {
    /// `table` or `schema.table`, with `*` and `?`.
    pub pattern: String,
    /// Their own parameters. `None` leaves them out.
    #[serde(serialize_with = "redacted")]
    pub params: Option<Params>,
}

/// What a load knows of the table of a set that it was made for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ListedTable {
    /// Its name in the source, with its schema.
    pub name: String,
    /// Tells its set's source from others of the same name.
    pub set: String,
    /// Why it has its mode.
    pub reason: String,
    /// What the connector gave as its version.
    pub version: Option<String>,
    /// The columns that inherited rules hide, and that it need not have.
    pub optional_columns: Vec<String>,
    /// Each `where` that it does not inherit, for want of a column.
    pub unmet_conditions: Vec<String>,
    /// Whether it has a `where` that was not written for it alone.
    pub inherits_condition: bool,
    /// A pattern that matches no table, and a column of this one that the pattern would hide.
    pub unhidden: Option<(String, String)>,
    /// Whether it is replaced only for want of a key or of the cursor.
    pub falls_back: bool,
    /// Whether its settings were written for it alone, so that a fault in them is the plan's.
    pub is_named: bool,
}

impl TableSet {
    /// The parameter that holds the patterns.
    pub const PARAMETER: &str = "tables";

    /// The tables that the source's parameter `tables` chooses, or else all in its default schema.
    pub fn new(mut source: SourceSpec, schema: Option<String>, mode: Option<Mode>) -> Result<Self> {
        if let Some(schema) = &schema {
            TableName::new(Some(schema), "table")?;
        }
        source.params.remove(Self::PARAMETER);
        let patterns = match source.given.remove(Self::PARAMETER) {
            Some(Json::Object(members)) => members.into_iter().map(entry).collect(),
            listed => {
                let mut params = Params::default();
                params.set(Self::PARAMETER, listed);
                let list = params.texts(Self::PARAMETER);
                list.map(|list| list.iter().flat_map(|it| listed_patterns(it)).collect())
            }
        };
        let patterns = patterns.map_err(|error| error.at(source.origin.of(Self::PARAMETER)))?;
        Ok(Self { source, patterns: with_default(patterns), schema, mode, is_from_flag: false })
    }

    /// The tables that `--tables` chooses with these patterns, between commas.
    pub fn from_flag(source: SourceSpec, patterns: &str, mode: Option<Mode>) -> Self {
        let patterns = with_default(listed_patterns(patterns).collect());
        Self { source, patterns, schema: None, mode, is_from_flag: true }
    }
}

impl TablePattern {
    /// Whether it has no wildcard.
    pub fn is_exact(&self) -> bool {
        !self.pattern.contains(['*', '?'])
    }

    /// Of the patterns that match a table, the highest says whether it is loaded. One that leaves it
    /// out yields only to its exact name.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.is_exact(), self.params.is_none())
    }

    /// Whether it matches a table, in any case. With no schema it matches in every schema, and a
    /// schema whose name is not known matches every pattern's.
    pub fn matches(&self, schema: Option<&str>, table: &str) -> bool {
        match self.pattern.trim().split_once('.') {
            Some((own, name)) => {
                schema.is_none_or(|it| matches_pattern(own, it)) && matches_pattern(name, table)
            }
            None => matches_pattern(self.pattern.trim(), table),
        }
    }
}

fn entry((pattern, value): (String, Json)) -> Result<TablePattern> {
    let params = match value {
        Json::Object(params) if !pattern.starts_with('!') => Some(params.into()),
        Json::Bool(is_loaded) if !pattern.starts_with('!') => is_loaded.then(Params::default),
        _ => {
            return Err(Error::configuration(format!("`tables` cannot have this `{pattern}`"))
                .hint(r#"write {"pattern": {…}} to load tables, and {"pattern": false} to leave them out"#));
        }
    };
    Ok(TablePattern { pattern, params })
}

fn listed_patterns(text: &str) -> impl Iterator<Item = TablePattern> {
    text.split(',').map(|pattern| match pattern.trim_start().strip_prefix('!') {
        Some(pattern) => TablePattern { pattern: pattern.to_owned(), params: None },
        None => TablePattern { pattern: pattern.to_owned(), params: Some(Params::default()) },
    })
}

/// Patterns that only leave tables out need something to leave them out of.
fn with_default(mut patterns: Vec<TablePattern>) -> Vec<TablePattern> {
    if patterns.iter().all(|it| it.params.is_none()) {
        patterns.extend(listed_patterns("*"));
    }
    patterns
}

fn redacted<S: serde::Serializer>(params: &Option<Params>, to: S) -> Result<S::Ok, S::Error> {
    params.as_ref().map_or(false.into(), Params::redacted).serialize(to)
}

fn as_word<S: serde::Serializer>(mode: &Option<Mode>, to: S) -> Result<S::Ok, S::Error> {
    mode.map(|mode| format!("{mode:?}").to_lowercase()).serialize(to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_in_any_case_and_within_one_part_of_a_name() {
        for (pattern, expected) in [
            ("sales.*", true),
            ("*.ORDER?", true),
            ("o*s", true),
            (" orders ", true),
            ("s*s.*r*r*", true),
            ("order", false),
            ("orders?", false),
            ("sales*", false),
            ("public.*", false),
        ] {
            let own = TablePattern { pattern: pattern.to_owned(), params: None };
            assert_eq!(own.matches(Some("Sales"), "orders"), expected, "{pattern}");
        }
    }
}
