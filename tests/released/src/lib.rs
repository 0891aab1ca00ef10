//! Each module uses all that one release had in `loadline-sdk` and `loadline-api`: it names every
//! item, calls every function, takes every type apart and implements every trait.
//!
//! If this crate does not compile, a change has broken a user's program. Undo the change.

// Nothing here runs, and it is written for coverage rather than in good style.
#![allow(unused, irrefutable_let_patterns, clippy::all)]

#[rustfmt::skip]
mod release_1;

/// An `impl Add<…> for String` in any dependency would stop `&String` from coercing to `&str`.
fn add_strings() -> String {
    let name = format!("{:?}", loadline_api::Config::default().database);
    String::from("into ") + &name
}
