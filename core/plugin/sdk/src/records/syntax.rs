//! Reads JSON from bytes, a token at a time. Numbers stay as they are written.
//!
//! The caller checks that the bytes are UTF-8. Beyond the standard, `NaN` and `Infinity` are
//! numbers, since Python writes them.

use std::borrow::Cow;

use loadline_model::Error;

/// How deep arrays and objects may lie in one another.
const MAX_DEPTH: usize = 128;

/// Where a text stops being JSON, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    at: usize,
    problem: Problem,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Problem {
    End,
    Expected(&'static str),
    Depth,
    Escape,
    Surrogate,
    Control,
}

impl Fault {
    /// The offset of the byte that is wrong.
    pub fn at(self) -> usize {
        self.at
    }

    /// Whether more bytes could mend it.
    pub fn is_early_end(self) -> bool {
        self.problem == Problem::End
    }

    /// The error, which has no place yet.
    pub fn error(self) -> Error {
        let problem = match self.problem {
            Problem::End => "it ends in the middle of a value".to_owned(),
            Problem::Expected(what) => format!("expected {what}"),
            Problem::Depth => {
                return Error::data(format!(
                    "the JSON is nested past the limit of {MAX_DEPTH} levels"
                ));
            }
            Problem::Escape => "a backslash begins no escape that JSON has".to_owned(),
            Problem::Surrogate => "an escape stands for half of a character".to_owned(),
            Problem::Control => "a string holds a line end or a control character".to_owned(),
        };
        Error::data(format!("this is not valid JSON: {problem}"))
    }
}

/// A place in a text. Every method first passes over white space.
#[derive(Clone)]
pub struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Parser<'a> {
    /// It starts at an offset in the text.
    #[inline]
    pub fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at }
    }

    /// The offset of the next byte.
    #[inline]
    pub fn at(&self) -> usize {
        self.at
    }

    /// The first byte of the next token, which stays unread.
    #[inline]
    pub fn peek(&mut self) -> Result<u8, Fault> {
        loop {
            match self.text.get(self.at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                Some(byte) => return Ok(*byte),
                None => return Err(self.fault(Problem::End)),
            }
        }
    }

    /// Reads a mark if it comes next.
    #[inline]
    pub fn take(&mut self, mark: u8) -> bool {
        let is_next = self.peek() == Ok(mark);
        self.at += usize::from(is_next);
        is_next
    }

    /// In an array or an object, reads up to its next member or past its `closing` mark.
    #[inline]
    pub fn has_member(&mut self, closing: u8, is_first: bool) -> Result<bool, Fault> {
        let next = self.peek()?;
        if next != closing && is_first {
            return Ok(true);
        }
        if next != closing && next != b',' {
            let expected = if closing == b'}' { "`,` or `}`" } else { "`,` or `]`" };
            return Err(self.fault(Problem::Expected(expected)));
        }
        self.at += 1;
        Ok(next == b',')
    }

    /// Reads a key and its colon.
    #[inline]
    pub fn key(&mut self) -> Result<Cow<'a, [u8]>, Fault> {
        if self.peek()? != b'"' {
            return Err(self.fault(Problem::Expected("a key in double quotes")));
        }
        let key = self.string()?;
        if self.peek()? != b':' {
            return Err(self.fault(Problem::Expected("`:`")));
        }
        self.at += 1;
        Ok(key)
    }

    /// Reads exactly these bytes if they come next. For a key that is foreseen, it is the faster way.
    #[inline]
    pub(super) fn take_all(&mut self, bytes: &[u8]) -> bool {
        let is_next = self.peek().is_ok() && starts_with(&self.text[self.at..], bytes);
        self.at += if is_next { bytes.len() } else { 0 };
        is_next
    }

    /// Reads a string, whose quote must come next, and resolves its escapes.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>, Fault> {
        self.at += 1;
        let plain = self.plain_run();
        if self.text.get(self.at) == Some(&b'"') {
            self.at += 1;
            return Ok(Cow::Borrowed(plain));
        }
        self.rest_of_string(plain.to_vec()).map(Cow::Owned)
    }

    #[inline(never)]
    fn rest_of_string(&mut self, mut string: Vec<u8>) -> Result<Vec<u8>, Fault> {
        loop {
            match self.text.get(self.at) {
                Some(b'"') => break,
                Some(b'\\') => string.extend(self.escape()?.encode_utf8(&mut [0; 4]).as_bytes()),
                Some(_) => return Err(self.fault(Problem::Control)),
                None => return Err(self.fault(Problem::End)),
            }
            string.extend(self.plain_run());
        }
        self.at += 1;
        Ok(string)
    }

    /// Reads up to a quote, a backslash or a control character, eight bytes at a time.
    #[inline]
    fn plain_run(&mut self) -> &'a [u8] {
        const ONES: u64 = u64::MAX / 255;
        let start = self.at;
        while let Some(bytes) = self.text[self.at..].first_chunk() {
            let word = u64::from_le_bytes(*bytes);
            // A byte that is below the bound borrows, which sets its high bit.
            let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
            let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
            let found = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (ONES << 7);
            self.at += found.trailing_zeros() as usize / 8;
            if found != 0 {
                return &self.text[start..self.at];
            }
        }
        self.pass(|byte| !matches!(byte, b'"' | b'\\' | ..b' '));
        &self.text[start..self.at]
    }

    fn escape(&mut self) -> Result<char, Fault> {
        let plain = match self.text.get(self.at + 1) {
            Some(byte @ (b'"' | b'\\' | b'/')) => *byte,
            Some(b'b') => 8,
            Some(b'f') => 12,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            _ => return self.numbered_character(),
        };
        self.at += 2;
        Ok(plain.into())
    }

    fn numbered_character(&mut self) -> Result<char, Fault> {
        let lone = self.fault(Problem::Surrogate);
        let first = self.code_unit()?;
        let second = match first {
            0xD800..0xDC00 => {
                self.code_unit().map_err(|fault| if fault.is_early_end() { fault } else { lone })?
            }
            _ => 0,
        };
        char::decode_utf16([first, second]).next().and_then(Result::ok).ok_or(lone)
    }

    /// Reads `\u` and four digits.
    fn code_unit(&mut self) -> Result<u16, Fault> {
        let mut unit = 0;
        for index in 0..6 {
            let end = Fault { at: self.text.len(), problem: Problem::End };
            let byte = *self.text.get(self.at + index).ok_or(end)?;
            match (index, byte, char::from(byte).to_digit(16)) {
                (0, b'\\', _) | (1, b'u', _) => {}
                (2.., _, Some(digit)) => unit = unit << 4 | digit as u16,
                _ => return Err(self.fault(Problem::Escape)),
            }
        }
        self.at += 6;
        Ok(unit)
    }

    /// Reads a number, `true`, `false` or `null`, which must come next.
    #[inline(always)]
    pub(super) fn scalar(&mut self) -> Result<&'a [u8], Fault> {
        let start = self.at;
        self.take_one(b"-");
        if !self.text.get(self.at).is_some_and(u8::is_ascii_digit) {
            self.at = start;
            return self.word();
        }
        if !self.take_one(b"0") {
            self.digits()?;
        }
        if self.take_one(b".") {
            self.digits()?;
        }
        if self.take_one(b"eE") {
            self.take_one(b"+-");
            self.digits()?;
        }
        Ok(&self.text[start..self.at])
    }

    fn word(&mut self) -> Result<&'a [u8], Fault> {
        const WORDS: [&[u8]; 6] = [b"null", b"true", b"false", b"NaN", b"Infinity", b"-Infinity"];
        let rest = &self.text[self.at..];
        match WORDS.iter().find(|word| rest.starts_with(word)) {
            Some(word) => {
                self.at += word.len();
                Ok(word)
            }
            None if WORDS.iter().any(|word| word.starts_with(rest)) => {
                Err(Fault { at: self.text.len(), problem: Problem::End })
            }
            None => Err(self.fault(Problem::Expected("a value"))),
        }
    }

    #[inline]
    fn digits(&mut self) -> Result<(), Fault> {
        match self.pass(|byte| byte.is_ascii_digit()) {
            0 if self.at == self.text.len() => Err(self.fault(Problem::End)),
            0 => Err(self.fault(Problem::Expected("a digit"))),
            _ => Ok(()),
        }
    }

    #[inline]
    fn take_one(&mut self, of: &[u8]) -> bool {
        let is_next = self.text.get(self.at).is_some_and(|byte| of.iter().any(|it| it == byte));
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    fn pass(&mut self, is_passed: impl Fn(u8) -> bool) -> usize {
        let count = self.text[self.at..].iter().take_while(|byte| is_passed(**byte)).count();
        self.at += count;
        count
    }

    /// Checks the next value, and gives its text.
    pub fn value(&mut self) -> Result<&'a [u8], Fault> {
        self.peek()?;
        let start = self.at;
        self.pass_value(0)?;
        Ok(&self.text[start..self.at])
    }

    /// Reads the mark that opens an array or an object which lies so deep, and gives its closing one.
    pub fn enter(&mut self, depth: usize) -> Result<Option<u8>, Fault> {
        let closing = match self.peek()? {
            b'{' | b'[' if depth >= MAX_DEPTH => return Err(self.fault(Problem::Depth)),
            b'{' => b'}',
            b'[' => b']',
            _ => return Ok(None),
        };
        self.at += 1;
        Ok(Some(closing))
    }

    fn pass_value(&mut self, depth: usize) -> Result<(), Fault> {
        let Some(closing) = self.enter(depth)? else {
            let is_string = self.peek()? == b'"';
            return if is_string { self.string().map(drop) } else { self.scalar().map(drop) };
        };
        let mut is_first = true;
        while self.has_member(closing, is_first)? {
            if closing == b'}' {
                self.key()?;
            }
            self.pass_value(depth + 1)?;
            is_first = false;
        }
        Ok(())
    }

    fn fault(&self, problem: Problem) -> Fault {
        Fault { at: self.at, problem }
    }
}

/// Most keys are 8 to 24 bytes long, and comparing those as words is faster than a call to `memcmp`.
#[inline(always)]
fn starts_with(text: &[u8], key: &[u8]) -> bool {
    let Some(start) = text.get(..key.len()) else { return false };
    match key.len() {
        8..=16 => start[..8] == key[..8] && start.last_chunk::<8>() == key.last_chunk(),
        17..=24 => start[..16] == key[..16] && start.last_chunk::<8>() == key.last_chunk(),
        _ => start == key,
    }
}

/// A valid text without the white space between its tokens, so that its layout changes no value.
pub(super) fn compact(text: &[u8]) -> Vec<u8> {
    let (mut parser, mut compact) = (Parser::new(text, 0), Vec::with_capacity(text.len()));
    while let Ok(first) = parser.peek() {
        let start = parser.at;
        if first != b'"' || parser.string().is_err() {
            parser.at = start + 1;
        }
        compact.extend(&text[start..parser.at]);
    }
    compact
}
