import csv

import pytest

from fairsql import Source
from tests.support.data import ADULT_COLUMNS, adult, heart_sources


def test_adult_loads_as_it_is(loaded, data):
    tables = loaded(Source(data / "adult", columns=ADULT_COLUMNS))
    rows = [(*row[:-1], row[-1].rstrip(".")) for table in tables.values() for row in table.rows]
    assert rows == list(zip(*adult().to_pydict().values(), strict=True))


def test_heart_and_german_credit_need_only_their_names(loaded, data):
    sexes = [sex for table in loaded(heart_sources()).values() for sex in table["sex"]]
    assert (len(sexes), sexes.count(0)) == (920, 194)
    names = [f"a{n}" for n in range(1, 22)]
    german = loaded(Source(data / "german" / "german.data", columns=names))["german"]
    assert (len(german.rows), german["a9"].count("A92")) == (1000, 310)


@pytest.mark.slow
def test_every_csv_file_loads_with_no_options(loaded, data):
    for path in sorted(data.rglob("*.csv")):
        with path.open(newline="", encoding="utf-8-sig") as file:
            header, *lines = csv.reader(file)
        expected = [line for line in lines if any(line) and line != header]
        (table,) = loaded(path).values()
        footnotes = 2 * any("Notes under" in note for note in table.table.notes)
        assert len(table.rows) == len(expected) - footnotes, path
        assert table.table.reader is not None, path
