"""Every effect that section V-B of the paper lists for its two interventions."""

from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairsql
from fairsql.methods.published.remapping import remap
from fairsql.plan.interventions import ExcludeJoin, ExcludeMatch
from tests.support import scenarios
from tests.support.by_the_paper import mapped, not_subsumed, remapped_rows
from tests.support.replay import rows

IDS = list(range(1, 41))
SEX = ["F" if n % 3 else "M" for n in IDS]
AGE = [17 + n for n in IDS]
ROLE = ["Wife" if sex == "F" else "Husband" for sex in SEX]
WAGE = [1000 + 7 * n for n in IDS]
EMAIL = [f"p{n}@example.org" for n in IDS]
NONE = [None] * len(IDS)

TOWNS = pa.table(
    {"town_id": [1, 2, 3], "town_code": ["AX1", "BY2", "CZ3"], "climate": ["wet", "dry", "icy"]}
)
TOWN = [n % 3 + 1 for n in IDS]
CLIMATE = [["wet", "dry", "icy"][town - 1] for town in TOWN]


def keyed(**columns):
    return pa.table({"person_id": IDS, **columns})


def of(*columns):
    return list(zip(*columns, strict=True))


def cut(planned, *tables, column=None):
    (join,) = (
        join
        for join in planned.baseline.joins
        if {join.table, join.ref_table} == set(tables) and column in (None, *join.columns)
    )
    return ExcludeJoin(join)


def test_a_match_gives_way_to_another_column_of_the_source():
    other = [role.replace("Husband", "Spouse") for role in ROLE]
    people = keyed(sex=SEX, age=AGE, relationship=ROLE, role=other)
    target = {"sex": None, "age": None, "relationship": fairsql.Attribute(aliases=["role"])}
    planned = mapped({"people": people}, target)
    first = ExcludeMatch("people", "relationship", "relationship")
    assert remapped_rows(planned) == of(SEX, AGE, ROLE)
    assert remapped_rows(planned, first) == of(SEX, AGE, other)
    second = ExcludeMatch("people", "role", "relationship")
    assert remapped_rows(planned, first, second) == of(SEX, AGE, NONE)


@pytest.mark.parametrize("conflicts", ["prefer", "keep"])
def test_a_match_gives_way_to_another_source(conflicts):
    spouse = ["Spouse"] * len(IDS)
    sources = {"people": keyed(sex=SEX, age=AGE, role=ROLE), "copy": keyed(age=AGE, role=spouse)}
    joins = [("people", "person_id", "copy", "person_id", "same")]
    planned = mapped(sources, ["sex", "age", "role"], joins=joins, conflicts=conflicts)
    assert remapped_rows(planned, ExcludeMatch("people", "role", "role")) == of(SEX, AGE, spouse)


def test_a_match_gives_way_to_a_lookup():
    people = keyed(sex=SEX, town_id=TOWN, climate=["wet"] * len(IDS))
    planned = mapped({"people": people, "towns": TOWNS}, ["sex", "climate"])
    assert remapped_rows(planned, ExcludeMatch("people", "climate", "climate")) == of(SEX, CLIMATE)


def test_a_match_with_no_alternative_leaves_nulls():
    planned = mapped({"people": keyed(sex=SEX, role=ROLE)}, ["sex", "role"])
    role, sex = ExcludeMatch("people", "role", "role"), ExcludeMatch("people", "sex", "sex")
    assert remapped_rows(planned, role) == of(SEX, NONE)
    assert remapped_rows(planned, sex) == of(NONE, ROLE)
    assert remapped_rows(planned, role, sex) == of(NONE, NONE)


def test_a_source_that_loses_its_last_match_takes_its_rows_along():
    sources = {"people": keyed(sex=SEX, age=AGE).slice(0, 30), "pay": keyed(wage=WAGE)}
    planned = mapped(sources, ["sex", "age", "wage"])
    assert len(remapped_rows(planned)) == 40
    assert remapped_rows(planned, ExcludeMatch("pay", "wage", "wage")) == of(SEX, AGE, NONE)[:30]


def test_a_lookup_moves_to_another_pair_of_columns():
    # A third of the codes are missing, which shows the join that was made.
    moved = [town - 1 if n % 3 else None for n, town in zip(IDS, TOWN, strict=True)]
    codes = TOWNS["town_code"].take(moved)
    people = keyed(sex=SEX, age=AGE, town_id=TOWN, town_code=codes)
    planned = mapped({"people": people, "towns": TOWNS}, ["sex", "age", "climate"])
    first = cut(planned, "people", "towns")
    climates = TOWNS["climate"].take(moved).to_pylist()
    assert remapped_rows(planned) == of(SEX, AGE, CLIMATE)
    assert remapped_rows(planned, first) == of(SEX, AGE, climates)
    (second,) = remap(*planned, [first]).joins
    assert remapped_rows(planned, first, ExcludeJoin(second)) == of(SEX, AGE, NONE)


