//! Moves the watermarks up to the greatest staged cursor.

use loadline_model::{Value, same_name};
use loadline_state::Watermark;

use crate::load::resume::start::Start;
use crate::load::stage::cursors::Greatest;

/// The watermarks after the staged rows. They never go down.
pub(super) fn advance(earlier: &[Watermark], staged: &[Greatest]) -> Vec<Watermark> {
    let mut watermarks = Vec::new();
    for Greatest { columns, values } in staged {
        let first = watermarks.len();
        let stored = earlier.get(first..first + columns.len()).unwrap_or_default();
        let stored_values = Watermark::tuple(stored);
        if stored_values.is_some() && *values <= stored_values {
            watermarks.extend_from_slice(stored);
            continue;
        }
        let mut values = values.iter().flatten().cloned();
        let moved = columns.iter().map(|it| Watermark { column: it.clone(), value: values.next() });
        watermarks.extend(moved);
    }
    watermarks
}

/// Warns of each text watermark that bytewise order may put above the rows to come.
pub(super) fn text_warnings(start: &Start<'_>, watermarks: &[Watermark]) -> Vec<String> {
    let ordering = start.settings().ordering_columns();
    let is_compared = |watermark: &&Watermark| {
        ordering.iter().any(|name| same_name(name, &watermark.column.name))
    };
    let compared = watermarks.iter().filter(is_compared);
    compared.filter_map(|watermark| text_warning(watermark, start.watermarks())).collect()
}

fn text_warning(watermark: &Watermark, earlier: &[Watermark]) -> Option<String> {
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
