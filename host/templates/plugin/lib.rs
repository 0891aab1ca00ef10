//! The `NAME` connector: numbers and their squares. Load it with
//!
//! ```text
//! SOURCE s TYPE NAME PARAMS {"up_to": 10, "sync_mode": "incremental", "cursor_field": "id"};
//! LOAD squares FROM s;
//! ```

use std::sync::Arc;

use loadline_sdk::arrow_array::{Int64Array, RecordBatch};
use loadline_sdk::arrow_schema::{DataType, Field, Schema, SchemaRef};
use loadline_sdk::{
    Batches, Connector, Descriptor, Filter, Params, Result, SimpleSource, Source, Value, capability,
};

const BATCH_ROWS: i64 = 8192;

loadline_sdk::export_connector!(Plugin);

struct Plugin;

impl Connector for Plugin {
    fn describe(&self) -> Descriptor {
        Descriptor::new("NAME", env!("CARGO_PKG_VERSION"), "Numbers and their squares")
            .capability(capability::SOURCE)
            .capability(capability::FILTER)
            .parameter("up_to", "The last number (default 10)")
    }

    fn source(&self, params: &Params) -> Result<Box<dyn Source>> {
        Ok(Squares { up_to: params.count("up_to")?.unwrap_or(10) as i64 }.into_source())
    }
}

struct Squares {
    up_to: i64,
}

impl SimpleSource for Squares {
    fn schema(&self) -> Result<SchemaRef> {
        let fields = ["id", "square"].map(|name| Field::new(name, DataType::Int64, false));
        Ok(Arc::new(Schema::new(fields.to_vec())))
    }

    fn read(&self, filter: &Filter) -> Result<Batches> {
        // The host filters again, so starting at the watermark only saves time.
        let first = match filter.lower_bound("id") {
            Some(Value::Number(number)) => {
                number.units_at(0).and_then(|id| id.try_into().ok()).unwrap_or(1).max(1)
            }
            _ => 1,
        };
        let (schema, last) = (self.schema()?, self.up_to);
        let batch = move |start: i64| {
            let ids = start..=last.min(start + BATCH_ROWS - 1);
            let squares = Int64Array::from_iter_values(ids.clone().map(|id| id * id));
            let ids = Int64Array::from_iter_values(ids);
            Ok(RecordBatch::try_new(schema.clone(), vec![Arc::new(ids), Arc::new(squares)])?)
        };
        Ok(Box::new((first..=last).step_by(BATCH_ROWS as usize).map(batch)))
    }
}

#[test]
fn conforms() {
    loadline_sdk::conformance::assert_conforms(Plugin, &Params::default());
}
