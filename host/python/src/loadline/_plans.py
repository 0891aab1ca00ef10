"""The command lines that run a plan, and what becomes of their result. Spark's calls share them."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from loadline._command import Command
from loadline._options import LoadOptions, Path, RunOptions, flags
from loadline._results import Run, parse_run


def of_load(source: Path, target: str | None, options: Mapping[str, Any]) -> list[str]:
    if (target is None) == (options.get("tables") is None):
        raise TypeError("give either a target or `tables`")
    targets = [] if target is None else [target]
    return ["load", "--json", *flags(options, LoadOptions), "--", os.fspath(source), *targets]


def of_pipeline(pipeline: Path, options: Mapping[str, Any]) -> list[str]:
    return ["pipeline", "run", "--json", *flags(options, RunOptions), "--", os.fspath(pipeline)]


def of_entities(
    metadata: Path,
    entities: str | Sequence[str | int],
    slice: Path | None,
    processing_time: datetime | None,
    options: Mapping[str, Any],
) -> list[str]:
    words = ["entity", "run", "--json", *flags(options, RunOptions)]
    if slice is not None:
        words.append(f"--slice={os.fspath(slice)}")
    if processing_time is not None:
        words.append(f"--processing-time={processing_time.isoformat()}")
    names = [entities] if isinstance(entities, str) else map(str, entities)
    return [*words, "--", os.fspath(metadata), *names]


def run(command: Command) -> Run:
    succeeded, result = json_of(command)
    report = None if result is None else parse_run(result)
    if report is None or not succeeded:
        raise command.failure(report)
    return report


def json_of(command: Command) -> tuple[bool, Any]:
    """Whether a command has succeeded, and the JSON that it has printed, if any."""
    with tempfile.TemporaryFile() as stdout:
        succeeded = command.run(stdout)
        stdout.seek(0)
        lines = stdout.read().splitlines()
    # A plugin may have printed something before it.
    starts = [place for place, line in enumerate(lines) if line in (b"{", b"[", b"[]")]
    if not starts or lines[-1] not in (b"}", b"]", b"[]"):
        return succeeded, None
    return succeeded, json.loads(b"\n".join(lines[starts[-1] :]))
