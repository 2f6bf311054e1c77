"""Keys that fit by chance join nothing, and the true keys beside them still do."""

import random
from itertools import product

import pandas as pd
import pytest

import fairsql


def ids(n, start=1):
    return list(range(start, start + n))


def test_a_tables_own_key_with_the_same_gaps_loses_to_its_foreign_key(infer):
    clients = sorted(random.Random(1).sample(range(2000), 500))
    cards = {
        "card_id": [*clients[:470], *ids(30, 4000)],
        "client_id": clients[::-1],
        "fee": ids(500),
    }
    found = infer({"client": {"client_id": clients, "born": [1950, 1960] * 250}, "card": cards})
    assert (found.links, found.doubts) == ([], [])
    assert found.lookups == {"card.client_id -> client.client_id"}


@pytest.mark.parametrize("name", ["row_id", "index", "zeile"])
def test_a_row_number_in_every_table_hides_no_join_and_makes_none(infer, draw, name):
    tables = {
        "wards": {"ward_id": ids(20, 101), "beds": draw(range(5), 20)},
        "drugs": {"drug_id": ids(20), "price": draw(range(5), 20)},
        "doses": {"ward_id": draw(ids(20, 101), 60), "drug_id": draw(ids(20), 60)},
        "audits": {"ward_id": draw(ids(20, 101), 60), "mark": draw(range(5), 60)},
    }
    numbered = {t: {name: ids(len(next(iter(c.values()))))} | c for t, c in tables.items()}
    found = infer(numbered)
    assert (found.links, found.doubts) == ([], [])
    assert found.lookups == {
        "doses.ward_id -> wards.ward_id",
        "doses.drug_id -> drugs.drug_id",
        "audits.ward_id -> wards.ward_id",
    }


def test_row_numbers_of_different_lengths_are_no_shared_key(infer, draw):
    sizes = {"sex": 90, "rain": 70}
    tables = {c: {"row_id": ids(n), c: draw("ab", n)} for c, n in sizes.items()}
    assert infer(tables).links == []


def saved(folder, **frames):
    for name, columns in frames.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv")
    return folder


def test_a_saved_index_gives_way_to_a_key_under_two_names(tmp_path):
    pupils = ids(80, 4200)
    mixed = random.Random(2).sample(pupils, 80)
    marks = {"candidate": mixed, "mark": [pupil % 7 for pupil in mixed]}
    folder = saved(tmp_path, pupils={"pupil_id": pupils, "sex": [*"FM"] * 40}, marks=marks)
    got = fairsql.integrate(folder, ["pupil_id", "mark"]).to_arrow().to_pydict()
    assert dict(zip(got["pupil_id"], got["mark"], strict=True)) == {n: n % 7 for n in pupils}


def test_a_saved_index_alone_joins_nothing(tmp_path):
    folder = saved(tmp_path, a={"sex": [*"FM"] * 40}, b={"mark": [1, 2, 2, 5] * 20})
    assert fairsql.profile(folder).joins == ()


def test_one_combination_shared_by_chance_merges_nothing(infer):
    gives = {"id": [3, 3, 40, 40, 41, 41], "talk_id": [*"abcdea"], "hall": [*"uuvvww"]}
    hears = {"id": [3, 3, 4, 4, 5, 5, 6, 6], "talk_id": [*"acbcbdde"], "stars": [1, 2] * 4}
    assert infer({"gives": gives, "hears": hears}).links == []


def test_a_table_that_nothing_refers_to_changes_no_join(infer, draw):
    tables = {
        "device": {"device_id": ids(12), "model": [f"m{n}" for n in ids(12)]},
        "faults": {"fault_id": ids(12), "device_id": draw(ids(8), 12)},
    }
    engineers = {"badge_id": ids(12), "surname": [f"s{n}" for n in ids(12)]}
    for found in (infer(tables), infer(tables | {"crew": engineers})):
        assert (found.links, found.doubts) == ([], [])
        assert found.lookups == {"faults.device_id -> device.device_id"}


def test_two_kinds_of_event_with_one_shape_are_not_the_same_entities(infer, draw):
    def heats(n, least):
        times = draw(range(least, least + 9), n)
        return {"heat_id": ids(n), "runner_id": draw(ids(9), n), "seconds": times}

    found = infer(
        {"runners": {"runner_id": ids(9)}, "heats": heats(40, 50), "relays": heats(25, 20)}
    )
    assert found.sets == {"runners", "heats", "relays"}


def test_plain_columns_that_most_like_files_repeat_are_no_key_of_the_others():
    chance = random.Random(0)
    kinds = list(product(range(30, 40), ["cook", "clerk", "nurse"], "FM"))
    lucky = chance.sample(kinds, 29)
    drawn = [
        lucky[:20],
        lucky[9:],
        *(chance.choices(kinds[::2] + kinds[:9], k=20) for _ in ids(10)),
    ]
    hired = {kind: chance.randrange(2) for kind in kinds}
    names = ["age", "role", "sex", "hired"]
    files = {
        f"site_{n}": pd.DataFrame([(*kind, hired[kind]) for kind in rows], columns=names)
        for n, rows in enumerate(drawn)
    }
    assert fairsql.integrate(files, names).to_dict()["rows"] == 240
