//! Chooses each column's type from the rows of some blocks.

use std::num::NonZero;
use std::thread;

use loadline_sdk::{Column, ColumnType, Error, Place, Result, ScanRequest, same_name};

use crate::blocks::Block;
use crate::evidence::{Evidence, Family};
use crate::field;
use crate::file::CsvFile;
use crate::header::Header;
use crate::options::Options;

/// What inference works from.
pub(crate) struct Inference<'a> {
    pub(crate) file: &'a CsvFile,
    pub(crate) header: &'a Header,
    pub(crate) options: &'a Options,
    pub(crate) request: &'a ScanRequest,
}

/// What the rows show of one column.
#[derive(Clone, Default)]
pub(crate) struct Survey {
    evidence: Evidence,
    /// The first value that is plain text, with its row's offset.
    first_text: Option<(u64, Vec<u8>)>,
}

impl Inference<'_> {
    /// Types for a first try: those declared or known, and for the rest a guess from one block.
    pub(crate) fn guess(&self, blocks: &[Block]) -> Result<Vec<Column>> {
        let is_open =
            |name: &str| !self.options.is_declared(name) && self.known(name) == &ColumnType::Null;
        self.decide(&self.survey(&blocks[..blocks.len().min(1)], &is_open)?)
    }

    /// Types that every row fits, and a note on the values that made them differ from `tried`.
    pub(crate) fn settle(
        &self,
        blocks: &[Block],
        tried: &[Column],
    ) -> Result<(Vec<Column>, String)> {
        let may_widen = |name: &str| {
            !self.options.is_declared(name)
                && Column::find(tried, name)
                    .is_some_and(|column| column.column_type != ColumnType::Text)
        };
        let mut surveys = self.survey(blocks, &may_widen)?;
        let mut causes = Vec::new();
        for (survey, column) in surveys.iter_mut().zip(tried) {
            if column.column_type == ColumnType::Text {
                survey.evidence = Evidence::at_least(&ColumnType::Text);
            } else if let Some((offset, value)) = &survey.first_text {
                let place = Place::line(&self.file.path, self.file.line_at(*offset)?);
                causes.push(format!("`{}` holds `{}` at {place}", column.name, shorten(value)));
            }
        }
        Ok((self.decide(&surveys)?, causes.join("; ")))
    }

    fn known(&self, name: &str) -> &ColumnType {
        Column::find(&self.request.known_columns, name)
            .map_or(&ColumnType::Null, |column| &column.column_type)
    }

    fn decide(&self, surveys: &[Survey]) -> Result<Vec<Column>> {
        let column = |(name, survey): (&String, &Survey)| {
            let column_type = match Column::find(&self.options.declared, name) {
                Some(declared) => declared.column_type.clone(),
                None => self.decide_one(name, survey)?,
            };
            Ok(Column::new(name, column_type))
        };
        self.header.names.iter().zip(surveys).map(column).collect()
    }

    fn decide_one(&self, name: &str, survey: &Survey) -> Result<ColumnType> {
        let known = self.known(name);
        let mut evidence = Evidence::at_least(known);
        evidence.merge(&survey.evidence);
        if !self.request.cursor.iter().any(|cursor| same_name(cursor, name)) {
            return Ok(evidence.resolve());
        }
        // Dates or numbers compared as text would lose rows, so a cursor keeps its family.
        let as_text = format!(r#"or, to compare it bytewise, set "columns": {{"{name}": "text"}}"#);
        match (Family::of(known).or_else(|| evidence.cursor_family()), &survey.first_text) {
            (Some(Family::Text), _) => Ok(ColumnType::Text),
            (Some(family), _) => match evidence.resolve_within(family) {
                ColumnType::Text => Err(Error::data(format!(
                    "no one type holds every value of the cursor `{name}`"
                ))
                .at(Place::file(&self.file.path))
                .hint(format!("declare its type in `columns`, {as_text}"))),
                resolved => Ok(resolved),
            },
            (None, Some((offset, value))) if field::is_other_spelling(value) => {
                let value = shorten(value);
                let error = Error::data(format!(
                    "the cursor `{name}` holds `{value}`, a spelling that is not read"
                ))
                .hint(format!(
                    "write dates as 2024-01-31 12:00:00 and numbers as 1234.5, {as_text}"
                ));
                Err(self.file.blame(*offset, error))
            }
            (None, _) => Ok(evidence.resolve()),
        }
    }

    /// Surveys the columns that are `wanted`, on every core.
    fn survey(&self, blocks: &[Block], wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Survey>> {
        let wanted: Vec<_> = self.header.names.iter().map(|name| wanted(name)).collect();
        let mut all = vec![Survey::default(); wanted.len()];
        if !wanted.contains(&true) {
            return Ok(all);
        }
        let share = blocks.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get));
        thread::scope(|scope| {
            let wanted = &wanted;
            let spawn = |blocks| scope.spawn(move || self.survey_in_turn(blocks, wanted));
            for worker in blocks.chunks(share.max(1)).map(spawn).collect::<Vec<_>>() {
                let part =
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                for (survey, part) in all.iter_mut().zip(part) {
                    survey.evidence.merge(&part.evidence);
                    survey.first_text = survey.first_text.take().or(part.first_text);
                }
            }
            Ok(all)
        })
    }

    fn survey_in_turn(&self, blocks: &[Block], wanted: &[bool]) -> Result<Vec<Survey>> {
        let mut surveys = vec![Survey::default(); wanted.len()];
        for block in blocks {
            self.request.cancellation.check()?;
            let bytes = block.read(self.file)?;
            let mut records = self.header.dialect.records(&bytes);
            while let Some(record) = records.next() {
                // A long row is a bad one, and says nothing of the types.
                if record.fields.len() > wanted.len() {
                    continue;
                }
                for ((field, survey), &wanted) in record.fields.iter().zip(&mut surveys).zip(wanted)
                {
                    if wanted
                        && !self.options.is_null(field)
                        && survey.evidence.observe(field) == Some(Family::Text)
                    {
                        survey.first_text.get_or_insert_with(|| {
                            (block.offset + record.start as u64, field.to_vec())
                        });
                    }
                }
            }
        }
        Ok(surveys)
    }
}

/// A value short enough for a message.
pub(crate) fn shorten(value: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(value);
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into_owned(),
    }
}
