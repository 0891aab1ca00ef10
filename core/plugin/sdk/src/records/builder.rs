//! Parses values straight into the arrays of their node.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, NullArray, StructArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::Field;
use loadline_model::{ColumnType, Error, Json, Result, TimeZone};

use super::framing::Refusal;
use super::layout::{Fit, Member, Node};
use super::survey::is_tidy;
use super::syntax::{Parser, compact};
use crate::values::{self, ColumnBuilder, Formats, Spelling};

/// What all the builders of one batch share.
pub(super) struct Context<'a> {
    pub(super) formats: &'a Formats,
    /// How many NULLs have stood in for keys. They take memory that the text does not show.
    pub(super) padding: usize,
}

pub(super) struct Builder {
    /// The column that it is, or is a part of.
    column: String,
    /// Its dotted name.
    path: String,
    kind: Kind,
}

enum Kind {
    Value(Values),
    Json(ColumnBuilder),
    Struct(Members),
    List { offsets: Vec<i32>, nulls: NullBufferBuilder, element: Box<Builder>, field: Field },
    Unread,
}

struct Values {
    builder: ColumnBuilder,
    column_type: ColumnType,
    fit: Fit,
    /// The kind of token that its type stands for.
    token: Token,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Boolean,
    Number,
    String,
    Nested,
}

struct Members {
    builders: Vec<Builder>,
    fields: Vec<Field>,
    /// For each builder, the number of the last object that had it, and by which of the `keys`.
    filled: Vec<(u64, usize)>,
    keys: Vec<Key>,
    by_key: HashMap<Vec<u8>, usize>,
    nulls: NullBufferBuilder,
    count: u64,
}

struct Key {
    /// As most writers write it, with its quotes and colon.
    written: Vec<u8>,
    builder: usize,
}

/// Where a builder stands, and how it is to read.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) column: &'a str,
    pub(super) path: &'a str,
    /// Whether its members are columns.
    pub(super) has_columns: bool,
    pub(super) is_flat: bool,
    pub(super) timezone: TimeZone,
}

impl Builder {
    pub(super) fn new(node: &Node, site: Site<'_>) -> Result<Self> {
        let builder =
            |of: &ColumnType, fit| ColumnBuilder::new(of, fit == Fit::Declared, site.timezone, 0);
        let kind = match node {
            Node::Value(column_type, fit) => Kind::Value(Values {
                builder: builder(column_type, *fit),
                column_type: column_type.clone(),
                fit: *fit,
                token: match column_type {
                    ColumnType::Boolean => Token::Boolean,
                    number if number.is_numeric() => Token::Number,
                    _ => Token::String,
                },
            }),
            Node::Json => Kind::Json(builder(&ColumnType::Text, Fit::Text)),
            Node::Struct(members) => Kind::Struct(Members::new(members, site)?),
            Node::List(element) => Kind::List {
                offsets: vec![0],
                nulls: NullBufferBuilder::new(0),
                element: Self::new(element, Site { has_columns: false, ..site })?.into(),
                field: element.field("item")?,
            },
            Node::Unread => Kind::Unread,
        };
        Ok(Self { column: site.column.to_owned(), path: site.path.to_owned(), kind })
    }

