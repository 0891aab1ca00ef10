//! Gathers what records show of their fields. What it learns only adds up, in any order.

use std::collections::HashMap;

use loadline_model::{Result, ScanRequest, is_among};

use super::framing::{Fate, Records};
use super::layout::Layout;
use super::paths::{DataPath, find};
use super::syntax::{Fault, Parser};
use super::typing::Typing;
use crate::header::MAX_COLUMNS;
use crate::values::{Evidence, Family, Formats, Spelling};

/// An inner object with more keys than this most likely has data for keys, and stays `JSON`.
pub(super) const MAX_INNER_KEYS: usize = 1000;
/// What lies deeper than this stays `JSON`.
pub(super) const MAX_TYPED_DEPTH: usize = 16;

/// What the records so far have shown.
#[derive(Clone)]
pub struct Survey {
    pub(super) typing: Typing,
    pub(super) root: Shape,
    /// By dotted name, the fields that may need a column of their own, if any record has them.
    pub(super) lifted: Vec<(String, Option<Shape>)>,
    pub(super) selected: Vec<String>,
    count: u64,
    suggestion: Option<String>,
}

/// The values that one field has had.
#[derive(Clone, Default)]
pub(super) struct Shape {
    pub(super) booleans: Evidence,
    pub(super) numbers: Evidence,
    pub(super) strings: Evidence,
    /// Whether a string was empty, or had spaces at an end, which a date would not keep.
    pub(super) has_untidy_string: bool,
    /// The first string that is not a date, a number or the like.
    pub(super) first_text: Option<Vec<u8>>,
    pub(super) object: Option<Box<Object>>,
    pub(super) list: Option<Box<Shape>>,
}

/// The objects that one field has had.
#[derive(Clone, Default)]
pub(super) struct Object {
    /// In the order in which they first came.
    pub(super) fields: Vec<Seen>,
    pub(super) has_too_many_keys: bool,
    by_key: HashMap<Vec<u8>, usize>,
    /// The keys that differ only in case are a group, by their spelling in lower case.
    group_numbers: HashMap<Vec<u8>, usize>,
    groups: Vec<Group>,
    count: u64,
}

#[derive(Clone)]
pub(super) struct Seen {
    pub(super) key: String,
    pub(super) shape: Shape,
    group: usize,
}

#[derive(Clone, Default)]
struct Group {
    /// The number of the object that last had one of the keys, and which field that was.
    last: Option<(u64, usize)>,
    /// Whether one object has had two of the keys.
    is_split: bool,
}

impl Survey {
    /// One that has seen no record. The source's own parameters ask for the `selected` columns.
    pub fn new(typing: &Typing, request: &ScanRequest, selected: &[String]) -> Result<Self> {
        let earlier = Layout::noted(request)?.filter(|_| request.keeps_rows);
        let earlier = earlier.into_iter().flat_map(|it| it.lifted).map(|member| member.name);
        let needed = request.cursor.iter().chain(&request.key).chain(selected).cloned();
        let mut names: Vec<String> = Vec::new();
        for name in earlier.chain(needed).chain(request.projection.iter().flatten().cloned()) {
            if name.contains('.') && !is_among(&name, &names) {
                names.push(name);
            }
        }
        let lifted = names.into_iter().map(|name| (name, None)).collect();
        Ok(Self {
            typing: typing.clone(),
            root: Shape::default(),
            lifted,
            selected: selected.to_vec(),
            count: 0,
            suggestion: None,
        })
    }

    /// Takes in all the records. A bad one says nothing of the types.
    pub fn observe(&mut self, mut records: Records) {
        while let Some(fate) = records.next(|parser, _| Ok(self.observe_one(parser.value()?)?)) {
            self.count += u64::from(matches!(fate, Fate::Taken));
        }
    }

    fn observe_one(&mut self, record: &[u8]) -> Result<(), Fault> {
        let formats = &self.typing.formats;
        self.root.observe(&mut Parser::new(record, 0), 0, formats)?;
        for (name, shape) in &mut self.lifted {
            if let Some(value) = find(record, name) {
                shape.get_or_insert_default().observe(&mut Parser::new(value, 0), 1, formats)?;
            }
        }
        if self.count == 0 {
            self.suggestion = DataPath::suggestion(record);
        }
        Ok(())
    }

    /// Takes in what a copy of it has seen of later records.
    pub fn merge(&mut self, later: Self) {
        self.root.merge(&later.root, 0);
        for ((_, own), (_, later)) in self.lifted.iter_mut().zip(&later.lifted) {
            if let Some(later) = later {
                own.get_or_insert_default().merge(later, 1);
            }
        }
        if self.count == 0 {
            self.suggestion = later.suggestion;
        }
        self.count += later.count;
    }

    /// How many good records it has seen.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// A warning if there was only one record, and it seems to hold those that were meant.
    pub fn data_path_warning(&self) -> Option<String> {
        self.suggestion.clone().filter(|_| self.count == 1)
    }
}

