from datetime import date, datetime

import pytest

from fairsql import Source
from fairsql.errors import OptionError, SourceError

LONG = 5000  # More rows than the head of a file holds.


def column(read, values, delimiter=",", **options):
    lines = [f'{n}{delimiter}"{value}"\n' for n, value in enumerate(values)]
    return read(f"id{delimiter}x\n" + "".join(lines), **options)


@pytest.mark.parametrize(
    "values",
    [
        ["00123", "45"],
        ["+4412345", "+4498765"],
        ["9223372036854775808", "1"],
        ["9007199254740993", "1.5"],
        ["0.12345678901234567890123", "1.5"],
        ["12E345", "7"],
        ["1e400", "7"],
        ["1_000", "0x1f", "7"],
        ["F", "T"],
        ["yes", "no"],
        ["NA", "US"],
        ["NA", "NA"],
        ["None", "-", "Mild"],
        ["INF", "INF"],
        ["192.168.100.200", "172.160.100.100"],
        ["2021-02-30", "2021-02-03"],
        ["01/02/20", "03/04/45"],
        ["2020-01-01 00:00:00.123456789", "2020-01-01 00:00:01"],
        ["$1.50", "(2.5)", "3-"],
        ["<5", "7", "NA"],
    ],
    ids=" ".join,
)
def test_text_that_a_cast_would_change_is_kept(read, values):
    assert column(read, values)["x"] == values


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["9007199254740993", "-9223372036854775808"], [2**53 + 1, -(2**63)]),
        ([".7", "1e-3", "2", "-inf"], [0.7, 0.001, 2.0, float("-inf")]),
        (["1", "NA", "n/a", "-", "?", "", " ", "#DIV/0!"], [1, *[None] * 7]),
        (["a", "?", " b ", "\xa0c"], ["a", None, "b", "c"]),
        (["", ""], [None, None]),
        (["1,275", "825"], [1275, 825]),
        (["1,234.5", "1,000,000"], [1234.5, 1e6]),
        (["1.234", "2"], [1.234, 2.0]),
        (["1.234,5", "2,25"], [1234.5, 2.25]),
        (["1\xa0234,5", "7"], [1234.5, 7.0]),
        (["\N{MINUS SIGN}5", "7"], [-5, 7]),
        (["TRUE", "false"], [True, False]),
        (["2020-01-31", "NaT"], [date(2020, 1, 31), None]),
        (["01/02/2020", "31/01/2020"], [date(2020, 2, 1), date(2020, 1, 31)]),
        (["1/2/2020", "1/31/2020"], [date(2020, 1, 2), date(2020, 1, 31)]),
        (["01.02.2020"], [date(2020, 2, 1)]),
        (["2020/01/02"], [date(2020, 1, 2)]),
        (["2 Jan 2020", "3 MAY 2020"], [date(2020, 1, 2), date(2020, 5, 3)]),
        (["1/31/2020 1:05 PM"], [datetime(2020, 1, 31, 13, 5)]),
        (["2020-01-02T03:04", "2020-01-03"], [datetime(2020, 1, 2, 3, 4), datetime(2020, 1, 3)]),
        (["2020-01-02T05:30:00+05:30", "2020-01-02 00:00:00Z"], [datetime(2020, 1, 2)] * 2),
    ],
    ids=lambda values: str(values[0]),
)
def test_spellings_become_values(read, values, expected):
    assert list(map(repr, column(read, values)["x"])) == list(map(repr, expected))


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "1.6", [1.0, 1.6]),
        ("1", "00123", ["1", "00123"]),
        ("1", "1e3", [1, 1000]),
        ("1", "1e-3", [1.0, 0.001]),
        ("1", "NA", [1, None]),
        ("1", "many", ["1", "many"]),
        ("1.5", "9007199254740993", ["1.5", "9007199254740993"]),
        ("a", "?", ["a", None]),
        ("a", " b ", ["a", "b"]),
        (" a", " ", ["a", None]),
        ("", "7", [None, 7]),
        ("NA", "7", [None, 7]),
        ("NA", "US", ["NA", "US"]),
        ("2020-01-02", "2020-02-30", ["2020-01-02", "2020-02-30"]),
        ("2020-01-02", "2020-01-02 03:00:00", [datetime(2020, 1, 2), datetime(2020, 1, 2, 3)]),
        ("01/02/2020", "01/31/2020", [date(2020, 1, 2), date(2020, 1, 31)]),
        ("1.234", "1.234,5", [1234.0, 1234.5]),
    ],
)
def test_a_late_surprise_changes_the_reading_and_no_value(read, early, late, expected):
    values = column(read, [early] * LONG + [late])["x"]
    assert list(map(repr, values[-2:])) == list(map(repr, expected))


