//! Tables that other tools have written, as sources.

use std::fs;

use crate::destination::Kind;
use crate::project::{Project, assert_says};

const KEYED: &str = r#""primary_key": "id""#;

/// A project that loads the table `src` incrementally, after Python has run.
fn reading(params: &str, python: &str) -> Project {
    let p = Project::on(Kind::DuckDb);
    p.python(python);
    set(&p, params);
    p
}

fn set<'a>(p: &'a Project, params: &str) -> &'a Project {
    p.pipeline(&format!(
        r#"SOURCE s TYPE DELTA PARAMS {{"path": "src", "sync_mode": "incremental", {params}}}; LOAD t FROM s;"#
    ))
}

/// Python that appends rows `(id, n)`.
fn append(rows: &str) -> String {
    format!("write('src', 'FROM (VALUES {rows}) v(id, n)')\n")
}

#[test]
fn only_added_files_are_read_and_a_compaction_adds_no_rows() {
    for params in ["", KEYED, r#""cursor_field": "n""#] {
        let p = reading(params, &append("(1, 5)"));
        assert_eq!(p.run().counts(), [1, 1, 0]);
        assert_eq!(p.run().counts(), [0, 0, 0]);
        // The first row lies below the cursor's watermark.
        p.python(&(append("(2, 1)") + &append("(3, 5)") + "DeltaTable('src').optimize.compact()"));
        assert_eq!(p.run().without_warnings().counts(), [2, 2, 0], "{params}");
        p.python(&(append("(3, 5)") + "DeltaTable('src').optimize.compact()"));
        let twin = if params == KEYED { "" } else { " | 3,5" };
        p.run().without_warnings();
        assert_eq!(p.table(), format!("1,5 | 2,1 | 3,5{twin}"));
    }
}

