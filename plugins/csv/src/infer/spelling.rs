//! Chooses between the two ways in which a column's numbers or dates may be spelled.

use loadline_sdk::values::{Evidence, Family, Spelling, shorten};
use loadline_sdk::{ColumnType, Error, Result};

use super::Inference;
use super::survey::{Question, Survey};
use crate::syntax::dialect::Delimiter;
use crate::types::Types;

impl Inference<'_> {
    /// The two spellings that a value which is not plain may be in, unless that is already settled.
    pub(super) fn rival_spellings(
        &self,
        value: &[u8],
        types: &Types,
        column: usize,
    ) -> Option<[Spelling; 2]> {
        let formats = &self.options.formats;
        let numbers =
            formats.numbers.is_none().then_some([Spelling::DecimalPoint, Spelling::DecimalComma]);
        let dates = (!formats.has_dates()).then_some([Spelling::DayFirst, Spelling::MonthFirst]);
        let is_read = |spelling: &Spelling| {
            formats.respell(value, *spelling).is_some_and(|plain| {
                Evidence::default().observe(plain.as_bytes()) != Some(Family::Text)
            })
        };
        [numbers, dates]
            .into_iter()
            .flatten()
            .find(|rivals| rivals.iter().any(is_read))
            .filter(|_| !types.spelling(&self.names[column]).is_decided())
    }

    /// Reads the whole column in both spellings. Where both fit and they differ, nothing is guessed.
    pub(super) fn choose_spelling(
        &self,
        column: usize,
        rivals: [Spelling; 2],
        survey: &mut Survey,
        types: &mut Types,
    ) -> Result<()> {
        let name = &self.names[column];
        let answers = self.survey(
            &self.blocks,
            &rivals.map(|spelling| Question { column, spelling, rows: usize::MAX, is_trial: true }),
        )?;
        let mut fitting: Vec<_> = rivals
            .into_iter()
            .zip(answers)
            .filter(|(_, answer)| answer.evidence.resolve() != ColumnType::Text)
            .collect();
        // Between commas, a quoted `1,2` may as well be a list.
        let has_comma_fields =
            self.blocks.iter().any(|(part, _)| part.header.dialect().delimiter == Delimiter::COMMA);
        let is_ambiguous = match fitting.as_slice() {
            [] => return Ok(()),
            [(_, one), (_, other)] => one.reading != other.reading,
            // With no comma at all it may be an address, and a column that was loaded with points
            // has changed.
            [(only, answer), ..] => {
                let had_points =
                    matches!(self.settled_type(name), ColumnType::Decimal { scale: 3, .. })
                        && survey.evidence.has_three_decimals();
                *only == Spelling::DecimalComma
                    && (has_comma_fields
                        || had_points
                        || answer.evidence.resolve() == ColumnType::BIGINT)
            }
        };
        if !is_ambiguous {
            let is_undecided = fitting.len() == 2;
            let (spelling, answer) = fitting.swap_remove(0);
            types.spellings.insert(
                name.to_ascii_lowercase(),
                if is_undecided { Spelling::Unambiguous } else { spelling },
            );
            *survey = answer;
            return Ok(());
        }
        let (doubt, remedy) = match rivals[0] {
            Spelling::DayFirst => (
                "the day or the month comes first",
                r#"set `date_format` to "%d/%m/%Y" or "%m/%d/%Y""#,
            ),
            _ => (
                "a comma or a point ends the whole part",
                r#"set `decimal_separator` to "," or ".""#,
            ),
        };
        let example = survey
            .first_text
            .as_ref()
            .map(|text| format!(" (`{}`)", shorten(&text.value)))
            .unwrap_or_default();
        let message = format!("the values of `{name}`{example} do not show whether {doubt}");
        if self.is_among(&self.request.cursor, name)
            || self.is_among(&self.request.key, name)
            || *self.settled_type(name) != ColumnType::Null
        {
            return Err(Error::data(message)
                .at(survey.first_text.as_ref().map(|text| text.place(self.options)).transpose()?)
                .hint(remedy));
        }
        types.lasting_warnings.push(format!(
            "{message}, so they stay text; {remedy}, and rebuild the table with --full-refresh"
        ));
        survey.evidence = Evidence::at_least(&ColumnType::Text);
        Ok(())
    }

    /// Gives up the last load's spelling, if that may be done and only the other fits the whole column.
    pub(super) fn respell(
        &self,
        column: usize,
        survey: &mut Survey,
        types: &mut Types,
    ) -> Result<()> {
        let name = &self.names[column];
        let noted = types.spelling(name);
        let (other, reading) = match noted {
            _ if !self.notes.may_respell(name) || *self.settled_type(name) == ColumnType::Text => {
                return Ok(());
            }
            Spelling::DecimalPoint => (Spelling::DecimalComma, "with decimal commas"),
            Spelling::DecimalComma => (Spelling::DecimalPoint, "with decimal points"),
            Spelling::DayFirst => (Spelling::MonthFirst, "with the month first"),
            Spelling::MonthFirst => (Spelling::DayFirst, "with the day first"),
            Spelling::Plain | Spelling::Unambiguous => return Ok(()),
        };
        // In these a late value that does not fit is a bad row, and causes no restart.
        if self.options.is_declared(name) || self.is_among(&self.request.cursor, name) {
            *survey = self.survey_whole(column, noted)?;
        }
        let Some(text) = &survey.first_text else { return Ok(()) };
        let answer = self.survey_whole(column, other)?;
        if answer.evidence.resolve() != ColumnType::Text {
            types.lasting_warnings.push(format!(
                "`{name}` is read {reading} from now on, since it holds `{}`; if that is a \
                 mistake, correct it, and set `decimal_separator` or `date_format`",
                shorten(&text.value)
            ));
            types.spellings.insert(name.to_ascii_lowercase(), other);
            *survey = answer;
        }
        Ok(())
    }
}
