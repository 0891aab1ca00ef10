//! The keys of some local rows, in the batches in which a destination is asked for them.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use loadline_db::sql::any_null;
use loadline_model::Result;

use crate::layout::select_list;
use crate::link::Link;
use crate::note::NotedColumn;

const KEYS: &str = "temp.main._loadline_wanted";
/// The most keys in one read.
const KEYS_PER_READ: u64 = 250_000;

/// Gives `take` each key that has no NULL once, in order.
pub(crate) fn in_pages(
    link: &Link,
    key: &[&NotedColumn],
    rows: &str,
    mut take: impl FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    let count = link.session.count(&format!(
        "CREATE OR REPLACE TEMP TABLE {KEYS} AS
         SELECT (row_number() OVER () - 1) // {KEYS_PER_READ} AS _loadline_page, * FROM (
           SELECT DISTINCT {} FROM {rows} WHERE NOT ({}) ORDER BY ALL)",
        select_list(key.iter().copied()),
        any_null(&Vec::from_iter(key.iter().map(|column| &column.name)))
    ))?;
    let schema =
        Arc::new(Schema::new(Vec::from_iter(key.iter().map(|it| it.form.field(&it.name)))));
    for page in 0..count.div_ceil(KEYS_PER_READ) {
        let keys =
            format!("SELECT * EXCLUDE (_loadline_page) FROM {KEYS} WHERE _loadline_page = {page}");
        let batches: Vec<RecordBatch> = link.stream(&keys, &schema, |it| it.collect())?;
        take(arrow_select::concat::concat_batches(&schema, &batches)?)?;
    }
    link.session.run(&format!("DROP TABLE {KEYS}")).map(drop)
}
