//! Chooses a layout from a survey. What a stream has loaded keeps its name and its kind, and may widen.

use std::borrow::Cow;
use std::collections::HashSet;

use loadline_model::{
    Column, ColumnType, Error, Precision, Result, ScanRequest, is_among, same_name,
};

use super::layout::{FORMAT_VERSION, Fit, Layout, Member, Node};
use super::survey::{MAX_TYPED_DEPTH, Object, Shape, Survey};
use super::typing::Typing;
use crate::header::MAX_COLUMNS;
use crate::values::{Evidence, Family, readable};

struct Resolver<'a> {
    typing: &'a Typing,
    request: &'a ScanRequest,
    wants: &'a dyn Fn(&str) -> bool,
    /// In lower case, the names of the columns and of the objects that are flattened into them.
    taken: HashSet<String>,
    /// The dotted name of every field so far.
    paths: Vec<String>,
    warnings: &'a mut Vec<String>,
}

/// Where a field lies.
#[derive(Clone, Copy)]
struct Site<'a> {
    /// Its dotted name. A list's elements have the list's.
    path: &'a str,
    depth: usize,
    /// Whether it is a column, or an object that is flattened into columns.
    is_column: bool,
}

/// A member whose type is yet to be chosen.
struct Draft<'a> {
    keys: Vec<String>,
    earlier: Option<&'a Member>,
    shape: Cow<'a, Shape>,
}

impl Survey {
    /// The layout that holds every record that it has seen, with the columns that the source `wants`.
    /// Also gives the fields that the load names and that no record has had.
    pub fn layout(
        &self,
        request: &ScanRequest,
        wants: &dyn Fn(&str) -> bool,
        warnings: &mut Vec<String>,
    ) -> Result<(Layout, Vec<String>)> {
        // With no records, only the notes can say which columns an empty table has.
        let is_binding = request.keeps_rows || self.count() == 0;
        let earlier = Layout::noted(request)?;
        let earlier = earlier.filter(|it| is_binding && it.is_flat == self.typing.flattens);
        let (members, lifted) = earlier.map(|it| (it.members, it.lifted)).unwrap_or_default();
        let (typing, taken, paths) = (&self.typing, HashSet::new(), Vec::new());
        let mut resolver = Resolver { typing, request, wants, taken, paths, warnings };
        resolver.reserve(&members);
        resolver.reserve(&lifted);

        let object = self.root.object.as_deref();
        let too_many = || {
            Error::data(format!("the records have more fields than the limit of {MAX_COLUMNS}"))
                .hint(
                    r#"keep an object whole with "columns": {"NAME": "json"}, or set `data_path`"#,
                )
        };
        if object.is_some_and(|it| it.has_too_many_keys) {
            return Err(too_many());
        }
        let top = Site { path: "", depth: 0, is_column: true };
        let mut layout = Layout {
            version: FORMAT_VERSION,
            is_flat: typing.flattens,
            members: resolver.members(object, &members, top)?,
            lifted: Vec::new(),
        };
        for (name, shape) in &self.lifted {
            let earlier = lifted.iter().find(|it| same_name(&it.name, name)).map(|it| &it.node);
            let is_new = shape.is_some() && !resolver.taken.contains(&name.to_ascii_lowercase());
            if is_new || earlier.is_some() {
                let shape = shape.clone().unwrap_or_default();
                let site = Site { path: name, depth: 1, is_column: true };
                // An object here would be flattened into names that its own members have.
                let node =
                    match resolver.node(&Shape { object: None, ..shape.clone() }, earlier, site)? {
                        _ if shape.object.is_some() && earlier.is_none() => Node::Json,
                        node => node,
                    };
                layout.lifted.push(Member { name: name.clone(), keys: Vec::new(), node });
            }
        }
        if layout.members.iter().map(|it| it.node.leaf_count()).sum::<usize>() > MAX_COLUMNS {
            return Err(too_many());
        }

        layout.require_selectable(&self.selected)?;
        layout.require_hidden(&request.hidden)?;

        let ScanRequest { cursor, key, named, projection, .. } = request;
        let named = cursor.iter().chain(key).chain(named).chain(projection.iter().flatten());
        let lacking = named.chain(&self.selected).chain(typing.declared_names());
        let lacking = lacking.filter(|name| !is_among(name, &resolver.paths)).cloned().collect();
        Ok((layout, lacking))
    }
}

