//! A local copy of some of a destination's rows, which sends back what has been done to it.

use std::cell::Cell;
use std::sync::Arc;

use arrow_schema::Schema;
use loadline_db::sql::{any_null, join, list};
use loadline_model::destination::{Action, ROW_ID, Read, Write};
use loadline_model::{Column, Filter, Result};
use loadline_sql::name;

use crate::form::Form;
use crate::keys;
use crate::layout::{Incoming, Layout, Values, select_list};
use crate::link::Link;
use crate::note::{Note, NotedColumn, Role};
use crate::stored::{StoredTable, passes_nothing, restored};

const IDS: &str = "temp.main._loadline_ids";

/// The stored rows that a statement may read or change.
pub enum Wanted<'a> {
    /// Those that pass a filter.
    Passing(Filter),
    /// Those that also agree in these columns with one of the `rows`, where NULL matches NULL.
    #[allow(missing_docs)]
    Matching { columns: &'a [String], rows: &'a str, filter: Filter },
}

impl Wanted<'_> {
    /// Every row.
    pub const ALL: Self = Self::Passing(Filter::EVERYTHING);
    /// No row, for a statement that only inserts.
    pub const NONE: Self = Self::Passing(Filter::Any(Vec::new()));
}

/// It has the stored table's columns and [`ROW_ID`], and starts with no rows. A row that keeps its id
/// stays the same row, and one with none is new.
pub struct WorkingCopy<'a> {
    link: &'a Link,
    stored: StoredTable<'a>,
    /// The local table.
    table: String,
    /// The id and the digests of each row as it was fetched. One that was overwritten unseen has none.
    fetched: String,
    /// The columns that are fetched and sent. The user's others stay NULL here.
    columns: Vec<NotedColumn>,
    /// A row that leaves and one that arrives with its values in these are one row, updated.
    identity: Vec<String>,
    fetched_rows: Cell<u64>,
    is_complete: Cell<bool>,
}

impl<'a> WorkingCopy<'a> {
    /// Makes the local `table`, for a write that gives values for the `written` columns.
    pub fn open(
        link: &'a Link,
        stored: StoredTable<'a>,
        table: String,
        written: &[Column],
        identity: &[String],
    ) -> Result<Self> {
        let all = stored.columns.iter().filter(|it| !it.is_generated).map(|it| &it.noted);
        let all: Vec<_> = all.collect();
        let is_used =
            |it: &&NotedColumn| it.role != Role::Extra || Column::find(written, &it.name).is_some();
        stored.create_empty(&table, &all, true)?;
        let is_stored = identity.iter().all(|column| stored.column(column).is_some());
        Ok(Self {
            link,
            table,
            fetched: format!("temp.main.{}", name(&format!("_loadline_fetched {}", stored.name))),
            columns: all.into_iter().filter(is_used).cloned().collect(),
            identity: if is_stored { identity.to_vec() } else { Vec::new() },
            fetched_rows: Cell::new(0),
            is_complete: Cell::new(!stored.has_rows),
            stored,
        })
    }

