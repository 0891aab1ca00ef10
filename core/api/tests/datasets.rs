//! Registering external tables from a program.

use loadline_api::dataset::{
    ColumnSpec, DataFusionScanOptions, DatasetLocation, DatasetSpec, FileFormat, TableSchemaSpec,
};
use loadline_api::{Config, Loadline};

#[test]
fn every_way_to_register_records_the_same_metadata() {
    let folder = tempfile::tempdir().unwrap();
    let mut config = Config::default();
    config.database = folder.path().join("a.duckdb").into();
    let loadline = Loadline::new(config);
    let columns =
        vec![ColumnSpec::new("id", "int unsigned").not_null(), ColumnSpec::new("Kind", "TEXT")];
    let bounded = DatasetSpec::new(TableSchemaSpec::new("events", columns));
    let (spec, location) = (
        bounded.clone().with_scan(DataFusionScanOptions::unbounded()),
        DatasetLocation::new("it's", FileFormat::Parquet),
    );

    let first = loadline.register_dataset_ddl("events", &spec, "it's").unwrap();
    let by_hand = "create unbounded external table EVENTS(id INTEGER  UNSIGNED not null,\"Kind\" \
        varchar(9)) location 'it''s' stored as parquet;";
    for other in [
        loadline.register_dataset_df("events", &location.clone().with_spec(spec)),
        loadline.register_dataset_df(
            "events",
            &location.with_spec(bounded).with_scan_options(DataFusionScanOptions::unbounded()),
        ),
        loadline.register_ddl(by_hand),
        loadline.register_ddl(&first.ddl),
    ] {
        assert_eq!(other.unwrap(), first);
    }
    assert!(first.unbounded);
    assert_eq!(loadline.external_tables().unwrap(), [first]);
}
