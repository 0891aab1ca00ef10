//! One scan of one file: which blocks to read, and what to remember of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use loadline_sdk::arrow_schema::{Field, Schema};
use loadline_sdk::{
    Column, Error, Finish, Json, Outcome, Result, Scan, ScanPlan, ScanRequest, Split, from_json,
    same_name, to_json, tracing,
};

use crate::blocks::{self, Block};
use crate::builder::arrow_type;
use crate::file::CsvFile;
use crate::header::Header;
use crate::index::{Basis, Entry, Index};
use crate::infer::Inference;
use crate::options::Options;
use crate::reader::{Growth, Report, Task};
use crate::tail::{self, Tail};

pub(crate) fn plan(options: &Options, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
    let (file, tail) = tail::open_settled(&options.path, &request.cancellation)?;
    if tail == Tail::Moving && !request.incremental {
        return Err(file.rewritten());
    }
    let Some(header) = Header::read(&file, options)? else { return plan_nothing(&file, request) };
    let scan = CsvScan::new(options.clone(), request.clone(), file, header, tail)?;
    Ok((scan.plan()?, Box::new(scan)))
}

fn plan_nothing(file: &CsvFile, request: &ScanRequest) -> Result<(ScanPlan, Box<dyn Scan>)> {
    let message = format!("`{}` is empty: it has no header", file.path);
    if !request.incremental {
        return Err(Error::data(message).hint("check that the export finished"));
    }
    let mut outcome = Outcome::default();
    outcome.warnings.push(message);
    Ok((ScanPlan::new(Arc::new(Schema::empty()), Vec::new()), Box::new(outcome)))
}

struct CsvScan {
    options: Options,
    request: ScanRequest,
    file: CsvFile,
    header: Header,
    columns: Vec<Column>,
    /// The cursor's columns, by position. The host reports any that are missing.
    cursor: Vec<usize>,
    earlier: Option<Index>,
    growth: Option<Growth>,
    to_read: Vec<Block>,
    skipped: Vec<Entry>,
    warnings: Vec<String>,
}

impl CsvScan {
    fn new(
        options: Options,
        request: ScanRequest,
        file: CsvFile,
        header: Header,
        tail: Tail,
    ) -> Result<Self> {
        let earlier = request.position.as_ref().and_then(Index::from_position);
        let same_header = earlier.as_ref().filter(|index| index.basis.header == header.fingerprint);
        let earlier_blocks = same_header.map(Index::blocks).unwrap_or_default();
        let mut blocks = blocks::cut(
            &file,
            &header,
            options.split_size,
            &earlier_blocks,
            &request.cancellation,
        )?;

        let mut warnings = Vec::new();
        if request.incremental && tail::hold_back(&file, &header, tail, &mut blocks)? {
            warnings.push(format!(
                "the last line of `{}` looks unfinished, so it waits for a later run",
                file.path
            ));
        }
        let mut growth = None;
        if let Some(index) = same_header
            && index.is_prefix_of(&file, &blocks)?
        {
            growth = Some(Growth { offset: index.end(), filter: request.filter.clone() });
            if tail::was_continued(&file, index.end())? {
                let line = file.line_at(index.end())?;
                warnings.push(format!(
                    "line {line} of `{}` was loaded before it was finished, and the target may still hold that part of it",
                    file.path
                ));
            }
        }

        let position =
            |name: &String| header.names.iter().position(|column| same_name(column, name));
        let cursor = request.cursor.iter().filter_map(position).collect();
        let columns =
            Inference { file: &file, header: &header, options: &options, request: &request }
                .guess(&blocks)?;
        let mut scan = Self {
            options,
            request,
            file,
            header,
            columns,
            cursor,
            earlier,
            growth,
            warnings,
            to_read: Vec::new(),
            skipped: Vec::new(),
        };
        scan.choose_blocks(blocks);
        Ok(scan)
    }

