"""`method="published"` from end to end, and its search against the paper's prose."""

import json
from fractions import Fraction

import pyarrow as pa
import pytest
from click.testing import CliRunner

import fairsql
from fairsql.cli import main
from fairsql.methods.published.published_search import Mappings, search
from fairsql.options.goals import Budget, Goals
from fairsql.options.published_settings import Settings
from fairsql.plan.interventions import ExcludeJoin, ExcludeMatch
from tests.support import scenarios
from tests.support.by_the_paper import equations, mapped
from tests.support.data import ADULT_COLUMNS, adult
from tests.support.replay import assert_replays, rows

IDS = list(range(1, 61))
SEX = ["M" if n % 3 else "F" for n in IDS]
TARGET = ["sex", "role", "town"]
HALF = {"F": 0.5}
JOINS = [("people", "person_id", other, "person_id", "same") for other in ("roles", "spouses")]


def sources():
    """Example 3 of the paper: the proxy is in a table of its own, which has a Spouse copy."""
    roles = ["Wife" if sex == "F" else "Husband" for sex in SEX]
    return {
        "people": pa.table({"person_id": IDS, "sex": SEX, "town": [f"t{n % 5}" for n in IDS]}),
        "roles": pa.table({"person_id": IDS, "role": roles}),
        "spouses": pa.table({"person_id": IDS, "role": ["Spouse"] * 59 + ["Wife"]}),
    }


def wrangled(given=None, target=TARGET, **options):
    options = {"sensitive": "sex", "shares": HALF, "method": "published", **options}
    options |= {} if given else {"joins": JOINS}
    return fairsql.wrangle(given or sources(), target, threads=1, **options)


@pytest.fixture(scope="module")
def mappings():
    return Mappings(*mapped(sources(), TARGET, joins=JOINS))


def searched(mappings, plans, seed=0, goals=None, **settings):
    goals = Goals.parse(sensitive="sex", **{"shares": HALF, **(goals or {})})
    return search(mappings, goals, Settings.parse(goals, **settings), Budget(plans, seed))


def first_moves(assessed):
    """The baseline's neighbours: the number of joins, and the attributes of the matches."""
    moves = [
        move for t in assessed.evaluated if len(t.interventions) == 1 for move in t.interventions
    ]
    matches = sorted(move.attribute for move in moves if isinstance(move, ExcludeMatch))
    return sum(isinstance(move, ExcludeJoin) for move in moves), matches


@pytest.mark.parametrize(
    ("settings", "attributes"),
    [
        ({"strategy": "representation"}, ["sex"]),
        ({"strategy": "proxy"}, ["role", "sex", "town"]),
        ({"min_coefficient": 0.9}, ["role", "sex"]),
        ({"goals": {"label": "town"}}, ["role", "sex"]),
        ({"goals": {"proxy_threshold": 0.95}}, ["sex"]),
    ],
)
def test_the_moves_are_the_joins_and_the_sensitive_and_proxy_matches(
    mappings, settings, attributes
):
    joins, matches = first_moves(searched(mappings, 8, **settings))
    assert (joins, sorted(set(matches))) == (3, attributes)


def test_a_fair_baseline_has_no_neighbours(mappings):
    assessed = searched(mappings, 50, goals={"tolerance": 0.2}, strategy="representation")
    assert len(assessed.evaluated) == 1


def test_each_step_adds_one_exclusion_to_the_best_local_plan(mappings):
    evaluated = searched(mappings, 13, max_unchanged=99).evaluated
    assert len({each.interventions for each in evaluated}) == 13
    for size in (1, 2):
        local = [each for each in evaluated if len(each.interventions) == size]
        best = min(local, key=lambda each: each.assessment.cost).interventions
        further = [t.interventions for t in evaluated if len(t.interventions) == size + 1]
        assert further and all(best < plan for plan in further)


def test_the_diversity_limits_decide_whether_the_search_jumps(mappings):
    def sizes(**limits):
        assessed = searched(mappings, 99, strategy="representation", **limits)
        return [len(each.interventions) for each in assessed.evaluated]

    assert sizes(max_unchanged=1, max_attempts=0) == [0, 1, 1, 1, 1]
    # Four moves make sixteen plans, and only jumps reach them all.
    assert len(sizes(max_unchanged=99, max_attempts=0)) == 1 + 4 + 3 + 2 + 1
    assert len(sizes(max_unchanged=1)) == 16


def test_a_smaller_budget_evaluates_a_prefix_of_the_same_plans(mappings):
    short, long, other = (
        [each.interventions for each in searched(mappings, plans, seed).evaluated]
        for plans, seed in ((6, 3), (15, 3), (6, 4))
    )
    assert short == long[:6] != other


@pytest.fixture(scope="module")
def result():
    return wrangled(max_plans=12)


