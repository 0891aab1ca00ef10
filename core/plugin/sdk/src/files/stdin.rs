//! Standard input, which is copied to the temporary folder so that a load can read it again.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::time::SystemTime;

use loadline_model::{Error, Item, ItemPage, Result};

use super::open::OpenFile;
use super::spool::{Spool, Spooled};

/// The `path` that stands for standard input.
pub const STANDARD_INPUT: &str = "-";
pub(super) const NAME: &str = "standard input";

static BYTES: LazyLock<Result<Spooled>> = LazyLock::new(|| {
    if io::stdin().is_terminal() {
        return Err(Error::configuration("standard input is a terminal")
            .hint("pipe the data in, or name a file"));
    }
    Spool::default().hold(NAME, "", &mut io::stdin().lock()).map_err(|error| {
        Error::configuration(format!("cannot keep a copy of standard input: {error}"))
            .hint("make room in the temporary folder, or set TMPDIR")
    })
});

/// The first call waits for the end of the input.
pub(super) fn open() -> Result<OpenFile> {
    let bytes = BYTES.clone()?;
    Ok(OpenFile::unpacked(NAME, &format!("{}-", bytes.length()), SystemTime::UNIX_EPOCH, bytes))
}

pub(super) fn page() -> Result<ItemPage> {
    let mut page = ItemPage::default();
    page.items.push(Item::new(STANDARD_INPUT, open()?.version));
    Ok(page)
}