    fn choose_blocks(&mut self, blocks: Vec<Block>) {
        let basis = self.basis();
        let index = self.earlier.as_ref().filter(|index| index.basis == basis);
        for block in blocks {
            match index.and_then(|index| index.rules_out(block, &self.request.filter)) {
                Some(entry) => self.skipped.push(entry.clone()),
                None => self.to_read.push(block),
            }
        }
        tracing::info!("reading {} blocks, skipping {}", self.to_read.len(), self.skipped.len());
    }

    fn basis(&self) -> Basis {
        let cursor = self.cursor.iter().map(|&index| self.columns[index].clone()).collect();
        Basis { header: self.header.fingerprint, cursor, timezone: self.request.timezone }
    }

    fn plan(&self) -> Result<ScanPlan> {
        let field =
            |column: &Column| Ok(Field::new(&column.name, arrow_type(&column.column_type)?, true));
        let fields = self.columns.iter().map(field).collect::<Result<Vec<_>>>()?;
        let split = |&block: &Block| {
            let task = Task {
                block,
                dialect: self.header.dialect,
                cursor: self.cursor.clone(),
                timezone: self.request.timezone,
                growth: self.growth.clone(),
            };
            Ok(Split::new(to_json(&task)?, Some(block.length)))
        };
        Ok(ScanPlan::new(
            Arc::new(Schema::new(fields)),
            self.to_read.iter().map(split).collect::<Result<_>>()?,
        ))
    }

    fn restart(&self) -> Result<Finish> {
        let Self { file, header, options, request, .. } = self;
        let (columns, reason) =
            Inference { file, header, options, request }.settle(&self.to_read, &self.columns)?;
        Ok(Finish::Restart { columns, reason })
    }

    /// The blocks were cut one after another, so a rewrite meanwhile could have mixed two files.
    fn require_unchanged(&self, index: &Index) -> Result<()> {
        let now = CsvFile::open(&self.file.path)?;
        if now.is_same_as(&self.file) {
            return Ok(());
        }
        let mut buffer = Vec::new();
        for entry in &index.entries {
            self.request.cancellation.check()?;
            if !entry.block.is_in(&self.file, &mut buffer)? {
                return Err(self.file.rewritten());
            }
        }
        Ok(())
    }

    fn warnings(&self, reports: &[Report]) -> Vec<String> {
        let path = &self.file.path;
        let mut warnings = self.warnings.clone();
        let short: u64 = reports.iter().map(|report| report.short_rows).sum();
        if short > 0 {
            warnings.push(format!(
                "rows of `{path}` that were short of fields and padded with NULLs: {short}"
            ));
        }
        let late: u64 = reports.iter().map(|report| report.late_rows).sum();
        if late > 0 {
            warnings.push(format!(
                "new rows of `{path}` that lie below the watermark and were not loaded: {late}; \
                 load them with --from, and set `lookback` to catch such rows"
            ));
        }
        let zoned: BTreeSet<_> = reports.iter().flat_map(|report| &report.assumed_zone).collect();
        warnings.extend(zoned.into_iter().map(|column| {
            format!(
                "values of `{column}` with no zone were taken to be in {}; see `timezone`",
                self.request.timezone
            )
        }));
        warnings
    }
}

impl Scan for CsvScan {
    fn finish(&mut self, reports: Vec<Json>) -> Result<Finish> {
        if reports.len() < self.to_read.len() {
            return self.restart();
        }
        let reports = reports.iter().map(from_json).collect::<Result<Vec<Report>>>()?;
        let mut outcome = Outcome::default();
        outcome.warnings = self.warnings(&reports);

        let read = self
            .to_read
            .iter()
            .zip(reports)
            .map(|(&block, report)| Entry { block, bounds: report.bounds });
        let mut entries: Vec<_> = read.chain(self.skipped.iter().cloned()).collect();
        entries.sort_by_key(|entry| entry.block.offset);
        let index = Index::new(self.basis(), entries);
        self.require_unchanged(&index)?;

        outcome.shrank = self.earlier.as_ref().is_some_and(|earlier| earlier.lost_rows_by(&index));
        outcome.position = self.request.incremental.then(|| to_json(&index)).transpose()?;
        Ok(Finish::Done(outcome))
    }
}
