//! One table, saved in the ways that people and spreadsheets save it.

use crate::project::{Project, RUN, assert_says};

const CLEAN: &str = "id,name,amount,day\n1,Müller,45.38,2024-01-02\n2,Bo,1300.25,2024-01-31\n";
const LOAD: &[&str] = &["load", "in.csv", "t", "--cursor", "day", "--full-refresh"];

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn with_dates(first: &str, second: &str) -> String {
    CLEAN.replace("2024-01-02", first).replace("2024-01-31", second)
}

#[test]
fn every_form_gives_the_same_rows() {
    let p = Project::new();
    let semicolons = CLEAN.replace(',', ";");
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n\n,,,,\n"),
        CLEAN.replace("1300.25", "\"1,300.25\"").replace("45.38", " 45.38 "),
        format!("Orders of January\n\n{CLEAN}"),
        format!("Orders,,,\nPrinted:,2024-02-01,,\n{CLEAN}"),
        format!("sep=;\n{semicolons}"),
        semicolons.replace('.', ","),
        semicolons.replace("45.38", "45,38").replace("1300.25", "1.300,25"),
        semicolons.replace("45.38", "45,38").replace("1300.25", "1\u{a0}300,25"),
        with_dates("02/01/2024", "31/01/2024"),
        with_dates("1/2/2024", "1/31/2024"),
        with_dates("02.01.2024", "31.01.2024"),
        with_dates("2024/01/02", "2024/01/31"),
        with_dates("2-Jan-2024", "\"January 31, 2024\""),
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(CLEAN), utf16(&CLEAN.replace(',', "\t"))])
    {
        p.write("in.csv", &bytes).ok(LOAD);
        assert_eq!(
            p.ok(&[
                "query",
                "--format=csv",
                "SELECT * REPLACE (amount + 0 AS amount, day + 0 AS day) FROM t"
            ]),
            CLEAN,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn what_is_ambiguous_names_the_option_that_settles_it() {
    let latin = CLEAN.chars().map(|character| character as u8).collect();
    for (bytes, option, value, sql, expected) in [
        (latin, "encoding", "latin-1", "name", "Bo | Müller"),
        (
            with_dates("02/01/2024", "03/01/2024").into_bytes(),
            "date_format",
            "%d/%m/%Y",
            "day",
            "2024-01-02 | 2024-01-03",
        ),
        (
            with_dates("1.2.24 9:05", "2.2.24 9:05").into_bytes(),
            "timestamp_format",
            "%d.%m.%y %H:%M",
            "max(day)",
            "2024-02-02 09:05:00",
        ),
        (
            with_dates("\"1,234\"", "\"2,345\"").into_bytes(),
            "decimal_separator",
            ".",
            "sum(day)",
            "3579",
        ),
    ] {
        let p = Project::new();
        assert_says(
            &p.write("in.csv", bytes).fails(LOAD),
            &[&format!("`{option}`"), "in.csv, line 2"],
        );
        p.ok(&[LOAD, &["--param", &format!("{option}={value}")]].concat());
        assert_eq!(p.column(sql), expected);
    }
}

#[test]
fn outside_a_cursor_or_key_an_ambiguous_column_stays_text() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "id""#)
        .csv("id;day;price;weight\n1;01/02/2024;1,5;1.234\n")
        .run()
        .warns(&["`date_format`", "`weight`", "`decimal_separator`"]);
    assert_eq!(
        (p.table(), p.types()),
        ("1,01/02/2024,1.5,1.234".into(), "BIGINT | VARCHAR | DECIMAL(18,1) | VARCHAR".into())
    );
}

#[test]
fn a_spelling_is_found_late_in_a_file_and_remembered() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "day", "split_size": 4096"#)
        .csv("day;v\n")
        .add(&"01/02/2024;1\n".repeat(100_000))
        .add("13/02/2024;2,5\n")
        .run();
    assert_eq!(p.csv("day;v\n01/03/2024;1,000\n").run().watermark(), "2024-03-01");
    assert_eq!(p.column("min(day), sum(v)"), "2024-02-01,100003.5");
}

