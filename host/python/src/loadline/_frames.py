"""Writes DataFrames to an Arrow file, a slice at a time."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from loadline import _pandas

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
        return _pandas.read(frame, _SLICE_ROWS)
    # Polars would give the addresses of its objects, and a type that Arrow lacks.
    schema = getattr(frame, "schema", None)
    for name, kind in schema.items() if isinstance(schema, Mapping) else ():
        if str(kind) in ("Object", "Int128", "UInt128"):
            raise TypeError(f"cannot load the column `{name}`: cast it from {kind}")
    reader = pa.RecordBatchReader.from_stream(frame)
    return reader.schema.remove_metadata(), (it for batch in reader for it in _slices(batch))


def _slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    return (batch.slice(start, _SLICE_ROWS) for start in range(0, batch.num_rows, _SLICE_ROWS))


def _join(parts: list[tuple[Path, pa.Schema]], path: Path) -> None:
    """A cast that would change a value fails."""
    try:
        schema = pa.unify_schemas([own for _, own in parts], promote_options="permissive")
    except pa.ArrowException as error:
        raise TypeError(f"the frames' types do not agree: {error}") from error
    for field in (field for _, own in parts for field in own):
        # Arrow would round these with no error, at any depth.
        if str(field.type).count("decimal") > str(schema.field(field.name).type).count("decimal"):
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
    try:
        return batch[field.name].cast(field.type)
    except pa.ArrowException as error:
        raise TypeError(f"cannot load the column `{field.name}`: {error}") from error
