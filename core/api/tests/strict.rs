//! `Config::strict`, from a program.

use loadline_api::pipeline::Project;
use loadline_api::{Config, Loadline, RunOptions};

#[test]
fn an_unknown_option_is_an_error_before_any_write() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.csv");
    let text =
        format!(r#"EXPORT SELECT 1 TO "{}" TYPE CSV OPTIONS {{"heder": 1}};"#, out.display());
    let plan = Project::default().parse("p.sf", &text).unwrap();
    let mut config = Config::default();
    config.database = folder.path().join("a.duckdb").into();
    let (errors, warnings) = Loadline::new(config.clone()).validate(&plan).unwrap();
    assert_eq!([errors.len(), warnings.len()], [0, 1]);

    config.strict = true;
    let loadline = Loadline::new(config);
    let (errors, warnings) = loadline.validate(&plan).unwrap();
    assert_eq!([errors.len(), warnings.len()], [1, 0]);
    let error = loadline.run(&plan, &RunOptions::default()).unwrap_err();
    assert!(error.message.contains("`heder`"), "{error}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
