"""Times first loads of a CSV file on a started Spark: on_spark.py FILE ROWS ROUNDS SCRATCH"""

import itertools
import os
import re
import resource
import shutil
import statistics
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

import loadline

file, rows, rounds, scratch = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
os.environ.update(
    SPARK_HOME=os.path.dirname(pyspark.__file__),
    SPARK_SCALA_VERSION="2.13",
    SPARK_LOCAL_IP="127.0.0.1",
    PYSPARK_PYTHON=sys.executable,
)
quiet = {
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
    "spark.log.level": "ERROR",
}
spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=quiet).getOrCreate()


def by_loadline(path: str, key: str | None = None) -> int:
    run = loadline.spark.load(spark, path, "t", cursor="updated_at", key=key, db=f"delta:{scratch}")
    return run.loads[0].rows_inserted


def by_spark(path: str) -> None:
    spark.read.csv(path, header=True, inferSchema=True).write.parquet(scratch)


def seconds(work: Callable[[str], int | None], path: str) -> float:
    shutil.rmtree(scratch, ignore_errors=True)
    os.sync()
    started = time.monotonic()
    count = work(path)
    elapsed = time.monotonic() - started
    assert path != file or (count or spark.read.parquet(scratch).count()) == rows
    return elapsed


def watch_binary() -> None:
    """The peak that `getrusage` gives for a child begins at its parent's size, so this reads its own."""
    while True:
        for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
            with suppress(OSError):
                status = Path(f"/proc/{child}/status").read_text()
                if peak := re.search(r"(?s)^Name:\sloadline\n.*VmHWM:\s*(\d+)", status):
                    binary_peaks.append(int(peak[1]))
        time.sleep(0.02)


def driver_memory() -> str:
    """The JVM's figure is its heap in use."""
    binary = max(binary_peaks) / 1e3
    python = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    runtime = spark._jvm.java.lang.Runtime.getRuntime()
    runtime.gc()
    heap = (runtime.totalMemory() - runtime.freeMemory()) / 1e6
    return f"binary {binary:.0f} MB, Python {python:.0f} MB, JVM {heap:.0f} MB"


sample = f"{scratch}-sample.csv"
with open(file) as whole, open(sample, "w") as part:
    part.writelines(itertools.islice(whole, 300_000))

binary_peaks: list[int] = []
threading.Thread(target=watch_binary, daemon=True).start()

WORKS: dict[str, Callable[[str], int | None]] = {
    "Loadline": by_loadline,
    "Loadline with a key": lambda path: by_loadline(path, "order_id"),
    "Spark": by_spark,
}
for name, work in WORKS.items():
    # This starts the executors' workers, and lets the JVM compile.
    seconds(work, sample)
    binary_peaks.clear()
    median = statistics.median(seconds(work, file) for _ in range(rounds))
    memory = "" if work is by_spark else driver_memory()
    print(f"| {rows:,} rows | {name} | {median:.2f} s | {memory} |", flush=True)
spark.stop()