    /// Reads one value. After a refusal, [`Self::truncate`] takes back what it had added.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        parser: &mut Parser<'_>,
        context: &mut Context<'_>,
    ) -> Result<(), Refusal> {
        let first = parser.peek()?;
        if first == b'n' {
            parser.scalar()?;
            self.push_null(context);
            return Ok(());
        }
        let Kind::Value(values) = &mut self.kind else { return self.push_nested(parser, context) };
        let (token, text) = match first {
            b'"' => (Token::String, parser.string()?),
            b'{' | b'[' => (Token::Nested, Cow::Owned(compact(parser.value()?))),
            b't' | b'f' => (Token::Boolean, Cow::Borrowed(parser.scalar()?)),
            _ => (Token::Number, Cow::Borrowed(parser.scalar()?)),
        };
        let is_taken = match (token, &values.column_type) {
            _ if values.fit == Fit::Kind && token != values.token => false,
            (Token::String, ColumnType::Text) => values.builder.push(&text),
            (Token::String, _) if values.fit == Fit::Kind && !is_tidy(&text) => false,
            (Token::String, _) => {
                values.builder.push(&context.formats.plain(&text, Spelling::Plain))
            }
            _ => values.builder.push(&text),
        };
        if is_taken {
            return Ok(());
        }
        let (column_type, fit) = (values.column_type.clone(), values.fit);
        let shown =
            if token == Token::String { [b"\"", &*text, b"\""].concat() } else { text.into() };
        let error = self.unfit(&shown, column_type);
        Err(if fit == Fit::Declared { Refusal::Bad(error) } else { Refusal::Misfit(error) })
    }

    #[inline(never)]
    fn push_nested(
        &mut self,
        parser: &mut Parser<'_>,
        context: &mut Context<'_>,
    ) -> Result<(), Refusal> {
        match (&mut self.kind, parser.peek()?) {
            (Kind::Struct(members), b'{') => members.push(parser, context)?,
            (Kind::List { offsets, nulls, element, .. }, b'[') => {
                let (mut is_first, mut end) = (parser.take(b'['), offsets[offsets.len() - 1]);
                while parser.has_member(b']', is_first)? {
                    element.push(parser, context)?;
                    (is_first, end) = (false, end + 1);
                }
                offsets.push(end);
                nulls.append_non_null();
            }
            (Kind::Json(texts), _) => drop(texts.push(&compact(parser.value()?))),
            (Kind::Unread, _) => drop(parser.value()?),
            (kind, _) => {
                let expected = if matches!(kind, Kind::List { .. }) { "list" } else { "struct" };
                return Err(Refusal::Misfit(self.unfit(&compact(parser.value()?), expected)));
            }
        }
        Ok(())
    }

    #[cold]
    fn unfit(&self, value: &[u8], expected: impl Display) -> Error {
        let Self { column, path, .. } = self;
        let mut error = values::unfit(value, column, expected);
        if path != column {
            error.message += &format!(", as `{path}` is");
        }
        error.hint(format!(
            r#"correct the value, or see `on_bad_row`; to take any value, set "columns": {{"{path}": "json"}} and use --full-refresh"#
        ))
    }

    pub(super) fn push_null(&mut self, context: &mut Context<'_>) {
        context.padding += 1;
        match &mut self.kind {
            Kind::Value(Values { builder, .. }) | Kind::Json(builder) => builder.push_null(),
            Kind::Struct(members) => {
                members.nulls.append_null();
                for builder in &mut members.builders {
                    builder.push_null(context);
                }
            }
            Kind::List { offsets, nulls, .. } => {
                offsets.push(offsets[offsets.len() - 1]);
                nulls.append_null();
            }
            Kind::Unread => {}
        }
    }

    pub(super) fn truncate(&mut self, rows: usize) {
        match &mut self.kind {
            Kind::Value(Values { builder, .. }) | Kind::Json(builder) => builder.truncate(rows),
            Kind::Struct(members) => {
                members.nulls.truncate(rows);
                for builder in &mut members.builders {
                    builder.truncate(rows);
                }
            }
            Kind::List { offsets, nulls, element, .. } => {
                offsets.truncate(rows + 1);
                nulls.truncate(rows);
                element.truncate(offsets[rows] as usize);
            }
            Kind::Unread => {}
        }
    }

    /// Adds its column of so many rows. The record, and an object that is flattened, add their members'.
    pub(super) fn finish_columns(
        self,
        rows: usize,
        is_flat: bool,
        done: &mut Finished,
    ) -> Result<()> {
        match self.kind {
            Kind::Struct(members) if is_flat || self.path.is_empty() => members
                .builders
                .into_iter()
                .try_for_each(|it| it.finish_columns(rows, is_flat, done)),
            Kind::Unread => Ok(()),
            _ => {
                let array = self.finish(rows, &mut done.assumed_zone)?;
                done.columns.push(array);
                Ok(())
            }
        }
    }

    fn finish(self, rows: usize, assumed_zone: &mut Vec<String>) -> Result<ArrayRef> {
        Ok(match self.kind {
            Kind::Value(Values { builder, .. }) | Kind::Json(builder) => {
                assumed_zone.extend(builder.has_assumed_zone().then_some(self.path));
                builder.finish()?
            }
            Kind::Struct(Members { builders, fields, mut nulls, .. }) => {
                let arrays = builders.into_iter().map(|it| it.finish(rows, assumed_zone));
                Arc::new(StructArray::try_new(
                    fields.into(),
                    arrays.collect::<Result<_>>()?,
                    nulls.finish(),
                )?)
            }
            Kind::List { offsets, mut nulls, element, field } => {
                let elements = element.finish(offsets[rows] as usize, assumed_zone)?;
                let offsets = OffsetBuffer::new(offsets.into());
                Arc::new(ListArray::try_new(field.into(), offsets, elements, nulls.finish())?)
            }
            Kind::Unread => Arc::new(NullArray::new(rows)),
        })
    }
}

