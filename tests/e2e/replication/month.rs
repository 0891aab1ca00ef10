//! Thirty varied tables, through a month of changes and migrations.

use fastrand::Rng;

use super::{loads, report, shop, verified};
use crate::postgres::Postgres;

const TABLES: usize = 30;

/// A column's type, and a value of it that follows from the number `n`.
const TYPES: [(&str, &str); 10] = [
    ("text", "repeat('é,\"', n % 4) || n"),
    ("numeric(12, 2)", "n / 7.0"),
    ("double precision", "n / 3.0"),
    ("boolean", "n % 2 = 0"),
    ("date", "date '2020-01-01' + n"),
    ("timestamptz", "to_timestamp(n * 1000.5)"),
    ("uuid", "md5(n::text)::uuid"),
    ("jsonb", "jsonb_build_object('n', n)"),
    ("int[]", "ARRAY[n, NULL]"),
    ("bytea", "int4send(n)"),
];

struct Table {
    name: String,
    value: &'static str,
    has_cursor: bool,
}

impl Table {
    /// One in six has no key, one no cursor, one a key of two columns and one a key of text.
    fn create(number: usize, p: &Postgres) -> Self {
        let (column_type, value) = TYPES[number % TYPES.len()];
        let schema = if number % 5 == 4 { "sales" } else { "public" };
        let table =
            Self { name: format!("{schema}.t{number}"), value, has_cursor: number % 6 != 1 };
        let key = match number % 6 {
            0 => "",
            2 => ", PRIMARY KEY (region, id)",
            3 => ", PRIMARY KEY (code)",
            _ => ", PRIMARY KEY (id)",
        };
        let cursor = if table.has_cursor { "updated_at" } else { "touched" };
        p.sql(&format!(
            "CREATE TABLE {} (id int, region int DEFAULT 1, code text, v {column_type}, email text,
                              spare int DEFAULT 2, note text DEFAULT 'n', {cursor} timestamp{key})",
            table.name
        ));
        table.change(0, &mut Rng::with_seed(0), p);
        table
    }

    /// Adds three rows, updates some and deletes one.
    fn change(&self, day: usize, rng: &mut Rng, p: &Postgres) {
        let Self { name, value, .. } = self;
        let cursor = if self.has_cursor { "updated_at" } else { "touched" };
        let (now, first) = (format!("date '2024-01-01' + {day}"), day * 3);
        p.sql(&format!(
            "DELETE FROM {name} WHERE id = (SELECT id FROM {name} ORDER BY id OFFSET {} LIMIT 1);
             UPDATE {name} SET v = CASE WHEN n % 5 > 0 THEN {value} END, {cursor} = {now}
               FROM (SELECT {} AS n) own WHERE id % 3 = n % 3;
             INSERT INTO {name} (id, code, v, email, {cursor})
               SELECT n, 'c' || n, {value}, n || '@x', {now} FROM generate_series({first}, {first} + 2) n",
            rng.usize(..4),
            rng.usize(..1000),
        ));
    }
}

#[test]
fn the_copy_is_verified_after_a_run_on_every_third_day() {
    let p = Postgres::with("CREATE SCHEMA sales");
    let mut tables = Vec::from_iter((0..TABLES).map(|number| Table::create(number, &p)));
    shop(
        &p,
        r#""delete_missing": "hard", "mask": {"email": "hash"}, "mask_key": "k", "tables": {
          "public.*": {}, "sales.*": {"delete_missing": "soft"}, "public.t2?": {"mode": "historic"}
        }"#,
    );
    let mut rng = Rng::with_seed(17);
    for day in 1..=30 {
        for table in rng.choose_multiple(&tables, 4) {
            table.change(day, &mut rng, &p);
        }
        let name = tables[rng.usize(..tables.len())].name.clone();
        let migration = match day % 6 {
            0 => {
                tables.push(Table::create(TABLES + day + day / 6, &p));
                String::new()
            }
            1 => format!("ALTER TABLE {name} ADD added_{day} int DEFAULT {day}"),
            2 => format!("ALTER TABLE {name} ALTER id TYPE bigint"),
            3 => format!(
                "ALTER TABLE {name} RENAME spare TO spare_{day}; ALTER TABLE {name} ADD spare int"
            ),
            4 => format!("DROP TABLE {}", tables.swap_remove(day % 7).name),
            _ => format!("ALTER TABLE {name} DROP IF EXISTS note"),
        };
        p.sql(&migration);
        if day % 3 != 0 && day > 1 {
            continue;
        }
        let run = report(&p, &[]);
        let errors = Vec::from_iter(loads(&run).iter().filter_map(|load| load["error"].as_str()));
        assert_eq!((loads(&run).len(), errors), (tables.len(), vec![]), "day {day}");
        assert_eq!(verified(&p), "", "day {day}");
    }

    // The comparison is not the only witness.
    for Table { name, .. } in &tables {
        let target = name.replace("public.", "raw.").replace("sales.", "raw.sales_");
        let columns = super::columns(&p, &target);
        let live = [("IsCurrent", "IsCurrent"), ("deleted", "NOT deleted"), ("id", "true")];
        let live = Vec::from_iter(live.iter().filter(|it| columns.contains(it.0)).map(|it| it.1));
        assert_eq!(
            p.rows(&format!(
                "SELECT id, v IS NULL FROM {target} WHERE {} ORDER BY id",
                live.join(" AND ")
            )),
            p.sql(&format!("SELECT id, (v IS NULL)::text FROM {name} ORDER BY id")),
            "{name}"
        );
    }
}
