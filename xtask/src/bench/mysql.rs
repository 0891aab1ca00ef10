//! The first load from MySQL and from MariaDB.

use anyhow::Result;

use super::data::Data;
use super::results::Results;
use super::setup::Bench;
use super::tools::{Source, Tool};
use crate::mysql::Server;

pub(super) fn compare(bench: &Bench, data: &Data<'_>, results: &mut Results) -> Result<()> {
    // The whole table is held in memory, as PostgreSQL's is in the system's cache.
    let options = ["--innodb-buffer-pool-size=3G", "--innodb-doublewrite=0"].map(str::to_owned);
    type Start = fn(&[String]) -> Result<Server>;
    let kinds: [(_, Start); 2] =
        [("MySQL, first load", Server::mysql), ("MariaDB, first load", Server::mariadb)];
    for (work, start) in kinds {
        let server = start(&options)?;
        fill(&server, data)?;
        // ConnectorX has no TLS unless it is asked to.
        let url = server.url("bench");
        let source = Source::table(data, &url).with_flag("--param=ssl_mode=disabled");
        for _ in 0..bench.rounds {
            results.add(
                work,
                data,
                bench.first_loads(&[Tool::LoadlineWithKey, Tool::ConnectorX], &source)?,
            );
        }
    }
    Ok(())
}

/// Makes the table `bench.source`, with its key and an index on its cursor.
fn fill(server: &Server, data: &Data<'_>) -> Result<()> {
    let (mut definitions, mut fields, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (name, column_type) in data.definitions()? {
        let (own_type, value) = match column_type.as_str() {
            "BOOLEAN" => ("BOOLEAN", format!("@{name} = 'true'")),
            "VARCHAR" => ("VARCHAR(100)", format!("NULLIF(@{name}, '')")),
            "TIMESTAMP" => ("DATETIME", format!("@{name}")),
            other => (other, format!("@{name}")),
        };
        definitions.push(format!("{name} {own_type}"));
        fields.push(format!("@{name}"));
        values.push(format!("{name} = {value}"));
    }
    server.sql(&format!(
        "CREATE DATABASE bench; USE bench;
         CREATE TABLE source ({}, PRIMARY KEY ({})) CHARSET utf8mb4;
         LOAD DATA LOCAL INFILE '{}' INTO TABLE source FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"'
           IGNORE 1 LINES ({}) SET {};
         CREATE INDEX by_cursor ON source (updated_at); ANALYZE TABLE source;
         FLUSH TABLES source FOR EXPORT",
        definitions.join(", "),
        data.key(),
        data.csv()?.display(),
        fields.join(", "),
        values.join(", ")
    ))
}
