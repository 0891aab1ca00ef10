//! What to ask for, and where in the answer the records are.

use loadline_sdk::records::DataPath;
use loadline_sdk::{Error, Json, Params, Result};
use reqwest::Method;
use url::Url;

use crate::http::{self, Request};
use crate::pagination::Pagination;

pub(crate) struct Endpoint {
    /// As the user wrote it, with any `{field}`.
    pub(crate) template: String,
    /// With its login, if it has one.
    pub(crate) url: Url,
    method: Method,
    query: Vec<(String, String)>,
    body: Option<Json>,
    pub(crate) data_path: DataPath,
    pub(crate) data_may_be_missing: bool,
    pub(crate) pagination: Pagination,
}

impl Endpoint {
    /// The parameters that it reads.
    pub(crate) const NAMES: &[&str] =
        &["url", "method", "params", "body", "data_path", "data_may_be_missing", "pagination"];

    pub(crate) fn read(params: &Params) -> Result<Self> {
        let template = match (params.text("url")?, params.text("path")?) {
            (Some(_), Some(_)) => {
                return Err(Error::configuration("set `url` or `path`, not both"));
            }
            (None, Some(path)) => path,
            _ => params.required_text("url")?,
        };
        let method = params.read("method", "one such as GET or POST", |value| {
            Method::from_bytes(value.as_str()?.to_ascii_uppercase().as_bytes()).ok()
        })?;
        let given = params.nested("params", &[])?.unwrap_or_default();
        let mut query = Vec::new();
        for name in given.names() {
            query.extend(given.texts(name)?.into_iter().map(|value| (name.to_owned(), value)));
        }
        let endpoint = Self {
            url: parse_url("url", &template)?,
            template,
            method: method.unwrap_or(Method::GET),
            query,
            body: params.get("body").cloned(),
            data_path: DataPath::read(params, "data_path")?,
            data_may_be_missing: params.flag("data_may_be_missing")?.unwrap_or(false),
            pagination: Pagination::read(params)?,
        };
        endpoint.first_request(endpoint.url.clone()).map(|_| endpoint)
    }

    /// That of the first page, where `url` is its own or that with its fields filled in.
    pub(crate) fn first_request(&self, url: Url) -> Result<Request> {
        let mut request = self.unpaged_request(url);
        self.pagination.begin(&mut request).map(|()| request)
    }

    fn unpaged_request(&self, mut url: Url) -> Request {
        // The client sends the login, to its own host alone.
        let _ = (url.set_username(""), url.set_password(None));
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Request { method: self.method.clone(), url, body: self.body.clone() }
    }

    /// The parameters of its query whose names suggest a secret.
    pub(crate) fn secret_parameters(&self) -> Vec<(String, String)> {
        self.parameters().into_iter().filter(|(name, _)| http::is_secret_parameter(name)).collect()
    }

    fn parameters(&self) -> Vec<(String, String)> {
        self.unpaged_request(self.url.clone()).url.query_pairs().into_owned().collect()
    }

    /// All that may say which data it gives. A `key` or a `code` may be a filter as well as a secret,
    /// so this is only to be hashed.
    pub(crate) fn outline(&self) -> Json {
        let mut query = self.parameters();
        query.sort();
        loadline_sdk::serde_json::json!([
            http::shown(&self.url),
            self.method.as_str(),
            query,
            self.body
        ])
    }

    /// The first of the `params` that is just a `{field}`.
    pub(crate) fn unfilled_parameter(&self) -> Option<&str> {
        let is_field = |value: &str| {
            let name = value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            name.is_some_and(|it| !it.is_empty() && !it.contains(['"', ':', ',', '{', ' ']))
        };
        self.query.iter().find(|(_, value)| is_field(value)).map(|(name, _)| name.as_str())
    }
}

/// The text is not quoted in an error, since it may hold a key.
pub(crate) fn parse_url(parameter: &str, text: &str) -> Result<Url> {
    let problem = match Url::parse(text.trim()) {
        Ok(url) if url.host_str().is_some_and(|host| host.contains('{')) => {
            "its host cannot be filled in".to_owned()
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            "it must begin with https:// or http://".to_owned()
        }
        Err(error) => error.to_string(),
    };
    Err(Error::configuration(format!("`{parameter}` is not valid: {problem}")))
}
