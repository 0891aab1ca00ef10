//! Settles the types that a declaration leaves open, by asking the server about the rows to be read.

use loadline_sdk::arrow_schema::DataType;
use loadline_sdk::{Column, ColumnType, Decimal, Error, Result, ScanRequest, same_name};

use crate::connection::Connection;
use crate::relation::Relation;
use crate::types::{Open, Selected};

pub(crate) fn settle(
    connection: &Connection,
    relation: &mut Relation,
    condition: &str,
    request: &ScanRequest,
) -> Result<()> {
    let mut open: Vec<_> =
        relation.columns.iter_mut().filter(|column| column.open.is_some()).collect();
    if open.is_empty() {
        return Ok(());
    }
    let questions: Vec<_> = open.iter().map(|column| questions(column)).collect();
    let answers = connection
        .rows(&format!("SELECT {} FROM {} WHERE {condition}", questions.join(", "), relation.from))?
        .concat();
    for (column, answers) in open.iter_mut().zip(answers.chunks(2)) {
        let known = Column::find(&request.known_columns, column.field.name())
            .map(|known| &known.column_type);
        let (most, greatest) = (
            answers[0].as_deref().and_then(|most| most.parse().ok()).unwrap_or(0),
            answers[1].as_deref(),
        );
        let settled = match column.open {
            _ if known == Some(&ColumnType::Text) => None,
            Some(Open::Scale) => decimal(known, most, greatest.unwrap_or("0")),
            _ => (most <= 1 && greatest != Some("t")).then(|| column.field.data_type().clone()),
        };
        match settled {
            Some(data_type) => column.field.set_data_type(data_type),
            None if request.cursor.iter().any(|cursor| same_name(cursor, column.field.name())) => {
                let error = Error::data(format!(
                    "no number type holds every value of the cursor `{}`",
                    column.field.name()
                ));
                return Err(connection.blame(error.hint("give its type in `columns`")));
            }
            None => column.fall_back_to_text(),
        }
    }
    Ok(())
}

fn questions(Selected { expression, open, .. }: &Selected) -> String {
    match open {
        // NaN sorts above every number.
        Some(Open::Scale) => format!("max(scale({expression})), trunc(max(abs({expression})))"),
        _ => format!("max(array_ndims({expression})), bool_or(array_lower({expression}, 1) <> 1)"),
    }
}

fn decimal(known: Option<&ColumnType>, scale: usize, greatest: &str) -> Option<DataType> {
    let scale = if let Some(ColumnType::Decimal { scale: known, .. }) = known {
        scale.max((*known).into())
    } else {
        scale
    };
    let fits = greatest.bytes().all(|byte| byte.is_ascii_digit())
        && greatest.len() + scale <= Decimal::MAX_DIGITS.into();
    fits.then_some(DataType::Decimal128(Decimal::MAX_DIGITS, scale as i8))
}
