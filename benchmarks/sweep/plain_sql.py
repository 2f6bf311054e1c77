"""Run statements over a view of each file in a folder, and print the seconds that they took.

python -m benchmarks.sweep.plain_sql FOLDER OUT.parquet STATEMENT...
"""

import sys
import time
from pathlib import Path

import duckdb
from pyarrow import parquet

if __name__ == "__main__":
    folder, out, *statements = sys.argv[1:]
    start = time.perf_counter()
    with duckdb.connect() as connection:
        for file in sorted(Path(folder).iterdir()):
            if any(file.stem in statement for statement in statements):
                connection.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")
        for statement in statements:
            if (query := connection.sql(statement)) is not None:
                rows = query.to_arrow_table()
    print(time.perf_counter() - start)
    parquet.write_table(rows.rename_columns(list(map(str, range(rows.num_columns)))), out)
