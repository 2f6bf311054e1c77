"""The sweep's plain SQL does the job that it is timed against."""

import duckdb
import pytest

import fairsql
from benchmarks.sweep.businesses import BUSINESSES


@pytest.mark.slow
@pytest.mark.parametrize("business", BUSINESSES.values(), ids=BUSINESSES)
def test_integrate_gives_the_rows_of_the_handwritten_query(business, tmp_path):
    business.write(2_000, tmp_path)
    found = fairsql.integrate(tmp_path / "tables", business.target, **business.options).to_arrow()
    with duckdb.connect() as plain:
        for file in (tmp_path / "tables").iterdir():
            plain.execute(f"CREATE VIEW {file.stem} AS FROM '{file}'")
        names = ", ".join(business.target)
        rows = plain.from_arrow(found).select(names).order("ALL").fetchall()
        expected = plain.sql(f"SELECT {names} FROM ({business.sql()}) ORDER BY ALL").fetchall()
    assert len(rows) == len(expected) == 2_000
    assert rounded(rows) == rounded(expected)


def rounded(rows):
    return [[round(x, 6) if isinstance(x, float) else x for x in row] for row in rows]
