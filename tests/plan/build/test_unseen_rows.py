"""With `as_of`, an event's own rows may all come too late, where its parent's history is meant."""

from collections import Counter

import pytest

import fairsql
from tests.support.jobs.exports.drawing import table
from tests.support.replay import bag

HIRES = [(11, 1, 1), (12, 1, 4), (13, 1, 8), (14, 2, 5)]
OPTIONS = {
    "joins": [
        ("hires", "client_id", "clients", "client_id", "lookup"),
        ("fees", "hire_id", "hires", "hire_id", "lookup"),
    ],
    "infer_joins": False,
    "grain": "hires",
    "as_of": "hired_on",
    "event_time": {"fees": "paid_on", "hires": None},
}
EARLIER = Counter([(1, 0), (4, 2), (8, 4), (5, 0)])
TARGET = {"hired_on": None, "n": "count(paid_on)"}


def sources(*delays):
    fees = [(hire, day + delay) for hire, _, day in HIRES for delay in delays]
    return {
        "clients": table("client_id sex", [(1, "F"), (2, "M")]),
        "hires": table("hire_id client_id hired_on", HIRES),
        "fees": table("hire_id paid_on", fees),
    }


def test_own_rows_that_are_never_seen_are_a_choice_against_the_parents(ways_out):
    found = ways_out(sources(0, 1), TARGET, "only 0 of the 8 rows", **OPTIONS)
    assert found == [EARLIER, Counter((day, 0) for *_, day in HIRES)]


def test_so_are_rows_of_one_time_of_which_a_few_come_just_before(ways_out):
    fees = table("hire_id paid_on", [(11, 0), (11, 0), (12, 4), (12, 4), (13, 8), (14, 5)])
    found = ways_out(sources(0) | {"fees": fees}, TARGET, "only 2 of the 6 rows", **OPTIONS)
    assert found[0] == Counter([(1, 2), (4, 2), (8, 4), (5, 0)])


def test_own_rows_that_are_seen_are_meant():
    result = fairsql.integrate(sources(-1, 1), TARGET, **OPTIONS)
    assert bag(result) == Counter((day, 1) for *_, day in HIRES)


def test_a_table_in_via_is_not_ignored():
    target = TARGET | {"n": fairsql.Attribute("count(paid_on)", via="clients")}
    with pytest.raises(fairsql.JoinError, match="without that table") as stopped:
        fairsql.integrate(sources(0, 1), target, **OPTIONS)
    target |= stopped.value.advice[0]["target"]
    assert bag(fairsql.integrate(sources(0, 1), target, **OPTIONS)) == EARLIER
