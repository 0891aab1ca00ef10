//! Policies that hide rows from the role that reads.

use super::{Postgres, by};

const TABLE: &str = "CREATE TABLE src AS SELECT generate_series(1, 3) id;
    CREATE VIEW invoked WITH (security_invoker) AS TABLE src; CREATE VIEW owned AS TABLE src;";
const HIDE: &str =
    "ALTER TABLE src ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON src USING (id > 2);";

#[test]
fn a_policy_that_is_turned_on_is_refused_until_it_is_accepted() {
    for what in [
        r#""table": "src""#,
        r#""table": "invoked""#,
        r#""query": "SELECT * FROM src""#,
        &by(
            r#""id""#,
            r#""table": "src", "primary_key": "id", "delete_missing": "hard", "delete_scope": "table""#,
        ),
    ] {
        let p = Postgres::with(TABLE);
        p.source(what).run().without_warnings();
        p.sql(HIDE);
        p.refuses(&["row-level security", "public.src", "`row_security`"]);
        p.source(&format!(r#"{what}, "row_security": true"#)).run().without_warnings();
        assert_eq!(p.table(), "3");
    }
}

#[test]
fn a_stream_that_has_always_had_a_policy_goes_on_with_one_warning() {
    let p = Postgres::with(&format!("{TABLE} {HIDE}"));
    p.source(r#""table": "src""#).run().warns(&["row-level security", "`row_security`"]);
    p.run().without_warnings();
    p.forget_notes();
    p.run().warns(&["row-level security"]);
    p.run().without_warnings();
    p.sql("ALTER POLICY few ON src USING (false)");
    p.run().warns(&["row-level security"]);
    p.source(r#""table": "src", "row_security": false"#).refuses(&["row-level security"]);
}

#[test]
fn a_policy_that_hides_nothing_from_the_role_is_ignored() {
    for (table, exemption) in [
        ("owned", ""),
        ("src", "CREATE POLICY everything ON src FOR SELECT TO reader USING (true)"),
        ("src", "ALTER TABLE src OWNER TO reader"),
    ] {
        let p = Postgres::with(TABLE);
        p.source(&format!(r#""table": "{table}""#)).run();
        p.sql(&format!("{HIDE} {exemption}"));
        assert_eq!(p.run().without_warnings().counts()[0], 3);
    }
}

#[test]
fn rows_that_a_policy_no_longer_hides_are_loaded() {
    let p = Postgres::with(&format!("{TABLE} {HIDE}"));
    p.source(&by(r#""id""#, r#""table": "src", "row_security": true"#)).run();
    for (change, rows) in [
        ("ALTER POLICY few ON src USING (id > 1)", "2 | 3"),
        ("ALTER TABLE src DISABLE ROW LEVEL SECURITY", "1 | 2 | 3"),
    ] {
        p.sql(change);
        p.run().warns(&["row-level security", "read again"]);
        assert_eq!(p.table(), rows);
    }
}
