"""The calls that load, on this machine."""

import os
import pathlib
import tempfile
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Unpack

from loadline import _plans
from loadline._command import Command
from loadline._options import LoadOptions, Path, RunOptions
from loadline._progress import Progress
from loadline._results import Run
from loadline._source import Data, Source


def load(
    source: Path | Data | Callable[[Any], Data],
    target: str | None = None,
    **options: Unpack[LoadOptions],
) -> Run:
    """Loads one source into the table `target`, as `loadline load` does.

    The source is one of:

    - a path or a URL;
    - a DataFrame of pandas or Polars, or anything else with `__arrow_c_stream__`;
    - an iterable of dicts, of lists of dicts, or of DataFrames;
    - a function that returns one of those two. It is given the least value of the cursor that the
      load wants, or `None` if it wants every row. It must give the rows at that value too, and
      those with no cursor. One load may call it several times.

    Raises `LoadError` if the load fails. An exception of the source's own is raised as it was.
    Either way, nothing is committed.
    """
    progress = Progress(options.get("progress"))
    if isinstance(source, str | os.PathLike):
        return _plans.run(Command(_plans.of_load(source, target, options), progress))

    for name in ("type", "table", "tables"):
        if options.get(name) is not None:
            raise TypeError(f"`{name}` is for a path or a URL")
    name = options.get("name") or "python"
    params = {**(options.get("params") or {}), "stream_name": name}
    arguments = _plans.of_load("-", target, {**options, "type": "python", "params": params})
    with tempfile.TemporaryDirectory(prefix="loadline-") as folder:
        rows = Source(source, pathlib.Path(folder)).rows
        return _plans.run(Command(arguments, progress, questions={"rows": rows}))


def run(pipeline: Path, **options: Unpack[RunOptions]) -> Run:
    """Runs a `.sf` file, or the pipeline of that name in `pipelines/`.

    Raises `LoadError` if a step fails. Its `run` tells what the earlier steps have committed.
    """
    arguments = _plans.of_pipeline(pipeline, options)
    return _plans.run(Command(arguments, Progress(options.get("progress"))))


def run_entities(
    metadata: Path,
    entities: str | Sequence[str | int] = (),
    *,
    slice: Path | None = None,
    processing_time: datetime | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """Loads the entities of these ids or names, or all that are enabled, as `loadline entity run` does."""
    arguments = _plans.of_entities(metadata, entities, slice, processing_time, options)
    return _plans.run(Command(arguments, Progress(options.get("progress"))))
