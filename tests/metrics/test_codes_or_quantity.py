"""Numbers that are codes are neither banded nor binned, and the user can overrule the guess."""

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.metrics.codes_or_quantity import is_codes

SIZE = 4000


def drawn(seed):
    """Columns of codes, and of quantities."""
    random = np.random.default_rng(seed)
    uneven = random.permutation(1 / np.arange(1, 41))
    hours = random.normal(40, 10, SIZE).clip(1, 99)
    codes = [
        random.choice(np.arange(1, 41), SIZE, p=uneven / uneven.sum()),
        random.choice(random.choice(900, 40, replace=False), SIZE, p=uneven / uneven.sum()),
        random.integers(1, 41, SIZE),
        random.choice([1.0, 2, 3, 4, 6, 7], SIZE, p=[0.19, 0.11, 0.33, 0.21, 0.11, 0.05]),
    ]
    quantities = [
        random.integers(18, 80, SIZE),
        random.normal(170, 10, SIZE).round(),
        random.poisson(2, SIZE),
        random.exponential(25, SIZE).round().clip(0, 80),
        np.where(random.random(SIZE) < 0.7, 5 * (hours // 5), hours // 1),
        random.choice(random.lognormal(7, 1.5, 40).round(), SIZE, p=uneven / uneven.sum()),
        random.choice(np.arange(40) / 4, SIZE, p=uneven / uneven.sum()),
    ]
    return codes, quantities


def decided(column, name="x"):
    values, sizes = np.unique(column, return_counts=True)
    return is_codes(name, values, sizes[:, None].astype(float))


@pytest.mark.parametrize("seed", range(5))
def test_the_values_decide_where_the_name_does_not(seed):
    codes, quantities = drawn(seed)
    assert list(map(decided, codes + quantities)) == [True] * 4 + [False] * 7


def test_the_last_telling_word_of_a_name_decides():
    codes, quantities = drawn(0)
    assert all(decided(quantities[0], n) for n in ["CountryOfBirth", "age_code", "zipcode"])
    named = ["years_in_country", "country_population", "n_countries"]
    assert not any(decided(codes[0], name) for name in named)


@pytest.mark.parametrize("verb", ["audit", "wrangle"])
def test_sensitive_codes_stay_apart_unless_the_user_says_otherwise(verb):
    codes, quantities = drawn(0)
    table = pa.table({"v1": codes[1], "v2": quantities[0]})

    def run(sensitive, **options):
        target = [] if verb == "audit" else [table.column_names]
        return getattr(fairsql, verb)(table, *target, sensitive=sensitive, **options)

    guessed = run("v1")
    assert (len(guessed.to_dict()["groups"]), guessed.to_dict()["codes"]) == (40, ["v1"])
    assert "name it in quantities" in str(guessed)
    assert len(run("v1", quantities="V1").to_dict()["groups"]) <= 4
    assert "name it in codes" in str(run("v2"))
    assert len(run("v2", codes="v2").to_dict()["groups"]) == 62


def test_codes_are_merged_and_quantities_binned():
    random = np.random.default_rng(0)
    code, level = random.integers(1, 7, (2, SIZE))
    male = random.random(SIZE) < np.where(np.isin(code, [2, 5]), 0.95, 0.25)
    level = np.where(random.random(SIZE) < 0.6, (level + 1) // 2 + 3 * male, level)
    table = pa.table({"sex": male, "v1": code, "v2": level, "y": random.random(SIZE) < 0.4})

    def repairs(**options):
        result = fairsql.wrangle(table, table.column_names, sensitive="sex", **options)
        done = result.to_dict()["interventions"]
        assert "proxy_threshold=0.25" in result.to_dict()["met"]
        kinds = {each["attribute"]: each["kind"] for each in done if "attribute" in each}
        return kinds, result.to_dict()["codes"]

    assert repairs(label="y") == ({"v1": "merge", "v2": "bin"}, ["v1"])
    assert repairs(codes="v2", quantities="v1") == ({"v1": "bin", "v2": "merge"}, ["v2"])


def test_a_column_cannot_be_both():
    with pytest.raises(fairsql.OptionError, match="both in codes and in quantities"):
        fairsql.audit(pa.table({"a": [1]}), sensitive="a", codes="a", quantities="a")
