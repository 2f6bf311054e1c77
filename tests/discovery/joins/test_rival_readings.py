"""Tables that are each unique on one key: the same entities, child and parent, or a union."""

from datetime import date, timedelta

import pyarrow as pa
import pytest

import fairsql
from tests.support.replay import rows


def ids(n, start=1):
    return list(range(start, start + n))


def days(n):
    return [date(2021, 1, 1) + timedelta(days=number) for number in range(n)]


@pytest.fixture
def shop(draw):
    """Five loans, to five of forty clients, one of whom is no longer listed."""
    loans = {"client_id": [3, 17, 22, 31, 44], "branch_id": [1, 2, 1, 2, 2], "day": days(5)}
    return {
        "clients": {"client_id": ids(40), "age": draw(range(20, 60), 40)},
        "branches": {"branch_id": ids(2), "floor": [0, 0]},
        "loans": loans | {"owed": [5, 5, 7, 8, 9]},
        "calls": {"client_id": draw(ids(40), 90), "minutes": draw(range(9), 90)},
    }


def test_a_foreign_key_that_is_unique_by_luck_stays_a_lookup(infer, shop):
    found = infer(shop)
    assert (found.links, found.doubts) == ([], [])
    assert found.lookups == {
        "loans.client_id -> clients.client_id",
        "loans.branch_id -> branches.branch_id",
        "calls.client_id -> clients.client_id",
    }


def test_a_short_child_gives_its_own_rows_and_adds_none_to_its_parent(shop):
    tables = {name: pa.table(columns) for name, columns in shop.items()}
    ages = dict(zip(*shop["clients"].values(), strict=True))
    loans = list(zip(shop["loans"]["owed"], shop["loans"]["client_id"], strict=True))
    got = rows(fairsql.integrate(tables, ["owed", "age"]))
    assert sorted(got, key=str) == sorted(((n, ages.get(who)) for n, who in loans), key=str)
    assert len(rows(fairsql.integrate(tables, {"age": None, "debt": "sum(owed)"}))) == len(ages)


def test_so_many_rows_without_a_repeat_are_the_same_entities(infer, draw, shop):
    shop["clients"] = {"client_id": ids(400), "age": draw(range(20, 60), 400)}
    shop["loans"] = {"client_id": ids(300, 50), "branch_id": draw(ids(2), 300), "day": days(300)}
    assert "clients loans" in infer(shop).sets


def test_a_few_rows_of_further_columns_are_still_merged(infer, draw):
    people = {"person_id": ids(10), "sex": draw("FM", 10)}
    found = infer({"people": people, "tests": {"person_id": ids(8, 2), "mark": draw(ids(5), 8)}})
    assert (found.sets, found.doubts) == ({"people tests"}, [])


def test_a_column_refers_past_a_foreign_key_of_its_name_that_does_not_repeat(infer):
    numbers = ids(6, 700_001)
    found = infer(
        {
            "t1": {"ssn": numbers, "born": [1950, 1960] * 3},
            "t2": {"stay_id": ids(3, 3215), "patient": numbers[1:4], "room": [1, 1, 2]},
            "t3": {"patient": numbers[1:3] * 3, "dose": [1, 2, 2] * 2},
        }
    )
    assert found.lookups == {"t2.patient -> t1.ssn", "t3.patient -> t1.ssn"}


def test_yearly_files_each_look_up_the_people(infer, draw):
    staff = ids(60, 1001)
    tables = {"employees": {"employee_id": staff, "sex": draw("FM", 60)}}
    for year in (2021, 2022, 2023):
        some = [n for n in staff if (n + year) % 9]
        pay = draw(range(300, 900), len(some))
        tables[f"pay_{year}"] = {"employee_id": some, "year": [year] * len(some), "salary": pay}
    tables["absences"] = {"employee_id": draw(staff, 150), "hours": draw(ids(8), 150)}
    found = infer(tables)
    assert (found.links, found.doubts) == ([], [])
    children = tables.keys() - {"employees"}
    assert found.lookups == {f"{t}.employee_id -> employees.employee_id" for t in children}