#[test]
fn a_typographic_minus_is_a_sign() {
    let p = Project::new();
    p.csv("v\n1.25\n\u{2212}7.50\n").ok(&["load", "in.csv", "t"]);
    assert_eq!(p.table(), "-7.50 | 1.25");
}

#[test]
fn text_that_begins_with_a_dash_and_has_an_accent_is_no_date() {
    let p = Project::new();
    p.csv("v\n- aéb\n").ok(&["load", "in.csv", "t"]);
    assert_eq!(p.table(), "- aéb");
}

#[test]
fn keys_that_only_look_like_equal_numbers_stay_apart() {
    let p = Project::new();
    p.csv("sku\n1.1\n1.10\n").ok(&["load", "in.csv", "t", "--key", "sku"]);
    assert_eq!(p.table(), "1.1 | 1.10");
}

#[test]
fn compressed_files_load_and_a_cut_one_is_named() {
    let p = Project::new();
    p.pipeline(
        "EXPORT FROM range(5000) TO 'in/a.csv.gz' TYPE CSV; EXPORT FROM range(5) TO 'in/b.csv.zst' \
         TYPE CSV;",
    )
    .ok(RUN);
    p.ok(&["load", "in/*", "t", "--type", "csv"]);
    assert_eq!(p.column("count(*)"), "5005");
    p.write("in/a.csv.gz", &std::fs::read(p.path("in/a.csv.gz")).unwrap()[..2000]);
    assert_says(&p.fails(&["load", "in", "t"]), &["a.csv.gz"]);
}

#[test]
fn bad_rows_are_rejected_once_each_up_to_a_limit() {
    let p = Project::new();
    p.incremental(r#""cursor_field": "n", "on_bad_row": "reject", "max_rejects": 2"#)
        .csv("n,v\n1,a\n2,b,c\nsoon,d\n3,e\n");
    assert_eq!(p.run().warns(&["_loadline.rejects"]).0["rows_rejected"], 2);
    assert_eq!(p.add("4,f,g\n").run().0["rows_rejected"], 1);
    p.add("5,g\nx,\ny,\nz,\n").refuses(&["max_rejects", "line 10"]);
    assert_eq!(
        p.rows("SELECT file, line, raw, length(reason) > 9 FROM _loadline.rejects"),
        r#"in.csv,3,"2,b,c",true | in.csv,4,"soon,d",true | in.csv,6,"4,f,g",true"#
    );
    assert_eq!(p.column("n"), "1 | 3");
}

#[test]
fn an_unclosed_quote_names_its_line_and_limits_are_stated() {
    let p = Project::new();
    assert_says(
        &p.csv("id,v\n1,a\n2,\"b\n3,c\n").fails(&["load", "in.csv", "t"]),
        &["line 3", "quote"],
    );
    assert_says(
        &p.add(&"4,d\n".repeat(10 << 20)).fails(&["load", "in.csv", "t"]),
        &["line 3", "limit of 32 MiB"],
    );
    let wide: Vec<_> = (0..5000).map(|number| format!("c{number}")).collect();
    assert_says(
        &p.csv(&(wide.join(",") + "\n")).fails(&["load", "in.csv", "t"]),
        &["limit of 4096"],
    );
}

#[test]
fn a_reading_that_may_be_wrong_is_warned_of() {
    for (text, words) in [
        ("id;v\n1;1.234\n", "decimal points"),
        ("id;v\n1;10.100.200.123\n", "stay text"),
        ("name,,\nann,x,y\nbob,z,w\n", "title"),
        ("id,name\n1, \"Ann\"\n", "space before their quote"),
        ("id,v\n1,5\nTotal,\n", "totals"),
    ] {
        assert_says(&Project::new().csv(text).json(&["load", "in.csv", "t"]).to_string(), &[words]);
    }
    let rejects = ["--param=on_bad_row=reject", r#"--param=columns={"n": "integer"}"#];
    let load = [&["load", "in.csv", "t"][..], &rejects].concat();
    let run = Project::new().csv("id,n\n1,2\n2,3\n3, \"4\"\n").json(&load);
    assert_says(&run.to_string(), &["space before their quote"]);
}
