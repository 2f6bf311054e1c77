"""Aggregates whose rows reach the entities through a table that is cut into files."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import pytest

import fairsql
from fairsql import Attribute
from fairsql.discovery import discover
from fairsql.discovery.joins.infer_relations import relations_of
from fairsql.discovery.relations import EntitySet
from tests.support.jobs.exports.drawing import table
from tests.support.replay import assert_replays, bag

YEARS = (2018, 2019)
HOMES = {y: [(f"{y}H{n}", 1 + n % 2, n) for n in range(12)] for y in YEARS}
MEMBERS = {y: [(home, n + k) for home, _, n in HOMES[y] for k in range(1 + n % 3)] for y in YEARS}
EVERYONE = [*MEMBERS[2018], *MEMBERS[2019]]
WARD = {home: ward for year in YEARS for home, ward, _ in HOMES[year]}
YEARLY = {
    "wards": table("ward_id ward", [(1, "east"), (2, "west")]),
    **{f"homes_{y}": table("home_id ward_id rooms", HOMES[y]) for y in YEARS},
}


def ages_in(group, own):
    return sum(age for home, age in EVERYONE if group(home) == group(own))


@pytest.mark.parametrize("via", [None, "home_id", "ward_id"])
@pytest.mark.parametrize("is_cut", [True, False])
def test_shared_parents_may_be_in_yearly_files(via, is_cut):
    files = {f"members_{y}": MEMBERS[y] for y in YEARS} if is_cut else {"members": EVERYONE}
    sources = YEARLY | {name: table("home_id age", rows) for name, rows in files.items()}
    result = fairsql.integrate(sources, {"age": None, "all": Attribute("sum(age)", via=via)})
    group = WARD.get if via == "ward_id" else str
    assert bag(result) == Counter((age, ages_in(group, home)) for home, age in EVERYONE)


def test_yearly_rows_meet_one_table_of_entities_in_yearly_parents():
    sources = YEARLY | {"members": table("home_id age", EVERYONE)}
    sources |= {f"bills_{y}": table("home_id fee", MEMBERS[y]) for y in YEARS}
    result = fairsql.integrate(sources, {"age": None, "fees": "sum(fee)"})
    assert bag(result) == Counter((age, ages_in(str, home)) for home, age in EVERYONE)


@pytest.mark.parametrize("shared", [0, 3, 12])
def test_rows_count_once_whichever_file_their_parent_is_in(shared, tmp_path):
    later = table("home_id ward_id rooms", HOMES[2018][:shared] + HOMES[2019])
    sources = YEARLY | {"homes_2019": later, "members": table("home_id age", EVERYONE)}
    result = fairsql.integrate(sources, {"ward": None, "ages": "sum(age)", "n": "count(age)"})
    ages = {ward: [age for home, age in EVERYONE if WARD[home] == ward] for ward in (1, 2)}
    wards = [("east", ages[1]), ("west", ages[2])]
    assert bag(result) == Counter((name, sum(each), len(each)) for name, each in wards)
    assert_replays(result, tmp_path)
    assert bag(fairsql.load_plan(tmp_path).transform(sources)) == bag(result)


def test_linked_rows_pass_through_every_file():
    sources = YEARLY | {
        "members": table("home_id age", EVERYONE),
        "nurses": table("nurse_id grade", [(71, 5), (72, 6)]),
        "rounds": table("nurse_id ward_id", [(71, 1), (71, 2), (72, 2)]),
    }
    result = fairsql.integrate(
        sources, {"grade": None, "ages": Attribute("sum(age)", via="rounds")}
    )
    west = sum(age for home, age in EVERYONE if WARD[home] == 2)
    assert bag(result) == Counter([(5, sum(age for _, age in EVERYONE)), (6, west)])


def test_no_limit_on_routes_leaves_out_a_file():
    months = range(45)
    sources = {
        f"homes_{m}": table("home_id ward_id", [(f"{m}H{n}", 1 + n % 2) for n in range(4)])
        for m in months
    }
    members = [(f"{m}H{n}", m) for m in months for n in range(4) for _ in "ab"]
    sources |= {"wards": YEARLY["wards"], "members": table("home_id age", members)}
    result = fairsql.integrate(sources, {"ward": None, "ages": "sum(age)"})
    assert bag(result) == Counter([("east", 4 * sum(months)), ("west", 4 * sum(months))])
    looked_up = fairsql.integrate(sources, ["age", "ward"])
    assert bag(looked_up) == Counter({(m, ward): 4 for m in months for ward in ("east", "west")})


def test_the_files_of_a_linking_table_are_offered_together(ways_out):
    sources = {
        "homes": table("home_id rooms", [(home, n) for home, _, n in HOMES[2018]]),
        "members": table("home_id age", MEMBERS[2018]),
        "nurses": table("nurse_id grade", [(71, 5), (72, 6)]),
        "rounds_1": table("nurse_id home_id", [(71, "2018H1"), (71, "2018H2"), (72, "2018H2")]),
        "rounds_2": table("nurse_id home_id", [(71, "2018H4"), (72, "2018H4"), (72, "2018H5")]),
    }
    ages = {n: ages_in(str, f"2018H{n}") for n in (1, 2, 4, 5)}
    found = ways_out(sources, {"grade": None, "ages": "sum(age)"}, "linked to those of 'nurses'")
    assert found[2] == Counter([(5, ages[1] + ages[2] + ages[4]), (6, ages[2] + ages[4] + ages[5])])


def test_entities_with_no_identifier_are_reached_by_the_column_referred_to():
    wards = table("share ward", [(0.5, "east"), (1.5, "west"), (None, "none"), (None, "none")])
    sources = {"wards": wards, "fees": table("part fee", [(0.5, 1), (0.5, 2), (1.5, 4)])}
    joins = [("fees", "part", "wards", "share", "lookup")]

    def keyless(index, hints):
        sets = tuple(EntitySet({name: ()}) for name in sources)
        return replace(relations_of(index, hints), entity_sets=sets)

    with patch.object(discover, "relations_of", keyless):
        result = fairsql.integrate(sources, {"ward": None, "fees": "sum(fee)"}, joins=joins)
    assert bag(result) == Counter([("east", 3), ("west", 4), ("none", None), ("none", None)])
