"""Runs the binary's jobs as Spark's.

A task gets and gives pairs of a task's number and a frame of bytes, which Spark shuffles. Its report
goes through the same shuffle to one further partition. To collect that runs the tasks, and leaves
their frames in place for the next job.
"""

import functools
import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyspark import RDD, InheritableThread
from pyspark.accumulators import AddingAccumulatorParam
from pyspark.sql import SparkSession

from loadline._bundle import VERSION
from loadline._command import Refusal
from loadline._progress import Progress
from loadline.spark import _shipping
from loadline.spark._task import RETRY_MARK

Pair = tuple[int, Any]

_POLL_SECONDS = 0.1


class Scheduler:
    def __init__(self, spark: SparkSession, progress: Progress) -> None:
        if not hasattr(spark, "sparkContext"):
            raise TypeError("loadline.spark needs a classic SparkSession, and not Spark Connect's")
        self._context = spark.sparkContext
        self._progress = progress
        self._shuffles: dict[int, RDD[Pair]] = {}
        self._plugins: list[str] | None = None
        self.slots: int = self._context.defaultParallelism

    def run(self, job: dict[str, Any]) -> list[str]:
        """Gives the tasks' reports, or only one that has stopped the job."""
        if self._plugins is None:
            self._plugins = _shipping.plugins(self._context, job["libraries"])
        tally = _Tally(self._context)
        shipment = {
            "work": job["work"],
            "plugins": self._plugins,
            "folder": os.getcwd(),
            "environment": _shipping.environment(),
        }
        outputs = job["outputs"]
        task = _task(shipment, len(job["tasks"]), outputs, tally)
        sent = self._inputs(job).mapPartitionsWithIndex(task)
        if outputs == 0:
            return self._watch(job, tally, sent.values().collect)
        shuffled = self._shuffles[job["id"]] = sent.partitionBy(outputs + 1, int)
        reports = shuffled.values()
        return self._watch(job, tally, lambda: self._context.runJob(reports, list, [outputs]))

    def release(self, job: int) -> None:
        """Spark removes a shuffle's files once nothing refers to it."""
        self._shuffles.pop(job, None)

    def _inputs(self, job: dict[str, Any]) -> "RDD[Pair]":
        """Each task's partition has its own part of the work as text, and its frames as bytes."""
        count = len(job["tasks"])
        tasks = [(number, task) for number, task in enumerate(job["tasks"]) if task is not None]
        if not job["inputs"]:
            return self._context.parallelize(tasks, count)
        inputs = [self._context.parallelize(tasks, 1)]
        for shuffled in (self._shuffles[id] for id in job["inputs"]):
            if count == 1 and shuffled.getNumPartitions() != 2:
                shuffled = shuffled.flatMap(
                    lambda pair: [(0, pair[1])] if isinstance(pair[1], bytes) else []
                )
            inputs.append(shuffled)
        # What is partitioned so already is not shuffled again, by itself or in the union.
        alike = (rdd.partitionBy(count + 1, int) for rdd in inputs)
        return functools.reduce(RDD.union, alike).partitionBy(count + 1, int)

    def _watch(
        self, job: dict[str, Any], tally: "_Tally", collect: Callable[[], list[str]]
    ) -> list[str]:
        """The job runs on a thread of its own, so that this one can show its progress and cancel it."""
        group, description = f"loadline-{uuid.uuid4()}", job["description"]
        outcome: list[list[str] | Exception] = []

        def run() -> None:
            self._context.setJobGroup(group, f"Loadline, {description}", interruptOnCancel=True)
            try:
                outcome.append(collect())
            except Exception as error:  # noqa: BLE001
                outcome.append(error)

        thread = InheritableThread(run, daemon=True)
        thread.start()
        task_count = sum(task is not None for task in job["tasks"])
        try:
            while thread.is_alive() and not tally.stops.value:
                self._progress.show(description, tally.rows.value, tally.tasks.value / task_count)
                thread.join(_POLL_SECONDS)
        finally:
            # A job that has yet to be submitted would miss a single cancellation.
            while thread.is_alive():
                self._context.cancelJobGroup(group)
                thread.join(_POLL_SECONDS)
        if not isinstance(outcome[0], Exception):
            return outcome[0]
        if tally.stops.value:
            return [tally.stops.value.split("\n")[0]]
        raise _failure(outcome[0])


class _Tally:
    """What the tasks that have ended tell the driver while the others run. A task may count twice."""

    def __init__(self, context: Any) -> None:
        self.tasks = context.accumulator(0)
        self.rows = context.accumulator(0)
        #: Each report that says to stop, on a line of its own.
        self.stops = context.accumulator("", AddingAccumulatorParam(""))


def _task(
    shipment: dict[str, Any], count: int, outputs: int, tally: _Tally
) -> Callable[[int, Iterable[Pair]], Iterator[Pair]]:
    """The function names nothing of this package until it has checked the executor's version."""
    tasks, rows, stops, version = tally.tasks, tally.rows, tally.stops, VERSION

    def task(number: int, pairs: Iterable[Pair]) -> Iterator[Pair]:
        from importlib import metadata

        if number >= count:
            return
        own = next((it.version for it in metadata.distributions(name="loadline-data")), "none")
        sent: Iterable[Pair]
        if own == version:
            from loadline.spark._task import run

            sent = run(shipment, (value for _, value in pairs))
        else:
            error = {
                "kind": "configuration",
                "message": f"the driver has Loadline {version}, and an executor has {own}",
                "hint": "install the same wheel for the Python that every executor runs",
            }
            refusal = {"task": number, "rows": 0, "sent": 0, "received": 0, "stops": True}
            sent = [(-1, json.dumps(refusal | {"outcome": {"Err": {"Failed": error}}}))]
        for address, value in sent:
            if address < 0:
                report = json.loads(value)
                tasks.add(1)
                rows.add(report["rows"])
                stops.add(f"{value!s}\n" if report["stops"] else "")
            yield (outputs if address < 0 else address), value

    return task


def _failure(error: Exception) -> Refusal:
    """Spark's own message has several stack traces around the cause."""
    text = str(error)
    own = re.search(RETRY_MARK + r"(\{.*\})$", text, re.MULTILINE)
    if own:
        cause = json.loads(own[1])
        return Refusal(cause | {"message": f"a task has failed each time: {cause['message']}"})
    causes = re.findall(r"^(?:: )?[\w.]*(?:Error|Exception): (.*)$", text, re.MULTILINE)
    message = "; ".join(list(dict.fromkeys(causes))[:2]) or text[:500]
    return Refusal({"kind": "internal", "message": f"the Spark job has failed: {message}"})
