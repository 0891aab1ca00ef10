"""The servers that `cargo xtask test` has started, and a cluster of two executor processes."""

import json
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from support import Postgres

# An executor that lacked the driver's settings would fail here, and not reach a real service.
NOWHERE = {
    "AWS_ACCESS_KEY_ID": "made-up",
    "AWS_SECRET_ACCESS_KEY": "made-up",
    "AWS_ENDPOINT_URL_S3": "http://127.0.0.1:1",
    "AWS_METADATA_ENDPOINT": "http://127.0.0.1:1",
}
# A JVM that is soon killed never gains what its optimising compiler costs.
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def pytest_configure() -> None:
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "MYSQL_", "PG")):
            del os.environ[name]
    os.environ.update(NOWHERE)


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def postgres() -> Postgres:
    return Postgres(**json.loads(os.environ["LOADLINE_TEST_POSTGRES"]))


@pytest.fixture
def bucket(monkeypatch: pytest.MonkeyPatch) -> str:
    stores = json.loads(os.environ["LOADLINE_TEST_STORES"])
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{stores['s3_port']}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", stores["s3_key"][0])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", stores["s3_key"][1])
    return f"s3://ready/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def spark_files(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The folder of Spark's events, from which its interface is drawn."""
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="session")
def spark(spark_files: Path) -> Iterator[Any]:
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(
        SPARK_HOME=os.path.dirname(pyspark.__file__),
        SPARK_SCALA_VERSION="2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.default.parallelism": 2,
        "spark.driver.extraJavaOptions": SHORT_LIVED,
        "spark.executor.extraJavaOptions": SHORT_LIVED,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.eventLog.enabled": True,
        "spark.eventLog.compress": False,
        "spark.eventLog.dir": str(spark_files),
        "spark.sql.warehouse.dir": str(spark_files / "warehouse"),
        # The tests kill executors, and would else wait for each one's files.
        "spark.deploy.maxExecutorRetries": -1,
        "spark.shuffle.io.maxRetries": 0,
    } | {f"spark.executorEnv.{name}": value for name, value in NOWHERE.items()}
    session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()
