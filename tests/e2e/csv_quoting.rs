//! Quotes, escapes and delimiters of CSV files, guessed or given.

use serde_json::json;

use crate::csv::{cells, check_quiet, load, project};
use crate::project::{RUN, assert_says};

#[test]
fn ordinary_quoting_is_read_as_it_is_and_quietly() {
    check_quiet(
        &json!({}),
        &[
            ("id,s\n1,\"C:\\dir\\\"\n2,\"a\\\\b\"\n", r"id/s | 1/C:\dir\ | 2/a\\b"),
            ("id\ts\n1\t\"one\ntwo\"\n2\t\"b\"\n", "id/s | 1/one\ntwo | 2/b"),
            ("id,s\n1,\"Elm St\nRye,NY\"\n", "id/s | 1/Elm St\nRye,NY"),
            ("who,s\nann,\"Elm St\nRye, NY\"\n", "who/s | ann/Elm St\nRye, NY"),
            ("id,s\n1,5\" nail\n2, b\n", "id/s | 1/5\" nail | 2/ b"),
            ("id, s\n1, a\n2,b\n", "id/s | 1/ a | 2/b"),
        ],
    );
}

#[test]
fn a_backslash_escapes_quotes_where_doubling_fails() {
    check_quiet(
        &json!({}),
        &[
            ("id|s\n1|\"a \\\"big\\\" box\"\n", r#"id/s | 1/a "big" box"#),
            ("id,s\n1,\"5\\\"\"\n2,\"C:\\dir\\\\\"\n", r#"id/s | 1/5" | 2/C:\dir\"#),
            ("id,s\n1,\"5\\\", long\"\n", r#"id/s | 1/5", long"#),
            ("id, s\n1, \"a, \\\"b\\\"\"\n", r#"id/s | 1/a, "b""#),
        ],
    );
}

#[test]
fn another_way_of_quoting_is_found_far_down_at_any_split_size() {
    for (last, expected) in [(r#""a \"b\"""#, r#"a "b""#), (r#""Blue" pot"#, r#""Blue" pot"#)] {
        for size in [64, 1 << 20] {
            let text = format!("id\ts\n{}2\t{last}\n", "1\tx\n".repeat(500));
            let (p, load) = load(&text, json!({"split_size": size}));
            assert_eq!(load.without_warnings().counts()[0], 501);
            assert!(cells(&p).ends_with(&format!("1/x | 2/{expected}")));
        }
    }
}

#[test]
fn escape_char_sets_the_escape_outright() {
    let text = "id,s\n1,\"a~\"b~~\"\n2,c~,d\n3,~x\n";
    check_quiet(&json!({"escape_char": "~"}), &[(text, "id/s | 1/a\"b~ | 2/c,d | 3/~x")]);
    let p = project("id,s\n1,\"a \\\"b\\\"\"\n", json!({"escape_char": ""}));
    assert_says(&p.fails(RUN), &["line 2", "quote"]);
    let p = project("id\n1\n", json!({"escape_char": ";", "delimiter": ";;"}));
    assert_says(&p.fails(RUN), &["`delimiter` and `escape_char` must differ"]);
}

#[test]
fn quotes_that_enclose_no_field_are_text() {
    check_quiet(
        &json!({}),
        &[
            ("id\ts\n1\t\"Blue\" kettle\n", "id/s | 1/\"Blue\" kettle"),
            ("s,id\n\"Blue\" kettle,1\n", "s/id | \"Blue\" kettle/1"),
        ],
    );
    let (p, load) = load("id\ts\n1\t\"Blue\" kettle\n2\t\"Red\"\n", json!({}));
    load.warns(&["`quote_char`"]);
    assert_eq!(cells(&p), "id/s | 1/\"Blue\" kettle | 2/\"Red\"");
}

#[test]
fn a_broken_quote_among_quoted_fields_is_refused() {
    for text in [
        "id,s\n1,\"Blue\" kettle\n2,\"red\"\n",
        "id,s\n1,\"a \"big\" box\"\n",
        "id\ts\n1\t\"Blue\" kettle\n2\t\"one\ntwo\"\n",
        "\"id\"\t\"s\"\n1\t\"Blue\" kettle\n",
        "id\ts\n1\t\"cut off\n",
    ] {
        assert_says(&project(text, json!({})).fails(RUN), &["line 2", "`quote_char`"]);
    }
}

#[test]
fn an_empty_quote_char_turns_quoting_off() {
    let text = "id\ts\n1\t\"a\n2\tb\n3\tc\"\n";
    check_quiet(&json!({"quote_char": ""}), &[(text, "id/s | 1/\"a | 2/b | 3/c\"")]);
}

#[test]
fn a_cell_whose_lines_look_like_rows_is_warned_of() {
    for text in ["id\ts\n1\t\"a\n2\tb\n3\tc\"\n", "id,s,n\r\n1,\"a,5\r\n2,b\",6\r\n"] {
        let load = load(text, json!({})).1.warns(&["line 2", "`quote_char`"]);
        assert_eq!(load.counts()[0], 1);
        crate::csv::load(text, json!({"quote_char": "\""})).1.without_warnings();
    }
}

#[test]
fn a_space_after_every_delimiter_belongs_to_it() {
    check_quiet(
        &json!({}),
        &[
            ("id, note\n1, \"red, large\"\n2, blue\n", "id/note | 1/red, large | 2/blue"),
            ("\"id\"; \"a; b\"\r\n1;  x\r\n2;\r\n", "id/a; b | 1/ x | 2/"),
            ("id, u, v\n1, a,\"b, c\"\n", "id/u/v | 1/a/b, c"),
            ("Notes\n\nid, u, v\n1, , \"x\"\n", "id/u/v | 1//x"),
        ],
    );
}

#[test]
fn a_delimiter_may_have_several_characters() {
    for delimiter in [";;", "|~|", "§"] {
        let text = "id#s#t\n1#\"a#b\nc\"#x;y\n2##|\n".replace('#', delimiter);
        let expected = format!("id/s/t | 1/a{delimiter}b\nc/x;y | 2//|");
        for size in [1, 1 << 20] {
            let params = json!({"delimiter": delimiter, "split_size": size});
            check_quiet(&params, &[(&text, &expected)]);
        }
    }
}
