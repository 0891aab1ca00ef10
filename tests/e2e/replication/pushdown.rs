//! A `where` that the source is given passes the same rows as one that it is not.

use crate::postgres::Postgres;

#[test]
fn a_database_does_not_read_the_rows_that_fail() {
    let p = Postgres::with("CREATE VIEW v AS SELECT n, 6 / n AS q FROM generate_series(0, 2) n");
    p.source(r#""table": "v", "where": "n <> 0""#).run();
    assert_eq!(p.table(), "1,6 | 2,3");
}

#[test]
fn it_leaves_out_no_row_that_passes() {
    let p = Postgres::with(
        r#"CREATE TYPE mood AS ENUM ('z', 'a');
           CREATE TABLE t (id int, f real, d float8, m numeric(6, 2), s text COLLATE "und-x-icu", c char(3),
                           e mood, u uuid, b bool, day date, ts timestamptz);
           INSERT INTO t VALUES
             (1, 0.1, 0.1, 0.05, 'B', 'a', 'z', md5('a')::uuid, true, '2024-01-01', '2023-12-31 23:30Z'),
             (2, 'NaN', 'NaN', -2.5, 'a', 'b', 'a', md5('b')::uuid, false, '2024-01-02', '2024-01-01 00:30Z'),
             (3, 16777217, 2, 2, '2024-01-01', 'a b', 'a', NULL, NULL, 'infinity', NULL)"#,
    );
    let conditions = [
        "f = 0.1",
        "f <= 0.1",
        "f = 16777217",
        "d = 0.1",
        "d > 1",
        "m = 0.05",
        "m IN (-2.5, 2)",
        "id < 1.5",
        "id = '2'",
        "s < 'a'",
        "s >= '2024-01-01'",
        "s <> 'b'",
        "c = 'a  '",
        "c > 'a'",
        "e < 'z'",
        "e <> 'none'",
        "u = '0CC175B9-C0F1-B6A8-31C3-99E269772661'",
        "b = true",
        "b = 1",
        "day > '2024-01-01'",
        "ts < '2024-01-01'",
        "ts >= '2024-01-01' OR ts IS NULL",
    ];
    let mut pipeline = String::new();
    for (n, condition) in conditions.iter().enumerate() {
        for (name, text) in
            [("given", format!("({condition})")), ("kept", format!("coalesce({condition})"))]
        {
            pipeline += &format!(
                r#"SOURCE {name}{n} TYPE POSTGRES PARAMS {{
                     "url": "{}", "table": "t", "select": "id", "timezone": "Asia/Tokyo", "where": "{text}"
                   }}; LOAD {name}{n} FROM {name}{n};"#,
                p.url()
            );
        }
    }
    p.pipeline(&pipeline).ok(crate::project::RUN);
    for (n, condition) in conditions.iter().enumerate() {
        let ids = |name| format!("(SELECT list(id ORDER BY id) FROM {name}{n})");
        let sql = format!("SELECT {} IS NOT NULL, {0} = {}", ids("kept"), ids("given"));
        assert_eq!(p.rows(&sql), "true,true", "{condition}");
    }
}
