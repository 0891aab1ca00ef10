//! A connector for a paginated HTTP API.
//!
//! `GET url?page=TOKEN` answers `{"events": [{"id": 1, "name": "…"}], "next": "TOKEN"}`. A page with
//! no events is the end, and asking for it again later gives what has been added. So the token
//! alone says what is new, and is this connector's position.

mod api;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use loadline_sdk::arrow_array::{Int64Array, RecordBatch, StringArray};
use loadline_sdk::arrow_schema::{DataType, Field, Schema, SchemaRef};
use loadline_sdk::{
    Connector, Descriptor, Finish, Json, Outcome, Params, Result, Scan, ScanPlan, ScanRequest,
    Source, Split, SplitReader, Step, capability, from_json,
};

use crate::api::Api;

loadline_sdk::export_connector!(Http);

struct Http;

impl Connector for Http {
    fn describe(&self) -> Descriptor {
        Descriptor::new("http-example", env!("CARGO_PKG_VERSION"), "Events from a paginated API")
            .capability(capability::SOURCE)
            .capability(capability::RESUMES)
            .parameter("url", "The address of the first page")
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Box::new(Events { url: params.required_text("url")? }))
    }
}

struct Events {
    url: String,
}

impl Source for Events {
    /// The host drops a URL's password and secret query parameters before it stores this.
    fn identity(&self) -> Result<String> {
        Ok(self.url.clone())
    }

    /// Each page names the next, so there is one split, which starts at the stored token.
    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let fields = [("id", DataType::Int64), ("name", DataType::Utf8)];
        let fields = fields.map(|(name, data_type)| Field::new(name, data_type, false));
        let split = Split::new(request.position.clone().unwrap_or_default(), None);
        Ok((
            ScanPlan::new(Arc::new(Schema::new(fields.to_vec())), vec![split]),
            Box::new(LastToken),
        ))
    }

    fn open_split(&self, split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        Ok(Box::new(Pages { api: Api::new(&self.url), token: from_json(&split.data)?, schema }))
    }
}

struct Pages {
    api: Api,
    token: Option<String>,
    schema: SchemaRef,
}

impl SplitReader for Pages {
    fn next(&mut self) -> Result<Step> {
        // Waiting by `Pending` lets the host stop the load meanwhile.
        let Some(page) = self.api.page(self.token.as_deref())? else { return Ok(Step::Pending) };
        if page.events.is_empty() {
            return Ok(Step::End(self.token.clone().into()));
        }
        self.token = Some(page.next);
        let ids = Int64Array::from_iter_values(page.events.iter().map(|event| event.id));
        let names = StringArray::from_iter_values(page.events.iter().map(|event| &event.name));
        Ok(Step::Batch(RecordBatch::try_new(
            self.schema.clone(),
            vec![Arc::new(ids), Arc::new(names)],
        )?))
    }
}

/// Makes the split's report the position, which the host commits together with the rows.
struct LastToken;

impl Scan for LastToken {
    fn finish(&mut self, mut reports: Vec<Json>) -> Result<Finish> {
        let mut outcome = Outcome::default();
        outcome.position = reports.pop();
        Ok(Finish::Done(outcome))
    }
}
