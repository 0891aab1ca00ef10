"""Reads a DataFrame of pandas as Arrow, and refuses what Arrow would change without a word."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from numbers import Number
from typing import Any

import pyarrow as pa

_Path = tuple[object, ...]


def read(frame: Any, slice_rows: int) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    if frame.ndim == 1:
        frame = frame.to_frame()
    levels = [level for level in range(frame.index.nlevels) if _holds_data(frame, level)]
    frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
    schema = pa.schema(_field(name, column) for name, column in frame.items())

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(frame), slice_rows):
            rows = frame.iloc[start : start + slice_rows]
            yield from pa.Table.from_pandas(rows, schema, preserve_index=False).to_batches()

    return schema, batches()


def _holds_data(frame: Any, level: int) -> bool:
    """A level of the index does, unless it only numbers the rows or repeats a column."""
    index = frame.index.get_level_values(level)
    if index.name is None:
        return index.inferred_type not in ("integer", "empty")
    if index.name in frame.columns and not index.to_series(index=frame.index).equals(
        frame[index.name]
    ):
        raise TypeError(f"`{index.name}` names both the index and a column that differs from it")
    return index.name not in frame.columns


def _field(name: str, column: Any) -> pa.Field:
    try:
        field = pa.Schema.from_pandas(column.to_frame(name), preserve_index=False).field(0)
        if "pandas.period" in str(field.type):
            raise ValueError("convert its periods to timestamps")
        if column.dtype == object and not pa.types.is_string(field.type):
            kinds: dict[_Path, str] = {}
            for value in column.dropna():
                _require_one_kind(value, (), kinds)
    except (pa.ArrowException, OverflowError, ValueError) as error:
        raise TypeError(f"cannot load the column `{name}`: {error.args[0]}") from error
    return field


def _require_one_kind(value: Any, path: _Path, kinds: dict[_Path, str]) -> None:
    """Arrow gives later values the kind of the first, so that a 5 after a date is a day in 1970."""
    if isinstance(value, Mapping):
        for key, member in value.items():
            _require_one_kind(member, (*path, key), kinds)
    elif isinstance(value, list | tuple | set):
        for element in value:
            _require_one_kind(element, (*path, None), kinds)
    elif (kind := _kind(value)) and kinds.setdefault(path, kind) != kind:
        raise ValueError(f"it mixes {kinds[path]} and {kind}")


def _kind(value: Any) -> str | None:
    # Only a missing value differs from itself.
    if not isinstance(value, date | time | timedelta | Number) or value != value:  # noqa: PLR0124
        return None
    if getattr(value, "nanosecond", 0) or (isinstance(value, time) and value.tzinfo):
        raise ValueError(f"as an object, {value} would lose its nanoseconds or its zone")
    if isinstance(value, datetime):
        return "zoned times" if value.tzinfo else "local times"
    if isinstance(value, Number) and not isinstance(value, bool):
        return "numbers"
    return f"{type(value).__name__}s"
