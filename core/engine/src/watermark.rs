//! Moves a watermark up to the greatest cursor that does not lie in the future.

use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta, Utc};
use loadline_model::Comparison::{Greater, LessOrEqual};
use loadline_model::{Column, ColumnType, Filter, Result, TimeZone, Value, same_name};
use loadline_plan::SyncMode;
use loadline_state::Watermark;

use crate::Staged;
use crate::load::Attempt;

/// Clocks differ, so a value only this far ahead gets no warning.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

/// The moment at which a load began, as a cursor's values would spell it.
#[derive(Clone, Copy)]
pub(crate) struct Present {
    pub(crate) now: DateTime<Utc>,
    pub(crate) zone: TimeZone,
}

impl Present {
    /// The greatest value of that type that is not in the future.
    fn limit(self, column_type: &ColumnType) -> Option<Value> {
        let now = self.now.trunc_subsecs(6);
        let local = self.local();
        match column_type {
            ColumnType::Instant(_) => Some(Value::Instant(now.naive_utc())),
            ColumnType::Timestamp(_) => Some(Value::Timestamp(local)),
            ColumnType::Date => Some(Value::Date(local.date())),
            // Infinity and NaN sort above every number, and would block them all.
            ColumnType::Float | ColumnType::Double => Some(Value::Float(f64::MAX)),
            _ => None,
        }
    }

    /// Passes the rows whose cursor is not in the future.
    pub(crate) fn is_past(self, cursor: &[Column]) -> Filter {
        let term = |column: &Column| {
            Some(Filter::compare(&column.name, LessOrEqual, self.limit(&column.column_type)?))
        };
        Filter::all(cursor.iter().filter_map(term))
    }

    /// A load's watermarks after its staged rows. A `watermark` array keeps one for each column.
    pub(crate) fn advance_all(
        self,
        attempt: &Attempt<'_>,
        cursor: &[Column],
        staged: &dyn Staged,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Watermark>> {
        let (settings, earlier) = (&attempt.job.load.source.settings, attempt.start.watermarks());
        if settings.sync_mode != SyncMode::Incremental
            || attempt.job.options.backfill.is_some()
            || cursor.is_empty()
        {
            return Ok(Vec::new());
        }
        warnings.extend(self.warnings(cursor, staged)?);
        let (width, mut watermarks) =
            (if settings.watermark.is_some() { 1 } else { cursor.len() }, Vec::new());
        for (index, tuple) in cursor.chunks(width).enumerate() {
            watermarks.extend(self.advance(
                earlier.chunks(width).nth(index).unwrap_or_default(),
                tuple,
                staged,
            )?);
        }
        let ordering = settings.ordering_columns();
        let compared = watermarks.iter().filter(|watermark| {
            ordering.iter().any(|name| same_name(name, &watermark.column.name))
        });
        warnings.extend(compared.filter_map(|watermark| doubtful_text(watermark, earlier)));
        Ok(watermarks)
    }

    /// The time on the wall clock of the source's zone.
    pub(crate) fn local(self) -> NaiveDateTime {
        self.now.trunc_subsecs(6).with_timezone(&self.zone).naive_local()
    }

    /// One tuple's watermarks after the staged rows. They never go down.
    pub(crate) fn advance(
        self,
        earlier: &[Watermark],
        cursor: &[Column],
        staged: &dyn Staged,
    ) -> Result<Vec<Watermark>> {
        let parse =
            |(text, column): (String, &Column)| Value::parse(&text, &column.column_type).ok();
        let texts = staged.greatest(cursor, &self.is_past(cursor))?;
        // What does not parse, such as `-infinity`, lies below any watermark.
        let greatest = texts
            .and_then(|texts| texts.into_iter().zip(cursor).map(parse).collect::<Option<Vec<_>>>());
        let old = Watermark::tuple(earlier);
        if old.is_some() && greatest <= old {
            return Ok(earlier.to_vec());
        }
        let mut values = greatest.into_iter().flatten();
        Ok(cursor
            .iter()
            .map(|column| Watermark { column: column.clone(), value: values.next() })
            .collect())
    }

    /// A warning for each cursor column that has values well in the future.
    fn warnings(self, cursor: &[Column], staged: &dyn Staged) -> Result<Vec<String>> {
        let tolerant = Self { now: self.now + CLOCK_SKEW, ..self };
        let mut warnings = Vec::new();
        for column in cursor {
            let Some(limit) = tolerant.limit(&column.column_type) else { continue };
            let is_ahead = Filter::compare(&column.name, Greater, limit);
            if let Some(value) = staged.greatest(std::slice::from_ref(column), &is_ahead)? {
                warnings.push(format!(
                    "`{}` holds {}, which is infinite or lies in the future: such rows are loaded, \
                     but do not move the watermark; if they are local times, set `timezone` (now \
                     {})",
                    column.name,
                    value.concat(),
                    self.zone
                ));
            }
        }
        Ok(warnings)
    }
}

/// A warning for a text watermark that bytewise order would put above the rows to come.
fn doubtful_text(watermark: &Watermark, earlier: &[Watermark]) -> Option<String> {
    const NOTHING: &[&str] = &["null", "none", "na", "n/a", "#n/a", "nan", "\\n"];
    let (Some(Value::Text(text)), name) = (&watermark.value, &watermark.column.name) else {
        return None;
    };
    let remedy = if NOTHING.contains(&text.trim().to_ascii_lowercase().as_str()) {
        "if that means no value, list it in `null_values`"
    } else if text.bytes().all(|byte| byte.is_ascii_digit()) && Watermark::tuple(earlier).is_none()
    {
        "if its values vary in length, declare it a number in `columns`"
    } else {
        return None;
    };
    Some(format!(
        "the cursor `{name}` is text and compares bytewise, now from `{text}`; {remedy}, and use \
         --full-refresh"
    ))
}
