//! The messages of `pgoutput`, in version 1 of its protocol.

use loadline_sdk::{Error, Result};

use super::position::Lsn;
use crate::decode::EPOCH_MICROS;

pub(super) enum Message<'a> {
    Begin {
        commit: Lsn,
        committed_at: i64,
        transaction: u32,
    },
    Commit {
        end: Lsn,
    },
    /// It comes before a table's first change, and again after the table was altered.
    Relation {
        table: u32,
        columns: Vec<SentColumn<'a>>,
    },
    /// An insert has only the `new` row, and a delete only the `old`.
    Row {
        table: u32,
        is_update: bool,
        old: Option<Tuple<'a>>,
        new: Option<Tuple<'a>>,
    },
    Truncate {
        tables: Vec<u32>,
    },
    Other,
}

#[derive(Debug, PartialEq)]
pub(super) struct SentColumn<'a> {
    pub(super) name: &'a [u8],
    pub(super) type_oid: u32,
    pub(super) modifier: i32,
    /// Whether an old row has it.
    pub(super) is_identity: bool,
}

pub(super) type Tuple<'a> = Vec<Value<'a>>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    /// It is stored out of line, and an update has left it alone.
    Unchanged,
    /// Its type has no binary form.
    Text(&'a [u8]),
    Binary(&'a [u8]),
    /// It is yet to be computed from its row. No server sends this.
    Generated,
}

impl<'a> Message<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        Input(bytes).message().ok_or_else(malformed)
    }
}

impl Value<'_> {
    /// Writes it as [`Input::value`] reads it.
    pub(super) fn write(self, out: &mut Vec<u8>) {
        let (kind, bytes) = match self {
            Self::Null => (b'n', None),
            Self::Unchanged => (b'u', None),
            Self::Generated => (b'g', None),
            Self::Text(bytes) => (b't', Some(bytes)),
            Self::Binary(bytes) => (b'b', Some(bytes)),
        };
        out.push(kind);
        if let Some(bytes) = bytes {
            out.extend((bytes.len() as u32).to_be_bytes());
            out.extend_from_slice(bytes);
        }
    }
}

pub(super) fn malformed() -> Error {
    Error::internal("a change is not in the format of `pgoutput`")
}

/// The bytes that are left. Each method gives `None` if they end too soon.
pub(super) struct Input<'a>(pub(super) &'a [u8]);

impl<'a> Input<'a> {
    pub(super) fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub(super) fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub(super) fn long(&mut self) -> Option<i64> {
        self.take().map(i64::from_be_bytes)
    }

    fn word(&mut self) -> Option<u32> {
        self.take().map(u32::from_be_bytes)
    }

    fn place(&mut self) -> Option<Lsn> {
        self.take().map(u64::from_be_bytes).map(Lsn)
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        let name = self.0.split_off(..self.0.iter().position(|byte| *byte == 0)?)?;
        self.byte().map(|_| name)
    }

    pub(super) fn value(&mut self) -> Option<Value<'a>> {
        let kind = self.byte()?;
        let mut bytes = || {
            let length = self.word()? as usize;
            self.0.split_off(..length)
        };
        match kind {
            b'b' => bytes().map(Value::Binary),
            b't' => bytes().map(Value::Text),
            b'n' => Some(Value::Null),
            b'u' => Some(Value::Unchanged),
            b'g' => Some(Value::Generated),
            _ => None,
        }
    }

    fn list<T>(&mut self, mut member: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = u16::from_be_bytes(self.take()?).into();
        let mut members = Vec::with_capacity(count);
        for _ in 0..count {
            members.push(member(self)?);
        }
        Some(members)
    }

    fn column(&mut self) -> Option<SentColumn<'a>> {
        let is_identity = self.byte()? & 1 == 1;
        let name = self.name()?;
        let type_oid = self.word()?;
        Some(SentColumn { name, type_oid, modifier: self.word()?.cast_signed(), is_identity })
    }

    fn message(&mut self) -> Option<Message<'a>> {
        Some(match self.byte()? {
            b'B' => Message::Begin {
                commit: self.place()?,
                committed_at: self.long()?.checked_add(EPOCH_MICROS)?,
                transaction: self.word()?,
            },
            b'C' => {
                let (_flags, _commit) = (self.byte()?, self.place()?);
                Message::Commit { end: self.place()? }
            }
            b'R' => {
                let table = self.word()?;
                let (_schema, _name, _identity) = (self.name()?, self.name()?, self.byte()?);
                Message::Relation { table, columns: self.list(Self::column)? }
            }
            kind @ (b'I' | b'U' | b'D') => {
                let (table, mut old, mut new) = (self.word()?, None, None);
                while let Some(kind) = self.byte() {
                    *if kind == b'N' { &mut new } else { &mut old } = Some(self.list(Self::value)?);
                }
                Message::Row { table, is_update: kind == b'U', old, new }
            }
            b'T' => {
                let (count, _options) = (self.word()?, self.byte()?);
                Message::Truncate {
                    tables: (0..count).map(|_| self.word()).collect::<Option<_>>()?,
                }
            }
            _ => Message::Other,
        })
    }
}