impl Resolver<'_> {
    fn reserve(&mut self, earlier: &[Member]) {
        for member in earlier {
            self.taken.insert(member.name.to_ascii_lowercase());
            if let (Node::Struct(inner), true) = (&member.node, self.typing.flattens) {
                self.reserve(inner);
            }
        }
    }

    /// The members of the object at a site. They are columns if it is the record, or is flattened.
    fn members(
        &mut self,
        object: Option<&Object>,
        earlier: &[Member],
        site: Site<'_>,
    ) -> Result<Vec<Member>> {
        let are_columns = site.depth == 0 || (site.is_column && self.typing.flattens);
        let dotted = |name: &str| match site.depth {
            0 => name.to_owned(),
            _ => format!("{}.{name}", site.path),
        };
        let mut own_names = earlier.iter().map(|it| it.name.to_ascii_lowercase()).collect();
        let mut members = Vec::new();
        for (index, draft) in drafts(object, earlier, site.depth).into_iter().enumerate() {
            let name = match (draft.earlier, draft.keys[0].as_str()) {
                (Some(earlier), _) => earlier.name.clone(),
                (None, key) => {
                    let own = if key.is_empty() {
                        format!("column{index}")
                    } else {
                        key.replace('\0', "\\0")
                    };
                    let (wanted, taken) = match are_columns {
                        true => (dotted(&own), &mut self.taken),
                        false => (own, &mut own_names),
                    };
                    let name = free_name(&wanted, taken);
                    if name != wanted {
                        let key = dotted(key);
                        self.warnings.push(format!(
                            "the field `{key}` is loaded as `{name}`, since another has its name"
                        ));
                    }
                    name
                }
            };
            let path = if are_columns { name.clone() } else { dotted(&name) };
            let site = Site { path: &path, depth: site.depth + 1, is_column: are_columns };
            let node = match self.node(&draft.shape, draft.earlier.map(|it| &it.node), site)? {
                flattened @ Node::Struct(_) if self.typing.flattens => flattened,
                _ if are_columns && !(self.wants)(&name) => Node::Unread,
                node => node,
            };
            members.push(Member { name, keys: draft.keys, node });
        }
        Ok(members)
    }

    fn node(&mut self, shape: &Shape, earlier: Option<&Node>, site: Site<'_>) -> Result<Node> {
        self.paths.push(site.path.to_owned());
        if is_among(site.path, &self.typing.as_json) {
            return Ok(Node::Json);
        }
        if let Some(declared) = Column::find(&self.typing.declared, site.path) {
            return Ok(Node::Value(declared.column_type.clone(), Fit::Declared));
        }
        let stored =
            Column::find(&self.request.known_columns, site.path).filter(|_| site.is_column);
        let earlier = match (stored.map(|it| &it.column_type), earlier) {
            (_, Some(Node::Json | Node::Struct(_) | Node::List(_))) => earlier.map(Cow::Borrowed),
            (Some(ColumnType::Other(name)), _) if name == "JSON" => Some(Cow::Owned(Node::Json)),
            (Some(stored), _) if !matches!(stored, ColumnType::Null | ColumnType::Other(_)) => {
                let fit = if let Some(Node::Value(_, fit)) = earlier { *fit } else { Fit::Kind };
                Some(Cow::Owned(Node::Value(readable(stored), fit)))
            }
            (_, Some(Node::Value(own, _))) if *own != ColumnType::Null => {
                earlier.map(Cow::Borrowed)
            }
            _ => None,
        };
        let is_cursor = site.is_column && is_among(site.path, &self.request.cursor);
        let has_scalars = shape.booleans.total() + shape.numbers.total() > 0 || shape.has_strings();
        let is_too_deep = site.depth >= MAX_TYPED_DEPTH;
        let inside = Site { depth: site.depth + 1, is_column: false, ..site };
        Ok(match (earlier.as_deref(), shape.object.as_deref(), shape.list.as_deref()) {
            (Some(Node::Json), ..) => Node::Json,
            (Some(Node::Value(known, _)), ..) if is_cursor => cursor(shape, known, site)?,
            (Some(Node::Value(known, fit)), ..) => widened(shape, known, *fit, site),
            (Some(Node::Struct(earlier)), object, _) => {
                Node::Struct(self.members(object, earlier, site)?)
            }
            (Some(Node::List(earlier)), _, element) => {
                let element = element.cloned().unwrap_or_default();
                Node::List(self.node(&element, Some(earlier), inside)?.into())
            }
            _ if is_cursor && has_scalars => cursor(shape, &ColumnType::Null, site)?,
            (_, None, None) => scalar(shape, site),
            _ if has_scalars || is_too_deep => Node::Json,
            (_, Some(object), None) if !object.fields.is_empty() && !object.has_too_many_keys => {
                Node::Struct(self.members(Some(object), &[], site)?)
            }
            (_, None, Some(element)) => Node::List(self.node(element, None, inside)?.into()),
            _ => Node::Json,
        })
    }
}

