//! Gets a request answered: signs it, paces it, follows its redirects and tries it again.

mod pace;

use std::time::{Duration, Instant};

use loadline_sdk::serde_json::from_slice;
use loadline_sdk::{Cancellation, Error, ErrorKind, Json, Params, Result, tracing};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, RequestBuilder, StatusCode};
use url::Url;

use self::pace::Pace;
use crate::auth::{Auth, Grant};
use crate::endpoint::Endpoint;
use crate::http::{self, Answer, Http, Request, shown};

const MAX_REDIRECTS: usize = 10;
const SHOWN_CHARACTERS: usize = 300;
/// A shorter secret would mask words that have nothing to do with it.
const SHORTEST_MASKED: usize = 4;

/// The parameters that say how to reach the API.
#[derive(Clone)]
pub(crate) struct Access {
    /// Only its origin gets the credentials, and the headers too, since any header may hold a key.
    home: Url,
    auth: Auth,
    headers: HeaderMap,
    secret_parameters: Vec<(String, String)>,
    timeout: Duration,
    pace: Pace,
}

/// It lasts as long as its source, so that a token and a server's wish for a pause outlast a scan.
pub(crate) struct Client {
    access: Access,
    http: Http,
    token: Option<Token>,
    /// What must not be shown, if the server repeats it.
    secrets: Vec<String>,
    cancellation: Cancellation,
    max_retries: u64,
    retries: u64,
    warnings: Vec<String>,
}

struct Token {
    text: String,
    expires: Option<Instant>,
    has_worked: bool,
}

impl Access {
    pub(crate) fn read(
        params: &Params,
        endpoint: &Endpoint,
        parent: Option<&Endpoint>,
    ) -> Result<Self> {
        let (given, mut headers) =
            (params.nested("headers", &[])?.unwrap_or_default(), HeaderMap::new());
        for name in given.names() {
            let value = given.text(name).ok().flatten().and_then(|it| it.trim().parse().ok());
            let header: Option<(HeaderName, HeaderValue)> = name.parse().ok().zip(value);
            let invalid = || Error::configuration(format!("the header `{name}` is not valid"));
            headers.extend([header.ok_or_else(invalid)?]);
        }
        let timeout = params.amount("timeout")?.filter(|seconds| *seconds > 0.0).unwrap_or(30.0);
        Ok(Self {
            home: endpoint.url.clone(),
            auth: Auth::read(params, &endpoint.url)?,
            headers,
            secret_parameters: parent
                .into_iter()
                .chain([endpoint])
                .flat_map(Endpoint::secret_parameters)
                .collect(),
            timeout: Duration::from_secs_f64(timeout.min(1e6)),
            pace: Pace::read(params)?,
        })
    }

    /// A step up from HTTP to HTTPS stays at home.
    fn is_home(&self, url: &Url) -> bool {
        let is_upgrade = url.scheme() == "https" && url.port().or(self.home.port()).is_none();
        url.origin() == self.home.origin() || (is_upgrade && url.host() == self.home.host())
    }
}

impl Client {
    pub(crate) fn new(access: &Access) -> Result<Self> {
        let mut secrets = access.auth.secrets();
        secrets.extend(access.secret_parameters.iter().map(|(_, value)| value.clone()));
        Ok(Self {
            http: Http::new(access.timeout)?,
            access: access.clone(),
            token: None,
            secrets,
            cancellation: Cancellation::default(),
            max_retries: 0,
            retries: 0,
            warnings: Vec::new(),
        })
    }

    pub(crate) fn begin_scan(&mut self, cancellation: &Cancellation, max_retries: u64) {
        self.cancellation = cancellation.clone();
        self.max_retries = max_retries;
        self.retries = 0;
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// A server may show an unknown caller fewer records, and no error.
    pub(crate) fn warn_if_unsigned(&mut self, next_page: &Url) {
        let has_credentials = !self.secrets.is_empty() || !self.access.headers.is_empty();
        if has_credentials && !self.access.is_home(next_page) {
            self.warn(format!(
                "a next link points to `{}`, which is not the host of `url`, so it got no `auth` or `headers`",
                next_page.origin().ascii_serialization()
            ));
        }
    }

    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        let retried =
            (self.retries > 0).then(|| format!("requests that were tried again: {}", self.retries));
        self.warnings.drain(..).chain(retried).collect()
    }

