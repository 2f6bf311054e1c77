"""Several routes lead to one table. The joins are given, so only the choice is tested."""

from collections import Counter

import pyarrow as pa
import pytest

import fairsql
from fairsql import Attribute
from tests.support.replay import bag, rows

TOWNS = {1: "Ely", 2: "Rye", 3: "Wem"}


def school(teacher_towns=(3, 3, 1), club_towns=(1, 2)):
    """An essay's town is its teacher's, two joins away, or its pupil's club's, three away."""
    tables = {
        "towns": {"town_id": [*TOWNS], "town": [*TOWNS.values()]},
        "clubs": {"club_id": [7, 8], "town_id": club_towns},
        "pupils": {"pupil_id": [20, 21], "club_id": [7, 8]},
        "teachers": {"teacher_id": [40, 41, 42], "town_id": teacher_towns},
        "essays": {"pupil_id": [20, 21, 21], "teacher_id": [40, 41, 41], "mark": [5, 6, 9]},
    }
    links = [("clubs", "town"), ("teachers", "town"), ("pupils", "club")]
    links += [("essays", "pupil"), ("essays", "teacher")]
    joins = [(table, f"{to}_id", f"{to}s", f"{to}_id", "lookup") for table, to in links]
    return {n: pa.table(t) for n, t in tables.items()}, {"joins": joins, "infer_joins": False}


BY_TEACHER = Counter([(5, "Wem"), (6, "Wem"), (9, "Wem")])
BY_PUPIL = Counter([(5, "Ely"), (6, "Rye"), (9, "Rye")])


def test_routes_of_different_lengths_that_disagree_need_a_choice(ways_out):
    sources, hints = school()
    assert ways_out(sources, ["mark", "town"], "could be", **hints) == [BY_TEACHER, BY_PUPIL]


@pytest.mark.parametrize(
    ("name", "expected"), [("pupil_town", BY_PUPIL), ("TeachersTown", BY_TEACHER)]
)
def test_the_attributes_name_chooses_a_route(name, expected):
    sources, hints = school()
    assert bag(fairsql.integrate(sources, {"mark": None, name: "town"}, **hints)) == expected


def test_routes_that_agree_need_no_choice():
    sources, hints = school(teacher_towns=(1, 2, 3))
    assert bag(fairsql.integrate(sources, ["mark", "town"], **hints)) == BY_PUPIL


def test_of_routes_that_agree_the_fuller_is_taken():
    sources, hints = school(teacher_towns=(None, 2, 3))
    assert bag(fairsql.integrate(sources, ["mark", "town"], **hints)) == BY_PUPIL


def test_a_rows_own_plain_reference_beats_that_of_a_row_it_refers_to():
    sources, hints = school()
    sources["essays"] = sources["essays"].append_column("town_id", pa.array([2, 1, 1]))
    hints["joins"].append(("essays", "town_id", "towns", "town_id"))
    found = fairsql.integrate(sources, {"mark": None, "town": None, "club_town": "town"}, **hints)
    assert rows(found) == [(5, "Rye", "Ely"), (6, "Ely", "Rye"), (9, "Ely", "Rye")]


def test_an_aggregates_routes_that_disagree_need_a_choice(ways_out):
    sources, hints = school()
    assert ways_out(sources, {"town": None, "total": "sum(mark)"}, "could follow", **hints) == [
        Counter([("Ely", None), ("Rye", None), ("Wem", 20)]),
        Counter([("Ely", 5), ("Rye", 15), ("Wem", None)]),
    ]


def test_an_aggregates_filter_does_not_guess_between_two_roles(ways_out):
    sources = {
        "towns": pa.table({"town_id": [*TOWNS], "town": [*TOWNS.values()]}),
        "vans": pa.table({"van_id": [5, 6], "plate": ["p", "q"]}),
        "runs": pa.table({"van_id": [5, 5, 6], "start": [1, 1, 2], "finish": [2, 3, 1]}),
    }
    joins = [("runs", end, "towns", "town_id", "lookup") for end in ("start", "finish")]
    hints = {"joins": [*joins, ("runs", "van_id", "vans", "van_id")], "infer_joins": False}
    count = "count(runs.van_id) FILTER (WHERE town = 'Ely')"
    assert ways_out(sources, {"plate": None, "n": count}, "could be", **hints) == [
        Counter([("p", 2), ("q", 0)]),
        Counter([("p", 0), ("q", 1)]),
    ]
    both = {"plate": None, "a": Attribute(count, via="start"), "b": Attribute(count, via="finish")}
    assert rows(fairsql.integrate(sources, both, **hints)) == [("p", 2, 0), ("q", 0, 1)]


def test_another_row_of_the_same_table_is_meant_only_by_its_role():
    crew = pa.table({"id": [1, 2, 3], "name": ["Ann", "Bo", "Cy"], "mentor_id": [None, 1, 2]})
    target = {"crew_name": "name", "mentor_name": "name"}
    found = fairsql.integrate({"crew": crew}, target, joins=[("crew", "mentor_id", "crew", "id")])
    assert rows(found) == [("Ann", None), ("Bo", "Ann"), ("Cy", "Bo")]


def test_each_of_many_roles_can_be_named():
    roles = ["", "old_", "new_", "first_", "last_", "next_", "best_", "very_best_"]
    moves = pa.table({f"{role}town_id": [n % 3 + 1] for n, role in enumerate(roles)})
    sources = {"moves": moves, "towns": school()[0]["towns"]}
    joins = [("moves", key, "towns", "town_id", "lookup") for key in moves.column_names]
    target = {f"{role}town": "towns.town" for role in roles}
    found = fairsql.integrate(sources, target, joins=joins, grain="moves")
    assert rows(found) == [tuple(TOWNS[n % 3 + 1] for n in range(len(roles)))]


def test_a_role_whose_join_is_unknown_is_not_filled_through_another(ways_out):
    runs = pa.table({"start": [1, 1, 2, 2], "finish": [2, 3, 3, 3], "miles": [5, 6, 7, 8]})
    sources = {"runs": runs, "towns": school()[0]["towns"]}
    target, joins = {"miles": None, "start_town": "town"}, [("runs", "finish", "towns", "town_id")]
    assert ways_out(sources, target, "its name suggests", joins=joins) == [
        Counter([(5, "Ely"), (6, "Ely"), (7, "Rye"), (8, "Rye")]),
        Counter([(5, "Rye"), (6, "Wem"), (7, "Wem"), (8, "Wem")]),
    ]
