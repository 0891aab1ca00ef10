//! Settles the types that a declaration leaves open, by asking the server about the rows to be read.

use loadline_sdk::arrow_schema::DataType;
use loadline_sdk::{Column, ColumnType, Decimal, Error, Result, ScanRequest, same_name};

use crate::connection::Connection;
use crate::relation::Relation;
use crate::types::{Open, Selected};

/// What some rows have shown of each open column.
pub(crate) struct Survey(Vec<Finding>);

#[derive(Clone, Default)]
struct Finding {
    /// The greatest scale of a number, or the most dimensions of an array.
    most: usize,
    whole_digits: usize,
    /// A number is not finite, or an array does not begin at 1.
    is_irregular: bool,
}

pub(crate) fn settle(
    connection: &Connection,
    relation: &mut Relation,
    condition: &str,
    request: &ScanRequest,
) -> Result<()> {
    let Some((mut survey, questions)) = Survey::of(relation) else { return Ok(()) };
    let answers =
        connection.rows(&format!("SELECT {questions} FROM {} WHERE {condition}", relation.from))?;
    survey.note(&answers.concat());
    survey.settle(relation, request).map_err(|error| connection.blame(error))
}

impl Survey {
    /// Also gives the select list whose texts it takes. `None` if no column is open.
    pub(crate) fn of(relation: &Relation) -> Option<(Self, String)> {
        let open = relation.columns.iter().filter(|column| column.open.is_some());
        let questions: Vec<_> = open.map(questions).collect();
        let survey = Self(vec![Finding::default(); questions.len()]);
        (!questions.is_empty()).then(|| (survey, questions.join(", ")))
    }

    /// Takes the answers for some more rows.
    pub(crate) fn note(&mut self, answers: &[Option<String>]) {
        for (finding, answers) in self.0.iter_mut().zip(answers.chunks(2)) {
            let most = answers[0].as_deref().and_then(|most| most.parse().ok());
            let greatest = answers[1].as_deref().unwrap_or("0");
            finding.most = finding.most.max(most.unwrap_or(0));
            finding.whole_digits = finding.whole_digits.max(greatest.len());
            finding.is_irregular |= !greatest.bytes().all(|byte| byte.is_ascii_digit());
        }
    }

    pub(crate) fn settle(self, relation: &mut Relation, request: &ScanRequest) -> Result<()> {
        let open = relation.columns.iter_mut().filter(|column| column.open.is_some());
        for (column, finding) in open.zip(self.0) {
            let known = Column::find(&request.known_columns, column.field.name())
                .map(|known| &known.column_type);
            let settled = match column.open {
                _ if known == Some(&ColumnType::Text) || finding.is_irregular => None,
                Some(Open::Scale) => decimal(known, &finding),
                _ => (finding.most <= 1).then(|| column.field.data_type().clone()),
            };
            match settled {
                Some(data_type) => column.field.set_data_type(data_type),
                None if request
                    .cursor
                    .iter()
                    .any(|cursor| same_name(cursor, column.field.name())) =>
                {
                    return Err(Error::data(format!(
                        "no number type holds every value of the cursor `{}`",
                        column.field.name()
                    ))
                    .hint("give its type in `columns`"));
                }
                None => column.fall_back_to_text(),
            }
        }
        Ok(())
    }
}

/// The second answer is all digits or NULL, unless a value is irregular.
fn questions(Selected { expression, open, .. }: &Selected) -> String {
    match open {
        // NaN sorts above every number.
        Some(Open::Scale) => {
            format!("max(scale({expression}))::text, trunc(max(abs({expression})))::text")
        }
        _ => format!(
            "max(array_ndims({expression}))::text, \
             nullif(bool_or(array_lower({expression}, 1) <> 1), false)::text"
        ),
    }
}

fn decimal(known: Option<&ColumnType>, finding: &Finding) -> Option<DataType> {
    let scale = if let Some(ColumnType::Decimal { scale: known, .. }) = known {
        finding.most.max((*known).into())
    } else {
        finding.most
    };
    let fits = finding.whole_digits + scale <= Decimal::MAX_DIGITS.into();
    fits.then_some(DataType::Decimal128(Decimal::MAX_DIGITS, scale as i8))
}
