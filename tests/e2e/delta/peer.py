"""Reads and writes Delta tables with other tools, for the tests to compare Loadline with."""

import json
import shutil
import struct
import time
import uuid
import zlib
from pathlib import Path
from typing import Any

import duckdb
import pyarrow
from deltalake import DeltaTable, QueryBuilder, write_deltalake

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def rows(query: str) -> Any:
    return duckdb.sql(query).to_arrow_table()


def write(path: str, query: str, mode: str = "append", **options: Any) -> None:
    write_deltalake(path, rows(query), mode=mode, **options)


def merge(path: str, query: str) -> None:
    merger = DeltaTable(path).merge(rows(query), "s.id = t.id", source_alias="s", target_alias="t")
    merger.when_matched_update_all().when_not_matched_insert_all().execute()


def vacuum(path: str) -> None:
    """Removes all that the table's latest version does not name."""
    DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)


def read(path: str, condition: str = "true") -> Any:
    found = QueryBuilder().register("t", DeltaTable(path))
    return pyarrow.table(found.execute(f"SELECT * FROM t WHERE {condition}").read_all())


def assert_same(path: str, expected: str, *conditions: str) -> None:
    """Both readers must find the rows of a Parquet file, and those that pass each condition."""
    import polars

    for condition in ("true", *conditions):
        wanted = f"FROM '{expected}' WHERE {condition}"
        assert len(rows(wanted)) > 0, condition
        in_polars = polars.scan_delta(path).filter(polars.sql_expr(condition)).collect()
        for found in (read(path, condition), in_polars.to_arrow()):
            duckdb.register("found", found)
            names = ", ".join(f'"{name}"' for name in rows(wanted).column_names)
            own = f"SELECT {names} FROM found"
            apart = f"({own} EXCEPT ALL {wanted}) UNION ALL ({wanted} EXCEPT ALL {own})"
            assert len(rows(apart)) == 0, f"{condition}: {rows(apart)}"


def drop_old_log(path: str) -> None:
    """Leaves the log nothing from before its last checkpoint."""
    log = Path(path, "_delta_log")
    version = json.loads((log / "_last_checkpoint").read_text())["version"]
    for entry in log.glob("0*"):
        if int(entry.name[:20]) < version:
            entry.unlink()


def commit(path: str, *actions: dict[str, Any]) -> None:
    entry = Path(path, "_delta_log", f"{DeltaTable(path).version() + 1:020}.json")
    entry.write_text("".join(json.dumps(action) + "\n" for action in actions))


def first_action(path: str, kind: str) -> Any:
    lines = Path(path, "_delta_log", f"{0:020}.json").read_text().splitlines()
    return next(action[kind] for action in map(json.loads, lines) if kind in action)


def z85(data: bytes) -> str:
    padded = data + bytes(-len(data) % 4)
    words = struct.unpack(f">{len(padded) // 4}I", padded)
    return "".join(Z85[word // 85**place % 85] for word in words for place in range(4, -1, -1))


def delete_by_vector(path: str, numbers: list[int], is_inline: bool) -> None:
    """Deletes rows of the table's first file. `deltalake` reads such vectors, and writes none."""
    # Delta's magic number, and a 64-bit roaring bitmap with one array container.
    head = struct.pack("<IQIIIHHI", 1681511377, 1, 0, 12346, 1, 0, len(numbers) - 1, 16)
    bitmap = head + struct.pack(f"<{len(numbers)}H", *numbers)
    vector: dict[str, Any] = {"sizeInBytes": len(bitmap), "cardinality": len(numbers)}
    if is_inline:
        vector |= {"storageType": "i", "pathOrInlineDv": z85(bitmap)}
    else:
        name = uuid.uuid4()
        size, checksum = struct.pack(">I", len(bitmap)), struct.pack(">I", zlib.crc32(bitmap))
        Path(path, f"deletion_vector_{name}.bin").write_bytes(b"\1" + size + bitmap + checksum)
        vector |= {"storageType": "u", "pathOrInlineDv": z85(name.bytes), "offset": 1}
    add = first_action(path, "add")
    remove = {"path": add["path"], "dataChange": True, "deletionTimestamp": int(time.time() * 1e3)}
    operation = {"commitInfo": {"operation": "DELETE"}}
    commit(path, operation, {"remove": remove}, {"add": add | {"deletionVector": vector}})


def execute(lake: str, sql: str) -> None:
    """Runs statements on copies of a lake's tables, and then does to each what they did to it."""
    tables = [log.parent.relative_to(lake).parts for log in Path(lake).glob("**/_delta_log")]
    before = {".".join(it): read(str(Path(lake, *it))) for it in tables if "_loadline" not in it}
    for name, stored in before.items():
        if "." in name:
            duckdb.execute(f"CREATE SCHEMA IF NOT EXISTS {name.partition('.')[0]}")
        duckdb.from_arrow(stored).create(name)
        duckdb.execute(f"COMMENT ON TABLE {name} IS 'stored'")
    duckdb.execute(sql)
    named = "concat_ws('.', nullif(schema_name, 'main'), table_name)"
    comments = dict(duckdb.sql(f"SELECT {named}, comment FROM duckdb_tables()").fetchall())
    for name in before.keys() | comments.keys():
        folder = Path(lake, *name.split("."))
        if name in before and not comments.get(name):
            # The folder `_loadline` stays, as a database's receipts do when a table is dropped.
            shutil.rmtree(folder / "_delta_log")
        elif name in before:
            if rows(f"FROM {name}").to_pylist() == before[name].to_pylist():
                continue
            DeltaTable(folder).delete()
        if name in comments:
            write(str(folder), f"FROM {name}")
