"""The checks that catch a join which inference overlooked, whatever its weights are."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import pytest

import fairsql
from fairsql.discovery import discover
from fairsql.discovery.joins.infer_relations import relations_of
from fairsql.options.hints import Hints
from tests.support.jobs.exports.drawing import table
from tests.support.replay import bag


@pytest.fixture
def inferring():
    """Makes inference find just these lookups, until the user gives some.

    The last `rejected` of them are weighed and left.
    """

    def find(*joins, rejected=0):
        stated = Hints.parse(joins=[(*join, "lookup") for join in joins], infer_joins=False)

        def found(index, hints):
            if hints.joins:
                return relations_of(index, replace(hints, infer_joins=False))
            relations = relations_of(index, stated)
            lookups = tuple(replace(join, given=False) for join in relations.lookups)
            made = len(lookups) - rejected
            return replace(relations, lookups=lookups[:made], rejected=lookups[made:])

        return patch.object(discover, "relations_of", found)

    return find


OWNERS = table("owner_id licence_no sex", [(1, 30, "F"), (2, 10, "M"), (3, 20, "F")])
BY_SEAT = ("boats", "seats", "owners", "owner_id")


def test_a_key_of_the_same_name_that_pairs_the_rows_otherwise_stops_the_job(inferring, ways_out):
    boats = table("licence_no seats metres", [(10, 1, 5), (10, 2, 6), (20, 2, 7)])
    with inferring(BY_SEAT):
        found = ways_out({"owners": OWNERS, "boats": boats}, ["metres", "sex"], "pair their rows")
    assert found == [
        Counter([(5, "M"), (6, "M"), (7, "F")]),
        Counter([(5, "F"), (6, "M"), (7, "M")]),
    ]


def test_a_key_of_the_same_name_that_pairs_them_alike_does_not(inferring):
    boats = table("licence_no seats metres", [(30, 1, 5), (10, 2, 6), (10, 2, 7)])
    with inferring(BY_SEAT):
        result = fairsql.integrate({"owners": OWNERS, "boats": boats}, ["metres", "sex"])
    assert bag(result) == Counter([(5, "F"), (6, "M"), (7, "M")])


def test_two_aggregates_rows_are_not_paired_so_their_common_key_is_no_matter(inferring):
    sources = {
        "owners": OWNERS,
        "fines": table("owner_id trip_id fine", [(1, 7, 50), (1, 8, 60)]),
        "fees": table("owner_id trip_id fee", [(2, 7, 1), (2, 7, 2)]),
    }
    target = {"sex": None, "fined": "sum(fine)", "paid": "sum(fee)"}
    with inferring(*((child, "owner_id", "owners", "owner_id") for child in ("fines", "fees"))):
        result = fairsql.integrate(sources, target)
    assert bag(result) == Counter([("F", 110, None), ("M", None, 3), ("F", None, None)])


def test_a_file_of_the_entities_that_no_join_reaches_is_not_left_empty(inferring, ways_out):
    sources = {
        "train": table("owner_id sex label", [(1, "F", 0), (2, "M", 1)]),
        "test": table("owner_id sex", [(3, "F"), (4, "M")]),
        "fees": table("owner_id fee", [(1, 1), (1, 2), (3, 4)]),
    }
    target = {"sex": None, "paid": "sum(fee)"}
    with inferring(("fees", "owner_id", "train", "owner_id")):
        found = ways_out(sources, target, "other values are in test", grain=["train", "test"])
    assert found[0] == Counter([("F", 3), ("M", None), ("F", 4), ("M", None)])


def test_a_longer_role_is_not_filled_through_the_shorter_one(inferring, ways_out):
    clubs = table("chair_id vice_chair_id size", [(1, 2, 5), (1, 3, 6)])
    target = {"size": None, "vice_chair": "sex"}
    with inferring(("clubs", "chair_id", "owners", "owner_id")):
        found = ways_out({"owners": OWNERS, "clubs": clubs}, target, "suggests clubs.vice_chair_id")
    assert found == [Counter([(5, "M"), (6, "F")]), Counter([(5, "F"), (6, "F")])]


def test_a_key_is_known_by_the_name_that_another_table_has_for_it(inferring, ways_out):
    sources = {
        "owners": OWNERS,
        "trips": table("trip_id skipper", [(7, 1), (8, 2)]),
        "fines": table("trip_id skipper fine", [(7, 1, 50), (7, 3, 60), (8, 3, 70)]),
    }
    by_trip = ("fines", "trip_id", "trips", "trip_id"), ("trips", "skipper", "owners", "owner_id")
    with inferring(*by_trip):
        found = ways_out(sources, {"sex": None, "fined": "sum(fine)"}, "pair their rows")
    assert found[0] == Counter([("F", 50), ("M", None), ("F", 130)])


def test_a_role_in_text_stops_the_job_though_few_of_its_values_are_found(inferring, ways_out):
    sources = {
        "people": table("name age", [("Ann", 30), ("Bo", 40)]),
        "calls": table(
            "name callee minutes", [("Ann", "Bo", 1), ("Ann", "Cy", 2), ("Bo", "Di", 4)]
        ),
    }
    target = {"age": None, "as_callee": "sum(minutes)"}
    with inferring(("calls", "name", "people", "name")):
        found = ways_out(sources, target, "suggests calls.callee")
    assert found == [Counter([(30, None), (40, 1)]), Counter([(30, 3), (40, 4)])]


def test_a_role_may_refer_to_a_second_key(inferring, ways_out):
    sources = {
        "owners": table("owner_id email sex", [(1, "a@x", "F"), (2, "b@x", "M")]),
        "gifts": table("owner_id recipient_email price", [(1, "b@x", 5), (1, "a@x", 6)]),
    }
    with inferring(("gifts", "owner_id", "owners", "owner_id")):
        found = ways_out(sources, {"price": None, "recipient": "sex"}, "values of owners.email")
    assert found == [Counter([(5, "M"), (6, "F")]), Counter([(5, "F"), (6, "F")])]


def test_a_role_in_the_entitys_own_table_does_not_give_its_own_value(inferring, ways_out):
    staff = table("staff_id mentor_id age", [(10, 50, 31), (50, 90, 42), (90, None, 53)])
    with inferring():
        found = ways_out({"staff": staff}, {"age": None, "mentor_age": "age"}, "entity's own")
    assert found == [
        Counter([(31, 42), (42, 53), (53, None)]),
        Counter([(31, 31), (42, 42), (53, 53)]),
    ]


def test_small_numbers_that_a_name_mentions_are_no_role(inferring):
    sales = table("sale_id shop_id fee", [(1, 2, 5), (2, 2, 6), (3, 1, 7)])
    with inferring():
        result = fairsql.integrate({"sales": sales}, {"shop_income": "fee"})
    assert bag(result) == Counter([(5,), (6,), (7,)])


def test_a_named_table_that_may_have_its_own_join_is_not_read_through_a_link(inferring, ways_out):
    sources = {
        "owners": OWNERS,
        "clubs": table("club_id head dues", [(7, 3, 100), (8, 3, 200)]),
        "members": table("owner_id club_id", [(1, 7), (1, 8), (2, 7)]),
    }
    links = (
        ("members", "owner_id", "owners", "owner_id"),
        ("members", "club_id", "clubs", "club_id"),
    )
    with inferring(*links):
        found = ways_out(sources, {"licence_no": None, "due": "sum(clubs.dues)"}, "'members'")
    assert found == [
        Counter([(30, 300), (10, 100), (20, None)]),
        Counter([(30, None), (10, None), (20, 300)]),
    ]


def test_two_children_are_not_paired_unasked_by_one_of_two_parents(inferring, ways_out):
    sources = {
        "owners": OWNERS,
        "plans": table("plan_id kind", [(1, "a"), (2, "b"), (3, "a")]),
        "covers": table(
            "cover_id owner_id plan_id premium", [(5, 1, 1, 50), (6, 1, 2, 60), (7, 2, 1, 70)]
        ),
        "claims": table("claim_id owner_id plan_id loss", [(8, 1, 1, 500), (9, 1, 2, 800)]),
    }
    joins = [
        (child, f"{parent}_id", f"{parent}s", f"{parent}_id")
        for child in ("covers", "claims")
        for parent in ("owner", "plan")
    ]
    with inferring(*joins):
        found = ways_out(sources, ["premium", "loss"], "joined directly")
    assert Counter([(50, 500), (60, 800), (70, None)]) in found


def test_keys_of_one_name_with_no_value_in_common_are_named():
    sources = {
        "owners": table("owner_id sex", [("P-1", "F"), ("P-2", "M")]),
        "fees": table("owner_id fee", [("Q/1", 5), ("Q/1", 6)]),
    }
    with pytest.raises(fairsql.JoinError, match=r"fees\.owner_id has none of the values of owners"):
        fairsql.integrate(sources, {"sex": None, "paid": "sum(fee)"})


def test_a_column_of_a_keys_codes_may_be_a_direct_join_however_long_its_table(inferring, ways_out):
    funds = ["k7", "q2"]
    sources = {
        "funds": table("code title", [("k7", "North"), ("q2", "South")]),
        "stays": table("stay_id bearer nights", [(n, funds[n % 2], n % 5) for n in range(40)]),
        "doses": table("stay_id code", [(1, "k7"), (1, "k7"), (2, "q2"), (3, "q2")]),
    }
    with inferring(("doses", "stay_id", "stays", "stay_id"), ("doses", "code", "funds", "code")):
        found = ways_out(sources, ["nights", "title"], "may also be joined directly")
    assert Counter((n % 5, "South" if n % 2 else "North") for n in range(40)) in found


def test_an_aggregates_rows_are_offered_the_lookup_that_they_lack(inferring):
    sources = {
        "owners": OWNERS,
        "fills": table("owner_id grade litres", [(1, "x", 2), (1, "y", 3), (2, "x", 4)]),
        "fuels": table("grade price", [("x", 10), ("y", 100)]),
    }
    to_owners = ("fills", "owner_id", "owners", "owner_id")
    with inferring(to_owners), pytest.raises(fairsql.JoinError) as stopped:
        fairsql.integrate(sources, {"sex": None, "cost": "sum(litres * price)"})
    assert stopped.value.advice[0] == {"joins": [("fills", "grade", "fuels", "grade", "lookup")]}


def test_two_children_are_offered_a_join_on_their_parents_keys_under_any_names(inferring):
    sources = {
        "owners": OWNERS,
        "plans": table("plan_id kind", [(1, "a"), (2, "b")]),
        "rates": table("who what rate", [(1, 1, 5), (1, 2, 6), (2, 1, 7)]),
        "uses": table("user item hours", [(1, 1, 50), (1, 1, 60), (2, 1, 70)]),
    }
    joins = [(t, c, "owners", "owner_id") for t, c in [("rates", "who"), ("uses", "user")]]
    joins += [(t, c, "plans", "plan_id") for t, c in [("rates", "what"), ("uses", "item")]]
    with inferring(*joins), pytest.raises(fairsql.JoinError) as stopped:
        fairsql.integrate(sources, {"sex": None, "cost": "sum(hours * rate)"})
    whole = ("uses", ["user", "item"], "rates", ["who", "what"], "lookup")
    assert stopped.value.advice[0] == {"joins": [whole]}


@pytest.mark.parametrize("stranger", [[], [(999, 1)]])
def test_more_columns_for_some_people_do_not_drop_the_others(inferring, stranger):
    sources = {
        "people": table("person_id age", [(n, 20 + n % 7) for n in range(100)]),
        "deaths": table("person_id day", [*((n, n % 9) for n in range(0, 100, 2)), *stranger]),
    }
    with inferring(("deaths", "person_id", "people", "person_id")):
        if stranger:
            with pytest.raises(fairsql.JoinError, match="at most one row for each"):
                fairsql.integrate(sources, ["age", "day"])
        else:
            found = bag(fairsql.integrate(sources, ["age", "day"]))
            assert found == Counter((20 + n % 7, None if n % 2 else n % 9) for n in range(100))


def test_a_part_of_the_table_that_lacks_the_label_keeps_its_rows(inferring):
    sources = {
        "train": table("owner_id sex age town label", [(1, "F", 3, "a", 0), (2, "M", 4, "a", 1)]),
        "test": table("owner_id sex age town", [(3, "F", 5, "b"), (4, "M", 5, "b")]),
        "fees": table("owner_id fee", [(1, 1), (1, 2), (3, 4)]),
    }
    with inferring(*(("fees", "owner_id", part, "owner_id") for part in ("train", "test"))):
        result = fairsql.integrate(sources, ["sex", "label"])
    assert bag(result) == Counter([("F", 0), ("M", 1), ("F", None), ("M", None)])


def test_part_of_a_key_is_no_plain_reference_where_the_whole_finds_more(inferring, ways_out):
    sources = {
        "clubs": table("code title", [("A", "Ash"), ("B", "Birch")]),
        "sides": table("club year code", [("A", 1, "A"), ("X", 1, "B"), ("B", 2, "A")]),
        "wages": table("club year wage", [("A", 1, 5), ("X", 1, 6), ("B", 2, 7), ("B", 2, 8)]),
    }
    whole = ("wages", ["club", "year"], "sides", ["club", "year"])
    with inferring(whole, ("wages", "club", "clubs", "code"), ("sides", "code", "clubs", "code")):
        found = ways_out(sources, ["wage", "title"], "'title' could be")
    assert Counter([(5, "Ash"), (6, "Birch"), (7, "Ash"), (8, "Ash")]) in found


def test_row_numbers_do_not_pair_tables_that_a_key_joins(inferring, ways_out):
    sources = {
        "owners": table("zeile owner_id sex", [(1, 7, "F"), (2, 8, "M")]),
        "boats": table("zeile owner_id metres", [(1, 8, 5), (2, 8, 6)]),
    }
    by_rows = ("owners", "zeile", "boats", "zeile")
    joins = by_rows, ("boats", "owner_id", "owners", "owner_id")
    with inferring(*joins), pytest.raises(fairsql.JoinError, match="only number") as stopped:
        fairsql.integrate(sources, ["metres", "sex"], grain="owners")
    result = fairsql.integrate(sources, ["metres", "sex"], **stopped.value.advice[0])
    assert bag(result) == Counter([(5, "M"), (6, "M")])


@pytest.mark.parametrize("column", ["owner_id", "owner"])
def test_a_key_in_the_tables_identifier_or_named_after_its_table_is_not_passed_over(
    inferring, ways_out, column
):
    sources = {
        "owners": OWNERS,
        "trips": table("trip_id owner_id", [(7, 1), (8, 2)]),
        "fines": table(f"trip_id {column} fine", [(7, 1, 50), (7, 3, 60), (8, 3, 60)]),
    }
    by_trip = ("fines", "trip_id", "trips", "trip_id"), ("trips", "owner_id", "owners", "owner_id")
    with inferring(*by_trip):
        found = ways_out(sources, {"licence_no": None, "fined": "sum(fine)"}, "pair their rows")
    assert found[0] == Counter([(30, 50), (10, None), (20, 120)])


def test_a_similar_name_is_not_used_where_the_join_to_the_very_name_was_left(inferring, ways_out):
    sources = {
        "owners": table("owner_id gender", [(1, "F"), (2, "M")]),
        "crew": table("badge sex", [(7, "M"), (8, "F")]),
        "trips": table("owner_id aboard miles", [(1, 7, 5), (1, 8, 6), (2, 8, 9)]),
    }
    joins = ("trips", "owner_id", "owners", "owner_id"), ("trips", "aboard", "crew", "badge")
    with inferring(*joins, rejected=1):
        found = ways_out(sources, ["miles", "sex"], "that very name")
    assert found == [
        Counter([(5, "M"), (6, "F"), (9, "F")]),
        Counter([(5, "F"), (6, "F"), (9, "M")]),
    ]


def test_a_join_is_offered_between_the_tables_that_the_two_are_joined_to(inferring):
    sources = {
        "owners": table("owner_id sex", [("k7", "F"), ("q2", "M")]),
        "trips": table("trip_id skipper", [(70, "k7"), (85, "k7"), (90, "q2")]),
        "fines": table("trip_id fine", [(70, 5), (70, 6), (90, 6)]),
    }
    to_trips = ("fines", "trip_id", "trips", "trip_id")
    with inferring(to_trips), pytest.raises(fairsql.JoinError) as stopped:
        fairsql.integrate(sources, {"sex": None, "fined": "sum(fine)"})
    assert stopped.value.advice[0] == {
        "joins": [("trips", "skipper", "owners", "owner_id", "lookup")]
    }


def test_a_plain_attribute_may_be_given_several_keys_to_follow():
    sources = {
        "owners": OWNERS,
        "trips": table("trip_id skipper mate", [(7, 1, 2), (8, 2, 3)]),
        "swaps": table("given taken fee", [(7, 8, 50), (8, 7, 60), (8, 7, 70)]),
    }
    joins = [("trips", key, "owners", "owner_id", "lookup") for key in ("skipper", "mate")]
    joins += [("swaps", key, "trips", "trip_id", "lookup") for key in ("given", "taken")]
    target = {"fee": None, "licence_no": fairsql.Attribute(via="taken+mate")}
    result = fairsql.integrate(sources, target, joins=joins, infer_joins=False)
    assert bag(result) == Counter([(50, 20), (60, 10), (70, 10)])
