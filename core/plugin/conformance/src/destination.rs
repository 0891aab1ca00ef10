//! The checks of a destination. Each begins by replacing one table of its own.

use std::sync::Arc;
use std::thread;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use loadline_model::destination::{
    Action, CommitOutcome, Destination, Feature, Kind, ROW_ID, Read, Transaction, Write,
};
use loadline_model::{
    Cancellation, Comparison, Connector, Error, Filter, Result, TableName, Value, holds_login,
};

use crate::check::{Check, require};
use crate::samples::{lines, numbered, of_kind, texts};

pub(crate) const ALL: &[Check<Store>] = &[
    ("identity", "it names itself alike each time, with no secret", identity),
    ("rename", "if it has that feature, a table takes another name or goes, at the commit", rename),
    ("types", "every kind that it holds comes back exactly", types),
    ("changes", "rows are inserted, updated and deleted by id, and columns change", changes),
    ("lookups", "a read by keys or by a filter drops no row", lookups),
    ("atomicity", "rows and notes appear together, at the commit or never", atomicity),
    ("snapshot", "a reader sees one moment", snapshot),
    ("race", "of racing transactions, none undoes another", race),
    ("doubt", "a transaction that follows an unanswered commit knows its outcome", doubt),
    ("stage", "staged rows appear once, and only when a write names them", stage),
];

const RACERS: usize = 4;
const TURNS: usize = 5;

pub(crate) struct Store {
    pub(crate) connector: Arc<dyn Connector>,
    pub(crate) location: String,
}

fn table() -> Result<TableName> {
    TableName::new(None, "loadline_check")
}

/// A transaction on that table.
struct Session(Box<dyn Transaction>);

impl Store {
    /// A new one each time, as another run would have.
    fn open(&self) -> Result<Box<dyn Destination>> {
        self.connector.destination(&self.location)
    }

    fn writer(&self) -> Result<Session> {
        Ok(Session(self.open()?.begin(&[table()?], Cancellation::default())?))
    }

    fn reader(&self) -> Result<Session> {
        Ok(Session(self.open()?.begin(&[], Cancellation::default())?))
    }

    /// Commits a table of just these rows and columns.
    fn reset(&self, rows: &RecordBatch) -> Result<()> {
        let mut session = self.writer()?;
        let mut write = Write::new(table()?, Action::Replace, rows.schema());
        let stored = session.columns()?.into_iter();
        (write.retyped, write.dropped) = stored.partition(|it| rows.column_by_name(it).is_some());
        session.0.write(&write, &mut [Ok(rows.clone())].into_iter())?;
        session.0.annotate(&table()?, "first", &[])?;
        session.commit()
    }

    /// Fails unless the table has just these rows.
    fn require_rows(&self, rows: &RecordBatch, when: &str) -> Result<()> {
        self.reader()?.require_rows(rows, when)
    }
}

impl Session {
    fn columns(&mut self) -> Result<Vec<String>> {
        let found = self.0.describe(&table()?)?;
        Ok(found.iter().flat_map(|it| it.schema.fields()).map(|it| it.name().clone()).collect())
    }

    fn note(&mut self) -> Result<Option<String>> {
        Ok(self.0.describe(&table()?)?.and_then(|table| table.note))
    }

    fn write(&mut self, action: Action, rows: RecordBatch) -> Result<()> {
        self.0.write(&Write::new(table()?, action, rows.schema()), &mut [Ok(rows)].into_iter())
    }

