//! Every value arrives exactly, or an error names its column.

use super::Postgres;

const WHOLE: &str = r#""table": "src""#;

/// Loads a column of these values, and gives its type and its values as DuckDB prints them.
fn arrive(p: &Postgres, pg_type: &str, values: &[&str]) -> (String, String) {
    let rows: Vec<_> =
        values.iter().enumerate().map(|(id, value)| format!("({id}, {value})")).collect();
    p.sql(&format!(
        "DROP TABLE IF EXISTS src; CREATE TABLE src (id int, v {pg_type}); INSERT INTO src VALUES \
         {}",
        rows.join(", ")
    ));
    p.source(WHOLE).run();
    let found = p.json(&[
        "query",
        "SELECT any_value(typeof(v)) AS t, string_agg(coalesce(v::VARCHAR, '∅'), ' | ' ORDER BY \
         id) AS v FROM t",
    ]);
    (found[0]["t"].as_str().unwrap().into(), found[0]["v"].as_str().unwrap().into())
}

fn check(setup: &str, cases: &[(&str, &[&str], &str, &str)]) {
    let p = Postgres::with(setup);
    for (pg_type, values, column_type, printed) in cases {
        assert_eq!(arrive(&p, pg_type, values), (column_type.to_string(), printed.to_string()));
    }
}

