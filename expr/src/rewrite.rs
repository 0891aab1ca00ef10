//! Turns both spellings of an expression into rhai. Variables stay names, so a value never becomes code.
//!
//! | Written | Becomes |
//! |---|---|
//! | `'a${x}'` | `("" + "a" + text(x))` |
//! | `${x}` | `bare(x)`, a number if `x` spells one |
//! | `x.name(a)`, `x.name` | `x.java("name", [a])` |

use std::fmt::Write;

const MAX_DEPTH: usize = 32;

pub(crate) fn to_rhai(text: &str) -> Result<String, String> {
    let mut rewriter = Rewriter { rest: text, code: String::new() };
    rewriter.code_until(None, 0)?;
    Ok(rewriter.code)
}

struct Rewriter<'a> {
    rest: &'a str,
    code: String,
}

impl<'a> Rewriter<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|character| self.rest = &self.rest[character.len_utf8()..])
    }

    fn word(&mut self) -> &'a str {
        let length =
            self.rest.find(|character: char| !character.is_alphanumeric() && character != '_');
        let (word, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    /// Writes `open`, the code up to the `end` that closes it, and `close`.
    fn nested(&mut self, open: &str, end: char, close: &str, depth: usize) -> Result<(), String> {
        if depth >= MAX_DEPTH {
            return Err(format!("it nests deeper than the limit of {MAX_DEPTH}"));
        }
        self.code += open;
        self.code_until(Some(end), depth + 1)?;
        self.code += close;
        Ok(())
    }

    fn code_until(&mut self, end: Option<char>, depth: usize) -> Result<(), String> {
        loop {
            if self.eat("${") {
                self.nested("bare(", '}', ")", depth)?;
            } else if self.rest.starts_with(|first: char| first.is_alphanumeric() || first == '_') {
                self.name_or_number()?;
            } else {
                match self.next() {
                    closing if closing == end => return Ok(()),
                    None => return Err(format!("a `{}` is missing", end.unwrap_or_default())),
                    Some(stray @ (')' | '}' | '`')) => {
                        return Err(format!("there is a stray `{stray}`"));
                    }
                    Some('(') => self.nested("(", ')', ")", depth)?,
                    Some('{') => self.nested("{", '}', "}", depth)?,
                    Some(quote @ ('\'' | '"')) => self.string(quote, depth)?,
                    Some('.')
                        if self.rest.starts_with(char::is_alphabetic)
                            && !self.code.ends_with('.') =>
                    {
                        self.method(depth)?
                    }
                    Some(other) => self.code.push(other),
                }
            }
        }
    }

    fn name_or_number(&mut self) -> Result<(), String> {
        let word = self.word();
        let number = word.trim_end_matches('L');
        let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
        // `${year}-01-01` would else be a subtraction.
        if is_number
            && number.len() > 1
            && number.starts_with('0')
            && self.code.ends_with(['-', ':', '/'])
        {
            return Err(format!("`{word}` looks like a part of a date, which belongs in quotes"));
        }
        self.code += if is_number { number } else { word };
        Ok(())
    }

    fn method(&mut self, depth: usize) -> Result<(), String> {
        let open = format!(".java(\"{}\", [", self.word());
        self.rest = self.rest.trim_start_matches(' ');
        if self.eat("(") {
            return self.nested(&open, ')', "])", depth);
        }
        self.code += &format!("{open}]) ");
        Ok(())
    }

    fn string(&mut self, quote: char, depth: usize) -> Result<(), String> {
        self.code += "(\"";
        loop {
            if self.eat("${") {
                self.nested("\" + text(", '}', ") + \"", depth)?;
                continue;
            }
            let character = match self.next().ok_or("a quote is never closed")? {
                '\'' if quote == '\'' && self.eat("'") => '\'',
                closing if closing == quote => break,
                '\\' if self.rest.starts_with(['\\', '\'', '"', '$']) => {
                    self.next().unwrap_or_default()
                }
                plain => plain,
            };
            let _ = write!(self.code, "\\U{:08x}", u32::from(character));
        }
        self.code += "\")";
        Ok(())
    }
}
