//! Chooses each column's type and spelling.

mod spelling;
mod stray;
mod survey;

use loadline_sdk::files::Block;
use loadline_sdk::values::{Evidence, Spelling, shorten};
use loadline_sdk::{Column, ColumnType, Result, ScanRequest, same_name};

use self::survey::{Question, Survey, survey};
use crate::notes::Notes;
use crate::options::Options;
use crate::part::Part;
use crate::syntax::dialect::Delimiter;
use crate::types::{Spellings, Types};

/// Enough to notice that a column of known type is now spelled in another way.
const GLANCE_ROWS: usize = 50;
const GUESS_BYTES: u64 = 1 << 20;

/// What inference works from.
pub(crate) struct Inference<'a> {
    pub(crate) names: &'a [String],
    pub(crate) blocks: Vec<(&'a Part, Block)>,
    pub(crate) options: &'a Options,
    pub(crate) request: &'a ScanRequest,
    pub(crate) notes: &'a Notes,
}

impl Inference<'_> {
    /// Types for a first try: those declared or known, and for the rest a guess from the first rows.
    pub(crate) fn guess(&self, spellings: Spellings) -> Result<Types> {
        let before_each = self
            .blocks
            .iter()
            .scan(0, |bytes, (_, block)| Some(std::mem::replace(bytes, *bytes + block.length)));
        let first = before_each.take_while(|bytes| *bytes < GUESS_BYTES);
        let rows = |name: &str| match self.settled_type(name) {
            ColumnType::Null => usize::MAX,
            ColumnType::Text => 0,
            _ => GLANCE_ROWS,
        };
        let (mut types, _) = self.decide(&self.blocks[..first.count()], rows, spellings)?;
        // A loaded column turns to text only by a restart, which can tell the host the cause.
        for column in types.columns.iter_mut().filter(|it| it.column_type == ColumnType::Text) {
            let settled = self.settled_type(&column.name);
            if *settled != ColumnType::Null {
                column.column_type = Evidence::at_least(settled).resolve();
            }
        }
        types.lasting_warnings.extend(self.stray_warnings(&types, |_| false)?);
        Ok(types)
    }

    /// Types that every row fits, and a note on the values that made them differ from `tried`.
    pub(crate) fn settle(&self, tried: &Types) -> Result<(Types, String)> {
        let was_text = |name: &str| {
            Column::find(&tried.columns, name)
                .is_some_and(|column| column.column_type == ColumnType::Text)
        };
        let (mut types, surveys) = self.decide(
            &self.blocks,
            |name| if was_text(name) { 0 } else { usize::MAX },
            tried.spellings.clone(),
        )?;
        let mut causes = Vec::new();
        for (column, survey) in types.columns.iter_mut().zip(surveys) {
            if was_text(&column.name) {
                column.column_type = ColumnType::Text;
            } else if let Some(text) = survey.first_text {
                causes.push(format!(
                    "`{}` holds `{}` at {}",
                    column.name,
                    shorten(&text.value),
                    text.place(self.options)?
                ));
            }
        }
        let strays = self.stray_warnings(&types, was_text)?;
        causes.extend(strays.clone());
        types.lasting_warnings.extend(tried.lasting_warnings.iter().cloned().chain(strays));
        Ok((types, causes.join("; ")))
    }

    /// Warnings of the lines that alone make a column text, if it has only now become that.
    fn stray_warnings(
        &self,
        types: &Types,
        was_text: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let is_new_text = |index: &usize| {
            let Column { name, column_type } = &types.columns[*index];
            *column_type == ColumnType::Text
                && *self.settled_type(name) != ColumnType::Text
                && !was_text(name)
        };
        let columns: Vec<_> = (0..self.names.len()).filter(is_new_text).collect();
        let mut parts: Vec<_> = self.blocks.iter().map(|(part, _)| *part).collect();
        parts.dedup_by(|one, other| std::ptr::eq(*one, *other));
        stray::warnings(&parts, &columns, self.names, self.options, &self.request.cancellation)
    }

    fn settled_type(&self, name: &str) -> &ColumnType {
        Column::find(&self.options.declared, name)
            .or_else(|| Column::find(&self.request.known_columns, name))
            .map_or(&ColumnType::Null, |it| &it.column_type)
    }

    fn survey(&self, blocks: &[(&Part, Block)], questions: &[Question]) -> Result<Vec<Survey>> {
        let asked: Vec<_> =
            questions.iter().copied().filter(|question| question.rows > 0).collect();
        let mut answers =
            survey(blocks, &asked, self.options, &self.request.cancellation)?.into_iter();
        Ok(questions
            .iter()
            .map(|question| {
                let answer = if question.rows > 0 { answers.next() } else { None };
                let mut survey = answer.unwrap_or_default();
                self.notes.rules.apply_to(&mut survey.evidence);
                survey
            })
            .collect())
    }

    fn survey_whole(&self, column: usize, spelling: Spelling) -> Result<Survey> {
        let whole = Question { column, spelling, rows: usize::MAX, is_trial: false };
        Ok(self.survey(&self.blocks, &[whole])?.swap_remove(0))
    }

    fn decide(
        &self,
        blocks: &[(&Part, Block)],
        rows: impl Fn(&str) -> usize,
        spellings: Spellings,
    ) -> Result<(Types, Vec<Survey>)> {
        let mut types = Types { spellings, ..Types::default() };
        let question = |(column, name): (usize, &String)| Question {
            column,
            spelling: types.spelling(name),
            rows: rows(name),
            is_trial: false,
        };
        let mut surveys =
            self.survey(blocks, &self.names.iter().enumerate().map(question).collect::<Vec<_>>())?;
        for (column, survey) in surveys.iter_mut().enumerate() {
            self.respell(column, survey, &mut types)?;
            // A point further down would show that what looks like codes is numbers.
            if survey.evidence.has_codes() && survey.first_text.is_none() {
                *survey = self.survey_whole(column, types.spelling(&self.names[column]))?;
            }
            if let Some(rivals) = survey
                .first_text
                .as_ref()
                .and_then(|text| self.rival_spellings(&text.value, &types, column))
            {
                self.choose_spelling(column, rivals, survey, &mut types)?;
            }
        }
        // Beside decimal commas, `1.234` may be a thousand.
        let has_commas =
            types.spellings.values().any(|spelling| *spelling == Spelling::DecimalComma);
        for (column, survey) in surveys.iter_mut().enumerate().filter(|_| has_commas) {
            let is_open = types.spelling(&self.names[column]) == Spelling::Plain
                && *self.settled_type(&self.names[column]) == ColumnType::Null;
            if is_open && matches!(survey.evidence.resolve(), ColumnType::Decimal { scale: 3, .. })
            {
                self.choose_spelling(
                    column,
                    [Spelling::DecimalPoint, Spelling::DecimalComma],
                    survey,
                    &mut types,
                )?;
            }
        }
        let has_semicolons =
            blocks.iter().any(|(part, _)| part.header.dialect().delimiter == Delimiter::SEMICOLON);
        for (name, survey) in self
            .names
            .iter()
            .zip(&surveys)
            .filter(|_| has_semicolons && self.options.formats.numbers.is_none())
        {
            if survey.evidence.has_three_decimals()
                && types.spelling(name) == Spelling::Plain
                && matches!(self.settled_type(name), ColumnType::Null | ColumnType::Integer { .. })
            {
                types.warnings.push(format!(
                    "the points in `{name}` were read as decimal points; if they group thousands, \
                     set `decimal_separator`"
                ));
            }
        }
        let column =
            |(name, survey): (&String, &Survey)| Ok(Column::new(name, self.type_of(name, survey)?));
        types.columns = self.names.iter().zip(&surveys).map(column).collect::<Result<_>>()?;
        Ok((types, surveys))
    }

    fn is_among(&self, names: &[String], name: &str) -> bool {
        names.iter().any(|listed| same_name(listed, name))
    }

    fn type_of(&self, name: &str, survey: &Survey) -> Result<ColumnType> {
        let known = self.settled_type(name);
        let mut evidence = Evidence::at_least(known);
        evidence.merge(&survey.evidence);
        if self.options.is_declared(name) {
            return Ok(known.clone());
        }
        if !self.is_among(&self.request.cursor, name) {
            let blurs_keys = *known == ColumnType::Null
                && self.is_among(&self.request.key, name)
                && evidence.may_blur();
            return Ok(if blurs_keys { ColumnType::Text } else { evidence.resolve() });
        }
        let first_text = survey.first_text.as_ref();
        match survey.evidence.resolve_cursor(name, known, first_text.map(|it| it.value.as_slice()))
        {
            Err(error) => Err(error.at(first_text.map(|it| it.place(self.options)).transpose()?)),
            resolved => resolved,
        }
    }
}
