//! Finds a file's delimiter, and the header below any title.

use loadline_sdk::header::{Cell, LINES_TO_JUDGE_BY, Line, filled_cells};
use loadline_sdk::{Error, Result};
use memchr::memmem;

use crate::notes::Reading;
use crate::options::Options;
use crate::rules::Rules;
use crate::syntax::dialect::{Delimiter, Dialect, Quoting, is_line_end};
use crate::syntax::lexer::{End, Lexer};

const USUAL_DELIMITERS: &[Delimiter] =
    &[Delimiter::COMMA, Delimiter::SEMICOLON, Delimiter::TAB, Delimiter::BAR];

/// What is settled before a layout is looked for.
#[derive(Clone, Copy)]
pub(crate) struct Guide {
    pub(crate) rules: Rules,
    pub(crate) quoting: Quoting,
    /// How the stream has read this file before.
    pub(crate) kept: Option<Reading>,
    /// Where the header's line of that reading is now.
    pub(crate) kept_header: Option<usize>,
    /// Whether the file still begins with the rows that were read that way.
    pub(crate) has_kept_rows: bool,
}

pub(crate) struct Layout {
    pub(crate) dialect: Dialect,
    pub(crate) header_start: usize,
    /// Without empty columns at the end, which a trailing delimiter makes.
    pub(crate) width: usize,
    /// A line of one cell above typed columns is plainly a title. This says that another was skipped.
    pub(crate) skips_cells: bool,
    pub(crate) header_looks_like_data: bool,
    /// The header leaves its last column unnamed, and the line below it could name them all.
    pub(crate) header_looks_like_title: bool,
    /// Whether one of the first rows has more fields than the header.
    pub(crate) has_long_row: bool,
    rows_alike: usize,
    /// The first row could be a title, or the header of rows that are too long.
    is_doubtful: bool,
}

/// The text that a layout is judged by.
struct Sample<'a> {
    text: &'a [u8],
    footer_start: usize,
    options: &'a Options,
    guide: Guide,
}

impl Layout {
    pub(crate) fn find(
        text: &[u8],
        footer_start: usize,
        options: &Options,
        guide: Guide,
    ) -> Result<Self> {
        let sample = Sample { text, footer_start, options, guide };
        if let Some(layout) = sample.kept_layout() {
            return Ok(layout);
        }
        let delimiters = options.delimiter.as_ref().map_or(USUAL_DELIMITERS, std::slice::from_ref);
        let mut layouts: Vec<_> = delimiters.iter().map(|it| sample.guess(*it)).collect();
        let score = |it: &Self| {
            if it.width > 1 {
                (2, it.rows_alike, it.width)
            } else {
                (usize::from(it.is_doubtful), 0, 0)
            }
        };
        let shown = |it: &Self| format!("'{}'", String::from(it.dialect.delimiter).escape_debug());
        layouts.sort_by_key(|layout| std::cmp::Reverse(score(layout)));
        match layouts.as_slice() {
            [best, next, ..] if best.width > 1 && score(best) == score(next) => {
                let [one, other] = [best, next].map(shown);
                Err(Error::data(format!("the delimiter could be {one} or {other}"))
                    .hint("set `delimiter`"))
            }
            [best, ..] if best.is_doubtful && options.delimiter != Some(Delimiter::COMMA) => {
                Err(Error::data(format!(
                    "the first row has one field, but those below it are separated by {}",
                    shown(best)
                ))
                .hint(
                    "set `skip_rows` to skip a title, or `delimiter` to \",\" if there is one \
                     column",
                ))
            }
            _ => Ok(layouts.swap_remove(0)),
        }
    }
}

