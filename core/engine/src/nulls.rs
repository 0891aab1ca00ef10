//! Applies `null_cursor` to the staged rows.

use loadline_model::{Error, Result};
use loadline_plan::{Load, NullCursor, SyncMode};

use crate::{Staged, window};

/// Gives the number of rows skipped.
pub(crate) fn handle(
    load: &Load,
    staged: &mut dyn Staged,
    warnings: &mut Vec<String>,
) -> Result<u64> {
    let (source, lacks_cursor) = (&load.source, window::lacks_cursor(&load.source.settings));
    match source.settings.null_cursor {
        NullCursor::Skip if source.settings.sync_mode == SyncMode::Incremental => {
            let rows = staged.discard(&lacks_cursor)?;
            warnings.extend((rows > 0).then(|| {
                format!("rows skipped because {lacks_cursor}: {rows}; see `null_cursor`")
            }));
            Ok(rows)
        }
        NullCursor::Fail => match staged.count(&lacks_cursor)? {
            0 => Ok(0),
            rows => {
                Err(Error::data(format!("rows of `{}` where {lacks_cursor}: {rows}", source.name))
                    .at(source.origin.of("null_cursor"))
                    .hint("give them a value, or set `null_cursor` to `include` or `skip`"))
            }
        },
        NullCursor::Include | NullCursor::Skip => Ok(0),
    }
}
