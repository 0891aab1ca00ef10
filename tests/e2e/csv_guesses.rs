//! A loaded CSV stream keeps reading its values as it did, through growth and upgrades.
//!
//! `csv-first-rules.tar.gz` was made by a release that left no notes, and is never made again. It
//! holds that release's project after one run of `p.sf`.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::csv::{cells, check_quiet, folder, load};
use crate::project::{Project, RUN, assert_says, repository, stdout};

const KEYLESS: &str = r#""cursor_field": "n""#;

#[test]
fn codes_that_look_like_exponents_stay_text() {
    check_quiet(
        &json!({}),
        &[
            ("code\n12E3\n4512\n7E10\n", "code | 12E3 | 4512 | 7E10"),
            ("v\n12E3\n1.5\n", "v | 12000.0 | 1.5"),
            ("v\n12E3\n1e-1\n", "v | 12000.0 | 0.1"),
        ],
    );
    for (first, last, expected) in [("4512", "12E3", "VARCHAR"), ("12E3", "1.5", "DOUBLE")] {
        let text = format!("v\n{}{last}\n", format!("{first:400}\n").repeat(3000));
        let (p, load) = load(&text, json!({"split_size": 1 << 18}));
        load.without_warnings();
        assert_eq!(p.types(), expected);
    }
}

#[test]
fn a_code_does_not_turn_loaded_integers_into_floats() {
    let p = Project::new();
    p.incremental(KEYLESS).csv("n,code\n1,4512\n").run();
    p.add("2,12E3\n").refuses(&["`code`"]);
}

