//! The form in which a column's values travel to a destination, which may lack their own type.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, IntervalUnit, TimeUnit};
use loadline_db::catalog::storage_type;
use loadline_db::nested::{self, Nested};
use loadline_model::destination::{Kind, metadata};
use loadline_model::{ColumnType, Error, NUMBERS_AS_TEXT, Precision, Result, Value};
use serde::{Deserialize, Serialize};

const EXTENSION: &str = "ARROW:extension:name";
const UUID_EXTENSION: &str = "arrow.uuid";
/// As DuckDB spells it inside a list.
const ZONED: &str = "TIMESTAMP WITH TIME ZONE";
/// Arrow counts an interval's time in nanoseconds, and DuckDB lets that wrap around.
const MAX_INTERVAL_HOURS: i64 = i64::MAX / 3_600_000_000_000;

/// It is part of a table's note, so it is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    /// A type that is one of the [`Kind`]s, or text.
    Plain(ColumnType),
    /// A list of such a type.
    List(ColumnType),
    /// A struct, a map or a list, to any depth, of such types.
    Nested(ColumnType),
    /// A number as text.
    Number,
    /// JSON that must keep its spelling, as it does in any text column.
    JsonText,
    /// JSON that may be spelled anew.
    JsonValue,
}

impl Form {
    pub(crate) const TEXT: Self = Self::Plain(ColumnType::Text);

    /// The forms for a type that a destination holds, best first.
    pub(crate) fn candidates(own: &ColumnType, held: &[Kind]) -> Vec<Self> {
        let name = own.to_string();
        let mut forms: Vec<_> = plain_homes(own).into_iter().map(Self::Plain).collect();
        if let Some(member) = name.strip_suffix("[]").filter(|member| *member != "INTERVAL") {
            forms.extend(plain_homes(&ColumnType::named(member)).into_iter().map(Self::List));
        }
        forms.extend(nested_home(own, held).map(Self::Nested));
        if matches!(own, ColumnType::Integer { .. }) || ["UHUGEINT", "BIGNUM"].contains(&&*name) {
            forms.push(Self::Number);
        }
        // A map's keys have an order, which a destination may change in a JSON value.
        let may_respell = !name.contains("MAP(") && !name.contains("JSON");
        if is_nested(own) && may_respell && held.contains(&Kind::Json) {
            forms.push(Self::JsonValue);
        } else if is_nested(own) || name == "JSON" {
            forms.push(Self::JsonText);
        }
        forms.push(Self::TEXT);
        forms.retain(|form| form.kinds().iter().all(|kind| held.contains(kind)));
        forms
    }

    /// The form of a column that a destination has described.
    pub(crate) fn of(field: &Field) -> Result<Self> {
        let plain = |field: &Field| {
            let named = ["BLOB", "INTERVAL", "UUID"].map(ColumnType::named);
            let mut types = named.into_iter().chain([ColumnType::of(field.data_type())]);
            let is_same =
                |own: &DataType| own == field.data_type() || matches!(own, DataType::Timestamp(..));
            types.find(|it| travel_type(it).is_some_and(|(_, own)| is_same(&own))).ok_or_else(
                || Error::internal(format!("a destination has described a {}", field.data_type())),
            )
        };
        Ok(match (field.data_type(), field.metadata().get(metadata::JSON).map(String::as_str)) {
            (DataType::List(member), _) if !member.data_type().is_nested() => {
                Self::List(plain(member)?)
            }
            (nested, _) if nested.is_nested() => {
                Self::Nested(ColumnType::Other(nested_name(field)?))
            }
            (_, Some("value")) => Self::JsonValue,
            (_, Some(_)) => Self::JsonText,
            _ if field.metadata().contains_key(NUMBERS_AS_TEXT) => Self::Number,
            _ => Self::Plain(plain(field)?),
        })
    }

    /// The type that DuckDB gives values of this form.
    pub(crate) fn column_type(&self) -> ColumnType {
        match self {
            Self::Plain(own) | Self::Nested(own) => own.clone(),
            Self::List(ColumnType::Instant(_)) => ColumnType::Other(format!("{ZONED}[]")),
            Self::List(member) => ColumnType::Other(format!("{member}[]")),
            Self::Number | Self::JsonText | Self::JsonValue => ColumnType::Text,
        }
    }

