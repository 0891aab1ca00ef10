//! The traits of a destination, implemented by calling into a plugin.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use loadline_model::destination::{
    CommitOutcome, Deliver, Destination, Feature, Fragment, Kind, Maintained, Maintenance, Read,
    Rows, Stage, Table, Transaction, Write,
};
use loadline_model::{
    Cancellation, ErrorKind, Filter, Json, Result, TableName, require_schema, without_secrets,
};
use loadline_wire::protocol::{
    Annotate, Apply, Described, Maintain, OpenBranch, ReadRequest, WriteRequest, method,
};
use loadline_wire::{Message, lend_callback, lend_rows, serve};

use super::Proxy;

impl Destination for Proxy {
    fn identity(&self) -> Result<String> {
        self.call(method::IDENTITY, Message::default(), |reply| {
            Ok(without_secrets(&reply.body::<String>()?))
        })
    }

    fn holds(&self) -> Result<Vec<Kind>> {
        self.call(method::HOLDS, Message::default(), |reply| reply.body())
    }

    fn features(&self) -> Result<Vec<Feature>> {
        self.call_if_known(method::FEATURES, Message::default(), |reply| reply.body())
    }

    fn maintain(
        &self,
        table: &TableName,
        maintenance: Maintenance,
        cancel: Cancellation,
    ) -> Result<Maintained> {
        let request = Message::new(&Maintain { table: table.clone(), maintenance })?;
        self.call(method::MAINTAIN, request.with_handle(serve(cancel)), |reply| reply.body())
    }

    fn begin(&self, tables: &[TableName], cancel: Cancellation) -> Result<Box<dyn Transaction>> {
        let request = Message::new(&tables)?.with_handle(serve(cancel));
        Ok(self.call(method::BEGIN, request, |reply| self.child(reply))?)
    }

    fn branch(
        &self,
        outline: &Json,
        fragments: &[Fragment],
        cancel: Cancellation,
    ) -> Result<Box<dyn Transaction>> {
        let body = OpenBranch { outline: outline.clone(), fragments: fragments.to_vec() };
        let request = Message::new(&body)?.with_handle(serve(cancel));
        Ok(self.call(method::BRANCH, request, |reply| self.child(reply))?)
    }

    fn discard(&self, patches: &[Json]) -> Result<()> {
        self.tell(method::DISCARD, Message::new(&patches)?)
    }

    fn stage(
        &self,
        table: &TableName,
        schema: SchemaRef,
        cancel: Cancellation,
    ) -> Result<Option<Box<dyn Stage>>> {
        let request = Message::new(table)?.with_schema(schema).with_handle(serve(cancel));
        self.call(method::STAGE, request, |reply| match reply.body()? {
            true => Ok(Some(self.child(reply)? as Box<dyn Stage>)),
            false => Ok(None),
        })
    }
}

impl Transaction for Proxy {
    fn tables(&mut self) -> Result<Vec<TableName>> {
        self.call(method::TABLES, Message::default(), |reply| reply.body())
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        self.call(method::DESCRIBE, Message::new(table)?, |reply| {
            let Some(Described { note, has_rows, is_view, partition }) = reply.body()? else {
                return Ok(None);
            };
            let mut table = Table::new(reply.schema()?, note, has_rows);
            table.is_view = is_view;
            table.partition = partition;
            Ok(Some(table))
        })
    }

    fn read(&mut self, read: &Read, deliver: &mut Deliver<'_>) -> Result<()> {
        let body = ReadRequest { table: read.table.clone(), filter: read.filter.clone() };
        let mut checked = |batch| {
            require_schema(&batch, &read.schema).map_err(|error| self.blame(error))?;
            deliver(batch)
        };
        lend_callback(&mut checked, |consumer| {
            let request = Message::new(&body)?.with_schema(read.schema.clone());
            let request = read.keys.iter().cloned().fold(request, Message::with_batch);
            self.tell(method::READ, request.with_handle(consumer))
        })
    }

    fn write(&mut self, write: &Write, rows: &mut Rows<'_>) -> Result<()> {
        let Write {
            table, action, schema, retyped, dropped, stage, is_verbatim, partition, ..
        } = write.clone();
        let body = WriteRequest { table, action, retyped, dropped, stage, is_verbatim, partition };
        lend_rows(rows, |supplier| {
            self.tell(method::WRITE, Message::new(&body)?.with_schema(schema).with_handle(supplier))
        })
    }

    fn annotate(&mut self, table: &TableName, note: &str, key: &[String]) -> Result<()> {
        let body = Annotate { table: table.clone(), note: note.to_owned(), key: key.to_vec() };
        self.tell(method::ANNOTATE, Message::new(&body)?)
    }

    fn respell(&mut self, table: &TableName, values: RecordBatch) -> Result<RecordBatch> {
        self.call(method::RESPELL, Message::new(table)?.with_batch(values), |reply| reply.batch())
    }

    fn rename(&mut self, from: &TableName, to: &TableName) -> Result<()> {
        self.tell(method::RENAME, Message::new(&[from, to])?)
    }

    fn remove(&mut self, table: &TableName) -> Result<()> {
        self.tell(method::REMOVE, Message::new(table)?)
    }

    fn outline(&mut self, table: &TableName) -> Result<Json> {
        self.call(method::OUTLINE, Message::new(table)?, |reply| reply.body())
    }

    fn fragments(&mut self, table: &TableName, filter: &Filter) -> Result<Vec<Fragment>> {
        let body = ReadRequest { table: table.clone(), filter: filter.clone() };
        self.call(method::FRAGMENTS, Message::new(&body)?, |reply| reply.body())
    }

    fn patch(&mut self) -> Result<Json> {
        self.call(method::PATCH, Message::default(), |reply| reply.body())
    }

    fn apply(&mut self, table: &TableName, patches: &[Json]) -> Result<()> {
        let body = Apply { table: table.clone(), patches: patches.to_vec() };
        self.tell(method::APPLY, Message::new(&body)?)
    }

    fn commit(self: Box<Self>) -> Result<CommitOutcome> {
        match self.call(method::COMMIT, Message::default(), |reply| reply.body()) {
            // A plugin may have panicked after its commit.
            Err(error) if error.kind == ErrorKind::Internal => Ok(CommitOutcome::Unknown(error)),
            outcome => outcome,
        }
    }
}

impl Stage for Proxy {
    fn write(&self, batch: RecordBatch) -> Result<()> {
        self.tell(method::WRITE, Message::default().with_batch(batch))
    }

    fn finish(&self) -> Result<String> {
        self.call(method::FINISH, Message::default(), |reply| reply.body())
    }
}
