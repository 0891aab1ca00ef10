//! The methods of a source, of its scans and of their readers.

use std::sync::Mutex;

use loadline_model::changes::own_fields;
use loadline_model::{Error, Result, Scan, ScanRequest, Source, SplitReader, Step};
use loadline_wire::protocol::{
    Committed, FindRenames, ListItems, Next, Planned, Reports, feature, method,
};
use loadline_wire::{Message, Object, Remote, serve, unknown_method};

use super::objects::{handing_over, lock};

pub(super) struct ServedSource(pub(super) Box<dyn Source>);

impl Object for ServedSource {
    fn call(&self, method: &str, mut request: Message) -> Result<Message> {
        match method {
            method::IDENTITY => Message::new(&self.0.identity()?),
            method::CHECK => Message::new(&self.0.check()?),
            method::HAS_ITEMS => Message::new(&self.0.has_items()?),
            method::LIST_ITEMS => {
                let ListItems { page } = request.body()?;
                Message::new(&self.0.list_items(page.as_ref())?)
            }
            method::FIND_RENAMES => {
                let FindRenames { departed, arrived } = request.body()?;
                Message::new(&self.0.find_renames(&departed, &arrived)?)
            }
            method::HAS_MOVED => Message::new(&self.0.has_moved(&request.body()?)?),
            method::PLAN => {
                let mut wanted: ScanRequest = request.body()?;
                wanted.cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let (plan, scan) = self.0.plan(&wanted)?;
                let planned = Planned {
                    splits: plan.splits,
                    effective_filter: plan.effective_filter,
                    is_current: plan.is_current,
                    item_column: plan.item_column,
                    replaced_items: plan.replaced_items,
                    discontinuity: plan.discontinuity,
                    left_out: plan.left_out,
                    division: plan.division,
                };
                let scan = serve(ServedScan(Mutex::new(scan)));
                let mut reply = Message::new(&planned)?;
                if own_fields(&plan.schema).is_some() {
                    reply = reply.requiring(feature::CHANGE_FEED);
                }
                Ok(reply.with_schema(plan.schema).with_handle(scan))
            }
            method::OPEN_SPLIT => {
                let reader = self.0.open_split(&request.body()?, request.schema()?)?;
                Ok(handing_over(ServedReader(Mutex::new(reader))))
            }
            method::COMMITTED => {
                let Committed { position } = request.body()?;
                Message::new(&self.0.committed(&position)?)
            }
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedScan(Mutex<Box<dyn Scan>>);

impl Object for ServedScan {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        match method {
            method::FINISH => {
                let Reports { reports } = request.body()?;
                Message::new(&lock(&self.0)?.finish(reports)?)
            }
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedReader(Mutex<Box<dyn SplitReader>>);

impl Object for ServedReader {
    fn call(&self, method: &str, _request: Message) -> Result<Message> {
        if method != method::NEXT {
            return Err(unknown_method(method));
        }
        match lock(&self.0)?.next()? {
            Step::Batch(batch) => Ok(Message::new(&Next::Batch)?.with_batch(batch)),
            Step::Rejected(rows) => Message::new(&Next::Rejected { rows }),
            Step::Progress(share) => Message::new(&Next::Progress { share }),
            Step::Pending => Message::new(&Next::Pending),
            Step::End(report) => Message::new(&Next::End { report }),
            Step::Misfit => Message::new(&Next::Misfit),
            other => Err(Error::internal(format!("the SDK cannot send {other:?}"))),
        }
    }
}
