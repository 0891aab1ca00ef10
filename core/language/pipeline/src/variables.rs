//! The values of `${name}` and `${name|default}`.

use std::collections::HashMap;
use std::str::FromStr;

use loadline_model::{Error, Json, Result};

use crate::expansion::Expansion;

/// Values by name. Strongest first: those given, the profile's, those of `SET`, those of `.env`,
/// the environment, and a reference's own default.
#[derive(Clone, Default)]
pub struct Variables {
    given: HashMap<String, String>,
    /// These may hold references of their own.
    pub(crate) of_profile: HashMap<String, String>,
    pub(crate) of_pipeline: HashMap<String, String>,
    pub(crate) of_env_file: HashMap<String, String>,
    pub(crate) reads_environment: bool,
    /// What a pipeline has used so far.
    pub(crate) expansion: Expansion,
}

impl Variables {
    /// Gives a value, which wins over all others.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.given.insert(name.into(), value.into());
    }

    /// The value of what stands between `${` and `}`, if it has one.
    pub(crate) fn find(&mut self, reference: &str) -> Result<Option<String>> {
        let (name, default) = split(reference)?;
        let value = match (self.given.get(name), self.of_profile.get(name)) {
            (Some(given), _) => Some(given.clone()),
            (None, Some(of_profile)) => {
                Some(self.expand_profile_text(of_profile, &mut Expansion::default())?)
            }
            (None, None) => self
                .of_pipeline
                .get(name)
                .cloned()
                .or_else(|| self.of_surroundings(name))
                .or(default),
        };
        self.expansion.add(value.as_ref().map_or(0, String::len))?;
        Ok(value)
    }

    pub(crate) fn resolve(&mut self, reference: &str) -> Result<String> {
        self.find(reference)?.ok_or_else(|| unset(reference))
    }

    /// Fills in the references of a string in a profile.
    pub(crate) fn expand_profile_text(
        &self,
        mut text: &str,
        expansion: &mut Expansion,
    ) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, (reference, after))) =
            text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let (name, default) = split(reference)?;
            let value =
                self.given.get(name).cloned().or_else(|| self.of_surroundings(name)).or(default);
            let value = value.ok_or_else(|| unset(reference).context("in the profile"))?;
            expansion.add(value.len()).map_err(|error| error.context("in the profile"))?;
            expanded.extend([before, &value]);
            text = after;
        }
        Ok(expanded + text)
    }

    fn of_surroundings(&self, name: &str) -> Option<String> {
        self.of_env_file
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok().filter(|_| self.reads_environment))
    }
}

/// A reference's name and default.
fn split(reference: &str) -> Result<(&str, Option<String>)> {
    let (name, default) = reference
        .split_once('|')
        .map_or((reference, None), |(name, default)| (name, Some(default)));
    if !is_name(name.trim()) {
        return Err(Error::configuration("this is not a variable's name")
            .hint("write ${name} or ${name|default}"));
    }
    if default.is_some_and(|default| default.contains("${")) {
        return Err(Error::configuration("a default cannot hold a variable")
            .hint("give it its value with SET first"));
    }
    Ok((name.trim(), default.map(|default| unquote(default.trim()).to_owned())))
}

fn unset(reference: &str) -> Error {
    let name = reference.trim();
    Error::configuration(format!("the variable `{name}` is not set")).hint(format!(
        "pass --vars {name}=VALUE, set it in the profile or the environment, or write \
         ${{{name}|default}}"
    ))
}

/// Reads a JSON object, or `a=1,b=2`.
impl FromStr for Variables {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The text may hold a password, so errors do not repeat it.
        let wrong = |cause: String| {
            Error::configuration(format!("cannot read the variables: {cause}"))
                .hint("write a JSON object, or a=1,b=2")
        };
        let given = if text.trim_start().starts_with('{') {
            let object: HashMap<String, Json> =
                serde_json::from_str(text).map_err(|error| wrong(error.to_string()))?;
            let spell =
                |value: Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let given = object.into_iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| (name, spell(value))).collect()
        } else {
            let pair = |pair: &str| match pair.split_once('=') {
                Some((name, value)) if is_name(name.trim()) => {
                    Ok((name.trim().to_owned(), value.to_owned()))
                }
                _ => Err(wrong("a part between commas is not name=value".to_owned())),
            };
            text.split(',')
                .filter(|pair| !pair.trim().is_empty())
                .map(pair)
                .collect::<Result<_>>()?
        };
        Ok(Self { given, ..Self::default() })
    }
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn unquote(text: &str) -> &str {
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    within("'").or_else(|| within("\"")).or_else(|| within("\\\"")).unwrap_or(text)
}