def test_two_kinds_of_balance_both_reach_their_holder(infer, draw):
    def balances(n):
        return {"holder_id": ids(n), "balance": draw(range(10_000), n)}

    names = {"holder_id": ids(30), "name": [f"name {n}" for n in draw(range(999), 30)]}
    found = infer({"register": names, "current": balances(30), "deposit": balances(24)})
    assert found.lookups == {f"{t}.holder_id -> register.holder_id" for t in ("current", "deposit")}


LAYOUTS = {
    "arm": lambda n: [number % 3 for number in range(n)],
    "sex": lambda n: ["F"] * 50 + ["M"] * (n - 50),
    "day": days,
    "label": lambda n: [f"S{number:03}" for number in ids(n)],
}


@pytest.mark.parametrize("key", ["id", "patient_id"])
@pytest.mark.parametrize("sizes", [(120, 120), (120, 90)])
def test_sites_that_lay_out_their_rows_alike_are_unioned(infer, draw, key, sizes):
    def site(n):
        laid_out = {name: values(n) for name, values in LAYOUTS.items()}
        return {key: ids(n), **laid_out, "score": draw(range(99), n)}

    found = infer({"north": site(sizes[0]), "south": site(sizes[1])})
    assert (found.sets, found.lookups, found.doubts) == ({"north", "south"}, set(), [])


@pytest.mark.parametrize("period", ["year", "Jahr"])
def test_two_years_are_never_one_row_even_where_the_rest_agrees(infer, draw, period):
    people = {"id": ids(80), "sex": draw("FM", 80), "town": draw("ABCDE", 80)}
    found = infer({t: people | {period: [year] * 80} for t, year in (("a", 2020), ("b", 2021))})
    assert (found.sets, found.lookups, found.doubts) == ({"a", "b"}, set(), [])


def test_numbered_exports_that_agree_row_by_row_are_merged(infer, draw):
    people = {"id": ids(120), "arm": LAYOUTS["arm"](120), "pay": draw(range(9000), 120)}
    found = infer({name: people | {"score": draw(range(99), 120)} for name in "ab"})
    assert (found.sets, found.doubts) == ({"a b"}, [])


def test_a_short_part_of_a_table_is_looked_up_like_the_long_one(infer, draw):
    def applications(keys):
        return {"SK_ID": keys, "sex": draw("FM", len(keys)), "pay": draw(ids(9), len(keys))}

    keys = sorted(set(draw(range(100_000, 400_000), 500)))
    train = applications([key for at, key in enumerate(keys) if at % 8])
    tables = {"train": train, "test": applications(keys[::8]), "debts": {"SK_ID": draw(keys, 900)}}
    assert infer(tables).lookups == {f"debts.SK_ID -> {part}.SK_ID" for part in ("train", "test")}


def test_row_numbers_of_which_one_table_has_lost_some_still_join_nothing(infer, draw):
    wards = ids(20, 101)
    found = infer(
        {
            "wards": {"row_id": ids(20), "ward_id": wards},
            "doses": {"row_id": ids(60), "ward_id": draw(wards, 60)},
            "meals": {"row_id": ids(45), "ward_id": draw(wards, 45), "dish": draw("ab", 45)},
            "audits": {"row_id": ids(90)[::3], "ward_id": draw(wards, 30), "mark": draw("ab", 30)},
        }
    )
    assert (found.links, found.doubts) == ([], [])
    assert found.lookups == {f"{t}.ward_id -> wards.ward_id" for t in ("doses", "meals", "audits")}


def test_a_key_that_restarts_each_year_is_joined_with_the_year(infer, draw):
    cells = [(year, club) for year in ids(12, 2001) for club in "ABCDEFGH"]
    played = draw(cells[-24:], 80)

    def table(pairs, **more):
        return {"yearID": [y for y, _ in pairs], "clubID": [c for _, c in pairs], **more}

    clubs, fees = table(cells, wins=draw(ids(9), 96)), table(played, fee=draw(ids(9), 80))
    found = infer({"Clubs": clubs, "Fees": fees})
    assert (found.lookups, found.doubts) == (
        {"Fees.(clubID, yearID) -> Clubs.(clubID, yearID)"},
        [],
    )
