//! No text makes the pipeline parser panic, and each error has a place.

#![no_main]

use loadline_pipeline::Project;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An INCLUDE would read this machine's files.
    if !text.to_ascii_uppercase().contains("INCLUDE")
        && let Err(error) = Project::default().parse("p.sf", text)
    {
        assert!(error.place.is_some(), "{error}");
    }
});
