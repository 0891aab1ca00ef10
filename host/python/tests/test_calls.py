"""Loading, reading and querying on one machine."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pandas
import polars
import pyarrow
import pytest
from jupyter_client.manager import start_new_kernel

import loadline
from support import ROOT, Postgres, counts, driver, rows

ORDERS = ROOT / "examples/incremental/orders.csv"

KINDS: dict[str, Any] = {
    "dicts": iter,
    "pages": lambda records: ([it] for it in records),
    "pandas": pandas.DataFrame,
    "polars": polars.DataFrame,
    "lazy": polars.LazyFrame,
    "arrow": pyarrow.Table.from_pylist,
    "frames": lambda records: (polars.DataFrame([it]) for it in records),
}


@pytest.mark.parametrize("db", ["shop.duckdb", "delta:lake"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_program_s_rows_are_merged_by_their_watermark(kind: str, db: str) -> None:
    def load(*records: tuple[int, str, int]) -> tuple[int, int, int]:
        dicts = [{"id": id, "v": v, "at": datetime(2024, 1, day)} for id, v, day in records]
        return counts(loadline.load(KINDS[kind](dicts), "t", cursor="at", key="id", db=db))

    assert load((1, "a", 1), (2, "007", 2)) == (2, 0, 0)
    assert load((1, "late", 1), (2, "b", 3), (3, "007", 3)) == (1, 1, 0)
    assert rows('SELECT id, v, day("at") FROM t ORDER BY id', db=db) == [
        (1, "a", 1),
        (2, "b", 3),
        (3, "007", 3),
    ]


def test_a_function_is_given_the_watermark() -> None:
    asked = []

    def fetch(since: datetime | None) -> list[dict[str, object]]:
        asked.append(since)
        return [{"id": 1, "at": datetime(2024, 1, 2, 3)}]

    for inserted in (1, 0):
        assert counts(loadline.load(fetch, "t", cursor="at", key="id")) == (inserted, 0, 0)
    assert asked == [None, datetime(2024, 1, 2, 3)]


@pytest.mark.parametrize("number", [float, Decimal])
@pytest.mark.parametrize("text", ["0.1", "0.3"])
def test_a_function_s_comparison_keeps_a_late_tie(number: Any, text: str) -> None:
    records: list[dict[str, Any]] = []

    def fetch(since: float | None) -> list[dict[str, Any]]:
        return [it for it in records if since is None or it["at"] >= since]

    for id in (1, 2):
        records.append({"id": id, "at": number(text)})
        assert counts(loadline.load(fetch, "t", cursor="at", key="id")) == (1, 0, 0)


@pytest.mark.parametrize("kind", ["dicts", "pandas", "polars"])
def test_a_function_with_nothing_new_still_has_its_deletes_inferred(kind: str) -> None:
    def load(all: list[int], new: list[int]) -> loadline.Run:
        return loadline.load(
            lambda since: KINDS[kind]([{"id": id} for id in (all if since is None else new)]),
            "t",
            cursor="id",
            key="id",
            params={"delete_missing": "hard", "delete_scope": "table"},
        )

    load([1, 2, 3], [])
    assert counts(load([1, 2], [])) == (0, 0, 1)
    assert "empty" in "".join(load([], [2]).loads[0].warnings)
    assert rows("FROM t ORDER BY id") == [(1,), (2,)]


def test_pandas_s_missing_values_and_index_are_kept() -> None:
    frame = pandas.DataFrame({"v": ["NaN", None]}, index=["a", "b"])
    loadline.load(frame, "frame")
    loadline.load(frame.to_dict("records"), "dicts")
    assert rows("FROM frame") == [("a", "NaN"), ("b", None)]
    loadline.load(
        pandas.DataFrame({"id": [4], "day": [date(2024, 1, 1)]}).set_index("id", drop=False),
        "keyed",
    )
    assert rows("FROM keyed") == [(4, date(2024, 1, 1))]
    assert rows("FROM dicts") == [("NaN",), (None,)]


@pytest.mark.parametrize(
    "frames",
    [
        [pandas.DataFrame({"odd": pandas.period_range("2024-01", periods=2, freq="M")})],
        [pandas.DataFrame({"odd": [date(2024, 1, 1), datetime(2024, 1, 1, 12)]})],
        [pandas.DataFrame({"odd": [datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)]})],
        [pandas.DataFrame({"odd": [1, "a"]})],
        [pandas.DataFrame({"odd": [date(2024, 1, 1), 5]})],
        [pandas.DataFrame({"odd": [1.5, True]})],
        [pandas.DataFrame({"odd": [[{"a": date(2024, 1, 1)}], [{"a": datetime(2024, 1, 1, 9)}]]})],
        [pandas.DataFrame({"odd": [time(1, tzinfo=UTC)]})],
        [pandas.DataFrame({"odd": [1]}, index=pandas.Index([7], name="odd"))],
        [pyarrow.table({"odd": [[it]]}) for it in (Decimal("0.1"), 0.5)],
        [polars.DataFrame({"odd": [object()]})],
        [pyarrow.table({"odd": [it]}) for it in (1, "a")],
        [pyarrow.table({"odd": [it]}) for it in (2**53 + 1, 1.5)],
    ],
)
def test_a_column_that_would_be_misread_is_refused_by_name(frames: list[Any]) -> None:
    with pytest.raises(TypeError, match="odd"):
        loadline.load(frames, "t")


def test_frames_may_differ_unless_a_value_would_change() -> None:
    loadline.load([pyarrow.table({"a": [1]}), pyarrow.table({"a": [1.5], "b": ["x"]})], "t")
    with pytest.raises(TypeError, match="`a` is a decimal in one frame and a float in another"):
        loadline.load([pyarrow.table({"a": [it]}) for it in (Decimal("0.1"), 0.5)], "t")
    assert rows("FROM t ORDER BY a") == [(1.0, None), (1.5, "x")]


def test_history_keeps_each_version_of_a_dict() -> None:
    for value in "ab":
        loadline.load([{"id": 1, "v": value}], "t", key="id", mode="historic")
    assert rows("SELECT v FROM t ORDER BY v") == [("a",), ("b",)]


@pytest.mark.parametrize("is_function", [False, True])
def test_a_generator_s_exception_is_raised_as_it_was(is_function: bool) -> None:
    error = KeyError("mine")

    def failing(_: object) -> Iterator[dict[str, int]]:
        yield {"id": 2}
        raise error

    loadline.load([{"id": 1}], "t")
    with pytest.raises(KeyError) as raised:
        loadline.load(failing if is_function else failing(None), "t")
    assert raised.value is error
    assert rows("FROM t") == [(1,)]


def test_ctrl_c_stops_the_binary_and_frees_the_database() -> None:
    def interrupted(_: object) -> list[dict[str, int]]:
        assert driver()
        os.kill(os.getpid(), signal.SIGINT)
        threading.Event().wait()
        return []

    # A shell starts a background job with this signal ignored, and the test would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    loadline.load([{"id": 1}], "t")
    with pytest.raises(KeyboardInterrupt):
        loadline.load(interrupted, "t")
    assert rows("FROM t", lock_timeout=0) == [(1,)]


def test_a_failure_tells_what_was_committed_before_it() -> None:
    Path("p.sf").write_text("""
        SOURCE a TYPE CSV PARAMS {"path": "${file}"}; LOAD a FROM a;
        CREATE TABLE b AS SELECT absent FROM a;""")
    with pytest.raises(loadline.LoadError, match="absent") as raised:
        loadline.run("p.sf", vars={"file": ORDERS})
    assert (raised.value.run.status, counts(raised.value.run)) == ("failed", (3, 0, 0))


def test_status_and_the_log_tell_of_a_load(caplog: pytest.LogCaptureFixture) -> None:
    with caplog.at_level(logging.INFO, "loadline"):
        loadline.load(ORDERS, "orders", cursor="updated_at")
    assert any("orders" in record.message for record in caplog.records)
    (stream,) = loadline.status()
    assert (stream.target, stream.last_status) == ("orders", "success")
    assert isinstance(stream.last_success, datetime)


def test_progress_is_shown_and_cleared(capsys: pytest.CaptureFixture[str]) -> None:
    duckdb.sql("COPY (FROM range(500000)) TO 't.csv'")
    loadline.load("t.csv", "t", progress=True)
    lines = capsys.readouterr().err.split("\r")
    assert any(line.startswith("t [") for line in lines)
    assert not lines[-2].strip()


def test_progress_is_one_output_of_a_notebook_s_cell() -> None:
    duckdb.sql("COPY (FROM range(500000)) TO 't.csv'")
    messages: list[Any] = []
    manager, client = start_new_kernel()
    try:
        client.execute_interactive(
            "import loadline; _ = loadline.load('t.csv', 't')", output_hook=messages.append
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    shown = [it["content"]["data"]["text/plain"] for it in messages if "data" in it["content"]]
    assert shown[0].startswith("t [") and shown[-1] == ""
    assert [it["msg_type"] for it in messages].count("display_data") == 1


def test_rows_go_to_anything_that_takes_arrow(postgres: Postgres) -> None:
    postgres.sql("CREATE TABLE t AS SELECT generate_series(1, 4) AS id")
    found = loadline.read(postgres.url, table="t")
    assert polars.DataFrame(found)["id"].sum() == 10
    assert duckdb.from_arrow(found).sum("id").fetchall() == [(10,)]
    assert not list(Path().iterdir())
    assert loadline.query("SELECT 1 AS a WHERE false").to_arrow().column_names == ["a"]


def test_a_name_stays_text_and_an_unknown_keyword_is_refused() -> None:
    Path("--t.csv").write_text('"a,b",c\n1,2\n')
    assert counts(loadline.load("--t.csv", "t", key="a,b")) == (1, 0, 0)
    wrong: Any = {"delimiter": ";"}
    with pytest.raises(TypeError, match="go in `params`"):
        loadline.load("--t.csv", "t", **wrong)


def test_a_dict_drops_no_column_of_a_query() -> None:
    with pytest.raises(ValueError, match="two columns of one name"):
        list(loadline.query("SELECT 1 AS a, 2 AS a"))
