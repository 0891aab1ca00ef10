//! How each PostgreSQL type is selected, and which Arrow type it becomes.

use std::collections::HashMap;
use std::sync::Arc;

use loadline_sdk::arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use loadline_sdk::destination::metadata::SOURCE_TYPE;
use loadline_sdk::sql::name;
use loadline_sdk::{ColumnType, Decimal, NUMBERS_AS_TEXT};
use tokio_postgres::Column;
use tokio_postgres::types::{Kind, Type};

/// One column of the `COPY`.
#[derive(Debug, Clone)]
pub(crate) struct Selected {
    /// SQL whose binary form is what `decode` expects for the field's type.
    pub(crate) expression: String,
    pub(crate) field: Field,
    pub(crate) open: Option<Open>,
    /// The server's type, unless the user has declared another.
    pub(crate) server_type: Option<Type>,
    /// The table or view and the column that it is taken from, unless it is computed.
    pub(crate) taken_from: Option<(u32, i16)>,
    /// Its type for another PostgreSQL, unless the user has declared one.
    pub(crate) label: Option<String>,
}

/// What only the values can settle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Open {
    /// A number with no declared scale.
    Scale,
    /// An array, which PostgreSQL lets have any shape.
    Shape,
}

impl Selected {
    /// The column `column` of the relation `t`.
    pub(crate) fn of(column: &Column, label: Option<String>) -> Self {
        Self {
            label,
            server_type: Some(base(column.type_()).clone()),
            taken_from: column.table_oid().zip(column.column_id()),
            ..Self::typed(column.name(), column.type_(), column.type_modifier())
        }
    }

    fn typed(column: &str, column_type: &Type, modifier: i32) -> Self {
        let value = format!("t.{}", name(column));
        let selected = |expression, field: Field, open| Self {
            expression,
            field: field.with_name(column),
            open,
            server_type: None,
            taken_from: None,
            label: None,
        };
        let (text, column_type) = (plain(DataType::Utf8), base(column_type));
        if let Kind::Array(member) = column_type.kind() {
            let list = |member: Field| plain(DataType::List(Arc::new(member.with_name("item"))));
            // The host would read a NULL interval in a list as zero.
            return match native(base(member), modifier).filter(|_| *base(member) != Type::INTERVAL)
            {
                Some(member) => selected(value, list(member), Some(Open::Shape)),
                None => selected(format!("{value}::text[]"), list(text), Some(Open::Shape)),
            };
        }
        match (native(column_type, modifier), column_type) {
            (Some(_), _) if matches!(column_type.kind(), Kind::Enum(_)) => {
                selected(format!("{value}::text"), text, None)
            }
            (Some(_), &Type::BPCHAR) => selected(as_text(&value), text, None),
            (Some(field), _) => selected(value, field, None),
            (None, &Type::NUMERIC | &Type::MONEY) => selected(
                format!("{value}::numeric"),
                plain(DataType::Decimal128(Decimal::MAX_DIGITS, 0)),
                Some(Open::Scale),
            ),
            (None, &Type::JSONB) => selected(format!("{value}::text"), text, None),
            (None, _) => selected(as_text(&value), text, None),
        }
    }

    pub(crate) fn labelled_field(&self) -> Field {
        let mut field = self.field.clone();
        field.metadata_mut().extend(self.label.clone().map(|it| (SOURCE_TYPE.to_owned(), it)));
        field
    }

    pub(crate) fn column_type(&self) -> ColumnType {
        ColumnType::of(self.field.data_type())
    }

    /// Whether the server casts or prints it, so that the session's settings may change its value.
    pub(crate) fn is_converted(&self) -> bool {
        self.server_type.as_ref().is_none_or(|own| {
            let own = if let Kind::Array(member) = own.kind() { base(member) } else { own };
            let is_plain = [Type::NUMERIC, Type::MONEY, Type::JSONB].contains(own);
            native(own, -1).is_none() && !is_plain
        })
    }