/// The earlier members, and then the new ones. Keys that differ only in case are one member, unless
/// an object has had two of them.
fn drafts<'a>(object: Option<&'a Object>, earlier: &'a [Member], depth: usize) -> Vec<Draft<'a>> {
    let kept =
        |it: &'a Member| Draft { keys: it.keys.clone(), earlier: Some(it), shape: Cow::default() };
    let mut drafts: Vec<_> = earlier.iter().map(kept).collect();
    let Some(object) = object else { return drafts };
    for seen in &object.fields {
        let (key, may_share) = (&seen.key, !object.stands_beside_twin(seen));
        let own =
            drafts.iter().position(|it| it.keys[0] == *key || (may_share && it.keys.contains(key)));
        let shared = || drafts.iter().position(|it| may_share && same_name(&it.keys[0], key));
        match own.or_else(shared) {
            Some(index) => {
                let draft = &mut drafts[index];
                if !draft.keys.contains(key) {
                    draft.keys.push(key.clone());
                }
                draft.shape.to_mut().merge(&seen.shape, depth + 1);
            }
            None => {
                for draft in &mut drafts {
                    draft.keys.retain(|other| other != key);
                }
                drafts.push(Draft {
                    keys: vec![key.clone()],
                    earlier: None,
                    shape: Cow::Borrowed(&seen.shape),
                });
            }
        }
    }
    drafts
}

/// The name, or else the name with a number, and takes it.
fn free_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let (mut name, mut number) = (wanted.to_owned(), 0);
    while !taken.insert(name.to_ascii_lowercase()) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}

/// The type of a field that is new, and has had no array or object.
fn scalar(shape: &Shape, site: Site<'_>) -> Node {
    let column_type = match (shape.booleans.total(), shape.numbers.total(), shape.has_strings()) {
        (0, 0, false) => ColumnType::Null,
        (_, 0, false) => ColumnType::Boolean,
        (0, _, false) => match shape.numbers.resolve() {
            ColumnType::Text => return Node::Json,
            number => number,
        },
        (0, 0, true) => Some(shape.strings.resolve())
            .filter(|it| it.is_temporal() || *it == ColumnType::Time)
            .filter(|it| !shape.has_untidy_string && can_store(it, site))
            .unwrap_or(ColumnType::Text),
        _ => return Node::Json,
    };
    Node::Value(column_type, Fit::Kind)
}

/// The type of a field that has been loaded as `known`. Loaded text takes any value.
fn widened(shape: &Shape, known: &ColumnType, fit: Fit, site: Site<'_>) -> Node {
    let (evidence, fit) = match Family::of(known) {
        Some(Family::Text) => (Evidence::default(), Fit::Text),
        _ if fit != Fit::Kind => (all_scalars(shape), Fit::Text),
        Some(Family::Number) => (shape.numbers.clone(), fit),
        _ => (shape.strings.clone(), fit),
    };
    let wider = Some(evidence.widen(known)).filter(|it| can_store(it, site));
    Node::Value(wider.unwrap_or_else(|| known.clone()), fit)
}

/// Many services write an id or a time as a string of digits, which must not be compared as text.
fn cursor(shape: &Shape, known: &ColumnType, site: Site<'_>) -> Result<Node> {
    let column_type =
        all_scalars(shape).resolve_cursor(site.path, known, shape.first_text.as_deref())?;
    Ok(Node::Value(column_type, Fit::Text))
}

fn all_scalars(shape: &Shape) -> Evidence {
    let mut all = shape.strings.clone();
    all.merge(&shape.numbers);
    all.merge(&shape.booleans);
    all
}

/// Only a column keeps the nanoseconds of a timestamp with a zone.
fn can_store(column_type: &ColumnType, site: Site<'_>) -> bool {
    site.is_column || *column_type != ColumnType::Instant(Precision::Nanos)
}