/// What the builders of one batch have made.
#[derive(Default)]
pub(super) struct Finished {
    pub(super) columns: Vec<ArrayRef>,
    /// The zoned fields that took a value with no zone.
    pub(super) assumed_zone: Vec<String>,
}

impl Members {
    fn new(members: &[Member], site: Site<'_>) -> Result<Self> {
        let builder = |Member { name, node, .. }: &Member| match site.has_columns {
            true => Builder::new(
                node,
                Site { column: name, path: name, has_columns: site.is_flat, ..site },
            ),
            false => Builder::new(node, Site { path: &format!("{}.{name}", site.path), ..site }),
        };
        let (mut keys, mut by_key) = (Vec::new(), HashMap::new());
        for (builder, member) in members.iter().enumerate() {
            for key in &member.keys {
                by_key.insert(key.clone().into_bytes(), keys.len());
                keys.push(Key {
                    written: format!("{}:", Json::from(key.as_str())).into(),
                    builder,
                });
            }
        }
        Ok(Self {
            builders: members.iter().map(builder).collect::<Result<_>>()?,
            fields: members.iter().map(|it| it.node.field(&it.name)).collect::<Result<_>>()?,
            filled: vec![(0, 0); members.len()],
            keys,
            by_key,
            nulls: NullBufferBuilder::new(0),
            count: 0,
        })
    }

    fn push(&mut self, parser: &mut Parser<'_>, context: &mut Context<'_>) -> Result<(), Refusal> {
        self.count += 1;
        parser.take(b'{');
        let (mut given, mut next) = (0, 0);
        while parser.has_member(b'}', given == 0)? {
            // Most objects have their keys in one order.
            let key = match self.keys.get(next) {
                Some(key) if parser.take_all(&key.written) => next,
                _ => {
                    let key = parser.key()?;
                    *self.by_key.get(&*key).ok_or_else(one_key_too_many)?
                }
            };
            let index = self.keys[key].builder;
            let (last_object, last_key) =
                std::mem::replace(&mut self.filled[index], (self.count, key));
            if last_object == self.count {
                let path = &self.builders[index].path;
                let error = Error::data(format!("an object has the key `{path}` twice"));
                return Err(if last_key == key {
                    Refusal::Bad(error)
                } else {
                    Refusal::Misfit(error)
                });
            }
            self.builders[index].push(parser, context)?;
            (given, next) = (given + 1, key + 1);
        }
        if given < self.builders.len() {
            for (builder, (last_object, _)) in self.builders.iter_mut().zip(&self.filled) {
                if *last_object != self.count {
                    builder.push_null(context);
                }
            }
        }
        self.nulls.append_non_null();
        Ok(())
    }
}

/// A survey of all the records leaves a key out only where there are too many.
#[cold]
fn one_key_too_many() -> Refusal {
    let error =
        Error::data("an object that was loaded as a struct now has too many different keys");
    Refusal::Misfit(error.hint(r#"set "columns": {"NAME": "json"}, and use --full-refresh"#))
}
