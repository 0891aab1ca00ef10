//! The methods of a change feed and of its rounds.

use loadline_model::changes::{ChangeFeed, Round, RoundRequest, TableList};
use loadline_model::{Json, Result};
use loadline_wire::protocol::method;
use loadline_wire::{Message, Object, Remote, serve, unknown_method};

use super::objects::handing_over;
use super::source::ServedSource;

pub(super) struct ServedFeed(pub(super) Box<dyn ChangeFeed>);

impl Object for ServedFeed {
    fn call(&self, method: &str, mut request: Message) -> Result<Message> {
        match method {
            method::DESCRIBE_TABLES => {
                let mut list: TableList = request.body()?;
                list.cancellation = Remote::take_from(&mut request)?.into_cancellation();
                Message::new(&self.0.describe(&list)?)
            }
            method::ROUND => {
                let mut wanted: RoundRequest = request.body()?;
                wanted.cancellation = Remote::take_from(&mut request)?.into_cancellation();
                let (plan, round) = self.0.read(&wanted)?;
                Ok(Message::new(&plan)?.with_handle(serve(ServedRound(round))))
            }
            method::RELEASE => Message::new(&self.0.committed(&request.body::<Vec<Json>>()?)?),
            method::HAS_NEWS => Message::new(&self.0.has_news()?),
            method::TEAR_DOWN => Message::new(&self.0.remove(request.body()?)?),
            other => Err(unknown_method(other)),
        }
    }
}

struct ServedRound(Box<dyn Round>);

impl Object for ServedRound {
    fn call(&self, method: &str, request: Message) -> Result<Message> {
        let source = match method {
            method::CHANGES => self.0.changes(request.body()?)?,
            method::SNAPSHOT => self.0.snapshot(request.body()?)?,
            other => return Err(unknown_method(other)),
        };
        Ok(handing_over(ServedSource(source)))
    }
}