    /// Set if the binary form of the stored value is that of the expression too, after so many bytes.
    pub(crate) fn prefix_as_stored(&self) -> Option<usize> {
        let (own, value) = (self.server_type.as_ref()?, format!("t.{}", name(self.field.name())));
        let (expression, prefix) = match *own {
            Type::BPCHAR => (as_text(&value), 0),
            Type::JSONB => (format!("{value}::text"), 1),
            Type::NUMERIC if self.open.is_some() => (format!("{value}::numeric"), 0),
            _ if matches!(own.kind(), Kind::Enum(_)) => (format!("{value}::text"), 0),
            // Only the server can tell whether each label still exists.
            _ if matches!(own.kind(), Kind::Array(it) if matches!(base(it).kind(), Kind::Enum(_))) =>
            {
                return None;
            }
            _ => (value, 0),
        };
        (self.expression == expression).then_some(prefix)
    }

    /// Gives up a typed column for text, which holds any value exactly.
    pub(crate) fn fall_back_to_text(&mut self) {
        self.field = Field::new(self.field.name(), DataType::Utf8, true);
        if self.open.take() == Some(Open::Scale) {
            self.expression = format!("trim_scale({})::text", self.expression);
            self.field
                .set_metadata(HashMap::from([(NUMBERS_AS_TEXT.to_owned(), "true".to_owned())]));
        } else {
            self.expression = as_text(&self.expression);
        }
    }

    /// The column cast by the server to a type that the user declared.
    pub(crate) fn cast(mut self, to: &ColumnType) -> Self {
        let (pg_type, modifier) = match *to {
            ColumnType::Boolean => (Type::BOOL, -1),
            ColumnType::Integer { bits: ..=32, signed: true } => (Type::INT4, -1),
            ColumnType::Integer { .. } => (Type::INT8, -1),
            ColumnType::Decimal { digits, scale } => {
                (Type::NUMERIC, (i32::from(digits) << 16 | i32::from(scale)) + MODIFIER_OFFSET)
            }
            ColumnType::Float => (Type::FLOAT4, -1),
            ColumnType::Double => (Type::FLOAT8, -1),
            ColumnType::Date => (Type::DATE, -1),
            ColumnType::Time => (Type::TIME, -1),
            ColumnType::Timestamp(_) => (Type::TIMESTAMP, -1),
            ColumnType::Instant(_) => (Type::TIMESTAMPTZ, -1),
            _ => {
                self.fall_back_to_text();
                self.server_type = None;
                self.label = None;
                return self;
            }
        };
        let type_name =
            if pg_type == Type::NUMERIC { to.to_string() } else { pg_type.name().to_owned() };
        Self {
            expression: format!("CAST({} AS {type_name})", self.expression),
            taken_from: self.taken_from,
            ..Self::typed(self.field.name(), &pg_type, modifier)
        }
    }
}

const MODIFIER_OFFSET: i32 = 4;

fn base(column_type: &Type) -> &Type {
    match column_type.kind() {
        Kind::Domain(inner) => base(inner),
        _ => column_type,
    }
}

/// What psql would show. A cast differs from that for `inet` and `char(n)`.
pub(crate) fn as_text(value: &str) -> String {
    format!("CASE WHEN num_nulls({value}) = 0 THEN format('%s', {value}) END")
}

fn plain(data_type: DataType) -> Field {
    Field::new("", data_type, true)
}

/// The field for a type whose binary form is decoded here.
pub(crate) fn native(column_type: &Type, modifier: i32) -> Option<Field> {
    Some(plain(match *column_type {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::OID => DataType::UInt32,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::NUMERIC => {
            let packed = Some(modifier - MODIFIER_OFFSET).filter(|packed| *packed >= 0)?;
            let (digits, scale) =
                (u8::try_from(packed >> 16).ok()?, u8::try_from(packed & 0xFFFF).ok()?);
            (digits <= Decimal::MAX_DIGITS && scale <= digits)
                .then_some(DataType::Decimal128(digits, scale as i8))?
        }
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::JSON => DataType::Utf8,
        _ if matches!(column_type.kind(), Kind::Enum(_)) => DataType::Utf8,
        Type::BYTEA => DataType::Binary,
        Type::DATE => DataType::Date32,
        Type::TIME => DataType::Time64(TimeUnit::Microsecond),
        Type::TIMESTAMP => DataType::Timestamp(TimeUnit::Microsecond, None),
        Type::TIMESTAMPTZ => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        Type::INTERVAL => DataType::Interval(IntervalUnit::MonthDayNano),
        Type::UUID => {
            let extension =
                HashMap::from([("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]);
            return Some(plain(DataType::FixedSizeBinary(16)).with_metadata(extension));
        }
        _ => return None,
    }))
}
