//! One file at a web address.

use super::http::Fate;
use super::{Lake, long_csv, port};
use crate::project::{RUN, assert_says};
use crate::server::SERVERS;

#[test]
fn https_checks_the_certificate() {
    let p = Lake::new();
    p.put_parquet("a.parquet", "SELECT range AS id, md5(range::TEXT) AS v FROM range(9000)");
    let endpoint = format!("https://127.0.0.1:{}", port("tls_port"));
    let url = format!("{endpoint}/{}/a.parquet", p.bucket);
    let trust = |name: &str| {
        p.set("SSL_CERT_FILE", &format!("{}/{name}", SERVERS["folder"].as_str().unwrap()))
    };
    assert_says(&trust("other.crt").fails(&["load", &url, "t"]), &["certificate", "SSL_CERT_FILE"]);
    trust("root.crt").ok(&["load", &url, "t"]);
    p.set("AWS_ENDPOINT_URL", &endpoint).ok(&["load", &p.url("a.parquet"), "t", "--mode=append"]);
    assert_eq!(p.rows("SELECT count(*), count(DISTINCT v) FROM t"), "18000,9000");
}

#[test]
fn a_server_may_lack_ranges_or_etags() {
    let lacks: [&[&str]; 4] = [&[], &["range"], &["etag"], &["range", "etag", "content-length"]];
    for lacking in lacks {
        let p = Lake::new();
        p.proxy.decide(move |_| Fate::Without(lacking));
        let url = format!("{}/{}/a.csv", p.proxy.url(), p.bucket);
        p.put("a.csv", long_csv(50_000, "a")).source("CSV", &url, r#""cursor_field": "id""#);
        assert_eq!(p.run().without_warnings().counts()[1], 50_000, "{lacking:?}");
        p.proxy.requests();
        assert_eq!(p.run().counts(), [0, 0, 0]);
        assert!(!lacking.is_empty() || p.proxy.fetched() == 1);
        assert_eq!(p.put("a.csv", long_csv(50_001, "a")).run().counts()[1], 1);
    }
}

#[test]
fn a_signature_is_neither_printed_nor_stored_and_may_be_renewed() {
    let p = Lake::new();
    let url =
        |signature: &str| format!("{}/{}/a.csv?se=1&sig={signature}", p.proxy.url(), p.bucket);
    let load = |signature: &str| {
        let arguments =
            ["load", &url(signature), "t", "--cursor=id", "--param=file_column=file", "-vv"];
        let output = p.command(&arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!printed.contains("hunter2"), "{printed}");
        printed
    };
    assert_says(&load("hunter2"), &["a.csv` does not exist"]);
    p.put("a.csv", "id\n1\n");
    load("hunter2");
    p.put("a.csv", "id\n1\n2\n");
    assert!(!load("other-hunter2").contains("warning"));
    assert_eq!(p.table(), "1,a.csv | 2,a.csv");
    assert!(!p.rows("FROM _loadline.receipts").contains("hunter2"));

    p.proxy.decide(|_| Fate::Answer(403, String::new()));
    assert_says(&load("hunter2"), &["403 Forbidden", "signature has expired"]);
    p.source("CSV", &url("hunter2"), r#""unbounded": true"#);
    let refusal = p.fails(RUN);
    assert!(refusal.contains("a URL with a secret") && !refusal.contains("hunter2"), "{refusal}");
}
