//! A store that refuses, throttles, cuts or changes: a retry where that helps, else the remedy.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::http::{Fate, is_download};
use super::{Lake, long_csv};
use crate::project::{Load, RUN, assert_says, stdout};

fn error(status: u16, code: &str, more: &str) -> Fate {
    Fate::Answer(status, format!("<Error><Code>{code}</Code>{more}</Error>"))
}

#[test]
fn wrong_keys_a_missing_bucket_and_a_wrong_region_fail_at_once_with_the_remedy() {
    let p = Lake::new();
    p.put("in/a.csv", "id\n1\n").source("CSV", "in/", "").run();
    let wrong = r#""access_key_id": "made-up-id", "secret_access_key": "wrong-hunter2""#;
    p.source("CSV", "in/", wrong).refuses(&[
        "cannot list `s3://",
        "403 SignatureDoesNotMatch",
        "`access_key_id`",
    ]);
    assert!(!p.fails(&[RUN, &["-vv"]].concat()).contains("hunter2"));
    p.source("CSV", "in/", r#""access_key_id": "made-up-id""#)
        .refuses(&["both its id and its secret"]);
    p.source("CSV", "in/", r#""endpoint_url": "127.0.0.1:1""#).refuses(&["endpoint must be like"]);
    p.source("CSV", "in/", r#""region": "a\nb""#).refuses(&["has a character"]);
    for path in ["s3://absent/in/", "s3://absent/a.csv"] {
        assert_says(&p.fails(&["load", path, "u"]), &["s3://absent/", "no such bucket"]);
    }
    assert_says(&p.fails(&["load", &p.url("a//b.csv"), "u"]), &["a key cannot have `//`"]);

    p.proxy.decide(|_| error(400, "AuthorizationHeaderMalformed", "<Region>eu-north-1</Region>"));
    p.source("CSV", "in/", "").refuses(&["another region", "to eu-north-1"]);
    p.proxy.decide(|_| error(301, "PermanentRedirect", ""));
    p.proxy.requests();
    p.refuses(&["another region", "`region`"]);
    assert_eq!(p.proxy.requests().len(), 1);
}

#[test]
fn with_no_keys_the_machines_role_is_asked() {
    let p = Lake::new();
    p.put("in/a.csv", "id\n1\n").source("CSV", "in/", "");
    p.set("AWS_ACCESS_KEY_ID", "").set("AWS_SECRET_ACCESS_KEY", "");
    p.proxy.decide(|head| match head.contains(" /latest/") {
        true => Fate::Answer(404, String::new()),
        false => Fate::Pass,
    });
    p.refuses(&["no credentials for `s3://", "AWS_ACCESS_KEY_ID", "`anonymous`"]);
    assert_eq!(p.source("CSV", "in/", r#""anonymous": true"#).run().counts(), [1, 1, 0]);

    let [id, secret] = super::key("s3_key");
    let role = serde_json::json!({
        "AccessKeyId": id, "SecretAccessKey": secret, "Token": "", "Expiration": "2099-01-01T00:00:00Z",
    });
    p.proxy.decide(move |head| match head.contains(" /latest/") {
        true if head.contains("credentials/role") => Fate::Answer(200, role.to_string()),
        true => Fate::Answer(200, "role".to_owned()),
        false => Fate::Pass,
    });
    p.put("in/b.csv", "id\n2\n").proxy.requests();
    assert_eq!(p.source("CSV", "in/", "").run().counts(), [1, 1, 0]);
    assert_says(&p.proxy.requests().concat(), &[&format!("Credential={id}/")]);
}

#[test]
fn throttling_and_cut_downloads_are_ridden_out() {
    let p = Lake::new();
    p.put("in/a.csv", long_csv(60_000, "a"));
    p.put_parquet("in/a.parquet", "SELECT range AS id, md5(range::TEXT) AS v FROM range(9000)");
    for (format, rows) in [("CSV", 60_000), ("PARQUET", 9000)] {
        let count = AtomicUsize::new(0);
        p.proxy.decide(move |head| match count.fetch_add(1, Ordering::SeqCst) {
            0 | 3 => error(503, "SlowDown", ""),
            2 | 4 | 6 if is_download(head) => Fate::Cut,
            _ => Fate::Pass,
        });
        p.source(format, "in/", r#""max_retries": 0"#).run_with(&["--full-refresh"]);
        assert_eq!(p.rows("SELECT count(*), count(DISTINCT id) FROM t"), format!("{rows},{rows}"));
    }
    p.proxy.decide(|head| if is_download(head) { error(503, "SlowDown", "") } else { Fate::Pass });
    p.put_parquet("in/b.parquet", "SELECT 1 AS id, 'b' AS v");
    p.refuses(&["cannot read `s3://", "in/b.parquet`", "503 SlowDown"]);
}

#[test]
fn an_object_that_is_overwritten_under_a_read_gives_only_its_new_rows() {
    for honours_conditions in [true, false] {
        let p = Lake::new();
        p.put("in/a.csv", long_csv(60_000, "old"));
        let (bucket, count) = (p.bucket.clone(), AtomicUsize::new(0));
        p.proxy.decide(move |head| {
            if head.contains("bytes=4194304-") && count.fetch_add(1, Ordering::SeqCst) == 0 {
                let (request, text) = (format!("PUT /{bucket}/in/a.csv"), long_csv(60_000, "new"));
                super::send(super::port("s3_port"), &request, &[], text.as_bytes());
            }
            if honours_conditions { Fate::Pass } else { Fate::Without(&["if-match"]) }
        });
        p.source("CSV", "in/", r#""anonymous": true"#).run().warns(&["a.csv` was overwritten"]);
        assert_eq!(p.rows("SELECT count(*), max(text[:3]) FROM t"), "60000,new");
    }

    let p = Lake::new();
    let rows =
        |word| format!("SELECT range AS id, '{word}' || md5(range::TEXT) AS v FROM range(9000)");
    p.put_parquet("in/a.parquet", &rows("old")).parquet("new", &rows("new"));
    let output = p.source("PARQUET", "in/", "").run_paused("AfterPlan", || {
        p.put("in/a.parquet", std::fs::read(p.path("new")).unwrap());
    });
    Load::last_of(&stdout(&output).parse().unwrap()).warns(&["a.parquet` was overwritten"]);
    assert_eq!(p.rows("SELECT count(*), max(v[:3]) FROM t"), "9000,new");
    assert_eq!(p.run().counts(), [0, 0, 0]);
}

#[test]
fn an_outage_while_renames_are_looked_for_doubles_nothing() {
    let p = Lake::new();
    p.put("in/a.csv", "id,note\n1,a\n2").source("CSV", "in/", "").run();
    p.put("in/done/a.csv", "id,note\n1,a\n2").delete("in/a.csv");
    // That is all the tries of two requests.
    let count = AtomicUsize::new(0);
    p.proxy.decide(move |head| {
        match is_download(head) && count.fetch_add(1, Ordering::SeqCst) < 12 {
            true => error(503, "SlowDown", ""),
            false => Fate::Pass,
        }
    });
    p.run().warns(&["503 SlowDown", "taken to be renamed"]);
    assert_eq!(p.table(), "1,a | 2,");
}
