//! Zip archives, which every format reads as folders.

use serde_json::json;

use crate::project::{INCREMENTAL, Project, assert_says};
use crate::writers::make;

#[test]
fn each_format_is_known_and_read_within_an_archive() {
    let p = Project::new();
    p.parquet("a.parquet", "SELECT 1 AS v");
    make(
        &p,
        r#"xlsx("a.xlsx", [["v"], [1]]); extras = {"__MACOSX/._a.csv": "junk", "readme.txt": "", "day=2/": ""}
           members = {"csv": "v\n1", "jsonl": '{"v": 1}', "parquet": open("a.parquet", "rb").read(), "xlsx": open("a.xlsx", "rb").read()}
           [archive(f"{ending}.ZIP", {f"./day=2\\a.{ending}": content, **extras}) for ending, content in members.items()]"#,
    );
    for ending in ["csv", "jsonl", "parquet", "xlsx"] {
        p.ok(&["load", &format!("{ending}.ZIP"), "t", "--param=file_column=f"]);
        assert_eq!(p.table(), format!("1,2,day=2/a.{ending}"));
    }
    p.assert_conforms("csv", &json!({"path": "csv.ZIP"}), 1);
}

#[test]
fn the_ledger_knows_each_member_of_a_glob_of_archives() {
    let p = Project::new();
    make(&p, r#"archive("in/1.zip", {"a.csv": "v\n1\n", "../b.csv": "v\n2\n", "c.xml": ""})"#);
    p.load_from("CSV", &format!("'path': 'in/*.zip', {INCREMENTAL}")).run().warns(&["1.zip/c.xml"]);
    make(
        &p,
        r#"archive("in/1.zip", {"a.csv": "v\n1\n3\n", "../b.csv": "v\n2\n"}); archive("in/2.zip", {"a.csv": "v\n4\n"})"#,
    );
    assert_eq!(p.run().without_warnings().counts(), [2, 2, 0]);
    assert_eq!(p.rename("in/2.zip", "in/3.zip").run().warns(&["renamed"]).counts()[1], 0);
    assert_eq!(p.table(), "1 | 2 | 3 | 4");
}

#[test]
fn an_archive_that_is_broken_or_endless_is_refused() {
    let p = Project::new();
    make(
        &p,
        r#"archive("bomb.zip", {"a.csv": "0\n" * (40 << 20)}); archive("twins.zip", {"a.csv": "v", "./a.csv": "v"})
           archive("none.zip", {"a.txt": "v"}); archive("whole.zip", {"a.csv": "v\n" + "1\n" * 999}); whole = open("whole.zip", "rb").read()
           open("cut.zip", "wb").write(whole[:-30]); size = (2000).to_bytes(4, "little")
           open("liar.zip", "wb").write(whole.replace(size, (20).to_bytes(4, "little")))"#,
    );
    for (name, expected) in [
        ("bomb.zip", "200 times its size"),
        ("twins.zip", "two files of one name"),
        ("none.zip", "holds no file of this format"),
        ("cut.zip", "to its end"),
        ("liar.zip", "larger than its declared"),
        ("missing.zip", "does not exist"),
    ] {
        assert_says(&p.fails(&["load", name, "t"]), &[name, expected]);
    }
}
