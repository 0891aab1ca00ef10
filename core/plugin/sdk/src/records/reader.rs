//! Reads records as batches of a layout.

use std::mem;

use arrow_array::ArrayRef;
use loadline_model::{Result, TimeZone};

use super::builder::{Builder, Context, Finished, Site};
use super::framing::{BadRecord, Fate, Records, Refusal};
use super::layout::{Layout, Node};
use super::paths::find;
use super::syntax::Parser;
use super::typing::Typing;
use crate::values;

/// A batch ends once this many NULLs have stood in for keys, which bounds its memory.
const MAX_PADDING: usize = 2 << 20;

/// Reads some records.
pub struct Reader {
    records: Records,
    layout: Layout,
    typing: Typing,
    timezone: TimeZone,
    required: Vec<String>,
    has_ended: bool,
}

/// The next records of a [`Reader`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Parsed {
    /// One for each of the layout's [fields](Layout::fields).
    pub columns: Vec<ArrayRef>,
    /// How many rows those have.
    pub rows: usize,
    /// In the order of the text.
    pub bad: Vec<BadRecord>,
    /// Whether a bad record might fit the layout of a survey that has seen it.
    pub has_misfit: bool,
    /// The zoned fields that took a value with no zone.
    pub assumed_zone: Vec<String>,
}

impl Reader {
    /// A value with no zone that enters a zoned column is taken to be in `timezone`.
    pub fn new(records: Records, layout: Layout, typing: &Typing, timezone: TimeZone) -> Self {
        Self {
            records,
            layout,
            typing: typing.clone(),
            timezone,
            required: Vec::new(),
            has_ended: false,
        }
    }

    /// Makes a record bad if it has no value at one of these dotted names.
    #[must_use]
    pub fn requiring(self, required: Vec<String>) -> Self {
        Self { required, ..self }
    }

    /// The text, in which a [`BadRecord`] has its offsets.
    pub fn text(&self) -> &[u8] {
        self.records.text()
    }

    /// The next batch, if there is one. It ends at a misfit if the reader `stops_at_misfit`.
    pub fn next_batch(&mut self, stops_at_misfit: bool) -> Result<Option<Parsed>> {
        if mem::replace(&mut self.has_ended, true) {
            return Ok(None);
        }
        let Self { records, layout, required, .. } = self;
        let (is_flat, timezone) = (layout.is_flat, self.timezone);
        let top = Site { column: "", path: "", has_columns: true, is_flat, timezone };
        let mut root = Builder::new(&Node::Struct(layout.members.clone()), top)?;
        let mut lifted = Vec::new();
        for member in &layout.lifted {
            let site = Site { column: &member.name, path: &member.name, has_columns: false, ..top };
            lifted.push((&member.name, Builder::new(&member.node, site)?));
        }

        let mut context = Context { formats: &self.typing.formats, padding: 0 };
        let mut parsed = Parsed::default();
        while let Some(fate) = records.next(|parser, text| {
            let start = parser.at();
            root.push(parser, &mut context)?;
            let value = |name: &str| find(&text[start..parser.at()], name).unwrap_or(b"null");
            for (name, builder) in &mut lifted {
                builder.push(&mut Parser::new(value(name), 0), &mut context)?;
            }
            let missing = required.iter().find(|name| value(name) == b"null");
            missing.map_or(Ok(()), |name| Err(Refusal::Bad(values::missing(name))))
        }) {
            parsed.has_misfit |= matches!(fate, Fate::Misfit(_));
            match fate {
                Fate::Taken => parsed.rows += 1,
                Fate::Bad(bad) | Fate::Misfit(bad) => {
                    root.truncate(parsed.rows);
                    for (_, builder) in &mut lifted {
                        builder.truncate(parsed.rows);
                    }
                    parsed.bad.push(bad);
                }
            }
            if context.padding > MAX_PADDING || (parsed.has_misfit && stops_at_misfit) {
                self.has_ended = false;
                break;
            }
        }

        let mut finished = Finished::default();
        root.finish_columns(parsed.rows, is_flat, &mut finished)?;
        for (_, builder) in lifted {
            builder.finish_columns(parsed.rows, false, &mut finished)?;
        }
        Ok(Some(Parsed {
            columns: finished.columns,
            assumed_zone: finished.assumed_zone,
            ..parsed
        }))
    }
}
