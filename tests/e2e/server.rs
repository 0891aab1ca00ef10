//! The PostgreSQL servers that `cargo xtask test` starts. Each is known by the name of its port.

use std::sync::LazyLock;

use postgres::{Client, NoTls, SimpleQueryMessage};
use serde_json::Value;

pub(crate) static SERVERS: LazyLock<Value> = LazyLock::new(|| {
    std::env::var("LOADLINE_TEST_POSTGRES")
        .expect("this test needs PostgreSQL: run it with `cargo xtask test`")
        .parse()
        .unwrap()
});

/// Gives its name.
pub(crate) fn create_database() -> String {
    let database = format!("test_{}", fastrand::u64(..));
    connect("port", "postgres").batch_execute(&format!("CREATE DATABASE {database}")).unwrap();
    database
}

/// A failure here only leaves it until the server is removed.
pub(crate) fn drop_database(database: &str) {
    let drop = format!("DROP DATABASE {database} WITH (FORCE)");
    let _ = try_connect("port", "postgres").and_then(|mut client| client.batch_execute(&drop));
}

pub(crate) fn url(port: &str, user: &str, database: &str) -> String {
    format!("postgres://{user}:hunter2@127.0.0.1:{}/{database}", SERVERS[port])
}

/// Connects as the superuser.
pub(crate) fn connect(port: &str, database: &str) -> Client {
    try_connect(port, database).unwrap()
}

pub(crate) fn try_connect(port: &str, database: &str) -> Result<Client, postgres::Error> {
    Client::connect(
        &format!("host=127.0.0.1 port={} user=postgres dbname={database}", SERVERS[port]),
        NoTls,
    )
}

/// Runs statements, and gives their rows as `1,a | 2,b`.
pub(crate) fn rows(client: &mut Client, sql: &str) -> String {
    let row = |message: SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => Some(
            (0..row.len()).map(|index| row.get(index).unwrap_or("")).collect::<Vec<_>>().join(","),
        ),
        _ => None,
    };
    client.simple_query(sql).unwrap().into_iter().filter_map(row).collect::<Vec<_>>().join(" | ")
}
