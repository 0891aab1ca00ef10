//! The files and servers that the manual speaks of, and a shell in which to type.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::buckets::Lake;
use crate::capture::Captured;
use crate::mysql::Mysql;
use crate::project::{BUILT, Project, repository, stdout};
use crate::rest::api::Api;
use crate::server::{self, SERVERS};
use crate::writers::make;

const SHOP: &str = "postgres://me@db/shop";
const WAREHOUSE: &str = "postgres://me@db/warehouse";
const MYSQL: &str = "mysql://me@db/shop";
const BUCKET: &str = "s3://landing/";
const API: &str = "https://api.example.com";

pub(super) struct Setting {
    /// Its variables lead the client of S3 to loopback.
    lake: Lake,
    _shop: Option<Captured>,
    /// Each as the manual writes it, and as it is here.
    addresses: Vec<(&'static str, String)>,
    /// The commands so far that change the shell itself.
    prelude: String,
}

impl Setting {
    /// Has only the databases that the page names.
    pub(super) fn of(page: &str) -> Self {
        let lake = Lake::new();
        lake.put("events/1.csv", "id\n1\n2\n").put("events/2.csv", "id\n3\n");
        let issue = |id| json!({"id": id, "updated_at": format!("2024-01-0{id}T10:00:00Z")});
        let api = Api::new(move |_| json!([issue(1), issue(2)]));
        let mut addresses = vec![(BUCKET, lake.url("")), (API, api.url)];

        let shop = page.contains(SHOP).then(|| {
            let tables = fs::read_to_string(repository().join("examples/database/shop.sql"));
            Captured::with(&if page.contains("-f shop.sql") {
                String::new()
            } else {
                tables.unwrap()
            })
        });
        addresses.extend(shop.iter().map(|shop| (SHOP, shop.url_at("port", "postgres"))));
        if page.contains(WAREHOUSE) {
            addresses
                .push((WAREHOUSE, server::url("port", "postgres", &server::create_database())));
        }
        if page.contains(MYSQL) {
            let orders = "CREATE TABLE orders (id int PRIMARY KEY, updated_at date); \
                          INSERT orders VALUES (1, '2024-01-14'), (2, '2024-01-15')";
            addresses.push((MYSQL, Mysql::new(Project::new(), "mysql", orders).url("loader")));
        }
        if page.contains("budget.xlsx") {
            make(
                &lake,
                r#"import openpyxl; book = openpyxl.Workbook(); book.active.title = "Q1"; book.create_sheet("Q2")
                   rows = [["item", "cost", "owner"], ["rent", 900, "office"], ["power", 120, "office"]]
                   [sheet.append(row) for sheet in book for row in rows]; book.save("budget.xlsx")"#,
            );
        }
        let mut copy = lake.enclose(Command::new("cp"));
        let examples = ["examples", "examples/incremental/.", "examples/database/."];
        copy.arg("-R").args(examples.map(|it| repository().join(it))).arg(".");
        stdout(&copy.output().unwrap());
        Self { lake, _shop: shop, addresses, prelude: String::new() }
    }

    pub(super) fn project(&self) -> &Project {
        &self.lake
    }

    /// Panics at an address that would lead elsewhere than to the tests' own servers.
    pub(super) fn localize(&self, text: &str) -> String {
        let replace = |text: String, (shown, own): &(&str, String)| text.replace(shown, own);
        let others = self.addresses.iter().fold(text.to_owned(), |it, own| it.replace(own.0, ""));
        assert!(!others.contains("://"), "{text}");
        self.addresses.iter().fold(text.to_owned(), replace)
    }

    /// Whether a command succeeds, and all that it prints.
    pub(super) fn enter(&mut self, typed: &str) -> (bool, String) {
        let line = self.localize(typed) + "\n";
        let script = format!("exec 2>&1\n{}{line}", self.prelude);
        if ["cd ", "export ", "unset "].iter().any(|word| typed.starts_with(word)) {
            self.prelude += &line;
        }
        let psql = Path::new(SERVERS["psql"].as_str().unwrap()).parent().unwrap();
        let path = std::env::join_paths([&BUILT, psql, "/usr/bin".as_ref(), "/bin".as_ref()]);
        let mut shell = self.lake.enclose(Command::new("sh"));
        let output = shell.env("PATH", path.unwrap()).args(["-c", &script]).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    }

    #[track_caller]
    pub(super) fn succeed(&mut self, typed: &str) -> String {
        let (has_succeeded, printed) = self.enter(typed);
        assert!(has_succeeded, "{typed}\n{printed}");
        printed
    }
}