    fn kinds(&self) -> Vec<Kind> {
        let of = |plain| travel_type(plain).map_or(Some(Kind::Unknown), |(kind, _)| kind);
        match self {
            Self::Plain(plain) => Vec::from_iter(of(plain)),
            Self::List(member) => of(member).into_iter().chain([Kind::List]).collect(),
            Self::Nested(_) => vec![Kind::Nested],
            Self::Number => vec![Kind::Number],
            Self::JsonText => Vec::new(),
            Self::JsonValue => vec![Kind::Json],
        }
    }

    pub(crate) fn field(&self, name: &str) -> Field {
        let with = |field: Field, key: &str, value: &str| {
            field.with_metadata(HashMap::from([(key.to_owned(), value.to_owned())]))
        };
        let text = Field::new(name, DataType::Utf8, true);
        match self {
            Self::Plain(plain) => match travel_type(plain) {
                Some((Some(Kind::Uuid), bytes)) => {
                    with(text.with_data_type(bytes), EXTENSION, UUID_EXTENSION)
                }
                Some((_, data_type)) => text.with_data_type(data_type),
                None => text,
            },
            Self::List(member) => {
                let member = Self::Plain(member.clone()).field("item");
                text.with_data_type(DataType::List(Arc::new(member)))
            }
            Self::Nested(own) => nested_field(name, own),
            Self::Number => with(text, NUMBERS_AS_TEXT, "true"),
            Self::JsonText => with(text, metadata::JSON, "text"),
            Self::JsonValue => with(text, metadata::JSON, "value"),
        }
    }

    /// A value of the type `own`, as one that leaves DuckDB through Arrow in this form.
    pub(crate) fn outgoing(&self, value: &str, own: &ColumnType) -> String {
        let lowered = self.lower(value, own);
        // DuckDB would hand a UUID to Arrow as text.
        let bytes = |uuid: &str| format!("unhex(replace(CAST({uuid} AS VARCHAR), '-', ''))");
        match self.column_type().to_string().as_str() {
            "UUID" => bytes(&lowered),
            "UUID[]" => format!("list_transform({lowered}, lambda member: {})", bytes("member")),
            _ => lowered,
        }
    }

    fn lower(&self, value: &str, own: &ColumnType) -> String {
        match self {
            Self::JsonText | Self::JsonValue if is_nested(own) => {
                format!("CAST(to_json({value}) AS VARCHAR)")
            }
            _ => cast(value, own, &self.column_type(), "CAST"),
        }
    }

    /// A value that has arrived in this form, as one of the type `own`.
    pub(crate) fn restore(&self, value: &str, own: &ColumnType) -> String {
        self.raise(value, own, "CAST")
    }

    fn raise(&self, value: &str, own: &ColumnType, function: &str) -> String {
        match self {
            Self::JsonText | Self::JsonValue if is_nested(own) => {
                format!("{function}({function}({value} AS JSON) AS {own})")
            }
            _ => cast(value, &self.column_type(), own, function),
        }
    }

    /// Whether some values of `own` may not come back the same, though Arrow holds them.
    pub(crate) fn may_lose(&self, own: &ColumnType) -> bool {
        match own {
            ColumnType::Timestamp(Precision::Nanos) | ColumnType::Instant(Precision::Nanos) => {
                *self != Self::TEXT
            }
            ColumnType::Other(name) if name == "JSON" => *self != Self::TEXT,
            ColumnType::Other(_) => self.column_type() != *own,
            _ => false,
        }
    }

    /// A condition for the values of `own` that would not come back the same, if there can be any.
    pub(crate) fn loses(&self, value: &str, own: &ColumnType) -> Option<String> {
        if matches!(self, Self::Plain(plain) if plain.to_string() == "INTERVAL") {
            return Some(format!("abs(hour({value})) >= {MAX_INTERVAL_HOURS}"));
        }
        if !self.may_lose(own) {
            return None;
        }
        let lowered = self.lower(value, own);
        let mut loses =
            format!("{} IS DISTINCT FROM {value}", self.raise(&lowered, own, "TRY_CAST"));
        if matches!(self, Self::JsonText | Self::JsonValue) {
            // DuckDB writes floats that JSON lacks, and a JSON value may drop the sign of a zero.
            loses += &format!(
                r#" OR regexp_matches(regexp_replace({lowered}, '"([^"\\]|\\.)*"', '', 'g'),
                      'NaN|Infinity|-0\.0\b')"#
            );
        }
        Some(loses)
    }

    /// Whether two values of `own` are equal in DuckDB exactly if they are in this form.
    pub(crate) fn keeps_equality(&self, own: &ColumnType) -> bool {
        match own {
            ColumnType::Float | ColumnType::Double => false,
            ColumnType::Other(name) => ["BLOB", "UUID"].contains(&name.as_str()),
            _ => matches!(self, Self::Plain(_) | Self::Number),
        }
    }

    /// Whether a destination can compare values of `own` in this form with that value.
    pub(crate) fn compares_with(&self, own: &ColumnType, value: &Value) -> bool {
        let is_exact =
            |it: &ColumnType| matches!(it, ColumnType::Integer { .. } | ColumnType::Decimal { .. });
        let is_like = |it: &ColumnType| match value {
            Value::Number(_) => is_exact(it),
            Value::Float(_) => false,
            other => it.same_kind(&other.kind()),
        };
        matches!(self, Self::Plain(plain) if is_like(plain) && is_like(own))
    }
}