#[test]
fn a_guess_does_not_flip_as_its_file_grows() {
    for (first, added, expected) in [
        ("n, s\n1, a\n", "2,b\n", "n/s | 1/a | 2/b"),
        ("n, s\n0,z\n1, a\n", "2, b\n", "n/s | 0/z | 1/ a | 2/ b"),
        ("n\ts\n1\ta\n", "2\t\"Blue\" pot\n", "n/s | 1/a | 2/\"Blue\" pot"),
        ("n\ts\n1\t\"Blue\" pot\n", "2\t\"b\"\n", "n/s | 1/\"Blue\" pot | 2/\"b\""),
    ] {
        let one = Project::new();
        one.incremental(KEYLESS);
        for (p, name) in [(one, "in.csv"), (folder(r#""split_size": 4"#), "in/a.csv")] {
            p.write(name, first).run();
            p.append(name, added).run().without_warnings();
            assert_eq!(cells(&p), expected);
        }
    }
}

#[test]
fn a_rewritten_file_keeps_its_reading_where_rows_are_kept() {
    let p = Project::new();
    let merge = ["load", "in.csv", "t", "--key", "s", "--mode", "merge"];
    p.csv("s|n\n\"a\\\\b\"|1\n\"\\\"c\\\"\"|1\n").ok(&merge);
    p.csv("s|n\n\"a\\\\b\"|2\n").ok(&merge);
    assert_eq!(p.column("length(s), n"), "3,1 | 3,2");
    p.ok(&["load", "in.csv", "t"]);
    assert_eq!(cells(&p), r"s/n | a\\b/2");
}

#[test]
fn spellings_hold_whenever_everything_is_read_again() {
    let (p, keyed) = (Project::new(), r#""cursor_field": "n", "primary_key": "amount""#);
    p.incremental(keyed).csv("n;amount;day\n1;1.234,50;13/01/2024\n").run();
    p.csv("n;amount;day\n2;2.500;02/03/2024\n").run();
    let loaded = "1,1234.50,2024-01-13 | 2,2500.00,2024-03-02";
    for flags in [&["--verify"][..], &["--repair"], &["--from=1"], &[]] {
        p.ok(&[RUN, flags].concat());
        assert_eq!(p.table(), loaded, "{flags:?}");
    }
    p.incremental(&format!(r#"{keyed}, "null_values": ["none"]"#)).run().warns(&["read again"]);
    assert_eq!(p.table(), loaded);

    // The keys are read apart, and one that was read otherwise would seem to have been deleted.
    p.incremental(&format!(r#"{keyed}, "delete_missing": "hard", "delete_scope": "table""#)).run();
    p.add("3;3.000;03/03/2024\n").run();
    assert_eq!(p.column("amount"), "2500.00 | 3000.00");
}

#[test]
fn a_title_that_could_be_the_header_gets_a_warning_that_settles_it() {
    for (title, cost) in [("Customers,as of March,", "x"), ("Exported:,2024-03-01,by hand", "7")] {
        let p = Project::new();
        p.csv(&format!("{title}\nname,city,cost\nAnn,Rome,{cost}\nBob,Oslo,{cost}\n"));
        p.load_from("CSV", "'path': 'in.csv'").run().warns(&["`skip_rows` to 1"]);
        p.load_from("CSV", "'path': 'in.csv', 'skip_rows': 1").run().without_warnings();
        assert_eq!(p.column("name"), "Ann | Bob");
    }
    let p = Project::new();
    p.csv("name,city,\nAnn,Rome,x\n").load_from("CSV", "'path': 'in.csv', 'skip_rows': 0");
    assert_eq!(p.run().without_warnings().counts(), [1, 1, 0]);
}

#[test]
fn spellings_that_only_the_position_has_hold_in_a_repair() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "n", "primary_key": "n""#);
    p.csv("n;amount\n1;1.234,50\n").run();
    p.csv("n;amount\n2;2.500\n").run();
    let in_notes = r#","spellings":{"amount":"decimal_comma"}}"#;
    let noted = format!("SELECT contains(receipt, '{in_notes}') FROM _loadline.receipts");
    assert_eq!(p.rows(&noted), "true");
    p.tamper(&format!(
        "UPDATE _loadline.receipts SET receipt = replace(receipt, '{in_notes}', '}}')"
    ));
    assert_eq!(p.rows(&noted), "false");
    for flag in ["--verify", "--repair", "--repair"] {
        p.ok(&[RUN, &[flag]].concat());
        assert_eq!(p.column("amount"), "1234.50 | 2500.00", "{flag}");
    }
}

#[test]
fn a_merge_with_no_cursor_keeps_its_spellings_while_they_fit() {
    let p = Project::new();
    let load = ["load", "in.csv", "t", "--key=id"];
    p.csv("id;amount;day\n1;1.234,50;13/01/2024\n2;2.000;02/03/2024\n").ok(&load);
    p.csv("id;amount;day\n2;2.000;02/03/2024\n3;1.234;04/05/2024\n").ok(&load);
    let kept = "1,1234.50,2024-01-13 | 2,2000.00,2024-03-02 | 3,1234.00,2024-05-04";
    assert_eq!(p.table(), kept);

    // The row that shows the other spelling comes after those that a first guess looks at.
    let rows = "4;7;01/02/2024\n".repeat(100);
    p.csv(&format!("id;amount;day\n{rows}5;1.25;01/13/2024\n")).ok(&load);
    assert_eq!(p.table(), format!("{kept} | 4,7.00,2024-01-02 | 5,1.25,2024-01-13"));
}

#[test]
fn a_declared_column_changes_its_spelling_only_if_all_of_it_fits_the_other() {
    let p = Project::new();
    p.pipeline(
        r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv", "columns": {"day": "date"}, "on_bad_row": "reject"};
           LOAD t FROM s MODE MERGE MERGE_KEYS (id);"#,
    );
    p.csv("id,day\n1,31/01/2024\n").run();
    p.csv("id,day\n2,03/04/2024\n3,n/a\n").run();
    assert_eq!(p.table(), "1,2024-01-31 | 2,2024-04-03");

    let rows = "4,03/04/2024\n".repeat(100);
    p.csv(&format!("id,day\n{rows}5,03/25/2024\n")).run().warns(&["month first", "`03/25/2024`"]);
    assert_eq!(p.table(), "1,2024-01-31 | 2,2024-04-03 | 4,2024-03-04 | 5,2024-03-25");
}

#[test]
fn a_first_point_that_may_group_thousands_gets_its_warning_in_a_later_run() {
    let p = Project::new();
    p.incremental(KEYLESS).csv("n;amount\n1;12\n").run();
    p.add("2;1.234\n").run().warns(&["the points in `amount`", "`decimal_separator`"]);
}

#[test]
fn a_parameter_overrules_a_remembered_spelling() {
    let (p, keyed) = (Project::new(), r#""cursor_field": "n", "primary_key": "n""#);
    p.incremental(keyed).csv("n,day\n1,13/01/2024\n").run();
    p.csv("n,day\n2,02/03/2024\n").run();
    p.incremental(&format!(r#"{keyed}, "date_format": "%m/%d/%Y""#)).run();
    assert_eq!(p.column("day"), "2024-01-13 | 2024-02-03");
}

#[test]
fn quoting_that_loaded_rows_rely_on_is_not_given_up() {
    let p = Project::new();
    p.incremental(KEYLESS).csv("n\ts\n1\t\"a\"\n").run();
    p.add("2\t\"Blue\" pot\n").refuses(&["line 3", "`quote_char`"]);
}

#[test]
fn each_file_of_a_folder_has_its_own_quoting_and_keeps_it_when_renamed() {
    let p = folder(r#""split_size": 4096"#);
    p.write("in/a.csv", "n, s\n1, \"a \\\"b\\\"\"\n").run();
    p.write("in/b.csv", "n,s\n2,\"C:\\\"\n").rename("in/a.csv", "in/c.csv").run();
    assert_eq!(cells(&p), r#"n/s | 1/a "b" | 2/C:\"#);
}

#[test]
fn notes_of_a_newer_connector_are_refused() {
    let p = Project::new();
    p.incremental(KEYLESS).csv("n\n1\n").run();
    p.tamper(r#"UPDATE _loadline.receipts SET receipt = replace(receipt, '"version":1,"rules"', '"version":9,"rules"')"#);
    assert_says(&p.add("2\n").fails(RUN), &["format 9", "upgrade"]);
}

fn loaded_by_release() -> Project {
    let p = Project::new();
    let mut tar = Command::new("tar");
    tar.arg("xzf").arg(repository().join("tests/data/csv-first-rules.tar.gz"));
    stdout(&tar.current_dir(p.path("")).output().unwrap());
    // A source is known by its path, and these have moved.
    p.rows(&format!(
        "UPDATE _loadline.receipts SET receipt = replace(receipt, '/srv/fixture', '{}')",
        fs::canonicalize(p.path("")).unwrap().display()
    ));
    p
}

#[test]
fn what_a_release_loaded_keeps_its_guesses_under_a_new_name() {
    let p = loaded_by_release();
    p.rename("p.sf", "renamed.sf").ok(&["pipeline", "run", "renamed.sf", "--only", "keyless"]);
    assert_eq!(p.rows("SELECT count(*) FROM keyless"), "2");
}

#[test]
fn what_a_release_loaded_goes_on_with_its_guesses_until_a_full_refresh() {
    let p = loaded_by_release();
    let rows = |table: &str| p.rows(&format!("FROM {table} ORDER BY ALL"));

    // The second round starts from the notes that the first one left.
    for n in [3, 4] {
        p.append("spaced.csv", &format!("{n}, {n}E1, c{n}\n"));
        p.append("titled.csv", &format!("x{n},y{n},z,w\n"));
        p.append("days/1.csv", &format!("{n}, {n}E1, old\n"));
        p.write(&format!("days/{n}.csv"), format!("n, code, s\n{n}, {n}E1, new\n"));
        for load in p.json(RUN)["loads"].as_array().unwrap() {
            assert_eq!(load["warnings"], json!([]), "{load}");
        }
    }
    let spaced = "1,4512.0, a | 2,12000.0, b | 3,30.0, c3 | 4,40.0, c4";
    let days = "1,12000.0, a | 3,30.0, new | 3,30.0, old | 4,40.0, new | 4,40.0, old";
    for (tables, expected) in
        [(&["keyless", "keyed", "merged"][..], spaced), (&["days", "days_by_cursor"], days)]
    {
        for table in tables {
            assert_eq!(rows(table).replace('"', ""), expected, "{table}");
        }
    }
    for table in ["titled", "titled_keyed"] {
        assert_eq!(
            p.rows(&format!("SELECT column1 FROM {table} ORDER BY 1")),
            "Subtitle | minor | q | y3 | y4"
        );
    }

    let better = "1,4512,a | 2,12E3,b | 3,3E1,c3 | 4,4E1,c4";
    assert_eq!(rows("replaced"), better);
    // Read rightly, the titled file has no column `Agency` for a cursor.
    let pipeline = fs::read_to_string(p.path("p.sf")).unwrap();
    p.pipeline(&pipeline.replace("Agency", "major").replace("column1", "minor"));
    p.run_with(&["--full-refresh"]);
    assert_eq!(rows("titled"), "p,q,r,s | x3,y3,z,w | x4,y4,z,w");
    assert_eq!((rows("keyless"), rows("keyed")), (better.into(), better.into()));
}

#[test]
fn a_header_that_is_repeated_among_the_rows_gets_a_warning() {
    for mark in ["", "\u{feff}"] {
        let (_, load) = load(&format!("id,name\n1,a\n{mark}id,name\n2,b\n"), json!({}));
        load.warns(&["repeat its header", ": 1;"]);
    }
}

#[test]
fn a_header_that_is_appended_again_is_named_as_the_cause() {
    let p = Project::new();
    p.incremental(KEYLESS).csv("n,amount\n1,5\n").run();
    assert_says(&p.add("n,amount\n2,6\n").fails(RUN), &["line 3", "repeats the header"]);
}

#[test]
fn a_text_that_a_loaded_column_cannot_take_is_shown() {
    let p = Project::new();
    p.incremental(KEYLESS).csv("n;amount\n1;1.234,50\n").run();
    assert_says(&p.add("2;6\n3;seven\n").fails(RUN), &["`amount` holds `seven`", "line 4"]);
}
