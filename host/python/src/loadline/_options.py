"""The keywords of each call, and the command line that they make."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, Literal, TypedDict

Path = str | os.PathLike[str]
Names = str | Sequence[str]
Bound = str | int | float | Decimal | date


class Options(TypedDict, total=False):
    """What every call takes. Each is the command line's flag of that name."""

    #: A DuckDB file, `:memory:`, `postgres://…`, `delta:PATH`, or a plugin's `NAME:…`.
    db: Path | None
    state: str | None
    profile: str | None
    vars: Mapping[str, object] | None
    plugin_dir: Path | Sequence[Path] | None
    lock_timeout: float | None
    memory_limit: str | None
    strict: bool


class RunOptions(Options, total=False):
    """What every call that loads takes."""

    full_refresh: bool
    dry_run: bool
    verify: bool
    repair: bool
    drop_slot: bool
    keep_going: bool
    only: Names | None
    jobs: int | None
    #: A backfill's range of the cursor. `to` is excluded.
    from_: Bound | None
    to: Bound | None
    #: Whether to show progress. By default it is shown in a terminal or a notebook.
    progress: bool | None


class SourceOptions(Options, total=False):
    """What says how to read a source."""

    #: The table of a database, or the sheet of a workbook.
    table: str | None
    #: The connector, if the source's name does not tell.
    type: str | None
    #: The connector's parameters and the load's settings, as in a pipeline's `PARAMS`.
    params: Mapping[str, object] | None
    progress: bool | None


class LoadOptions(RunOptions, SourceOptions, total=False):
    """What one load takes."""

    cursor: Names | None
    key: Names | None
    mode: Literal["replace", "append", "merge", "historic"] | None
    #: The source's name in the state. Two sources into one table need two names.
    name: str | None
    #: A pattern of a database's tables, in place of a target.
    tables: str | None
    cdc: bool


def flags(options: Mapping[str, Any], allowed: type) -> list[str]:
    """Each is one word, so that no value can pass for a flag."""
    unknown = options.keys() - allowed.__annotations__.keys()
    if unknown:
        hint = (
            "; a connector's parameters go in `params`"
            if "params" in allowed.__annotations__
            else ""
        )
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}{hint}")
    words = [f"--param={name}={_text(value)}" for name, value in _params(options).items()]
    for name, value in options.items():
        if name in ("cursor", "key", "params", "progress") or value is None or value is False:
            continue
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, list | tuple):
            words += [f"{flag}={_text(member)}" for member in value]
        else:
            words.append(f"{flag}={_text(value)}")
    return words


def _params(options: Mapping[str, Any]) -> dict[str, object]:
    """A cursor and a key go as lists, since a flag would cut a column's name at a comma."""
    params: dict[str, object] = {}
    if options.get("cursor"):
        params = {"sync_mode": "incremental", "cursor_field": _names(options["cursor"])}
        if options.get("cdc"):
            raise TypeError("`cdc` needs no `cursor`, since the log says what is new")
    if options.get("key"):
        params["primary_key"] = _names(options["key"])
    params |= options.get("params") or {}
    return {name: value for name, value in params.items() if value is not None}


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        value = dict(value)
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, default=_text)
    return str(value)
