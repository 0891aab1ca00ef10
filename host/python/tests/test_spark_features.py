"""What needs the tasks to agree, or needs more than the wheel's own files."""

import gzip
import json
import os
import runpy
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import duckdb
import pytest

import loadline
from support import ROOT, Twins, blocks, counts, rows


def test_a_key_s_last_row_wins_across_tasks(spark: Any) -> None:
    twins = Twins(spark)
    duckdb.sql("COPY (SELECT range % 1000 AS id, range AS v FROM range(300000)) TO 't.csv'")
    twins.call("load", "t.csv", "t", key="id")
    assert twins.table("SELECT count(*) AS n, min(v) AS v FROM t").to_pylist() == [
        {"n": 1000, "v": 299_000}
    ]


def test_one_late_value_widens_the_column_for_every_task(spark: Any) -> None:
    twins = Twins(spark)
    Path("t.csv").write_text("id,v\n" + "".join(f"{i},{i}\n" for i in range(200_000)) + "0,x\n")
    twins.call("load", "t.csv", "t")
    assert twins.table("FROM t").schema.field("v").type == "string"


def test_rejects_and_masks_are_those_of_one_machine(spark: Any) -> None:
    twins = Twins(spark)
    Path("t.csv").write_text("id,v\n" + "".join(f"{i},a\n" for i in range(200_000)) + "0,b,c\n")
    params = {"on_bad_row": "reject", "mask": {"v": "hash"}, "mask_key": "k" * 32}
    assert twins.call("load", "t.csv", "t", params=params).loads[0].rows_rejected == 1
    assert len(twins.table("FROM t WHERE length(v) = 64")) == 200_000
    assert len(twins.table("SELECT line FROM _loadline.rejects")) == 1


def test_a_pipeline_loads_packed_files_and_runs_its_sql(spark: Any) -> None:
    twins = Twins(spark)
    Path("in").mkdir()
    Path("p.sf").write_text("""
        SOURCE e TYPE JSON PARAMS {"path": "in", "sync_mode": "incremental"}; LOAD e FROM e;
        CREATE OR REPLACE TABLE total AS SELECT count(*) AS n FROM e;""")
    for day in range(2):
        lines = "".join(json.dumps({"id": i, "day": day}) + "\n" for i in range(100))
        Path(f"in/{day}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
        assert counts(twins.call("run", "p.sf")) == (100, 0, 0)
    assert twins.table("FROM total").to_pylist() == [{"n": 200}]


def test_an_entity_keeps_its_history(spark: Any) -> None:
    twins = Twins(spark)
    shutil.copytree(ROOT / "examples/entities", ".", dirs_exist_ok=True)
    twins.call("run_entities", "metadata.json")
    Path("customers.csv").write_text("Nr,Name,Country,Modified\n2,Initech,us,2024-03-05 08:00:00\n")
    (load,) = twins.call("run_entities", "metadata.json").loads
    assert len(twins.table(f"SELECT customer_id, Name, country_code FROM {load.target}")) == 3


def test_a_key_from_another_table_is_written_by_one_task(
    spark: Any, caplog: pytest.LogCaptureFixture
) -> None:
    twins = Twins(spark)
    Path("codes.csv").write_text("code,number\na,1\nb,2\n")
    Path("t.csv").write_text("letter\na\nb\n")
    key: Any = {"name": "id", "expression": "(SELECT number FROM codes WHERE code = letter)"}
    key |= {"datatype": "long", "fieldroles": ["calculated", "businesskey"]}
    entity = {"id": 1, "name": "t", "connection": "c", "processtype": "merge", "columns": [key]}
    connection = {"name": "c", "settings": {"type": "csv", "path": "t.csv"}}
    Path("m.json").write_text(json.dumps({"connections": [connection], "entities": [entity]}))
    for db in ("delta:alone", "delta:spread"):
        loadline.load("codes.csv", "codes", db=db)
    (load,) = twins.call("run_entities", "m.json").loads
    assert "its key may come from another table" in caplog.text
    assert twins.table(f"SELECT id FROM {load.target}")["id"].to_pylist() == [1, 2]


def test_a_third_party_s_plugin_is_sent_to_the_executors(spark: Any) -> None:
    Path("mine").mkdir()
    shutil.copy(os.environ["LOADLINE_TEST_PLUGIN"], "mine")
    Path("p.sf").write_text('SOURCE n TYPE scripted PARAMS {"up_to": 100}; LOAD n FROM n;')
    loadline.spark.run(spark, "p.sf", plugin_dir="mine", db="delta:lake")
    assert rows("SELECT count(*), max(n) FROM n", db="delta:lake") == [(100, 100)]


def test_a_source_that_cannot_be_split_runs_as_one_task(spark: Any) -> None:
    Path("items").write_text(json.dumps([{"id": i} for i in range(50)]))
    handler = partial(SimpleHTTPRequestHandler, directory=os.getcwd())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/items"
        Path("p.sf").write_text(f"""
            SOURCE a TYPE REST PARAMS {{"url": "{url}", "primary_key": "id"}}; LOAD a FROM a;""")
        run = Twins(spark).call("run", "p.sf")
        server.shutdown()
    assert counts(run) == (50, 0, 0)


def test_mysql_is_read_by_one_task(spark: Any) -> None:
    port = json.loads(os.environ["LOADLINE_TEST_MYSQL"])["mysql"]
    url, twins = f"mysql://reader:hunter2@127.0.0.1:{port}/mysql", Twins(spark)
    for _ in range(2):
        twins.call("load", url, "t", table="help_keyword", cursor="help_keyword_id", key="name")
    assert len(twins.table("FROM t")) > 100


def test_the_manual_s_example(spark: Any, capsys: pytest.CaptureFixture[str]) -> None:
    shutil.copy(ROOT / "examples/incremental/orders.csv", ".")
    Path("example.py").write_text(blocks("docs/spark.md", "python")[0].replace("/shared/", ""))
    for _ in range(2):
        runpy.run_path("example.py", {"spark": spark})
    assert capsys.readouterr().out == "3\n0\n"


def test_the_example_job(
    spark: Any, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(
        sys, "argv", ["", str(ROOT / "examples/incremental/orders.csv"), "delta:lake"]
    )
    # The other tests share the session.
    monkeypatch.setattr(type(spark), "stop", lambda _: None)
    for inserted in (3, 0):
        runpy.run_path(str(ROOT / "examples/python/spark_job.py"))
        assert capsys.readouterr().out == f"{inserted} inserted\n"
