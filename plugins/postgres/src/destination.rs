//! A database as a destination.
//!
//! A `transaction` locks its targets by name. It finds them in `tables`, has `read` fetch their rows,
//! and has `write` change them, after `alter` has given them their columns. Rows that need no
//! transaction yet wait in a `stage`. No session keeps any state, so a pooler may hand each one on.

mod alter;
mod changes;
mod intake;
mod notes;
mod pool;
mod read;
mod stage;
mod tables;
mod transaction;
mod write;

use std::sync::Arc;

use loadline_sdk::arrow_schema::SchemaRef;
use loadline_sdk::destination::{Destination, Feature, Kind, Stage, Transaction};
use loadline_sdk::{Cancellation, Params, Result, TableName};

use self::pool::Pool;
use self::stage::TableStage;
use self::transaction::OpenTransaction;
use crate::server::Server;

pub(crate) struct PostgresDestination(Arc<Pool>);

impl PostgresDestination {
    pub(crate) fn new(location: &str) -> Result<Self> {
        let mut params = Params::default();
        params.set("url", location);
        Ok(Self(Arc::new(Pool::new(Server::read(&params)?))))
    }
}

impl Destination for PostgresDestination {
    fn identity(&self) -> Result<String> {
        let Server { host, port, database, .. } = &self.0.server;
        Ok(format!("postgres://{host}:{port}/{database}"))
    }

    fn holds(&self) -> Result<Vec<Kind>> {
        use Kind::*;
        Ok(vec![
            Boolean, Int16, Int32, Int64, Float, Decimal, Number, Binary, Date, Time, Timestamp,
            Interval, Uuid, Json, List,
        ])
    }

    fn features(&self) -> Result<Vec<Feature>> {
        Ok(vec![Feature::Rename])
    }

    fn begin(&self, tables: &[TableName], cancel: Cancellation) -> Result<Box<dyn Transaction>> {
        let transaction = OpenTransaction::begin(self.0.clone(), tables, &cancel);
        Ok(Box::new(transaction.map_err(|error| self.0.blame(error, None))?))
    }

    fn stage(
        &self,
        table: &TableName,
        schema: SchemaRef,
        cancel: Cancellation,
    ) -> Result<Option<Box<dyn Stage>>> {
        let stage = TableStage::create(self.0.clone(), table, &schema, cancel);
        Ok(stage.map_err(|error| self.0.blame(error, Some(table)))?.map(|it| Box::new(it) as _))
    }
}
