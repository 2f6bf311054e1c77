import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsql.errors import FairSQLError
from fairsql.sources.text import column_types, text_file

pytestmark = pytest.mark.slow

HOSTILE = ["'", '"', ";", ",", "\n", "\r\n", "--", "*/", "\\", "$1", "{", "select", "名", "é", " x"]
WORDS = st.lists(st.sampled_from(HOSTILE), max_size=3).map(lambda parts: f"w{''.join(parts)}")
VALUES = [
    WORDS,
    st.integers(-(2**63), 2**63 - 1),
    st.floats(-1e14, 1e14).filter(lambda number: not 0 < abs(number) < 1e-290),
    st.dates(),
    st.datetimes(),
    st.booleans(),
    st.integers(0, 999).map("{:05}".format),
]
CELLS = ["1", "-2", "007", "1.5", "1.234", "1,5", "1,234", "NA", "?", "", " ", " 3", "a", "inf"]
CELLS += ["2020-01-02", "01/02/2020", "13/02/2020", "true", "9007199254740993", "1e3"]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=4))
    names = [f"{draw(WORDS)}{n}" for n in range(len(kinds))]
    rows = draw(st.lists(st.tuples(*(kind | st.none() for kind in kinds)), min_size=1, max_size=6))
    return ("id", *names), [(n, *row) for n, row in enumerate(rows)]


@settings(max_examples=60)
@given(tables(), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_any_table_comes_back_as_it_was_written(read, table, delimiter, end, quoted):
    names, rows = table
    quoting = csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL
    text = as_csv([names, *rows], delimiter=delimiter, lineterminator=end, quoting=quoting)
    people = read(text, decimal=".")
    assert (people.table.column_names, people.rows) == (names, rows)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), st.sampled_from(",;"))
def test_the_size_of_the_sample_decides_nothing(read, cells, delimiter):
    text = as_csv([("id", "x"), *enumerate(cells[:1] * 3 + cells)], delimiter=delimiter)

    def outcome():
        with suppress(FairSQLError):
            people = read(text)
            return people.types, people.rows

    seen_whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_file, "_HEAD_CHARACTERS", 0)
        patch.setattr(text_file, "_HEAD_LINES", 2)
        patch.setattr(column_types, "_SAMPLE_ROWS", 1)
        assert outcome() == seen_whole


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*HOSTILE, *CELLS, ",", "\n", "\n", "\r", "\0"]), max_size=25))
def test_any_text_gives_a_table_that_replays_or_an_error(read, parts):
    with suppress(FairSQLError):
        assert read("".join(parts)).rows
