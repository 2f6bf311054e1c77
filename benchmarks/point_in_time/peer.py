"""Featuretools' side of the benchmark: python peer.py FOLDER PART...

It runs in an environment of its own, so it imports nothing of fairsql. For each part it reads
PART.cutoffs.parquet and writes PART.peer.parquet. It prints the seconds that each stage took.
"""

import json
import sys
import time
import warnings
from pathlib import Path

warnings.simplefilter("ignore")

import featuretools as ft  # noqa: E402
import pandas as pd  # noqa: E402

PRIMITIVES = {"total": "sum", "mean": "mean", "largest": "max"}


def entity_set(folder: Path):
    tables = ft.EntitySet()
    customers, sales = (pd.read_parquet(folder / f"{n}.parquet") for n in ("customers", "sales"))
    tables.add_dataframe(customers, "customers", index="customer_id")
    # Given types spare it inferring them.
    types = {"customer_id": "Integer", "amount": "Double", "sold_at": "Datetime"}
    tables.add_dataframe(sales, "sales", index="sale_id", time_index="sold_at", logical_types=types)
    return tables.add_relationship("customers", "customer_id", "sales", "customer_id")


def features(tables) -> list:
    def of(column: str, primitive: str, name: str):
        source = tables["sales"].ww[column]
        primitive_class = ft.primitives.get_aggregation_primitives()[primitive]
        feature = ft.Feature(source, parent_dataframe_name="customers", primitive=primitive_class)
        return feature.rename(name)

    amounts = [of("amount", primitive, name) for name, primitive in PRIMITIVES.items()]
    return [of("sale_id", "count", "n"), *amounts]


def main(folder: Path, parts: list[str]) -> None:
    start = time.perf_counter()
    tables = entity_set(folder)
    wanted = features(tables)
    seconds = {"setup": time.perf_counter() - start}
    for part in parts:
        cutoffs = pd.read_parquet(folder / f"{part}.cutoffs.parquet")
        start = time.perf_counter()
        matrix = ft.calculate_feature_matrix(
            wanted, tables, cutoff_time=cutoffs, include_cutoff_time=False
        )
        seconds[part] = time.perf_counter() - start
        pd.DataFrame(matrix).to_parquet(folder / f"{part}.peer.parquet")
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
