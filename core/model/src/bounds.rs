//! What is known of a column in a block of rows, so that a connector can skip the block unread.

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_primitive_array};
use serde::{Deserialize, Serialize};

use crate::{Comparison, Filter, Value};

/// Bounds on one column's values in a block. A bound that is `None` is unknown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// No value is below this.
    pub least: Option<Value>,
    /// No value is above this.
    pub greatest: Option<Value>,
    /// Whether the block may hold a NULL.
    pub has_null: bool,
}

impl Bounds {
    /// The exact bounds of an array.
    pub fn of(array: &dyn Array) -> Self {
        let rows = downcast_primitive_array!(
            array => extreme_rows(array.iter()),
            _ => array.as_string_opt::<i32>().and_then(|texts| extreme_rows(texts.iter()))
        );
        Self {
            least: rows.and_then(|(row, _)| Value::at(array, row)),
            greatest: rows.and_then(|(_, row)| Value::at(array, row)),
            has_null: array.logical_null_count() > 0,
        }
    }

    fn may_hold(&self, comparison: Comparison, value: &Value) -> bool {
        let allows = |bound: &Option<Value>, comparison: Comparison| {
            let order = bound.as_ref().and_then(|bound| bound.partial_cmp(value));
            order.is_none_or(|order| comparison.holds(order))
        };
        match comparison {
            Comparison::Greater | Comparison::GreaterOrEqual => allows(&self.greatest, comparison),
            Comparison::Less | Comparison::LessOrEqual => allows(&self.least, comparison),
            Comparison::Equal => {
                allows(&self.greatest, Comparison::GreaterOrEqual)
                    && allows(&self.least, Comparison::LessOrEqual)
            }
            Comparison::NotEqual => true,
        }
    }
}

/// The rows of the least and the greatest value, unless there is none or one is NaN.
fn extreme_rows<T: PartialOrd + Copy>(
    values: impl Iterator<Item = Option<T>>,
) -> Option<(usize, usize)> {
    let mut rows = values.enumerate().filter_map(|(row, value)| Some((row, value?)));
    let first = rows.next().filter(|(_, value)| value.partial_cmp(value).is_some())?;
    let (least, greatest) = rows.try_fold((first, first), |(least, greatest), next| {
        let lower = next.1.partial_cmp(&least.1)?.is_lt();
        Some((if lower { next } else { least }, if next.1 > greatest.1 { next } else { greatest }))
    })?;
    Some((least.0, greatest.0))
}

impl Filter {
    /// False only if no row within these bounds can pass. Unknown columns may hold anything.
    pub fn may_match<'a>(&self, bounds: &impl Fn(&str) -> Option<&'a Bounds>) -> bool {
        match self {
            Self::All(members) => members.iter().all(|member| member.may_match(bounds)),
            Self::Any(members) => members.iter().any(|member| member.may_match(bounds)),
            Self::IsNull(column) => bounds(column).is_none_or(|bounds| bounds.has_null),
            Self::Compare { column, comparison, value } => {
                bounds(column).is_none_or(|bounds| bounds.may_hold(*comparison, value))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Float64Array, Int64Array};

    use super::*;

    fn number(value: i128) -> Value {
        Value::Number(value.into())
    }

    #[test]
    fn a_block_is_skipped_only_if_no_row_matches() {
        let array = Int64Array::from(vec![5, 3, 7, 4, 6]);
        let bounds = Bounds::of(&array);
        use Comparison::*;
        for comparison in [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual] {
            for value in 1..10 {
                let filter = Filter::compare("c", comparison, number(value));
                let some_row = (0..5).any(|row| filter.matches(&|_| Value::at(&array, row)));
                assert_eq!(filter.may_match(&|_| Some(&bounds)), some_row, "{filter}");
            }
        }
    }

    #[test]
    fn nulls_nans_and_other_types_are_never_skipped() {
        let with_null = Bounds::of(&Int64Array::from(vec![Some(1), None]));
        assert!(Filter::IsNull("c".into()).may_match(&|_| Some(&with_null)));

        let text = Filter::compare("c", Comparison::Greater, Value::Text("9".into()));
        assert!(text.may_match(&|_| Some(&with_null)));

        let with_nan = Bounds::of(&Float64Array::from(vec![1.0, f64::NAN]));
        assert!(
            Filter::compare("c", Comparison::Greater, Value::Float(2.0))
                .may_match(&|_| Some(&with_nan))
        );
    }
}