    fn read(&mut self, read: &Read) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        self.0.read(read, &mut |batch| {
            batches.push(batch);
            Ok(())
        })?;
        Ok(batches)
    }

    /// Each row's id and its text in one column, in the order of the texts.
    fn ids_by(&mut self, column: &str) -> Result<(Vec<String>, Vec<String>)> {
        let schema = texts(&[(ROW_ID, Vec::new()), (column, Vec::new())])?.schema();
        let mut pairs = Vec::new();
        for batch in self.read(&Read::new(table()?, schema))? {
            let [ids, values] =
                [0, 1].map(|place| batch.column(place).as_string::<i32>().iter().flatten());
            pairs.extend(ids.map(str::to_owned).zip(values.map(str::to_owned)));
        }
        pairs.sort_by(|a, b| a.1.cmp(&b.1));
        Ok(pairs.into_iter().unzip())
    }

    fn require_rows(&mut self, rows: &RecordBatch, when: &str) -> Result<()> {
        let found = lines(&self.read(&Read::new(table()?, rows.schema()))?)?;
        let expected = lines(std::slice::from_ref(rows))?;
        let pairs = found.iter().zip(&expected);
        let example = pairs.clone().find(|(found, expected)| found != expected);
        let example =
            example.map(|(found, expected)| format!(": ({found:.80}) for ({expected:.80})"));
        let fault = format!(
            "{when}, it has {} rows for {}{}",
            found.len(),
            expected.len(),
            example.unwrap_or_default()
        );
        require(found == expected, fault)
    }

    fn commit(self) -> Result<()> {
        let outcome = self.0.commit()?;
        require(matches!(outcome, CommitOutcome::Done), format!("a commit ended as {outcome:?}"))
    }
}

fn identity(store: &Store) -> Result<()> {
    let identity = store.open()?.identity()?;
    require(
        identity == store.open()?.identity()?,
        "its identity differs from one run to the next",
    )?;
    require(!holds_login(&identity), "its identity holds a login, and is stored")
}

fn types(store: &Store) -> Result<()> {
    for kind in store.open()?.holds()?.into_iter().map(Some).chain([None]) {
        for rows in of_kind(kind)? {
            let when = format!("after a write of {}", rows.schema().field(0).data_type());
            store.reset(&rows).map_err(|error| error.context(&when))?;
            store.require_rows(&rows, &when)?;
        }
    }
    Ok(())
}

fn changes(store: &Store) -> Result<()> {
    let list = |words: &str| words.split(' ').map(str::to_owned).collect::<Vec<_>>();
    // The twins can be told apart only by their ids.
    store.reset(&texts(&[("id", list("a a b c")), ("v", list("1 1 2 3"))])?)?;
    let mut session = store.writer()?;
    let (ids, _) = session.ids_by("id")?;
    require(ids.len() == 4, "a read with ids does not give each row once")?;
    session.write(Action::Delete, texts(&[(ROW_ID, ids[..1].to_vec())])?)?;
    session
        .write(Action::Update, texts(&[(ROW_ID, ids[1..].to_vec()), ("New", list("x y z"))])?)?;
    session.write(
        Action::Insert,
        texts(&[("NEW", list("w")), ("v", list("4")), ("id", list("d"))])?,
    )?;
    let mut columns =
        vec![("id", list("a b c d")), ("v", list("1 2 3 4")), ("New", list("x y z w"))];
    session.require_rows(&texts(&columns)?, "within the transaction")?;
    session.commit()?;
    store.require_rows(&texts(&columns)?, "after the commit")?;

    if store.open()?.holds()?.contains(&Kind::Int64) {
        store.reset(&of_kind(Some(Kind::Int64))?[0].slice(0, 2))?;
        let mut session = store.writer()?;
        columns = vec![(ROW_ID, session.ids_by("v")?.0), ("v", list("007 x"))];
        let mut write = Write::new(table()?, Action::Update, texts(&columns)?.schema());
        write.retyped = list("v");
        session.0.write(&write, &mut [texts(&columns)].into_iter())?;
        session.require_rows(&texts(&columns[1..])?, "after an update that retypes")?;
        session.commit()?;
    }
    store.reset(&texts(&[("other", Vec::new())])?)?;
    let mut session = store.reader()?;
    require(
        session.columns()? == ["other"],
        "a replacement has not dropped the columns that it names",
    )?;
    require(
        session.0.describe(&table()?)?.is_some_and(|it| !it.has_rows),
        "an empty table has rows",
    )?;
    require(session.0.tables()?.contains(&table()?), "it does not list a table that it has")
}

