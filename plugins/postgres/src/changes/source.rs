//! One table's spooled changes as a source, with exactly the columns and types of its snapshot.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use loadline_sdk::arrow_array::builder::{ListBuilder, StringBuilder};
use loadline_sdk::arrow_array::{
    ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray,
};
use loadline_sdk::arrow_schema::{Schema, SchemaRef};
use loadline_sdk::{
    Cancellation, Discontinuity, Error, Json, Outcome, Result, Scan, ScanPlan, ScanRequest, Source,
    Split, SplitReader, Step, changes,
};
use tokio_postgres::types::{Kind, Type};

use super::catalog;
use super::connections::Connections;
use super::convert::{Converter, Raw};
use super::pgoutput::Value;
use super::spool::{Changes, Place, Spool};
use super::table::Captured;
use crate::connection::Connection;
use crate::decode::RowDecoder;
use crate::notes::History;
use crate::options::Reading;
use crate::relation::Relation;
use crate::scan::PostgresSource;
use crate::session::Settings;
use crate::survey::Survey;
use crate::types::Selected;

/// The catalog is looked at once the table is locked, so no snapshot may be older than that.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY";

pub(super) struct TableChanges {
    shared: Arc<Shared>,
    reading: Reading,
    /// That of the last plan.
    layout: Mutex<Option<Arc<Layout>>>,
}

struct Shared {
    connections: Arc<Connections>,
    table: Captured,
    spool: Arc<Spool>,
}

/// Where each column of a batch comes from.
struct Layout {
    columns: Vec<Origin>,
    /// The select list of the columns that the server computes, if there are any.
    computed: Option<(Converter, String)>,
    settings: Settings,
    cancellation: Cancellation,
}

struct Origin {
    /// Its place in a row of the table.
    place: usize,
    /// How many bytes of its value to skip, unless the server computes it.
    prefix: Option<usize>,
}

impl TableChanges {
    pub(super) fn new(
        connections: Arc<Connections>,
        reading: Reading,
        table: Captured,
        spool: Arc<Spool>,
    ) -> Self {
        Self {
            shared: Arc::new(Shared { connections, table, spool }),
            reading,
            layout: Mutex::default(),
        }
    }

    fn lay_out(
        &self,
        connection: &Connection,
        request: &ScanRequest,
    ) -> Result<(Relation, Layout)> {
        let Shared { table, spool, .. } = &*self.shared;
        let kept = History::read(request.notes.as_ref())?.kept_settings(connection)?;
        let settings = kept.unwrap_or(Settings::standard(request.timezone));
        settings.begin(connection, BEGIN)?;
        let mut relation = Relation::describe(connection, &self.reading, request)?;
        if relation.table.as_ref().is_none_or(|it| it.oid != table.oid)
            || !catalog::is_unaltered(connection, table)?
        {
            return Err(connection.blame(catalog::altered()));
        }
        let place_of = |column: &Selected| {
            let place = table.columns.iter().position(|it| it.name == *column.field.name());
            place.ok_or_else(catalog::altered)
        };
        let places = relation.columns.iter().map(place_of).collect::<Result<Vec<_>>>()?;

        if let Some((mut survey, questions)) = Survey::of(&relation) {
            let open = relation.columns.iter().zip(&places).filter(|(it, _)| it.open.is_some());
            let converter =
                Converter::new(connection, table, &Vec::from_iter(open.map(|(_, at)| *at)))?;
            for index in 0..spool.block_count() {
                let block = spool.block(index)?;
                let values = Changes::parse(&block, table.columns.len())?.values;
                for row in converter.select(connection, &questions, false, &values)? {
                    survey.note(&Vec::from_iter((0..row.len()).map(|at| row.get(at))));
                }
            }
            survey.settle(&mut relation, request)?;
        }

        let origin = |(column, &place): (&Selected, &usize)| {
            let is_stored = table.columns[place].expression.is_none();
            Origin { place, prefix: column.prefix_as_stored().filter(|_| is_stored) }
        };
        let columns: Vec<_> = relation.columns.iter().zip(&places).map(origin).collect();
        let computed = relation.columns.iter().zip(&columns).filter(|(_, it)| it.prefix.is_none());
        let (list, places): (Vec<_>, Vec<_>) =
            computed.map(|(it, origin)| (it.expression.as_str(), origin.place)).unzip();
        let computed = match list.is_empty() {
            true => None,
            false => Some((Converter::new(connection, table, &places)?, list.join(", "))),
        };
        connection.end_reading()?;
        let cancellation = request.cancellation.clone();
        Ok((relation, Layout { columns, computed, settings, cancellation }))
    }

    /// A label that was both added and renamed since the last round is in no fingerprint.
    fn unknown_label(&self, relation: &Relation) -> Result<Option<Discontinuity>> {
        let Shared { table, spool, .. } = &*self.shared;
        let labels_of = |name: &str| match relation.column(name)?.server_type.as_ref()?.kind() {
            Kind::Enum(labels) => Some(labels.iter().map(String::as_bytes).collect::<HashSet<_>>()),
            _ => None,
        };
        let labels: Vec<_> = table.columns.iter().map(|column| labels_of(&column.name)).collect();
        let is_unknown = |(value, labels): (&Value<'_>, &Option<HashSet<_>>)| matches!((value, labels), (Value::Binary(label), Some(labels)) if !labels.contains(*label));
        for index in (0..spool.block_count()).filter(|_| labels.iter().any(Option::is_some)) {
            let block = spool.block(index)?;
            let values = Changes::parse(&block, labels.len())?.values;
            if values.iter().zip(labels.iter().cycle()).any(is_unknown) {
                return Ok(Some(Discontinuity::Rebuilt("a label of an enum was renamed".into())));
            }
        }
        Ok(None)
    }
}

impl Source for TableChanges {
    fn identity(&self) -> Result<String> {
        PostgresSource::new(self.shared.connections.server.clone(), self.reading.clone()).identity()
    }

