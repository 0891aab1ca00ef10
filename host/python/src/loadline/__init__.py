"""Loadline moves only what is new, and never loses or doubles a row.

    import loadline

    run = loadline.load("orders.csv", "orders", cursor="updated_at", key="order_id")
    print(run.loads[0].rows_inserted)

Each call runs the `loadline` binary that comes with this package. DuckDB is never linked into the
interpreter, where a second copy beside `import duckdb` could lose commits.
"""

from loadline import spark
from loadline._bundle import VERSION as __version__
from loadline._loading import load, run, run_entities
from loadline._options import LoadOptions, Options, RunOptions, SourceOptions
from loadline._reading import Rows, query, read, status
from loadline._results import (
    Example,
    Load,
    LoadError,
    Run,
    Step,
    TargetStatus,
    Verification,
    Watermark,
)

__all__ = [
    "Example",
    "Load",
    "LoadError",
    "LoadOptions",
    "Options",
    "Rows",
    "Run",
    "RunOptions",
    "SourceOptions",
    "Step",
    "TargetStatus",
    "Verification",
    "Watermark",
    "__version__",
    "load",
    "query",
    "read",
    "run",
    "run_entities",
    "spark",
    "status",
]
