//! `--strict`, and `strict: true` in the profile.

use crate::project::{Project, RUN, assert_says, stdout};

const MISSPELLED: &str =
    r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv", "delimeter": ","}; LOAD t FROM s;"#;

fn project() -> Project {
    let p = Project::new();
    p.csv("id\n1\n").pipeline(MISSPELLED);
    p
}

#[test]
fn every_command_that_takes_parameters_refuses_an_unknown_one() {
    let p = project();
    let metadata = r#"{
        "connections": [{"name": "c", "settings": {"type": "csv", "delimeter": ","}}],
        "entities": [{"id": 1, "name": "t", "connection": "c", "processtype": "full",
            "settings": {"path": "in.csv"}}]}"#;
    p.write("m.json", metadata)
        .write("profiles/dev.yml", "connectors: {c: {type: csv, path: in.csv, delimeter: ','}}");
    for command in [
        "pipeline run p.sf",
        "pipeline run p.sf --dry-run",
        "pipeline run p.sf --follow",
        "pipeline validate p.sf",
        "pipeline compile p.sf",
        "load in.csv t --param delimeter=,",
        "load in.csv --tables * --param delimeter=,",
        "entity run m.json",
        "entity validate m.json",
        "entity filter m.json 1",
        "connect test",
        "connect test p.sf",
        r#"plugin check csv --params {"path":"in.csv","delimeter":","}"#,
    ] {
        let arguments: Vec<_> = command.split(' ').chain(["--strict"]).collect();
        let error = p.fails(&arguments);
        assert_says(&error, &["`delimeter` is not a parameter", "`delimiter`", "--strict"]);
        assert!(!error.contains("warning"), "{command}: {error}");
        assert!(!p.path("loadline.duckdb").exists(), "{command}");
    }
    p.run().warns(&["`delimeter` is not a parameter"]);
}

#[test]
fn an_unknown_parameter_of_a_late_step_stops_the_first() {
    let p = project();
    p.write("profiles/dev.yml", "strict: true");
    for step in [
        r#"EXPORT t TO "out.csv" TYPE CSV OPTIONS {"bogus": 1};"#,
        r#"EXPORT t TO "t" TYPE POSTGRES OPTIONS {"bogus": 1};"#,
        "CREATE EXTERNAL TABLE e STORED AS CSV LOCATION 'in.csv' OPTIONS ('format.bogus' '1');",
        r#"SOURCE u TYPE PARQUET PARAMS {"path": "in", "bogus": 1}; LOAD u FROM u;"#,
    ] {
        p.pipeline(&format!("CREATE TABLE t AS SELECT 1 AS id;\n{step}")).refuses(&["`bogus`"]);
    }
    p.incremental(r#""cursor_field": "id", "batch_size": 10"#).run().without_warnings();
}

#[test]
fn a_new_project_is_strict() {
    let p = project();
    p.ok(&["init", "new"]);
    stdout(
        &p.command(&["pipeline", "run", "example"]).current_dir(p.path("new")).output().unwrap(),
    );
    p.rename("new/profiles", "profiles").refuses(&["`delimeter`"]);
    p.write("profiles/dev.yml", "strict: ${STRICT|false}").run().warns(&["`delimeter`"]);
    p.write("profiles/dev.yml", "strict: ture");
    assert_says(&p.fails(RUN), &["`strict` must be true or false", "dev.yml"]);
}

#[test]
fn duckdb_seeks_an_extension_only_when_asked() {
    let p = Project::new();
    // The repository is a folder, whose name in an error shows that DuckDB looked there.
    let folder = p.path("own_repository");
    let settings = format!(
        "SET autoinstall_extension_repository = '{0}'; SET custom_extension_repository = '{0}';",
        folder.display()
    );
    let seeks = |sql: &str, flags: &[&str]| {
        p.fails(&[&["query", &format!("{settings} {sql}")], flags].concat())
            .contains("own_repository")
    };
    for sql in ["FROM read_xlsx('a.xlsx')", "ATTACH 'a.sqlite' (TYPE sqlite)"] {
        assert!(seeks(sql, &[]), "{sql}");
        assert!(!seeks(sql, &["--strict"]), "{sql}");
    }
    assert!(seeks("INSTALL excel", &["--strict"]));

    p.pipeline("CREATE TABLE t AS SELECT current_setting('autoinstall_known_extensions');");
    p.ok(&[RUN, &["--strict"]].concat());
    assert_eq!(p.table(), "false");
}
