//! Rules out row groups by their statistics.

use loadline_sdk::arrow_array::{Array, ArrayRef};
use loadline_sdk::{Bounds, ColumnType, Filter, Value, cast_exactly, same_name};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;

/// False only if no row of the group can pass.
pub(crate) fn may_match(
    footer: &ArrowReaderMetadata,
    group: usize,
    cursor: &[String],
    filter: &Filter,
) -> bool {
    if filter.is_everything() {
        return true;
    }
    let known: Vec<_> =
        cursor.iter().filter_map(|name| Some((name, bounds(footer, group, name)?))).collect();
    filter.may_match(&|wanted| {
        known.iter().find(|(name, _)| same_name(name, wanted)).map(|(_, bounds)| bounds)
    })
}

fn bounds(footer: &ArrowReaderMetadata, group: usize, name: &str) -> Option<Bounds> {
    let field = footer.schema().fields().iter().find(|field| same_name(field.name(), name))?;
    let statistics =
        StatisticsConverter::try_new(field.name(), footer.schema(), footer.parquet_schema())
            .ok()?
            .with_missing_null_counts_as_zero(false);
    let group = footer.metadata().row_group(group);
    // Old writers ordered bytes as signed, and NaN is in no bound.
    let is_sound =
        !group.column(statistics.parquet_column_index()?).statistics()?.is_min_max_deprecated()
            || field.data_type().is_signed_integer();
    let data_type = match ColumnType::of(field.data_type()) {
        ColumnType::Float | ColumnType::Double => return None,
        ColumnType::Integer { .. } => ColumnType::Decimal { digits: 20, scale: 0 }.arrow(),
        other => other.arrow(),
    };
    let data_type = data_type.filter(|_| is_sound)?;
    let value = |bound: ArrayRef| Value::at(&cast_exactly(&bound, &data_type)?, 0);
    let nulls = statistics.row_group_null_counts([group]).ok()?;
    Some(Bounds {
        least: statistics.row_group_mins([group]).ok().and_then(value),
        greatest: statistics.row_group_maxes([group]).ok().and_then(value),
        has_null: nulls.is_null(0) || nulls.value(0) > 0,
    })
}
