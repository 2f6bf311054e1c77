"""Like values never make one person's column another's, nor one event's date another's."""

import datetime
import random

import pyarrow as pa
import pytest

import fairsql


def table(names, seed=0):
    draw = random.Random(seed)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(900)]
    pools = {"gender": "FM", "sex": "FM", "age": range(18, 80), "date": days, "cost": range(999)}
    words = ["Ashby", "Burton", "Carlton", "Denton"]
    return pa.table(
        {n: draw.choices(pools.get(n.rpartition("_")[2], words), k=200) for n in names.split()}
    )


@pytest.fixture(params=["names", "example"])
def match(request):
    def matched(sources, target):
        tables = {name: table(own, at) for at, (name, own) in enumerate(sources.items(), 1)}
        found = fairsql.match(tables, target.split() if request.param == "names" else table(target))
        return {f"{m.table}.{m.column}": m.attribute for m in found if m.score < 1}

    return matched


@pytest.mark.parametrize(
    ("sources", "target"),
    [
        ({"patients": "cost", "caregivers": "gender"}, "cost patient_gender"),
        ({"students": "cost", "Lehrer": "sex"}, "cost student_gender"),
        ({"stops": "cost officer_age"}, "cost subject_age"),
        ({"crimes": "cost victim_sex victim_age"}, "cost offender_sex offender_age"),
        ({"loans": "cost co_applicant_sex"}, "cost applicant_sex"),
        ({"sales": "cost", "suppliers": "name city"}, "cost customer_name customer_city"),
        ({"orders": "cost order_date"}, "cost ship_date"),
    ],
)
def test_somebody_elses_column_is_never_taken(match, sources, target):
    assert match(sources, target) == {}


@pytest.mark.parametrize("others", ["caregiver", "umpire"])
def test_each_table_fills_the_attribute_that_names_it(match, others):
    found = match({"patients": "gender", f"{others}s": "gender"}, f"patient_gender {others}_gender")
    assert found == {"patients.gender": "patient_gender", f"{others}s.gender": f"{others}_gender"}


@pytest.mark.parametrize("name", ["admissions", "clinic_a", "participants"])
def test_a_table_that_may_be_about_the_same_people_is_used(match, name):
    assert match({name: "gender"}, "patient_gender") == {f"{name}.gender": "patient_gender"}


def test_the_error_says_whose_the_column_is_and_a_given_match_overrules_it():
    sources = {"nurses": table("gender age")}
    with pytest.raises(fairsql.MatchError, match="its table is about other people") as stop:
        fairsql.integrate(sources, ["patient_gender"])
    rows = fairsql.integrate(sources, ["patient_gender"], **stop.value.advice[0]).to_arrow()
    assert set(rows["patient_gender"].to_pylist()) == {"F", "M"}


def test_a_tables_own_key_is_not_offered_for_another_tables():
    sources = {name: pa.table({f"{name}_id": range(1, 600)}) for name in ("customer", "city")}
    found = fairsql.match(sources, ["customer_id"])
    assert [each.table for each in (*found, *found.doubtful)] == ["customer"]


@pytest.mark.parametrize(("kind", "is_matched"), [("order", False), ("patient", True)])
def test_only_the_key_of_a_table_of_people_is_a_persons(kind, is_matched):
    rows = pa.table({f"{kind}_id": range(1, 100), "cost": range(99)})
    found = fairsql.match({f"{kind}s": rows}, ["person_id", "cost"])
    assert ("person_id" in {match.attribute for match in found}) is is_matched
