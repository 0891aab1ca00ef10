//! Column rules: which of a source's rows and columns are loaded, and as what.

use std::fmt;

use loadline_model::{Error, Params, Result, is_among, same_name};
use serde::{Deserialize, Serialize};

/// They go by the source's names, and apply in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rules {
    /// The parameter `where`: a condition in DuckDB's SQL.
    pub condition: Option<String>,
    /// The only columns to keep, if there are any.
    pub select: Vec<String>,
    /// The columns to leave out.
    pub exclude: Vec<String>,
    /// The columns whose values are hidden.
    pub mask: Vec<(String, Mask)>,
    /// The secret of [`Mask::Hash`].
    pub mask_key: MaskKey,
    /// Each column's name in the source, and in the target.
    pub rename: Vec<(String, String)>,
    /// Whether the connector leaves columns out, by a `select` of its own.
    pub is_narrowed: bool,
}

/// What a hidden value becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mask {
    /// The HMAC-SHA-256 of its text, in hex. NULL stays NULL.
    Hash,
    /// NULL.
    Null,
}

/// A secret that is never printed. Serialising reveals it, as the tasks of a cluster need.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MaskKey(String);

impl MaskKey {
    /// The secret itself.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for MaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

impl Rules {
    /// They change nothing.
    pub const NONE: Self = Self {
        condition: None,
        select: Vec::new(),
        exclude: Vec::new(),
        mask: Vec::new(),
        mask_key: MaskKey(String::new()),
        rename: Vec::new(),
        is_narrowed: false,
    };
    /// The parameters that they are read from.
    pub const PARAMETERS: &[&str] = &["where", "select", "exclude", "mask", "mask_key", "rename"];

    /// Whether a column reaches the target, masked or not.
    pub fn keeps(&self, column: &str) -> bool {
        (self.select.is_empty() || is_among(column, &self.select))
            && !is_among(column, &self.exclude)
    }

    /// The mask of a column that reaches the target.
    pub fn mask_of(&self, column: &str) -> Option<Mask> {
        let found = self.mask.iter().find(|(name, _)| same_name(name, column));
        found.map(|(_, mask)| *mask).filter(|_| self.keeps(column))
    }

    /// The parameter that keeps a column's values from the target, if one does.
    pub fn hiding(&self, column: &str) -> Option<&'static str> {
        match self.keeps(column) {
            true => self.mask_of(column).map(|_| "mask"),
            false if is_among(column, &self.exclude) => Some("exclude"),
            false => Some("select"),
        }
    }

    /// Each column that a rule other than `where` names, with that parameter.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &String)> {
        (self.select.iter().map(|column| ("select", column)))
            .chain(self.exclude.iter().map(|column| ("exclude", column)))
            .chain(self.mask.iter().map(|(column, _)| ("mask", column)))
            .chain(self.rename.iter().map(|(column, _)| ("rename", column)))
    }

    /// Whether any column's values may be kept from the target.
    pub fn hides_any(&self) -> bool {
        self.is_narrowed
            || !self.select.is_empty()
            || !self.exclude.is_empty()
            || !self.mask.is_empty()
    }

    /// What a column is called in the target.
    pub fn new_name<'a>(&'a self, column: &'a str) -> &'a str {
        self.renames().find(|(old, _)| same_name(old, column)).map_or(column, |(_, new)| new)
    }

    /// What a column of the target is called in the source.
    pub fn source_name<'a>(&'a self, column: &'a str) -> &'a str {
        self.renames().find(|(_, new)| same_name(new, column)).map_or(column, |(old, _)| old)
    }

    fn renames(&self) -> impl Iterator<Item = &(String, String)> {
        self.rename.iter().filter(|(old, _)| self.keeps(old))
    }
}

pub(crate) fn masks(params: &Params, name: &str) -> Result<Vec<(String, Mask)>> {
    let members = by_column(params, name, r#"an object such as {"email": "hash"}"#)?;
    let read = |column: &str| {
        // JSON's own `null` is a natural way to write that mask.
        let mask = members.choice(column, &[("hash", Mask::Hash), ("null", Mask::Null)]);
        let mask = mask.map_err(|error| error.context(format!("in `{name}`")))?;
        Ok((column.to_owned(), mask.unwrap_or(Mask::Null)))
    };
    members.names().map(read).collect()
}

pub(crate) fn renames(params: &Params, name: &str) -> Result<Vec<(String, String)>> {
    let members = by_column(params, name, r#"an object such as {"old": "new"}"#)?;
    let read = |column: &str| match members.text(column) {
        Ok(Some(new)) if !new.is_empty() => Ok((column.to_owned(), new)),
        _ => Err(Error::configuration(format!("in `{name}`: `{column}` needs a new name"))),
    };
    members.names().map(read).collect()
}

pub(crate) fn mask_key(params: &Params, name: &str) -> Result<MaskKey> {
    params.text(name).map(|key| MaskKey(key.unwrap_or_default()))
}

fn by_column(params: &Params, name: &str, expected: &str) -> Result<Params> {
    let members = params.read(name, expected, |value| value.as_object().cloned())?;
    let members = Params::from(members.unwrap_or_default());
    let names: Vec<_> = members.names().collect();
    match (0..names.len()).find(|at| is_among(names[*at], &names[..*at])) {
        Some(at) => {
            Err(Error::configuration(format!("in `{name}`: `{}` is named twice", names[at])))
        }
        None => Ok(members),
    }
}
