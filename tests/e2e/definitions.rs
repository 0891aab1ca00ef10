//! A load whose settings have changed goes on, reads again or is refused, and is never silently wrong.

use serde_json::json;

use crate::entities::{entity, run};
use crate::files::folder;
use crate::project::{Project, RUN, assert_says, incremental_source};

const KEYLESS: &str = r#""cursor_field": "n""#;

fn keyed<'a>(p: &'a Project, key: &str, more: &str) -> &'a Project {
    p.incremental(&format!(r#""cursor_field": "n", "primary_key": {key}, {more}"#))
}

#[test]
fn a_history_is_not_loaded_in_another_mode() {
    let p = Project::new();
    for version in 1..=3 {
        p.csv(&format!("id,n\n1,{version}\n"));
        p.ok(&["load", "in.csv", "t", "--key", "id", "--mode", "historic"]);
    }
    p.csv("id,n\n1,4\n").write("other.csv", "id,n\n1,5\n");
    for command in [
        &["load", "in.csv", "t", "--key", "id"][..],
        &["load", "in.csv", "t"],
        &["load", "in.csv", "t", "--cursor", "n"],
        &["load", "other.csv", "t", "--key", "id"],
    ] {
        assert_says(&p.fails(command), &["from `historic` to", "history", "--full-refresh"]);
    }
    assert_eq!(p.column("n, IsCurrent"), "1,false | 2,false | 3,true");
    p.ok(&["load", "in.csv", "t", "--key", "id", "--full-refresh"]);
    assert_eq!(p.table(), "1,4");
}

#[test]
fn rows_from_before_a_history_are_its_current_versions() {
    let p = Project::new();
    let source = incremental_source("s", "in.csv", r#""cursor_field": "n", "primary_key": "id""#);
    p.csv("id,n\n1,1\n2,2\n").pipeline(&format!("{source} LOAD t FROM s;")).run();
    p.add("2,3\n").pipeline(&format!("{source} LOAD t FROM s MODE HISTORIC;")).run();
    assert_eq!(p.column("id, n, IsCurrent"), "1,1,true | 2,2,false | 2,3,true");
}

#[test]
fn a_wider_key_brings_back_the_rows_that_the_narrow_one_collapsed() {
    let p = Project::new();
    keyed(p.csv("id,region,n\n1,eu,1\n1,us,2\n2,eu,3\n"), r#""id""#, "").run();
    keyed(&p, r#"["id", "region"]"#, "")
        .run()
        .warns(&["the key has changed from `id` to `id, region`"]);
    assert_eq!(p.table(), "1,eu,1 | 1,us,2 | 2,eu,3");
    keyed(&p, r#"["REGION", "id"]"#, "").run().without_warnings();
}

#[test]
fn a_key_that_the_target_repeats_or_lacks_is_refused() {
    let p = Project::new();
    p.csv("id,region,n\n1,eu,1\n1,us,2\n2,eu,3\n2,us,4\n3,eu,5\n");
    keyed(&p, r#"["id", "region"]"#, "").run();
    keyed(&p, r#""id""#, "").refuses(&["from `id, region` to `id`", "repeats: 2"]);
    assert_says(&p.fails(&["load", "in.csv", "t", "--key", "id"]), &["repeats: 2"]);
    p.incremental(KEYLESS).refuses(&["from `merge` to `append`", "id, region"]);
    p.csv("id,region,n,shop\n3,eu,6,x\n");
    keyed(&p, r#"["id", "region", "shop"]"#, "").refuses(&["loaded without `shop`"]);
    keyed(&p, r#""n""#, "").run().warns(&["the key has changed"]);
}

#[test]
fn a_file_column_that_is_added_later_is_filled_in() {
    for cursor in ["", KEYLESS] {
        let p = Project::new();
        p.write("in/a.csv", "v,n\nx,1\nx,1\n").write("in/b.csv", "v,n\nx,1\ny,2\n");
        folder(&p, "csv", cursor).run();
        folder(&p, "csv", &format!(r#""file_column": "file", {cursor}"#));
        p.write("in/c.csv", "v,n\ny,3\n").run().warns(&["`file_column` has changed"]);
        p.write("in/a.csv", "v,n\nz,1\n").run().without_warnings();
        assert_eq!(p.table(), "x,1,b.csv | y,2,b.csv | y,3,c.csv | z,1,a.csv");
    }
}

#[test]
fn a_file_column_that_comes_with_a_rewritten_file_is_refused() {
    let p = Project::new();
    folder(p.write("in/a.csv", "v\nx\ny\n"), "csv", "").run();
    folder(p.write("in/a.csv", "v\nx\nY\n"), "csv", r#""file_column": "file""#);
    p.refuses(&["`file_column` has changed", "would double", "--full-refresh"]);
}

#[test]
fn rows_with_no_key_that_now_read_differently_are_never_doubled() {
    for (rows, setting) in [
        ("id,v,n\n1,NA,1\n", r#""null_values": ["NA"]"#),
        ("id,v,n\n1,NA,1\n2,x,2\n", r#""null_values": ["NA"]"#),
        ("id,n\n1,2024-01-01 10:00Z\n2,2024-01-01 11:00\n", r#""timezone": "America/Denver""#),
    ] {
        let p = Project::new();
        p.csv(rows).incremental(KEYLESS).run();
        let name = setting.split('"').nth(1).unwrap();
        p.incremental(&format!("{KEYLESS}, {setting}")).refuses(&[name, "would double"]);
        assert_eq!(p.incremental(KEYLESS).run().counts()[1], 0);
    }
}

#[test]
fn a_setting_that_only_new_rows_need_is_taken() {
    let with_nulls = format!(r#"{KEYLESS}, "null_values": ["NA"]"#);
    // The file either grows, or is the next day's.
    for file in ["id,v,n\n1,5,1\n2,NA,2\n", "id,v,n\n2,NA,2\n"] {
        let p = Project::new();
        p.csv("id,v,n\n1,5,1\n").incremental(KEYLESS).run();
        p.csv(file)
            .incremental(&with_nulls)
            .run()
            .warns(&["`null_values` has changed from nothing to `NA`"]);
        p.run().without_warnings();
        assert_eq!(p.table(), "1,5,1 | 2,,2");
    }
    let p = Project::new();
    folder(p.write("in/a.csv", "v,w\n5,x\n").write("in/b.csv", "v,w\n6,x\n"), "csv", "").run();
    p.remove("in/b.csv").write("in/c.csv", "v,w\n5,x\nNA,x\n");
    folder(&p, "csv", r#""null_values": "NA""#).run();
    assert_eq!(p.column("v, w"), "5,x | 5,x | 6,x | ,x");
}

#[test]
fn rows_that_a_key_or_their_file_finds_are_read_again() {
    for found_by in [r#""primary_key": "id""#, r#""file_column": "file""#] {
        let p = Project::new();
        folder(p.write("in/a.csv", "id,v\n1,NA\n2,x\n"), "csv", found_by).run();
        folder(&p, "csv", &format!(r#"{found_by}, "null_values": "NA""#));
        p.run().warns(&["`null_values`", "read again"]);
        assert_eq!(p.column("id, v"), "1, | 2,x");
    }
}

#[test]
fn a_key_that_now_reads_differently_is_refused() {
    let p = Project::new();
    let with = |format| keyed(&p, r#""day""#, &format!(r#""date_format": "{format}""#));
    with("%d/%m/%Y").csv("day,n\n01/02/2024,1\n").run();
    with("%m/%d/%Y").refuses(&["`date_format` has changed from `%d/%m/%Y` to `%m/%d/%Y`"]);
}

#[test]
fn reading_again_keeps_the_old_rows_that_the_source_has_dropped() {
    let p = Project::new();
    keyed(p.csv("id,n\n1,1\n2,5\n3,5\n"), r#""id""#, r#""delete_missing": "hard""#).run();
    keyed(p.csv("id,n\n3,5\n"), r#""id""#, r#""delete_missing": "hard", "null_values": "-""#).run();
    assert_eq!(p.column("id"), "1 | 3");
}

#[test]
fn a_setting_that_no_stored_row_depends_on_changes_nothing() {
    let p = Project::new();
    keyed(p.csv("id,n\n1,1\n2,2\n"), r#""id""#, r#""has_header": true"#).run();
    keyed(
        &p,
        r#""id""#,
        r#""has_header": "true", "max_retries": 1, "split_size": 4, "timezone": "Asia/Tokyo""#,
    );
    assert_eq!(p.run().without_warnings().counts(), [1, 0, 0]);
}

#[test]
fn a_backfill_waits_for_a_changed_setting_to_be_applied() {
    let p = Project::new();
    p.csv("id,v,n\n1,NA,1\n").incremental(KEYLESS).run();
    p.incremental(&format!(r#"{KEYLESS}, "null_values": "NA""#));
    assert_says(&p.fails(&[RUN, &["--from", "0"]].concat()), &["`null_values`", "backfill"]);
}

#[test]
fn a_row_that_returns_is_live_after_soft_deletes_have_ended() {
    // It returns either with the change of the setting, or later.
    for (at_once, later) in [("1,5\n", ""), ("", "1,9\n")] {
        let p = Project::new();
        keyed(p.csv("id,n\n1,5\n2,5\n"), r#""id""#, r#""delete_missing": "soft""#).run();
        p.csv("id,n\n2,6\n").run();
        keyed(p.add(at_once), r#""id""#, "").run();
        p.add(later).add("3,9\n").run().without_warnings();
        assert_eq!(p.column("id, deleted"), "1,false | 2,false | 3,false");
    }
}

#[test]
fn soft_deletes_that_begin_later_leave_the_old_rows_live() {
    let p = Project::new();
    keyed(p.csv("id,n\n1,1\n2,5\n3,5\n"), r#""id""#, "").run();
    keyed(p.csv("id,n\n1,1\n3,5\n"), r#""id""#, r#""delete_missing": "soft""#).run();
    assert_eq!(p.column("id, deleted"), "1,false | 2,true | 3,false");
}

#[test]
fn a_deleted_row_that_returns_with_an_old_cursor_is_back() {
    for (how, mode, live) in [
        ("hard", "MERGE", "TRUE"),
        ("soft", "MERGE", "NOT deleted"),
        ("hard", "HISTORIC", "IsCurrent"),
    ] {
        let p = Project::new();
        let params = format!(
            r#"{KEYLESS}, "primary_key": "id", "delete_missing": "{how}", "delete_scope": "table""#
        );
        p.pipeline(&format!(
            "{} LOAD t FROM s MODE {mode};",
            incremental_source("s", "in.csv", &params)
        ));
        p.csv("id,n\n0,0\n1,2\n2,3\n3,9\n").run();
        p.csv("id,n\n0,0\n3,9\n").run();
        p.csv("id,n\n0,0\n1,2\n2,1\n3,9\n").run().without_warnings();
        assert_eq!(
            p.rows(&format!("SELECT id, n FROM t WHERE {live} ORDER BY id")),
            "0,0 | 1,2 | 2,1 | 3,9"
        );
        assert_eq!(p.run().counts(), [1, 0, 0]);
    }
}

#[test]
fn the_mark_of_deleted_rows_can_be_kept_apart_from_the_sources_own_column() {
    let p = Project::new();
    keyed(
        p.csv("id,deleted,n\n1,true,5\n2,false,5\n3,false,5\n"),
        r#""id""#,
        r#""delete_missing": "soft""#,
    );
    p.run().warns(&["a column `deleted` of its own", "`deleted_column`"]);
    p.csv("id,deleted,n\n1,true,5\n3,false,6\n").run();
    keyed(&p, r#""id""#, r#""delete_missing": "soft", "deleted_column": "gone""#).run();
    assert_eq!(p.column("id, deleted, gone"), "1,true,false | 2,true,true | 3,false,false");
    p.run().without_warnings();
}

#[test]
fn an_entitys_changed_transformation_reaches_its_stored_rows() {
    let p = Project::new();
    let with = |list: &str| {
        let settings = json!({"type": "csv", "path": "in.csv", "cursor_field": "n"});
        entity(&p, json!({"settings": settings, "transformations": [list]}));
        run(&p, &[])
    };
    p.csv("id,v,n\n1,a,1\n2,b,2\n");
    with("id, v, n");
    with("id, upper(v) AS v, n").warns(&["read again"]);
    assert_eq!(p.column("id, v"), "1,A | 2,B");
}

#[test]
fn a_history_is_safe_from_the_tables_other_sources() {
    let p = Project::new();
    p.csv("id,v\n1,a\n").write("b.csv", "id,v\n2,a\n");
    for flags in [&[][..], &["--key", "id"]] {
        let load_other = [&["load", "b.csv", "t"], flags].concat();
        p.ok(&[&load_other[..], &["--full-refresh"]].concat());
        p.ok(&["load", "in.csv", "t", "--key", "id", "--mode", "historic"]);
        assert_says(&p.fails(&load_other), &["destroy the history"]);
    }
}

#[test]
fn a_row_that_was_marked_as_deleted_begins_a_history_closed() {
    let p = Project::new();
    let source = r#""cursor_field": "n", "primary_key": "id", "delete_missing": "soft""#;
    p.incremental(source).csv("id,n\n1,5\n2,5\n").run();
    p.csv("id,n\n2,5\n").run();
    p.pipeline(&(incremental_source("s", "in.csv", source) + "LOAD t FROM s MODE HISTORIC;")).run();
    assert_eq!(p.column("id, IsCurrent, year(ValidTo) = 2999"), "1,false,false | 2,true,true");
}

#[test]
fn reading_a_folder_again_keeps_each_keys_winner() {
    for more in ["", r#""file_column": "file""#] {
        let p = Project::new();
        let params = format!(r#""primary_key": "id", {more}"#);
        p.write("in/a.csv", "id,v\n1,NA\n2,NA\n3,a\n4,NA\n");
        folder(
            p.write("in/b.csv", "id,v\n1,b\n3,b\n").write("in/c.csv", "id,v\n2,c\n"),
            "csv",
            &params,
        )
        .run();
        p.write("in/a.csv", "id,v\n1,NA\n2,NA\n3,corrected\n4,NA\n").remove("in/c.csv").run();
        folder(&p, "csv", &format!(r#""null_values": "NA", {params}"#)).run();
        assert_eq!(p.column("id, v"), "1,b | 2,c | 3,corrected | 4,");
    }
}

#[test]
fn a_cursor_that_now_reads_as_older_is_taken_too() {
    let p = Project::new();
    let with = |format| keyed(&p, r#""id""#, &format!(r#""date_format": "{format}""#)).run();
    p.csv("id,n\n1,01/02/2024\n2,05/03/2024\n");
    with("%d/%m/%Y");
    with("%m/%d/%Y");
    assert_eq!(p.table(), "1,2024-01-02 | 2,2024-05-03");
}

#[test]
fn a_source_column_that_comes_with_a_rewritten_file_doubles_nothing() {
    let p = Project::new();
    folder(p.write("in/a.csv", "v\na\nx\n"), "csv", r#""file_column": "f""#).run();
    folder(p.write("in/a.csv", "v\nb\nx\n"), "csv", r#""file_column": "f", "source_column": "o""#);
    p.run();
    assert_eq!(p.table(), "b,a.csv,s | x,a.csv,s");
}

#[test]
fn a_changed_reading_is_refused_after_a_replace_a_backfill_or_a_new_name() {
    for first in [&[][..], &["--cursor", "n", "--from", "0"], &["--cursor", "n", "--name", "old"]] {
        let p = Project::new();
        p.csv("id,v,n\n1,NA,1\n").ok(&[&["load", "in.csv", "t"], first].concat());
        let error = p.fails(&["load", "in.csv", "t", "--cursor", "n", "--param", "null_values=NA"]);
        assert_says(&error, &["`null_values`", "would double"]);
    }
}

#[test]
fn new_lines_that_could_be_taken_for_a_removed_files_wait_for_the_old_setting() {
    let p = Project::new();
    folder(p.write("in/a.csv", "v\nx\n").write("in/b.csv", "v\nz\n"), "csv", "").run();
    p.remove("in/a.csv").append("in/b.csv", "x\n");
    folder(&p, "csv", r#""null_values": "NA""#).refuses(&["`b.csv`", "load them before"]);
    folder(&p, "csv", "").run();
    folder(&p, "csv", r#""null_values": "NA""#).run();
    assert_eq!(p.table(), "x | x | z");
}

#[test]
fn keys_that_stay_repeated_after_an_append_becomes_a_merge_are_counted() {
    let p = Project::new();
    p.csv("id,n\n1,1\n1,2\n2,3\n2,4\n").incremental(KEYLESS).run();
    keyed(p.csv("id,n\n2,4\n"), r#""id""#, "").run().warns(&["still have several rows", ": 1;"]);
}

#[test]
fn a_rewritten_file_whose_rows_name_no_file_is_refused() {
    let p = Project::new();
    folder(p.write("in/a.csv", "v\nx\n").write("in/b.csv", "v\ny\n"), "csv", "").run();
    folder(p.remove("in/a.csv"), "csv", r#""file_column": "file""#).run();
    p.write("in/a.csv", "v\nX\n").refuses(&["earlier rows cannot be found", "--full-refresh"]);
}

#[test]
fn a_stream_that_begins_with_a_backfill_goes_on_as_the_backfill_did() {
    let p = Project::new();
    let load = ["load", "in.csv", "t", "--cursor", "n"];
    p.csv("n, note\n1, red\n2, blue\n").ok(&[&load[..], &["--from", "0"]].concat());
    p.ok(&load);
    assert_eq!(p.table(), "1,red | 2,blue");

    let p = Project::new();
    p.csv("id,region,n\n1,eu,1\n1,us,2\n");
    p.ok(&[&load[..], &["--key", "id,region", "--from", "0"]].concat());
    assert_says(&p.fails(&[&load[..], &["--key", "id"]].concat()), &["the key has changed"]);
}

#[test]
fn a_key_that_now_reads_differently_is_refused_in_a_load_with_no_cursor() {
    for mode in ["merge", "historic"] {
        let p = Project::new();
        let load = ["load", "in.csv", "t", "--key", "k", "--mode", mode];
        p.csv("k,v\ncafé,1\n").ok(&[&load[..], &["--param", "encoding=windows-1252"]].concat());
        assert_says(&p.fails(&load), &["`encoding`", "would double"]);
    }
}

#[test]
fn rows_that_share_no_column_with_the_stored_ones_are_refused() {
    let p = Project::new();
    p.csv("1,a\n2,b\n").ok(&["load", "in.csv", "t", "--cursor", "1"]);
    let load = ["load", "in.csv", "t", "--cursor", "column0", "--param", "has_header=false"];
    assert_says(&p.fails(&load), &["`has_header`", "would double"]);
}

#[test]
fn a_rename_that_a_changed_encoding_hides_is_refused() {
    let p = Project::new();
    let named = r#""file_column": "file""#;
    p.write("in/a.csv", "v\ncafé\n");
    folder(&p, "csv", &format!(r#"{named}, "encoding": "windows-1252""#)).run();
    folder(p.gzip("in/a.csv"), "csv", named).refuses(&["`encoding`", "would double"]);
}

#[test]
fn a_file_that_gives_no_rows_under_a_new_setting_loses_its_old_ones() {
    let p = Project::new();
    p.write("in/a.csv", "v\nx\nend\n").write("in/b.csv", "v\nend\n");
    folder(&p, "csv", r#""file_column": "file""#).run();
    folder(&p, "csv", r#""file_column": "file", "skip_footer": 1"#).run();
    assert_eq!(p.table(), "x,a.csv");
}

#[test]
fn rows_that_a_watermarks_constant_left_out_load_when_it_changes() {
    let p = Project::new();
    let only = |region: &str| {
        let watermark = json!([
            {"column_name": "n", "expression": "${last_value}"},
            {"column_name": "r", "operation": "or", "operation_group": 1, "expression": region},
        ]);
        p.incremental(&format!(r#""primary_key": "n", "watermark": {watermark}"#)).run()
    };
    p.csv("n,r\n1,eu\n");
    only("'eu'");
    p.add("2,us\n3,eu\n");
    only("'eu'");
    only("'us'").warns(&["a constant in `watermark`"]);
    assert_eq!(p.column("n"), "1 | 2 | 3");
}
