//! Targets that other tools have made, or change between loads.

use super::{BY_ID, Lake, MERGED};
use crate::files::folder;
use crate::project::assert_says;

#[test]
fn another_tools_compaction_vacuum_and_edits_change_nothing() {
    let lake = Lake::new();
    folder(lake.write("in/1.csv", "id\n1\n"), "csv", "").run();
    lake.write("in/2.csv", "id\n2\n").run();
    lake.python("DeltaTable('lake/t').optimize.compact(); vacuum('lake/t')");
    assert_eq!(lake.data_files(), 1);
    assert_eq!(lake.write("in/3.csv", "id\n3\n").run().without_warnings().counts(), [1, 1, 0]);
    lake.python("DeltaTable('lake/t').delete('id = 1'); merge('lake/t', 'SELECT 9::BIGINT AS id')");
    assert_eq!(lake.write("in/4.csv", "id\n4\n").run().without_warnings().counts(), [1, 1, 0]);
    assert_eq!(lake.table(), "2 | 3 | 4 | 9");
}

#[test]
fn an_overwrite_or_a_restore_is_a_fallback_even_after_upkeep_or_with_its_commit_gone() {
    let overwrite = "write('lake/t', 'SELECT 1::BIGINT AS id', 'overwrite')";
    let forget = "write('lake/t', 'SELECT 3::BIGINT AS id'); DeltaTable('lake/t').create_checkpoint(); drop_old_log('lake/t')";
    for change in [overwrite, "DeltaTable('lake/t').restore(0)", &format!("{overwrite}; {forget}")]
    {
        let lake = Lake::new();
        lake.incremental(BY_ID).csv("id\n1\n").run();
        lake.add("2\n3\n").run();
        lake.python(change);
        lake.ok(&["table", "compact", "t"]);
        lake.run().warns(&["`t` was replaced"]);
        assert_eq!(lake.table(), "1 | 2 | 3", "{change}");
        lake.run().without_warnings();
    }
}

#[test]
fn a_stream_goes_on_from_a_checkpoint_whoever_wrote_it() {
    let lake = Lake::new();
    lake.incremental(&format!(r#"{MERGED}, "partition_by": "p""#)).csv("id,n,p\n1,1,\n").run();
    lake.python(
        "DeltaTable('lake/t').alter.set_table_properties({'delta.checkpointInterval': '3'})",
    );
    lake.add("2,2,a\n").run();
    lake.add("2,3,b\n").run();
    assert_eq!(
        lake.names("lake/t/_delta_log", ".parquet"),
        ["00000000000000000003.checkpoint.parquet"]
    );
    let read = "drop_old_log('lake/t'); print(sorted(read('lake/t').to_pylist(), key=str))";
    assert_eq!(lake.python(read), "[{'id': 1, 'n': 1, 'p': None}, {'id': 2, 'n': 3, 'p': 'b'}]");
    assert_eq!(lake.add("1,4,\n").run().without_warnings().counts()[1..], [0, 1]);

    lake.python("DeltaTable('lake/t').create_checkpoint(); drop_old_log('lake/t')");
    assert_eq!(lake.add("2,5,b\n").run().without_warnings().counts()[1..], [0, 1]);
    assert_eq!(lake.table(), "1,4, | 2,5,b");
}

#[test]
fn the_users_table_keeps_its_types_partitions_and_extra_columns() {
    let lake = Lake::new();
    lake.python(
        r#"write('lake/t', "FROM (VALUES (1::TINYINT, 0, 1.5::DECIMAL(4, 2), {'order': 1}, 'x'), (2, 0, 2, NULL, 'y')) v(ID, n, price, extra, p)", partition_by='p')"#,
    );
    lake.incremental(MERGED).csv("id,n,price\n1,1,1.25\n3,1,3\n").run();
    let rows = "SELECT id, price, extra.order, p FROM t ORDER BY id";
    assert_eq!(lake.rows(rows), "1,1.25,1,x | 2,2.00,,y | 3,3.00,,");
    assert_eq!(lake.actions("metaData").concat().len(), 1);
    lake.csv("id,n,price\n4,2,1.125\n").refuses(&["`t`", "does not fit", "`price`"]);
    lake.csv("id,n,price\n300,2,1\n").refuses(&["does not fit", "`ID`"]);
}

#[test]
fn a_replacement_keeps_a_partition_that_the_source_lacks() {
    let lake = Lake::new();
    lake.python("write('lake/t', 'SELECT 1::BIGINT AS id, 7 AS p', partition_by='p')");
    lake.csv("id\n2\n").ok(&["load", "in.csv", "t"]);
    assert_eq!(lake.python("print(DeltaTable('lake/t').metadata().partition_columns)"), "['p']");
}

#[test]
fn a_renamed_table_does_not_get_its_files_again() {
    let lake = Lake::new();
    folder(lake.write("in/1.csv", "id\n1\n"), "csv", "").run();
    let error = lake.rename("lake/t", "lake/u").fails(&[
        "load",
        "in",
        "u",
        "--param=sync_mode=incremental",
    ]);
    assert_says(&error, &["its state is not here", "would double rows"]);
}

#[test]
fn rows_that_go_straight_to_a_users_table_get_its_types() {
    let lake = Lake::new();
    lake.python(
        "schema = pyarrow.schema([pyarrow.field('ID', pyarrow.int32(), nullable=False), ('v', pyarrow.string())])
         DeltaTable.create('lake/t', schema)",
    );
    lake.pipeline(r#"SOURCE s TYPE CSV PARAMS {"path": "in.csv"}; LOAD t FROM s;"#);
    lake.csv("id,v\n1,a\n,b\n").refuses(&["`ID` is NOT NULL"]);
    lake.csv("id,v\n1,a\n").run();
    assert_eq!(lake.python("print(read('lake/t').schema.types[0])"), "int32");
    assert_eq!((lake.table(), lake.data_files()), ("1,a".to_owned(), 1));
}

#[test]
fn a_merge_does_not_bring_back_rows_that_a_deletion_vector_hides() {
    let lake = Lake::new();
    lake.python(
        "write('lake/t', 'SELECT range AS id, 0::BIGINT AS n FROM range(4)', configuration={'delta.enableDeletionVectors': 'true'})
         delete_by_vector('lake/t', [0, 2], False)",
    );
    assert_eq!(lake.incremental(MERGED).csv("id,n\n1,1\n2,1\n").run().counts(), [2, 1, 1]);
    assert_eq!(lake.table(), "1,1 | 2,1 | 3,0");
    assert_eq!(lake.python("print(sorted(read('lake/t')['id'].to_pylist()))"), "[1, 2, 3]");
}

#[test]
fn a_copy_of_a_tables_folder_does_not_repeat_its_streams() {
    let lake = Lake::new();
    lake.incremental(BY_ID).csv("id\n1\n").run();
    lake.python("shutil.copytree('lake/t', 'lake/backup')");
    lake.add("2\n").run();
    assert_eq!(lake.json(&["state", "list"]).as_array().unwrap().len(), 1);

    lake.python("shutil.rmtree('lake/t'); shutil.move('lake/backup', 'lake/t')");
    assert_eq!(lake.run().without_warnings().counts()[1], 1);
    let output =
        lake.rename("lake/t", "lake/u").command(&["load", "in.csv", "u", "--cursor=id"]).output();
    assert_says(&String::from_utf8_lossy(&output.unwrap().stderr), &["loaded under the name `t`"]);
    assert_eq!(lake.rows("FROM u ORDER BY id"), "1 | 2");
}
