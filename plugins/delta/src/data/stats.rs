//! The bounds of a column's values: in a row group, and as the log keeps them for a whole file.

use delta_kernel::schema::StructField;
use loadline_sdk::arrow_array::{Array, ArrayRef};
use loadline_sdk::arrow_schema::{Field, Schema};
use loadline_sdk::chrono::{Datelike, NaiveDateTime, SubsecRound, TimeDelta};
use loadline_sdk::serde_json::{self, json};
use loadline_sdk::{Bounds, ColumnType, Json, Value, cast_exactly};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::partition;
use crate::log::actions::Add;
use crate::schema::{TableSchema, arrow_field};

/// Other writers stop here too, since a wide table's statistics would swell its log. A later
/// column still has the bounds in its file's footer.
const MAX_COLUMNS: usize = 32;
/// Many tools take a decimal's bound through a float, which keeps no more.
const EXACT_DIGITS: usize = 15;
/// The log cuts times down to this.
const MILLISECOND: TimeDelta = TimeDelta::milliseconds(1);

/// A float has no bounds that can be trusted, since NaN lies in none.
fn has_bounds(own: &ColumnType) -> bool {
    !matches!(own, ColumnType::Float | ColumnType::Double | ColumnType::Other(_) | ColumnType::Null)
}

/// The bounds of one of a Parquet file's own columns, as values of the type `wanted`.
pub(crate) fn of_row_group(
    footer: &ParquetMetaData,
    schema: &Schema,
    group: &RowGroupMetaData,
    name: &str,
    wanted: &Field,
) -> Option<Bounds> {
    let own = schema.field_with_name(name).ok()?.data_type();
    let converter =
        StatisticsConverter::try_new(name, schema, footer.file_metadata().schema_descr());
    let converter = converter.ok()?.with_missing_null_counts_as_zero(false);
    let statistics = group.column(converter.parquet_column_index()?).statistics()?;
    // Old writers ordered bytes as signed.
    let is_sound = has_bounds(&ColumnType::of(own))
        && (!statistics.is_min_max_deprecated() || own.is_signed_integer());
    let value = |bound: ArrayRef| {
        Value::at(&cast_exactly(&bound, wanted.data_type()).filter(|_| is_sound)?, 0)
    };
    Some(Bounds {
        least: converter.row_group_mins([group]).ok().and_then(value),
        greatest: converter.row_group_maxes([group]).ok().and_then(value),
        has_null: statistics.null_count_opt() != Some(0),
    })
}

/// The statistics of a file that has just been written.
pub(crate) fn to_json(footer: &ParquetMetaData, schema: &Schema) -> String {
    let rows = footer.file_metadata().num_rows();
    let mut stats = json!({"numRecords": rows, "minValues": {}, "maxValues": {}, "nullCount": {}});
    for field in schema.fields().iter().take(MAX_COLUMNS) {
        let name = field.name();
        let converter =
            StatisticsConverter::try_new(name, schema, footer.file_metadata().schema_descr());
        let nulls = converter.and_then(|it| it.row_group_null_counts(footer.row_groups()));
        let Some(nulls) =
            nulls.ok().filter(|it| it.null_count() == 0 && !field.data_type().is_nested())
        else {
            continue;
        };
        stats["nullCount"][name] = nulls.values().iter().sum::<u64>().into();

        let groups = footer.row_groups().iter().zip(nulls.values());
        let ends = groups.filter(|(group, nulls)| **nulls < group.num_rows().unsigned_abs()).map(
            |(group, _)| {
                let bounds = of_row_group(footer, schema, group, name, field)?;
                bounds.least.zip(bounds.greatest)
            },
        );
        let ends =
            ends.collect::<Option<Vec<_>>>().into_iter().flatten().reduce(|a, b| {
                (if b.0 < a.0 { b.0 } else { a.0 }, if b.1 > a.1 { b.1 } else { a.1 })
            });
        let spelled =
            ends.and_then(|(least, greatest)| spell(least, false).zip(spell(greatest, true)));
        if let Some((least, greatest)) = spelled {
            stats["minValues"][name] = least;
            stats["maxValues"][name] = greatest;
        }
    }
    stats.to_string()
}

/// `None` for a bound that another reader might not read back.
fn spell(bound: Value, is_greatest: bool) -> Option<Json> {
    let is_plain_year = |year: i32| (1..=9999).contains(&year);
    let time = |time: NaiveDateTime, format: &str| {
        let mut cut = time.trunc_subsecs(3);
        if is_greatest && cut < time {
            cut = cut.checked_add_signed(MILLISECOND)?;
        }
        is_plain_year(cut.year()).then(|| cut.format(format).to_string().into())
    };
    match bound {
        Value::Text(text) => Some(text.into()),
        Value::Number(number) => {
            let text = number.to_string();
            let whole = text.parse::<i64>().ok().map(Json::from);
            whole.or_else(|| text.parse::<f64>().ok().filter(|_| is_exact(&text)).map(Json::from))
        }
        Value::Date(date) => is_plain_year(date.year()).then(|| date.to_string().into()),
        Value::Timestamp(at) => time(at, "%Y-%m-%dT%H:%M:%S%.3f"),
        Value::Instant(at) => time(at, "%Y-%m-%dT%H:%M:%S%.3fZ"),
        _ => None,
    }
}