    fn plan(&self, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
        let Shared { connections, table, .. } = &*self.shared;
        let lay_out = |connection: &Connection| self.lay_out(connection, request);
        // The driver looks other types up by statements that it expects to last, and none may.
        let (relation, layout) =
            match table.columns.iter().all(|it| Type::from_oid(it.type_oid).is_some()) {
                true => connections.with(&request.cancellation, lay_out)?,
                false => lay_out(&connections.open(&request.cancellation)?)?,
            };
        *self.layout.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(layout));

        let own = relation.columns.iter().map(|column| Arc::new(column.labelled_field()));
        let schema = Arc::new(Schema::new(Vec::from_iter(own.chain(changes::fields()))));
        let mut plan =
            ScanPlan::new(schema, vec![Split::new(Json::Null, Some(self.shared.spool.bytes()))]);
        plan.discontinuity = self.unknown_label(&relation)?;
        plan.left_out = relation.left_out;
        Ok((plan, Box::new(Outcome::default())))
    }

    fn open_split(&self, _split: &Split, schema: SchemaRef) -> Result<Box<dyn SplitReader>> {
        let layout = self.layout.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let layout = layout.ok_or_else(|| Error::internal("the changes were not planned"))?;
        let decoder = |is_computed: bool| {
            let fields = schema.fields().iter().zip(&layout.columns);
            let fields = fields.filter(|(_, it)| it.prefix.is_none() == is_computed);
            RowDecoder::new(Arc::new(Schema::new(Vec::from_iter(fields.map(|(it, _)| it.clone())))))
        };
        let (stored, computed, shared) = (decoder(false)?, decoder(true)?, self.shared.clone());
        let connection = layout
            .computed
            .as_ref()
            .map(|_| shared.connections.open(&layout.cancellation))
            .transpose()?;
        if let Some(connection) = &connection {
            layout.settings.begin(connection, BEGIN)?;
        }
        Ok(Box::new(BlockReader {
            shared,
            layout,
            connection,
            schema,
            stored,
            computed,
            next_block: 0,
        }))
    }
}

struct BlockReader {
    shared: Arc<Shared>,
    layout: Arc<Layout>,
    /// Set if the server computes any column.
    connection: Option<Connection>,
    schema: SchemaRef,
    stored: RowDecoder,
    computed: RowDecoder,
    next_block: usize,
}

impl SplitReader for BlockReader {
    fn next(&mut self) -> Result<Step> {
        let Shared { table, spool, .. } = &*self.shared;
        if self.next_block == spool.block_count() {
            self.connection.take().as_ref().map_or(Ok(()), Connection::end_reading)?;
            return Ok(Step::End(Json::Null));
        }
        let block = spool.block(self.next_block)?;
        self.next_block += 1;
        let changes = Changes::parse(&block, table.columns.len())?;
        let Layout { columns, computed, .. } = &*self.layout;

        for row in changes.values.chunks(table.columns.len()) {
            let value = |Origin { place, prefix }: &Origin| match (row[*place], *prefix) {
                (Value::Binary(bytes), Some(prefix)) => Some(bytes.get(prefix..)),
                (_, prefix) => prefix.map(|_| None),
            };
            self.stored.push_values(columns.iter().filter_map(value))?;
        }
        if let Some(((converter, list), connection)) =
            computed.as_ref().zip(self.connection.as_ref())
        {
            let rows = converter.select(connection, list, true, &changes.values)?;
            for row in &rows {
                self.computed.push_values(
                    (0..row.len()).map(|at| row.get::<_, Option<Raw>>(at).map(|it| it.0)),
                )?;
            }
        }

        let mut stored = self.stored.take_arrays()?.into_iter();
        let mut computed = self.computed.take_arrays()?.into_iter();
        let own = columns
            .iter()
            .filter_map(|it| if it.prefix.is_some() { stored.next() } else { computed.next() });
        let arrays = own.chain(feed_columns(&changes, table)).collect();
        Ok(Step::Batch(RecordBatch::try_new(self.schema.clone(), arrays)?))
    }
}

/// The values of [`changes::fields`].
fn feed_columns(changes: &Changes<'_>, table: &Captured) -> [ArrayRef; 5] {
    let mut unchanged = ListBuilder::new(StringBuilder::new());
    for row in changes.values.chunks(table.columns.len()) {
        let names = table.columns.iter().zip(row).filter(|(_, value)| **value == Value::Unchanged);
        let names = names.map(|(column, _)| Some(&column.name));
        unchanged.append_option(row.contains(&Value::Unchanged).then_some(names));
    }
    let numbers = |of: fn(&Place) -> i64| changes.heads.iter().map(move |(_, place)| of(place));
    [
        Arc::new(StringArray::from_iter_values(changes.heads.iter().map(|(it, _)| it.name()))),
        Arc::new(Int64Array::from_iter_values(numbers(|it| it.commit))),
        Arc::new(Int64Array::from_iter_values(numbers(|it| it.sequence))),
        Arc::new(
            TimestampMicrosecondArray::from_iter_values(numbers(|it| it.committed_at))
                .with_timezone("UTC"),
        ),
        Arc::new(unchanged.finish()),
    ]
}
