//! The connector's parameters, checked, and the footers that a source keeps between its scans.

use std::sync::Arc;

use loadline_sdk::files::FileSet;
use loadline_sdk::{Column, Json, Params, Result};

use crate::footer::{Footers, TAIL_BYTES};
use crate::memory;

/// Hive and Athena write files with no ending.
const ENDINGS: &[&str] = &["parquet", "parq", "pq", ""];

pub(crate) struct Options {
    pub(crate) files: Arc<FileSet>,
    pub(crate) declared: Vec<Column>,
    pub(crate) max_row_mib: u64,
    pub(crate) footers: Footers,
}

impl Options {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let mut params = params.clone();
        let (declared, names) = match params.get("columns") {
            Some(Json::Object(types)) => {
                (params.typed_columns("columns")?, types.keys().cloned().collect())
            }
            _ => (Vec::new(), params.texts("columns")?),
        };
        if params.get("select").is_none() {
            params.set("select", names);
        }
        Ok(Self {
            files: Arc::new(FileSet::new(&params, ENDINGS)?.prefetching_last(TAIL_BYTES)),
            declared,
            max_row_mib: params.count("max_row_mib")?.unwrap_or(memory::DEFAULT_MAX_ROW_MIB),
            footers: Footers::default(),
        })
    }
}