fn lookups(store: &Store) -> Result<()> {
    store.reset(&numbered(0..5000, "a")?)?;
    let mut session = store.writer()?;
    session.write(Action::Insert, numbered(10..12, "b")?)?;
    let all = Read::new(table()?, numbered(0..0, "")?.schema());
    let mut require_among = |read: &Read, expected: &[RecordBatch], how: &str| {
        let found = lines(&session.read(read)?)?;
        let copies = |row| found.iter().filter(|it| **it == row).count();
        let missed = lines(expected)?.into_iter().find(|row| copies(row.clone()) != 1);
        require(
            missed.is_none(),
            format!("{how}, the row ({}) did not come once", missed.unwrap_or_default()),
        )
    };
    let mut read = all.clone();
    read.keys = Some(numbered(9..3000, "")?.project(&[0])?);
    require_among(&read, &[numbered(9..3000, "a")?, numbered(10..12, "b")?], "by a key")?;
    read.keys = Some(numbered(11..13, "b")?);
    require_among(&read, &[numbered(11..12, "b")?], "by a key of two columns")?;
    // Text is compared by its bytes, so `a` comes after `B`.
    let mut read = all;
    let compare = |column, comparison, text: &str| {
        Filter::compare(column, comparison, Value::Text(text.into()))
    };
    read.filter = Filter::all([
        compare("v", Comparison::Greater, "B"),
        compare("id", Comparison::Equal, "k10"),
    ]);
    require_among(&read, &[numbered(10..11, "a")?, numbered(10..11, "b")?], "by a filter")
}

fn atomicity(store: &Store) -> Result<()> {
    let (before, after) = (numbered(0..3, "a")?, numbered(0..5000, "b")?);
    let own = TableName::reserved("loadline_check");
    store.reset(&before)?;
    let change = || {
        let mut session = store.writer()?;
        session.write(Action::Replace, after.clone())?;
        session.0.annotate(&table()?, "it's \"second\"", &["id".to_owned()])?;
        Ok::<_, Error>(session)
    };
    let is_unchanged = |when| {
        store.require_rows(&before, when)?;
        require(
            store.reader()?.note()?.as_deref() == Some("first"),
            format!("{when}, the note differs"),
        )
    };

    let mut session = change()?;
    session.0.write(
        &Write::new(own.clone(), Action::Insert, after.schema()),
        &mut [Ok(after.clone())].into_iter(),
    )?;
    is_unchanged("before the commit")?;
    drop(session);
    is_unchanged("after a transaction was dropped")?;
    require(store.reader()?.0.describe(&own)?.is_none(), "a dropped transaction has left a table")?;

    let mut session = store.writer()?;
    let mut failing = [Ok(after.clone()), Err(Error::data("no more"))].into_iter();
    let written =
        session.0.write(&Write::new(table()?, Action::Insert, after.schema()), &mut failing);
    require(written.is_err(), "a write has taken an error for the end of its rows")?;
    drop(session);
    is_unchanged("after a write failed")?;

    change()?.commit()?;
    store.require_rows(&after, "after the commit")?;
    require(store.reader()?.note()?.as_deref() == Some("it's \"second\""), "the note was not kept")
}

fn snapshot(store: &Store) -> Result<()> {
    let before = numbered(0..3, "a")?;
    store.reset(&before)?;
    let mut reader = store.reader()?;
    reader.require_rows(&before, "at first")?;
    let mut writer = store.writer()?;
    writer.write(Action::Replace, numbered(0..4, "b")?)?;
    writer.commit()?;
    reader.require_rows(&before, "for a reader that began before a commit")
}

/// Each transaction adds the row that follows those which it has found.
fn add_next(session: &mut Session) -> Result<()> {
    let count = session.ids_by("id")?.0.len() as i64;
    session.write(Action::Insert, numbered(count..count + 1, "a")?)
}

