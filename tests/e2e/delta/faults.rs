//! Tables and names that cannot be written, and damaged ones.

use std::fs;

use super::{BY_ID, Lake, MERGED};
use crate::project::{RUN, assert_says};

#[test]
fn a_table_with_a_feature_that_we_lack_is_refused_untouched() {
    let lake = Lake::new();
    lake.python(
        r#"one = 'SELECT 1::BIGINT AS id, 0::BIGINT AS n'
        write('lake/feed', one, configuration={'delta.enableChangeDataFeed': 'true'})
        write('lake/mapped', one, configuration={'delta.columnMapping.mode': 'name'})
        write('lake/log', one, configuration={'delta.appendOnly': 'true'})
        [write(f'lake/{name}', one) for name in ('checked', 'writer', 'reader')]
        DeltaTable('lake/checked').alter.add_constraint({'small': 'id < 2'})
        needs = {'minReaderVersion': 1, 'minWriterVersion': 7, 'writerFeatures': ['teleport']}
        commit('lake/writer', {'protocol': needs})
        commit('lake/reader', {'protocol': needs | {'minReaderVersion': 3, 'readerFeatures': ['teleport']}})"#,
    );
    lake.csv("id,n\n1,1\n");
    for (table, feature) in [
        ("feed", "changeDataFeed"),
        ("mapped", "columnMapping"),
        ("checked", "checkConstraints"),
        ("writer", "teleport"),
        ("reader", "teleport"),
        ("log", "appendOnly"),
    ] {
        let log = format!("lake/{table}/_delta_log");
        let before = lake.names(&log, "");
        assert_says(&lake.fails(&["load", "in.csv", table, "--key", "id"]), &[table, feature]);
        assert_eq!(
            (lake.names(&log, ""), lake.names(&format!("lake/{table}"), ".parquet").len() < 2),
            (before, true)
        );
    }
    assert_says(&lake.fails(&["table", "vacuum", "writer"]), &["teleport"]);
    assert_says(&lake.fails(&["load", "delta:lake/reader", "copy"]), &["teleport"]);
    lake.ok(&["load", "in.csv", "log", "--mode", "append"]);
    assert_eq!(lake.rows("FROM mapped"), "1,0");
}

#[test]
fn no_table_lies_inside_another_and_no_name_leaves_the_lake() {
    let lake = Lake::new();
    lake.csv("id\n1\n").ok(&["load", "in.csv", "t"]);
    lake.ok(&["load", "in.csv", "s.t"]);
    for flags in [&["t.inner"][..], &["s"], &["u", "--into", "delta:lake/t"]] {
        assert_says(&lake.fails(&[&["load", "in.csv"], flags].concat()), &["inside the table"]);
    }
    for name in [r#""../up""#, "a/b", r#""..".t"#, "_delta_log", "_LOADLINE"] {
        assert_says(&lake.fails(&["load", "in.csv", name]), &["cannot be the name"]);
    }
    assert_eq!(lake.names("", ""), ["in.csv", "lake"]);
    assert_eq!(lake.names("lake/s", ""), ["t"]);
    for (place, fault) in [
        ("delta:", "followed by a folder"),
        ("delta://lake", "delta:lake"),
        ("delta:in.csv", "is a file"),
        ("delta:http://127.0.0.1:1/lake", "web address"),
    ] {
        assert_says(&lake.fails(&["load", "in.csv", "t", "--into", place]), &[fault]);
    }
}

#[test]
fn a_load_that_fails_leaves_no_files() {
    let lake = Lake::new();
    let many: String = (2..100_000).map(|id| format!("{id},2\n")).collect();
    lake.incremental(MERGED).csv("id,n\n1,1\n").run();
    lake.add(&format!("{many}1,2,3\n")).fails(&[RUN, &["--full-refresh"]].concat());
    assert_eq!((lake.versions(), lake.names("lake/t", "").len()), (1, 3));
}

#[test]
fn damage_is_named_and_stops_only_its_own_table() {
    let lake = Lake::new();
    lake.incremental(BY_ID).csv("id\n1\n").run();
    lake.add("2\n").run();
    let manifest = format!("lake/t/_loadline/{}", lake.names("lake/t/_loadline", ".json")[1]);
    let later = fs::read_to_string(lake.path(&manifest))
        .unwrap()
        .replace(r#""format":1}"#, r#""format":2}"#);
    let data = format!("lake/t/{}", lake.actions("add")[1][0]["path"].as_str().unwrap());
    let junk = "x".repeat(fs::read(lake.path(&data)).unwrap().len());
    for (file, content, fault) in [
        (manifest.as_str(), later.as_str(), "newer Loadline"),
        ("lake/t/_delta_log/00000000000000000001.json", "{\"add\":", "00001.json"),
        ("lake/t/_delta_log/00000000000000000001.json", "", "is empty"),
        (&data, &junk, "cannot read `"),
    ] {
        let whole = fs::read(lake.path(file)).unwrap();
        assert_says(&lake.write(file, content).add("2\n").fails(RUN), &[fault]);
        lake.ok(&["load", "in.csv", "other"]);
        lake.write(file, whole);
    }
    assert_eq!(lake.run().counts()[1], 4);
}
