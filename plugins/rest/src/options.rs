//! The connector's parameters, checked.

use loadline_sdk::records::Typing;
use loadline_sdk::{Params, Result};

use crate::client::Access;
use crate::endpoint::Endpoint;
use crate::parents::Parents;
use crate::since::Since;

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("url", "The address of the first page"),
    ("path", "Another name for url"),
    ("method", "GET (default), POST or another"),
    ("params", "An object of the query's parameters"),
    ("headers", "An object of headers"),
    ("body", "An object to send as JSON, or a text to send as it is"),
    ("auth", "An object with a `type`: basic, bearer, api_key or oauth2"),
    ("timeout", "Seconds for which the server may be silent (default 30)"),
    ("retry_delay", "Seconds before a first retry, which doubles with each (default 1)"),
    ("rate_limit", "The most requests a second"),
    ("data_path", "Where in an answer the records are, such as a.b"),
    ("data_may_be_missing", "Whether an answer with no `data_path` has no records (default false)"),
    ("flatten_response", "Whether objects give dotted columns, and not structs (default true)"),
    ("pagination", "An object that says how to ask for the next page (default: a Link header)"),
    ("incremental_param", "The query's parameter that carries the watermark"),
    ("incremental_format", "iso (default), unix, unix_ms, or a format such as %Y-%m-%d"),
    ("for_each", "A parent request, for each of whose records ours is made"),
];

pub(crate) struct Options {
    pub(crate) endpoint: Endpoint,
    pub(crate) parents: Option<Parents>,
    pub(crate) since: Option<Since>,
    pub(crate) access: Access,
    pub(crate) typing: Typing,
}

impl Options {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let endpoint = Endpoint::read(params)?;
        let parents = Parents::read(params, &endpoint)?;
        Ok(Self {
            since: Since::read(params)?,
            access: Access::read(params, &endpoint, parents.as_ref().map(|it| &it.endpoint))?,
            typing: Typing::read(params, params.flag("flatten_response")?.unwrap_or(true))?,
            endpoint,
            parents,
        })
    }
}
