//! Says what the next page is, from the last one.
//!
//! A page that is short is never taken for the last, since a server may cap its pages.

use loadline_sdk::records::{self, DataPath};
use loadline_sdk::serde_json::{self, Map};
use loadline_sdk::{Error, Json, Params, Result};
use reqwest::StatusCode;
use reqwest::header::LINK;

use crate::http::{self, Answer, Request};
use crate::links::next_link;

const NAMES: &[&str] = &[
    "page_param",
    "start_page",
    "offset_param",
    "size_param",
    "page_size",
    "cursor_param",
    "cursor_path",
    "cursor_field",
    "next_url_path",
    "has_more_path",
    "in",
    "max_pages",
];
const DEFAULT_MAX_PAGES: u64 = 100_000;

pub(crate) struct Pagination {
    style: Style,
    size: Option<(String, u64)>,
    has_more: Option<DataPath>,
    is_in_body: bool,
    pub(crate) max_pages: u64,
}

enum Style {
    Link,
    NextUrl(DataPath),
    Page { parameter: String, first: u64 },
    Offset { parameter: String },
    Token { parameter: String, path: DataPath },
    LastRecord { parameter: String, field: String },
}

/// One page, and what came before it.
pub(crate) struct Page<'a> {
    pub(crate) answer: &'a Answer,
    pub(crate) document: &'a [u8],
    pub(crate) last_record: Option<&'a [u8]>,
    /// How many pages there have been, with this one.
    pub(crate) number: u64,
    /// How many records there have been, with this page's.
    pub(crate) total: u64,
}

/// What to ask for next.
#[derive(Debug, PartialEq)]
pub(crate) enum Next {
    Nothing,
    /// An address, perhaps a relative one.
    Link(String),
    /// A value for the parameter.
    Value(Json),
}

impl Pagination {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let own = params.nested("pagination", NAMES)?.unwrap_or_default();
        Self::of(&own).map_err(|error| error.context("in `pagination`"))
    }

    fn of(own: &Params) -> Result<Self> {
        let path = |name| own.get(name).map(|_| DataPath::read(own, name)).transpose();
        let mut styles = Vec::from_iter(path("next_url_path")?.map(Style::NextUrl));
        let first = own.count("start_page")?.unwrap_or(1);
        styles.extend(own.text("page_param")?.map(|parameter| Style::Page { parameter, first }));
        styles.extend(own.text("offset_param")?.map(|parameter| Style::Offset { parameter }));
        match (own.text("cursor_param")?, path("cursor_path")?, own.text("cursor_field")?) {
            (None, None, None) => {}
            (Some(parameter), Some(path), None) => styles.push(Style::Token { parameter, path }),
            (Some(parameter), None, Some(field)) => {
                styles.push(Style::LastRecord { parameter, field })
            }
            _ => {
                return Err(Error::configuration(
                    "`cursor_param` goes with either `cursor_path` or `cursor_field`",
                ));
            }
        }
        if styles.len() > 1 {
            return Err(Error::configuration(
                "set only one of `page_param`, `offset_param`, `cursor_param` and `next_url_path`",
            ));
        }
        let size = own.count("page_size")?.unwrap_or(100);
        Ok(Self {
            style: styles.pop().unwrap_or(Style::Link),
            size: own.text("size_param")?.map(|parameter| (parameter, size)),
            has_more: path("has_more_path")?,
            is_in_body: own.choice("in", &[("query", false), ("body", true)])?.unwrap_or(false),
            max_pages: own.count("max_pages")?.unwrap_or(DEFAULT_MAX_PAGES),
        })
    }

    /// Whether only a page with no records ends it.
    pub(crate) fn counts_records(&self) -> bool {
        matches!(self.style, Style::Page { .. } | Style::Offset { .. } | Style::LastRecord { .. })
    }

    /// Whether the server says which page is the last, so that no other is taken for it.
    pub(crate) fn is_told_its_end(&self) -> bool {
        self.has_more.is_some()
    }

    /// Makes a request that of the first page.
    pub(crate) fn begin(&self, request: &mut Request) -> Result<()> {
        if let Some((parameter, size)) = &self.size {
            self.set(request, parameter, (*size).into())?;
        }
        match &self.style {
            Style::Page { parameter, first } => self.set(request, parameter, (*first).into()),
            Style::Offset { parameter } => self.set(request, parameter, 0.into()),
            _ => Ok(()),
        }
    }

    /// Makes a request that of the page with this [`Next::Value`].
    pub(crate) fn turn(&self, request: &mut Request, value: Json) -> Result<()> {
        match &self.style {
            Style::Page { parameter, .. }
            | Style::Offset { parameter }
            | Style::Token { parameter, .. }
            | Style::LastRecord { parameter, .. } => self.set(request, parameter, value),
            Style::Link | Style::NextUrl(_) => Ok(()),
        }
    }

    fn set(&self, request: &mut Request, parameter: &str, value: Json) -> Result<()> {
        if !self.is_in_body {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            http::set_parameter(&mut request.url, parameter, &text);
            return Ok(());
        }
        let mut place = request.body.get_or_insert(Json::Null);
        for key in parameter.split('.') {
            if place.is_null() {
                *place = Map::new().into();
            }
            let no_object =
                || Error::configuration(format!("`body` has no object to hold `{parameter}`"));
            place = place.as_object_mut().ok_or_else(no_object)?.entry(key).or_insert(Json::Null);
        }
        *place = value;
        Ok(())
    }

    pub(crate) fn next(&self, page: &Page<'_>) -> Result<Next> {
        let at = |path: &DataPath| path.find(page.document).map(|range| &page.document[range]);
        let has_more = self.has_more.as_ref().map(|path| match at(path) {
            Some(b"true" | b"1" | b"\"true\"") => Ok(true),
            Some(b"false" | b"0" | b"\"false\"" | b"null") => Ok(false),
            _ if page.document.is_empty() => Ok(false),
            _ => Err(Error::data(format!("there is no boolean at the `has_more_path`, `{path}`"))),
        });
        let has_more = has_more.transpose()?;
        let has_records = page.last_record.is_some();
        let next = match (&self.style, page.last_record) {
            _ if has_more == Some(false) => Next::Nothing,
            (Style::Link, _) => {
                let links = page.answer.headers.get_all(LINK).into_iter();
                let mut next =
                    links.filter_map(|links| next_link(&String::from_utf8_lossy(links.as_bytes())));
                next.next().map_or(Next::Nothing, Next::Link)
            }
            (Style::NextUrl(path), _) => match token(at(path)) {
                Some(Json::String(url)) => Next::Link(url),
                Some(_) => {
                    return Err(Error::data(format!(
                        "there is no address at the `next_url_path`, `{path}`"
                    )));
                }
                None => Next::Nothing,
            },
            (Style::Token { path, .. }, _) => token(at(path)).map_or(Next::Nothing, Next::Value),
            (Style::Page { first, .. }, _) if has_records || has_more == Some(true) => {
                Next::Value(first.saturating_add(page.number).into())
            }
            (Style::Offset { .. }, Some(_)) => Next::Value(page.total.into()),
            (Style::LastRecord { field, .. }, Some(record)) => {
                let lacking =
                    || Error::data(format!("the last record has no `{field}` to page by"));
                Next::Value(token(records::find(record, field)).ok_or_else(lacking)?)
            }
            _ => Next::Nothing,
        };
        if next == Next::Nothing && has_more == Some(true) {
            return Err(Error::data(
                "the server says that there is more, but not how to ask for it",
            )
            .hint("check `pagination`"));
        }
        Ok(next)
    }

    /// A warning if the only page seems to have another, which a path that is misspelt would lose.
    pub(crate) fn missed_page_warning(&self, page: &Page<'_>) -> Option<String> {
        let has_spoken = match &self.style {
            _ if self.has_more.is_some() || page.number > 1 => true,
            Style::Link => page.answer.headers.contains_key(LINK),
            Style::NextUrl(path) | Style::Token { path, .. } => path.find(page.document).is_some(),
            _ => true,
        };
        let is_partial = page.answer.status == StatusCode::PARTIAL_CONTENT;
        let sign = sign_of_more(page.document, page.total, 3).map(|path| format!("`{path}`"));
        let sign = sign.or(is_partial.then(|| "status 206".to_owned())).filter(|_| !has_spoken)?;
        Some(format!(
            "only one page was read, though its {sign} suggests another; check `pagination`"
        ))
    }
}

