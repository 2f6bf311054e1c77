"""Tables as people keep them, against rows worked out in pandas."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import fairsql
from tests.support.replay import assert_replays, bag

TRAITS = ["sex", "age", "city", "income", "hired"]


def people(count, seed=0, key="person_id"):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            key: np.arange(1, count + 1),
            "sex": draw.choice(["F", "M"], count),
            "age": draw.integers(18, 80, count),
            "city": draw.choice(["Leeds", "York", "Hull", "Bath"], count),
            "income": draw.integers(10_000, 90_000, count),
            "hired": draw.integers(0, 2, count),
        }
    )


def events(count, key="person_id", among=90, seed=5, value="fee"):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {key: draw.integers(1, among + 1, count), value: draw.integers(1, 99, count)}
    )


def with_fees(entities, fees, key="person_id"):
    return entities.merge(fees.groupby(key, as_index=False)["fee"].sum(), how="left")


def assert_rows(result, expected):
    cells = expected.astype(object).where(expected.notna(), None)
    assert bag(result) == Counter(cells.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "names",
    [
        {"income": "annual_income", "age": "age_at_application"},
        {"income": "salary", "hired": "HIRED_FLG"},
        {name: f"applicant_{name}" for name in TRAITS},
    ],
)
def test_a_second_site_may_use_longer_or_kindred_names(names):
    north, south = people(200, 1)[TRAITS], people(150, 2)[TRAITS]
    sources = {"north": north, "south": south.rename(columns=names)}
    assert_rows(fairsql.integrate(sources, TRAITS, sensitive="sex"), pd.concat([north, south]))


@pytest.mark.parametrize(("name", "factor"), [("mother_age", 1), ("account_age", 0.1)])
def test_a_like_table_does_not_lend_another_thing_with_a_longer_name(name, factor):
    north, south = people(200, 1)[TRAITS], people(150, 2)[TRAITS]
    south = south.assign(age=south["age"] * factor).rename(columns={"age": name})
    result = fairsql.integrate({"north": north, "south": south}, TRAITS)
    assert_rows(result, pd.concat([north, south])[TRAITS])


def test_an_expression_reads_the_other_sites_name_for_its_column():
    north, south = people(200, 1)[TRAITS], people(150, 2)[TRAITS]
    sources = {"north": north, "south": south.rename(columns={"sex": "gender"})}
    both = pd.concat([north, south])
    result = fairsql.integrate(sources, {"age": None, "woman": "sex = 'F'"})
    assert_rows(result, both[["age"]].assign(woman=both["sex"] == "F"))


def test_true_and_false_are_one_and_zero():
    north, south = people(200, 1)[TRAITS], people(150, 2)[TRAITS]
    sources = {"north": north, "south": south.astype({"hired": bool})}
    assert_rows(fairsql.integrate(sources, TRAITS), pd.concat([north, south]))


def test_a_foreign_keys_name_is_also_the_key_that_it_refers_to():
    users = people(100, key="id")
    orders = events(300, "user_id").assign(id=range(300))
    result = fairsql.integrate({"users": users, "orders": orders}, ["user_id", "sex"])
    assert_rows(result, users[["id", "sex"]])


@pytest.mark.parametrize("target", [["patient_sex", "doctor_sex", "fee"], ["patient_sex", "fee"]])
def test_a_patients_sex_is_not_their_doctors(target):
    patients = people(100, 1, "patient_id")[["patient_id", "sex"]]
    doctors = people(40, 2, "doctor_id")[["doctor_id", "sex"]]
    visits = events(300, "patient_id").assign(doctor_id=events(300, among=40, seed=6)["person_id"])
    result = fairsql.integrate({"patients": patients, "doctors": doctors, "visits": visits}, target)
    expected = visits.merge(patients.rename(columns={"sex": "patient_sex"}))
    assert_rows(result, expected.merge(doctors.rename(columns={"sex": "doctor_sex"}))[target])


def test_a_tables_name_tells_two_like_columns_apart():
    own = people(100).assign(county_id=[1, 2, 3, 4] * 25)
    counties = pd.DataFrame({"county_id": [1, 2, 3, 4], "income": [10, 20, 30, 40]})
    result = fairsql.integrate({"people": own, "counties": counties}, ["income", "county_income"])
    assert_rows(result, own[["income"]].assign(county_income=own["county_id"] * 10))


def test_a_child_may_call_its_foreign_key_plain_id():
    own, fees = people(100, key="id"), events(300, "id")
    sources = {"who": own[["id", "sex"]], "more": own[["id", "age"]], "bills": fees}
    result = fairsql.integrate(sources, {"sex": None, "age": None, "fee": "sum(fee)"})
    assert_rows(result, with_fees(own, fees, "id")[["sex", "age", "fee"]])


def test_a_key_keeps_a_prefix_that_says_what_it_is_of():
    own = people(100).assign(dept_id=[1, 2, 3, 4] * 25)
    units = pd.DataFrame({"dept_id": [1, 2, 3, 4], "dept_size": [10, 20, 30, 40]})
    result = fairsql.integrate({"people": own, "units": units}, ["sex", "dept_size"])
    assert_rows(result, own.merge(units)[["sex", "dept_size"]])


@pytest.mark.parametrize("copies", [2, 30])
def test_exact_copies_in_a_table_referred_to_count_once(copies, tmp_path):
    own, fees = people(100), events(300)
    sources = {"people": pd.concat([own, own[:copies]]), "bills": fees}
    looked_up = fairsql.integrate(sources, ["sex", "fee"])
    assert_rows(looked_up, fees.merge(own)[["sex", "fee"]])
    assert_replays(looked_up, tmp_path)
    assert bag(fairsql.run(tmp_path / "job.toml")) == bag(looked_up)
    summed = fairsql.integrate(sources, {"sex": None, "fee": "sum(fee)"})
    assert_rows(summed, with_fees(own, fees)[["sex", "fee"]])


def test_a_child_with_one_row_each_can_be_aggregated_or_joined(tmp_path):
    own, fees = people(100), events(60).drop_duplicates("person_id")
    expected = with_fees(own, fees)[["sex", "fee"]]
    summed = fairsql.integrate({"people": own, "bills": fees}, {"sex": None, "fee": "sum(fee)"})
    assert_rows(summed, expected)
    assert_replays(summed, tmp_path)
    sources = {"people": own, "bills": fees.assign(id=range(len(fees)))}
    assert_rows(fairsql.integrate(sources, ["sex", "fee"], sensitive="sex"), expected)


def test_a_copy_of_the_sensitive_column_does_not_make_an_aggregated_table_the_grain():
    own, fees = people(100), events(300)
    sources = {"people": own, "bills": fees.merge(own[["person_id", "sex"]])}
    result = fairsql.integrate(sources, {"sex": None, "fee": "sum(fee)"}, sensitive="sex")
    assert_rows(result, with_fees(own, fees)[["sex", "fee"]])


def test_an_aggregate_chooses_between_two_kinds_of_entity():
    customers, suppliers = people(100, 1, "customer_id"), people(30, 2, "supplier_id")
    orders, parts = events(300, "customer_id"), events(80, "supplier_id", 30, value="weight")
    sources = {"customers": customers, "suppliers": suppliers, "orders": orders, "parts": parts}
    result = fairsql.integrate(sources, {"city": None, "fee": "sum(fee)"})
    assert_rows(result, with_fees(customers, orders, "customer_id")[["city", "fee"]])


def test_an_aggregate_runs_over_files_that_differ_by_a_column():
    own = people(100)
    early, late = (events(300, seed=seed).assign(till=1) for seed in (1, 2))
    sources = {"people": own, "early": early, "late": late.assign(tip=2)}
    result = fairsql.integrate(sources, {"sex": None, "fee": "sum(fee)"})
    assert_rows(result, with_fees(own, pd.concat([early, late]))[["sex", "fee"]])


def test_one_aggregate_cannot_read_two_one_to_many_tables():
    sources = {"people": people(100), "loans": events(300), "bills": events(300, seed=6)}
    with pytest.raises(fairsql.JoinError, match="each table on its own"):
        fairsql.integrate(sources, {"sex": None, "both": "sum(loans.fee * bills.fee)"})


@pytest.mark.parametrize("pattern", ["spouse_{}", "cosigner_{}", "{}_followup"])
def test_longer_names_beside_the_same_key_are_not_more_people(pattern):
    own, others = people(200, 1), people(200, 2)
    others = others.rename(columns={name: pattern.format(name) for name in TRAITS})
    assert_rows(fairsql.integrate({"people": own, "spouses": others}, TRAITS), own[TRAITS])


def test_keys_padded_with_spaces_are_joined(tmp_path):
    own = people(100)
    cities = pd.DataFrame({"city": ["Leeds", "York", "Hull", "Bath"], "size": [4, 3, 2, 1]})
    padded = cities.assign(city=cities["city"].str.ljust(5))
    result = fairsql.integrate({"people": own, "cities": padded}, ["sex", "size"])
    assert_rows(result, own.merge(cities)[["sex", "size"]])
    assert_replays(result, tmp_path)


def test_a_few_copies_do_not_hide_the_key_of_a_table_of_any_name():
    own, fees = people(200), events(600)
    sources = {"export": pd.concat([own, own[:2]]), "bills": fees}
    result = fairsql.integrate(sources, {"sex": None, "fee": "sum(fee)"})
    assert_rows(result, with_fees(own, fees)[["sex", "fee"]])


def test_a_mother_is_another_row_of_the_table():
    own = people(100).assign(mother_id=events(100, among=30)["person_id"])
    mothers = own[["person_id", "age"]].set_axis(["mother_id", "mother_age"], axis=1)
    result = fairsql.integrate({"people": own}, ["age", "mother_age"])
    assert_rows(result, own.merge(mothers)[["age", "mother_age"]])


@pytest.mark.parametrize("sensitive", [None, "sex"])
def test_an_identifier_chooses_between_two_kinds_of_entity(sensitive):
    customers, suppliers = people(100, 1, "customer_id"), people(30, 2, "supplier_id")
    orders, parts = events(300, "customer_id"), events(80, "supplier_id", 30, value="weight")
    sources = {"customers": customers, "suppliers": suppliers, "orders": orders, "parts": parts}
    target = ["customer_id", "sex", "city"]
    assert_rows(fairsql.integrate(sources, target, sensitive=sensitive), customers[target])


def test_the_route_that_an_error_offers_for_an_aggregate_settles_it():
    towns = pd.DataFrame({"town_id": [1, 2], "town": ["Ely", "Rye"]})
    shops = pd.DataFrame({"shop_id": [1, 2, 3], "town_id": [1, 2, 2]})
    own = people(100).assign(town_id=[1, 2] * 50)
    fees = events(300).assign(shop_id=[1, 2, 3] * 100)
    sources = {"towns": towns, "shops": shops, "people": own, "bills": fees}
    with pytest.raises(fairsql.JoinError, match="via='person_id'"):
        fairsql.integrate(sources, {"town": None, "fee": "sum(fee)"})
    target = {"town": None, "fee": fairsql.Attribute("sum(fee)", via="person_id")}
    expected = fees.merge(own).merge(towns).groupby("town", as_index=False)["fee"].sum()
    assert_rows(fairsql.integrate(sources, target), expected)


def test_an_aggregate_does_not_pool_tables_that_each_have_their_own_key():
    loans = events(300).assign(till=1, loan_id=range(300))
    bills = events(300, seed=6).assign(till=1, bill_id=range(300))
    sources = {"people": people(100), "loans": loans, "bills": bills}
    with pytest.raises(fairsql.JoinError, match="could run over"):
        fairsql.integrate(sources, {"sex": None, "fee": "sum(fee)"})