pub(crate) fn is_nested(own: &ColumnType) -> bool {
    let ColumnType::Other(name) = own else { return false };
    name.ends_with(']') || ["STRUCT(", "MAP(", "UNION("].iter().any(|it| name.starts_with(it))
}

/// The nested type with each plain member in one that is held, or else as text.
fn nested_home(own: &ColumnType, held: &[Kind]) -> Option<ColumnType> {
    let mut nested = Nested::parse(own)?;
    for member in &mut nested.members {
        // These two need care on their way through Arrow, which only a column or a plain list gets.
        let is_held = |kind| held.contains(&kind) && ![Kind::Interval, Kind::Uuid].contains(&kind);
        let mut plain = plain_homes(&member.column_type());
        plain.retain(|home| travel_type(home).is_some_and(|(kind, _)| kind.is_none_or(is_held)));
        let home = nested_home(&member.column_type(), held).or(plain.into_iter().next());
        member.set_type(&home.unwrap_or(ColumnType::Text));
    }
    Some(nested.column_type())
}

fn nested_field(name: &str, own: &ColumnType) -> Field {
    let Some(Nested { kind, members }) = Nested::parse(own) else {
        return Form::Plain(own.clone()).field(name);
    };
    let mut fields: Vec<_> =
        members.iter().map(|it| nested_field(&it.name(), &it.column_type())).collect();
    match kind {
        nested::Kind::Struct => Field::new_struct(name, fields, true),
        nested::Kind::List => Field::new_list(name, fields.remove(0), true),
        nested::Kind::Map => {
            let key = fields.remove(0).with_nullable(false);
            Field::new_map(name, "entries", key, fields.remove(0), false, true)
        }
    }
}

/// A field's type in DuckDB's SQL, with every name in quotes.
fn nested_name(field: &Field) -> Result<String> {
    let list = |members: &Fields, spell: fn(&Field, String) -> String| {
        let members = members.iter().map(|member| Ok(spell(member, nested_name(member)?)));
        members.collect::<Result<Vec<_>>>().map(|members| members.join(", "))
    };
    Ok(match field.data_type() {
        DataType::List(member) => nested_name(member)? + "[]",
        DataType::Struct(members) => {
            format!(
                "STRUCT({})",
                list(members, |it, own| format!("{} {own}", loadline_sql::name(it.name())))?
            )
        }
        DataType::Map(entries, _) if let DataType::Struct(pair) = entries.data_type() => {
            format!("MAP({})", list(pair, |_, own| own)?)
        }
        other if other.is_nested() => {
            return Err(Error::internal(format!("a destination has described a {other}")));
        }
        _ => Form::of(field)?.column_type().to_string(),
    })
}

fn cast(value: &str, from: &ColumnType, to: &ColumnType, function: &str) -> String {
    let to_name = storage_type(to);
    match (from, to) {
        _ if storage_type(from) == to_name => value.to_owned(),
        // Nanoseconds are stored with no zone, and the session's is UTC.
        (ColumnType::Instant(_), ColumnType::Instant(_)) => {
            format!("{function}(CAST({value} AS TIMESTAMP) AS {to_name})")
        }
        _ => format!("{function}({value} AS {to_name})"),
    }
}

/// The plain types that hold a type's values, or for nanoseconds most of them. Narrowest first.
fn plain_homes(own: &ColumnType) -> Vec<ColumnType> {
    match *own {
        ColumnType::Null => vec![ColumnType::Text],
        ColumnType::Integer { bits, signed } => {
            let needed = u16::from(bits) + u16::from(!signed);
            let wide_enough = [16, 32, 64].into_iter().filter(|it| u16::from(*it) >= needed);
            let decimal = (bits <= 64).then_some(ColumnType::Decimal { digits: 20, scale: 0 });
            let integers = wide_enough.map(|bits| ColumnType::Integer { bits, signed: true });
            integers.chain(decimal).collect()
        }
        ColumnType::Timestamp(_) => vec![ColumnType::TIMESTAMP],
        ColumnType::Instant(_) => vec![ColumnType::INSTANT],
        _ => Vec::from_iter(travel_type(own).map(|_| own.clone())),
    }
}

