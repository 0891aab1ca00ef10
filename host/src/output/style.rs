//! How the user wants results to be printed.

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub(crate) json: bool,
    pub(crate) quiet: bool,
}
