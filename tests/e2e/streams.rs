//! External tables: their catalog, and what may be asked of an unbounded one.

use crate::destination::Kind;
use crate::project::{Project, RUN, assert_says};

const EVENTS: &str = "CREATE UNBOUNDED EXTERNAL TABLE events (id BIGINT NOT NULL, kind VARCHAR) \
    STORED AS PARQUET LOCATION 'in';";

#[test]
fn a_changed_definition_is_noticed_by_its_fingerprint() {
    let p = Project::new();
    p.pipeline(EVENTS).ok(RUN);
    let first = p.json(&["table", "list"]);
    assert_eq!(
        p.pipeline(&EVENTS.to_lowercase().replace(' ', "\n ")).json(RUN)["steps"][0]["warnings"]
            .to_string(),
        "[]"
    );
    assert_eq!(p.json(&["table", "list"]), first);
    assert_eq!(
        p.rows("SELECT unbounded, sha256(ddl) = ddl_fingerprint FROM _loadline.external_tables"),
        "true,true"
    );
    let changed = p
        .pipeline(r#"SOURCE events TYPE PARQUET PARAMS {"path": "in", "unbounded": true};"#)
        .json(RUN);
    assert_says(&changed.to_string(), &["has changed"]);
    assert_eq!(
        p.json(&["table", "list"])[0]["ddl"],
        "CREATE UNBOUNDED EXTERNAL TABLE events\nSTORED AS PARQUET\nLOCATION 'in'"
    );
}

#[test]
fn declared_columns_are_enforced() {
    let p = Project::new();
    p.pipeline(&format!("{EVENTS} LOAD t FROM events;"))
        .parquet("in/a.parquet", "SELECT 'x' AS extra, 1::TINYINT AS id")
        .run();
    assert_eq!((p.table(), p.types()), ("1,".into(), "BIGINT | VARCHAR".into()));
    for (row, cause) in [
        ("NULL::INT AS id", "NOT NULL"),
        ("'a' AS kind", "NOT NULL"),
        ("'1' AS id", "declared as BIGINT"),
        ("1.5 AS id", "BIGINT cannot"),
    ] {
        p.parquet("in/b.parquet", &format!("SELECT {row}")).refuses(&["in/b.parquet", cause]);
    }
}

#[test]
fn a_stream_is_filtered_and_joined_to_a_bounded_table_batch_by_batch() {
    let p = Project::new();
    p.write("kinds.csv", "kind;label;unused\na;Alpha;1\n").pipeline(&format!(
        "{EVENTS} CREATE EXTERNAL TABLE kinds (kind TEXT,
           label TEXT) STORED AS CSV LOCATION 'kinds.csv' OPTIONS ('format.delimiter' ';');
         CREATE TABLE t MODE APPEND AS WITH e AS (FROM events WHERE id > (SELECT count(*)
           FROM kinds)) SELECT id, label FROM e LEFT JOIN kinds USING (kind);
         CREATE TABLE latest MODE MERGE KEY (kind) AS SELECT kind, id FROM events;"
    ));
    p.parquet("in/1.parquet", "FROM (VALUES (1, 'a'), (2, 'a')) v (id, kind)").run();
    p.parquet("in/2.parquet", "FROM (VALUES (3, 'a'), (4, 'b')) v (id, kind)").run();
    p.run();
    assert_eq!(
        [p.table(), p.rows("FROM latest ORDER BY 1")],
        ["2,Alpha | 3,Alpha | 4,", "a,3 | b,4"]
    );
    assert_eq!(
        [p.rows("FROM kinds ORDER BY ALL"), p.rows("SELECT id FROM events WHERE kind = 'b'")],
        ["a,Alpha", "4"]
    );
}

#[test]
fn what_needs_the_end_of_a_stream_is_refused_before_anything_runs() {
    let p = Project::on(Kind::DuckDb);
    p.parquet("in/a.parquet", "SELECT 1 AS id").rows("CREATE MACRO mine(x) AS geomean(x)");
    p.ok(&["query", &EVENTS.replace("events", "more")]);
    for (statement, reason) in [
        ("CREATE TABLE t AS FROM events", "replaces"),
        ("LOAD t FROM events MODE REPLACE", "REPLACE"),
        ("EXPORT events TO 'a.csv' TYPE CSV", "export"),
        ("FROM events ORDER BY id", "sorts"),
        ("FROM events LIMIT 1", "LIMIT"),
        ("SELECT DISTINCT kind FROM events", "DISTINCT"),
        ("SELECT kind FROM events GROUP BY kind", "GROUP BY"),
        ("SELECT kind FROM events GROUP BY ALL", "groups"),
        ("FROM events POSITIONAL JOIN range(3)", "join"),
        ("FROM events, more", "another unbounded table"),
        ("SELECT 1 + kurtosis(id) FROM events", "`kurtosis`"),
        ("WITH e AS (FROM events), f AS (FROM e) SELECT mine(id) FROM f", "`mine`"),
        ("SELECT row_number() OVER () FROM (FROM events)", "window"),
        ("FROM events a JOIN events b USING (id)", "itself"),
        ("FROM range(3) LEFT JOIN events ON id = range", "join"),
        ("FROM range(3) WHERE range IN (SELECT id FROM events)", "subquery"),
        ("SELECT id FROM events UNION ALL SELECT 1", "set operation"),
    ] {
        let is_query = !["CREATE", "LOAD", "EXPORT"].iter().any(|word| statement.starts_with(word));
        let statement = if is_query {
            format!("CREATE TABLE t MODE APPEND AS {statement}")
        } else {
            statement.to_owned()
        };
        assert_says(
            &p.pipeline(&format!("CREATE TABLE early AS SELECT 1; {EVENTS} {statement};"))
                .fails(RUN),
            &["unbounded", reason],
        );
    }
    assert_eq!(p.rows("SHOW TABLES"), "");
}

#[test]
fn a_stream_may_be_added_to_itself_or_be_the_kept_side_of_a_join() {
    let p = Project::new();
    p.pipeline(&format!(
        "{EVENTS} CREATE TABLE t MODE APPEND AS
         SELECT -id AS n FROM events UNION ALL SELECT id
           FROM range(2) RIGHT JOIN events ON id = range;"
    ));
    for id in [1, 2] {
        p.parquet(&format!("in/{id}.parquet"), &format!("SELECT {id} AS id")).run();
    }
    assert_eq!(p.table(), "-2 | -1 | 1 | 2");
}

#[test]
fn two_steps_cannot_share_a_stream_and_a_target() {
    let query = "CREATE TABLE t MODE APPEND AS FROM events WHERE id = 1;";
    for other in [query, "LOAD t FROM events;"] {
        Project::new()
            .pipeline(&format!("{EVENTS} {query} {other}"))
            .refuses(&["another step reads `events` into `t`", "one query"]);
    }
}
