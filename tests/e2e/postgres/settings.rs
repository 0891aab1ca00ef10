//! The settings of a role or a database change no value.

use super::{Postgres, by};
use crate::project::{RUN, assert_says};

const TABLE: &str = "CREATE TABLE src AS SELECT 1 AS id,
    tstzrange('2024-01-02 03:00Z', NULL) AS span, ARRAY[INTERVAL '1 day 2 hours'] AS waits,
    ROW('ab'::bytea, 0.1::float8 + 0.2)::text AS pair, TIMESTAMPTZ '2024-01-02 03:00Z' AS at";

/// Gives every later session of the database unusual settings.
fn unsettle(p: &Postgres) {
    for setting in [
        "TimeZone = 'America/Lima'",
        "DateStyle = 'German, DMY'",
        "IntervalStyle = 'sql_standard'",
        "extra_float_digits = -3",
        "bytea_output = 'escape'",
        "statement_timeout = 300",
    ] {
        p.sql(&format!("ALTER DATABASE {} SET {setting}", p.database));
    }
}

#[test]
fn a_read_gives_the_same_rows_under_any_settings() {
    let p = Postgres::with(&format!(
        "{TABLE}; CREATE VIEW slow AS SELECT span, waits, at::date AS day,
           ROW(decode('6162', 'hex'), id * 0.1::float8 + 0.2)::text AS pair
         FROM src, pg_sleep(0.4)"
    ));
    unsettle(&p);
    for port in ["port", "bouncer_port"] {
        p.source_at(port, r#""query": "SELECT *, DATE '01/02/2024' AS written FROM slow""#);
        p.run_with(&["--full-refresh"]).without_warnings();
        assert_eq!(
            p.table().replace(['"', '\'', '\\'], ""),
            "[2024-01-02 03:00:00+00,),[1 day 02:00:00],2024-01-02,(x6162,0.30000000000000004),2024-01-02"
        );
    }
}

#[test]
fn an_export_gives_the_same_rows_under_any_settings() {
    let p = Postgres::with(
        "CREATE TABLE out (at timestamptz, local timestamp, day date, f text, wait text,
           slow text DEFAULT pg_sleep(0.4)::text); SET TimeZone = 'UTC'",
    );
    unsettle(&p);
    for port in ["port", "bouncer_port"] {
        p.pipeline(&format!(
            r#"EXPORT SELECT TIMESTAMP '2024-01-02 03:00:00' AS "at",
                 TIMESTAMPTZ '2024-01-02 03:00:00Z' AS "local", '01/02/2024' AS "day",
                 0.1::DOUBLE + 0.2::DOUBLE AS f, INTERVAL '1 day' AS wait
               TO "{}" TYPE POSTGRES OPTIONS {{"table": "out", "if_exists": "append"}};"#,
            p.url_at(port, "postgres")
        ))
        .ok(RUN);
        assert_eq!(
            p.sql("DELETE FROM out RETURNING at, local, day, f, wait"),
            "2024-01-02 03:00:00+00,2024-01-02 03:00:00,2024-01-02,0.30000000000000004,1 day"
        );
    }
}

#[test]
fn what_the_user_sets_wins() {
    let p = Postgres::with(TABLE);
    p.source(r#""query": "SELECT at::text FROM src", "timezone": "Asia/Tokyo""#).run();
    assert_eq!(p.table(), "2024-01-02 12:00:00+09");
    p.pipeline(&format!(
        r#"SOURCE s TYPE POSTGRES PARAMS {{"url": "{}?options=-c%20statement_timeout%3D300",
           "query": "SELECT 1 FROM pg_sleep(60)"}}; LOAD t FROM s;"#,
        p.url()
    ));
    assert_says(&p.fails(RUN), &["statement timeout"]);
}

#[test]
fn a_stream_with_no_notes_keeps_the_settings_that_it_was_read_with() {
    let p = Postgres::with(TABLE);
    // The server's own zone, in which such a stream was read.
    let params = by(r#""id""#, r#""table": "src""#);
    p.source(&format!(r#"{params}, "timezone": "Asia/Kolkata""#)).run();
    p.forget_notes();
    assert_eq!(p.source(&params).run().without_warnings().counts(), [1, 0, 0]);
    unsettle(&p);
    assert_eq!(p.run().without_warnings().counts(), [1, 0, 0]);
}

#[test]
fn a_setting_that_would_convert_stored_rows_in_another_way_is_refused() {
    for setting in [r#""timezone": "America/Lima""#, r#""options": "-c TimeZone=America/Lima""#] {
        let p = Postgres::with(TABLE);
        let query = r#""query": "SELECT id, at::date AS day FROM src""#;
        p.source(&by(r#""id""#, query)).run();
        p.source(&by(r#""id""#, &format!("{query}, {setting}")));
        assert_says(&p.fails(RUN), &["`TimeZone` has changed from `UTC`", "would double"]);
    }
}
