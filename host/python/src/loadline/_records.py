"""Writes dicts as JSON lines. The `json` connector then finds types that hold every value."""

import json
import math
import secrets
from collections.abc import Iterable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any
from uuid import UUID

# `json` writes a Decimal only as a string or a float. It is marked, and then loses its quotes.
_MARK = secrets.token_hex(8)


def write(records: Iterable[object], path: Path) -> None:
    encode = json.JSONEncoder(default=_plain, ensure_ascii=False, separators=(",", ":")).encode
    with path.open("w", encoding="utf-8") as file:
        for number, record in enumerate(records, 1):
            if not isinstance(record, Mapping):
                raise TypeError(f"row {number} is a {type(record).__name__}, and no dict")
            try:
                line = encode(record)
            except TypeError as error:
                raise TypeError(f"row {number}: {error}") from None
            if "NaN" in line:
                line = encode(_without_nan(record))
            if _MARK in line:
                line = line.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "")
            file.write(line + "\n")


def _without_nan(value: Any) -> object:
    """pandas marks a missing value of any type so."""
    if isinstance(value, Mapping):
        return {key: _without_nan(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(it) for it in value]
    return None if isinstance(value, float | Decimal) and math.isnan(value) else value


def _plain(value: Any) -> object:
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{_MARK}{value:f}{_MARK}"
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    # NumPy would give a time as a bare count of nanoseconds.
    if hasattr(value, "tolist") and getattr(getattr(value, "dtype", None), "kind", "M") in "biufUO":
        return value.tolist()
    raise TypeError(
        f"a dict cannot carry a {type(value).__name__}: convert it, or load a DataFrame or an Arrow table"
    )
