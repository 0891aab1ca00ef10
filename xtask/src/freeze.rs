//! Writes a program that uses the whole Rust API of a release, from rustdoc's JSON.
//!
//! cargo-semver-checks does not follow re-exports into other crates, and most of the API is those.

mod api;
mod program;
mod syntax;

use std::fs;
use std::path::Path;

use anyhow::Result;

use self::api::Api;
use crate::cargo::{self, cargo};

const PUBLIC_CRATES: [&str; 2] = ["loadline_sdk", "loadline_api"];

pub(crate) fn run(checkout: &Path, file: &Path) -> Result<()> {
    let target = cargo::target_folder().join("freeze");
    let mut rustdoc = cargo(["doc", "--workspace", "--lib", "--no-deps", "--target-dir"]);
    // Stable rustdoc writes JSON only when it is told that it is part of the compiler's own build.
    rustdoc.arg(&target).env("RUSTC_BOOTSTRAP", "1");
    rustdoc.env("RUSTDOCFLAGS", "-Z unstable-options --output-format json");
    cargo::run(rustdoc.current_dir(checkout))?;
    let api = Api::read(&target.join("doc"), &PUBLIC_CRATES)?;
    Ok(fs::write(file, program::write(&api))?)
}
