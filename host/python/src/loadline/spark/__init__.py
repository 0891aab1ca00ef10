"""Loads into Delta Lake on a Spark cluster.

    loadline.spark.load(spark, "/shared/orders", "orders", key="id", db="delta:/shared/lake")

Each call is that of `loadline` with a session before it, and leaves the same receipt. Executors read
and write the rows, and the driver makes one commit for each load. Every machine needs this package,
in one version.

`task_size` is about how many bytes each task reads. By default it is the source's size shared among
the cluster's cores, from 8 to 256 MiB.
"""

import os
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Unpack

from loadline import _plans
from loadline._command import Command
from loadline._options import LoadOptions, Path, RunOptions
from loadline._progress import Progress
from loadline._results import Run

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["load", "run", "run_entities"]


def load(
    spark: "SparkSession",
    source: Path,
    target: str | None = None,
    *,
    task_size: int | None = None,
    **options: Unpack[LoadOptions],
) -> Run:
    """As `loadline.load`. The source is a path or a URL that every executor can reach."""
    if not isinstance(source, str | os.PathLike):
        raise TypeError("executors read a path or a URL: write the rows as Parquet, and load that")
    return _drive(spark, _plans.of_load(source, target, options), task_size, options)


def run(
    spark: "SparkSession",
    pipeline: Path,
    *,
    task_size: int | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """As `loadline.run`. Its loads run on the cluster, and any SQL or export on the driver."""
    return _drive(spark, _plans.of_pipeline(pipeline, options), task_size, options)


def run_entities(
    spark: "SparkSession",
    metadata: Path,
    entities: str | Sequence[str | int] = (),
    *,
    slice: Path | None = None,
    processing_time: datetime | None = None,
    task_size: int | None = None,
    **options: Unpack[RunOptions],
) -> Run:
    """As `loadline.run_entities`."""
    arguments = _plans.of_entities(metadata, entities, slice, processing_time, options)
    return _drive(spark, arguments, task_size, options)


def _drive(
    spark: "SparkSession", arguments: list[str], task_size: int | None, options: RunOptions
) -> Run:
    # `import loadline` must work without PySpark.
    from loadline.spark._scheduler import Scheduler

    if task_size is not None and (not isinstance(task_size, int) or task_size < 1):
        raise ValueError("`task_size` must be a positive int, in bytes")
    progress = Progress(options.get("progress"))
    scheduler = Scheduler(spark, progress)
    return _plans.run(
        Command(
            arguments,
            progress,
            questions={"job": scheduler.run},
            notices={"release": scheduler.release},
            cluster={"slots": scheduler.slots, "task_bytes": task_size},
        )
    )
