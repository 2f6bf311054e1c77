"""What a job on Spark costs the driver as the rows grow: python -m benchmarks.spark [--quick]"""

import argparse
import tempfile
import time
from pathlib import Path

from pyspark.sql import SparkSession

import fairsql
from tests.support.local_spark import loopback_session, traffic

TARGET = ["age", "relationship", "savings", "sex", "income"]
GOALS = {"sensitive": "sex", "label": "income", "shares": "equal"}
_PARTITIONS = 4


def census(spark: SparkSession, rows: int) -> dict:
    """Two tables to merge, with a third women, one proxy, and one value for nearly every row."""
    ids = spark.range(rows, numPartitions=_PARTITIONS)
    woman = "pmod(hash(id, 1), 3) = 0"
    people = ids.selectExpr(
        "id AS person_id",
        f"IF({woman}, 'Female', 'Male') AS sex",
        "18 + pmod(hash(id, 2), 60) AS age",
        f"IF(pmod(hash(id, 3), 2) = 0, 'Single', IF({woman}, 'Wife', 'Husband')) AS relationship",
    )
    accounts = ids.selectExpr(
        "id AS person_id",
        "pmod(hash(id, 4), 1000000000) / 100 AS savings",
        "IF(pmod(hash(id, 5), 4) = 0, 'high', 'low') AS income",
    )
    return {"people": people, "accounts": accounts}


def measure(spark: SparkSession, rows: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        places = {name: f"{folder}/{name}" for name in ("people", "accounts")}
        for name, frame in census(spark, rows).items():
            frame.coalesce(1).write.parquet(places[name])
        files = {name: next(Path(place).glob("*.parquet")) for name, place in places.items()}
        frames = {n: spark.read.parquet(p).repartition(_PARTITIONS) for n, p in places.items()}
        started = time.perf_counter()
        local = fairsql.wrangle(files, TARGET, **GOALS).to_dict()
        between = time.perf_counter()
        with traffic(spark) as sent:
            summary = fairsql.wrangle(frames, TARGET, **GOALS).to_dict()
        ratio = (time.perf_counter() - between) / (between - started)
    same = all(summary[key] == local[key] for key in ("best", "interventions"))
    cells = [f"{rows:,}", summary["plans_evaluated"], sent.jobs, f"{sent.driver_bytes / 1e6:.2f}"]
    return "| " + " | ".join(map(str, [*cells, "yes" if same else "NO", f"{ratio:.0f}x"])) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="150,000 and 450,000 rows")
    sizes = (150_000, 450_000) if parser.parse_args().quick else (1_000_000, 10_000_000)
    spark = loopback_session(memory="6g")
    try:
        print(
            "| Rows | Plans | Spark jobs | MB to the driver | DuckDB's answer | Time to DuckDB's |"
        )
        print("|---:|---:|---:|---:|---|---:|")
        for rows in sizes:
            print(measure(spark, rows), flush=True)
    finally:
        spark.stop()


if __name__ == "__main__":
    main()
