import csv
import io

import pytest

import fairsql
from fairsql.errors import SourceError

LONG = 5000  # More rows than the head of a file holds.


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def answers(count=30):
    return [(f"R_{n:05}", ["Woman", "Man"][n % 2], 20 + n % 41) for n in range(count)]


NAMES = ["ResponseId", "Q1", "Q2"]
QUESTIONS = ["Response ID", "Your gender?", "Your age?"]
IMPORT_IDS = [f'{{"ImportId":"{name}"}}' for name in NAMES]


@pytest.mark.parametrize(
    "top",
    [
        [NAMES, QUESTIONS, IMPORT_IDS],
        [NAMES, QUESTIONS],
        [NAMES, ["", "Gender", "Age"], ["mine", *IMPORT_IDS[1:]]],
        [NAMES, ["Response ID", "Gender", "Age"]],
        [NAMES, ["Id", "Tell us.\n" * 2500 + "Gender", "Age,\nin years"], IMPORT_IDS],
        [["GEO_ID", "NAME", "B01001_001E"], ["Geography", "Area", "Estimate!!Total:"]],
        [["Respondent ID", "Your gender?", "Your age?"], ["", "Response", "Open-Ended Response"]],
        [["id", "sex", "age"], ["Person", "Sex at birth", "Age in years"]],
    ],
    ids=range(8),
)
@pytest.mark.parametrize("count", [30, 1500])
def test_rows_of_labels_are_no_data(read, top, count):
    survey = read(as_csv([*top, *answers(count)]))
    assert (survey.table.column_names, survey.rows) == (tuple(top[0]), answers(count))
    assert survey.table.labels[top[0][2]] == top[1][2]
    assert survey.table.reader is not None


@pytest.mark.parametrize(
    "first",
    [
        ["R_99999", "Nonbinary", "forty"],
        ["Ann Lee", "Non binary", "age unknown"],
        ["pilot", "Prefer not to say", "Prefer not to say"],
        ["pilot", "Woman", "Why do you ask?"],
        ["R_7", "What is that?", "Why do you ask?"],
        ["pilot", "Other", "over 90"],
        ["", "", "unknown"],
    ],
    ids=" ".join,
)
def test_an_odd_first_row_is_data(read, first):
    survey = read(as_csv([["id", "sex", "age"], first, *answers()]))
    assert survey.rows[0] == tuple(field or None for field in first)


@pytest.mark.parametrize("delimiter", " \t,")
@pytest.mark.parametrize("quoting", [csv.QUOTE_NONNUMERIC, csv.QUOTE_MINIMAL])
@pytest.mark.parametrize(("prefix", "count"), [("", 3), ("car", 2000)])
def test_r_leaves_the_row_names_out_of_the_header(read, delimiter, quoting, prefix, count):
    rows = [(f"{prefix}{n + 1}", "FM"[n % 2], 20 + n % 50) for n in range(count)]
    people = read(as_csv([["sex", "age"], *rows], delimiter=delimiter, quoting=quoting))
    assert people.table.column_names == ("unnamed_1", "sex", "age")
    assert [row[1:] for row in people.rows] == [row[1:] for row in rows]


def test_a_stray_comma_in_every_row_is_no_row_name(read):
    with pytest.raises(SourceError):
        read("id,name\n1,Smith,Ann\n2,Jones,Bo\n3,Lee,Cy\n")


def column(read, name, values, delimiter=","):
    return read(as_csv([("n", name), *enumerate(values)], delimiter=delimiter))[name]


@pytest.mark.parametrize(
    ("name", "values", "delimiter"),
    [
        ("x", ["345.1", "345.10", "401.9"], ","),
        ("x", ["1.1"] * LONG + ["1.10"], ","),
        ("x", ["1.10"] * LONG + ["2.2", "1.1"], ","),
        ("icd9", ["250", "250.0", "401.9"], ","),
        ("ProductCode", ["345.10", "401.90"], ","),
        ("x", ["1,10", "2,3", "4"], ";"),
        ("x", ["1,10", "4"], ","),
        ("x", ["2,3"] * LONG + ["10,1", "1,10"], ";"),
        ("id", ["123456789012", "1.23457E+11"], ","),
        ("id", ["10", "1E1"], ","),
    ],
    ids=range(10),
)
def test_codes_and_lists_stay_as_written(read, name, values, delimiter):
    assert column(read, name, values, delimiter) == values


@pytest.mark.parametrize(
    ("name", "values", "delimiter"),
    [
        ("unit_price", ["7.5", "7.50", "8"], ","),
        ("x", ["7.50", "8.25"] * LONG, ","),
        ("x", ["7", "7.0", "7.5", "8.20"], ","),
        ("x", ["7.5", "7.50", "-1"], ","),
        ("x", ["7.5", "7.50"] * LONG + [f"{n}.25" for n in range(200)], ","),
        ("x", ["1,5", "2,5"], ";"),
        ("x", ["1,5"] * LONG + ["7,25", "0,5"], ","),
        ("price", ["1,10", "2,3"], ";"),
        ("id", ["7.0", "8.0"], ","),
    ],
    ids=range(9),
)
def test_measurements_stay_numbers(read, name, values, delimiter):
    assert column(read, name, values, delimiter) == [float(v.replace(",", ".")) for v in values]


@pytest.mark.parametrize("early", [1, LONG])
def test_an_id_with_an_exponent_is_still_that_id(read, early):
    values = ["9007199254740993"] * early + ["1e+05", "1.2e+07", "3E+15", "1.00001E+5"]
    expected = [2**53 + 1, 100_000, 12_000_000, 3 * 10**15, 100_001]
    assert list(map(repr, column(read, "id", values)[-5:])) == list(map(repr, expected))


@pytest.mark.parametrize("names", [("icd_code", "icd_code"), ("cause", "cause"), ("cause", "code")])
@pytest.mark.slow
def test_codes_stay_apart_across_a_join(tmp_path, names):
    titles = {"345.1": "aa", "345.10": "bb", "401.90": "cc", "250.00": "dd"}
    used = ["345.10", "401.90", "250.00"] * 10
    (tmp_path / "visits.csv").write_text(as_csv([("visit_id", names[0]), *enumerate(used)]))
    (tmp_path / "codes.csv").write_text(as_csv([(names[1], "title"), *titles.items()]))
    joins = [("visits", names[0], "codes", names[1])]
    rows = fairsql.integrate(tmp_path, ["visit_id", "title"], joins=joins).to_arrow()
    assert rows["title"].to_pylist() == [titles[code] for code in used]
