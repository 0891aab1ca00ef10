//! Walks a file that is no file of lines, in bounded memory, and cuts its records into blocks.
//!
//! Nothing says where the record after a broken one would begin, so any broken syntax is an error here.

use loadline_sdk::files::{Block, TextFile};
use loadline_sdk::records::{DataPath, Fault, Framing, Parser, kind_of};
use loadline_sdk::{Cancellation, Error, Result};

const READ_BYTES: u64 = 1 << 20;

struct Walker<'a> {
    file: &'a TextFile,
    size: u64,
    cancellation: &'a Cancellation,
    /// The text from `offset` on, as far as it has been read.
    window: Vec<u8>,
    offset: u64,
    /// In the window.
    at: usize,
    /// Where in the window the block starts that is being gathered, and where its last record ends.
    open: Option<(usize, usize)>,
    blocks: Vec<(Block, Framing)>,
    /// Those at the top of the first document, for the error if it lacks the data path.
    keys: Vec<String>,
}

/// The first document may have any length. Any that follow it are each held whole.
pub(crate) fn cut(
    file: &TextFile,
    data_path: &DataPath,
    size: u64,
    cancellation: &Cancellation,
) -> Result<Vec<(Block, Framing)>> {
    let (window, blocks, keys) = Default::default();
    let offset = file.start()?;
    let mut walker =
        Walker { file, size, cancellation, window, offset, at: 0, open: None, blocks, keys };
    let Some(first) = walker.next_byte()? else { return Ok(Vec::new()) };
    if first == b'[' || !data_path.is_empty() {
        let start = walker.offset + walker.at as u64;
        if !walker.descend(data_path, 0)? {
            return Err(data_path.missing(&walker.keys).at(file.place_at(start)?));
        }
    }
    while walker.next_byte()?.is_some() {
        walker.gather(Framing::Documents)?;
    }
    walker.close(Framing::Documents);
    Ok(walker.blocks)
}

impl Walker<'_> {
    /// Passes over the next value, and gathers the records at that path in it. Says whether it has it.
    fn descend(&mut self, path: &DataPath, depth: usize) -> Result<bool> {
        if path.is_empty() {
            return self.gather_records(depth).map(|()| true);
        }
        let mut is_found = false;
        self.walk(depth, &mut |walker, key| {
            match path.below(key).filter(|_| !is_found) {
                Some(rest) => is_found = walker.descend(&rest, depth + 1)?,
                None => walker.pass(depth + 1)?,
            }
            Ok(())
        })?;
        Ok(is_found)
    }

    fn gather_records(&mut self, depth: usize) -> Result<()> {
        match self.token(|parser| parser.peek())? {
            b'[' => self.walk(depth, &mut |walker, _| walker.gather(Framing::Elements))?,
            b'{' => self.gather(Framing::Elements)?,
            b'n' => self.pass(depth)?,
            other => {
                let message =
                    format!("at the `data_path` there is {}, and no records", kind_of(other));
                return Err(self.blame(self.at, Error::data(message)));
            }
        }
        self.close(Framing::Elements);
        Ok(())
    }

    fn pass(&mut self, depth: usize) -> Result<()> {
        self.walk(depth, &mut |walker, _| walker.pass(depth + 1))
    }

    /// Passes over the next value. If it has members, `visit` must pass over each, given its key or index.
    fn walk(
        &mut self,
        depth: usize,
        visit: &mut dyn FnMut(&mut Self, &str) -> Result<()>,
    ) -> Result<()> {
        let Some(closing) = self.token(|parser| parser.enter(depth))? else {
            return self.token(|parser| parser.value().map(drop));
        };
        let mut index = 0_u64;
        while self.token(|parser| parser.has_member(closing, index == 0))? {
            let key = match closing {
                b'}' => self.token(|parser| Ok(String::from_utf8_lossy(&parser.key()?).into()))?,
                _ => index.to_string(),
            };
            if depth == 0 && closing == b'}' && index < 100 {
                self.keys.push(key.clone());
            }
            visit(self, &key)?;
            index += 1;
        }
        Ok(())
    }

    /// Adds the next value to the open block.
    fn gather(&mut self, framing: Framing) -> Result<()> {
        let length = self.token(|parser| parser.value().map(<[u8]>::len))?;
        let start = self.open.map_or(self.at - length, |(start, _)| start);
        self.open = Some((start, self.at));
        if (self.at - start) as u64 >= self.size {
            self.close(framing);
        }
        Ok(())
    }

    fn close(&mut self, framing: Framing) {
        if let Some((start, end)) = self.open.take() {
            self.blocks
                .push((Block::of(self.offset + start as u64, &self.window[start..end]), framing));
        }
    }

    /// The first byte of the next token, unless the file has ended.
    fn next_byte(&mut self) -> Result<Option<u8>> {
        self.token(|parser| Ok(parser.peek().ok()))
    }

    /// Reads on until the window holds all that `read` looks at.
    fn token<T>(&mut self, read: impl Fn(&mut Parser<'_>) -> Result<T, Fault>) -> Result<T> {
        loop {
            let mut parser = Parser::new(&self.window, self.at);
            let token = read(&mut parser);
            let reached = token.as_ref().map_or_else(|fault| fault.at(), |_| parser.at());
            let has_more = self.offset + (self.window.len() as u64) < self.file.length;
            if reached < self.window.len() || !has_more {
                self.at = reached;
                return token.map_err(|fault| self.blame(reached, fault.error()));
            }
            self.read_more()?;
        }
    }

    fn read_more(&mut self) -> Result<()> {
        self.cancellation.check()?;
        let pending = (self.window.len() - self.at) as u64;
        if pending >= Block::MAX_RECORD_BYTES {
            let error = Error::data("a record is longer than the limit of 32 MiB")
                .hint("if the records lie within it, set `data_path`");
            return Err(self.blame(self.at, error));
        }
        let done = self.open.map_or(self.at, |(start, _)| start);
        self.window.drain(..done);
        (self.offset, self.at) = (self.offset + done as u64, self.at - done);
        self.open = self.open.map(|(start, end)| (start - done, end - done));
        let start = self.offset + self.window.len() as u64;
        let length = pending.min(Block::MAX_RECORD_BYTES - pending).max(READ_BYTES);
        self.window.extend(self.file.read(start..self.file.length.min(start + length))?);
        Ok(())
    }

    fn blame(&self, at: usize, error: Error) -> Error {
        match self.file.place_at(self.offset + at as u64) {
            Ok(place) => error.at(place),
            Err(unreadable) => unreadable,
        }
    }
}
