//! Which rows a load wants, as a tree of typed comparisons.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Value, same_name};

/// How a column relates to a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// The SQL operator.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }

    /// Whether it holds for a column that stands in this order to the value.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}

/// A condition on rows. Columns match by [`same_name`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    /// Every member holds. With no members, every row passes.
    All(Vec<Filter>),
    /// Some member holds. With no members, no row passes.
    Any(Vec<Filter>),
    /// The column is not NULL, and stands in that relation to the value.
    #[allow(missing_docs)]
    Compare { column: String, comparison: Comparison, value: Value },
    /// The column is NULL.
    IsNull(String),
}

impl Filter {
    /// Passes every row.
    pub const EVERYTHING: Self = Self::All(Vec::new());

    /// Compares a column with a value.
    pub fn compare(column: impl Into<String>, comparison: Comparison, value: Value) -> Self {
        Self::Compare { column: column.into(), comparison, value }
    }

    /// Joins filters by AND, with no needless nesting.
    pub fn all(members: impl IntoIterator<Item = Self>) -> Self {
        let flatten = |member| if let Self::All(inner) = member { inner } else { vec![member] };
        Self::group(members.into_iter().flat_map(flatten).collect(), Self::All)
    }

    /// Joins filters by OR, with no needless nesting.
    pub fn any(members: impl IntoIterator<Item = Self>) -> Self {
        let flatten = |member| if let Self::Any(inner) = member { inner } else { vec![member] };
        Self::group(members.into_iter().flat_map(flatten).collect(), Self::Any)
    }

    fn group(members: Vec<Self>, join: fn(Vec<Self>) -> Self) -> Self {
        <[Self; 1]>::try_from(members).map_or_else(join, |[only]| only)
    }

    /// The filter with each comparison and test for NULL replaced by what `change` makes of it.
    #[must_use]
    pub fn map_terms(&self, change: &impl Fn(&Self) -> Self) -> Self {
        let changed = |members: &[Self]| {
            members.iter().map(|member| member.map_terms(change)).collect::<Vec<_>>()
        };
        match self {
            Self::All(members) => Self::all(changed(members)),
            Self::Any(members) => match changed(members) {
                members if members.iter().any(Self::is_everything) => Self::EVERYTHING,
                members => Self::any(members),
            },
            term => change(term),
        }
    }

    /// The filter on columns of other names.
    #[must_use]
    pub fn renamed(&self, new_name: &impl Fn(&str) -> String) -> Self {
        self.map_terms(&|term| match term {
            Self::Compare { column, comparison, value } => {
                Self::compare(new_name(column), *comparison, value.clone())
            }
            Self::IsNull(column) => Self::IsNull(new_name(column)),
            group => group.clone(),
        })
    }

    /// A value that no passing row has less than in this column, for a source that can start there.
    /// Rows in which it is NULL may pass all the same.
    pub fn lower_bound(&self, name: &str) -> Option<Value> {
        use Comparison::{Equal, Greater, GreaterOrEqual};
        match self {
            Self::Compare { column, comparison: Equal | Greater | GreaterOrEqual, value }
                if same_name(column, name) =>
            {
                Some(value.clone())
            }
            Self::All(members) => members.iter().find_map(|member| member.lower_bound(name)),
            Self::Any(members) => {
                let with_values = members.iter().filter(
                    |member| !matches!(member, Self::IsNull(column) if same_name(column, name)),
                );
                let bounds: Vec<_> =
                    with_values.map(|member| member.lower_bound(name)).collect::<Option<_>>()?;
                bounds.into_iter().reduce(|least, next| if next < least { next } else { least })
            }
            _ => None,
        }
    }

    /// The columns that it looks at.
    pub fn columns(&self) -> Vec<String> {
        match self {
            Self::All(members) | Self::Any(members) => {
                members.iter().flat_map(Self::columns).collect()
            }
            Self::Compare { column, .. } | Self::IsNull(column) => vec![column.clone()],
        }
    }

    /// Whether this is [`Filter::EVERYTHING`].
    pub fn is_everything(&self) -> bool {
        matches!(self, Self::All(members) if members.is_empty())
    }

    /// Whether a row passes, given its value in each column (`None` for NULL).
    /// Values that cannot be compared pass, so that a mismatch never drops a row.
    pub fn matches(&self, row: &impl Fn(&str) -> Option<Value>) -> bool {
        match self {
            Self::All(members) => members.iter().all(|member| member.matches(row)),
            Self::Any(members) => members.iter().any(|member| member.matches(row)),
            Self::IsNull(column) => row(column).is_none(),
            Self::Compare { column, comparison, value } => row(column).is_some_and(|actual| {
                actual.partial_cmp(value).is_none_or(|order| comparison.holds(order))
            }),
        }
    }

    /// The filter in SQL's syntax, with names and comparisons spelled by the caller.
    pub fn spell(
        &self,
        name: &impl Fn(&str) -> String,
        compare: &impl Fn(&str, Comparison, &Value) -> String,
    ) -> String {
        let (members, joiner, empty) = match self {
            Self::IsNull(column) => return format!("{} IS NULL", name(column)),
            Self::Compare { column, comparison, value } => {
                return compare(&name(column), *comparison, value);
            }
            Self::All(members) => (members, " AND ", "TRUE"),
            Self::Any(members) => (members, " OR ", "FALSE"),
        };
        let nested = |member: &Self| match member {
            Self::All(_) | Self::Any(_) => format!("({})", member.spell(name, compare)),
            _ => member.spell(name, compare),
        };
        match members.as_slice() {
            [] => empty.to_owned(),
            _ => members.iter().map(nested).collect::<Vec<_>>().join(joiner),
        }
    }
}

impl Default for Filter {
    fn default() -> Self {
        Self::EVERYTHING
    }
}

/// For people to read. Nothing is quoted, so never run it.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(&str::to_owned, &|name, comparison, value| {
            format!("{name} {} {value}", comparison.symbol())
        }))
    }
}
