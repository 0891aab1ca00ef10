"""Writes DataFrames to an Arrow file, a slice at a time."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

_SLICE_ROWS = 1 << 16


def write(frames: Iterable[Any], path: Path) -> None:
    """Frames may differ in their columns and types, as the chunks of one large file do."""
    parts: list[tuple[Path, pa.Schema]] = []
    writer = None
    try:
        for frame in frames:
            schema, batches = _read(frame)
            if writer is None or not schema.equals(parts[-1][1]):
                if writer is not None:
                    writer.close()
                parts.append((path.with_suffix(f".{len(parts)}"), schema))
                writer = pa.ipc.new_stream(str(parts[-1][0]), schema)
            for batch in batches:
                writer.write_batch(batch)
    finally:
        if writer is not None:
            writer.close()
    if len(parts) == 1:
        parts[0][0].rename(path)
    else:
        _join(parts, path)


def _read(frame: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    if hasattr(frame, "iloc"):
        return _read_pandas(frame)
    # Polars would give the addresses of its objects, and a type that Arrow lacks.
    schema = getattr(frame, "schema", None)
    for name, kind in schema.items() if isinstance(schema, Mapping) else ():
        if str(kind) in ("Object", "Int128", "UInt128"):
            raise TypeError(f"cannot load the column `{name}`: cast it from {kind}")
    reader = pa.RecordBatchReader.from_stream(frame)
    return reader.schema.remove_metadata(), (it for batch in reader for it in _slices(batch))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(f"cannot load the column `{name}`: {error.args[0]}") from error


def _slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    return (batch.slice(start, _SLICE_ROWS) for start in range(0, batch.num_rows, _SLICE_ROWS))


def _read_pandas(frame: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """An index holds data, unless it has no name and only numbers the rows."""
    if frame.ndim == 1:
        frame = frame.to_frame()
    levels = [
        level
        for level, name in enumerate(frame.index.names)
        if (
            frame.index.get_level_values(level).dtype.kind not in "iu" and len(frame)
            if name is None
            else name not in frame.columns
        )
    ]
    frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
    schema = pa.schema(_field(name, column) for name, column in frame.items())

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(frame), _SLICE_ROWS):
            rows = frame.iloc[start : start + _SLICE_ROWS]
            yield from pa.Table.from_pandas(rows, schema, preserve_index=False).to_batches()

    return schema, batches()


def _field(name: str, column: Any) -> pa.Field:
    """Refuses what Arrow would store as a bare number, or cut to the kind of its first value."""
    if str(column.dtype).startswith("period"):
        raise TypeError(f"cannot load the column `{name}`: convert its periods to timestamps")
    if column.dtype == object:
        days = (it for it in column.dropna() if isinstance(it, date))
        if len({isinstance(it, datetime) and (it.tzinfo is None,) for it in days}) > 1:
            raise TypeError(f"the column `{name}` mixes dates, local times or zoned times")
    with _blaming(name):
        return pa.Schema.from_pandas(column.to_frame(name), preserve_index=False).field(0)


def _join(parts: list[tuple[Path, pa.Schema]], path: Path) -> None:
    """A cast that would change a value fails."""
    try:
        schema = pa.unify_schemas([own for _, own in parts], promote_options="permissive")
    except pa.ArrowException as error:
        raise TypeError(f"the frames' types do not agree: {error}") from error
    for field in (field for _, own in parts for field in own):
        # Arrow would round these with no error.
        if pa.types.is_decimal(field.type) and pa.types.is_floating(schema.field(field.name).type):
            raise TypeError(f"`{field.name}` is a decimal in one frame and a float in another")
    schema = pa.schema(field.with_nullable(True) for field in schema)
    with pa.ipc.new_stream(str(path), schema) as writer:
        for part, _ in parts:
            with pa.OSFile(str(part)) as file:
                for batch in pa.ipc.open_stream(file):
                    columns = [_fitted(batch, field) for field in schema]
                    writer.write_batch(pa.record_batch(columns, schema=schema))
            part.unlink()


def _fitted(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
    if field.name not in batch.schema.names:
        return pa.nulls(len(batch), field.type)
    with _blaming(field.name):
        return batch[field.name].cast(field.type)
