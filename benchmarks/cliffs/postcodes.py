"""Merging a postcode that gives the group away, against a tenth of the rows and postcodes."""

from collections.abc import Iterator
from pathlib import Path

from pyarrow import parquet

from benchmarks.cliffs.apart import apart, row


def ours(path: str) -> int:
    import fairsql

    target = ["postcode", "age", "group", "hired"]
    result = fairsql.wrangle(path, target, sensitive="group", label="hired", model_check=False)
    assert result.fair
    assert result.to_arrow()["postcode"].null_count == 0
    return result.sql.count("WHEN")


def measure(folder: Path, quick: bool) -> Iterator[str]:
    from tests.support.people import postcodes

    rows, spent = 100_000 if quick else 1_000_000, []
    for size in (rows, rows // 10):
        parquet.write_table(postcodes(size, size // 20), folder / "people.parquet")
        spent.append(apart(ours, folder / "people.parquet", imports=["fairsql.verbs.wrangle"]))
    job = f"Merging {rows // 20:,} postcodes of {rows:,} rows, with {spent[0].answer} `WHEN`s"
    yield row(job, spent[0], "A tenth of both", spent[1])
