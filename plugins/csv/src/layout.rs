//! Finds a file's delimiter, and the header below any title.

use loadline_sdk::{Error, Result};

use crate::dialect::Dialect;
use crate::evidence::{Evidence, Family};
use crate::options::Options;
use crate::spelling::is_other_spelling;

const USUAL_DELIMITERS: &[u8] = b",;\t|";
const ROWS_TO_JUDGE_BY: usize = 30;

pub(crate) struct Layout {
    pub(crate) dialect: Dialect,
    pub(crate) header_start: usize,
    /// Without empty columns at the end, which a trailing delimiter makes.
    pub(crate) width: usize,
    rows_alike: usize,
    skips_cells: bool,
    /// The first row could be a title, or the header of rows that are too long.
    is_doubtful: bool,
}

/// One of the first records.
struct Line {
    start: usize,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    Empty,
    Text,
    /// A number, a date or the like, which no header has.
    Value,
}

impl Layout {
    pub(crate) fn find(head: &[u8], options: &Options) -> Result<Self> {
        let delimiters = options.delimiter.as_ref().map_or(USUAL_DELIMITERS, std::slice::from_ref);
        let mut layouts: Vec<_> = delimiters
            .iter()
            .map(|&delimiter| {
                Self::under(head, Dialect { delimiter, quote: options.quote }, options)
            })
            .collect();
        let score = |it: &Self| {
            if it.width > 1 {
                (2, it.rows_alike, it.width)
            } else {
                (usize::from(it.is_doubtful), 0, 0)
            }
        };
        layouts.sort_by_key(|layout| std::cmp::Reverse(score(layout)));
        match layouts.as_slice() {
            [best, next, ..] if best.width > 1 && score(best) == score(next) => {
                let [one, other] = [best, next].map(|layout| char::from(layout.dialect.delimiter));
                Err(Error::data(format!("the delimiter could be {one:?} or {other:?}"))
                    .hint("set `delimiter`"))
            }
            [best, ..]
                if best.is_doubtful
                    && (options.delimiter.is_none() || best.dialect.delimiter != b',') =>
            {
                Err(Error::data(format!(
                    "the first row has one field, but those below it are separated by {:?}",
                    char::from(best.dialect.delimiter)
                ))
                .hint(
                    "set `skip_rows` to skip a title, or `delimiter` to \",\" if there is one \
                     column",
                ))
            }
            _ => Ok(layouts.swap_remove(0)),
        }
    }

    fn under(head: &[u8], dialect: Dialect, options: &Options) -> Self {
        let mut records = dialect.records(head);
        let line = || {
            records.next().map(|record| Line {
                start: record.start,
                cells: record.fields.iter().map(Cell::of).collect(),
            })
        };
        let lines: Vec<_> = std::iter::from_fn(line).take(ROWS_TO_JUDGE_BY).collect();
        let header = (1..lines.len())
            .find(|&index| options.seeks_header && is_below_title(&lines, index))
            .unwrap_or(0);
        let (above, table) = lines.split_at(header);
        let mut width = table.first().map_or(0, |header| header.cells.len());
        let rows_alike = table.iter().filter(|line| line.cells.len() == width).count();
        let is_doubtful = width == 1
            && table.iter().filter(|line| line.cells.len() > 1).count() * 2 > table.len();
        while options.has_header
            && width > 1
            && table
                .iter()
                .all(|line| line.cells.get(width - 1).is_none_or(|cell| *cell == Cell::Empty))
        {
            width -= 1;
        }
        let header_start = table.first().filter(|_| header > 0).map_or(0, |header| header.start);
        Self {
            dialect,
            header_start,
            width,
            rows_alike,
            skips_cells: above.iter().any(|line| {
                line.filled() > 1 || !table.iter().any(|row| row.cells.contains(&Cell::Value))
            }),
            is_doubtful,
        }
    }

    /// A line of one cell above typed columns is plainly a title. Any other is worth a word.
    pub(crate) fn warning(&self, path: &str) -> Option<String> {
        self.skips_cells.then(|| {
            format!(
                "the lines above the header of `{path}` were taken for a title; see `skip_rows`"
            )
        })
    }
}

/// Whether this line is a header, and all above it a title.
fn is_below_title(lines: &[Line], index: usize) -> bool {
    let (above, header, below) = (&lines[..index], &lines[index], &lines[index + 1..]);
    let names = header.filled();
    let is_title = |line: &Line| {
        line.filled() < names
            && (line.cells.len() < header.cells.len()
                || line.filled() * 2 <= names
                || line.cells.contains(&Cell::Value))
    };
    // Names over values are a header beyond doubt. Over text, the title must be beyond doubt.
    let tops_values = (0..header.cells.len()).any(|column| {
        let mut filled = below
            .iter()
            .filter_map(|line| line.cells.get(column))
            .filter(|cell| **cell != Cell::Empty)
            .peekable();
        header.cells[column] == Cell::Text && filled.peek() == Some(&&Cell::Value)
    });
    let is_plain_title = above.iter().all(|line| {
        line.filled() == 1 && line.cells[0] != Cell::Empty && (line.cells.len() > 1 || names > 2)
    });
    names > 1
        && !header.cells.contains(&Cell::Value)
        && above.iter().all(is_title)
        && (tops_values || is_plain_title)
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| **cell != Cell::Empty).count()
    }
}

impl Cell {
    fn of(field: &[u8]) -> Self {
        match Evidence::default().observe(field) {
            None => Self::Empty,
            Some(Family::Text)
                if !is_other_spelling(field) && !field.iter().all(u8::is_ascii_digit) =>
            {
                Self::Text
            }
            Some(_) => Self::Value,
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
        match Layout::find(text.as_bytes(), &Options::read(&params).unwrap()) {
            Ok(layout) => text[layout.header_start..]
                .lines()
                .next()
                .unwrap()
                .split(char::from(layout.dialect.delimiter))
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
