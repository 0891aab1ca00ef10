//! Gives staged values the types and spellings in which the destination's columns will give them back.
//!
//! A user's `jsonb` column returns `{"a":1}` as `{"a": 1}`. Left alone, a row that is read again would
//! differ from its stored copy, and an append would add it a second time.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::Schema;
use loadline_db::sql::unnested;
use loadline_model::{Column, ColumnType, Json, Result, require_schema};
use loadline_sql::name;
use serde_json::json;

use crate::form::{Form, is_nested};
use crate::layout::Incoming;
use crate::link::Link;
use crate::note::Role;
use crate::stored::{StoredColumn, StoredTable};

const DISTINCT: &str = "temp.main._loadline_distinct";
const SPELLINGS: &str = "temp.main._loadline_spellings";
const VALUES_PER_CALL: u64 = 10_000;

/// Rewrites the local table `rows`, and gives its columns afterwards.
pub fn respell(
    link: &Link,
    stored: &StoredTable<'_>,
    rows: &str,
    incoming: &Incoming<'_>,
) -> Result<Vec<Column>> {
    let mut columns = incoming.columns.to_vec();
    for column in &mut columns {
        let Some(target) = stored.column(&column.name) else { continue };
        let staged = Staged { link, stored, rows, target };
        if target.noted.role != Role::Made {
            staged.fit_users_type(column)?;
        } else if incoming.source_type(&column.name).is_none() {
            // A source's own type would give values that are spelled so already.
            let is_text =
                [&column.column_type, &target.noted.column_type] == [&ColumnType::Text; 2];
            if target.respells && is_text {
                staged.respell()?;
            }
        }
    }
    Ok(columns)
}

/// One column of the local table `rows`, and the stored column that it is bound for.
struct Staged<'a> {
    link: &'a Link,
    stored: &'a StoredTable<'a>,
    rows: &'a str,
    target: &'a StoredColumn,
}

impl Staged<'_> {
    /// The user's column keeps its type, so values of another kind are converted to it, if that is
    /// exact. Those that are left must widen it, which the destination refuses.
    fn fit_users_type(&self, column: &mut Column) -> Result<()> {
        use ColumnType::{Decimal, Double, Float, Null, Text};
        let StoredColumn { noted, described, respells, .. } = self.target;
        let (value, own) = (name(&column.name), &noted.column_type);
        let is_json = matches!(described, Form::JsonText | Form::JsonValue);
        match (&column.column_type, own) {
            (Null | Text, _) => {}
            (given, Text) if is_json && is_nested(given) => {
                self.retype(column, &Text, &format!("to_json({value})"))?
            }
            (_, Text) => self.retype(column, &Text, &value)?,
            // The float that prints as 0.1 is what the user means by 0.1.
            (given @ (Double | Decimal { .. }), Float) => {
                let float = format!("TRY_CAST(CAST({value} AS VARCHAR) AS FLOAT)");
                let differs = format!(
                    "TRY_CAST(CAST({float} AS VARCHAR) AS {given}) IS DISTINCT FROM {value}"
                );
                if !self
                    .link
                    .exists_anywhere(&format!("SELECT 1 FROM {} WHERE {differs}", self.rows))?
                {
                    self.retype(column, &Float, &float)?;
                }
            }
            _ => {}
        }
        // DuckDB reads the destination's own spelling of these types exactly.
        let is_scalar = !matches!(own, Null | ColumnType::Other(_)) || own.to_string() == "UUID";
        if column.column_type == Text && *respells && is_scalar {
            self.respell()?;
            if *described != Form::Number {
                self.retype(column, own, &value)?;
            }
        }
        Ok(())
    }

    fn retype(&self, column: &mut Column, to: &ColumnType, values: &str) -> Result<()> {
        if column.column_type != *to {
            let (rows, own) = (self.rows, name(&column.name));
            self.link
                .session
                .run(&format!("ALTER TABLE {rows} ALTER {own} TYPE {to} USING {values}"))?;
            column.column_type = to.clone();
        }
        Ok(())
    }

    fn respell(&self) -> Result<()> {
        let (Self { link, stored, rows, .. }, column) = (self, &self.target.noted.name);
        let (session, quoted) = (&link.session, name(column));
        let count = session.count(&format!(
            "CREATE OR REPLACE TEMP TABLE {DISTINCT} AS
         SELECT given, (row_number() OVER () - 1) // {VALUES_PER_CALL} AS page
         FROM (SELECT DISTINCT {quoted} AS given FROM {rows} WHERE {quoted} IS NOT NULL)"
        ))?;
        session
            .run(&format!("CREATE OR REPLACE TEMP TABLE {SPELLINGS} (given TEXT, stored TEXT)"))?;
        let schema = Arc::new(Schema::new(vec![Form::TEXT.field(column)]));
        for page in 0..count.div_ceil(VALUES_PER_CALL) {
            let query = format!("SELECT given FROM {DISTINCT} WHERE page = {page}");
            let batches: Vec<_> = link.stream(&query, &schema, |it| it.collect())?;
            let given = arrow_select::concat::concat_batches(&schema, &batches)?;
            let spelled = link.tell(|it| it.respell(&stored.name, given.clone()))?;
            require_schema(&spelled, &schema)?;
            let [given, spelled] =
                [&given, &spelled].map(|batch| batch.column(0).as_string::<i32>());
            let changed = given.iter().zip(spelled).filter(|(given, spelled)| given != spelled);
            let changed: Json =
                changed.map(|(given, it)| json!({"given": given, "stored": it})).collect();
            let sql = format!("INSERT INTO {SPELLINGS} FROM {}", unnested(&["given", "stored"]));
            session.run_with(&sql, &[&changed.to_string()])?;
        }
        session.run(&format!(
            "UPDATE {rows} t SET {quoted} = s.stored FROM {SPELLINGS} s WHERE t.{quoted} = s.given"
        ))?;
        [DISTINCT, SPELLINGS]
            .iter()
            .try_for_each(|it| session.run(&format!("DROP TABLE {it}")).map(drop))
    }
}
