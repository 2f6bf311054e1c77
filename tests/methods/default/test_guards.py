"""Each guard stops a cheap wrong answer. Each test offers that answer, and it is not taken."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fairsql
from fairsql.methods.default.evaluator import Evaluator
from fairsql.methods.default.guards import Guards
from fairsql.metrics.proxies import value_counter
from fairsql.options.goals import Goals
from fairsql.plan.interventions import ExcludeMatch, Merge
from tests.support.people import numbered, people, shoppers
from tests.support.plans import mapped
from tests.support.replay import assert_replays, bag

PEOPLE = numbered(people())
MALE = PEOPLE["sex"].to_numpy() == "Male"
GOALS = Goals.parse(sensitive="sex")
TARGET = ["sex", "relationship", "job"]


def with_column(table, name, values):
    return table.drop_columns([name] if name in table.column_names else []).append_column(
        name, pa.array(values)
    )


def spouses(table):
    return with_column(
        table,
        "relationship",
        pc.replace_substring_regex(table["relationship"], "Husband|Wife", "Spouse"),
    )


def values(result, name):
    return set(result.to_arrow()[name].to_pylist())


def kinds(result):
    return [each["kind"] for each in result.to_dict()["interventions"]]


@pytest.mark.parametrize("option", ["label", "keep", "require"])
def test_a_protected_proxy_is_never_touched(option):
    result = fairsql.wrangle(
        {"people": PEOPLE}, TARGET, sensitive="sex", **{option: "relationship"}
    )
    assert result.to_dict()["best"]["proxies"]["relationship"] > 0.5
    assert result.fair == (option != "require")
    for alternative in result.alternatives:
        assert bag(alternative) == bag(PEOPLE.select(TARGET))


def test_a_sensitive_attribute_is_not_changed_to_hide_another():
    sources = {"people": with_column(PEOPLE, "title", np.where(MALE, "Mr", "Ms"))}
    result = fairsql.wrangle(sources, ["sex", "title", "relationship"], sensitive=["sex", "title"])
    assert result.fair
    assert (values(result, "sex"), values(result, "title")) == ({"Female", "Male"}, {"Mr", "Ms"})


def test_no_entity_goes_with_the_only_table_that_has_it():
    heights = PEOPLE.select(["person_id", "height"])
    sources = {"people": PEOPLE.drop_columns("height").slice(500), "heights": heights}
    result = fairsql.wrangle(sources, ["person_id", "sex", "height"], sensitive="sex")
    assert kinds(result) == ["empty"]
    assert sorted(result.to_arrow()["person_id"].to_pylist()) == PEOPLE["person_id"].to_pylist()


def test_emptying_keeps_every_version_of_an_entity():
    taller = with_column(PEOPLE, "height", pc.add(PEOPLE["height"], 1))
    sources = {"a": PEOPLE, "b": taller}
    result = fairsql.wrangle(sources, ["sex", "height"], sensitive="sex", conflicts="keep")
    assert kinds(result) == ["empty"]
    assert result.to_arrow().num_rows == result.to_dict()["baseline"]["rows"] == 6_000


def test_only_lookups_that_serve_nothing_protected_may_be_excluded():
    tables = shoppers()
    stores = {"store_id": [1, 2, 3], "town": [*"abc"], "size": [5, 6, 8]}
    tables["orders"] = with_column(tables["orders"], "store_id", [1, 2, 3] * 1_000)
    tables["notes"] = pa.table({"order_id": tables["orders"]["order_id"], "note": [*"xy"] * 1_500})
    target = dict.fromkeys(["sex", "street", "town", "note"])

    def excludable(target):
        plan = mapped(
            {**tables, "stores": pa.table(stores)}, target, GOALS, grain="orders"
        ).baseline
        return [each.join.ref_table for each in Guards(plan, GOALS).joins(target)]

    assert excludable(target) == ["stores"]
    assert excludable({**target, "big": "size > 5"}) == []


def test_an_unrelated_column_never_stands_in_for_a_proxy():
    noise = np.random.default_rng(1).normal(172, 9, PEOPLE.num_rows).round()
    sources = {"people": with_column(PEOPLE, "weight", noise)}
    assert values(fairsql.wrangle(sources, ["sex", "height"], sensitive="sex"), "height") == {None}


def test_a_column_that_serves_another_attribute_never_stands_in():
    shuffled = np.random.default_rng(1).permutation(PEOPLE["height"])
    sources = {"people": with_column(PEOPLE, "height_cm", shuffled)}
    result = fairsql.wrangle(sources, ["sex", "height", "height_cm"], sensitive="sex")
    assert values(result, "height") == {None}


@pytest.mark.parametrize("left", [600, 12])
def test_a_switch_that_leaves_revealing_values_in_one_source_is_not_fair(left):
    rest = PEOPLE.slice(left)
    sources = {"a": PEOPLE.slice(0, left), "b": rest, "b_spouses": spouses(rest)}
    planned = mapped(sources, TARGET, GOALS)
    evaluator = Evaluator.of(planned.catalog.engine, planned.baseline, GOALS)
    (partial,) = evaluator.evaluate(
        [frozenset([ExcludeMatch("b", "relationship", "relationship")])]
    )
    assert partial.measurement.proxies["relationship"] < 0.25
    assert not partial.score.fair

    result = fairsql.wrangle(sources, TARGET, sensitive="sex")
    assert result.fair
    assert not values(result, "relationship") & {"Husband", "Wife"}
    assert not {"Spouse", "Husband | Wife"} <= values(result, "relationship")


@pytest.mark.parametrize("max_cells", [value_counter.MAX_CELLS, 5], ids=["narrow", "wide"])
def test_numbers_are_not_diluted_with_another_sources(monkeypatch, max_cells):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    random = np.random.default_rng(1)
    table = with_column(PEOPLE, "height", random.normal(164 + 16 * MALE, 7))
    guesses = with_column(table.slice(1_000), "height", random.normal(175, 10, 2_000))
    sources = {"a": table.slice(0, 1_000), "b": table.slice(1_000), "guesses": guesses}
    result = fairsql.wrangle(sources, ["sex", "height"], sensitive="sex")
    assert result.fair
    assert not values(result, "height") & set(sources["a"]["height"].to_pylist())


@pytest.mark.parametrize("max_cells", [value_counter.MAX_CELLS, 5], ids=["narrow", "wide"])
def test_a_source_that_reveals_nothing_is_kept_when_another_goes(monkeypatch, max_cells):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    random = np.random.default_rng(1)
    leaky = with_column(PEOPLE, "score", random.normal(20 * MALE).round(1)).slice(0, 1_800)
    clean = with_column(PEOPLE, "score", random.normal(size=3_000).round(1)).slice(1_800)
    result = fairsql.wrangle({"leaky": leaky, "clean": clean}, ["sex", "score"], sensitive="sex")
    assert kinds(result) == ["exclude_match"]
    assert result.to_arrow()["score"].null_count == 1_800


def test_a_real_source_goes_before_the_same_merge():
    result = fairsql.wrangle({"a": PEOPLE, "b": spouses(PEOPLE)}, TARGET, sensitive="sex")
    assert values(result, "relationship") == {"Spouse", "Child", "Single"}


def test_a_tie_goes_to_real_sources_even_with_more_interventions():
    sources = {"a": PEOPLE.slice(0, 900), "b": PEOPLE.slice(900), "c": spouses(PEOPLE)}
    planned = mapped(sources, TARGET, GOALS)
    switch = frozenset(ExcludeMatch(name, "relationship", "relationship") for name in "ab")
    merge = frozenset([Merge("relationship", (("Husband", "Wife"),))])
    evaluator = Evaluator.of(planned.catalog.engine, planned.baseline, GOALS)
    switched, merged = evaluator.evaluate([switch, merge])
    assert switched.score.cost == merged.score.cost
    assert switched.rank < merged.rank


def test_two_spellings_of_one_thing_do_not_pass_for_information():
    sources = {"a": spouses(PEOPLE.slice(0, 900)), "b": PEOPLE, "c": spouses(PEOPLE)}
    result = fairsql.wrangle(sources, TARGET, sensitive="sex")
    assert values(result, "relationship") == {"Spouse", "Child", "Single"}


def test_an_attribute_that_passes_is_not_switched_to_make_up_for_dropped_rows():
    richer = with_column(PEOPLE, "job", [f"Job {i % 40}" for i in range(3_000)])
    result = fairsql.wrangle(
        {"a": PEOPLE, "b": richer}, ["sex", "job"], sensitive="sex", shares="equal"
    )
    assert kinds(result) == ["cap"]


def test_a_fair_plan_outranks_a_cheaper_unfair_one():
    def summary(**options):
        job = ({"people": PEOPLE}, ["sex", "height"])
        return fairsql.wrangle(*job, sensitive="sex", shares="equal", **options).to_dict()

    threshold = summary(proxy_threshold=None)["best"]["proxies"]["height"] - 1e-4
    full = summary(proxy_threshold=threshold)
    assert full["fair"]
    assert full["best"]["cost"] > min(each["cost"] for each in full["alternatives"])
    assert summary(proxy_threshold=threshold, max_plans=2)["fair"]


def test_strengths_are_measured_after_the_cap(tmp_path):
    """A value that most of a small group has explains little, until that group is half of all."""
    sex = ["Female"] * 300 + ["Male"] * 2_700
    hobby = ["Yoga"] * 270 + ["Golf", "Chess"] * 15 + ["Yoga"] * 700 + ["Golf", "Chess"] * 1_000
    job = ({"people": pa.table({"sex": sex, "hobby": hobby})}, ["sex", "hobby"])
    assert kinds(fairsql.wrangle(*job, sensitive="sex")) == []
    result = fairsql.wrangle(*job, sensitive="sex", shares="equal", min_retained=0.2)
    assert result.fair
    assert kinds(result) == ["cap", "merge"]
    assert_replays(result, tmp_path)
