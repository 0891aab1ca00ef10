# An unknown parameter is an error, and DuckDB downloads no extension unasked.
strict: true

engines:
  duckdb:
    mode: persistent
    path: loadline.duckdb

variables:
  output_dir: output

connectors:
  orders_file:
    type: csv
    params:
      path: data/orders.csv