#[test]
fn an_update_is_merged_or_refused() {
    let p = reading("", &(append("(1, 5), (2, 5)") + &append("(3, 5)")));
    p.run();
    p.python("merge('src', 'FROM (VALUES (1, 6), (4, 6)) v(id, n)')");
    p.refuses(&["version 2", "MERGE", "could double rows", "give the load a key"]);
    set(&p, r#""cursor_field": "n", "primary_key": "id""#).run();
    assert_eq!(p.table(), "1,6 | 2,5 | 3,5 | 4,6");

    p.python("DeltaTable('src').update({'n': '6'}, predicate='id = 3')");
    assert_eq!(p.run().without_warnings().counts(), [1, 0, 1]);
    p.python("merge('src', 'SELECT 2 AS id, 7 AS n'); DeltaTable('src').optimize.compact(); vacuum('src')");
    assert_eq!(p.run().counts()[1..], [0, 1]);
    assert_eq!(p.table(), "1,6 | 2,7 | 3,6 | 4,6");
}

#[test]
fn a_rewritten_file_does_not_bring_back_a_keys_older_row() {
    let p = reading(r#""cursor_field": "n", "primary_key": "id""#, &append("(1, 1), (2, 1)"));
    p.run();
    p.python(&append("(1, 5)"));
    p.run();
    p.python("DeltaTable('src').update({'n': '2'}, predicate='id = 2')");
    p.run();
    assert_eq!(p.table(), "1,5 | 2,2");
}

#[test]
fn a_late_row_is_loaded_after_a_vacuum_or_a_backfill() {
    let p = reading(r#""cursor_field": "n""#, &append("(1, 1), (2, 10)"));
    p.run();
    p.python(&(append("(3, 5)") + "DeltaTable('src').optimize.compact(); vacuum('src')"));
    p.run();
    p.run_with(&["--from", "1", "--to", "2"]);
    p.python(&append("(4, 1)"));
    p.run();
    assert_eq!(p.table(), "1,1 | 2,10 | 3,5 | 4,1");
}

#[test]
fn a_delete_is_warned_of_or_followed() {
    let p = reading(KEYED, &(append("(1, 5), (2, 5)") + &append("(3, 5), (4, 5)")));
    p.run();
    p.python("DeltaTable('src').delete('id = 1')");
    p.run().warns(&["have left the source", "at least 1", "`delete_missing`"]);
    set(&p, &format!(r#"{KEYED}, "delete_missing": "hard""#)).run();
    p.python("DeltaTable('src').delete('id = 2')");
    p.run().without_warnings();
    assert_eq!(p.table(), "3,5 | 4,5");
}

#[test]
fn where_the_log_no_longer_tells_a_key_reads_again_and_no_key_is_refused() {
    let vacuumed = "DeltaTable('src').optimize.compact(); vacuum('src')";
    let cleaned = "DeltaTable('src').create_checkpoint(); drop_old_log('src')";
    for (change, cause) in [(vacuumed, "compacted and vacuumed"), (cleaned, "no longer goes back")]
    {
        let p = reading("", &append("(1, 1)"));
        let keyed = ["load", "delta:src", "u", "--key", "id", "--param", "sync_mode=incremental"];
        p.run();
        p.ok(&keyed);
        p.python(&(append("(2, 2)") + &append("(3, 3)") + change));
        p.refuses(&[cause, "--full-refresh"]);
        p.ok(&keyed);
        p.run_with(&["--full-refresh"]);
        assert_eq!([p.table(), p.rows("FROM u ORDER BY id")], ["1,1 | 2,2 | 3,3"; 2]);
    }
}

#[test]
fn a_table_that_is_moved_goes_on_and_one_that_is_put_back_or_made_again_is_read_again() {
    let p = reading(
        KEYED,
        &(append("(1, 1)") + "shutil.copytree('src', 'backup')\n" + &append("(2, 2)")),
    );
    p.run();
    p.python(
        &("shutil.rmtree('src'); shutil.move('backup', 'src')\n".to_owned() + &append("(3, 3)")),
    );
    p.run().warns(&["put back from an earlier copy"]);
    p.python(&("shutil.rmtree('src')\n".to_owned() + &append("(4, 4)") + &append("(5, 5)")));
    p.run().warns(&["dropped and made again"]);
    assert_eq!(p.column("id"), "1 | 2 | 3 | 4 | 5");

    let moved = fs::read_to_string(p.path("p.sf")).unwrap().replace("src", "moved");
    assert_eq!(
        p.rename("src", "moved").pipeline(&moved).run().without_warnings().counts(),
        [0, 0, 0]
    );
}

#[test]
fn a_filter_leaves_files_unread_by_their_statistics_and_partitions() {
    let p = Project::on(Kind::DuckDb);
    p.python("write('src', \"SELECT range AS id, DATE '2024-01-01' + range::INT AS day FROM range(3)\", partition_by='day')");
    fs::remove_dir_all(p.path("src/day=2024-01-01")).unwrap();
    for (cursor, from) in [("id", "1"), ("day", "2024-01-02")] {
        p.ok(&["load", "delta:src", cursor, "--cursor", cursor, "--from", from]);
        assert_eq!(p.rows(&format!("FROM {cursor} ORDER BY id")), "1,2024-01-02 | 2,2024-01-03");
    }
    assert_says(
        &p.fails(&["load", "delta:src", "t", "--param", "max_retries=0"]),
        &["day=2024-01-01", "removed"],
    );
}

#[test]
fn deletion_vectors_hide_their_rows() {
    for is_inline in ["True", "False"] {
        let p = reading(
            KEYED,
            &format!(
                "write('src', 'SELECT range AS id FROM range(9)', configuration={{'delta.enableDeletionVectors': 'true'}}, writer_properties=__import__('deltalake').WriterProperties(max_row_group_size=3))
                 delete_by_vector('src', [0, 3, 4, 5, 8], {is_inline})
                 assert sorted(read('src')['id'].to_pylist()) == [1, 2, 6, 7]"
            ),
        );
        p.run();
        assert_eq!(p.table(), "1 | 2 | 6 | 7");
    }
}

#[test]
fn mapped_columns_are_read_under_their_present_names() {
    for mode in ["name", "id"] {
        let p = reading(
            "",
            &format!(
                r#"write('src', "SELECT 1 AS id, [{{'a': 1, 'b': 2}}] AS s, 'x' AS p", partition_by='p', configuration={{'delta.columnMapping.mode': '{mode}'}})
                metadata = first_action('src', 'metaData')
                swapped = {{'"a"': '"b"', '"b"': '"a"', '"id"': '"key"'}}
                schema = __import__('re').sub('"(a|b|id)"', lambda name: swapped[name[0]], metadata['schemaString'])
                commit('src', {{'metaData': metadata | {{'schemaString': schema}}}})"#
            ),
        );
        p.run();
        assert_eq!(p.rows("SELECT key, s[1].a, s[1].b, p FROM t"), "1,2,1,x");
    }
}

#[test]
fn what_polars_and_older_writers_store_is_read_exactly() {
    let p = Project::on(Kind::DuckDb);
    p.python(
        r#"import polars, pyarrow.parquet
        polars.from_arrow(rows("SELECT 1::TINYINT AS id, TIMESTAMPTZ '2024-01-01 10:00:00.123456Z' AS seen, 1.25 AS price")).write_delta('src')
        write('src', "SELECT 2::TINYINT AS id, MAP {'k': [1]} AS more", schema_mode='merge')
        pyarrow.parquet.write_table(rows("SELECT 3::TINYINT AS id, TIMESTAMP '9999-12-31 23:59:59' AS seen"), 'src/old.parquet', use_deprecated_int96_timestamps=True)
        commit('src', {'add': {'path': 'old.parquet', 'partitionValues': {}, 'size': Path('src/old.parquet').stat().st_size, 'modificationTime': 0, 'dataChange': True}})"#,
    );
    p.ok(&["load", "delta:src", "t"]);
    assert_eq!(
        p.types(),
        "TINYINT | TIMESTAMP WITH TIME ZONE | DECIMAL(3,2) | MAP(VARCHAR, INTEGER[])"
    );
    assert_eq!(
        p.rows("SELECT id, epoch_us(seen), price, more['k'][1] FROM t ORDER BY id"),
        "1,1704103200123456,1.25, | 2,,,1 | 3,253402300799000000,,"
    );
    p.ok(&["plugin", "check", "delta", "--params", r#"{"path": "src"}"#, "--rows", "3"]);
}

#[test]
fn a_checkpoint_in_parts_or_with_sidecars_is_read_whole() {
    let p = reading(KEYED, &(append("(1, 1)") + &append("(2, 2)")));
    p.python(
        r#"import pyarrow.parquet as parquet
        DeltaTable('src').create_checkpoint(); drop_old_log('src')
        whole = next(Path('src/_delta_log').glob('*.parquet')); actions = parquet.read_table(whole)
        whole.unlink(); Path('src/_delta_log/_last_checkpoint').unlink(); shutil.copytree('src', 'v2')
        [parquet.write_table(actions.slice(part * 2, 2 + part * 9), f'src/_delta_log/{1:020}.checkpoint.{part + 1:010}.{2:010}.parquet') for part in (0, 1)]
        sidecar = Path('v2/_delta_log/_sidecars/a.parquet'); sidecar.parent.mkdir()
        parquet.write_table(actions.select(['add', 'remove']), sidecar)
        metadata = next(it for it in actions['metaData'].to_pylist(maps_as_pydicts='strict') if it)
        protocol = {'minReaderVersion': 3, 'minWriterVersion': 7, 'readerFeatures': ['v2Checkpoint'], 'writerFeatures': ['v2Checkpoint']}
        top = [{'checkpointMetadata': {'version': 1}}, {'protocol': protocol}, {'metaData': metadata}, {'sidecar': {'path': 'a.parquet', 'sizeInBytes': sidecar.stat().st_size, 'modificationTime': 0}}]
        Path(f'v2/_delta_log/{1:020}.checkpoint.{uuid.uuid4()}.json').write_text('\n'.join(map(json.dumps, top)))"#,
    );
    for table in ["delta:src", "delta:v2"] {
        p.ok(&["load", table, "t"]);
        assert_eq!(p.table(), "1,1 | 2,2");
    }
}

#[test]
fn a_folder_that_is_no_table_and_a_table_that_is_read_as_a_folder_are_named() {
    let p = reading("", &append("(1, 1)"));
    assert_says(&p.fails(&["load", "delta:.", "t"]), &["no Delta table at", "_delta_log"]);
    let output = p.command(&["load", "src", "t"]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stderr), &["is a Delta table", "`delta:src`"]);
}
