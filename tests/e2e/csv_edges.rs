//! The top and the foot of a CSV file: its header, the lines that are not rows, and its last line.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::csv::{cells, check_quiet, folder, load, project};
use crate::project::{Project, assert_says};

fn set_age(p: &Project, name: &str, seconds: u64) {
    let file = File::options().append(true).open(p.path(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}

#[test]
fn a_header_that_looks_like_data_is_warned_of() {
    for text in [
        "2023-05-01,rent,900.00\n2023-05-02,fuel,41.10\n",
        "1,1,a\n2,5,b\n",
        "ann,1990\nbob,1985\n",
        "31.01.2024;1,5;x\n",
    ] {
        load(text, json!({})).1.warns(&["line 1", "looks like data", "`has_header`"]);
        load(text, json!({"has_header": true})).1.without_warnings();
    }
}

#[test]
fn years_dates_and_numbers_may_name_columns() {
    for text in [
        "country,2019,2020\nfr,67,68\n",
        "country,2019,2020\nfr,1990,2001\n",
        "country,2010,2020\nfr,1.5,2\n",
        "shop,2024-01-01,2024-02-01\na,1,2\n",
        "id,10,20\n1,5,6\n",
        "0,1,2\n5,6,7\n",
    ] {
        assert_eq!(load(text, json!({})).1.without_warnings().counts()[0], 1);
    }
}

#[test]
fn a_repeated_name_gets_a_number() {
    check_quiet(
        &json!({}),
        &[
            ("id,n,n\n1,2,3\n", "id/n/n_1 | 1/2/3"),
            ("n,n,N_1,n\n1,2,3,4\n", "n/n_2/N_1/n_3 | 1/2/3/4"),
            (",column0\n1,2\n", "column0_1/column0 | 1/2"),
        ],
    );
}

#[test]
fn a_nameless_last_column_that_is_filled_late_is_loaded() {
    let text = format!("id,v,\n{}", "1,a,\n".repeat(100));
    let (p, _) = load(&format!("{text}2,b,7\n"), json!({"split_size": 64}));
    assert_eq!(p.column("count(*), sum(column2)"), "101,7");

    let p = folder(r#""split_size": 64"#);
    p.write("in/a.csv", "id,v,\n1,a,\n").run();
    assert_eq!(cells(&p), "id/v | 1/a");
    p.append("in/a.csv", "2,b,late\n").run();
    p.append("in/a.csv", "3,c,\n").run().without_warnings();
    assert_eq!(p.table(), "1,a, | 2,b,late | 3,c,");
}

#[test]
fn a_header_is_found_below_a_title_of_scattered_cells() {
    for (text, expected) in [
        (
            "Agency,,,\n,Subtitle,,\nmajor,minor,a,b\nx,y,z,w\np,q,r,s\n",
            "major/minor/a/b | x/y/z/w | p/q/r/s",
        ),
        ("Census,,\n\ncountry,2019,2020\nfr,67,68\n", "country/2019/2020 | fr/67/68"),
    ] {
        let (p, load) = load(text, json!({}));
        load.warns(&["line 3", "`skip_rows`"]);
        assert_eq!(cells(&p), expected);
    }
}

#[test]
fn a_line_that_alone_makes_a_column_text_is_named_with_its_option() {
    let long = format!("id,w\n{}Sum,9\n", format!("1,{:400}\n", 2).repeat(3000));
    for (text, line, option, count) in [
        ("id,w\n,kg\n1,5\n2,6\n", "line 2 ", "skip_after_header", 1),
        ("id;w\r\n;kg\r\n;net\r\n1;5,5\r\n2;6,5\r\n", "line 3 ", "skip_after_header", 2),
        ("id,w\n1,5\n2,6\nTotal,11\n\n", "line 4 ", "skip_footer", 1),
        ("id,w\n1,5\n2,6\nTotal,11\n\nSource: us,\n", "line 4 ", "skip_footer", 3),
        ("```csv\nid,w\n1,5\n2,6\n```\n", "line 5 ", "skip_footer", 1),
        (&long, "line 3002 ", "skip_footer", 1),
    ] {
        let params = json!({"split_size": 1 << 18});
        load(text, params).1.warns(&[line, &format!("`{option}` to {count}")]);
        let (p, load) = load(text, json!({option: count}));
        load.without_warnings();
        assert!(!p.types().contains("VARCHAR"), "{text}");
    }
}

#[test]
fn a_total_at_the_foot_is_warned_of_though_it_changes_no_type() {
    load("shop,n\na,1\nb,2\nGrand Total:,3\n", json!({})).1.warns(&["totals", "`skip_footer`"]);
    load("shop,city\nShell,Rome\nTotal,Paris\n", json!({})).1.without_warnings();
}

#[test]
fn a_column_of_mixed_codes_blames_no_line() {
    for text in ["zip\n00501\n10001\n10002\n", "code\nA\n1\n2\n3\n4\nB\n5\n6\n7\n8\n"] {
        load(text, json!({})).1.without_warnings();
    }
}

#[test]
fn a_stray_line_that_fails_a_load_names_its_option() {
    for (text, option) in [
        ("id,w\nno,kg\n1,5\n2,6\n", "`skip_after_header`"),
        ("id,w\n1,5\nAll,5\n", "`skip_footer`"),
    ] {
        Project::new().incremental(r#""cursor_field": "id""#).csv(text).refuses(&[option]);
    }
}

#[test]
fn skipped_lines_are_the_same_at_any_split_size() {
    for size in [1, 9, 1 << 20] {
        check_quiet(
            &json!({"skip_after_header": 1, "skip_footer": 2, "split_size": size}),
            &[
                ("id,s\r\n,\"a\r\nb\"\r\n1,\"x\ny\"\r\n\r\n\"End\" of it", "id/s | 1/x\ny"),
                ("id,s\n-,-\n1,x\nNote,\"a\nb\nc\"\n", "id/s | 1/x"),
                ("id,s\n-,-\nEnd\n", "id/s"),
            ],
        );
    }
}

#[test]
fn a_footer_that_moves_as_its_file_grows_costs_and_doubles_no_row() {
    for params in ["", r#", "cursor_field": "id""#] {
        let p = folder(&format!(r#""skip_footer": 1, "split_size": 8{params}"#));
        for rows in ["1,a\n2,b\nTotal,2\n", "1,a\n2,b\n", "1,a\n2,b\n2,b\n3,c\nTotal,4\n"] {
            p.write("in/a.csv", format!("id,v\n{rows}")).run().without_warnings();
        }
        assert_eq!(p.table(), "1,a | 2,b | 2,b | 3,c");
    }
}

#[test]
fn a_file_of_another_format_is_named_for_what_it_is() {
    let p = Project::new();
    p.parquet("in.csv", "SELECT 1");
    assert_says(&p.fails(&["load", "in.csv", "t"]), &["in.csv", "it is Parquet"]);
    let long = format!("[{}{{}}]\n", "{\"id\":1},".repeat(200_000));
    for (bytes, kind) in [
        (&b"{\"id\": 1, \"v\": \"a\"}\n{\"id\": 2, \"v\": \"b\"}\n"[..], "JSON"),
        (b"\xEF\xBB\xBF[\n  {\n    \"id\": 1\n  }\n]\n", "JSON"),
        (long.as_bytes(), "JSON"),
        (b"PK\x03\x04\x14\0\0\0[Content_Types].xml\n", "a workbook"),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\n", "a workbook"),
        (b"PK\x03\x04\x14\0\0\0a.csv\n", "a zip"),
        (b"<!DOCTYPE html>\n<p>Sign in</p>\n", "HTML"),
    ] {
        let error = p.write("in.csv", bytes).fails(&["load", "in.csv", "t"]);
        assert_says(&error, &["in.csv", &format!("it is {kind}")]);
    }
    check_quiet(
        &json!({}),
        &[("[id],{v}\n1,a\n", "[id]/{v} | 1/a"), ("PK,PAR1\n1,a\n", "PK/PAR1 | 1/a")],
    );
    let lines = project("{\"a\": 1}\n", json!({"has_header": false, "delimiter": "\t"}));
    assert_eq!(lines.run().counts()[0], 1);
}

#[test]
fn a_short_last_line_loads_after_a_still_minute_if_it_has_its_key_and_cursor() {
    for (last, expected) in [("2,6", "1,5,a | 2,6,"), ("2", "1,5,a"), ("2,", "1,5,a")] {
        let p = Project::new();
        p.incremental(r#""cursor_field": "n", "primary_key": "id""#);
        p.csv(&format!("id,n,v\n1,5,a\n{last}"));
        set_age(&p, "in.csv", 5);
        assert_eq!(p.run().warns(&["unfinished"]).counts()[1], 1);
        set_age(&p, "in.csv", 61);
        p.run();
        assert_eq!(p.table(), expected);
    }
}

#[test]
fn a_short_last_line_in_a_folder_is_looked_at_again_and_loaded_once() {
    let p = folder(r#""split_size": 4096"#);
    set_age(p.write("in/a.csv", "id,v\n1,a\n2"), "in/a.csv", 5);
    p.run().warns(&["unfinished"]);
    p.run().warns(&["unfinished"]);
    for age in [61, 5, 62] {
        set_age(&p, "in/a.csv", age);
        p.run();
        assert_eq!(p.table(), "1,a | 2,");
    }
}