/// The kind of a plain type, which text has none of, and its Arrow type.
fn travel_type(plain: &ColumnType) -> Option<(Option<Kind>, DataType)> {
    let kind = match plain {
        ColumnType::Text => return Some((None, DataType::Utf8)),
        ColumnType::Boolean => Kind::Boolean,
        ColumnType::Integer { bits: 16, signed: true } => Kind::Int16,
        ColumnType::Integer { bits: 32, signed: true } => Kind::Int32,
        ColumnType::Integer { bits: 64, signed: true } => Kind::Int64,
        ColumnType::Float | ColumnType::Double => Kind::Float,
        ColumnType::Decimal { .. } => Kind::Decimal,
        ColumnType::Date => Kind::Date,
        ColumnType::Time => Kind::Time,
        ColumnType::Timestamp(Precision::Micros) => Kind::Timestamp,
        ColumnType::Instant(Precision::Micros) => {
            let zoned = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
            return Some((Some(Kind::Timestamp), zoned));
        }
        ColumnType::Other(name) => {
            let (kind, data_type) = match name.as_str() {
                "BLOB" => (Kind::Binary, DataType::Binary),
                "INTERVAL" => (Kind::Interval, DataType::Interval(IntervalUnit::MonthDayNano)),
                "UUID" => (Kind::Uuid, DataType::FixedSizeBinary(16)),
                _ => return None,
            };
            return Some((Some(kind), data_type));
        }
        _ => return None,
    };
    Some((Some(kind), plain.arrow()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(own: &str, held: &[Kind], expected: &[Form]) {
        assert_eq!(Form::candidates(&ColumnType::named(own), held), expected, "{own}");
    }

    fn plain(name: &str) -> Form {
        Form::Plain(ColumnType::named(name))
    }

    #[test]
    fn a_type_that_is_not_held_becomes_a_wider_one_or_text() {
        let integers = [Kind::Int32, Kind::Int64];
        check("TINYINT", &integers, &[plain("INTEGER"), plain("BIGINT"), Form::TEXT]);
        check("UINTEGER", &integers, &[plain("BIGINT"), Form::TEXT]);
        check("UBIGINT", &[Kind::Int64, Kind::Decimal], &[plain("DECIMAL(20,0)"), Form::TEXT]);
        check("HUGEINT", &[Kind::Decimal, Kind::Number], &[Form::Number, Form::TEXT]);
        check("DATE", &integers, &[Form::TEXT]);
    }

    #[test]
    fn nested_types_become_lists_or_json() {
        let held = [Kind::Int32, Kind::List, Kind::Json];
        let list = Form::List(ColumnType::named("INTEGER"));
        check("SMALLINT[]", &held, &[list, Form::JsonValue, Form::TEXT]);
        check("STRUCT(a INTEGER)[]", &held, &[Form::JsonValue, Form::TEXT]);
        check("MAP(VARCHAR, INTEGER)", &held, &[Form::JsonText, Form::TEXT]);
        check("INTEGER[]", &[], &[Form::JsonText, Form::TEXT]);
        let nested =
            Form::Nested(ColumnType::named("STRUCT(a INTEGER, b MAP(VARCHAR, VARCHAR[]))"));
        let own = "STRUCT(a TINYINT, b MAP(UUID, TIME[]))";
        check(own, &[Kind::Int32, Kind::Nested], &[nested, Form::JsonText, Form::TEXT]);
    }

    #[test]
    fn a_form_is_known_by_its_field() {
        let plains = ["SMALLINT", "DECIMAL(9,2)", "TIMESTAMPTZ", "TIMESTAMP", "UUID", "INTERVAL"];
        let lists = plains.map(|name| Form::List(ColumnType::named(name)));
        let texts = [Form::TEXT, Form::Number, Form::JsonText, Form::JsonValue];
        let nested = [r#"STRUCT("a ""b" DATE[], "m" MAP(VARCHAR, BLOB))[]"#, "BIGINT[][]"];
        let nested = nested.map(|name| Form::Nested(ColumnType::named(name)));
        for form in plains.map(plain).into_iter().chain(lists).chain(texts).chain(nested) {
            assert_eq!(Form::of(&form.field("a")), Ok(form));
        }
    }
}
