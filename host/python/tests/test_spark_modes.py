"""Each source, and each mode, gives on a cluster what it gives on one machine."""

from pathlib import Path
from typing import Any

import deltalake
import duckdb
import pytest

import loadline
from support import Postgres, Twins, command, counts, rows

SIZE = 60_000


def orders(later: bool) -> str:
    """Later, 100 rows have gone, 300 have changed and 500 are new. Both databases read this."""
    changed = f"({later} AND (i % 200 = 1 OR i > {SIZE}))"
    return f"""
        SELECT i AS id, md5(i::text) || CASE WHEN {changed} THEN '!' ELSE '' END AS note,
               i + CASE WHEN {changed} THEN 1000000 ELSE 0 END AS version
        FROM generate_series(1, {SIZE + 500 * later}) t(i)
        WHERE NOT ({later} AND i % 600 = 0)"""


def publish(kind: str, postgres: Postgres, later: bool) -> tuple[str, dict[str, Any]]:
    if kind == "postgres":
        postgres.sql("CREATE TABLE IF NOT EXISTS t (id bigint, note text, version bigint)")
        postgres.sql(f"DELETE FROM t; INSERT INTO t {orders(later)}; ANALYZE t")
        return postgres.url, {"table": "t"}
    groups = " (ROW_GROUP_SIZE 10000)" if kind == "parquet" else ""
    duckdb.sql(f"COPY ({orders(later)}) TO 'orders.{kind}'{groups}")
    return f"orders.{kind}", {}


MODES: dict[str, tuple[dict[str, Any], int]] = {
    "replace": ({}, SIZE + 400),
    "append": ({"cursor": "version"}, SIZE + 800),
    "merge": ({"key": "id", "params": {"delete_missing": "hard"}}, SIZE + 400),
    "historic": ({"key": "id", "params": {"delete_missing": "soft"}}, SIZE + 800),
}


# A mode sees only the rows that were read, so the other sources take one with a cursor and one without.
CELLS = [("csv", mode) for mode in MODES] + [
    ("parquet", "append"),
    ("parquet", "historic"),
    ("postgres", "append"),
    ("postgres", "merge"),
]


@pytest.mark.parametrize(("kind", "mode"), CELLS)
def test_the_rows_are_those_of_one_machine_though_an_executor_dies(
    spark: Any, postgres: Postgres, kind: str, mode: str
) -> None:
    twins, (options, total) = Twins(spark), MODES[mode]
    for later in (False, True):
        source, more = publish(kind, postgres, later)
        twins.call("load", source, "t", mode=mode, kills=later, **options, **more)
        table = deltalake.DeltaTable("spread/t")
        assert table.version() == int(later)
    # Each lake has its own times.
    columns = [it.name for it in table.schema().fields if "timestamp" not in str(it.type)]
    assert len(twins.table(f"SELECT {', '.join(columns)} FROM t")) == total


def test_a_stream_alternates_between_spark_and_the_command_line(spark: Any) -> None:
    file = Path("events.csv")
    file.write_text("id,day\n")
    for turn in range(4):
        with file.open("a") as text:
            # Some of each turn's rows tie with the last turn's watermark.
            text.writelines(
                f"{i},{(i + 50) // 100}\n" for i in range(turn * 1000, turn * 1000 + 1000)
            )
        if turn % 2:
            command("load", "events.csv", "t", "--cursor=day", "--into=delta:lake")
        else:
            run = loadline.spark.load(
                spark, file, "t", cursor="day", db="delta:lake", task_size=2000
            )
            assert counts(run) == (1000, 0, 0)
            assert not run.loads[0].warnings
    assert rows("SELECT count(*), count(DISTINCT id) FROM t", db="delta:lake") == [(4000, 4000)]
