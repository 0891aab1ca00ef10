//! A JSON file gives the same rows, or is refused, whether it is read whole or in splits. The parser
//! agrees with `serde_json` on what is JSON. The first two bytes set the parameters.

#![no_main]

use loadline_sdk::Json;
use loadline_sdk::records::Parser;
use loadline_sdk::serde_json::{from_slice, json};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[split_size, flags], text)) = input.split_first_chunk() else { return };
    let data_path = ["", "a", "a.0", ""][usize::from(flags & 3)];
    let params = json!({"data_path": data_path, "flatten": flags & 4 != 0});
    let rows = loadline_fuzz::read_both_ways(&loadline_json::Json, &params, text, split_size);

    let mut parser = Parser::new(text, 0);
    let is_json = parser.value().is_ok() && parser.peek().is_err();
    match from_slice::<Json>(text) {
        Ok(Json::Array(records)) if data_path.is_empty() && rows.is_some() => {
            assert_eq!(rows, Some(records.len()));
        }
        Ok(_) => assert!(is_json),
        Err(error) => {
            let text = String::from_utf8_lossy(text);
            let is_beyond_it = ["NaN", "Infinity", "\u{fffd}"].iter().any(|it| text.contains(it))
                || ["out of range", "recursion"].iter().any(|it| error.to_string().contains(it));
            assert!(!is_json || is_beyond_it, "{error}");
        }
    }
});
