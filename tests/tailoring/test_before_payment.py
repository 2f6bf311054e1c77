"""Refusals and dry runs."""

import pyarrow as pa
import pytest

import fairsql
from fairsql.tailoring import expected_cost


def test_counts_that_known_sources_lack_are_refused_with_the_shortfall(people, api):
    vendor = api({"M": 1.0})
    with pytest.raises(fairsql.OptionError, match=r"'F' is short by 20 \(wanted 50") as refusal:
        fairsql.tailor(
            {"a": people(F=10, X=3), "b": people(F=20), "api": vendor},
            by="sex",
            counts={"F": 50, "M": 500, "X": 4},
            distributions={"api": {"M": 1}},
        )
    assert (refusal.value.shortfall, vendor.requests) == ({"F": 20, "X": 1}, [])


def test_a_misspelt_group_gets_a_suggestion(people):
    with pytest.raises(fairsql.OptionError, match="Did you mean 'Female'"):
        fairsql.tailor(people(Female=9, Male=9), by="sex", counts={"Femal": 1})


def test_a_programme_too_large_is_refused_before_payment(api):
    vendor = api(shares := dict.fromkeys("abcde", 0.2))
    counts = dict.fromkeys(shares, 1000)
    with pytest.raises(fairsql.LimitError, match="policy='lp'"):
        fairsql.tailor(
            {"api": vendor}, by="sex", counts=counts, policy="dp", distributions={"api": shares}
        )
    assert not vendor.requests


def test_a_dry_run_pays_nothing_and_foretells_the_optimum(api):
    shares = {"a": {"F": 0.7, "M": 0.3}, "b": {"F": 0.25, "M": 0.75}}
    sources = {name: api(own) for name, own in shares.items()}
    result = fairsql.tailor(
        sources, by="sex", counts={"F": 20, "M": 80}, distributions=shares, dry_run=True
    )
    forecast = result.forecast
    optimum = expected_cost([[0.7, 0.3], [0.25, 0.75]], [1, 1], [20, 80])
    assert forecast["expected_cost"] == pytest.approx(optimum, abs=3)
    assert forecast["low"] < optimum < forecast["high"]
    assert forecast["draws"]["b"] > 10 * forecast["draws"]["a"]
    assert (result.cost, len(result.to_arrow()), result.unmet) == (0, 0, ())
    assert not any(vendor.requests for vendor in sources.values())
    assert "nothing was bought" in str(result)


def test_a_dry_run_of_a_table_has_the_negative_hypergeometric_mean_and_spread(people):
    result = fairsql.tailor(
        people(F=200, M=800), by="sex", counts={"F": 100}, costs={"data": 2}, dry_run=True
    )
    mean, variance = 100 * 1001 / 201, 100 * 1001 * 800 * 101 / (201**2 * 202)
    assert result.forecast["expected_cost"] == pytest.approx(2 * mean, rel=0.04)
    assert result.forecast["standard_deviation"] == pytest.approx(2 * variance**0.5, rel=0.35)


def test_a_dry_run_says_when_the_budget_will_not_do(people):
    result = fairsql.tailor(
        people(F=200, M=800), by="sex", counts={"F": 100}, budget=300, dry_run=True
    )
    assert (result.forecast["chance_met"], result.forecast["high"]) == (0, 300)
    assert result.unmet


def test_a_dry_run_of_an_unknown_source_needs_a_pilot(api):
    vendor, job = api({"F": 0.2, "M": 0.8}), {"by": "sex", "counts": {"F": 400}}
    with pytest.raises(fairsql.OptionError, match="pilot"):
        fairsql.tailor({"api": vendor}, dry_run=True, **job)
    pilot = fairsql.tailor({"api": vendor}, budget=1000, **job)
    rest = fairsql.tailor({"api": vendor}, dry_run=True, resume=pilot, **job)
    lacking = pilot.shortfall["F"]
    assert rest.forecast["expected_cost"] == pytest.approx(
        lacking * 1000 / (400 - lacking), rel=0.07
    )
    assert len(vendor.sold) == 1000


def test_size_and_shares_round_to_the_size(people):
    shares = {"F": 0.333, "M": 0.333, "X": 0.333}
    result = fairsql.tailor(people(F=9, M=9, X=9), by="sex", size=10, shares=shares)
    assert result.to_dict()["groups"] == {"F": 4, "M": 3, "X": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": None}, "which attribute"),
        ({"by": "height"}, "matches 'height'"),
        ({"by": ["sex", "id"]}, "a value for each"),
        ({"counts": None}, "how many rows"),
        ({"counts": {"F": -1}}, "whole number"),
        ({"counts": {"F": 1.5}}, "whole number"),
        ({"counts": {1: 1, "1": 1}}, "two counts"),
        ({"counts": dict.fromkeys(range(2001), 1)}, "limit is 2,000"),
        ({"size": 5}, "in one way"),
        ({"counts": None, "size": 5, "shares": {"F": 0.5}}, "add up to 0.5"),
        ({"margins": {"sex": {"F": 1}}}, "only margins"),
        ({"costs": {"clinc": 1}}, "Did you mean 'clinic'"),
        ({"costs": {"clinic": float("nan")}}, "finite number"),
        ({"costs": [1]}, "by source name"),
        ({"distributions": {"clinic": {"F": 1}}}, "is a table"),
        ({"policy": "ration"}, "Did you mean 'ratio'"),
        ({"policy": "binary"}, "two groups"),
        ({"batch": 0}, "from 1"),
        ({"budget": -1}, "from 0"),
        ({"known": "no"}, "true or false"),
        ({"key": "passport"}, "matches 'passport'"),
        ({"target": {"sex": None, "n": "count(*)"}}, "cannot aggregate"),
        ({"resume": "no such folder"}, "Cannot resume"),
        ({"resume": 3}, "resume takes"),
    ],
)
def test_bad_options_are_refused(options, message):
    sources = {"clinic": pa.table({"id": [1, 2], "sex": ["F", "M"]})}
    with pytest.raises(fairsql.FairSQLError, match=message):
        fairsql.tailor(sources, **{"by": "sex", "counts": {"F": 1}, **options})


@pytest.mark.parametrize(
    ("sources", "job", "message"),
    [
        (901, {"by": "sex", "counts": {"F": 1}}, "900 sources"),
        (1, {"by": "id", "counts": dict.fromkeys(range(2001), 1)}, "2,001 groups"),
        (1, {"margins": dict.fromkeys("abc", dict.fromkeys(range(12), 1))}, "2,196 combinations"),
    ],
)
def test_a_job_past_a_limit_is_refused_before_payment(api, sources, job, message):
    vendor = api({"F": 1.0})
    with pytest.raises(fairsql.LimitError, match=message):
        fairsql.tailor({f"api {n}": vendor for n in range(sources)}, **job)
    assert not vendor.requests
