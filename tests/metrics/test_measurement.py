"""Shares, strengths and the paper's coefficient, against known answers and plain pandas."""

import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import exp

from fairsql import LimitError
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.metrics.measurement import measure
from fairsql.metrics.proxies import value_counter
from fairsql.sql import syntax
from tests.support import reference
from tests.support.data import adult


def measured(table, sensitive, **options):
    engine = DuckDBEngine()
    name = engine.upload(pa.table(table), "test")
    columns = engine.describe(syntax.select([exp.Star()], name))
    attributes = [column for column in columns if column.name not in options.values()]
    return measure(engine, name, attributes, sensitive, **options)


def test_adult_has_the_known_strengths_and_coefficients(data):
    table = adult(("adult.data",))
    spouses = [{"Husband": "S", "Wife": "S"}.get(v, v) for v in table["relationship"].to_pylist()]
    result = measured(table.append_column("spouses", pa.array(spouses)), ["sex"])
    for name, afd, strength in [
        ("education", 0.669205, 0.008687),
        ("relationship", 0.774423, 0.421113),
        ("spouses", 0.726390, 0.227204),
        ("fnlwgt", 0.987347, 0.320098),
    ]:
        assert (result.afd[name], result.proxies[name]) == pytest.approx((afd, strength), abs=1e-6)
    assert result.groups == {"Female": 10_771, "Male": 21_790}
    assert result.null_ratio == 4_262 / (32_561 * 16)


@pytest.mark.slow
@pytest.mark.parametrize("max_cells", [value_counter.MAX_CELLS, 3], ids=["narrow", "wide"])
@given(seed=st.integers(0, 10**6), two=st.booleans(), by_person=st.booleans())
def test_figures_equal_those_from_plain_rows(monkeypatch, max_cells, seed, two, by_person):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    random = np.random.default_rng(seed)
    person = random.integers(400, size=900)
    sex, race = person % 2, person % 3

    def gaps(values, share):
        return pa.array(values, mask=random.random(len(person)) < share)

    table = {
        "sex": pa.array(np.array(["F", "M"])[sex], mask=person % 17 == 0),
        "race": pa.array(np.array(["a", "b", "c"])[race], mask=person % 7 == 0),
        "height": gaps(random.normal(2 * sex).round(2), 0.1),
        "job": gaps((random.integers(4, size=900) + race).astype(str), 0.4 * sex),
        "code": random.integers(300 * (1 + 9 * sex)).astype(str),
        "born": gaps(np.datetime64("1990-01-01", "us") + random.integers(9 + race) * 10**11, 0.1),
        **({"person": person} if by_person else {}),
    }
    sensitive, options = ["sex", "race"][: 1 + two], {"person": "person"} if by_person else {}
    result = measured(table, sensitive, **options)
    expected = reference.figures(pa.table(table).to_pandas(), sensitive, **options)
    information = {name: each.information for name, each in result.attributes.items()}
    assert information == pytest.approx(expected.pop("information"))
    for name, value in expected.items():
        assert result.to_dict()[name] == pytest.approx(value, abs=1e-9), name


def test_missingness_is_a_proxy():
    table = {"sex": [*"FM"] * 50, "pregnant": ["no", None] * 50}
    assert measured(table, ["sex"]).proxies == {"pregnant": 1}


def test_a_proxy_among_the_few_filled_rows_is_found():
    table = {"sex": [*"FM"] * 500, "title": ["Mrs", "Mr"] * 30 + [None] * 940}
    assert measured(table, ["sex"]).proxies == {"title": 1}


def test_an_identifier_is_no_proxy_although_its_coefficient_is_one():
    result = measured({"sex": [*"FM"] * 100, "name": [f"n{i}" for i in range(200)]}, ["sex"])
    assert (result.proxies["name"], result.afd["name"]) == (0, 1)


def test_numbers_that_never_repeat_are_judged_by_their_bins():
    table = {"sex": [*"F" * 200, *"M" * 200], "height": np.linspace(150, 190, 400)}
    assert measured(table, ["sex"]).proxies == {"height": 1}


@pytest.mark.parametrize(("women", "strength"), [(29, 0), (30, 1)])
def test_a_group_needs_thirty_rows(women, strength):
    sex = [*"F" * women, *"M" * 100]
    assert measured({"sex": sex, "copy": sex}, ["sex"]).proxies == {"copy": strength}


def test_unrelated_columns_score_nothing():
    random = np.random.default_rng(0)
    table = {f"c{i}": random.integers(2 + i, size=150).astype(str) for i in range(100)}
    assert not any(measured({"sex": [*"FMM"] * 50, **table}, ["sex"]).proxies.values())


def test_a_persons_many_rows_count_once():
    person = np.repeat(np.arange(80), 20)
    table = {"sex": person % 2, "phone": person.astype(str), "person": person}
    assert measured(table, ["sex"]).proxies["phone"] == 1
    assert measured(table, ["sex"], person="person").proxies["phone"] == 0


def test_the_unknown_group_is_counted_but_has_no_share():
    result = measured({"sex": ["F", "M", "M", None], "weight": [6, 1, 1, 9]}, ["sex"])
    assert result.groups == {"F": 1, "M": 2, "(unknown)": 1}
    assert result.shares == {"F": 1 / 3, "M": 2 / 3}


def test_weights_change_the_shares():
    table = {"sex": ["F", "M", "M", "M"], "weight": [6, 1, 1, None]}
    assert measured(table, ["sex"], weight="weight").shares == {"F": 0.75, "M": 0.25}


def test_awkward_names_values_and_types_are_counted():
    groups = ["it's\0", "-- x\n"] * 40
    table = {
        "stratum": groups,
        'v0"': [float("nan"), 0.0] * 40,
        "n": [[1], [2]] * 40,
        "part": [datetime.time(1), datetime.time(2)] * 40,
        "people": [True, False] * 40,
    }
    assert set(measured(table, ["stratum"]).proxies.values()) == {1}


def test_a_table_with_no_rows_has_no_groups():
    table = pa.table({"sex": ["F"], "age": [1]}).slice(0, 0)
    assert measured(table, ["sex"]).to_dict()["groups"] == {}


def test_an_identifier_is_refused_as_the_sensitive_attribute():
    with pytest.raises(LimitError, match="more than 10,000 groups"):
        measured({"id": np.arange(10_001)}, ["id"])
