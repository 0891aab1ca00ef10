//! Takes a pipeline's statements in turn, through its conditions and includes, and gathers every fault.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use loadline_model::{Error, Result, same_name};
use loadline_plan::{Origin, SourceSpec, Step};

use crate::files::{MAX_BYTES, read_text};
use crate::scanner::Scanner;
use crate::statement::{self, FindConnector};
use crate::{Variables, condition, external, sql};

const MAX_NESTING: usize = 64;
const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_ERRORS: usize = 100;
const STATEMENTS: &[&str] = &["SOURCE", "LOAD", "CREATE", "EXPORT", "SET", "INCLUDE"];

pub(crate) struct Parser<'a> {
    find_connector: FindConnector<'a>,
    variables: &'a RefCell<Variables>,
    sources: Vec<SourceSpec>,
    /// Sources with a fault, whose loads need no error of their own.
    faulty: Vec<String>,
    /// The files being read, outermost first.
    including: Vec<PathBuf>,
    bytes: usize,
    pub(crate) steps: Vec<Step>,
    pub(crate) errors: Vec<Error>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(
        find_connector: FindConnector<'a>,
        variables: &'a RefCell<Variables>,
    ) -> Self {
        let (sources, faulty, including, steps, errors) = Default::default();
        Self { find_connector, variables, sources, faulty, including, bytes: 0, steps, errors }
    }

    pub(crate) fn file(&mut self, path: &Path, text: &str) {
        let file = path.to_string_lossy();
        let scanner =
            &mut Scanner::new(&file, text.strip_prefix('\u{feff}').unwrap_or(text), self.variables);
        self.bytes += text.len();
        self.including.push(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let read = self.whole(scanner);
        self.errors.extend(read.err());
        self.including.pop();
    }

    fn whole(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        // No name, path or SQL can hold one.
        if let Some(nul) = scanner.rest().find('\0') {
            return Err(scanner.error(nul, "a pipeline cannot hold a NUL character"));
        }
        self.block(scanner, true, 0)?;
        match scanner.rest() {
            "" => Ok(()),
            _ => Err(scanner.expected("a statement").hint("no IF is open here")),
        }
    }

    /// Statements up to an `ELSE`, an `END` or the end of the file.
    /// An `Err` means that parsing cannot go on.
    fn block(&mut self, scanner: &mut Scanner<'_>, is_taken: bool, depth: usize) -> Result<()> {
        while self.errors.len() < MAX_ERRORS {
            let start = scanner.next_token()?;
            let word = scanner.peek_word().to_ascii_uppercase();
            if scanner.rest().is_empty()
                || ["ELSE", "ELSEIF", "END", "ENDIF"].contains(&word.as_str())
            {
                return Ok(());
            } else if scanner.keyword("IF")? {
                self.branches(scanner, start, is_taken, depth + 1)?;
            } else if !STATEMENTS.contains(&word.as_str()) && !scanner.rest().starts_with(';') {
                self.errors.push(
                    scanner
                        .expected("a statement")
                        .hint(format!("a pipeline has {} and IF", STATEMENTS.join(", "))),
                );
                sql::skip_statement(scanner)?;
            } else if !is_taken {
                sql::skip_statement(scanner)?;
            } else if let Err(error) = self.statement(scanner, start) {
                let error = error.at(scanner.place(start));
                if self.variables.borrow().expansion.is_past_limit() {
                    return Err(error);
                }
                self.errors.push(error);
                scanner.rewind(start);
                if sql::skip_statement(scanner).is_err() {
                    scanner.take(scanner.rest().len());
                }
            }
        }
        Err(scanner.error(scanner.offset(), format!("stopped here, after {MAX_ERRORS} errors")))
    }

    /// What follows `IF`.
    fn branches(
        &mut self,
        scanner: &mut Scanner<'_>,
        start: usize,
        mut is_open: bool,
        depth: usize,
    ) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(
                scanner.error(start, format!("this nests deeper than the limit of {MAX_NESTING}"))
            );
        }
        loop {
            let holds = condition::evaluate(scanner, is_open)?;
            scanner.expect_keyword("THEN")?;
            self.block(scanner, is_open && holds, depth)?;
            is_open &= !holds;
            if scanner.keyword("ELSE")? {
                // On a line of its own, an IF opens a block within the ELSE.
                scanner.take_while(|blank| blank == ' ' || blank == '\t');
                if !scanner.peek_word().eq_ignore_ascii_case("IF") || !scanner.keyword("IF")? {
                    self.block(scanner, is_open, depth)?;
                    break;
                }
            } else if !scanner.keyword("ELSEIF")? {
                break;
            }
        }
        if scanner.keyword("ENDIF")? || (scanner.keyword("END")? && scanner.keyword("IF")?) {
            return Ok(());
        }
        Err(scanner.error(start, "this IF has no END IF"))
    }

    fn statement(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        if scanner.keyword("SOURCE")? {
            self.source(scanner)?;
        } else if scanner.keyword("LOAD")? {
            match statement::load(scanner, &self.sources) {
                Err(error)
                    if self
                        .faulty
                        .iter()
                        .any(|name| error.message.ends_with(&format!("source `{name}`"))) =>
                {
                    return sql::skip_statement(scanner);
                }
                load => self.steps.push(load?),
            }
        } else if scanner.keyword("CREATE")? {
            if scanner.keyword("OR")? {
                scanner.expect_keyword("REPLACE")?;
            }
            self.create(scanner, start)?;
        } else if scanner.keyword("EXPORT")? {
            let mut export = statement::export(scanner)?;
            export.place = Some(scanner.place(start));
            self.steps.push(Step::Export(export));
        } else if scanner.keyword("SET")? {
            let (name, value) = statement::assignment(scanner)?;
            self.bytes += value.len();
            self.require_room()?;
            self.variables.borrow_mut().of_pipeline.insert(name, value);
        } else if scanner.keyword("INCLUDE")? {
            self.include(scanner)?;
        }
        if !scanner.symbol(';')? && !scanner.rest().is_empty() {
            return Err(scanner.expected("`;`").hint("each statement ends with a semicolon"));
        }
        Ok(())
    }

    fn source(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        let start = scanner.next_token()?;
        let name = scanner.name("a source's name", &[])?;
        if self.sources.iter().any(|source| same_name(&source.name, &name)) {
            return Err(scanner
                .error(start, format!("the source `{name}` is defined twice"))
                .hint("rename one of them"));
        }
        let source = statement::source(scanner, &name, start, self.find_connector);
        let (source, table) = source.inspect_err(|_| self.faulty.push(name))?;
        self.sources.push(source);
        self.steps.extend(table.map(Step::Register));
        Ok(())
    }

    /// `[[UNBOUNDED] EXTERNAL] TABLE …`
    fn create(&mut self, scanner: &mut Scanner<'_>, start: usize) -> Result<()> {
        let is_unbounded = scanner.keyword("UNBOUNDED")?;
        let is_external = scanner.keyword("EXTERNAL")?;
        if is_unbounded && !is_external {
            return Err(scanner.expected("EXTERNAL"));
        }
        scanner.expect_keyword("TABLE")?;
        if is_external {
            let table = external::table(scanner, is_unbounded)?;
            let source = SourceSpec::of_table(
                &table,
                Origin::new(scanner.place(start), Default::default()),
            )?;
            self.sources.retain(|earlier| !same_name(&earlier.name, &source.name));
            self.sources.push(source);
            self.steps.push(Step::Register(table));
        } else {
            let mut transform = statement::transform(scanner)?;
            transform.place = Some(scanner.place(start));
            self.steps.push(Step::Transform(transform));
        }
        Ok(())
    }

    /// `"file" [AS alias]`. The alias means nothing: what a file defines keeps its own name.
    fn include(&mut self, scanner: &mut Scanner<'_>) -> Result<()> {
        let written = PathBuf::from(scanner.text("a path")?);
        if scanner.keyword("AS")? {
            scanner.name("an alias", &[])?;
        }
        let beside = self
            .including
            .last()
            .and_then(|file| file.parent())
            .map(|folder| folder.join(&written));
        let path = beside.filter(|path| path.exists()).unwrap_or(written);
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        if let Some(first) = self.including.iter().position(|file| *file == real) {
            let cycle = self.including[first..]
                .iter()
                .chain([&real])
                .map(|file| file.file_name().unwrap_or_default().to_string_lossy());
            return Err(Error::configuration(format!(
                "these files include each other: {}",
                cycle.collect::<Vec<_>>().join(" → ")
            )));
        }
        if self.including.len() > MAX_INCLUDE_DEPTH {
            return Err(Error::configuration(format!(
                "includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"
            )));
        }
        self.require_room()?;
        self.file(&path, &read_text(&path)?);
        Ok(())
    }

    fn require_room(&self) -> Result<()> {
        if self.bytes > MAX_BYTES {
            return Err(Error::configuration(format!(
                "with its includes and variables, the pipeline passes the limit of {} MiB",
                MAX_BYTES >> 20
            )));
        }
        Ok(())
    }
}