    /// The answer, if it is a success.
    pub(crate) fn fetch(&mut self, request: &Request) -> Result<Answer> {
        let mut retries = 0;
        loop {
            match self.follow(request.clone()) {
                Err(error) if error.kind != ErrorKind::Transient || error.was_retried => {
                    return Err(error);
                }
                Err(error) if retries == self.max_retries => {
                    let tries = format!("gave up after {} tries", retries + 1);
                    return Err(if retries > 0 { error.context(tries) } else { error }.retried());
                }
                Err(error) => self.access.pace.back_off(retries, &error),
                answer => return answer,
            }
            retries += 1;
            self.retries += 1;
        }
    }

    fn follow(&mut self, mut request: Request) -> Result<Answer> {
        for _ in 0..=MAX_REDIRECTS {
            let answer = self.ask(&request)?;
            let location = answer.header(LOCATION).filter(|_| answer.status.is_redirection());
            let Some(url) = location.and_then(|location| request.url.join(location).ok()) else {
                let sent = match self.access.is_home(&request.url) {
                    true => self.access.auth.name(),
                    false => "no `auth`, which goes only to the host of `url`",
                };
                return self.require_success(answer, sent);
            };
            let repeats = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT];
            if request.method != Method::GET && !repeats.contains(&answer.status) {
                (request.method, request.body) = (Method::GET, None);
            }
            request = self.redirected(request, url)?;
        }
        Err(Error::configuration("the server redirects without end"))
    }

    /// The request for an address that the server has given. Only at home does it keep what may be
    /// a credential.
    pub(crate) fn redirected(&self, request: Request, mut url: Url) -> Result<Request> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::data("the server points to an address that is not on the web"));
        }
        let is_home = self.access.is_home(&url);
        if request.body.is_some() && !is_home && url.origin() != request.url.origin() {
            let message = format!("the server points to `{}`, another host", shown(&url));
            return Err(
                Error::configuration(message).hint("the `body` goes only to the host of `url`")
            );
        }
        let key = match &self.access.auth {
            Auth::QueryKey(name, value) => Some((name.clone(), value.clone())),
            _ => None,
        };
        // The values come from the request, since a child's are filled in from its parent.
        let given = &self.access.secret_parameters;
        let is_given = |(name, _): &(String, String)| given.iter().any(|it| it.0 == *name);
        let own: Vec<_> =
            request.url.query_pairs().into_owned().filter(is_given).chain(key).collect();
        let mut pairs: Vec<_> = url.query_pairs().into_owned().collect();
        if is_home {
            for (name, value) in own.iter().filter(|own| pairs.iter().all(|it| it.0 != own.0)) {
                url.query_pairs_mut().append_pair(name, value);
            }
        } else if pairs.iter().any(|pair| own.contains(pair)) {
            pairs.retain(|pair| !own.contains(pair));
            url.query_pairs_mut().clear().extend_pairs(pairs);
        }
        Ok(Request { url, ..request })
    }

    fn ask(&mut self, request: &Request) -> Result<Answer> {
        if !self.access.is_home(&request.url) {
            return self.send(self.http.prepare(request));
        }
        let signed = self.sign(request)?;
        let answer = self.send(signed)?;
        match &mut self.token {
            // A token that has worked has expired since, and only a new one is tried.
            Some(token) if token.has_worked && answer.status == StatusCode::UNAUTHORIZED => {
                self.token = None;
                return self.ask(request);
            }
            Some(token) => token.has_worked |= answer.status.is_success(),
            None => {}
        }
        Ok(answer)
    }

    fn sign(&mut self, request: &Request) -> Result<RequestBuilder> {
        let (auth, mut request) = (self.access.auth.clone(), request.clone());
        if let Auth::QueryKey(name, value) = &auth {
            http::set_parameter(&mut request.url, name, value);
        }
        let builder = self.http.prepare(&request);
        let builder = match auth {
            Auth::None | Auth::QueryKey(..) => builder,
            Auth::Basic { username, password } => builder.basic_auth(username, Some(password)),
            Auth::Bearer(token) => builder.bearer_auth(token),
            Auth::HeaderKey(name, value) => builder.header(name, value),
            Auth::Token(grant) => builder.bearer_auth(self.token(grant)?),
        };
        Ok(builder.headers(self.access.headers.clone()))
    }

    fn token(&mut self, mut grant: Grant) -> Result<String> {
        let is_valid = |token: &&Token| token.expires.is_none_or(|time| Instant::now() < time);
        if let Some(token) = self.token.as_ref().filter(is_valid) {
            return Ok(token.text.clone());
        }
        let request = Request { method: Method::POST, url: grant.url.clone(), body: None };
        let (asked, context) =
            (Instant::now(), format!("cannot get an `oauth2` token from `{}`", shown(&grant.url)));
        let answer = self.send(grant.fill(self.http.prepare(&request)));
        let answer =
            answer.and_then(|answer| self.require_success(answer, self.access.auth.name()));
        let json: Json =
            from_slice(&answer.map_err(|error| error.context(&context))?.body).unwrap_or_default();
        let Some(text) = json["access_token"].as_str().map(str::to_owned) else {
            return Err(Error::configuration("the answer has no `access_token`").context(context));
        };
        self.secrets.push(text.clone());
        let renewed = json["refresh_token"].as_str().map(str::to_owned);
        if grant.refresh_token.is_some() && renewed.is_some() && renewed != grant.refresh_token {
            self.warn("the server has issued a new `refresh_token`, which is not stored; if the old one no longer works, the next run fails".to_owned());
            self.secrets.extend(renewed.clone());
            grant.refresh_token = renewed;
            self.access.auth = Auth::Token(grant);
        }
        let seconds = json["expires_in"].to_string().trim_matches('"').parse::<u32>().ok();
        let expires =
            seconds.map(|seconds| asked + Duration::from_secs(seconds.into()).mul_f64(0.9));
        self.token = Some(Token { text: text.clone(), expires, has_worked: false });
        Ok(text)
    }

    fn send(&mut self, request: RequestBuilder) -> Result<Answer> {
        let (client, request) = request.build_split();
        let request = request.map_err(|error| Error::configuration(error.without_url()))?;
        self.remember_headers(request.headers());
        self.access.pace.take_turn(&self.cancellation)?;
        tracing::debug!("{} {}", request.method(), shown(request.url()));
        let answer =
            self.http.send(RequestBuilder::from_parts(client, request), &self.cancellation)?;
        self.access.pace.pause(answer.retry_after().unwrap_or_default());
        Ok(answer)
    }

    /// Notes the credentials as they are sent, which for some is not as they were given.
    fn remember_headers(&mut self, headers: &HeaderMap) {
        let is_given = |name: &HeaderName| {
            self.access.headers.contains_key(name) && name != "accept" && name != "content-type"
        };
        let sent = headers.iter().filter(|(name, _)| *name == AUTHORIZATION || is_given(name));
        for secret in sent.filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next()) {
            if !self.secrets.iter().any(|known| known == secret) {
                self.secrets.push(secret.to_owned());
            }
        }
    }

    fn require_success(&self, answer: Answer, sent: &str) -> Result<Answer> {
        if answer.status.is_success() {
            return Ok(answer);
        }
        let message = format!("the server answers {}{}", answer.status, self.quote(&answer.body));
        Err(match answer.status.as_u16() {
            408 | 425 | 429 | 500 | 502..=504 | 507.. => Error::transient(message),
            403 if answer.retry_after().is_some() => Error::transient(message),
            401 | 403 => Error::configuration(message)
                .hint(format!("the request had {sent}; check the credentials and their rights")),
            _ => Error::configuration(message),
        })
    }

    /// The beginning of what a server has said, to follow a message.
    pub(crate) fn quote(&self, body: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(body).into_owned();
        for secret in self.secrets.iter().filter(|secret| secret.len() >= SHORTEST_MASKED) {
            let in_query: String =
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            for spelling in [secret, &in_query, &secret.replace('/', "\\/")] {
                text = text.replace(spelling, "***");
            }
        }
        let words = text
            .split(|it: char| it.is_whitespace() || it.is_control())
            .filter(|it| !it.is_empty());
        let start: String = words
            .flat_map(|word| [" ", word])
            .flat_map(str::chars)
            .take(SHOWN_CHARACTERS)
            .collect();
        if start.is_empty() { start } else { format!(":{start}") }
    }
}
