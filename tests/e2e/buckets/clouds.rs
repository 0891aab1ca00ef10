//! Azure, against Azurite, and Google's client, against the S3 store whose XML API it shares.

use std::fs;

use super::http::send;
use super::{Lake, key, long_csv, port};
use crate::project::{RUN, assert_says};

/// Grants everything in Azurite's account, under its made-up key.
const SIGNATURE: &str = "sv=2019-12-12&ss=b&srt=sco&sp=rwdlac&se=2099-01-01T00%3A00%3A00Z\
    &sig=HtdbXD5V4gpXTlpXzTykofwtH1bLc8bVOQ8SvLqlElQ%3D";

const CONNECTION: &str = "AZURE_STORAGE_CONNECTION_STRING";

/// The name of a new container.
struct Container(String);

impl Container {
    fn new() -> Self {
        let container = Self(format!("test-{}", fastrand::u32(..)));
        container.request("PUT", "?restype=container&", b"");
        container
    }

    fn request(&self, method: &str, rest: &str, body: &[u8]) {
        let request = format!("{method} /{}/{}{rest}{SIGNATURE}", key("azure_key")[0], self.0);
        send(port("azure_port"), &request, &["x-ms-blob-type: BlockBlob"], body);
    }

    fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        self.request("PUT", &format!("/{key}?"), content.as_ref());
    }

    fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}/{}", port("azure_port"), key("azure_key")[0])
    }

    fn connection(&self) -> String {
        let [account, secret] = key("azure_key");
        format!("AccountName={account};AccountKey={secret};BlobEndpoint={}", self.endpoint())
    }
}

#[test]
fn azure_is_read_and_written_with_a_key_or_a_signature() {
    let (p, azure) = (Lake::new(), Container::new());
    let (account, container, endpoint) = (key("azure_key")[0], &azure.0, azure.endpoint());
    azure.put("in/a%20b%2B.csv", long_csv(60_000, "a"));
    p.set(CONNECTION, &azure.connection());
    let folder = format!("az://{container}/in/");
    assert_eq!(p.source("CSV", &folder, "").run().without_warnings().counts(), [60_000, 60_000, 0]);
    azure.put("in/b.csv", "id,text\n-1,b\n");
    p.source("CSV", &folder, &format!(r#""sas_token": "?{SIGNATURE}""#));
    assert_eq!(p.run().without_warnings().counts(), [1, 1, 0]);

    azure.put("in/b.csv.1", "id,text\n-2,b\n");
    p.ok(&["load", &format!("{folder}b.csv*"), "two"]);
    assert_eq!(p.rows("SELECT id FROM two ORDER BY 1"), "-2 | -1");

    let hadoop = format!("abfss://{container}@{account}.dfs.core.windows.net/out/t.csv");
    p.pipeline(&format!("EXPORT SELECT *, text AS twice FROM t TO '{hadoop}' TYPE CSV;")).ok(RUN);
    p.ok(&["load", &hadoop, "u"]);
    p.ok(&["load", &format!("{endpoint}/{container}/out/t.csv?{SIGNATURE}"), "u", "--mode=append"]);
    assert_eq!(p.rows("SELECT count(*), count(DISTINCT id) FROM u"), "120002,60001");

    for wrong in [r#""account_key": "d3Jvbmc=""#, r#""sas_token": "sv=2019-12-12&sig=hunter2""#] {
        p.source("CSV", &folder, wrong).refuses(&["cannot list `az://", "403", "`account_key`"]);
        assert!(!p.fails(&[RUN, &["-vv"]].concat()).contains("hunter2"));
    }
    p.source("CSV", &folder, r#""account_key": "*""#).refuses(&["not base64"]);
    assert_says(&p.fails(&["load", "az://absent/in/", "v"]), &["no such bucket"]);
}

#[test]
fn a_delta_table_in_azure_is_written_and_read() {
    let (p, azure) = (Lake::new(), Container::new());
    let lake = format!("delta:az://{}/lake", azure.0);
    p.set(CONNECTION, &azure.connection());
    for rows in ["id,v\n1,a\n2,b\n", "id,v\n2,c\n"] {
        p.csv(rows).ok(&["load", "in.csv", "raw.t", "--key", "id", "--into", &lake]);
    }
    assert_says(&p.ok(&["state", "history", "--into", &lake]), &["raw.t"]);
    p.ok(&["load", &format!("{lake}/raw/t"), "t"]);
    assert_eq!(p.table(), "1,a | 2,c");
}

#[test]
fn googles_client_lists_and_reads_ranges() {
    let p = Lake::new();
    p.set("STORAGE_EMULATOR_HOST", &p.proxy.url());
    let folder = format!("gs://{}/in/", p.bucket);
    p.put("in/a b.csv", long_csv(60_000, "a")).source("CSV", &folder, r#""anonymous": true"#);
    assert_eq!(p.run().without_warnings().counts(), [60_000, 60_000, 0]);
    assert_eq!(p.put("in/b.csv", "id,text\n-1,b\n").run().counts(), [1, 1, 0]);

    p.source("CSV", &folder, r#""service_account_key": {"private_key": "hunter2"}"#);
    p.refuses(&["not a service account's JSON"]);
    assert!(!p.fails(RUN).contains("hunter2"));
}

#[test]
fn copies_that_get_new_etags_are_renames_all_the_same() {
    let (p, azure) = (Lake::new(), Container::new());
    let rows = "SELECT range AS id, md5(range::TEXT) AS v FROM range(9000)";
    let bytes = fs::read(p.parquet("a", rows).path("a")).unwrap();
    for day in 1..3 {
        azure.put(&format!("day={day}/a.parquet"), &bytes);
    }
    p.set(CONNECTION, &azure.connection());
    p.source("PARQUET", &format!("az://{}/", azure.0), "").run();
    for day in 1..3 {
        azure.put(&format!("done/day={day}/a.parquet"), &bytes);
        azure.request("DELETE", &format!("/day={day}/a.parquet?"), b"");
    }
    assert_eq!(p.run().warns(&["taken to be renamed"]).counts(), [0, 0, 0]);
    assert_eq!(p.rows("SELECT count(*) FROM t"), "18000");
}