impl Shape {
    /// The parser must stand before a valid value, which lies in so many arrays and objects.
    fn observe(
        &mut self,
        parser: &mut Parser<'_>,
        depth: usize,
        formats: &Formats,
    ) -> Result<(), Fault> {
        match parser.peek()? {
            b'{' => self.object.get_or_insert_default().observe(parser, depth, formats)?,
            b'[' if depth >= MAX_TYPED_DEPTH => {
                self.list.get_or_insert_default();
                parser.value()?;
            }
            b'[' => {
                let element = self.list.get_or_insert_default();
                let mut is_first = parser.take(b'[');
                while parser.has_member(b']', is_first)? {
                    element.observe(parser, depth + 1, formats)?;
                    is_first = false;
                }
            }
            b'"' => self.observe_string(&parser.string()?, formats),
            b'n' => drop(parser.scalar()?),
            b't' | b'f' => drop(self.booleans.observe(parser.scalar()?)),
            _ => {
                self.numbers.rule_out_codes();
                self.numbers.observe(parser.scalar()?);
            }
        }
        Ok(())
    }

    fn observe_string(&mut self, string: &[u8], formats: &Formats) {
        self.has_untidy_string |= !is_tidy(string);
        let plain = formats.plain(string, Spelling::Plain);
        if self.strings.observe(&plain) == Some(Family::Text) && self.first_text.is_none() {
            self.first_text = Some(string.to_vec());
        }
    }

    pub(super) fn has_strings(&self) -> bool {
        self.strings.total() > 0 || self.has_untidy_string
    }

    pub(super) fn merge(&mut self, later: &Self, depth: usize) {
        self.booleans.merge(&later.booleans);
        self.numbers.merge(&later.numbers);
        self.strings.merge(&later.strings);
        self.has_untidy_string |= later.has_untidy_string;
        self.first_text = self.first_text.take().or_else(|| later.first_text.clone());
        if let Some(later) = &later.list {
            self.list.get_or_insert_default().merge(later, depth + 1);
        }
        if let Some(later) = &later.object {
            self.object.get_or_insert_default().merge(later, depth);
        }
    }
}

/// Whether a type other than text could keep all of a string.
#[inline]
pub(super) fn is_tidy(string: &[u8]) -> bool {
    !string.is_empty() && string.trim_ascii().len() == string.len()
}

impl Object {
    fn observe(
        &mut self,
        parser: &mut Parser<'_>,
        depth: usize,
        formats: &Formats,
    ) -> Result<(), Fault> {
        if depth >= MAX_TYPED_DEPTH || self.has_too_many_keys {
            return parser.value().map(drop);
        }
        self.count += 1;
        let (mut is_first, mut next) = (parser.take(b'{'), 0);
        while parser.has_member(b'}', is_first)? {
            is_first = false;
            let key = parser.key()?;
            let is_foreseen = self.fields.get(next).is_some_and(|it| it.key.as_bytes() == &*key);
            let Some(index) = (if is_foreseen { Some(next) } else { self.entry(&key, depth) })
            else {
                parser.value()?;
                continue;
            };
            let group = &mut self.groups[self.fields[index].group];
            group.is_split |= group.last.is_some_and(|it| it.0 == self.count && it.1 != index);
            group.last = Some((self.count, index));
            self.fields[index].shape.observe(parser, depth + 1, formats)?;
            next = index + 1;
        }
        Ok(())
    }

    /// The index of a key's field, unless that would be one too many.
    fn entry(&mut self, key: &[u8], depth: usize) -> Option<usize> {
        if let Some(index) = self.by_key.get(key) {
            return Some(*index);
        }
        let index = self.fields.len();
        if index >= if depth == 0 { MAX_COLUMNS } else { MAX_INNER_KEYS } {
            self.has_too_many_keys = true;
            return None;
        }
        let group =
            *self.group_numbers.entry(key.to_ascii_lowercase()).or_insert(self.groups.len());
        self.groups.resize(self.groups.len().max(group + 1), Group::default());
        let text = String::from_utf8_lossy(key).into_owned();
        self.fields.push(Seen { key: text, shape: Shape::default(), group });
        self.by_key.insert(key.to_vec(), index);
        Some(index)
    }

    fn merge(&mut self, later: &Self, depth: usize) {
        self.has_too_many_keys |= later.has_too_many_keys;
        for seen in &later.fields {
            let Some(index) = self.entry(seen.key.as_bytes(), depth) else { return };
            self.groups[self.fields[index].group].is_split |= later.stands_beside_twin(seen);
            self.fields[index].shape.merge(&seen.shape, depth + 1);
        }
    }

    /// Whether some object has had two keys that differ from this one's only in case.
    pub(super) fn stands_beside_twin(&self, seen: &Seen) -> bool {
        self.groups[seen.group].is_split
    }
}