    /// The table as it was before the write.
    pub fn stored(&self) -> &StoredTable<'a> {
        &self.stored
    }

    /// Makes sure that these stored rows have been fetched. Once a column is to change its type,
    /// all must have been.
    pub fn need(&self, wanted: Wanted<'_>) -> Result<()> {
        match wanted {
            _ if self.is_complete.get() => Ok(()),
            Wanted::Passing(filter) => self.fetch(&self.read(&filter)),
            Wanted::Matching { columns, rows, filter } => self.need_matching(columns, rows, filter),
        }
    }

    /// A table with these columns of at least the stored rows that pass a filter. It is the copy, or
    /// else `narrow`, which costs less and does not show what has been done to the copy.
    pub fn look<'b>(
        &'b self,
        columns: &[&str],
        filter: &Filter,
        narrow: &'b str,
    ) -> Result<&'b str> {
        if self.is_complete.get() || columns.iter().any(|it| self.stored.column(it).is_none()) {
            return self.need(Wanted::Passing(filter.clone())).map(|()| self.table.as_str());
        }
        let is_chosen = |name: &str| columns.iter().any(|it| it.eq_ignore_ascii_case(name));
        self.stored.copy_to(narrow, is_chosen, filter).map(|()| narrow)
    }

    fn need_matching(&self, columns: &[String], rows: &str, filter: Filter) -> Result<()> {
        let session = &self.link.session;
        let key = columns.iter().filter_map(|column| Some(&self.stored.column(column)?.noted));
        let key: Vec<_> = key.filter(|it| it.form.keeps_equality(&it.column_type)).collect();
        if key.is_empty() {
            return self.need(Wanted::Passing(filter));
        }
        let names: Vec<_> = key.iter().map(|column| column.name.as_str()).collect();
        if session.exists(&format!("SELECT 1 FROM {rows} WHERE {}", any_null(&names)))? {
            let has_null = Filter::any(names.iter().map(|it| Filter::IsNull((*it).to_owned())));
            self.need(Wanted::Passing(Filter::all([has_null, filter.clone()])))?;
        }
        keys::in_pages(self.link, &key, rows, |keys| {
            let mut read = self.read(&filter);
            read.keys = Some(keys);
            self.fetch(&read)
        })
    }

    /// Puts each of the `rows` in place of the stored row with its key, of which it fetches only the id.
    /// Counts those that it finds. `None` if the stored rows are needed after all.
    pub fn overwrite(&self, key: &[String], rows: &str, columns: &[Column]) -> Result<Option<u64>> {
        let Self { link, stored, table, fetched, .. } = self;
        let is_given = |it: &NotedColumn| {
            Column::find(columns, &it.name).is_some_and(|given| given.column_type == it.column_type)
        };
        let noted = key.iter().filter_map(|column| Some(&stored.column(column)?.noted));
        let noted: Vec<_> = noted.filter(|it| it.form.keeps_equality(&it.column_type)).collect();
        if self.is_complete.get()
            || noted.len() < key.len()
            || !self.columns.iter().all(is_given)
            || link.session.exists(&format!("SELECT 1 FROM {rows} WHERE {}", any_null(key)))?
        {
            return Ok(None);
        }

        stored.create_empty(IDS, &noted, true)?;
        keys::in_pages(link, &noted, rows, |keys| {
            let mut read = stored.read(&noted, true, &Filter::EVERYTHING);
            read.keys = Some(keys);
            let select = |rows: &str| restored(&noted, &format!(", {ROW_ID}"), rows);
            let insert = format!("INSERT INTO {IDS} ({}, {ROW_ID})", list(key));
            link.fetch(&read, |rows| format!("{insert} {}", select(rows))).map(drop)
        })?;
        // A destination may give more rows than were asked for, and so give one twice.
        let found = link.session.count(&format!(
            "CREATE OR REPLACE TEMP TABLE {IDS} AS SELECT DISTINCT * FROM {IDS} SEMI JOIN {rows} USING ({})",
            list(key)
        ))?;
        let statements = match self.fetched_rows.get() {
            0 => vec![format!(
                "CREATE OR REPLACE TEMP TABLE {fetched} (_loadline_id TEXT, _loadline_content BLOB, _loadline_identity BLOB)"
            )],
            _ => [(table, ROW_ID), (fetched, "_loadline_id")]
                .map(|(local, id)| {
                    format!("DELETE FROM {local} WHERE {id} IN (SELECT {ROW_ID} FROM {IDS})")
                })
                .into(),
        };
        let names = list(&Vec::from_iter(columns.iter().map(|it| &it.name)));
        for statement in statements.into_iter().chain([
            format!("INSERT INTO {fetched} (_loadline_id) SELECT {ROW_ID} FROM {IDS}"),
            format!(
                "INSERT INTO {table} ({names}, {ROW_ID})
                 SELECT {names}, {ROW_ID} FROM {rows} LEFT JOIN {IDS} USING ({})",
                list(key)
            ),
            format!("DROP TABLE {IDS}"),
        ]) {
            link.session.run(&statement)?;
        }
        self.fetched_rows.set(self.fetched_rows.get() + found);
        Ok(Some(found))
    }

    fn read(&self, filter: &Filter) -> Read {
        self.stored.read(&Vec::from_iter(&self.columns), true, filter)
    }

    fn fetch(&self, read: &Read) -> Result<()> {
        let Self { table, fetched, .. } = self;
        let session = &self.link.session;
        if self.is_complete.get() || passes_nothing(&read.filter) {
            return Ok(());
        }
        let is_first = self.fetched_rows.get() == 0;
        let is_new = match is_first {
            true => format!("{ROW_ID} IS NOT NULL"),
            false => format!("{ROW_ID} NOT IN (SELECT _loadline_id FROM {fetched})"),
        };
        let columns = Vec::from_iter(&self.columns);
        let names: String = columns.iter().map(|column| name(&column.name) + ", ").collect();
        let added = self.link.fetch(read, |rows| {
            let id = if columns.is_empty() { ROW_ID.to_owned() } else { format!(", {ROW_ID}") };
            let rows = restored(&columns, &id, rows);
            format!("INSERT INTO {table} ({names}{ROW_ID}) {rows} WHERE {is_new}")
        })?;
        if added > 0 {
            let statement = match is_first {
                true => format!("CREATE OR REPLACE TEMP TABLE {fetched} AS"),
                false => format!("INSERT INTO {fetched}"),
            };
            session.run(&format!(
                "{statement} SELECT {ROW_ID} AS _loadline_id, {} AS _loadline_content,
                   {} AS _loadline_identity
                 FROM {table} WHERE {is_new}",
                self.content_digest(),
                self.identity_digest(),
            ))?;
        }
        self.fetched_rows.set(self.fetched_rows.get() + added);
        self.is_complete.set(read.keys.is_none() && read.filter.is_everything());
        Ok(())
    }

    /// A sort key holds every value as it is stored, but for the sign of a float's zero.
    fn content_digest(&self) -> String {
        let value = |column: &NotedColumn| {
            let own = column.column_type.to_string();
            let text = format!("CAST({} AS VARCHAR)", name(&column.name));
            // The user's column is widened only here, and that must not pass for a change.
            if column.role != Role::Made && column.column_type.is_numeric() {
                format!(r"regexp_replace({text}, '(\.\d*[1-9])0+$|\.0+$', '\1'), ")
            } else if own.contains("FLOAT") || own.contains("DOUBLE") {
                format!("{text}, ")
            } else {
                format!("{}, ", name(&column.name))
            }
        };
        digest(&self.columns.iter().map(value).collect::<String>())
    }

    fn identity_digest(&self) -> String {
        match self.identity.is_empty() {
            true => "NULL".to_owned(),
            false => digest(&join(&self.identity, "", |column| format!("{column}, "))),
        }
    }

    /// Sends the deletes, updates and inserts that make the stored table agree with the copy, whose
    /// `incoming` columns may be new or have new types. Says whether the table then has rows.
    pub fn send(&self, incoming: &Incoming<'_>) -> Result<bool> {
        let Self { link, stored, table, .. } = self;
        stored.require_partition(incoming.partition)?;
        let mut layout = Layout::choose(
            link,
            Some(stored),
            incoming,
            Values { table: Some(table), joins: !incoming.redefines },
        )?;
        let staged = layout.columns.len();
        let is_kept = |it: &&NotedColumn| Column::find(incoming.columns, &it.name).is_none();
        layout.columns.extend(self.columns.iter().filter(is_kept).cloned());
        let is_added = |it: &&NotedColumn| stored.column(&it.name).is_none();
        let added: Vec<_> = layout.columns.iter().filter(is_added).collect();
        if !layout.retyped.is_empty() {
            self.need(Wanted::ALL)?;
        }

        let mut has_written = self.fetched_rows.get() > 0 && self.send_deletes()?;
        has_written |= self.send_updates(&layout, &added)?;
        let new_rows = format!("FROM {table} WHERE {ROW_ID} IS NULL");
        let mut inserted = Vec::from_iter(&layout.columns[..staged]);
        // A new row gets the default of a column that the source lacks, unless it has inherited a value.
        for column in &layout.columns[staged..] {
            let has_value = format!("SELECT 1 {new_rows} AND {} IS NOT NULL", name(&column.name));
            inserted.extend(link.session.exists(&has_value)?.then_some(column));
        }
        let is_owed = !added.is_empty() || incoming.stage.is_some();
        if is_owed || link.session.exists(&format!("SELECT 1 {new_rows}"))? {
            let schema = layout.schema(None, inserted.iter().copied());
            let mut write = Write::new(stored.name.clone(), Action::Insert, schema);
            write.stage.clone_from(&incoming.stage);
            write.is_verbatim = incoming.is_verbatim;
            write.partition.clone_from(&stored.partition);
            link.send(&write, &format!("SELECT {} {new_rows}", select_list(inserted)))?;
            has_written = true;
        }

        let columns = stored.columns.iter().map(|column| column.noted.clone()).collect();
        let key = if has_written { incoming.key } else { &[] };
        layout.annotate(link, &stored.name, Note { columns, ..stored.note.clone() }, key)
    }

    fn send_deletes(&self) -> Result<bool> {
        let Self { link, table, fetched, .. } = self;
        let gone = format!("FROM {fetched} ANTI JOIN {table} ON _loadline_id = {ROW_ID}");
        let has_gone = || link.session.exists(&format!("SELECT 1 {gone}"));
        if !self.identity.is_empty() && has_gone()? {
            // A delete and an insert would set off the foreign keys that refer to the row.
            link.session.run(&format!(
                "UPDATE {table} SET {ROW_ID} = _loadline_id
                 FROM (SELECT _loadline_identity, min(_loadline_id) AS _loadline_id {gone}
                       GROUP BY ALL)
                 WHERE {ROW_ID} IS NULL AND {} = _loadline_identity",
                self.identity_digest()
            ))?;
        }
        if !has_gone()? {
            return Ok(false);
        }
        let schema = Arc::new(Schema::new(vec![Form::TEXT.field(ROW_ID)]));
        let write = Write::new(self.stored.name.clone(), Action::Delete, schema);
        link.send(&write, &format!("SELECT _loadline_id {gone}")).map(|()| true)
    }

    fn send_updates(&self, layout: &Layout, added: &[&NotedColumn]) -> Result<bool> {
        let Self { link, table, fetched, .. } = self;
        let mut rows = format!("FROM {table} WHERE {ROW_ID} IS NOT NULL");
        if layout.retyped.is_empty() {
            let is_filled = |it: &&NotedColumn| format!(" OR {} IS NOT NULL", name(&it.name));
            rows = format!(
                "FROM {table} JOIN (FROM {fetched}) ON {ROW_ID} = _loadline_id
                 WHERE CASE WHEN _loadline_content IS NULL THEN TRUE ELSE {} <> _loadline_content END{}",
                self.content_digest(),
                added.iter().map(is_filled).collect::<String>()
            );
            if self.fetched_rows.get() == 0 || !link.session.exists(&format!("SELECT 1 {rows}"))? {
                return Ok(false);
            }
        }
        let schema = layout.schema(Some(Form::TEXT.field(ROW_ID)), &layout.columns);
        let mut write = Write::new(self.stored.name.clone(), Action::Update, schema);
        write.retyped.clone_from(&layout.retyped);
        write.partition.clone_from(&self.stored.partition);
        let query = format!("SELECT {ROW_ID}, {} {rows}", select_list(&layout.columns));
        link.send(&write, &query).map(|()| true)
    }
}

impl Drop for WorkingCopy<'_> {
    fn drop(&mut self) {
        // After an error this fails, and the tables go with the local transaction.
        let _ = self.link.session.run(&format!("DROP TABLE IF EXISTS {}", self.table));
        if self.fetched_rows.get() > 0 {
            let _ = self.link.session.run(&format!("DROP TABLE {}", self.fetched));
        }
    }
}

/// Each of the `values` ends in a comma.
fn digest(values: &str) -> String {
    format!("unhex(sha256(create_sort_key(row({values}TRUE), 'ASC NULLS LAST')))")
}
