"""Writes the Parquet samples that DuckDB cannot. Run it in this folder, with pyarrow 27."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq


def write(name, table, **options):
    pq.write_table(table, f"{name}.parquet", store_schema=False, write_statistics=False, **options)


write(
    "checksum",
    pa.table({"v": ["checked"]}),
    compression="none",
    use_dictionary=False,
    write_page_checksum=True,
)

digits = Decimal("1234567890123456789012345678901234567890.12")
write("wide_decimal", pa.table({"v": pa.array([digits], pa.decimal256(42, 2))}))

# Two rows, each a map with one key of 1 GiB.
row = pa.array([[("a" * 2**30, 1)]], pa.map_(pa.string(), pa.int32()))
write("large_map", pa.table({"m": pa.chunked_array([row, row])}), compression="brotli")
