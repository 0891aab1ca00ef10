//! Goes through the pages of one listing, and stops one that would never end.

use std::collections::HashSet;

use loadline_sdk::records::{Parser, keys_of, kind_of, members_of};
use loadline_sdk::{Error, Result, tracing};
use reqwest::StatusCode;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::client::Client;
use crate::endpoint::Endpoint;
use crate::failure;
use crate::http::{Answer, Request, shown};
use crate::pagination::{Next, Page};

/// A filtered listing may have long runs of empty pages, but not this long.
const MAX_EMPTY_PAGES: u64 = 1000;

pub(crate) struct Pages<'a> {
    endpoint: &'a Endpoint,
    next: Option<Request>,
    /// Hashes of the requests so far, and of their records.
    asked: HashSet<u128>,
    contents: HashSet<u128>,
    number: u64,
    total: u64,
    empty_in_a_row: u64,
    /// Whether an answer has been an array, after which an object is more likely an error.
    has_had_array: bool,
}

/// It is given the name of a page, and its records.
pub(crate) type Visitor<'a> = dyn FnMut(&str, &[&[u8]]) -> Result<()> + 'a;

impl<'a> Pages<'a> {
    pub(crate) fn new(endpoint: &'a Endpoint, first: Request) -> Self {
        Self {
            endpoint,
            next: Some(first),
            asked: HashSet::new(),
            contents: HashSet::new(),
            number: 0,
            total: 0,
            empty_in_a_row: 0,
            has_had_array: false,
        }
    }

    /// Visits the next page, and says whether there was one.
    pub(crate) fn visit_next(
        &mut self,
        client: &mut Client,
        visit: &mut Visitor<'_>,
    ) -> Result<bool> {
        let Some(request) = self.next.take() else { return Ok(false) };
        self.number += 1;
        let name = format!("page {} of `{}`", self.number, shown(&request.url));
        let blame = |error: Error| error.context(&name);
        self.asked.insert(fingerprint(&request));
        let answer = client.fetch(&request).map_err(|error| blame(self.with_hint(error)))?;
        let documents = documents(&answer, client).map_err(blame)?;
        let are_lines = documents.len() > 1 || answer.is_typed_as_lines();
        let mut records = Vec::new();
        for document in &documents {
            records.extend(
                self.records_in(document, documents.len() == 1, are_lines, client)
                    .map_err(blame)?,
            );
        }
        tracing::info!("{name} has {} records", records.len());
        self.total += records.len() as u64;
        let page = Page {
            answer: &answer,
            document: documents.last().copied().unwrap_or_default(),
            last_record: records.last().copied(),
            number: self.number,
            total: self.total,
        };
        self.require_new(&records).map_err(blame)?;
        self.next = self.after(request, &page, client).map_err(blame)?;
        visit(&name, &records).map(|()| true)
    }

    pub(crate) fn visit_all(mut self, client: &mut Client, visit: &mut Visitor<'_>) -> Result<()> {
        while self.visit_next(client, visit)? {}
        Ok(())
    }

    /// Some servers refuse a page past the last. That cannot be told from a fault.
    fn with_hint(&self, error: Error) -> Error {
        let may_be_past_end = self.number > 1 && self.endpoint.pagination.counts_records();
        match error.hint.is_none() && may_be_past_end && !error.was_retried {
            true => error.hint("if there is no such page, set `has_more_path` or `next_url_path`"),
            false => error,
        }
    }

