"""The calls that give rows or facts, and load nothing."""

import mmap
import os
import tempfile
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any, Unpack

from loadline import _plans
from loadline._command import Command
from loadline._options import Options, Path, SourceOptions, flags
from loadline._progress import Progress
from loadline._results import TargetStatus, parse_status

if TYPE_CHECKING:
    import pyarrow


class Rows:
    """Rows for anything that takes Arrow: `polars.DataFrame(rows)`, `pyarrow.table(rows)`, or DuckDB.

    They lie in a temporary file that goes with this object. So they may be larger than memory, can be
    read several times, and keep no database locked.
    """

    def __init__(self, file: IO[bytes]) -> None:
        # A statement that only registers a table prints nothing.
        is_empty = os.fstat(file.fileno()).st_size == 0
        self._bytes = None if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def batches(self) -> "pyarrow.RecordBatchReader":
        """Reads them from the start, a batch at a time."""
        import pyarrow

        if self._bytes is None:
            return pyarrow.RecordBatchReader.from_batches(pyarrow.schema([]), [])
        return pyarrow.ipc.open_stream(pyarrow.py_buffer(self._bytes))

    def to_arrow(self) -> "pyarrow.Table":
        """All of them as one table. Its `to_pandas()` makes a DataFrame."""
        return self.batches().read_all()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Gives each row as a dict."""
        names = self.batches().schema.names
        if len(set(names)) < len(names):
            raise ValueError("a dict cannot hold two columns of one name: rename one with AS")
        return (row for batch in self.batches() for row in batch.to_pylist())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.batches().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        count = sum(batch.num_rows for batch in self.batches())
        return f"<loadline.Rows: {count:,} of ({', '.join(self.batches().schema.names)})>"


def query(sql: str, **options: Unpack[Options]) -> Rows:
    """Runs SQL, as DuckDB speaks it, on the destination. It has ended when this returns."""
    command = Command(["query", "--format=arrow", *flags(options, Options), "--", sql])
    with tempfile.TemporaryFile() as stdout:
        if not command.run(stdout):
            raise command.failure()
        return Rows(stdout)


def read(source: Path, **options: Unpack[SourceOptions]) -> Rows:
    """Reads a whole source, with the types that a load would give it. It keeps no state."""
    flags(options, SourceOptions)
    if options.get("db") is not None or options.get("state") is not None:
        raise TypeError("`read` has no destination: see `query` and `load`")
    with tempfile.TemporaryDirectory(prefix="loadline-") as folder:
        scratch: Options = {"db": os.path.join(folder, "read.duckdb"), "state": "destination"}
        arguments = _plans.of_load(source, "rows", {**options, **scratch, "mode": "replace"})
        _plans.run(Command(arguments, Progress(options.get("progress"))))
        scratch |= {"profile": options.get("profile"), "vars": options.get("vars")}
        return query("FROM rows", **scratch)


def status(
    *,
    pipeline: str | None = None,
    source: str | None = None,
    target: str | None = None,
    **options: Unpack[Options],
) -> list[TargetStatus]:
    """How each stream's runs have gone. One that has failed raises nothing here."""
    chosen = {"pipeline": pipeline, "source": source, "target": target}
    selector = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
    command = Command(["status", "--json", *selector, *flags(options, Options)])
    _, result = _plans.json_of(command)
    if not isinstance(result, list):
        raise command.failure()
    return [parse_status(stream) for stream in result]