def test_the_summary_has_the_figures_of_the_real_rows(result):
    summary = json.loads(result.to_json())
    assert (summary["method"], summary["plans_evaluated"]) == ("published", 12)
    assert summary["baseline"]["bias"] == pytest.approx({"representation": 1 / 6, "proxy": 13 / 15})
    assert len(result.alternatives) > 1
    for each in result.alternatives:
        best = each.to_dict()["best"]
        disparity, proxy, nulls = equations(rows(each), 0, "F", Fraction(1, 2))
        assert best["bias"] == pytest.approx({"representation": disparity, "proxy": proxy})
        assert best["cost"] == pytest.approx(0.35 * (disparity + proxy) + 0.3 * nulls)
        assert (best["rows"], best["null_ratio"]) == (len(rows(each)), pytest.approx(nulls))
        assert {"shares", "proxies", "afd"} <= best.keys()
        assert best["cost"] >= summary["best"]["cost"]
        assert each.to_dict()["baseline"] == summary["baseline"]


def test_the_script_and_the_job_give_the_rows_again(result, tmp_path):
    other = next(each for each in result.alternatives if each is not result)
    for folder, each in ((tmp_path / "best", result), (tmp_path / "other", other)):
        assert_replays(each, folder)
        assert rows(fairsql.run(folder / "job.toml")) == rows(each)


def test_a_hidden_sensitive_attribute_is_said_everywhere():
    found = wrangled(strategy="proxy", shares=None, max_plans=8)
    assert found.fair and found.to_dict()["best"]["bias"] == {"representation": None, "proxy": 0}
    for text in (str(found), found.sql, found.to_html()):
        assert "The group is now unknown in 60 of 60 rows" in text
    assert "Proxy bias (Eq. 3)" in found.to_html()


def test_the_proxy_gives_way_to_its_spouse_copy():
    weights = {"proxy": 0.1, "nulls": 0.9}
    found = wrangled(strategy="proxy", weights=weights, max_plans=8)
    assert found.plan.interventions == (ExcludeMatch("roles", "role", "role"),)
    assert "Husband" not in found.to_arrow()["role"].to_pylist()


def test_required_attributes_are_spared_and_an_empty_table_never_wins():
    given = {name: table for name, table in sources().items() if name != "spouses"}
    found = wrangled(given, strategy="proxy", require=["sex", "role"], max_plans=9)
    assert found.to_dict()["plans_evaluated"] == 4
    assert {len(rows(each)) for each in found.alternatives} == {60}


def test_intersections_and_a_sensitive_attribute_outside_the_target():
    found = wrangled(
        target=["role"], sensitive=["sex", "town"], shares={"F & t0": 0.5}, max_plans=1
    )
    assert found.to_dict()["best"]["ratio"] == pytest.approx(4 / 60)
    assert found.to_arrow().column_names == ["role"]


def test_the_command_line_takes_the_settings(tmp_path):
    folder = scenarios.write({"people": sources()["people"]}, tmp_path)
    line = "--target sex,town --sensitive sex --method published --strategy proxy --json "
    line += "--weights proxy=0.4,nulls=0.6 --min-coefficient 0.6 --max-unchanged 2 --max-attempts 4"
    done = CliRunner().invoke(main, ["wrangle", str(folder), *line.split(), "--max-plans", "2"])
    assert json.loads(done.stdout)["settings"] == {
        "strategy": "proxy",
        "weights": {"proxy": 0.4, "nulls": 0.6},
        "min_coefficient": 0.6,
        "max_unchanged": 2,
        "max_attempts": 4,
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "paper"}, "'default' or 'published'"),
        ({"method": "default", "strategy": "proxy"}, "Only the published method takes 'strategy'"),
        ({"method": "default", "max_attempts": 0}, "Only the published method"),
        ({"min_retained": 0.9}, "Only the default method"),
        ({"shares": None}, "share of one group"),
        ({"shares": "equal"}, "share of one group"),
        ({"shares": {"F": 0.5, "M": 0.5}}, "share of one group"),
        ({"shares": {"Woman": 0.5}}, "no group in the data"),
        ({"strategy": "ssd"}, "Choose from"),
        ({"strategy": "proxy", "proxy_threshold": None}, "needs a proxy_threshold"),
        ({"weights": [0.7, 0.3]}, "is a map"),
        ({"weights": {"proxy": 0.7, "nulls": 0.3}}, "lacks 'representation'"),
        ({"strategy": "proxy", "weights": {"proxy": 0.7, "null": 0.3}}, "Did you mean 'nulls'"),
        ({"strategy": "proxy", "weights": {"proxy": 0.7, "nulls": 0.7}}, "add up to 1.4"),
        ({"min_coefficient": 2}, "from 0 to 1"),
        ({"max_unchanged": 0}, "whole number from 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(fairsql.OptionError, match=message):
        wrangled(**options)


def test_adult_reassembled_has_the_known_baseline(data, tmp_path):
    table = adult(("adult.data",))
    parts = scenarios.partition(table, 6, 0, copies=scenarios.SPOUSE)
    folder = scenarios.write(parts, tmp_path, "parquet")
    baseline = wrangled(folder, ADULT_COLUMNS, shares={"Female": 0.5}, max_plans=1).to_dict()[
        "best"
    ]
    assert baseline["rows"] == 32_556
    expected = {"representation": 0.169216, "proxy": 0.718667}
    assert baseline["bias"] == pytest.approx(expected, abs=5e-7)
