//! The ways to prove who is asking.

use loadline_sdk::{Error, Params, Result};
use percent_encoding::percent_decode_str;
use reqwest::RequestBuilder;
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::endpoint::parse_url;

const NAMES: &[&str] = &[
    "type",
    "username",
    "password",
    "token",
    "key_name",
    "key_value",
    "in",
    "token_url",
    "client_id",
    "client_secret",
    "refresh_token",
    "scope",
    "audience",
];

#[derive(Clone)]
pub(crate) enum Auth {
    None,
    Basic { username: String, password: String },
    Bearer(String),
    HeaderKey(HeaderName, String),
    QueryKey(String, String),
    Token(Grant),
}

/// What is traded for an access token: a refresh token if there is one, or else the client's secret.
#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) url: Url,
    client_id: String,
    client_secret: Option<String>,
    pub(crate) refresh_token: Option<String>,
    /// Such as the scope.
    extras: Vec<(&'static str, String)>,
    /// Whether the client's id and secret go in a header, and not in the form.
    is_basic: bool,
}

impl Auth {
    /// With no `auth`, a login in the URL is used.
    pub(crate) fn read(params: &Params, url: &Url) -> Result<Self> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        // Whatever stands in the place of the object may be a secret, so it is not shown.
        if params.get("auth").is_some_and(|auth| !auth.is_object()) {
            return Err(Error::configuration("`auth` must be an object")
                .hint(r#"write it like {"type": "bearer", "token": "${TOKEN}"}"#));
        }
        match params.nested("auth", NAMES)? {
            Some(auth) => Self::of_type(&auth).map_err(|error| error.context("in `auth`")),
            None if url.username().is_empty() && url.password().is_none() => Ok(Self::None),
            None => Ok(Self::Basic {
                username: decoded(url.username()),
                password: decoded(url.password().unwrap_or_default()),
            }),
        }
    }

    fn of_type(auth: &Params) -> Result<Self> {
        let types = ["none", "basic", "bearer", "api_key", "oauth2"].map(|it| (it, it));
        let is_in = |usual, other| auth.choice("in", &[(usual, false), (other, true)]);
        auth.required_text("type")?;
        Ok(match auth.choice("type", &types)? {
            Some("basic") => Self::Basic {
                username: auth.required_text("username")?,
                password: auth.text("password")?.unwrap_or_default(),
            },
            Some("bearer") => Self::Bearer(secret(auth, "token")?),
            Some("api_key") if is_in("header", "query")? == Some(true) => {
                Self::QueryKey(auth.required_text("key_name")?, secret(auth, "key_value")?)
            }
            Some("api_key") => {
                let name =
                    auth.read("key_name", "a header's name", |it| it.as_str()?.parse().ok())?;
                let usual = HeaderName::from_static("x-api-key");
                Self::HeaderKey(name.unwrap_or(usual), secret(auth, "key_value")?)
            }
            Some("oauth2") => {
                let refresh_token = auth.text("refresh_token")?;
                let client_secret = match refresh_token {
                    Some(_) => auth.text("client_secret")?,
                    None => Some(secret(auth, "client_secret")?),
                };
                let mut extras = Vec::new();
                for name in ["scope", "audience"].into_iter().filter(|it| auth.get(it).is_some()) {
                    extras.push((name, auth.texts(name)?.join(" ")));
                }
                Self::Token(Grant {
                    url: parse_url("token_url", &auth.required_text("token_url")?)?,
                    client_id: auth.required_text("client_id")?,
                    client_secret,
                    refresh_token,
                    extras,
                    is_basic: is_in("body", "header")? == Some(true),
                })
            }
            _ => Self::None,
        })
    }

    /// How a refusal names it.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::None => "no `auth`",
            Self::Basic { .. } => "`auth` of the type `basic`",
            Self::Bearer(_) => "`auth` of the type `bearer`",
            Self::HeaderKey(..) | Self::QueryKey(..) => "`auth` of the type `api_key`",
            Self::Token(_) => "`auth` of the type `oauth2`",
        }
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        match self.clone() {
            Self::None => Vec::new(),
            // Some services take their key as the user's name.
            Self::Basic { username, password } => vec![username, password],
            Self::Bearer(key) | Self::HeaderKey(_, key) | Self::QueryKey(_, key) => vec![key],
            Self::Token(grant) => {
                grant.client_secret.into_iter().chain(grant.refresh_token).collect()
            }
        }
    }
}

/// A variable that is read from a file often ends in a line end.
fn secret(auth: &Params, name: &str) -> Result<String> {
    match auth.required_text(name)?.trim() {
        "" => Err(Error::configuration(format!("`{name}` is empty"))),
        text if HeaderValue::from_str(text).is_err() => {
            Err(Error::configuration(format!("`{name}` holds a line end or a control character")))
        }
        text => Ok(text.to_owned()),
    }
}

impl Grant {
    /// Makes a request the one for an access token.
    pub(crate) fn fill(&self, mut request: RequestBuilder) -> RequestBuilder {
        let mut form = Serializer::new(String::new());
        match &self.refresh_token {
            Some(token) => {
                form.append_pair("grant_type", "refresh_token").append_pair("refresh_token", token)
            }
            None => form.append_pair("grant_type", "client_credentials"),
        };
        form.extend_pairs(&self.extras);
        if self.is_basic {
            let encoded = |text: &String| byte_serialize(text.as_bytes()).collect::<String>();
            request = request
                .basic_auth(encoded(&self.client_id), self.client_secret.as_ref().map(encoded));
        } else {
            form.append_pair("client_id", &self.client_id);
            form.extend_pairs(self.client_secret.iter().map(|secret| ("client_secret", secret)));
        }
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.finish())
    }
}
