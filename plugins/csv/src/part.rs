//! One file of a scan: which of its blocks to read, and what to remember of them.

use std::time::SystemTime;

use loadline_sdk::files::{Block, Growth, RowsDue, Wanted};
use loadline_sdk::{Error, Item, Result, ScanRequest};

use crate::notes::Notes;
use crate::options::Options;
use crate::table::header::Header;
use crate::table::index::{Basis, Entry, Index};
use crate::table::tail::{self, Tail, Wait};
use crate::table::{Finder, Table};

pub(crate) struct Part {
    pub(crate) item: Item,
    pub(crate) path: String,
    pub(crate) header: Header,
    /// For each of the file's columns, its place in the scan's, if it is wanted.
    /// The header's spare fields have none, unless a row fills them.
    pub(crate) slots: Vec<Option<usize>>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) due: RowsDue,
    earlier: Option<Index>,
    stamp: (u64, SystemTime),
}

impl Part {
    /// `None` if the file has no header. `is_listed` says that the host's ledger chose it.
    pub(crate) fn open(
        item: &Item,
        is_listed: bool,
        options: &Options,
        request: &ScanRequest,
        notes: &Notes,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let path = options.files.path_of(&item.id);
        let (file, tail) = tail::open_settled(&path, options, &request.cancellation)?;
        if tail == Tail::Moving && !request.incremental {
            return Err(file.rewritten());
        }
        let earlier = item.position.as_ref().and_then(Index::from_position);
        let noted = notes.reading_of(&item.id);
        let finder = Finder::new(&file, options, notes.rules, earlier.as_ref(), noted)?;
        let Some(Table { header, mut blocks }) = finder.find(&request.cancellation)? else {
            let message = format!("`{path}` is empty: it has no header");
            warnings.push(message.clone());
            return if request.incremental {
                Ok(None)
            } else {
                Err(Error::data(message).hint("check that the export finished"))
            };
        };

        // A file that had no rows has only grown, whatever its header was.
        let same_header = earlier
            .as_ref()
            .filter(|index| index.basis.header == header.fingerprint || index.entries.is_empty());
        let grown_from = |blocks: &[Block]| match same_header {
            Some(index) if index.is_prefix_of(&file, blocks)? => Ok(Some(index.end())),
            _ => Ok::<_, Error>(None),
        };
        let mut item = item.clone();
        // A line that has been loaded stays so, even if the file is touched.
        if request.incremental
            && tail != Tail::Ended
            && grown_from(&blocks)? != Some(file.length)
            && let Some(wait) =
                tail::hold_back(&file, &header, tail, &mut blocks, options, request)?
        {
            warnings.push(format!(
                "the last line of `{path}` looks unfinished, so it waits for a later run"
            ));
            if wait == Wait::ForStillness {
                // The host then offers the file again, though it has not changed.
                item.version.push_str("-unfinished");
            }
        }
        let grown_from = grown_from(&blocks)?;
        // What was guessed of a file that has only grown has been said before.
        if grown_from.is_none_or(|end| end == 0) {
            warnings.extend(header.warnings.clone());
        }
        let was_continued = grown_from.map_or(Ok(false), |end| tail::was_continued(&file, end))?;
        if let Some(end) = grown_from.filter(|_| was_continued) {
            warnings.push(format!(
                "line {} of `{path}` was loaded before it was finished, and the target may still \
                 hold that part of it",
                file.line_at(end)?
            ));
        }

        let growth = match grown_from {
            Some(end) if was_continued => Growth::Continued { line: file.line_start(end)?, end },
            Some(end) => Growth::From(end),
            None => Growth::Unknown,
        };
        let due = options.files.rows_due(&item, is_listed, growth, request, warnings);
        Ok(Some(Self {
            item,
            path,
            header,
            slots: Vec::new(),
            blocks,
            due,
            earlier,
            stamp: file.stamp(),
        }))
    }

    /// How many of the header's fields some row fills, or at least its columns.
    pub(crate) fn filled_width(&self, options: &Options, request: &ScanRequest) -> Result<usize> {
        let (mut width, fields) = (self.slots.len(), self.header.names.len());
        for block in &self.blocks {
            if width == fields {
                break;
            }
            request.cancellation.check()?;
            let bytes = block.read(&options.texts.open(&self.path)?)?;
            let mut records = self.header.dialect().records(&bytes);
            while let Some(row) = records.next() {
                let is_filled = |index: &usize| !row.fields[*index].trim_ascii().is_empty();
                if row.fields.len() <= fields {
                    width = (width..row.fields.len()).rfind(is_filled).map_or(width, |it| it + 1);
                }
            }
        }
        Ok(width)
    }

    /// The entry that a block keeps if it need not be read.
    pub(crate) fn skipped(
        &self,
        block: Block,
        basis: &Basis,
        request: &ScanRequest,
    ) -> Option<Entry> {
        let known = self
            .earlier
            .as_ref()
            .filter(|index| index.basis == *basis)
            .and_then(|index| Some((index, index.entry(block)?)));
        match self.due.wanted {
            Wanted::Filtered => known
                .filter(|(index, entry)| !index.may_match(entry, &request.filter))
                .map(|(_, entry)| entry.clone()),
            Wanted::From(offset) => (block.range().end <= offset).then(|| {
                known.map_or(Entry { block, bounds: Vec::new() }, |(_, entry)| entry.clone())
            }),
            Wanted::Nothing => None,
        }
    }

    pub(crate) fn require_unchanged(&self, options: &Options, request: &ScanRequest) -> Result<()> {
        options.texts.open(&self.path)?.require_unchanged(
            self.stamp,
            &self.blocks,
            &request.cancellation,
        )
    }

    pub(crate) fn has_shrunk(&self, now: &Index) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| earlier.lost_rows_by(now))
    }
}
