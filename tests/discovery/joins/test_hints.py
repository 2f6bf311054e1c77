"""What the user says about keys and joins."""

import pyarrow as pa
import pytest

import fairsql
from fairsql import FairSQLError, JoinError
from tests.support.scenarios import partition

PEOPLE = {"who": ["a", "b", "c", "d"], "town": [1, 1, 2, 2], "mail": ["w", "x", "y", "z"]}
TOWNS = {"nr": [1, 2, 3], "size": [9, 9, 8]}
SHOPS = {"place": [1, 1, 3], "kind": ["p", "q", "q"]}
TABLES = {"people": PEOPLE, "towns": TOWNS, "shops": SHOPS}


@pytest.mark.parametrize(
    "join", [("people", "town", "towns", "nr"), ("Towns", "NR", "people", "town")]
)
def test_a_given_lookup_is_put_child_first(infer, join):
    found = infer(TABLES, joins=[join], infer_joins=False)
    assert found.lookups == {"people.town -> towns.nr"}
    assert (found.relations.lookups[0].given, found.relations.lookups[0].overlap) == (True, 1)


def test_a_join_that_repeats_on_both_sides_needs_conflicts_keep(infer):
    joins = [("people", "town", "shops", "place")]
    with pytest.raises(JoinError, match=r"multiply rows.*conflicts='keep'"):
        infer(TABLES, joins=joins)
    sets = infer(TABLES, joins=joins, conflicts="keep").relations.entity_sets
    assert sets[0].repeating == {"people", "shops"}


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"joins": [("peeple", "town", "towns", "nr")]}, "Did you mean 'people'"),
        ({"joins": [("people", "twon", "towns", "nr")]}, "Did you mean 'town'"),
        ({"joins": [("people", "who", "people", "who")]}, "with itself"),
        ({"keys": {"people": "town"}}, "several rows have the value 1"),
        ({"keys": {"people": []}}, "names no column"),
    ],
)
def test_mistakes_are_explained(infer, hints, message):
    with pytest.raises(FairSQLError, match=message):
        infer(TABLES, **hints)


def test_given_keys_are_used(infer):
    pay = {"mail": ["x", "y", "q"], "who": ["c", "b", "e"], "pay": [1, 1, 2]}
    found = infer({"people": PEOPLE, "pay": pay}, keys={"people": "mail", "pay": "mail"})
    assert found.keys == {"people": ("mail",), "pay": ("mail",)}


def test_a_given_join_overrules_a_disagreement(infer, draw):
    sites = {name: {"id": list(range(99)), "age": draw(range(80), 99)} for name in "ab"}
    assert infer(sites).sets == {"a", "b"}
    assert infer(sites, joins=[("a", "id", "b", "id")]).sets == {"a b"}


def test_inferred_joins_give_way_between_connected_tables(infer, draw):
    tables = {
        "teams": {"team_id": [1, 2, 3]},
        "games": {"home_team_id": draw([1, 2, 3], 20), "away_team_id": draw([1, 2, 3], 20)},
    }
    assert len(infer(tables).lookups) == 2
    found = infer(tables, joins=[("games", "away_team_id", "teams", "team_id")])
    assert found.lookups == {"games.away_team_id -> teams.team_id"}


def test_without_inference_tables_are_lone_but_keep_their_identifiers(infer):
    tables = {name: {"id": [1, 2, 3], name: [5, 5, 6]} for name in "ab"}
    found = infer(tables, infer_joins=False)
    assert (found.sets, found.keys) == ({"a", "b"}, {"a": ("id",), "b": ("id",)})


def test_a_spanning_tree_rebuilds_every_link(infer, draw):
    parts = partition(pa.table({name: draw(range(5), 60) for name in "abcdef"}), 12, 3)
    inferred, tree = infer(parts), fairsql.profile(parts).joins
    assert len(tree) == len(parts) - len(inferred.sets) < len(inferred.links)
    rebuilt = infer(parts, joins=tree, infer_joins=False)
    assert (rebuilt.sets, rebuilt.links) == (inferred.sets, inferred.links)


def test_composite_columns_correspond_whatever_order_they_are_given_in(infer):
    rows = ([1, 1, 2], ["x", "y", "x"])
    tables = {
        n: dict(zip(columns, rows, strict=True))
        for n, columns in {"a": "pq", "b": "sr", "c": "tu"}.items()
    }
    joins = [("a", ["p", "q"], "b", ["s", "r"]), ("c", ["u", "t"], "b", ["r", "s"])]
    assert infer(tables, joins=joins).keys == {"a": ("p", "q"), "b": ("s", "r"), "c": ("t", "u")}


def test_a_same_join_on_a_second_key_becomes_a_one_to_one_lookup(infer):
    tables = {
        "people": PEOPLE,
        "pay": {"who": ["a", "b"], "pay": [1, 1]},
        "news": {"address": ["x", "y", "v"], "opened": [0, 0, 1]},
    }
    joins = [("pay", "who", "people", "who"), ("news", "address", "people", "mail", "same")]
    found = infer(tables, joins=joins)
    assert (found.sets, found.lookups) == ({"pay people", "news"}, {"people.mail -> news.address"})
    assert found.relations.lookups[0].one_to_one


def test_columns_matched_to_one_attribute_have_one_name(infer, draw):
    tables = {
        "a": {"pupil": list(range(40)), "sex": draw("FM", 40)},
        "b": {"learner": list(range(40)), "mark": draw(range(5), 40)},
    }
    assert infer(tables).sets == {"a", "b"}
    matches = [("a", "pupil", "child"), ("b", "learner", "child")]
    assert infer(tables, matches=matches).sets == {"a b"}