fn race(store: &Store) -> Result<()> {
    store.reset(&numbered(0..0, "a")?)?;
    let take_turns = || {
        let mut turns = 0;
        while turns < TURNS {
            let mut session = store.writer()?;
            add_next(&mut session)?;
            match session.0.commit()? {
                CommitOutcome::Done => turns += 1,
                CommitOutcome::Conflict => {}
                CommitOutcome::Unknown(error) => return Err(error),
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let racers = [(); RACERS].map(|()| scope.spawn(take_turns));
        racers
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|_| require(false, "it panicked")))
    })?;
    store.require_rows(&numbered(0..(RACERS * TURNS) as i64, "a")?, "after a race")
}

/// A commit is still on its way when the next transaction looks. Either that sees it, or only one of
/// the two can take effect.
fn doubt(store: &Store) -> Result<()> {
    store.reset(&numbered(0..0, "a")?)?;
    let mut first = store.writer()?;
    add_next(&mut first)?;
    let outcomes = thread::scope(|scope| {
        let second = scope.spawn(|| {
            let mut second = store.writer()?;
            add_next(&mut second)?;
            second.0.commit()
        });
        thread::sleep(std::time::Duration::from_millis(300));
        [first.0.commit(), second.join().unwrap_or_else(|_| Err(Error::internal("it panicked")))]
    });
    let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
    let done = outcomes.iter().filter(|outcome| matches!(outcome, CommitOutcome::Done)).count();
    require(done > 0, "neither of two commits took effect")?;
    store.require_rows(&numbered(0..done as i64, "a")?, "after a late commit")
}

fn stage(store: &Store) -> Result<()> {
    let (before, after) = (numbered(0..3, "a")?, numbered(0..6000, "b")?);
    store.reset(&before)?;
    let destination = store.open()?;
    let Some(stage) = destination.stage(&table()?, after.schema(), Cancellation::default())? else {
        return Ok(());
    };
    thread::scope(|scope| {
        let fill = |start| stage.write(after.slice(start, 2000));
        let threads = [0, 2000, 4000].map(|start| scope.spawn(move || fill(start)));
        threads
            .into_iter()
            .try_for_each(|it| it.join().unwrap_or_else(|_| require(false, "it panicked")))
    })?;
    let mut write = Write::new(table()?, Action::Replace, after.schema());
    write.stage = Some(stage.finish()?);
    store.require_rows(&before, "while rows are staged")?;
    let mut session = Session(destination.begin(&[table()?], Cancellation::default())?);
    session.0.write(&write, &mut std::iter::empty())?;
    // The host lets go of a stage before it commits.
    drop(stage);
    session.commit()?;
    store.require_rows(&after, "after a stage was published")
}

fn rename(store: &Store) -> Result<()> {
    let (destination, rows) = (store.open()?, numbered(0..3, "a")?);
    let features = destination.features()?;
    if !features.contains(&Feature::Rename) {
        return Ok(());
    }
    let (own, other) = (table()?, TableName::new(None, "loadline_check_renamed")?);
    let renamed = |from: &TableName, to: &TableName| -> Result<Session> {
        let named = if features.contains(&Feature::CommitPerTable) { 1 } else { 2 };
        let tables = [to.clone(), from.clone()];
        let mut session = Session(destination.begin(&tables[..named], Cancellation::default())?);
        session.0.rename(from, to)?;
        session.0.annotate(to, "renamed", &[]).map(|()| session)
    };
    store.reset(&rows)?;
    drop(renamed(&own, &other)?);
    store.require_rows(&rows, "after a rename that was undone")?;
    renamed(&own, &other)?.commit()?;
    require(store.reader()?.columns()?.is_empty(), "a table has kept its old name")?;
    renamed(&other, &own)?.commit()?;
    store.require_rows(&rows, "after two renames")?;

    let mut session = store.writer()?;
    session.0.remove(&own)?;
    session.commit()?;
    require(store.reader()?.columns()?.is_empty(), "a table that was removed is still there")
}
