//! Gathers evidence on columns from the rows of some blocks.

use loadline_sdk::files::Block;
use loadline_sdk::values::{Evidence, Family, Spelling};
use loadline_sdk::{Cancellation, Place, Result, on_every_core};
use xxhash_rust::xxh3::xxh3_64;

use crate::options::Options;
use crate::part::Part;

/// A column, read in one spelling, in the first so many rows of each block.
#[derive(Clone, Copy)]
pub(crate) struct Question {
    pub(crate) column: usize,
    pub(crate) spelling: Spelling,
    pub(crate) rows: usize,
    /// Whether the spelling is being tried, and not taken from earlier rows.
    pub(crate) is_trial: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Survey {
    pub(crate) evidence: Evidence,
    pub(crate) first_text: Option<Sighting>,
    /// Equal for two spellings that read every value alike.
    pub(crate) reading: u64,
}

/// A value, and where its row is.
#[derive(Clone)]
pub(crate) struct Sighting {
    pub(crate) value: Vec<u8>,
    path: String,
    offset: u64,
}

impl Sighting {
    pub(crate) fn place(&self, options: &Options) -> Result<Place> {
        Ok(Place::line(&self.path, options.texts.open(&self.path)?.line_at(self.offset)?))
    }
}

/// One survey for each question, made on every core.
pub(crate) fn survey(
    blocks: &[(&Part, Block)],
    questions: &[Question],
    options: &Options,
    cancellation: &Cancellation,
) -> Result<Vec<Survey>> {
    let mut all = vec![Survey::default(); questions.len()];
    let blocks = if questions.is_empty() { &[] } else { blocks };
    for found in on_every_core(blocks, |share| in_turn(share, questions, options, cancellation))? {
        for (survey, found) in all.iter_mut().zip(found) {
            survey.evidence.merge(&found.evidence);
            survey.first_text = survey.first_text.take().or(found.first_text);
            survey.reading = survey.reading.wrapping_add(found.reading);
        }
    }
    Ok(all)
}

fn in_turn(
    blocks: &[(&Part, Block)],
    questions: &[Question],
    options: &Options,
    cancellation: &Cancellation,
) -> Result<Vec<Survey>> {
    let mut surveys = vec![Survey::default(); questions.len()];
    let most_rows = questions.iter().map(|question| question.rows).max().unwrap_or(0);
    for (part, block) in blocks {
        cancellation.check()?;
        let positions: Vec<_> = questions
            .iter()
            .map(|question| part.slots.iter().position(|slot| *slot == Some(question.column)))
            .collect();
        let bytes = block.read(&options.texts.open(&part.path)?)?;
        let (mut records, mut row) = (part.header.dialect().records(&bytes), 0);
        while let Some(record) = records.next().filter(|_| row < most_rows) {
            row += 1;
            // A long row is a bad one, and says nothing of the types.
            if record.fields.len() > part.header.names.len() {
                continue;
            }
            for ((question, survey), position) in questions.iter().zip(&mut surveys).zip(&positions)
            {
                let field = position.and_then(|position| record.fields.get(position));
                let Some(field) =
                    field.filter(|field| row <= question.rows && !options.is_null(field))
                else {
                    continue;
                };
                let spelling = if question.is_trial {
                    question.spelling
                } else {
                    part.header.dialect().admits(question.spelling)
                };
                let plain = &*options.formats.plain(field, spelling);
                survey.reading = survey.reading.wrapping_add(xxh3_64(plain));
                if survey.evidence.observe(plain) == Some(Family::Text) {
                    let offset = block.offset + record.start as u64;
                    survey.first_text.get_or_insert_with(|| Sighting {
                        value: field.to_vec(),
                        path: part.path.clone(),
                        offset,
                    });
                }
            }
        }
    }
    Ok(surveys)
}
