//! The values of `${name}` and `${name|default}`.

use std::collections::HashMap;
use std::str::FromStr;

use loadline_model::{Error, Json, Result};

/// Values by name. Those that are set win over the environment, which wins over a default.
#[derive(Clone, Default)]
pub struct Variables {
    set: HashMap<String, String>,
    reads_environment: bool,
}

impl Variables {
    /// Sets a value.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.set.insert(name.into(), value.into());
    }

    /// Also looks names up in the process's environment.
    #[must_use]
    pub fn with_environment(self) -> Self {
        Self { reads_environment: true, ..self }
    }

    /// The value of what stands between `${` and `}`.
    pub(crate) fn resolve(&self, reference: &str) -> Result<String> {
        let (name, default) = match reference.split_once('|') {
            Some((name, default)) => (name.trim(), Some(unquote(default.trim()))),
            None => (reference.trim(), None),
        };
        if !is_name(name) {
            return Err(Error::configuration("this is not a variable's name")
                .hint("write ${name} or ${name|default}"));
        }
        let from_environment = || std::env::var(name).ok().filter(|_| self.reads_environment);
        let value =
            self.set.get(name).cloned().or_else(from_environment).or(default.map(str::to_owned));
        value.ok_or_else(|| {
            Error::configuration(format!("the variable `{name}` is not set")).hint(format!(
                "pass --vars {name}=VALUE, set it in the environment, or write ${{{name}|default}}"
            ))
        })
    }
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
        let set = if text.trim_start().starts_with('{') {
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
        Ok(Self { set, reads_environment: false })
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
