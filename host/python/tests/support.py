"""What several tests do: read a table, make a source, and act while a cluster works."""

import dataclasses
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import loadline

ROOT = Path(__file__).resolve().parents[3]
COMMAND = Path(sys.executable).with_name("loadline")


def rows(sql: str, **options: Any) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in loadline.query(sql, **options)]


def blocks(page: str, language: str) -> list[str]:
    return [
        rest.split("```")[0] for rest in (ROOT / page).read_text().split(f"```{language}\n")[1:]
    ]


def command(*words: str) -> str:
    return subprocess.run([COMMAND, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def counts(run: loadline.Run) -> tuple[int, int, int]:
    (load,) = run.loads
    return load.rows_inserted, load.rows_updated, load.rows_deleted


class Postgres:
    """A new database, and a login with a password that may read it."""

    def __init__(self, port: int, psql: str, **_: object) -> None:
        name = f"python_{uuid.uuid4().hex}"
        self._psql = [psql, "-qv", "ON_ERROR_STOP=1", "-h127.0.0.1", f"-p{port}", "-Upostgres"]
        self._database = "postgres"
        self.sql(f"CREATE DATABASE {name}")
        self._database = name
        self.sql("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader")
        self.url = f"postgres://reader:hunter2@127.0.0.1:{port}/{name}"

    def sql(self, text: str) -> None:
        subprocess.run([*self._psql, "-c", text, self._database], check=True)


class Twins:
    """Two lakes that get the same calls, one through Spark and one on this machine."""

    def __init__(self, spark: Any) -> None:
        self._spark = spark

    def call(self, name: str, *arguments: Any, kills: bool = False, **options: Any) -> loadline.Run:
        expected = getattr(loadline, name)(*arguments, db="delta:alone", **options)
        with killing_an_executor(kills):
            run: loadline.Run = getattr(loadline.spark, name)(
                self._spark, *arguments, db="delta:spread", task_size=1 << 20, **options
            )
        assert _outcome(run) == _outcome(expected)
        return run

    def table(self, sql: str) -> Any:
        """The query's rows, which must be the same in both."""
        spread, alone = (
            loadline.query(f"FROM ({sql}) ORDER BY ALL", db=db).to_arrow()
            for db in ("delta:spread", "delta:alone")
        )
        assert spread.schema == alone.schema
        assert spread.equals(alone)
        return spread


def _outcome(run: loadline.Run) -> list[loadline.Load]:
    return [dataclasses.replace(load, duration_ms=0, warnings=[]) for load in run.loads]


@contextmanager
def when_a_task_runs(act: Callable[[list[int]], None]) -> Iterator[None]:
    """Calls `act` once, with a task's process and its ancestors up to this one."""
    ended, acted = threading.Event(), threading.Event()

    def watch() -> None:
        while not ended.wait(0.005):
            line = next((it for it in _descendants() if b"\0task\0--" in _arguments(it[0])), None)
            if line:
                act(line)
                return acted.set()

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
    assert acted.is_set(), "no task was seen"


@contextmanager
def killing_an_executor(is_wanted: bool) -> Iterator[None]:
    def kill(line: list[int]) -> None:
        executor = next(it for it in line if b"ExecutorBackend" in _arguments(it))
        for process in reversed(line[: line.index(executor) + 1]):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)

    if is_wanted:
        with when_a_task_runs(kill):
            yield
    else:
        yield


def driver() -> int:
    """The binary that this process has started."""
    own = (line[0] for line in _descendants() if len(line) == 2)
    return next(it for it in own if b"loadline\0python\0" in _arguments(it))


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def _descendants() -> Iterator[list[int]]:
    """Each with its ancestors, so that no test touches a process that it has not started."""
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            parents[int(name)] = int(
                Path(f"/proc/{name}/stat").read_text().split(")")[-1].split()[1]
            )
    for process in parents:
        line = [process]
        while line[-1] != os.getpid() and line[-1] in parents:
            line.append(parents[line[-1]])
        if line[-1] == os.getpid():
            yield line


def _arguments(process: int) -> bytes:
    try:
        return Path(f"/proc/{process}/cmdline").read_bytes()
    except OSError:
        return b""
