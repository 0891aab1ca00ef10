"""Runs one task on an executor: starts the binary, gives it the frames, and passes on those it gives."""

import itertools
import json
import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from pyspark import SparkFiles, TaskContext

from loadline import _bundle

#: Stands before the binary's own error, in the exception that makes Spark try the task again.
RETRY_MARK = "Loadline's task has failed: "

_ADDRESS_AND_LENGTH = struct.Struct("<iI")


def run(
    shipment: dict[str, Any], given: Iterator[str | bytes]
) -> Iterator[tuple[int, str | bytes]]:
    """Gives each frame with its address, and last the report, whose address is -1."""
    first = list(itertools.islice(given, 1))
    if not first:
        return
    # Spark's own scratch space is sized for work like this, and is cleared with the application.
    scratch = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
    with (
        tempfile.TemporaryDirectory(prefix="loadline-", dir=scratch) as folder,
        tempfile.TemporaryFile(dir=folder) as log,
    ):
        child = _start(shipment, Path(folder), log)
        report = None
        try:
            _give(child.to_child, shipment["work"], itertools.chain(first, given))
            for address, content in _take(child.from_child):
                if address < 0:
                    report = content.decode()
                else:
                    yield address, content
        finally:
            code = _bundle.stop(child)
            log.seek(0)
            said = log.read().decode(errors="replace")
            print(said, end="", file=sys.stderr)
    if report is None:
        raise RuntimeError(
            f"loadline {_bundle.describe_exit(code)}. {' '.join(said.split())[-500:]}"
        )
    error = json.loads(report)["retry"]
    if error is not None:
        raise RuntimeError(RETRY_MARK + json.dumps(error))
    yield -1, report


def _start(shipment: dict[str, Any], folder: Path, log: IO[bytes]) -> _bundle.Child:
    plugins = folder / "plugins"
    plugins.mkdir()
    for name in shipment["plugins"]:
        (plugins / name).symlink_to(os.path.abspath(SparkFiles.get(name)))
    context = TaskContext.get()
    arguments = [
        "task",
        f"--failures={context.attemptNumber() if context else 0}",
        # A plugin that is installed on this machine must not hide the one that the driver has.
        f"--plugin-dir={plugins}",
        f"--plugin-dir={_bundle.FOLDER / 'lib/loadline/plugins'}",
    ]
    return _bundle.start(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        # A relative path means what it does on the driver, if the machines share that folder.
        folder=shipment["folder"] if os.path.isdir(shipment["folder"]) else None,
        environment=_environment(shipment["environment"]) | {"TMPDIR": str(folder)},
    )


def _environment(of_driver: dict[str, str]) -> dict[str, str]:
    """The driver's variables count, but a file lies where this machine says that it does."""
    own = dict(os.environ)
    if "AWS_ACCESS_KEY_ID" in of_driver:
        own.pop("AWS_SESSION_TOKEN", None)
    names_file = {
        name for name, value in own.items() if value.startswith("/") and os.path.exists(value)
    }
    return own | {name: value for name, value in of_driver.items() if name not in names_file}


def _give(pipe: IO[bytes], work: str, given: Iterator[str | bytes]) -> None:
    """The binary reads all of this before it writes anything."""
    parts = ((b"t", it.encode()) if isinstance(it, str) else (b"f", it) for it in given)
    try:
        for kind, content in itertools.chain([(b"w", work.encode())], parts, [(b"e", b"")]):
            pipe.write(kind + struct.pack("<I", len(content)))
            pipe.write(content)
        pipe.flush()
    except BrokenPipeError:
        # It has ended, and its log says why.
        pass


def _take(pipe: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while len(prefix := pipe.read(_ADDRESS_AND_LENGTH.size)) == _ADDRESS_AND_LENGTH.size:
        address, length = _ADDRESS_AND_LENGTH.unpack(prefix)
        content = pipe.read(length)
        if len(content) == length:
            yield address, content
