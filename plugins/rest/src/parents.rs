//! The parent request of `for_each`, and the request of ours that each of its records calls for.

use std::collections::HashSet;

use loadline_sdk::records::{find, kind_of};
use loadline_sdk::{Error, Json, Params, Result, serde_json};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use crate::client::Client;
use crate::endpoint::{Endpoint, parse_url};
use crate::pages::Pages;

/// All but what means nothing in any part of a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) struct Parents {
    pub(crate) endpoint: Endpoint,
    /// Each field of the parent, with the name of its column.
    include: Vec<(String, String)>,
}

/// One request of ours.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Child {
    pub(crate) url: Url,
    /// Each column's name, and its value as JSON.
    included: Vec<(String, Vec<u8>)>,
}

impl Parents {
    pub(crate) fn read(params: &Params, ours: &Endpoint) -> Result<Option<Self>> {
        let Some(own) = params.nested("for_each", &[Endpoint::NAMES, &["include"]].concat())?
        else {
            return Ok(None);
        };
        if split_at_field(&ours.template).is_none() {
            return Err(Error::configuration(
                "with `for_each`, `url` must have a `{field}` to fill in",
            ));
        }
        if let Some(name) = ours.unfilled_parameter() {
            return Err(Error::configuration(format!("`{name}` in `params` cannot be filled in"))
                .hint(format!("write it in `url`, as ?{name}={{field}}")));
        }
        let read = || {
            let endpoint = Endpoint::read(&own)?;
            if !endpoint.url.username().is_empty() && ours.url.username().is_empty() {
                return Err(Error::configuration("its `url` has a login, which is not sent")
                    .hint("set `auth`, which both requests share"));
            }
            let include = match own.get("include") {
                Some(Json::Object(names)) => {
                    let given = Params::from(names.clone());
                    let pair = |field: &String| Ok((field.clone(), given.required_text(field)?));
                    names.keys().map(pair).collect::<Result<_>>()?
                }
                _ => {
                    own.texts("include")?.into_iter().map(|field| (field.clone(), field)).collect()
                }
            };
            Ok(Some(Self { endpoint, include }))
        };
        read().map_err(|error: Error| error.context("in `for_each`"))
    }

    /// A parent that comes twice, as one may while its pages shift, is asked about once.
    pub(crate) fn children(&self, ours: &Endpoint, client: &mut Client) -> Result<Vec<Child>> {
        let (mut children, mut seen) = (Vec::new(), HashSet::new());
        let mut found = vec![false; self.include.len()];
        let first = self.endpoint.first_request(self.endpoint.url.clone())?;
        Pages::new(&self.endpoint, first).visit_all(client, &mut |page, records| {
            for record in records {
                let url = fill(&ours.template, record).map_err(|error| error.context(page))?;
                let mut included = Vec::new();
                for ((field, column), is_found) in self.include.iter().zip(&mut found) {
                    let value = find(record, field);
                    *is_found |= value.is_some();
                    included.push((column.clone(), value.unwrap_or(b"null").to_vec()));
                }
                let child = Child { url, included };
                if seen.insert(child.clone()) {
                    children.push(child);
                }
            }
            Ok(())
        })?;
        match self.include.iter().zip(found).find(|(_, is_found)| !is_found && !children.is_empty())
        {
            Some(((field, _), _)) => {
                Err(Error::configuration(format!("`include` names `{field}`, which no parent has")))
            }
            None => Ok(children),
        }
    }

    pub(crate) fn outline(&self) -> Json {
        serde_json::json!([self.endpoint.outline(), self.endpoint.data_path, self.include])
    }
}

/// What comes before the first `{field}`, the field, and what follows it.
fn split_at_field(template: &str) -> Option<(&str, &str, &str)> {
    let is_name = |name: &str| !name.is_empty() && !name.contains(['"', ':', ',', '{']);
    template.match_indices('{').find_map(|(at, _)| {
        let (field, rest) = template[at + 1..].split_once('}')?;
        is_name(field).then_some((&template[..at], field, rest))
    })
}

/// A value stays within its part of the URL, whatever it holds.
fn fill(template: &str, parent: &[u8]) -> Result<Url> {
    let (mut url, mut rest) = (String::new(), template);
    while let Some((before, field, after)) = split_at_field(rest) {
        let unusable = |what: &str| {
            Error::data(format!("a parent's `{field}` is {what}, and cannot stand in `url`"))
        };
        let text = match find(parent, field).ok_or_else(|| unusable("missing"))? {
            string @ [b'"', ..] => serde_json::from_slice(string).map_err(Error::internal)?,
            [first @ (b'n' | b'{' | b'['), ..] => return Err(unusable(kind_of(*first))),
            other => String::from_utf8_lossy(other).into_owned(),
        };
        if ["", ".", ".."].contains(&text.as_str()) {
            return Err(unusable(&format!("\"{text}\"")));
        }
        url = format!("{url}{before}{}", utf8_percent_encode(&text, ESCAPED));
        rest = after;
    }
    parse_url("url", &(url + rest))
}

impl Child {
    /// The only request of a source that has no parents.
    pub(crate) fn only(url: Url) -> Self {
        Self { url, included: Vec::new() }
    }

    /// Adds a record to a text, with the fields that it takes from its parent.
    pub(crate) fn write(&self, record: &[u8], text: &mut Vec<u8>) -> Result<()> {
        let Some(members) = record.strip_suffix(b"}") else {
            text.extend(record);
            return Ok(());
        };
        text.extend(members);
        let mut has_member = members.trim_ascii_end() != b"{";
        for (column, value) in &self.included {
            match find(record, column) {
                Some(own) if own == value => continue,
                Some(_) => {
                    return Err(Error::configuration(format!("a record has its own `{column}`, which differs from its parent's"))
                        .hint(format!(r#"name the parent's column, as in "include": {{"{column}": "parent_{column}"}}"#)));
                }
                None => {}
            }
            if has_member {
                text.push(b',');
            }
            has_member = true;
            text.extend([format!("{}:", Json::from(column.as_str())).as_bytes(), value].concat());
        }
        text.push(b'}');
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_leave_its_place_in_the_url() {
        let filled = |parent: &str| {
            let url = fill(r#"http://api/a/{o.id}/b?f={"x":1}&id={o.id}"#, parent.as_bytes());
            url.map_or_else(|error| error.message, String::from)
        };
        assert_eq!(
            filled(r#"{"o": {"id": "../é?a=1#"}}"#),
            "http://api/a/..%2F%C3%A9%3Fa%3D1%23/b?f={%22x%22:1}&id=..%2F%C3%A9%3Fa%3D1%23"
        );
        for (parent, what) in
            [("{}", "missing"), (r#"{"o.id": null}"#, "null"), (r#"{"o.id": ".."}"#, r#""..""#)]
        {
            assert_eq!(
                filled(parent),
                format!("a parent's `o.id` is {what}, and cannot stand in `url`")
            );
        }
    }
}
