"""Stata, SPSS and SAS files give what their own programs show."""

from datetime import date, datetime, time, timedelta
from types import SimpleNamespace

import pandas as pd
import pyreadstat
import pytest

import fairsql
from fairsql import Source, SourceError
from tests.support.replay import assert_replays, rows

WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}


@pytest.fixture
def saved(tmp_path):
    def save(suffix, columns, **options):
        WRITERS[suffix](pd.DataFrame(columns), str(path := tmp_path / f"a.{suffix}"), **options)
        return path

    return save


@pytest.mark.parametrize("suffix", ["dta", "sav"])
@pytest.mark.parametrize(
    ("codes", "labels", "values"),
    [
        ([1, 2, None], {1: "Man", 2: "Woman"}, ["Man", "Woman", None]),
        ([1, 8, 9], {1: "Yes", 8: "Other", 9: "Other"}, ["Yes", "Other (8)", "Other (9)"]),
        ([1, 2.5, 5], {1: "Never", 5: "Always"}, ["Never", "2.5", "Always"]),
        ([1, 2], {1: "2"}, ["2 (1)", "2"]),
        ([30, 40], {99: "Refused"}, [30, 40]),
        ([*range(60, 91)], {90: "90 or older"}, [*range(60, 91)]),
    ],
)
def test_labels_become_values_and_merge_no_codes(loaded, saved, suffix, codes, labels, values):
    assert (
        loaded(saved(suffix, {"q": codes}, variable_value_labels={"q": labels}))["a"]["q"] == values
    )


def test_declared_missing_codes_are_null_and_leave_a_number_a_number(loaded, saved):
    spss = saved(
        "sav",
        {"age": [30, 98, 99, -1], "town": ["Ayr", "?", "", "Ely"]},
        missing_ranges={"age": [{"lo": 98, "hi": 99}, -1], "town": ["?"]},
        variable_value_labels={"age": {99: "Refused"}},
    )
    assert loaded(spss)["a"].rows == [(30, "Ayr"), (None, None), (None, None), (None, "Ely")]
    stata = saved(
        "dta",
        {"age": [30, "a"]},
        missing_user_values={"age": ["a"]},
        variable_value_labels={"age": {"a": "Refused"}},
    )
    assert loaded(stata)["a"]["age"] == [30, None]


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ({"types": {"q": "integer"}}, [1, 9]),
        ({"nulls": ["9"]}, ["Yes", None]),
        ({"nulls": {"q": ["Refused"]}}, ["Yes", None]),
    ],
)
def test_options_reach_the_codes(loaded, saved, options, values):
    path = saved("sav", {"q": [1, 9]}, variable_value_labels={"q": {1: "Yes", 9: "Refused"}})
    assert loaded(Source(path, **options))["a"]["q"] == values


@pytest.mark.parametrize("suffix", WRITERS)
def test_numbers_and_dates_keep_their_meaning(loaded, saved, suffix):
    first = (12, 0.25, "007", date(1931, 2, 3), datetime(2020, 1, 31, 8, 30, 15))
    frame = pd.DataFrame([first, (13, *[None] * 4)], columns=["id", "x", "zip", "born", "seen"])
    table = loaded(saved(suffix, frame))["a"]
    assert (table.rows, table.types["id"]) == ([first, (13, *[None] * 4)], "BIGINT")


@pytest.mark.parametrize(
    ("suffix", "shown", "number", "value"),
    [
        ("dta", "%tdCCYY-NN-DD", 366, date(1961, 1, 1)),
        ("dta", "%tm", 721, date(2020, 2, 1)),
        ("dta", "%tq", -1, date(1959, 10, 1)),
        ("sav", "TIME8", 3600, time(1)),
        ("sav", "DTIME11", 30 * 3600, timedelta(hours=30)),
        ("xpt", "MMDDYY10.", 31, date(1960, 2, 1)),
    ],
)
def test_a_display_format_says_what_a_number_counts(loaded, saved, suffix, shown, number, value):
    path = saved(suffix, {"at": [float(number)]}, variable_format={"at": shown})
    assert loaded(path)["a"]["at"] == [value]


def test_statas_single_precision_adds_no_digits(loaded, tmp_path):
    pd.DataFrame({"x": [0.1]}, dtype="float32").to_stata(tmp_path / "a.dta", write_index=False)
    assert loaded(tmp_path)["a"]["x"] == [0.1]


def test_sas_takes_its_labels_from_the_catalog_beside_it(loaded, saved, monkeypatch):
    path = saved("xpt", {"sex": [1, 2]}, variable_format={"sex": "SEXF6."})
    # No library writes a catalog.
    path.with_name("formats.sas7bcat").touch()
    catalog = SimpleNamespace(value_labels={"SEXF": {1.0: "Man", 2.0: "Woman"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, catalog))
    assert loaded(path)["a"]["sex"] == ["Man", "Woman"]


def test_new_rows_are_labelled_as_the_training_rows_were(saved, tmp_path):
    labels = {"variable_value_labels": {"age": {90: "90+"}, "mood": {1: "Low"}}}
    path = saved("sav", {"age": range(61, 91), "mood": [1, 2] * 15}, **labels)
    result = fairsql.integrate(path, ["age", "mood"])
    assert_replays(result, tmp_path / "out")
    assert rows(result.transform(saved("sav", {"age": [90], "mood": [2]}, **labels))) == [(90, "2")]


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_a_file_that_is_cut_short_is_named(loaded, saved, suffix):
    path = saved(suffix, {"id": range(500)})
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(SourceError, match=f"a.{suffix}.*whole"):
        loaded(path)


def test_variable_labels_stand_in_for_names_that_say_nothing(saved):
    labels = {
        "v1": "Q1. What is your gender?",
        "v2": "Mother's age",
        "v3": "Age of respondent in years",
        "v4": "Country of birth",
        "spouse_income": "Income",
        "v5": "Town",
        "city": "Where they live",
    }
    path = saved("dta", dict.fromkeys(labels, range(20, 30)), column_labels=labels)
    found = fairsql.match(path, ["sex", "age", "country_of_birth", "income", "town"])
    assert {each.attribute: each.column for each in found} == {
        "sex": "v1",
        "age": "v3",
        "country_of_birth": "v4",
        "town": "city",
    }
    assert "label" in found[0].evidence
