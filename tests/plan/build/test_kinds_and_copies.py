"""Histories of different things, copied columns, keys of several kinds, and idle doubts."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import pytest

import fairsql
from fairsql.discovery import discover
from fairsql.discovery.joins.infer_relations import relations_of
from fairsql.discovery.relations import Doubt, choices
from fairsql.options.hints import Hints
from tests.support.jobs.exports.drawing import table
from tests.support.replay import bag

PEOPLE = [(number, "FM"[number % 2]) for number in range(101, 141)]
SEX = dict(PEOPLE)
STAFF = table("staff_id sex", PEOPLE)
PAY = [(n, n * 7 + year, year, year + 1) for n, _ in PEOPLE for year in (2001, 2002, 2003)]
DESKS = [(n, f"d{n % 3}", year, year + 9) for n, _ in PEOPLE for year in (1980, 1990)]
HISTORIES = {
    "staff": STAFF,
    "wage": table("staff_id wage since until", PAY),
    "seating": table("staff_id desk since until", DESKS),
}


def test_a_history_that_is_named_for_its_column_is_not_unioned_with_another():
    result = fairsql.integrate(HISTORIES, ["wage", "since", "sex"])
    assert bag(result) == Counter((wage, since, SEX[n]) for n, wage, since, _ in PAY)


def test_a_copied_name_that_repeats_does_not_stop_the_join_on_the_identifier():
    names = {n: f"{'abcdefghij'[n % 10]}o{'klmnpqrstv'[n // 10]}a" for n in range(100)}
    names[99] = names[3]
    people = [(n + 1, name, "FM"[n % 2]) for n, name in names.items()]
    fines = [(name, n * 3 + k, n) for n, name, _ in people for k in range(n % 4)]
    sources = {
        "people": table("id name sex", people),
        "fines": table("name fine person_id", fines),
    }
    result = fairsql.integrate(sources, ["fine", "sex"])
    assert bag(result) == Counter((fine, "MF"[n % 2]) for _, fine, n in fines)


def test_an_own_key_with_a_role_beats_the_same_key_of_a_parent():
    sources = {
        "towns": table("town_id town", [(1, "Ayr"), (2, "Ely")]),
        "agents": table("agent_id birth_town_id", [(7, 2), (8, 2)]),
        "clients": table("age agent_id birth_town_id", [(30, 7, 1), (30, 7, 2), (50, 8, 1)]),
    }
    joins = [(t, "birth_town_id", "towns", "town_id") for t in ("agents", "clients")]
    result = fairsql.integrate(sources, ["age", "town"], joins=joins)
    assert bag(result) == Counter([(30, "Ayr"), (30, "Ely"), (50, "Ayr")])


def test_a_key_that_also_names_the_entities_stops_a_longer_route(ways_out):
    firms = [(f"F-{n * 37:05x}", n) for n in range(30)]
    deals = [(f"D-{n * 91:05x}", firms[n % 30][0]) for n in range(120)]
    calls = [(deal, 1) for deal, _ in deals for _ in "ab"] + [(f, 100) for f, _ in firms[:10]]
    sources = {
        "firms": table("id staff", firms),
        "deals": table("id firm_id", deals),
        "calls": table("about_id minutes", calls),
    }
    target = {"staff": None, "talk": "sum(minutes)"}
    assert ways_out(sources, target, "other values are in firms.id") == [
        Counter((n, 100 if n < 10 else None) for n in range(30)),
        Counter((n, 8) for n in range(30)),
    ]


def doubting(*ends):
    """Makes inference doubt one lookup, and not make it."""
    stated = Hints.parse(joins=[(*ends, "lookup")], infer_joins=False)

    def found(index, hints):
        (join,) = relations_of(index, stated).lookups
        ways = choices((join.key, join.ref, "lookup"))
        doubt = Doubt((join.table, join.ref_table), "It may refer.", choices=ways)
        unmade = replace(join, given=False, score=0.3)
        return replace(relations_of(index, hints), doubts=(doubt,), rejected=(unmade,))

    return patch.object(discover, "relations_of", found)


def test_a_doubt_that_leaves_the_plan_as_it_is_does_not_stop_it():
    target = {"sex": None, "top": "max(wage)", "desks": "count(desk)"}
    with doubting("seating", ["staff_id", "until"], "wage", ["staff_id", "since"]):
        result = fairsql.integrate(HISTORIES, target)
    assert bag(result) == Counter((sex, n * 7 + 2003, 2) for n, sex in PEOPLE)


def test_a_doubt_that_would_add_a_route_does():
    shifts = table("staff_id cover_id hours", [(101, 102, 5), (101, 104, 6), (103, 102, 6)])
    sources = {"staff": STAFF, "shifts": shifts}
    with (
        doubting("shifts", "cover_id", "staff", "staff_id"),
        pytest.raises(fairsql.JoinError, match="It may refer"),
    ):
        joins = [("shifts", "staff_id", "staff", "staff_id")]
        fairsql.integrate(sources, ["hours", "sex"], joins=joins)


def test_profile_marks_the_joins_in_doubt():
    result = fairsql.profile(HISTORIES)
    key = result.joins[0].key

    def found(index, hints):
        doubt = Doubt((key.table, "staff"), "It may refer.", key=key)
        return replace(relations_of(index, hints), doubts=(doubt,))

    with patch.object(discover, "relations_of", found):
        assert [join.in_doubt for join in fairsql.profile(HISTORIES).joins] == [True, False]


def test_an_unlikely_link_of_a_chain_of_merges_stops_the_job(ways_out):
    def found(index, hints):
        relations = relations_of(index, hints)
        sets = (
            replace(each, links=tuple(j if j.given else replace(j, score=0.1) for j in each.links))
            for each in relations.entity_sets
        )
        return replace(relations, entity_sets=tuple(sets))

    ages = [(n, n % 7) for n, _ in PEOPLE]
    sources = {"sexes": table("id sex", PEOPLE), "ages": table("id age", ages)}
    with patch.object(discover, "relations_of", found):
        *_, merged = ways_out(sources, ["age", "sex"], "unlikely to identify")
    assert merged == Counter((age, SEX[n]) for n, age in ages)


@pytest.mark.parametrize("ids", [range(1, 41), [-1, *range(2, 60, 3), *range(3, 60, 3)]])
def test_an_id_that_ends_far_sooner_than_another_may_be_its_tables_own_count(ids):
    users = table("id karma", [(n, n * n % 11) for n in ids])
    comments = table("id score", [(n, n * n % 13) for n in range(1, 301)])
    with pytest.raises(fairsql.JoinError):
        fairsql.integrate({"users": users, "comments": comments}, ["karma", "score"])
    same = [("users", "id", "comments", "id", "same")]
    given = fairsql.integrate(
        {"users": users, "comments": comments}, ["karma", "score"], joins=same
    )
    assert given.to_dict()["rows"] == len({*ids, *range(1, 301)})


def test_an_id_that_ends_early_is_merged_where_a_like_table_goes_on():
    sources = {
        "people": table("id age", [(n, n * n % 61) for n in range(1, 301)]),
        "labs_spring": table("id level", [(n, n * n % 13) for n in range(1, 101)]),
        "labs_autumn": table("id level", [(n, n * n % 13) for n in range(101, 301)]),
    }
    found = fairsql.integrate(sources, ["age", "level"]).to_arrow().to_pylist()
    expected = [{"age": n * n % 61, "level": n * n % 13} for n in range(1, 301)]
    assert sorted(found, key=str) == sorted(expected, key=str)
