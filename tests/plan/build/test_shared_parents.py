"""Aggregates over rows that share a parent with the entity, against sums made in Python."""

from collections import Counter

import pyarrow as pa
import pytest

import fairsql
from fairsql import Attribute
from tests.support.replay import assert_replays, bag, rows

FARMS = pa.table({"farm_id": [11, 12, 13], "county": ["Kent", "Kent", "Fife"]})
HARVESTS = [(11, 1, 3), (11, 4, 5), (11, 4, 5), (12, 2, 7), (12, 9, 11), (None, 1, 13)]
# Two reviews are alike, one has no date, one no farm, and one a farm with no harvest.
REVIEWS = [(12, 3), (11, 5), (11, 2), (11, 5), (12, None), (None, 9), (13, 9)]
FARMING = {
    "farms": FARMS,
    "harvests": pa.table([*zip(*HARVESTS, strict=True)], ["farm_id", "week", "tonnes"]),
    "reviews": pa.table([*zip(*REVIEWS, strict=True)], ["farm_id", "held"]),
}
HOMES = pa.table({"home_id": [1, 2, 3], "ward_id": [8, 8, 9], "rooms": [4, 2, 3]})
AGES = [(1, 40), (1, 9), (1, 4), (2, 70), (3, 33), (3, 15)]
PEOPLE = pa.table(
    [range(101, 107), *zip(*AGES, strict=True), [*"FMFMFM"]], ["person_id", "home_id", "age", "sex"]
)
CHILDREN = "count(age) FILTER (WHERE age < 18)"


def children(*homes):
    return sum(home in homes and age < 18 for home, age in AGES)


def test_each_cut_off_sees_its_parents_earlier_rows(tmp_path):
    def tonnes(farm, held):
        own = (t for f, week, t in HARVESTS if farm and f == farm and week < (held or 0))
        return sum(own) or None

    target = {"held": None, "before": "sum(tonnes) FILTER (WHERE week < held)", "n": "count(week)"}
    result = fairsql.integrate(FARMING, target)
    counts = Counter(farm for farm, *_ in HARVESTS if farm)
    assert rows(result) == [(held, tonnes(farm, held), counts[farm]) for farm, held in REVIEWS]
    assert_replays(result, tmp_path)
    assert rows(fairsql.run(tmp_path / "job.toml")) == rows(result)


@pytest.mark.parametrize("sensitive", [None, "sex"])
def test_a_person_gets_a_count_of_their_own_household(sensitive):
    target = {"sex": None, "rooms": None, "children": CHILDREN}
    result = fairsql.integrate({"homes": HOMES, "people": PEOPLE}, target, sensitive=sensitive)
    assert [row[2] for row in rows(result)] == [children(home) for home, _ in AGES]


def test_via_chooses_a_farther_parent_and_serves_a_bare_count():
    wards = pa.table({"ward_id": [8, 9], "ward": ["east", "west"]})
    target = {
        "age": None,
        "near": Attribute(CHILDREN, via="ward_id"),
        "size": Attribute("count(*)", via="home_id"),
    }
    result = fairsql.integrate({"homes": HOMES, "people": PEOPLE, "wards": wards}, target)
    sizes = Counter(home for home, _ in AGES)
    ward = {1: (1, 2), 2: (1, 2), 3: (3,)}
    assert rows(result) == [(age, children(*ward[home]), sizes[home]) for home, age in AGES]


def test_a_household_is_whole_though_its_people_are_in_two_files():
    sources = {"homes": HOMES, "people_1": PEOPLE.slice(0, 2), "people_2": PEOPLE.slice(2)}
    joins = [(table, "home_id", "homes", "home_id") for table in ("people_1", "people_2")]
    joins.append(("people_1", "person_id", "people_2", "person_id", "same"))
    result = fairsql.integrate(sources, {"age": None, "children": CHILDREN}, joins=joins)
    assert bag(result) == Counter((age, children(home)) for home, age in AGES)


def test_two_parents_need_a_choice(ways_out):
    trades = [5, 6, 5, 5, 6, 6]
    sources = {
        "homes": HOMES,
        "trades": pa.table({"trade_id": [5, 6], "trade": ["smith", "cook"]}),
        "people": PEOPLE.append_column("trade_id", pa.array(trades)),
    }
    people = [(home, trade, age) for (home, age), trade in zip(AGES, trades, strict=True)]
    expected = [
        Counter((own[2], max(p[2] for p in people if p[part] == own[part])) for own in people)
        for part in (slice(0, 1), slice(1, 2), slice(0, 2))
    ]
    found = ways_out(sources, {"age": None, "oldest": "max(age)"}, "Say which rows")
    assert len(found) == 3 and all(each in found for each in expected)


def test_an_entity_that_stands_for_two_parents_together_is_matched_on_both():
    pairs = [(rider, heat) for rider in range(1, 9) for heat in range(21, 27)]
    entries = [*pairs, pairs[0]]
    falls = [pair for pair in pairs for _ in range(sum(pair) % 4)]
    sources = {
        "riders": pa.table({"rider_id": range(1, 9)}),
        "heats": pa.table({"heat_id": range(21, 27)}),
        "entries": pa.table(
            [*zip(*entries, strict=True), range(49)], ["rider_id", "heat_id", "bib"]
        ),
        "falls": pa.table(
            [*zip(*falls, strict=True), [1] * len(falls)], ["rider_id", "heat_id", "lap"]
        ),
    }
    joins = [
        (table, f"{parent}_id", f"{parent}s", f"{parent}_id")
        for table in ("entries", "falls")
        for parent in ("rider", "heat")
    ]
    target = {"bib": None, "n": "count(lap)"}
    result = fairsql.integrate(sources, target, joins=joins, infer_joins=False)
    assert [n for _, n in rows(result)] == [falls.count(pair) for pair in entries]


def test_the_events_of_a_whole_household_can_be_asked_for():
    fees = [(101, 1), (102, 2), (102, 4), (104, 8), (106, 16)]
    visits = pa.table([*zip(*fees, strict=True)], ["person_id", "fee"])
    target = {"sex": None, "own": "sum(fee)", "all": Attribute("sum(fee)", via="home_id")}
    result = fairsql.integrate({"homes": HOMES, "people": PEOPLE, "visits": visits}, target)
    assert [row[1:] for row in rows(result)] == [
        (1, 7),
        (6, 7),
        (None, 7),
        (8, 8),
        (None, 16),
        (16, 16),
    ]


def test_a_parents_value_is_not_added_up_once_for_each_member():
    with pytest.raises(fairsql.JoinError, match="rows of 'people'"):
        fairsql.integrate({"homes": HOMES, "people": PEOPLE}, {"sex": None, "n": "sum(rooms)"})
