//! Entities: metadata, watermark expressions, process types and history.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::project::{Load, Project, assert_says, on_both_backends};

const RUN: &[&str] = &["entity", "run", "m.json"];

/// Writes `m.json`, with one entity that loads `in.csv` into `t` by the key `id`, and these changes to it.
pub(crate) fn entity(p: &Project, changes: Value) -> &Project {
    let mut entity = json!({
        "id": 7, "name": "orders", "destination": "t", "connection": "files", "processtype": "merge",
        "columns": [{"name": "id", "fieldroles": ["businesskey"]}],
    });
    entity.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let connection = json!({"name": "files", "settings": {"type": "csv", "path": "in.csv"}});
    p.write("m.json", json!({"connections": [connection], "entities": [entity]}).to_string())
}

pub(crate) fn run(p: &Project, flags: &[&str]) -> Load {
    Load::last_of(&p.json(&[RUN, flags].concat()))
}

pub(crate) fn term(column: &str, operation: &str, group: u8, expression: &str) -> Value {
    json!({
        "column_name": column,
        "operation": operation,
        "operation_group": group,
        "expression": expression,
    })
}

fn filter(p: &Project) -> String {
    p.ok(&["entity", "filter", "m.json", "7"]).trim().to_owned()
}

#[test]
fn the_documented_watermarks_give_their_filters() {
    let (last, modified) = ("'${last_value}'", "ModifiedDate >= '2024-01-01 00:00:00.0'");
    let one = |column, expression| json!([term(column, "and", 0, expression)]);
    let today = (chrono::Utc::now().date_naive()
        - chrono::NaiveDate::from_ymd_opt(1900, 1, 1).unwrap())
    .num_days();
    for (watermark, expected) in [
        (one("ModifiedDate", last), modified.to_owned()),
        (one("SeqNr", last), "SeqNr >= 12".to_owned()),
        (
            one("EventDate", "LocalDate.parse('${last_value}').minusDays(7).toString()"),
            "EventDate >= '2024-02-23'".to_owned(),
        ),
        (one("SeqNr", "${b19_epoch_day} - 1"), format!("SeqNr >= {}", today - 1)),
        (one("SeqNr", "${reflex_now}"), format!("SeqNr >= {today}")),
        (
            one(
                "UpdateDate",
                "LocalDateTime.parse('${last_value}', \
                 defaultFormat).format(DateTimeFormatter.ISO_LOCAL_DATE)",
            ),
            "UpdateDate >= '2024-02-01 00:00:00.0'".to_owned(),
        ),
        (
            json!([term("ModifiedDate", "and", 0, last), term("Region", "and", 0, "'EMEA'")]),
            format!("{modified} AND Region >= 'EMEA'"),
        ),
        (
            json!([term("ModifiedDate", "or", 0, last), term("UpdateDate", "or", 0, last)]),
            format!("{modified} OR UpdateDate >= '2024-02-01 10:00:00.25'"),
        ),
        (
            json!([
                term("ModifiedDate", "and", 0, last),
                term("Status", "or", 1, "'PENDING'"),
                term("Status", "or", 1, "'ACTIVE'")
            ]),
            format!("{modified} AND (Status = 'PENDING' OR Status = 'ACTIVE')"),
        ),
        (one("order", last), r#""order" >= 'it''s ${1/0}'"#.to_owned()),
    ] {
        let p = Project::new();
        p.csv(
            "id,ModifiedDate,UpdateDate,EventDate,SeqNr,Region,Status,order\n1,2024-01-01 \
             00:00,2024-02-01 10:00:00.25,2024-03-01,12,APAC,DONE,it's ${1/0}\n",
        );
        assert_eq!(filter(entity(&p, json!({"watermark": watermark}))), "TRUE");
        assert_eq!(run(&p, &[]).counts(), [1, 1, 0]);
        assert_eq!(filter(&p), expected);
    }
}

#[test]
fn a_watermark_is_stored_for_each_column_and_can_be_reset() {
    on_both_backends(|p| {
        entity(
            p,
            json!({
                "watermark": [term("made", "or", 0, "${last_value}"), term("changed", "or", 0, "${last_value}")],
            }),
        );
        run(p.csv("id,made,changed\n1,1,9\n2,5,\n3,,\n"), &[]).warns(&["skipped", "null_cursor"]);
        assert_eq!(run(p.add("4,6,\n5,2,3\n"), &[]).counts(), [3, 1, 0]);
        p.ok(&["state", "reset", "--entity", "7", "--cursor-field", "made", "--to", "2"]);
        assert_eq!(filter(p), "made >= 2 OR changed >= 9");
        p.ok(&["state", "reset", "--entity", "7"]);
        assert_eq!(run(p, &["orders"]).counts(), [4, 1, 0]);
    });
}

#[test]
fn an_expression_that_fails_reads_more_and_deletes_nothing() {
    for expression in ["LocalDate.parse('${last_value}')", "1 +", "loop {}"] {
        let p = Project::new();
        entity(
            &p,
            json!({
                "watermark": [term("n", "and", 0, expression)],
                "settings": {"delete_missing": true},
            }),
        );
        run(p.csv("id,n\n1,5\n2,6\n"), &[]);
        run(p.csv("id,n\n3,1\n"), &[]).warns(&["`orders`", "`n` failed", "no deletes"]);
        assert_eq!(p.column("id, deleted"), "1,false | 2,false | 3,false");
        assert_eq!(
            p.command(&["entity", "validate", "m.json"]).output().unwrap().status.success(),
            expression != "1 +"
        );
    }
}

#[test]
fn rows_are_transformed_calculated_cast_and_renamed() {
    let p = Project::new();
    let columns = json!([
        {"name": "Nr", "newname": "id", "datatype": "integer", "fieldroles": ["businesskey"]},
        {"name": "price", "datatype": "string"},
        {"name": "", "newname": "region", "datatype": "string", "expression": "upper(`from where`)", "fieldroles": ["businesskey", "calculated"]},
        {"name": "n", "newname": "version"},
    ]);
    entity(
        &p,
        json!({
            "columns": columns,
            "transformations": [["* EXCLUDE (secret)", "n * 2 AS twice"]],
            "watermark": [term("version", "and", 0, "${last_value}")],
        }),
    );
    run(
        p.csv("Nr,price,from where,n,secret\n1,1.50,eu,1,x\n"),
        &["--processing-time", "2024-05-01 10:00"],
    );
    assert_eq!(
        run(p.add("1,2.5,us,2,x\n"), &["--processing-time", "2024-05-02T10:00+02:00"]).counts(),
        [2, 1, 0]
    );
    assert_eq!(
        p.column(
            "id, price, region, version, twice, PK_t = sha256(id || '_' || region), \
             source_filename"
        ),
        "1,1.50,EU,1,2,true,in.csv | 1,2.5,US,2,4,true,in.csv"
    );
    assert_eq!(
        p.column("DISTINCT lastSeen, length(SourceHash), typeof(id)"),
        "2024-05-02 08:00:00,64,INTEGER"
    );
}

#[test]
fn a_full_entity_replaces_only_the_partitions_that_it_has() {
    let p = Project::new();
    entity(
        &p,
        json!({"processtype": "full", "columns": [{"name": "day", "fieldroles": ["partition"]}]}),
    );
    run(p.csv("day,v\n1,a\n2,b\n2,c\n,d\n"), &[]);
    run(p.csv("day,v\n2,e\n,f\n"), &[]);
    assert_eq!(p.column("v"), "a | e | f");
}

#[test]
fn a_repeated_business_key_fails_unless_the_cursor_tells() {
    let p = Project::new();
    assert_says(
        &entity(p.csv("id,n\n1,1\n1,2\n"), json!({})).fails(RUN),
        &["duplicate business key (id) = (1"],
    );
    run(entity(&p, json!({"watermark": [term("n", "and", 0, "${last_value}")]})), &[]);
    assert_says(&p.add("1,2\n").fails(RUN), &["duplicate"]);
    assert_eq!(p.column("n"), "2");
}

#[test]
fn a_row_that_returns_is_live_again_and_history_has_three_versions() {
    for (process, expected) in [("merge", "A,false"), ("historic", "A,false | A,false | B,true")] {
        let p = Project::new();
        entity(&p, json!({"processtype": process, "settings": {"delete_missing": "soft"}}));
        for rows in ["1,A\n", "1,A\n", "1,B\n", "", "1,A\n"] {
            run(p.csv("id,v\n2,stays\n").add(rows), &[]);
        }
        assert_eq!(p.rows("SELECT v, deleted FROM t WHERE id = 1 ORDER BY ALL"), expected);
    }
}

#[test]
fn a_sources_own_flag_marks_a_row_or_closes_its_version() {
    for (process, columns, expected) in [
        ("merge", "id, deleted", "1,true | 2,true"),
        ("historic", "id, deleted, IsCurrent", "1,true,false"),
    ] {
        let p = Project::new();
        run(entity(p.csv("id,deleted\n1,\n"), json!({"processtype": process})), &[]);
        assert_eq!(run(p.csv("id,deleted\n1,true\n2,true\n"), &[]).0["rows_deleted"], 1);
        assert_eq!(p.column(columns), expected);
    }
}

#[test]
fn history_follows_a_simple_model() {
    let (p, mut random) = (Project::new(), fastrand::Rng::with_seed(4));
    entity(&p, json!({"processtype": "historic", "settings": {"delete_missing": true}}));
    // Each version is (from, to, value). An open one ends at 99.
    let mut model = BTreeMap::<u8, Vec<(u8, u8, &str)>>::new();
    for day in 1..=15 {
        let mut rows = String::from("id,v\n");
        for id in 0..20 {
            let (value, versions) = (
                [Some("a"), Some("a"), Some("b"), Some(""), None][random.usize(..5)],
                model.entry(id).or_default(),
            );
            let current = versions.last_mut().filter(|version| version.1 == 99);
            if current.as_ref().map(|version| version.2) != value {
                current.into_iter().for_each(|version| version.1 = day);
                versions.extend(value.map(|value| (day, 99, value)));
            }
            rows.extend(value.map(|value| format!("{id},{value}\n")));
        }
        run(p.csv(&rows), &["--processing-time", &format!("2024-01-{day:02}")]);
    }
    let versions = model.iter().flat_map(|(id, versions)| {
        versions
            .iter()
            .map(move |(from, to, value)| format!("{id},{from},{to},{value},{}", *to == 99))
    });
    assert_eq!(
        p.column("id, day(ValidFrom), if(ValidTo = '2999-12-31', 99, day(ValidTo)), v, IsCurrent"),
        versions.collect::<Vec<_>>().join(" | ")
    );
    assert_says(
        &p.csv("id,v\n0,z\n").fails(&[RUN, &["--processing-time", "2023-01-01"]].concat()),
        &["--processing-time"],
    );
}

#[test]
fn a_folder_of_metadata_is_merged_and_all_of_its_faults_are_shown() {
    let p = Project::new();
    let base = json!({
        "environment": {"systemfield_prefix": "sys_"},
        "connections": [{"name": "erp", "settings": {"type": "csv", "path": "${connection}/${settings_file}.csv"}}],
    });
    let good = json!({
        "id": 1,
        "name": "a",
        "connection": "erp",
        "processtype": "full",
        "settings": {"file": "x", "silver_table": "${connection}.${entity}"},
    });
    let off = json!({
        "id": 2,
        "name": "b",
        "connection": "erp",
        "processtype": "full",
        "enabled": false,
        "settings": {"file": "none"},
    });
    p.write("erp/x.csv", "v\n1\n")
        .write("meta/base.json", format!("\u{feff}{base:#}").replace('\n', "\r\n"));
    p.write("meta/more/a.json", json!({"entities": [good, off]}).to_string())
        .ok(&["entity", "run", "meta"]);
    assert_eq!(p.rows("SELECT v, sys_deleted FROM erp.a"), "1,false");

    let mixed = [term("a", "and", 0, "1"), term("b", "or", 0, "1")];
    let bad = json!({
        "id": 1,
        "name": "c",
        "connection": "crm",
        "processtype": "merge",
        "watermark": mixed,
        "columns": [{"name": "x", "datatype": "blob"}],
    });
    let errors = p
        .write("meta/z.json", json!({"entities": [bad]}).to_string())
        .fails(&["entity", "validate", "meta"]);
    assert_says(
        &errors,
        &[
            "z.json, $.entities[0].id",
            "$.entities[0].connection",
            "$.entities[0].columns[0].datatype",
            "businesskey",
            "mixes",
        ],
    );
}

#[test]
fn expr_eval_prints_the_bare_value() {
    let p = Project::new();
    assert_eq!(
        p.ok(&[
            "expr",
            "eval",
            "${b19_epoch_day} + ${last_value}",
            "--last-value",
            "-1",
            "--today",
            "2024-06-15"
        ]),
        "45455\n"
    );
    assert_says(
        &p.fails(&["expr", "eval", "LocalDate.parse(last_value)", "--last-value", "2024-02-30"]),
        &["2024-02-30"],
    );
}

#[test]
fn a_cursor_that_is_cast_to_text_still_orders_as_the_sources() {
    let p = Project::new();
    let columns =
        json!([{"name": "id", "fieldroles": ["businesskey"]}, {"name": "n", "datatype": "string"}]);
    run(
        entity(
            p.csv("id,n\n1,9\n"),
            json!({"columns": columns, "watermark": [term("n", "and", 0, "${last_value}")]}),
        ),
        &[],
    );
    run(p.csv("id,n\n1,10\n"), &[]);
    assert_eq!(p.column("n"), "10");
}

#[test]
fn a_column_that_is_missing_or_taken_is_named() {
    let p = Project::new();
    let columns =
        json!([{"name": "id", "fieldroles": ["businesskey"]}, {"name": "price", "newname": "p"}]);
    entity(p.csv("id,cost\n1,2\n"), json!({"columns": columns}));
    assert_says(&p.fails(RUN), &["no column `price`", "id, cost"]);
    entity(p.csv("id,SourceHash\n1,2\n"), json!({}));
    assert_says(&p.fails(RUN), &["`SourceHash`", "systemfield_prefix"]);
}

#[test]
fn a_text_constant_that_passes_later_text_is_warned_of() {
    let p = Project::new();
    entity(p.csv("id,Region\n"), json!({"watermark": [term("Region", "and", 0, "'EMEA'")]}));
    assert_says(&p.json(&["entity", "validate", "m.json"]).to_string(), &["sorts later"]);
}
