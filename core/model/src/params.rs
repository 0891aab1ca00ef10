//! The parameters of a source or sink, read with errors that name the parameter.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Column, Error, Json, Result, redact};

/// Named parameters as the user wrote them. A `null` counts as absent.
///
/// Numbers and booleans may be spelled as text, since that is how variables arrive.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Params(serde_json::Map<String, Json>);

impl Params {
    /// Sets a parameter, and returns its earlier value.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<Json>) -> Option<Json> {
        self.0.insert(name.into(), value.into())
    }

    /// Sets a parameter from a command line or an option, where a list or an object is written as JSON.
    pub fn set_from_text(&mut self, name: &str, text: &str) {
        let structured =
            text.parse().ok().filter(|json: &Json| json.is_array() || json.is_object());
        self.set(name, structured.unwrap_or_else(|| text.into()));
    }

    /// Sets each of the other's parameters.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Removes a parameter.
    pub fn remove(&mut self, name: &str) -> Option<Json> {
        self.0.shift_remove(name)
    }

    /// The names, in the order given.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The raw value.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    /// A piece of text.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.read(name, "text", scalar)
    }

    /// A piece of text that must be given.
    pub fn required_text(&self, name: &str) -> Result<String> {
        self.text(name)?
            .ok_or_else(|| Error::configuration(format!("the parameter `{name}` is missing")))
    }

    /// One piece of text, or a list of them.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        let list = self.read(name, "text or a list of texts", |value| match value {
            Json::Array(members) => members.iter().map(scalar).collect(),
            one => scalar(one).map(|text| vec![text]),
        });
        list.map(Option::unwrap_or_default)
    }

    /// An object of columns' names and their types.
    pub fn typed_columns(&self, name: &str) -> Result<Vec<Column>> {
        let members = self.read(name, r#"an object such as {"zip": "text"}"#, |value| {
            value.as_object().cloned()
        })?;
        members
            .into_iter()
            .flatten()
            .map(|(name, type_name)| {
                Ok(Column::new(name, scalar(&type_name).unwrap_or_default().parse()?))
            })
            .collect()
    }

    /// An object of further parameters. If any are `known`, it may have no others.
    pub fn nested(&self, name: &str, known: &[&str]) -> Result<Option<Self>> {
        let nested = self.read(name, "an object", |value| value.as_object().cloned().map(Self))?;
        let is_unknown = |own: &&str| !known.is_empty() && !known.contains(own);
        match nested.as_ref().and_then(|it| it.names().find(is_unknown).map(str::to_owned)) {
            Some(unknown) => Err(Error::configuration(format!("`{name}` has no `{unknown}`"))
                .hint(format!("it may have: {}", known.join(", ")))),
            None => Ok(nested),
        }
    }

    /// A number that is not negative, and may have a fraction.
    pub fn amount(&self, name: &str) -> Result<Option<f64>> {
        let amount = |value: &Json| scalar(value)?.trim().parse().ok();
        self.read(name, "a number", |value| amount(value).filter(|it| (0.0..1e15).contains(it)))
    }

    /// `true` or `false`.
    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.read(name, "true or false", |value| scalar(value)?.to_ascii_lowercase().parse().ok())
    }

    /// A whole number that is not negative.
    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        self.read(name, "a whole number", |value| scalar(value)?.trim().parse().ok())
    }

    /// One of a few words, in any case.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("`{word}`")).collect();
        self.read(name, &format!("one of {}", words.join(", ")), |value| {
            let given = scalar(value)?;
            choices
                .iter()
                .find(|(word, _)| word.eq_ignore_ascii_case(&given))
                .map(|(_, choice)| *choice)
        })
    }

    /// Reads a parameter with `convert`, which answers `None` to what is not as `expected`.
    pub fn read<T>(
        &self,
        name: &str,
        expected: &str,
        convert: impl FnOnce(&Json) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong = |value| {
            let shown = redact(name, value);
            Error::configuration(format!("`{name}` must be {expected}, but is {shown}"))
        };
        self.get(name).map(|value| convert(value).ok_or_else(|| wrong(value))).transpose()
    }

    /// The parameters with their secrets masked, fit to print.
    pub fn redacted(&self) -> Json {
        redact("", &Json::Object(self.0.clone()))
    }
}

fn scalar(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl From<serde_json::Map<String, Json>> for Params {
    fn from(map: serde_json::Map<String, Json>) -> Self {
        Self(map)
    }
}

impl fmt::Debug for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.redacted())
    }
}
