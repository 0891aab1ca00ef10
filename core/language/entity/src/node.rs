//! A JSON value that knows its file and path, so that each fault can say where it is.

use std::cell::RefCell;

use loadline_model::{Error, Json, Params, Place, Result};

#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub(crate) value: &'a Json,
    file: &'a str,
    path: String,
    /// Reading goes on after a fault, so that all are reported at once.
    faults: &'a RefCell<Vec<Error>>,
}

impl<'a> Node<'a> {
    pub(crate) fn root(file: &'a str, value: &'a Json, faults: &'a RefCell<Vec<Error>>) -> Self {
        Self { value, file, path: "$".to_owned(), faults }
    }

    pub(crate) fn get(&self, key: &str) -> Self {
        Self { value: &self.value[key], path: format!("{}.{key}", self.path), ..*self }
    }

    pub(crate) fn place(&self) -> Place {
        Place::file(format!("{}, {}", self.file, self.path))
    }

    /// Notes an error as a fault of this value.
    pub(crate) fn check<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.faults.borrow_mut().push(error.at(self.place()))).ok()
    }

    pub(crate) fn fault<T>(&self, message: impl std::fmt::Display) -> Option<T> {
        self.check(Err(Error::configuration(message)))
    }

    pub(crate) fn members(&self) -> Vec<Self> {
        let member =
            |(index, value)| Self { value, path: format!("{}[{index}]", self.path), ..*self };
        match self.value {
            Json::Array(members) => members.iter().enumerate().map(member).collect(),
            Json::Null => Vec::new(),
            _ => self.fault("this must be an array").unwrap_or_default(),
        }
    }

    pub(crate) fn params(&self) -> Params {
        match self.value {
            Json::Object(members) => members.clone().into(),
            Json::Null => Params::default(),
            _ => self.fault("this must be an object").unwrap_or_default(),
        }
    }

    /// An empty text counts as none.
    pub(crate) fn text(&self) -> Option<String> {
        match self.value {
            Json::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            Json::Number(number) => Some(number.to_string()),
            Json::Null => None,
            _ => self.fault("this must be text"),
        }
    }

    pub(crate) fn required_text(&self) -> Option<String> {
        if self.value.is_null() || self.value == "" {
            self.fault("this is missing")
        } else {
            self.text()
        }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        let enabled = self.get("enabled");
        let flag = enabled
            .value
            .as_bool()
            .or_else(|| enabled.value.as_str()?.to_ascii_lowercase().parse().ok());
        enabled.value.is_null()
            || flag.or_else(|| enabled.fault("this must be true or false")).unwrap_or(true)
    }
}
