//! The type that holds a column's values from two files.

use loadline_sdk::arrow_schema::{DataType, Field, Fields};
use loadline_sdk::{ColumnType, same_name};

/// `None` if no type holds both. The name is the first field's.
pub(crate) fn unite(a: &Field, b: &Field) -> Option<Field> {
    let united = match (a.data_type(), b.data_type()) {
        (one, other) if one == other => a.clone(),
        (DataType::Null, _) => b.clone().with_name(a.name()),
        (_, DataType::Null) => a.clone(),
        (one, other) => a.clone().with_data_type(unite_types(one, other)?),
    };
    Some(united.with_nullable(a.is_nullable() || b.is_nullable()))
}

fn unite_types(a: &DataType, b: &DataType) -> Option<DataType> {
    Some(match (a, b) {
        (DataType::List(a), DataType::List(b)) => DataType::List(unite(a, b)?.into()),
        (DataType::Map(a, sorted), DataType::Map(b, _)) => {
            // Writers name a map's key and value as they like, so these match by position.
            let pairs = members(a)?.iter().zip(members(b)?);
            let entry = pairs.map(|(a, b)| unite(a, b)).collect::<Option<_>>()?;
            let entries = a.as_ref().clone().with_data_type(DataType::Struct(entry));
            DataType::Map(entries.into(), *sorted)
        }
        (DataType::Struct(a), DataType::Struct(b)) => DataType::Struct(unite_by_name(a, b)?),
        _ => wider(&ColumnType::of(a), &ColumnType::of(b))?.arrow()?,
    })
}

/// The fields of both structs. One that only one struct has is NULL in the other's rows.
fn unite_by_name(a: &Fields, b: &Fields) -> Option<Fields> {
    if has_repeated_name(a) || has_repeated_name(b) {
        return None;
    }
    let nullable = |field: &Field| field.clone().with_nullable(true);
    let mut united: Vec<_> = a.iter().map(|field| nullable(field)).collect();
    for field in b {
        match united.iter_mut().find(|known| same_name(known.name(), field.name())) {
            Some(known) => *known = unite(known, field)?,
            None => united.push(nullable(field)),
        }
    }
    Some(united.into())
}

fn has_repeated_name(fields: &Fields) -> bool {
    let mut numbered = fields.iter().enumerate();
    numbered.any(|(index, field)| {
        fields[..index].iter().any(|earlier| same_name(earlier.name(), field.name()))
    })
}

/// The fields of a struct, such as a map's entry.
pub(crate) fn members(field: &Field) -> Option<&Fields> {
    match field.data_type() {
        DataType::Struct(members) => Some(members),
        _ => None,
    }
}

/// The reader checks that each value survives the cast.
pub(crate) fn wider(a: &ColumnType, b: &ColumnType) -> Option<ColumnType> {
    use ColumnType::{Date, Double, Float, Instant, Timestamp};
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Float | Double, _) | (_, Float | Double) => {
            (a.is_numeric() && b.is_numeric()).then_some(Double)
        }
        _ if a.is_numeric() && b.is_numeric() => Some(a.wider_exact(b)).map(|exact| {
            if exact.arrow().is_some() {
                exact
            } else {
                ColumnType::Decimal { digits: 20, scale: 0 }
            }
        }),
        (Date, Timestamp(precision)) | (Timestamp(precision), Date) => Some(Timestamp(*precision)),
        (Timestamp(one), Timestamp(other)) => Some(Timestamp(*one.max(other))),
        (Instant(one), Instant(other)) => Some(Instant(*one.max(other))),
        _ => None,
    }
}
