"""A program's own rows as a source. They wait in a temporary file, so that a load can read them again."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

from loadline import _records


class Frame(Protocol):
    """A DataFrame of pandas or Polars, an Arrow table, or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Record = Mapping[str, Any]
Data = Frame | Iterable[Record] | Iterable[list[Any]] | Iterable[Frame]

_PARSERS: dict[str, Callable[[str], object]] = {
    "BOOLEAN": lambda text: text == "true",
    "DATE": date.fromisoformat,
    "DECIMAL": lambda text: _float_at_most(text) if "." in text else int(text),
    "DOUBLE": float,
    "TIME": time.fromisoformat,
    "TIMESTAMP": datetime.fromisoformat,
    "TIMESTAMPTZ": datetime.fromisoformat,
}


class Source:
    def __init__(self, data: Data | Callable[[Any], Data], folder: Path) -> None:
        self._folder = folder
        self._calls = itertools.count(1)
        self._function = data if callable(data) and not _is_frame(data) else None
        # These are written before the database is opened, so their generator may query it.
        self._whole = None if self._function else self._write(data) | {"is_whole": True}

    def rows(self, since: Mapping[str, str] | None) -> dict[str, object] | None:
        """Answers the binary, which asks for the rows from a value of the cursor on."""
        if self._function is None:
            return self._whole
        return self._write(self._function(since and _value(since))) | {"is_whole": False}

    def _write(self, data: Any) -> dict[str, object]:
        # A frame that was made of no records has no columns, and is as good as none.
        items = (it for it in _items(data) if getattr(it, "shape", None) != (0, 0))
        first = list(itertools.islice(items, 1))
        if not first:
            return {"path": None, "is_arrow": False}
        is_arrow = _is_frame(first[0])
        path = self._folder / f"rows-{next(self._calls)}.{'arrows' if is_arrow else 'jsonl'}"
        if is_arrow:
            # pyarrow is slow to import, and an executor need not have it.
            from loadline import _frames

            _frames.write(map(_require_frame, itertools.chain(first, items)), path)
        else:
            _records.write(itertools.chain(first, items), path)
        return {"path": str(path), "is_arrow": is_arrow}


def _items(data: Any) -> Iterator[Any]:
    """The frames or the dicts. A list among them is a page."""
    if _is_frame(data):
        yield data
    elif hasattr(data, "collect_batches"):
        yield from data.collect_batches()
    elif isinstance(data, Mapping | str | bytes) or not isinstance(data, Iterable):
        kind = type(data).__name__
        raise TypeError(f"cannot load a {kind}: give a DataFrame, or an iterable of dicts")
    else:
        for item in data:
            yield from item if isinstance(item, list) else [item]


def _is_frame(data: object) -> bool:
    return hasattr(type(data), "__arrow_c_stream__")


def _require_frame(item: object) -> object:
    if not _is_frame(item):
        raise TypeError(f"a {type(item).__name__} follows a DataFrame: give only one kind")
    return item


def _value(spelled: Mapping[str, str]) -> object:
    """Python drops a time's nanoseconds, which can only ask for more rows."""
    return _PARSERS.get(spelled["type"].split("(")[0], str)(spelled["value"])


def _float_at_most(text: str) -> float:
    """The rows may hold floats or Decimals, and 0.1 is a little more in one than in the other."""
    nearest = float(text)
    return nearest if nearest <= Decimal(text) else math.nextafter(nearest, -math.inf)
