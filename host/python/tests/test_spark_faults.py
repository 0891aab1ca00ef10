"""What a cluster refuses, and what a job that fails leaves behind."""

import os
import signal
from pathlib import Path
from typing import Any

import duckdb
import pytest

import loadline
from support import Postgres, command, counts, driver, rows, when_a_task_runs

LAKE: Any = {"db": "delta:lake"}


def write(count: int, value: str) -> None:
    duckdb.sql(f"COPY (SELECT range AS id, '{value}' AS v FROM range({count})) TO 't.csv'")


def test_another_destination_is_refused_by_naming_delta(spark: Any) -> None:
    write(3, "a")
    with pytest.raises(loadline.LoadError, match="Delta"):
        loadline.spark.load(spark, "t.csv", "t", db="shop.duckdb")


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("t.csv", {"params": {"where": "id < year(now())"}}, "cannot use `now`"),
        ("-", {"type": "csv"}, "standard input"),
        ("postgres://127.0.0.1:1/shop", {"table": "t", "key": "id", "cdc": True}, "change capture"),
    ],
)
def test_what_needs_one_machine_is_refused(
    spark: Any, source: str, options: dict[str, Any], reason: str
) -> None:
    write(3, "a")
    with pytest.raises(loadline.LoadError, match=reason):
        loadline.spark.load(spark, source, "t", **options, **LAKE)
    assert not Path("lake/t").exists()


def test_an_executor_of_another_version_is_refused(
    spark: Any, monkeypatch: pytest.MonkeyPatch
) -> None:
    write(3, "a")
    monkeypatch.setattr("loadline.spark._scheduler.VERSION", "0.0.1")
    with pytest.raises(loadline.LoadError, match="the driver has Loadline 0.0.1"):
        loadline.spark.load(spark, "t.csv", "t", **LAKE)
    assert not list(Path("lake").glob("t/_delta_log/*.json"))


def test_a_killed_task_is_tried_again(spark: Any) -> None:
    write(200_000, "a")
    with when_a_task_runs(lambda line: os.kill(line[0], signal.SIGKILL)):
        run = loadline.spark.load(spark, "t.csv", "t", task_size=500_000, **LAKE)
    assert counts(run) == (200_000, 0, 0)
    assert rows("SELECT count(*), count(DISTINCT id) FROM t", **LAKE) == [(200_000, 200_000)]


@pytest.mark.parametrize("fault", ["cancelled job", "killed driver"])
def test_a_job_that_does_not_end_commits_nothing(spark: Any, fault: str) -> None:
    write(3, "old")
    loadline.load("t.csv", "t", **LAKE)
    write(200_000, "new")

    def stop(_: list[int]) -> None:
        if fault == "killed driver":
            os.kill(driver(), signal.SIGKILL)
        else:
            spark.sparkContext.cancelAllJobs()

    with when_a_task_runs(stop), pytest.raises(loadline.LoadError):
        loadline.spark.load(spark, "t.csv", "t", task_size=500_000, **LAKE)
    assert rows("SELECT v, count(*) FROM t GROUP BY v", **LAKE) == [("old", 3)]

    write(2, "last")
    loadline.load("t.csv", "t", **LAKE)
    command("table", "vacuum", "t", "--keep=0s", "--into=delta:lake")
    assert duckdb.sql("SELECT DISTINCT v FROM 'lake/t/*.parquet'").fetchall() == [("last",)]


def test_a_load_that_races_with_one_machine_doubles_no_row(spark: Any) -> None:
    write(3, "a")
    loadline.load("t.csv", "t", cursor="id", **LAKE)
    write(200_000, "a")

    def overtake(line: list[int]) -> None:
        os.kill(line[0], signal.SIGSTOP)
        try:
            loadline.load("t.csv", "t", cursor="id", **LAKE)
        finally:
            os.kill(line[0], signal.SIGCONT)

    with when_a_task_runs(overtake):
        run = loadline.spark.load(spark, "t.csv", "t", cursor="id", **LAKE)
    assert counts(run) == (0, 0, 0)
    assert rows("SELECT count(*), count(DISTINCT id) FROM t", **LAKE) == [(200_000, 200_000)]


def test_a_bad_row_fails_the_load_as_it_does_on_one_machine(spark: Any) -> None:
    Path("t.csv").write_text("id,v\n" + "1,a\n" * 5000 + "2,b,c\n" + "3,a\n" * 5000)
    with pytest.raises(loadline.LoadError) as alone:
        loadline.load("t.csv", "t", db="delta:alone")
    with pytest.raises(loadline.LoadError) as spread:
        loadline.spark.load(spark, "t.csv", "t", task_size=9000, **LAKE)
    assert str(spread.value) == str(alone.value)
    assert not list(Path("lake").glob("t/_delta_log/*.json"))


def test_secrets_stay_out_of_spark_s_logs_and_events(
    spark: Any, spark_files: Path, postgres: Postgres, bucket: str
) -> None:
    postgres.sql("CREATE TABLE t AS SELECT generate_series(1, 100) AS id")
    lake: Any = {"db": f"delta:{bucket}"}
    loadline.spark.load(spark, postgres.url, "t", table="t", key="id", **lake)
    assert rows("SELECT count(*) FROM t", **lake) == [(100,)]
    work = Path(os.environ["SPARK_HOME"], "work", spark.sparkContext.applicationId)
    events = [it.read_bytes() for it in spark_files.rglob("events*")]
    logs = [it.read_bytes() for it in work.glob("*/std*")]
    assert logs and any(b"Loadline, " in it for it in events)
    assert not any(b"hunter2" in it for it in events + logs)
