//! A change feed and its rounds, implemented by calling into a plugin.

use loadline_model::changes::{
    ChangeFeed, Described, Removal, Round, RoundPlan, RoundRequest, TableList,
};
use loadline_model::{Error, Json, Result, Source};
use loadline_wire::protocol::method;
use loadline_wire::{Message, serve};

use super::Proxy;

impl ChangeFeed for Proxy {
    fn describe(&self, list: &TableList) -> Result<Vec<Described>> {
        let request = Message::new(list)?.with_handle(serve(list.cancellation.clone()));
        self.call(method::DESCRIBE_TABLES, request, |reply| {
            let described: Vec<_> = reply.body()?;
            require_each(described.len(), list.tables.len()).map(|()| described)
        })
    }

    fn read(&self, request: &RoundRequest) -> Result<(RoundPlan, Box<dyn Round>)> {
        let message = Message::new(request)?.with_handle(serve(request.cancellation.clone()));
        self.call(method::ROUND, message, |reply| {
            let plan: RoundPlan = reply.body()?;
            require_each(plan.tables.len(), request.tables.len())?;
            Ok((plan, self.child(reply)? as Box<dyn Round>))
        })
    }

    fn committed(&self, positions: &[Json]) -> Result<()> {
        self.tell(method::RELEASE, Message::new(&positions)?)
    }

    fn has_news(&self) -> Result<bool> {
        self.call(method::HAS_NEWS, Message::default(), |reply| reply.body())
    }

    fn remove(&self, removal: Removal) -> Result<Vec<String>> {
        self.call(method::TEAR_DOWN, Message::new(&removal)?, |reply| reply.body())
    }
}

impl Round for Proxy {
    fn changes(&self, table: usize) -> Result<Box<dyn Source>> {
        Ok(self.call(method::CHANGES, Message::new(&table)?, |reply| self.child(reply))?)
    }

    fn snapshot(&self, table: usize) -> Result<Box<dyn Source>> {
        Ok(self.call(method::SNAPSHOT, Message::new(&table)?, |reply| self.child(reply))?)
    }
}

fn require_each(answers: usize, tables: usize) -> Result<()> {
    if answers != tables {
        return Err(Error::internal(format!("it answered for {answers} tables of {tables}")));
    }
    Ok(())
}
