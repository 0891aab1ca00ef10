"""Writes DataFrames to an Arrow file, a slice at a time."""

from collections.abc import Iterable, Iterator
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
    reader = pa.RecordBatchReader.from_stream(frame)
    return reader.schema.remove_metadata(), (it for batch in reader for it in _slices(batch))


def _slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    return (batch.slice(start, _SLICE_ROWS) for start in range(0, batch.num_rows, _SLICE_ROWS))


def _read_pandas(frame: Any) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """An index with a name holds data. One with none only numbers the rows."""
    if frame.ndim == 1:
        frame = frame.to_frame()
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    schema = pa.Schema.from_pandas(frame, preserve_index=False).remove_metadata()

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(frame), _SLICE_ROWS):
            rows = frame.iloc[start : start + _SLICE_ROWS]
            yield from pa.Table.from_pandas(rows, schema, preserve_index=False).to_batches()

    return schema, batches()


def _join(parts: list[tuple[Path, pa.Schema]], path: Path) -> None:
    """A cast that would change a value fails."""
    schema = pa.unify_schemas([own for _, own in parts], promote_options="permissive")
    for field in (field for _, own in parts for field in own):
        # Arrow would round these with no error.
        if pa.types.is_decimal(field.type) and pa.types.is_floating(schema.field(field.name).type):
            raise TypeError(f"`{field.name}` is a decimal in one frame and a float in another")
    schema = pa.schema(field.with_nullable(True) for field in schema)
    with pa.ipc.new_stream(str(path), schema) as writer:
        for part, own in parts:
            with pa.OSFile(str(part)) as file:
                for batch in pa.ipc.open_stream(file):
                    columns = [
                        batch[it.name].cast(it.type)
                        if it.name in own.names
                        else pa.nulls(len(batch), it.type)
                        for it in schema
                    ]
                    writer.write_batch(pa.record_batch(columns, schema=schema))
            part.unlink()
