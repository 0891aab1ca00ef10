"""What a call gives back. The fields are those of the command line's `--json`."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

Status = Literal["success", "skipped", "failed"]
T = TypeVar("T", bound=Any)


@dataclass(frozen=True, kw_only=True)
class _Counted:
    status: Status
    target: str
    #: Rows that passed the filter, including those that the target already held.
    rows_processed: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    #: Rows that could not be read.
    rows_rejected: int
    #: Rows left out because their cursor is NULL.
    rows_skipped: int
    duration_ms: int
    warnings: list[str]
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Watermark:
    """How far one cursor column had got, and has now."""

    column: str
    previous: str | None
    new: str | None


@dataclass(frozen=True, kw_only=True)
class Example:
    """One row that `verify` found wrong."""

    kind: Literal["missing", "different", "extra"]
    key: dict[str, str | None]
    columns: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What `verify` found."""

    missing: int
    different: int
    extra: int
    kept: int
    pending: int
    uncompared: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Load(_Counted):
    """What one load did."""

    source_name: str
    sync_mode: str
    mode: Literal["replace", "append", "merge", "historic"]
    incremental: bool
    #: The rows that were asked for, for people to read. `None` for all of them.
    filter: str | None
    previous_watermark: str | None
    new_watermark: str | None
    watermarks: list[Watermark]
    verify: Verification | None = None
    #: These four are set for a table of a set.
    table: str | None = None
    key: list[str] | None = None
    cursor: list[str] | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Step(_Counted):
    """What a step that is no load did."""

    type: str


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a run did."""

    status: Status
    dry_run: bool = False
    loads: list[Load] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    #: Set if it failed before any step began.
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class TargetStatus:
    """How the runs of one stream have gone."""

    pipeline: str
    source: str
    target: str
    last_status: Status
    last_success: datetime | None
    rows: int | None
    watermark: str | None
    error: str | None
    #: These two are set under change capture.
    slot: str | None = None
    retained_log_bytes: int | None = None


class LoadError(Exception):
    """Loadline has failed. `run` tells what each step did before that."""

    def __init__(self, message: str, run: Run | None = None) -> None:
        super().__init__(message)
        self.run = run or Run(status="failed", error=message)


def parse_run(json: dict[str, Any]) -> Run:
    loads = [_parse_load(load) for load in json.get("loads", [])]
    steps = [_build(Step, step) for step in json.get("steps", [])]
    return _build(Run, json, loads=loads, steps=steps)


def parse_status(json: dict[str, Any]) -> TargetStatus:
    time = json["last_success"]
    return _build(TargetStatus, json, last_success=time and datetime.fromisoformat(time))


def _parse_load(json: dict[str, Any]) -> Load:
    found = json.get("verify")
    if found is not None:
        examples = [_build(Example, example) for example in found.get("examples", [])]
        found = _build(Verification, found, examples=examples)
    watermarks = [_build(Watermark, watermark) for watermark in json["watermarks"]]
    return _build(Load, json, watermarks=watermarks, verify=found)


def _build(kind: type[T], json: dict[str, Any], **parsed: Any) -> T:
    known = {it.name: json[it.name] for it in fields(kind) if it.name in json}
    built: T = kind(**known | parsed)
    return built