@pytest.mark.parametrize("lacking", [0, 2])
def test_a_merge_moves_to_another_pair_of_columns(lacking):
    emails = [*NONE[:lacking], *EMAIL[lacking:]]
    sources = {
        "people": keyed(email=emails, sex=SEX, age=AGE),
        "pay": keyed(email=EMAIL, wage=WAGE),
    }
    planned = mapped(sources, ["sex", "age", "wage"])
    first = cut(planned, "people", "pay")
    apart = [*of(SEX, AGE, NONE)[:lacking], *of(NONE, NONE, WAGE)[:lacking]]
    assert Counter(remapped_rows(planned, first)) == Counter(of(SEX, AGE, WAGE)[lacking:] + apart)
    (second,) = remap(*planned, [first]).joins
    assert second.columns != first.join.columns
    assert len(remapped_rows(planned, first, ExcludeJoin(second))) == 80


def test_merged_tables_still_meet_through_a_third_until_that_is_cut_too():
    sources = {"people": keyed(sex=SEX), "ages": keyed(age=AGE), "pay": keyed(wage=WAGE)}
    planned = mapped(sources, ["sex", "age", "wage"])
    direct, around = cut(planned, "people", "pay"), cut(planned, "ages", "pay")
    assert remapped_rows(planned, direct) == of(SEX, AGE, WAGE)
    assert remapped_rows(planned, direct, ExcludeMatch("ages", "age", "age")) == of(SEX, NONE, WAGE)
    assert remapped_rows(planned, direct, around) == of(SEX, AGE, NONE) + of(NONE, NONE, WAGE)


def test_a_lookup_goes_through_a_third_table():
    firms = pa.table({"firm_id": [11, 12], "town_id": [3, 1], "trade": ["mill", "mine"]})
    people = keyed(sex=SEX, age=AGE, town_id=TOWN, firm_id=[11 + n % 2 for n in IDS])
    planned = mapped({"people": people, "firms": firms, "towns": TOWNS}, ["sex", "age", "climate"])
    found = remapped_rows(planned, cut(planned, "people", "towns"))
    assert found == of(SEX, AGE, ["wet" if n % 2 else "icy" for n in IDS])


def test_tables_with_no_join_left_are_no_longer_aligned():
    planned = mapped({"a": keyed(sex=SEX, age=AGE), "b": keyed(wage=WAGE)}, ["sex", "age", "wage"])
    found = remapped_rows(planned, cut(planned, "a", "b"))
    assert found == of(SEX, AGE, NONE) + of(NONE, NONE, WAGE)


def test_an_aggregate_is_null_without_its_join_or_its_match():
    visits = pa.table({"person_id": IDS + IDS, "fee": WAGE + WAGE})
    target = {"sex": None, "age": None, "fees": "sum(fee)"}
    planned = mapped({"people": keyed(sex=SEX, age=AGE), "visits": visits}, target)
    assert remapped_rows(planned) == of(SEX, AGE, [2 * wage for wage in WAGE])
    (fee,) = (
        s.exclusion for s in planned.baseline.used_column_sources if s.match.table == "visits"
    )
    for exclusion in (cut(planned, "people", "visits"), fee):
        assert remapped_rows(planned, exclusion) == of(SEX, AGE, NONE)


def test_a_grain_that_supplies_nothing_still_gives_the_rows():
    sources = {"people": keyed(sex=SEX, age=AGE), "members": keyed(card=EMAIL).slice(0, 30)}
    assert remapped_rows(mapped(sources, ["sex", "age"], grain="members")) == of(SEX, AGE)[:30]


def by_hand(parts, links, interventions, names):
    """Merge the tables that the links left still connect, and drop what is subsumed."""
    sets = {name: {name} for name in parts}
    for link in links:
        if ExcludeJoin(link) not in interventions:
            merged = sets[link.table] | sets[link.ref_table]
            sets |= dict.fromkeys(merged, merged)
    found = {}
    for table, part in parts.items():
        left = [n for n in names if n in part.column_names]
        left = [n for n in left if ExcludeMatch(table, n, n) not in interventions]
        for row in part.to_pylist() if left else ():
            found.setdefault((min(sets[table]), row["row_id"]), {}).update(
                {n: row[n] for n in left}
            )
    return not_subsumed([tuple(map(row.get, names)) for row in found.values()])


@settings(max_examples=15)
@given(st.integers(2, 7), st.integers(0, 1000), st.data())
def test_any_exclusions_on_any_partition(sources, seed, data):
    table = pa.table({"sex": SEX, "role": ROLE, "age": [n % 7 or None for n in IDS], "pay": WAGE})
    parts, names = scenarios.partition(table, sources, seed), table.column_names
    planned = mapped(parts, names)
    links = planned.baseline.joins
    matches = [source.exclusion for source in planned.baseline.used_column_sources]
    chosen = data.draw(st.sets(st.sampled_from(matches), max_size=len(matches) - 1))
    chosen |= {ExcludeJoin(link) for link in links if data.draw(st.booleans())}
    expected = by_hand(parts, links, chosen, names)
    assert Counter(remapped_rows(planned, *chosen)) == Counter(expected)


def test_no_exclusion_gives_the_integration_less_what_is_subsumed():
    people = keyed(sex=SEX, town_id=[town if n % 5 else None for n, town in enumerate(TOWN)])
    sources, target = {"people": people, "towns": TOWNS}, ["sex", "climate"]
    expected = not_subsumed(rows(fairsql.integrate(sources, target, sensitive="sex")))
    assert remapped_rows(mapped(sources, target)) == expected
    assert len(expected) == 32
