//! Tells the binary where DuckDB's library is: beside it, in `../lib/loadline`, or where the build
//! found it.

use std::env;

fn main() {
    let origin = if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("macos") {
        "@loader_path"
    } else {
        "$ORIGIN"
    };
    let built_with = env::var("DEP_LOADLINE_DUCKDB_FOLDER").ok();
    for folder in
        [origin.to_owned(), format!("{origin}/../lib/loadline")].into_iter().chain(built_with)
    {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