def test_an_ambiguous_date_needs_a_format(read):
    with pytest.raises(SourceError, match=r"'x' of people.csv holds '01/02/2020'.*date_format="):
        column(read, ["01/02/2020"])
    assert column(read, ["01/02/2020"], date_format="%m/%d/%Y")["x"] == [date(2020, 1, 2)]
    assert column(read, ["01/02/20"], date_format={"x": "%d/%m/%y"})["x"] == [date(2020, 2, 1)]


def test_an_ambiguous_number_needs_a_decimal_mark(read):
    with pytest.raises(SourceError, match=r"'x' of people.csv holds '1.234'.*decimal="):
        column(read, ["1.234"], ";")
    assert column(read, ["1.234"], ";", decimal=",")["x"] == [1234]
    assert column(read, ["1.234"], ";", decimal=".")["x"] == [1.234]


def test_other_columns_settle_a_doubt(read):
    assert read("a;b\n1.234;1,5\n").rows == [(1234, 1.5)]
    assert read("a;b\n1.234;1.5\n").rows == [(1.234, 1.5)]
    assert read("a,b\n01/02/2020,01/31/2020\n")["a"] == [date(2020, 1, 2)]


def test_a_pair_of_codes_is_no_decimal_where_points_are_used(read):
    assert read('answers,pay\n"1,3",2.5\n2,3.5\n')["answers"] == ["1,3", "2"]


def test_types_keep_text_as_written_or_force_numbers(read):
    assert column(read, ["785.00", "1,275"], types="text").rows == [("0", "785.00"), ("1", "1,275")]
    assert column(read, ["785.00"], types={"x": "text"}).rows == [(0, "785.00")]
    assert column(read, ["007", "+8"], types={"x": "integer"})["x"] == [7, 8]
    with pytest.raises(SourceError, match=r"'x'.*'1\.5'.*'integer'"):
        column(read, ["1"] * LONG + ["1.5"], types={"x": "integer"})


def test_the_users_marks_replace_the_usual_ones(read):
    assert column(read, ["1"] * LONG + ["-999"], nulls=["-999"])["x"][-2:] == [1, None]
    assert column(read, ["NA", "?"], nulls=["NA"])["x"] == [None, "?"]
    assert column(read, ["1", "NA"], nulls=[])["x"] == ["1", "NA"]
    assert column(read, ["1", "0"], nulls={"x": ["0"]}).rows == [(0, 1), (1, None)]


def test_decisions_are_noted(read):
    notes = " ".join(read('pay,age,zip\n"1,275",?,007\n5,3,123\n').table.notes)
    assert "',' between thousands: 'pay'" in notes
    assert "'?' means a missing value in 'age'" in notes
    assert "no other type fits every value: 'zip'" in notes
    assert "Kept as text" in column(read, ["$1.50", "$2"]).table.notes[0]


def test_an_option_for_an_unknown_column_is_refused(read):
    with pytest.raises(OptionError, match="Did you mean 'price'"):
        read("price\n1\n", types={"prise": "text"})


@pytest.mark.parametrize(
    "option",
    [
        {"columns": "a,b"},
        {"columns": ["a", "A"]},
        {"nulls": [None]},
        {"types": "money"},
        {"skip": -1},
        {"delimiter": "ab"},
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"date_format": "dd/mm/yyyy"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        Source("people.csv", **option)