#[test]
fn a_numeric_with_no_scale_is_exact_in_any_order() {
    let (tiny, huge) = (format!("0.{}1", "0".repeat(24)), format!("1{}", "0".repeat(40)));
    check(
        "",
        &[
            ("numeric", &["5", "1.125", "NULL"], "DECIMAL(38,3)", "5.000 | 1.125 | ∅"),
            (
                "numeric",
                &["5", "1.125", "1e-25", "1e40"],
                "VARCHAR",
                &format!("5 | 1.125 | {tiny} | {huge}"),
            ),
        ],
    );
    for values in [["5", "1.125", "1e-25", "1e40"], ["1e40", "1e-25", "1.125", "5"]] {
        let p = Postgres::with("CREATE TABLE src (id serial, v numeric)");
        for value in values {
            p.sql(&format!("INSERT INTO src (v) VALUES ({value})"));
            p.source(r#""table": "src", "sync_mode": "incremental", "cursor_field": "id""#).run();
        }
        assert_eq!(p.table(), p.sql("SELECT * FROM src"));
    }
}

#[test]
fn extreme_values_are_kept_or_their_column_is_named() {
    check(
        "",
        &[
            (
                "date",
                &["'0044-03-15 BC'", "'12000-01-01'", "'infinity'", "'-infinity'"],
                "DATE",
                "0044-03-15 (BC) | 12000-01-01 | infinity | -infinity",
            ),
            (
                "timestamp",
                &["'0044-03-15 10:00 BC'", "'-infinity'"],
                "TIMESTAMP",
                "0044-03-15 (BC) 10:00:00 | -infinity",
            ),
            ("float8", &["'NaN'", "'-Infinity'", "1e-320"], "DOUBLE", "nan | -inf | 1e-320"),
            ("numeric", &["'NaN'", "1.50"], "VARCHAR", "NaN | 1.5"),
        ],
    );
    let p = Postgres::with("CREATE TABLE src AS SELECT 'NaN'::numeric(10, 2) AS price");
    p.source(WHOLE).refuses(&["`price`", "NaN", "columns"]);
    p.source(r#""table": "src", "columns": {"price": "text"}"#).run();
    assert_eq!(p.table(), "NaN");
}

#[test]
fn arrays_and_nulls_stay_apart() {
    let id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    check(
        "",
        &[
            ("int[]", &["'{1,NULL}'", "'{}'", "NULL"], "INTEGER[]", "[1, NULL] | [] | ∅"),
            (
                "int[]",
                &["'{{1,2},{3,4}}'", "'{1,NULL}'", "'{}'", "NULL"],
                "VARCHAR",
                "{{1,2},{3,4}} | {1,NULL} | {} | ∅",
            ),
            ("int[]", &["'[0:1]={1,2}'"], "VARCHAR", "[0:1]={1,2}"),
            ("uuid[]", &[&format!("'{{{id},NULL}}'")], "UUID[]", &format!("[{id}, NULL]")),
            ("interval[]", &["'{1 day,NULL}'"], "VARCHAR[]", "[1 day, NULL]"),
            (
                "jsonb",
                &["'null'", "NULL", r#"'{"a": 1e3}'"#],
                "VARCHAR",
                r#"null | ∅ | {"a": 1000}"#,
            ),
        ],
    );
}

#[test]
fn other_types_are_exact_or_their_text() {
    check(
        "CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN price AS numeric(6, 2); CREATE TYPE \
         pair AS (a int, b int)",
        &[
            ("money", &["-1234.5"], "DECIMAL(38,2)", "-1234.50"),
            (
                "interval",
                &["'1 month -2 days 00:00:00.000003'", "NULL"],
                "INTERVAL",
                "1 month -2 days 00:00:00.000003 | ∅",
            ),
            ("mood", &["'ok'"], "VARCHAR", "ok"),
            ("mood[]", &["'{sad,ok}'"], "VARCHAR[]", "[sad, ok]"),
            ("price", &["1.5"], "DECIMAL(6,2)", "1.50"),
            ("int4range", &["'[1,5]'"], "VARCHAR", "[1,6)"),
            ("inet", &["'10.0.0.1'", "'10.0.0.1/8'"], "VARCHAR", "10.0.0.1 | 10.0.0.1/8"),
            ("point", &["'(0.1,2)'"], "VARCHAR", "(0.1,2)"),
            ("pair", &["'(,)'", "NULL"], "VARCHAR", "(,) | ∅"),
            ("time", &["'24:00'"], "TIME", "24:00:00"),
            ("timetz", &["'10:00+02'"], "VARCHAR", "10:00:00+02"),
        ],
    );
}

/// The server's own text for each value, parsed by DuckDB, must equal what the decoder made of it.
/// Exported again, the rows must equal the originals.
#[test]
fn random_values_decode_and_encode_as_the_server_prints_them() {
    let digits = |count| {
        format!(
            "(SELECT string_agg(floor(random() * 10)::text, '') FROM generate_series(0, (random() \
             * {count})::int + 0 * id))"
        )
    };
    let columns = [
        ("(random() * 65534 - 32767)::int2".to_owned(), "v"),
        ("hashint8extended(id, 1)".to_owned(), "v"),
        ("((random() - 0.5) * 10 ^ (random() * 60 - 30))::float4".to_owned(), "v"),
        ("(random() - 0.5) * 10 ^ (random() * 600 - 300)".to_owned(), "v"),
        ("random() < 0.5".to_owned(), "v"),
        (format!("('-' || {} || '.' || {})::numeric(38, 11)", digits(26), digits(10)), "v"),
        (format!("{}::numeric(38, 0)", digits(37)), "v"),
        (format!("('0.' || {})::numeric(38, 37)", digits(36)), "v"),
        (format!("({} || '.' || {})::numeric", digits(9), digits(9)), "v"),
        ("repeat(chr(1 + (random() * 50000)::int), id % 20)".to_owned(), "v"),
        (
            "decode(md5(id::text), 'hex')".to_owned(),
            r"regexp_replace(encode(v, 'hex'), '(..)', '\\x\1', 'g')",
        ),
        ("md5(id::text)::uuid".to_owned(), "v"),
        ("DATE '0001-01-01' + (random() * 4e6)::int".to_owned(), "v"),
        ("TIME '00:00' + random() * INTERVAL '1 day'".to_owned(), "v"),
        ("TIMESTAMP '0001-01-01' + random() * INTERVAL '3000000 days'".to_owned(), "v"),
        ("TIMESTAMPTZ '1950-01-01' + random() * INTERVAL '90000 days'".to_owned(), "v"),
        ("random() * INTERVAL '900 months 900 days 900 hours'".to_owned(), "v"),
        ("(ARRAY[id, NULL, -id])[1:id % 4]".to_owned(), "to_json(v)"),
    ];
    let p = Postgres::with("SELECT setseed(0.25)");
    let each = |spell: &dyn Fn(usize, &str, &str) -> String| -> Vec<String> {
        columns
            .iter()
            .enumerate()
            .map(|(index, (random, text))| spell(index, random, text))
            .collect()
    };
    let values =
        each(&|index, random, _| format!("CASE WHEN random() < 0.9 THEN {random} END AS c{index}"))
            .join(", ");
    let texts = each(&|index, _, text| {
        format!("(SELECT {text}::text FROM (SELECT c{index} AS v) one) AS text{index}")
    })
    .join(", ");
    p.sql(&format!(
        "CREATE TABLE random AS SELECT id, {values} FROM generate_series(1, 3000) id; CREATE VIEW \
         src AS SELECT *, {texts} FROM random"
    ));
    p.source(WHOLE).run();
    let wrong = each(&|index, _, _| {
        format!("count(*) FILTER (c{index} IS DISTINCT FROM cast_to_type(text{index}, c{index}))")
    });
    assert_eq!(
        p.column(&format!("count(*), {}", wrong.join(", "))),
        format!("3000{}", ",0".repeat(columns.len()))
    );

    p.sql("CREATE TABLE back (LIKE random)");
    let to = p.url_at("port", "postgres");
    p.pipeline(&format!(r#"EXPORT SELECT COLUMNS('^(id|c\d+)$') FROM t TO "{to}" TYPE POSTGRES OPTIONS {{"table": "back", "if_exists": "append"}};"#));
    p.ok(crate::project::RUN);
    assert_eq!(p.sql("SELECT count(*) FROM (TABLE random INTERSECT ALL TABLE back) same"), "3000");
}
