//! The connector's parameters, checked, and what a source keeps between its scans.

use std::sync::atomic::AtomicBool;

use loadline_sdk::files::{Block, FileSet, TextFiles};
use loadline_sdk::records::{DataPath, Typing};
use loadline_sdk::{Params, Result};

pub(crate) const PARAMETERS: &[(&str, &str)] = &[
    ("data_path", "Where in a document the records are, such as a.b"),
    ("flatten", "Whether objects give dotted columns, and not structs (default false)"),
    ("lines", "Whether each record is a line of its own (default: as the first one is)"),
];

pub(crate) struct Options {
    pub(crate) files: FileSet,
    pub(crate) texts: TextFiles,
    pub(crate) typing: Typing,
    pub(crate) data_path: DataPath,
    pub(crate) has_lines: Option<bool>,
    pub(crate) split_size: u64,
    /// Whether any scan has met a record that a sample did not foresee. It stays set, since one load
    /// may scan twice, and would otherwise start again without end.
    pub(crate) has_misfit: AtomicBool,
}

impl Options {
    pub(crate) fn read(params: &Params) -> Result<Self> {
        let files = FileSet::new(params, &["json", "jsonl", "ndjson"])?;
        Ok(Self {
            texts: TextFiles::new(&files, params, "JSON")?,
            files,
            typing: Typing::read(params, params.flag("flatten")?.unwrap_or(false))?,
            data_path: DataPath::read(params, "data_path")?,
            has_lines: params.flag("lines")?,
            split_size: Block::size(params)?,
            has_misfit: AtomicBool::new(false),
        })
    }
}