impl Sample<'_> {
    /// The layout that the file had, if it still has that header. More rows must not change it.
    fn kept_layout(&self) -> Option<Layout> {
        let (kept, start) = (self.guide.kept?, self.guide.kept_header?);
        let dialect = Dialect { quoting: self.guide.quoting, ..kept.dialect };
        let lines = self.lines(dialect);
        let header = lines.iter().position(|line| line.start == start)?;
        // A file that held only a title and a remark may hold a table below that title today.
        let is_header = (header == 0 || self.options.seeks_header)
            && (lines[header].filled() > 1 || self.guide.has_kept_rows);
        if !is_header {
            return None;
        }
        let mut layout = self.layout(dialect, &lines, header);
        let cells = &lines[header].cells;
        let named = cells.iter().rposition(|cell| *cell != Cell::Empty).map_or(0, |last| last + 1);
        layout.width = kept.width.clamp(named, cells.len());
        Some(layout)
    }

    fn guess(&self, delimiter: Delimiter) -> Layout {
        let under = |is_spaced| {
            let dialect = Dialect { delimiter, is_spaced, quoting: self.guide.quoting };
            let lines = self.lines(dialect);
            let header = (1..lines.len())
                .find(|&index| self.options.seeks_header && self.is_below_title(&lines, index))
                .unwrap_or(0);
            let table = &self.text[lines.get(header).map_or(0, |line| line.start)
                ..lines.last().map_or(0, |line| line.end)];
            (self.layout(dialect, &lines, header), table)
        };
        if let Some(kept) = self.guide.kept.filter(|kept| kept.dialect.delimiter == delimiter) {
            return under(kept.dialect.is_spaced).0;
        }
        let (plain, table) = under(false);
        let may_be_spaced = self.guide.rules != Rules::First
            && !delimiter.as_bytes().ends_with(b" ")
            && memmem::find(table, &[delimiter.as_bytes(), b" "].concat()).is_some();
        if may_be_spaced {
            let (spaced, table) = under(true);
            if spaced.width > 1 && has_space_after_each_delimiter(table, spaced.dialect) {
                return spaced;
            }
        }
        plain
    }

    /// The first records. A footer is left out, unless the header may be among its lines.
    fn lines(&self, dialect: Dialect) -> Vec<Line> {
        let mut records = dialect.records(self.text);
        let mut lines: Vec<_> = std::iter::from_fn(|| records.next().map(|it| it.line()))
            .take(LINES_TO_JUDGE_BY)
            .collect();
        lines.truncate(lines.partition_point(|line| line.start < self.footer_start).max(1));
        lines
    }

    /// The rows below a header.
    fn rows<'a>(&self, lines: &'a [Line], header: usize) -> &'a [Line] {
        let first = (header + 1).saturating_add(self.options.skip_after_header as usize);
        lines.get(first..).unwrap_or_default()
    }

    fn layout(&self, dialect: Dialect, lines: &[Line], header: usize) -> Layout {
        let (above, table) = lines.split_at(header);
        let rows = self.rows(lines, header);
        let fields = table.first().map_or(0, |header| header.cells.len());
        let mut width = fields;
        while self.options.has_header
            && width > 1
            && filled_cells(table, width - 1).next().is_none()
        {
            width -= 1;
        }
        Layout {
            dialect,
            header_start: table.first().filter(|_| header > 0).map_or(0, |header| header.start),
            width,
            skips_cells: table.first().is_some_and(|line| line.may_skip_cells(above, rows)),
            header_looks_like_data: table.first().is_some_and(|line| line.looks_like_data(rows)),
            header_looks_like_title: matches!(table, [header, next, ..]
                if header.cells[..width].last() == Some(&Cell::Empty)
                    && next.filled() == width
                    && next.values().next().is_none()),
            has_long_row: rows.iter().any(|row| row.cells.len() > fields),
            rows_alike: table.iter().filter(|line| line.cells.len() == fields).count(),
            is_doubtful: fields == 1
                && table.iter().filter(|line| line.cells.len() > 1).count() * 2 > table.len(),
        }
    }

    fn is_below_title(&self, lines: &[Line], index: usize) -> bool {
        let is_latest = self.guide.rules != Rules::First;
        lines[index].is_below_title(&lines[..index], self.rows(lines, index), is_latest)
    }
}

/// An empty field may go without its space, as an editor trims it from the end of a line. So may a
/// quoted one below the header, since the space makes no difference to it.
fn has_space_after_each_delimiter(table: &[u8], dialect: Dialect) -> bool {
    let mut lexer = Lexer::new(table, dialect);
    let (mut has_space, mut is_header) = (false, true);
    loop {
        match (lexer.next_field().end, lexer.rest()) {
            (End::Delimiter, [b' ', ..]) => has_space = true,
            (End::Delimiter, rest @ [next, ..]) => {
                let is_empty = is_line_end(*next) || rest.starts_with(dialect.delimiter.as_bytes());
                let is_quoted = !is_header && Some(*next) == dialect.quoting.quote;
                if !is_empty && !is_quoted {
                    return false;
                }
            }
            (End::Line, _) if has_space => is_header = false,
            (End::Delimiter, []) | (End::Line | End::Input, _) => return has_space,
        }
    }
}

#[cfg(test)]
mod tests {
    use loadline_sdk::Params;

    use super::*;

    /// The header's line, or the option that the error names.
    fn header(text: &str) -> String {
        let mut params = Params::default();
        params.set("path", "a.csv");
        let guide = Guide {
            rules: Rules::LATEST,
            quoting: Quoting::USUAL,
            kept: None,
            kept_header: None,
            has_kept_rows: false,
        };
        match Layout::find(text.as_bytes(), text.len(), &Options::read(&params).unwrap(), guide) {
            Ok(layout) => text[layout.header_start..]
                .lines()
                .next()
                .unwrap()
                .split(&String::from(layout.dialect.delimiter))
                .take(layout.width)
                .collect::<Vec<_>>()
                .join("+"),
            Err(error) => error.hint.unwrap().split('`').nth(1).unwrap().to_owned(),
        }
    }

    #[test]
    fn finds_the_delimiter_and_the_header_or_names_the_option() {
        for (text, expected) in [
            ("id,v\n1,a;b\n", "id+v"),
            ("id;v\n1;45,38\n", "id+v"),
            ("id\tlast, first\n1\tx\n", "id+last, first"),
            ("id,v\n1,a\n2,b,c\n", "id+v"),
            ("id,v\n1,a,x\n2,b,y\n", "id+v"),
            ("name\nx\n", "name"),
            ("id,v,\n1,a,\n", "id+v"),
            (",a,b\nx,y,z\nw,1,2\n", "+a+b"),
            ("Orders, May\n\nid;v;w\n1;a;b\n", "id+v+w"),
            ("sep=;\nid;v\n1;a\n", "id+v"),
            ("Orders,\nname,city\nann,rome\n", "name+city"),
            ("Report,2024,\nid,u,v\n1,5,a\n", "id+u+v"),
            ("a;b,c\n1;2,3\n", "delimiter"),
            ("name\nDoe, Jo\nRoe, Al\n", "skip_rows"),
        ] {
            assert_eq!(header(text), expected, "{text}");
        }
    }
}
