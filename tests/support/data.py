"""The public data sets that tests and benchmarks read in place. See docs/benchmarks.md."""

import os
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from fairsql import Source

FOLDERS = ("adult", "german", "heart", "joins", "mapping", "matching", "nhanes", "oulad")
ADULT_COLUMNS = [
    "age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation",
    "relationship", "race", "sex", "capital_gain", "capital_loss", "hours_per_week",
    "native_country", "income",
]  # fmt: skip
HEART_COLUMNS = [
    "age", "sex", "cp", "trestbps", "chol", "fbs", "restecg", "thalach", "exang", "oldpeak",
    "slope", "ca", "thal", "num",
]  # fmt: skip


def data_folder() -> Path:
    beside_checkout = Path(__file__).resolve().parents[3] / "shared" / "data"
    return Path(os.environ.get("FAIRSQL_DATA", beside_checkout))


def adult(files: tuple[str, ...] = ("adult.data", "adult.test")) -> pa.Table:
    """Adult as a clean table, read without fairsql so that it can check fairsql."""
    parts = []
    for file in files:
        lines = (data_folder() / "adult" / file).read_bytes().splitlines()
        rows = [line.replace(b", ", b",").rstrip(b".") for line in lines if b"," in line]
        parts.append(
            csv.read_csv(
                pa.BufferReader(b"\n".join(rows)),
                csv.ReadOptions(column_names=ADULT_COLUMNS),
                convert_options=csv.ConvertOptions(null_values=["?"], strings_can_be_null=True),
            )
        )
    return pa.concat_tables(parts).combine_chunks()


def heart_sources() -> dict[str, Source]:
    files = sorted((data_folder() / "heart").glob("processed.*.data"))
    return {file.name.split(".")[1]: Source(file, columns=HEART_COLUMNS) for file in files}
