//! A history as modellers want it.

use super::verified;
use crate::project::Project;

fn history<'a>(p: &'a Project, params: &str) -> &'a Project {
    p.pipeline(&format!(
        r#"SOURCE s TYPE CSV PARAMS {{
             "path": "in.csv", "sync_mode": "incremental", "cursor_field": "changed", {params}
           }};
           LOAD t FROM s MODE HISTORIC KEY (id);"#
    ))
}

#[test]
fn a_change_to_an_ignored_column_updates_the_current_version() {
    let p = Project::new();
    history(&p, r#""history_ignore": "seen""#).csv("id,v,seen,changed\n1,a,1,2024-01-01\n").run();
    p.add("1,a,2,2024-01-02\n").run();
    assert_eq!(p.rows("SELECT v, seen, IsCurrent FROM t"), "a,2,true");
    p.add("1,b,3,2024-01-03\n").run();
    assert_eq!(p.rows("SELECT v, seen, IsCurrent FROM t ORDER BY v"), "a,2,false | b,3,true");
    assert_eq!(verified(&p), "");
}

#[test]
fn a_version_is_valid_from_its_own_time_and_a_full_refresh_says_what_it_erases() {
    let p = Project::new();
    history(&p, r#""valid_from": "changed""#).csv("id,v,changed\n1,a,2024-01-01\n").run();
    p.add("1,b,2024-02-01\n").run();
    let spans = "SELECT v, ValidFrom::DATE, ValidTo::DATE FROM t ORDER BY v";
    assert_eq!(p.rows(spans), "a,2024-01-01,2024-02-01 | b,2024-02-01,2999-12-31");

    p.run_with(&["--full-refresh", "--dry-run"]).warns(&["erases for good: 1"]);
    assert_eq!(p.rows("SELECT count(*) FROM t"), "2");
    p.run_with(&["--full-refresh"]).warns(&["erases for good: 1"]);
}