/// `None` for the values by which servers say that there is no next page.
fn token(text: Option<&[u8]>) -> Option<Json> {
    let text = text?;
    match serde_json::from_slice(text).ok()? {
        Json::Null | Json::Bool(false) => None,
        Json::String(token) if token.is_empty() => None,
        // A double would round it.
        Json::Number(number) if number.is_f64() => Some(String::from_utf8_lossy(text).into()),
        token => Some(token),
    }
}

/// The path of a member that tells of a next page, or of more than so many `records`.
fn sign_of_more(value: &[u8], records: u64, levels: usize) -> Option<String> {
    records::members_of(value).take_while(|_| value.starts_with(b"{")).find_map(|(key, range)| {
        let (key, member) = (String::from_utf8_lossy(&key), &value[range]);
        let name = key.to_ascii_lowercase().replace(['_', '-'], "");
        let is_named = ["next", "hasmore", "cursor", "continuation", "pagetoken"]
            .iter()
            .any(|it| name.contains(it))
            || ["after", "marker", "scrollid"].contains(&name.as_str());
        let exceeds = |least: u64| token(Some(member)).and_then(|it| it.as_u64()) > Some(least);
        let counts_more = match name.as_str() {
            "totalpages" | "pagecount" | "lastpage" => exceeds(1),
            "total" | "count" | "totalcount" | "totalresults" | "totalitems" => {
                records > 1 && exceeds(records)
            }
            _ => false,
        };
        if counts_more || (is_named && token(Some(member)).is_some_and(|token| token != 0)) {
            return Some(key.into_owned());
        }
        Some(format!("{key}.{}", sign_of_more(member, records, levels.checked_sub(1)?)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_too_long_for_a_double_is_sent_back_as_it_came() {
        assert_eq!(
            token(Some(b"123456789012345678901234")),
            Some("123456789012345678901234".into())
        );
        assert_eq!([token(Some(b"\"\"")), token(Some(b"0"))], [None, Some(0.into())]);
    }
}
