//! SQLFlow's `TYPE S3`.

use super::{Lake, key};
use crate::project::{RUN, assert_says};

const STRICT: &[&str] = &["pipeline", "run", "p.sf", "--strict"];

#[test]
fn sources_work_in_each_spelling() {
    let p = Lake::new();
    let ([id, secret], bucket) = (key("s3_key"), &p.bucket);
    p.put("data/sales_1.csv", b"1;\xE9\n")
        .put("data/sales/2.csv", "2;b\n")
        .put("data/sales.txt", "no");
    p.put("mixed/a.csv", "id,v\n1,a\n").put("mixed/b.tsv", "id\tv\n2\tb\n");
    p.put("data/other.csv", "3;c\n").put_parquet("events/a.parquet", "SELECT 4 AS id");
    p.put("lines/a.jsonl", r#"{"id": 5}"#).put("lines/b.json", r#"[{"id": 6}]"#);
    // The parameters win, and take no token from the environment.
    p.set("AWS_SECRET_ACCESS_KEY", "wrong").set("AWS_SESSION_TOKEN", "wrong");
    let source = |params: &str| {
        p.pipeline(&format!(
            r#"SOURCE s TYPE S3 PARAMS {{"access_key": "{id}", "secret_key": "{secret}", {params}}};
               LOAD t FROM s;"#
        ))
    };
    let csv = r#""csv_delimiter": ";", "csv_header": false, "csv_encoding": "latin1""#;
    for (params, rows) in [
        (format!(r#""bucket": "{bucket}", "path_prefix": "data/sales", {csv}"#), "1,é | 2,b"),
        (format!(r#""bucket": "{bucket}", "key": "data/other.csv", {csv}"#), "3,c"),
        (format!(r#""bucket": "{bucket}", "prefix": "events/", "format": "parquet""#), "4"),
        (format!(r#""uri": "{}", "format": "tsv""#, p.url("mixed/")), "1,a | 2,b"),
        (format!(r#""uri": "{}""#, p.url("events/a.parquet")), "4"),
        (format!(r#""uri": "{}""#, p.url("lines/a.jsonl")), "5"),
        (format!(r#""bucket": "{bucket}", "prefix": "lines/", "format": "json""#), "5 | 6"),
    ] {
        source(&params).ok(STRICT);
        assert_eq!(p.table(), rows);
        p.ok(&["connect", "test", "p.sf"]);
    }
    assert!(!p.ok(&["pipeline", "compile", "p.sf", "--json"]).contains("made-up"));
    source(r#""key": "a.csv""#).refuses(&["say once where"]);
}

#[test]
fn a_changed_option_is_noticed_under_its_sqlflow_name() {
    let p = Lake::new();
    let source = |delimiter: &str| {
        p.pipeline(&format!(
            r#"SOURCE s TYPE S3 PARAMS {{"uri": "{}", "sync_mode": "incremental", "csv_delimiter": "{delimiter}"}};
               LOAD t FROM s;"#,
            p.url("in/")
        ))
    };
    p.put("in/a.csv", "a;b\n1;2\n");
    source(";").run().without_warnings();
    source(",").refuses(&["`csv_delimiter`"]);
}

#[test]
fn exports_take_their_format_from_an_option_or_the_ending() {
    let p = Lake::new();
    let export = |key: &str, options: &str| {
        format!(
            "EXPORT SELECT 1 AS id, 2024 AS y, 5 AS m TO '{}' TYPE S3 OPTIONS {{{options}}};",
            p.url(key)
        )
    };
    let steps = [
        export("a", r#""file_format": "csv", "header": false, "csv_delimiter": "|""#),
        export("b.jsonl", r#""region": "eu-west-1""#),
        export(
            "c.parquet",
            r#""file_format": "parquet", "partition_by": "y, m", "compression": "zstd""#,
        ),
        export("", r#""file_format": "json", "partition_by": ["y"]"#),
    ];
    p.pipeline(&steps.concat()).ok(STRICT);
    assert_eq!(p.keys(), "a | b.jsonl | c.parquet/y=2024/m=5/data_0.parquet | y=2024/data_0.json");
    assert_eq!([p.text("a"), p.text("b.jsonl")], ["1|2024|5\n", "{\"id\":1,\"y\":2024,\"m\":5}\n"]);
    assert_says(
        &p.pipeline(&export("d", r#""file_format": "avro""#)).fails(RUN),
        &["must be one of"],
    );
    assert_says(&p.pipeline(&export("d", r#""prefix": "e/""#)).fails(RUN), &["takes no `prefix`"]);
    assert_says(
        &p.pipeline(&export("d", r#""colour": 1"#)).fails(STRICT),
        &["`colour` is not an option"],
    );
}
