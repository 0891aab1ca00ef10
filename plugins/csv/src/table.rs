//! Finds the table in a file: its header and its blocks, in the first way of quoting that works.

pub(crate) mod blocks;
pub(crate) mod head;
pub(crate) mod header;
pub(crate) mod index;
mod layout;
pub(crate) mod tail;

use loadline_sdk::files::{Block, TextFile};
use loadline_sdk::{Cancellation, Error, ErrorKind, Result};
use memchr::memmem;

use self::head::Head;
use self::header::Header;
use self::index::Index;
use self::layout::Guide;
use crate::documents;
use crate::notes::Reading;
use crate::options::Options;
use crate::rules::Rules;
use crate::syntax::dialect::{Delimiter, Quoting};
use crate::syntax::quotes;

pub(crate) struct Table {
    pub(crate) header: Header,
    pub(crate) blocks: Vec<Block>,
}

/// A file, and what is known of it from earlier runs.
pub(crate) struct Finder<'a> {
    file: &'a TextFile,
    options: &'a Options,
    earlier: Option<&'a Index>,
    head: Head,
    guide: Guide,
}

impl<'a> Finder<'a> {
    /// `noted` is the file's reading in the stream's notes, which outlive its index.
    pub(crate) fn new(
        file: &'a TextFile,
        options: &'a Options,
        rules: Rules,
        earlier: Option<&'a Index>,
        noted: Option<Reading>,
    ) -> Result<Self> {
        let head = Head::read(file, options)?;
        let parameters = options.layout_hash()?;
        let first_block = earlier.and_then(|index| Some(index.entries.first()?.block));
        let (rules, kept) = match earlier.filter(|_| first_block.is_some()) {
            // An index with no reading was made under the first rules.
            Some(Index { reading: None, .. }) => (Rules::First, None),
            Some(index) => (rules, index.reading),
            None => (rules, noted),
        };
        let kept = kept.filter(|kept| kept.parameters == parameters);
        let guide = Guide {
            rules,
            quoting: kept.map_or(options.quoting, |kept| kept.dialect.quoting),
            kept,
            kept_header: kept.and_then(|kept| head.find_line(kept.header_line)),
            has_kept_rows: first_block.map_or(Ok(false), |it| it.is_in(file, &mut Vec::new()))?,
        };
        Ok(Self { file, options, earlier, head, guide })
    }

    /// `None` if the file has no row at all.
    pub(crate) fn find(&self, cancellation: &Cancellation) -> Result<Option<Table>> {
        self.require_csv()?;
        let Guide { rules, quoting, kept, kept_header, .. } = self.guide;
        let is_bound = kept_header.is_some() && kept.is_some_and(|kept| kept.relies_on_quoting);
        if is_bound || rules == Rules::First {
            return self.table_with(quoting, cancellation);
        }

        let first = self.try_quoting(quoting, cancellation);
        match &first {
            Ok(Some(table)) if self.may_be_cut_at_escapes(&table.header) => {}
            Err(error) if error.kind == ErrorKind::Data => {}
            _ => return first,
        }
        for other in self.ways_of_quoting().filter(|other| *other != quoting) {
            match self.try_quoting(other, cancellation) {
                Ok(Some(table)) if first.is_err() || !table.header.has_long_row => {
                    return Ok(Some(table));
                }
                Err(error) if error.kind != ErrorKind::Data => return Err(error),
                _ => {}
            }
        }
        first
    }

    /// With these parameters, one who wants each line of a document as a row can have that.
    fn require_csv(&self) -> Result<()> {
        let (text, options) = (self.head.text(), self.options);
        let takes_any_text = self.guide.rules == Rules::First
            || (options.delimiter.is_some() && !options.has_header);
        options.texts.require_format(&self.file.path, text)?;
        match documents::kind_of(text).filter(|_| !takes_any_text) {
            Some(kind) => {
                Err(Error::data(format!("cannot read `{}`: it is {kind}", self.file.path)))
            }
            None => Ok(()),
        }
    }

    /// Those that the parameters leave open, the usual one first.
    fn ways_of_quoting(&self) -> impl Iterator<Item = Quoting> {
        let Options { quoting, given, .. } = self.options;
        let backslash = Quoting { escape: Some(b'\\'), ..*quoting };
        let ways = [
            Some(*quoting),
            (!given.escape && quoting.quote.is_some_and(|it| it != b'\\')).then_some(backslash),
            (!given.escape && !given.quote).then_some(Quoting::OFF),
        ];
        ways.into_iter().flatten()
    }

    /// In `"5\", long"` the usual quoting finds no broken quote, but a field too many.
    fn may_be_cut_at_escapes(&self, header: &Header) -> bool {
        let quote = header.dialect().quoting.quote.filter(|_| header.has_long_row);
        quote.is_some_and(|quote| memmem::find(self.head.text(), &[b'\\', quote]).is_some())
    }

    /// Any text can be read with no quoting, so that guess must be checked against the rows.
    fn try_quoting(&self, quoting: Quoting, cancellation: &Cancellation) -> Result<Option<Table>> {
        let Some(mut table) = self.table_with(quoting, cancellation)? else { return Ok(None) };
        if quoting.quote == self.options.quoting.quote {
            return Ok(Some(table));
        }
        let (dialect, fields) = (table.header.dialect(), table.header.names.len());
        let mut seen = quotes::Unquoted::default();
        for block in &table.blocks {
            cancellation.check()?;
            seen.observe(&block.read(self.file)?, dialect, fields);
            if seen.breaks_rows {
                break;
            }
        }
        // Between tabs a field is seldom quoted. Between commas, one that looks quoted most often is.
        let looks_quoted = table.header.names.iter().any(|name| name.starts_with('"'))
            || (seen.may_be_quoted && dialect.delimiter != Delimiter::TAB);
        let has_cause = seen.has_quoted_word || quoting == self.guide.quoting;
        if seen.breaks_rows || looks_quoted || !has_cause {
            return Err(Error::data(format!(
                "the fields of `{}` seem to be quoted",
                self.file.path
            ))
            .hint("set `quote_char`, which is empty if no field is quoted"));
        }
        if seen.may_be_quoted {
            table.header.warnings.push(format!(
                "the quotes in `{}` do not all enclose fields, so each was kept as text; set an \
                 empty `quote_char` to confirm that",
                self.file.path
            ));
        }
        Ok(Some(table))
    }

    fn header_with(&self, quoting: Quoting) -> Result<Option<Header>> {
        Header::read(self.file, &self.head, self.options, Guide { quoting, ..self.guide })
    }

    fn table_with(&self, quoting: Quoting, cancellation: &Cancellation) -> Result<Option<Table>> {
        let Some(mut header) = self.header_with(quoting)? else { return Ok(None) };
        let earlier = self.earlier.filter(|index| index.basis.header == header.fingerprint);
        // A writer may take the footer off before it adds rows. A loaded row does not become one.
        if let Some(index) = earlier.filter(|index| index.end() > header.rows.end)
            && self.file.holds(&index.blocks(), cancellation)?
        {
            header.rows.end = index.end();
        }
        // Blocks that hold quotes are whole records only in the quoting that cut them.
        let is_recut = quoting != self.guide.quoting;
        let known = earlier.filter(|_| !is_recut).map(Index::blocks).unwrap_or_default();
        let size = self.options.split_size;
        let blocks = blocks::cut(self.file, &header, size, &known, cancellation)?;
        Ok(Some(Table { header, blocks }))
    }
}
