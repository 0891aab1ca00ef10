//! The excel connector, on workbooks that other tools have written.

use serde_json::json;

use crate::project::{INCREMENTAL, Project, assert_says};
use crate::writers::make;

#[test]
fn every_format_and_epoch_gives_the_same_rows() {
    let p = Project::new();
    make(
        &p,
        r#"rows = [["Orders of January"], [], [None, "id", "Unit\nprice", "zip", "day", "at", "opens", "paid"]]
           rows += [[None, 1, 12.5, "00501", date(2024, 1, 31), datetime(2024, 1, 31, 9, 30), time(8), True], []]
           rows += [[None, 2, 0.1, "10001", date(1999, 12, 31), datetime(2024, 2, 1), None, False]]
           xlsx("a.xlsx", rows); xlsx("b.xlsx", rows, True); xls("c.xls", rows); xls("d.xls", rows, True)
           ods("e.ods", rows); xlsx("f.xls", rows)"#,
    );
    for name in ["a.xlsx", "b.xlsx", "c.xls", "d.xls", "e.ods", "f.xls"] {
        assert_eq!(p.json(&["load", name, "t"])["loads"][0]["warnings"], json!([]), "{name}");
        assert_eq!(
            p.types(),
            "BIGINT | DECIMAL(18,1) | VARCHAR | DATE | TIMESTAMP | TIME | BOOLEAN",
            "{name}"
        );
        assert_eq!(
            p.column(r#"id, "Unit price", zip, day, "at", opens, paid"#),
            "1,12.5,00501,2024-01-31,2024-01-31 09:30:00,08:00:00,true | \
             2,0.1,10001,1999-12-31,2024-02-01 00:00:00,,false",
            "{name}"
        );
    }
}

#[test]
fn formulas_give_their_stored_values_and_errors_give_null() {
    let p = Project::new();
    make(
        &p,
        r##"xlsx("a.xlsx", [["v", "n"], [("=1+1", 2), "7"], [("=1/0", "#DIV/0!"), 8], ["Total", 15]])
            import openpyxl; book = openpyxl.Workbook(); book.active.append(["id", "v"]); book.active.append([1, "=A2*2"]); book.save("b.xlsx")"##,
    );
    p.load_from("EXCEL", "'path': 'a.xlsx'").run().warns(&["#DIV/0! in A3: 1", "row of totals"]);
    p.load_from("EXCEL", "'path': 'a.xlsx', 'skip_footer': 1").run();
    assert_eq!((p.types(), p.table()), ("BIGINT | BIGINT".to_owned(), "2,7 | ,8".to_owned()));
    p.load_from("EXCEL", "'path': 'b.xlsx'").run().warns(&["no stored value", "B2"]);
    make(&p, r#"xlsx("c.xlsx", [["v", "id"], [("=1+1", 0), 9007199254740993]])"#);
    p.load_from("EXCEL", "'path': 'c.xlsx'").run().warns(&["all have 0 stored", "15 digits"]);
}

#[test]
fn a_sheet_and_a_range_choose_the_cells() {
    let p = Project::new();
    make(
        &p,
        r#"xlsx("a.xlsx", [["id"], [1]], _lists=[["x"], [9]], notes=[], Übersicht=[["a", "b", "c"], [1, 2, 3], [4, 5, 6], [7, 8, 9]])"#,
    );
    for (params, rows) in [
        ("", "1"),
        (", 'sheet': '_lists'", "9"),
        (", 'sheet': 'übersicht', 'range': 'B1:C3'", "2,3 | 5,6"),
        (", 'sheet': 4, 'range': 'C3', 'has_header': false", "6 | 9"),
    ] {
        p.load_from("EXCEL", &format!("'path': 'a.xlsx'{params}")).run().without_warnings();
        assert_eq!(p.table(), rows);
    }
    p.load_from("EXCEL", "'path': 'a.xlsx', 'sheet': 'mian'")
        .refuses(&["no sheet `mian`", "main, notes"]);
    p.load_from("EXCEL", "'path': 'a.xlsx', 'sheet': 'notes'").refuses(&["is empty"]);
    p.ok(&["load", "a.xlsx", "--tables", "*"]);
    let tables =
        p.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' ORDER BY 1");
    assert_eq!(
        (tables.as_str(), p.rows("SELECT sum(c) FROM Übersicht").as_str()),
        ("main | t | Übersicht", "18")
    );
}

#[test]
fn a_workbook_that_is_saved_again_gives_only_its_new_rows() {
    let p = Project::new();
    make(&p, r#"xlsx("in/a.xlsx", [["v"], [1], [1]])"#);
    p.write("in/~$a.xlsx", "a lock")
        .load_from("EXCEL", &format!("'path': 'in', {INCREMENTAL}"))
        .run();
    make(
        &p,
        r#"xlsx("in/a.xlsx", [["Report"], [], ["w", "V"], [None, 1], [None, 1], [5, 1]], zz=[[1]])"#,
    );
    assert_eq!(p.run().without_warnings().counts(), [1, 1, 0]);
    assert_eq!(p.rename("in/a.xlsx", "in/b.xlsx").run().warns(&["renamed"]).counts()[1], 0);
    make(&p, r#"xlsx("in/b.xlsx", [["v"], [2]])"#);
    p.run().warns(&["has changed since it was loaded"]);
    make(&p, r#"xlsx("in/c.xlsx", [["v"], [3], ["n/a"]])"#);
    p.refuses(&["in/c.xlsx, line 3", "`n/a` in the column `v` is not a BIGINT", "A3"]);
    assert_eq!(p.table(), "1,5 | 1, | 1,");
}

#[test]
fn a_sheet_that_is_emptied_and_filled_again_doubles_nothing() {
    let p = Project::new();
    p.load_from("EXCEL", &format!("'path': 'a.xlsx', {INCREMENTAL}, 'cursor_field': 'n'"));
    for rows in [r#"[["n"], [1], [2]]"#, "[]", r#"[["n"]]"#, r#"[["n"], [1], [2], [3]]"#] {
        make(&p, &format!(r#"xlsx("a.xlsx", {rows})"#));
        p.run();
    }
    assert_eq!(p.table(), "1 | 2 | 3");
    make(&p, r#"xlsx("a.xlsx", [["n"], [1], [2], [3]], draft=[["n"], [4]])"#);
    p.run().warns(&["`draft`", "in place of `main`"]);
}

#[test]
fn with_no_header_an_empty_column_moves_no_name() {
    let p = Project::new();
    make(
        &p,
        r#"xlsx("in/a.xlsx", [[1, 2, 3]]); xlsx("in/b.xlsx", [[None, 5, 6]]); xlsx("in/c.xlsx", [[7, 8]])"#,
    );
    let columns = "'columns': {'a': 'int', 'b': 'int', 'c': 'int'}";
    p.load_from("EXCEL", &format!("'path': 'in', 'has_header': false, {columns}")).run();
    assert_eq!(p.table(), "1,2,3 | 7,8, | ,5,6");
    make(&p, r#"xlsx("d.xlsx", [[None, 1, 2, 3]])"#);
    for (path, rows) in [("d.xlsx", "1,2,3"), ("in/c.xlsx", "7,8,")] {
        p.load_from("EXCEL", &format!("'path': '{path}', 'has_header': false, {columns}")).run();
        assert_eq!(p.table(), rows);
    }
}

#[test]
fn a_title_page_and_values_that_were_typed_as_text_are_pointed_out() {
    let p = Project::new();
    make(&p, r#"xlsx("a.xlsx", [["id", "day"], [1, date(2024, 1, 31)], [2, "01/02/2024"]])"#);
    p.load_from("EXCEL", "'path': 'a.xlsx'").run().warns(&["`01/02/2024` in B3", "`date_format`"]);
    p.load_from("EXCEL", "'path': 'a.xlsx', 'date_format': '%d/%m/%Y'").run().without_warnings();
    assert_eq!(p.column("day + 0"), "2024-01-31 | 2024-02-01");
    make(&p, r#"xlsx("a.xlsx", [["v"], ["1234,5"]], about=[["Sales"], ["Exported today"]])"#);
    p.load_from("EXCEL", "'path': 'a.xlsx'").run().warns(&["title page", "about, main"]);
    p.load_from("EXCEL", "'path': 'a.xlsx', 'sheet': 'main'").run().warns(&["`decimal_separator`"]);
    p.load_from("EXCEL", "'path': 'a.xlsx', 'sheet': 'main', 'decimal_separator': ','").run();
    assert_eq!(p.column("v + 1"), "1235.5");
}

#[test]
fn what_is_no_workbook_is_refused_by_what_it_is() {
    let p = Project::new();
    make(
        &p,
        r#"xlsx("whole.xlsx", [["v"], [1]]); open("cut.xlsx", "wb").write(open("whole.xlsx", "rb").read()[:900])
           archive("other.xlsx", {"word/document.xml": ""}); archive("bomb.xlsx", {"xl/sharedStrings.xml": " " * (80 << 20)})"#,
    );
    p.write("page.xls", "<html><table>").write("text.xls", "id\tv\n");
    for (name, expected) in [
        ("cut.xlsx", "to its end"),
        ("other.xlsx", "cannot read `other.xlsx`"),
        ("bomb.xlsx", "200 times its size"),
        ("page.xls", "HTML"),
        ("text.xls", "csv connector"),
    ] {
        assert_says(&p.fails(&["load", name, "t"]), &[expected]);
    }
}

#[test]
fn it_conforms() {
    let p = Project::new();
    make(
        &p,
        r#"[xlsx(f"in/{n}.xlsx", [["id", "v"]] + [[n * 10 + id, f"v{id}"] for id in range(10)]) for n in range(2)]"#,
    );
    p.assert_conforms("excel", &json!({"path": "in"}), 20);
}