    fn records_in<'b>(
        &mut self,
        document: &'b [u8],
        is_alone: bool,
        is_line: bool,
        client: &mut Client,
    ) -> Result<Vec<&'b [u8]>> {
        let Endpoint { data_path, data_may_be_missing, pagination, .. } = self.endpoint;
        let found = data_path.find(document).map(|range| &document[range]);
        let has_failed = match data_path.is_empty() {
            true => is_alone && failure::is_failure(document),
            false => failure::is_failed_envelope(document, data_path, found),
        };
        if has_failed {
            return Err(Error::data(format!(
                "the answer reports an error{}",
                client.quote(document)
            )));
        }
        match found {
            Some(array @ [b'[', ..]) => {
                self.has_had_array = true;
                Ok(members_of(array).map(|(_, range)| &array[range]).collect())
            }
            Some(b"null") => {
                if !data_may_be_missing && self.number > 1 && failure::has_odd_message(document) {
                    let said = client.quote(document);
                    client.warn(format!(
                        "a page with `null` for its records was taken for an empty one{said}"
                    ));
                }
                Ok(Vec::new())
            }
            None if *data_may_be_missing
                || members_of(document).next().is_none() && document[0] == b'{' =>
            {
                Ok(Vec::new())
            }
            None => Err(data_path.missing(&keys_of(document))),
            Some(record @ [b'{', ..])
                if is_line || !(self.has_had_array || pagination.counts_records()) =>
            {
                Ok(vec![record])
            }
            Some(other) => {
                let message = format!("there is {}, and no array of records", kind_of(other[0]));
                Err(Error::data(message + &client.quote(other)).hint("check `data_path`"))
            }
        }
    }

    fn require_new(&mut self, records: &[&[u8]]) -> Result<()> {
        self.empty_in_a_row = if records.is_empty() { self.empty_in_a_row + 1 } else { 0 };
        let mut hasher = Xxh3::new();
        for record in records {
            hasher.update(record);
        }
        if records.is_empty() || self.contents.insert(hasher.digest128()) {
            return Ok(());
        }
        Err(Error::data("it repeats the records of an earlier page, so the server seems to ignore which page is asked for")
            .hint("check the names in `pagination`; if the server repeats its last page, set `has_more_path`"))
    }

    fn after(
        &self,
        mut request: Request,
        page: &Page<'_>,
        client: &mut Client,
    ) -> Result<Option<Request>> {
        let pagination = &self.endpoint.pagination;
        match pagination.next(page)? {
            Next::Nothing => {
                if let Some(warning) = pagination.missed_page_warning(page) {
                    client.warn(warning);
                }
                return Ok(None);
            }
            Next::Value(value) => pagination.turn(&mut request, value)?,
            Next::Link(link) => {
                let invalid = |error| Error::data(format!("the next link is not valid: {error}"));
                let url = page.answer.url.join(&link).map_err(invalid)?;
                client.warn_if_unsigned(&url);
                request = client.redirected(request, url)?;
            }
        }
        let endless = |message: String| Err(Error::data(message).hint("check `pagination`"));
        match self.asked.contains(&fingerprint(&request)) {
            true if page.last_record.is_none() && !pagination.is_told_its_end() => Ok(None),
            true => endless(
                "its next link or token repeats an earlier one, so the pages would never end"
                    .to_owned(),
            ),
            false if self.empty_in_a_row >= MAX_EMPTY_PAGES => endless(format!(
                "{MAX_EMPTY_PAGES} pages in a row are empty, so they seem never to end"
            )),
            false if self.number >= pagination.max_pages => Err(Error::data(format!(
                "the pages go on past the limit of {}",
                pagination.max_pages
            ))
            .hint("if they do end, raise `max_pages` in `pagination`")),
            false => Ok(Some(request)),
        }
    }
}

fn fingerprint(request: &Request) -> u128 {
    xxh3_128(format!("{} {:?}", request.url, request.body).as_bytes())
}

/// An answer is one document, or else lines of them.
fn documents<'a>(answer: &'a Answer, client: &Client) -> Result<Vec<&'a [u8]>> {
    let body = answer.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&answer.body);
    let text = str::from_utf8(body).map_err(|_| Error::data("the answer is not UTF-8"))?;
    if text.trim_start().starts_with('<') {
        return Err(Error::data(format!(
            "the answer is HTML or XML, not JSON{}",
            client.quote(body)
        )));
    }
    let (mut parser, mut documents) = (Parser::new(body, 0), Vec::new());
    while parser.peek().is_ok() {
        documents.push(parser.value().map_err(|fault| {
            let before = String::from_utf8_lossy(&body[..fault.at()]);
            let column = before.chars().rev().take_while(|it| *it != '\n').count() + 1;
            fault.error().context(format!("line {}, column {column}", before.split('\n').count()))
        })?);
    }
    if documents.is_empty() && answer.status != StatusCode::NO_CONTENT {
        return Err(Error::data("the answer is empty, which is not JSON"));
    }
    Ok(documents)
}
