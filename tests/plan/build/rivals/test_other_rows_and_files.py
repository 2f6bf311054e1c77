"""Plans that would lose rows, or take one row's value for another's, stop or come out right."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.options.advice import followed
from tests.support.replay import bag


@pytest.fixture
def random():
    return np.random.default_rng(3)


def ids(count):
    return np.arange(1, count + 1)


def side_by_side(*columns):
    return Counter(zip(*(pa.array(each).to_pylist() for each in columns), strict=True))


@pytest.mark.parametrize("fines", [[3, 6, 7, 8], [3, 4, 5, 7]])
def test_tables_that_differ_for_their_few_common_keys_are_not_merged(fines):
    sources = {
        "accounts": pa.table({"account_id": ids(20) * 3, "branch": list("abcdefghijklmnopqrst")}),
        "arrears": pa.table({"notice_id": [1, 2, 6, 7], "account_id": [3, 12, 27, 6]}),
        "fines": pa.table({"notice_id": fines, "account_id": [30, 45, 60, 9]}),
    }
    result = fairsql.integrate(sources, {"notice": "arrears.notice_id", "branch": None})
    assert bag(result) == Counter([(1, "a"), (2, "d"), (6, "i"), (7, "b")])


def test_joins_given_to_one_parent_leave_the_join_between_its_children(random):
    sex, owner = random.choice(["F", "M"], 90), random.integers(90, size=60)
    boat, hirer = random.integers(60, size=300), random.integers(90, size=300)
    sources = {
        "people": pa.table({"id": ids(90), "sex": sex}),
        "boats": pa.table({"id": ids(60), "lessor": owner + 1}),
        "trips": pa.table({"trip_id": ids(300), "boat_id": boat + 1, "hirer": hirer + 1}),
    }
    joins = [("boats", "lessor", "people", "id"), ("trips", "hirer", "people", "id")]
    result = fairsql.integrate(sources, {"trip_id": None, "lessor_sex": "sex"}, joins=joins)
    assert bag(result) == side_by_side(ids(300), sex[owner[boat]])


def test_a_given_chain_of_joins_still_replaces_a_shortcut(random):
    sources = {
        "towns": pa.table({"town_id": ids(9), "size": ids(9)}),
        "shops": pa.table({"shop_id": ids(30), "town_id": random.choice(ids(9), 30)}),
        "sales": pa.table({name: random.choice(ids(9), 99) for name in ("shop_id", "town_id")}),
    }
    joins = [("sales", "shop_id", "shops", "shop_id"), ("shops", "town_id", "towns", "town_id")]
    assert len(fairsql.profile(sources).joins) == 3
    assert len(fairsql.profile(sources, joins=joins).joins) == 2


@pytest.mark.parametrize("cases", [12, 60])
def test_a_rare_outcome_does_not_become_the_grain_unasked(random, cases):
    born, ill = random.integers(1930, 2000, 800), random.choice(ids(800), cases, replace=False)
    sources = {
        "patients": pa.table({"patient_id": ids(800), "born": born}),
        "relapses": pa.table({"relapse_id": ids(cases), "patient_id": ill, "grade": ill % 4}),
    }
    options = {"target": ["patient_id", "born", "grade"]}
    with pytest.raises(fairsql.JoinError, match="Only some rows of 'patients'") as stopped:
        fairsql.integrate(sources, **options)
    everyone, some = (fairsql.integrate(sources, **options, **way) for way in stopped.value.advice)
    grades = [int(n % 4) if n in ill else None for n in ids(800)]
    assert bag(everyone) == side_by_side(ids(800), born, grades)
    assert bag(some) == side_by_side(ill, born[ill - 1], ill % 4)


@pytest.mark.parametrize(
    ("key", "target"),
    [
        ("coach_id", {"id": None, "coach_sex": "sex"}),
        ("brought_in_by", {"id": None, "sex": None, "sponsor_sex": "sex"}),
    ],
)
def test_an_attribute_for_another_row_is_not_a_copy_of_ones_own(random, key, target, ways_out):
    sex, other = random.choice(["F", "M"], 200), random.integers(80, size=200)
    alone = random.random(200) < 0.5
    members = pa.table({"id": ids(200), "sex": sex, key: pa.array(other + 1, mask=alone)})
    theirs, own = ways_out({"members": members}, target, "entity's own")
    first = [ids(200), sex][: len(target) - 1]
    assert theirs == side_by_side(*first, pa.array(sex[other], mask=alone))
    assert own == side_by_side(*first, sex)


def test_a_column_may_be_asked_for_twice_where_no_key_leads_to_another_row():
    people = pa.table({"id": [1, 2], "sex": ["F", "M"]})
    result = fairsql.integrate({"people": people}, {"sex": None, "group": "sex"})
    assert bag(result) == Counter([("F", "F"), ("M", "M")])


@pytest.fixture
def homes(random):
    def file(area):
        serials = [f"H{area}-{n}" for n in range(80)]
        return pa.table({"serial": serials, "st": [area] * 80, "rent": random.normal(size=80)})

    areas = pa.table({"number": ids(40), "region": [f"r{n}" for n in ids(40)]})
    return {"homes_a": file(6), "homes_b": file(31), "areas": areas}


def test_advice_joins_every_file_of_a_table(homes, ways_out):
    (rows,) = ways_out(homes, ["serial", "region"], "no join path")
    assert Counter(region for _, region in rows) == {"r6": 80, "r31": 80}


def test_a_join_from_one_file_does_not_leave_the_others_rows_empty(homes, ways_out):
    hints = {"joins": [("homes_a", "st", "areas", "number")], "grain": ["homes_a", "homes_b"]}
    both, one = ways_out(homes, ["serial", "region"], "missing for the rows", **hints)
    assert Counter(region for _, region in both) == {"r6": 80, "r31": 80}
    assert Counter(region for _, region in one) == {"r6": 80, None: 80}


def test_a_doubt_is_raised_once_for_all_files(random):
    def file():
        return pa.table({"attending_id": random.choice(ids(40), 400), "days": random.random(400)})

    doctors = pa.table({"id": ids(40), "ward": random.choice(["east", "west"], 40)})
    sources = {"doctors": doctors, **{f"stays_{n}": file() for n in range(3)}}
    options = {"target": ["days", "ward"]}
    with pytest.raises(fairsql.JoinError, match="may refer to") as stopped:
        fairsql.integrate(sources, **options)
    rows = fairsql.integrate(sources, **followed(options, stopped.value.advice[0])).to_arrow()
    assert (rows.num_rows, rows["ward"].null_count) == (1200, 0)


def test_an_aggregate_does_not_choose_a_grain_that_lacks_an_attribute(random):
    taken = random.choice(400, 60, replace=False)
    sources = {
        "tutors": pa.table({"tutor_id": ids(12), "sex": random.choice(["F", "M"], 12)}),
        "pupils": pa.table({"pupil_id": ids(40), "sex": ["F", "M"] * 20, "age": ids(40) % 7}),
        "courses": pa.table({"course_id": ids(10), "hours": ids(10), "tutor_id": ids(10) % 5 + 1}),
        "places": pa.table({"pupil_id": taken // 10 + 1, "course_id": taken % 10 + 1}),
    }
    options = {"target": {"sex": None, "age": None, "all_hours": "sum(hours)"}, "sensitive": "sex"}
    with pytest.raises(fairsql.JoinError, match="whose rows") as stopped:
        fairsql.integrate(sources, **options)
    assert stopped.value.advice[0] == {"grain": "pupils"}


def test_a_looked_up_attribute_makes_no_rival_of_a_sibling_table(random):
    def events(own, count):
        return pa.table(
            {"id": ids(count), "person_id": random.choice(ids(50), count), own: ids(count) / 2}
            | {"level": random.choice(["low", "high"], count)}
        )

    people = pa.table({"id": ids(50), "sex": random.choice(["F", "M"], 50)})
    sources = {"people": people, "call": events("minutes", 200), "letter": events("pages", 300)}
    assert fairsql.integrate(sources, ["minutes", "level", "sex"]).to_arrow().num_rows == 200


def test_where_does_not_cast_doubt_on_a_childs_key(random):
    staff = np.sort(random.choice(np.arange(1000, 1900), 300, replace=False))
    key, pay = np.r_[staff, random.choice(staff, 400)], random.integers(900, 9000, 700)
    since = np.datetime64("2005-01-01") + random.integers(5000, size=1000)
    sources = {
        "t1": pa.table({"pernr": staff, "since": since[:300], "sex": staff % 2}),
        "t8": pa.table({"pernr": key, "since": since[300:], "now": ids(700) <= 300, "pay": pay}),
    }
    result = fairsql.integrate(sources, ["pernr", "sex", "pay"], where={"t8": "now"})
    assert bag(result) == side_by_side(staff, staff % 2, pay[:300])


def test_a_table_of_codes_is_named_by_its_column(random):
    level = random.choice(ids(24), 500)
    codes = pa.table({"code": ids(24), "schooling": [f"s{n}" for n in ids(24)]})
    people = pa.table({"age": level * 7 % 50 + 20, "educ": level})
    result = fairsql.integrate({"people": people, "educ_codes": codes}, ["age", "schooling"])
    assert bag(result) == side_by_side(level * 7 % 50 + 20, [f"s{n}" for n in level])


def test_numbers_that_miss_every_gap_of_a_key_refer_to_it(random):
    kept = np.sort(random.choice(ids(450), 400, replace=False))
    guest = random.choice(kept, 3000)
    sources = {
        "accounts": pa.table({"id": kept, "tier": kept % 3}),
        "stays": pa.table({"id": ids(3000), "lodger_id": guest, "price": guest / 7}),
    }
    assert bag(fairsql.integrate(sources, ["price", "tier"])) == side_by_side(guest / 7, guest % 3)


def test_the_nearer_of_two_bare_ids_is_not_taken_for_the_persons(random, ways_out):
    buyer, total = random.choice(ids(50), 200), random.random(200)
    sources = {
        "users": pa.table({"id": ids(50), "sex": ["F", "M"] * 25}),
        "orders": pa.table({"id": ids(200), "user_id": buyer, "total": total}),
    }
    found = ways_out(sources, ["person_id", "total", "sex"], "could be")
    assert side_by_side(buyer, total, np.where(buyer % 2, "F", "M")) in found


def test_a_key_of_the_very_name_is_not_passed_over_for_one_that_holds_its_values(random):
    clerk, client = random.choice(ids(7) + 510, 14), random.choice(ids(8) + 509, 14)
    sources = {
        "staff": pa.table({"clerk_id": ids(7) + 510, "desk": list("abcdefg")}),
        "clients": pa.table({"client_id": ids(8) + 509, "town": list("stuvwxyz")}),
        "calls": pa.table({"call_id": ids(14), "clerk_id": clerk, "client_id": client}),
    }
    joins = {(str(join.key), str(join.ref)) for join in fairsql.profile(sources).joins}
    assert ("calls.clerk_id", "staff.clerk_id") in joins
    assert ("calls.clerk_id", "clients.client_id") not in joins


def test_a_role_with_many_values_missing_makes_no_sure_join(random):
    people = np.r_[1, 2, 4, np.sort(random.choice(np.arange(6, 600), 400, replace=False))]
    sources = {
        "person": pa.table({"person_id": people, "sex": people % 2}),
        "notes": pa.table({"note_id": ids(900), "creator": random.choice(ids(5), 900)}),
    }
    with pytest.raises(fairsql.JoinError, match="creator may refer to"):
        fairsql.integrate(sources, ["note_id", "sex"])


def test_one_column_in_common_does_not_make_staff_more_applicants(random):
    keys = ids(200) + 5000
    sources = {
        "applicant": pa.table({"ApplicantID": keys, "sex": ["F", "M"] * 100, "mark": keys % 9}),
        "staff": pa.table({"StaffID": ids(20), "sex": ["F", "M"] * 10, "room": ids(20) % 3}),
        "tests": pa.table({"ApplicantID": random.choice(keys, 500), "score": ids(500)}),
    }
    result = fairsql.integrate(
        sources, {"sex": None, "mark": None, "best": "max(score)"}, sensitive="sex"
    )
    assert result.to_arrow().num_rows == 200
