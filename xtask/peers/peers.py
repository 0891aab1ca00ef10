"""Runs one load with one of Loadline's peers, into the table `bench.t`.

Each peer imports only what it needs, since start-up is part of its time.
"""

import argparse
import os
from pathlib import Path
from typing import Any

CURSOR = "updated_at"
DLT_CHUNK_ROWS = 500_000


def create_table(database: str, query: str, rows: object = None) -> None:
    import duckdb

    with duckdb.connect(database, config={"preserve_insertion_order": False}) as connection:
        if rows is not None:
            connection.register("arrow_rows", rows)
        connection.execute(f"CREATE SCHEMA bench; CREATE TABLE bench.t AS {query}")


def with_duckdb(load: argparse.Namespace) -> None:
    path = load.source.replace("'", "''")
    create_table(load.database, f"FROM '{path}'")


def with_connectorx(load: argparse.Namespace) -> None:
    import connectorx

    rows = connectorx.read_sql(
        load.source,
        f"SELECT * FROM {load.table}",
        return_type="arrow",
        partition_on=load.key[0],
        partition_num=os.cpu_count(),
    )
    create_table(load.database, "FROM arrow_rows", rows)


def with_adbc(load: argparse.Namespace) -> None:
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(load.source) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {load.table}")
        create_table(load.database, "FROM arrow_rows", cursor.fetch_record_batch())


def dlt_resource(load: argparse.Namespace) -> Any:
    if load.table:
        from dlt.sources.sql_database import sql_table

        partitions = {"partition_on": load.key[0], "partition_num": os.cpu_count()}
        return sql_table(
            load.source,
            table=load.table,
            backend="connectorx",
            backend_kwargs={} if load.merge else partitions,
            reflection_level="full_with_precision",
        )

    import dlt
    from dlt.sources.filesystem import filesystem, read_csv_duckdb

    path = Path(load.source)
    files = filesystem(path.parent.as_uri(), file_glob=path.name)
    files.apply_hints(incremental=dlt.sources.incremental("modification_date"))
    return files | read_csv_duckdb(chunk_size=DLT_CHUNK_ROWS, use_pyarrow=True)


def with_dlt(load: argparse.Namespace) -> None:
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    os.environ["RUNTIME__LOG_LEVEL"] = "ERROR"
    import dlt

    resource = dlt_resource(load)
    # An open range spares dlt the hashing of rows at the watermark.
    resource.apply_hints(incremental=dlt.sources.incremental(CURSOR, range_start="open"))
    if load.merge:
        resource.apply_hints(write_disposition="merge", primary_key=load.key)
    pipeline = dlt.pipeline(
        "peer",
        pipelines_dir=str(Path(load.database).parent / "dlt"),
        destination=dlt.destinations.duckdb(load.database),
        dataset_name="bench",
    )
    pipeline.run(resource, table_name="t", loader_file_format="parquet")


def with_apitap(load: argparse.Namespace) -> None:
    import apitap

    # A first merge copies the table, and gives it the source's primary key.
    apitap.transfer(
        load.source, load.database, load.table, dest_table="bench.t", mode="merge", cursor=CURSOR
    )


def with_apitap_read(load: argparse.Namespace) -> None:
    import apitap
    import pyarrow

    rows = pyarrow.RecordBatchReader.from_stream(apitap.read(load.source, load.table))
    create_table(load.database, "FROM arrow_rows", rows)


def with_apitap_from_log(load: argparse.Namespace) -> None:
    import apitap

    apitap.transfer(load.source, load.database, load.table, dest_table="bench.t", mode="log_based")


def delta_table(load: argparse.Namespace) -> str:
    return str(load.database).removeprefix("delta:") + "/bench/t"


def with_polars(load: argparse.Namespace) -> None:
    import polars

    polars.scan_csv(load.source, try_parse_dates=True).sink_delta(delta_table(load))


def with_deltalake(load: argparse.Namespace) -> None:
    import duckdb
    from deltalake import DeltaTable, write_deltalake

    rows = duckdb.read_csv(load.source)
    if not load.merge:
        write_deltalake(delta_table(load), rows.to_arrow_reader(122_880))
        return
    same_key = " AND ".join(f"s.{name} = t.{name}" for name in load.key)
    # Unless the rows are streamed, it skips the files that lie outside the range of their keys.
    merger = DeltaTable(delta_table(load)).merge(
        rows.to_arrow_table(), same_key, source_alias="s", target_alias="t", streamed_exec=False
    )
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


def main() -> None:
    peers = {
        "DuckDB": with_duckdb,
        "ConnectorX": with_connectorx,
        "ADBC": with_adbc,
        "dlt": with_dlt,
        "apitap": with_apitap,
        "apitap's `read`": with_apitap_read,
        "apitap from the log": with_apitap_from_log,
        "Polars": with_polars,
        "deltalake": with_deltalake,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("source", help="a path, a glob or a database's URL")
    parser.add_argument("database", help="a DuckDB file, a PostgreSQL URL or delta:PATH")
    parser.add_argument("--table", help="the table in the database")
    parser.add_argument("--key", type=lambda names: names.split(","))
    parser.add_argument("--merge", action="store_true")
    load = parser.parse_args()
    peers[load.peer](load)


if __name__ == "__main__":
    main()
