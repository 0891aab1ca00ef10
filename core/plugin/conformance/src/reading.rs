//! Reads a connector as the host does, into rows that can be compared.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use loadline_model::{
    Column, Connector, Error, Filter, Finish, Item, Outcome, Params, Result, ScanRequest, Source,
    Step, Value, require_schema, same_name,
};

use crate::check::within;

/// How long one call of `next` may take, however busy the machine.
pub(crate) const STEP_LIMIT: Duration = Duration::from_secs(10);
const MAX_RESTARTS: usize = 5;

pub(crate) struct Subject {
    pub(crate) connector: Arc<dyn Connector>,
    pub(crate) params: Params,
    pub(crate) cursor: Vec<String>,
}

pub(crate) struct Row {
    pub(crate) text: String,
    pub(crate) values: Vec<Option<Value>>,
}

impl Row {
    pub(crate) fn all_of(batch: &RecordBatch) -> Result<Vec<Self>> {
        let options = FormatOptions::new().with_null("NULL");
        let cells = batch.columns().iter().map(|array| ArrayFormatter::try_new(array, &options));
        let cells = cells.collect::<Result<Vec<_>, _>>()?;
        let row = |row| Self {
            text: cells
                .iter()
                .map(|cell| cell.value(row).to_string())
                .collect::<Vec<_>>()
                .join(", "),
            values: batch.columns().iter().map(|array| Value::at(array, row)).collect(),
        };
        Ok((0..batch.num_rows()).map(row).collect())
    }

    fn passes(&self, filter: &Filter, columns: &[Column]) -> bool {
        filter.matches(&|name| {
            self.values[columns.iter().position(|column| same_name(&column.name, name))?].clone()
        })
    }
}

pub(crate) struct Reading {
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Row>,
    pub(crate) outcome: Outcome,
}

impl Subject {
    pub(crate) fn new(connector: Arc<dyn Connector>, params: &Params) -> Self {
        Self {
            connector,
            params: params.clone(),
            cursor: params.texts("cursor_field").unwrap_or_default(),
        }
    }

    /// A new one each time, as a later run would have.
    pub(crate) fn source(&self) -> Result<Box<dyn Source>> {
        self.connector.source(&self.params)
    }

    pub(crate) fn request(&self) -> ScanRequest {
        let mut request = ScanRequest::default();
        request.cursor.clone_from(&self.cursor);
        request
    }

    pub(crate) fn items(&self) -> Result<Vec<Item>> {
        let (source, mut items, mut token) = (self.source()?, Vec::new(), None);
        while source.has_items()? {
            let page = source.list_items(token.as_ref())?;
            items.extend(page.items);
            let Some(next) = page.next else { break };
            token = Some(next);
        }
        Ok(items)
    }

    pub(crate) fn read(&self, request: ScanRequest) -> Result<Reading> {
        Reading::of(self.source()?.as_ref(), request)
    }
}

impl Reading {
    /// The splits are read last to first, since no order is promised.
    pub(crate) fn of(source: &dyn Source, mut request: ScanRequest) -> Result<Self> {
        for _ in 0..MAX_RESTARTS {
            let (plan, mut scan) = source.plan(&request)?;
            let (mut rows, mut reports) = (Vec::new(), Vec::new());
            'splits: for split in plan.splits.iter().rev() {
                let mut reader = source.open_split(split, plan.schema.clone())?;
                loop {
                    let step;
                    (step, reader) = within(STEP_LIMIT, "`next`", move || (reader.next(), reader))?;
                    match step? {
                        Step::Batch(batch) => {
                            require_schema(&batch, &plan.schema)?;
                            rows.extend(Row::all_of(&batch)?);
                        }
                        Step::End(report) => break reports.insert(0, report),
                        Step::Misfit => {
                            reports.clear();
                            break 'splits;
                        }
                        _ => {}
                    }
                }
            }
            match scan.finish(reports)? {
                Finish::Restart { columns, .. } => request.known_columns = columns,
                Finish::Done(outcome) => {
                    let columns: Vec<_> =
                        plan.schema.fields().iter().map(|field| Column::of(field)).collect();
                    rows.retain(|row| {
                        plan.effective_filter.iter().all(|it| row.passes(it, &columns))
                    });
                    return Ok(Self { columns, rows, outcome });
                }
                _ => break,
            }
        }
        Err(Error::internal("the scan keeps asking for restarts"))
    }

    /// How many copies of each row pass a filter.
    pub(crate) fn passing(&self, filter: &Filter) -> BTreeMap<&str, usize> {
        let mut copies = BTreeMap::new();
        for row in self.rows.iter().filter(|row| row.passes(filter, &self.columns)) {
            *copies.entry(row.text.as_str()).or_default() += 1;
        }
        copies
    }

    /// Fails unless the other reading has the same rows that pass a filter.
    pub(crate) fn require_same(&self, other: &Self, filter: &Filter, how: &str) -> Result<()> {
        let (own, others) = (self.passing(filter), other.passing(filter));
        let Some(row) =
            own.keys().chain(others.keys()).find(|row| own.get(*row) != others.get(*row))
        else {
            return Ok(());
        };
        let [expected, found] = [&own, &others].map(|copies| copies.get(row).unwrap_or(&0));
        Err(Error::internal(format!("{how}, the row ({row}) came {found} times, not {expected}")))
    }
}