fn is_exact(decimal: &str) -> bool {
    decimal.bytes().filter(u8::is_ascii_digit).count() <= EXACT_DIGITS
}

/// What the log says of one file.
pub(crate) struct FileStats<'a> {
    file: &'a Add,
    stats: Json,
}

impl<'a> FileStats<'a> {
    /// Statistics are optional, so those that cannot be read say nothing.
    pub(crate) fn of(file: &'a Add) -> Self {
        let stats = file.stats.as_deref().and_then(|text| serde_json::from_str(text).ok());
        Self { file, stats: stats.unwrap_or_default() }
    }

    /// How many rows it has, less those that its deletion vector deletes.
    pub(crate) fn rows(&self) -> Option<u64> {
        let deleted = self.file.deletion_vector.as_ref().map_or(0, |vector| vector.cardinality);
        self.stats["numRecords"].as_u64()?.checked_sub(deleted)
    }

    pub(crate) fn bounds(&self, schema: &TableSchema, column: &StructField) -> Option<Bounds> {
        let own = ColumnType::of(arrow_field(column).ok()?.data_type());
        if !has_bounds(&own) {
            return None;
        }
        if schema.is_partition(column.name()) {
            let value = partition::value(schema, self.file, column).ok()?;
            let only = Value::at(&value, 0);
            return Some(Bounds {
                least: only.clone(),
                greatest: only,
                has_null: value.is_null(0),
            });
        }
        let name = schema.stored_name(column);
        let greatest = parse(&self.stats["maxValues"][name], &own).and_then(|bound| match bound {
            Value::Timestamp(at) => at.checked_add_signed(MILLISECOND).map(Value::Timestamp),
            Value::Instant(at) => at.checked_add_signed(MILLISECOND).map(Value::Instant),
            // Some writers cut a long text short, and do not raise it.
            Value::Text(text) => Some(Value::Text(format!("{text}{}", char::MAX))),
            other => Some(other),
        });
        let least = parse(&self.stats["minValues"][name], &own);
        Some(Bounds { least, greatest, has_null: self.stats["nullCount"][name] != 0 })
    }
}

fn parse(bound: &Json, own: &ColumnType) -> Option<Value> {
    let text = match (bound, own) {
        (Json::Number(number), ColumnType::Integer { .. }) => number.as_i64()?.to_string(),
        (Json::Number(number), ColumnType::Decimal { scale, .. }) => {
            Some(format!("{:.*}", usize::from(*scale), number.as_f64()?))
                .filter(|it| is_exact(it))?
        }
        (Json::String(text), _) if !own.is_numeric() => text.clone(),
        _ => return None,
    };
    Value::parse(&text, own).ok()
}

#[cfg(test)]
mod tests {
    use delta_kernel::schema::DataType;

    use super::*;
    use crate::log::actions::Texts;

    fn greatest(own: DataType, bound: Json) -> Option<String> {
        let stats = json!({"maxValues": {"c": bound}}).to_string();
        let file = Add::new("f", Texts::new(), 1, stats);
        let schema = TableSchema::of(vec![StructField::nullable("c", own)]);
        Some(FileStats::of(&file).bounds(&schema, &schema.columns[0])?.greatest?.to_string())
    }

    #[test]
    fn a_bound_that_may_have_been_rounded_is_widened_or_ignored() {
        let decimal = || DataType::decimal(38, 2).unwrap();
        assert_eq!(greatest(DataType::LONG, json!(i64::MAX)), Some(i64::MAX.to_string()));
        assert_eq!(greatest(decimal(), json!(12.5)).as_deref(), Some("12.50"));
        assert_eq!(greatest(decimal(), json!(1.2345678901234567e20)), None);
        assert_eq!(greatest(DataType::DOUBLE, json!(1.0)), None);
        let raised = greatest(DataType::TIMESTAMP_NTZ, json!("2024-01-31T12:00:00.123"));
        assert_eq!(raised.as_deref(), Some("2024-01-31 12:00:00.124"));
    }

    #[test]
    fn a_written_time_is_rounded_outwards() {
        let at = || Value::parse("1969-12-31 23:59:59.000500", &ColumnType::TIMESTAMP).unwrap();
        assert_eq!(spell(at(), false), Some(json!("1969-12-31T23:59:59.000")));
        assert_eq!(spell(at(), true), Some(json!("1969-12-31T23:59:59.001")));
    }
}
