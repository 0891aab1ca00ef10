//! No text makes the parser of a `Link` header or of a range of cells panic.

#![no_main]

#[allow(dead_code)]
#[path = "../../../../plugins/excel/src/area.rs"]
mod area;
#[path = "../../../../plugins/rest/src/links.rs"]
mod links;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(links::next_link(text).is_none_or(|link| text.contains(&link)));
    area::Area::parse(text);
});
