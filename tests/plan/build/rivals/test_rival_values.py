"""Waves, yearly snapshots and optional rows, which each offer a second reading of the target."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import fairsql
from fairsql.options.advice import followed
from tests.support.replay import bag


def rows(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    return Counter(cells.itertuples(index=False, name=None))


@pytest.fixture
def draw():
    return np.random.default_rng(0)


@pytest.fixture
def hiring(draw):
    def some(count, **columns):
        return pd.DataFrame({"id": np.arange(1, count + 1), **columns})

    return {
        "users": some(30, gender=draw.choice(["F", "M"], 30)),
        "applications": some(
            200, user_id=draw.integers(1, 31, 200), status=draw.choice(["open", "hired"], 200)
        ),
        "forms": some(
            120,
            application_id=draw.permutation(200)[:120] + 1,
            gender=draw.choice(["F", "M"], 120),
            race=draw.choice(["a", "b", "c"], 120),
        ),
    }


def test_a_lettered_wave_does_not_fill_another(draw):
    born = draw.integers(20, 80, 200)
    people = 68_000_000 + 7 * np.arange(200)
    first = pd.DataFrame({"pidp": people, "a_dvage": born, "a_jbstat": born % 5})
    second = pd.DataFrame({"pidp": people, "b_dvage": born + 1, "b_jbstat": born % 5})[:150]
    result = fairsql.integrate({"a_indresp": first, "b_indresp": second}, ["pidp", "b_dvage"])
    assert bag(result) == rows(second[["pidp", "b_dvage"]])


def test_optional_rows_with_an_id_of_their_own_drop_no_parent_unasked(hiring, ways_out):
    both = hiring["applications"].merge(
        hiring["forms"], "left", left_on="id", right_on="application_id"
    )
    every = both[["status", "race"]]
    found = ways_out(hiring, ["status", "race"], "Only some rows of 'applications'")
    assert found == [rows(every), rows(every.dropna())]


def test_a_lookup_does_not_hide_an_optional_row_with_the_attribute(hiring, ways_out):
    own = hiring["applications"]
    by_form = own.merge(hiring["forms"], "left", left_on="id", right_on="application_id")
    by_user = own.merge(hiring["users"], left_on="user_id", right_on="id")
    found = ways_out(hiring, ["status", "gender"], "'forms' has it too", grain="applications")
    assert found == [rows(each[["status", "gender"]]) for each in (by_form, by_user)]


def test_yearly_files_of_the_same_people_are_not_blended(draw, tmp_path, ways_out):
    people = pd.DataFrame({"member_id": [f"M{n:05}" for n in range(150)]})
    people["born"] = draw.integers(1920, 1960, 150)
    years = [people.assign(paid=draw.integers(0, size, 150)) for size in (9000, 30)]
    files = [tmp_path / f"members_{year}.csv" for year in (2008, 2009)]
    for frame, file in zip(years, files, strict=True):
        frame.to_csv(file, index=False)
    target = ["member_id", "born", "paid"]
    found = ways_out(tmp_path, target, "several periods")
    assert found == [rows(pd.concat(years)), *map(rows, years), rows(years[0])]
    assert bag(fairsql.integrate(files[::-1], target)) == rows(years[1])
    assert bag(fairsql.integrate(tmp_path, target[:2])) == rows(people)


def test_a_file_that_the_rows_only_pass_through_is_not_missed(draw, ways_out):
    agents = pd.DataFrame({"agent_id": range(1, 31), "town": [f"t{n}" for n in range(30)]})
    claims = pd.DataFrame({"claim_no": [f"CL{n:04}" for n in range(300)]})
    claims = claims.assign(agent_id=draw.integers(1, 31, 300), cause="fire", incurred=5)
    paid = pd.DataFrame({"claim_no": draw.choice(claims["claim_no"], 600), "amount": 1})
    sources = {"agents": agents, "payments": paid, "claims_2020": claims[:100]}
    sources["claims_2021"] = claims[100:200]
    renamed = claims.rename(columns={"incurred": "incurred_amt"})
    sources |= {"claims_2022": renamed[200:260], "claims_2023": renamed[260:]}
    sums = paid.merge(claims).merge(agents).groupby("town", as_index=False)["amount"].sum()
    target = {"town": None, "paid": "sum(amount)"}
    assert ways_out(sources, target, "no join was found")[0] == rows(sums)


def test_like_tables_with_columns_of_their_own_are_not_unioned_for_one_of_those(draw):
    members = pd.DataFrame({"member_id": range(1, 61), "sex": draw.choice(["F", "M"], 60)})

    def claims(start, own):
        columns = {"member_id": draw.integers(1, 61, 150), "paid": draw.integers(1, 900, 150)}
        columns |= {"claim_id": range(start, start + 150), own: draw.integers(1, 20, 150)}
        return pd.DataFrame(columns).assign(provider="p", segment=1)

    stays = claims(1000, "nights")
    sources = {"members": members, "inpatient": stays, "outpatient": claims(5000, "copay")}
    target = ["claim_id", "paid", "nights", "sex"]
    with pytest.raises(fairsql.JoinError, match="different things") as stopped:
        fairsql.integrate(sources, target)
    result = fairsql.integrate(sources, target, **stopped.value.advice[0])
    assert bag(result) == rows(stays.merge(members)[target])


def test_a_role_whose_table_is_absent_is_not_filled_by_another(hiring, ways_out):
    own = hiring["applications"].assign(client_id=lambda t: 9000 + t["id"] % 70)
    sources = {"users": hiring["users"], "applications": own}
    by_user = own.merge(hiring["users"], left_on="user_id", right_on="id")
    found = ways_out(sources, {"status": None, "client_gender": "gender"}, "leads to no table")
    assert found == [rows(by_user[["status", "gender"]])]


def test_a_file_that_no_aggregated_row_was_joined_to_is_not_left_out(draw):
    claims = pd.DataFrame({"claim_no": [f"CL{n:04}" for n in range(300)]})
    claims = claims.assign(agent_id=draw.integers(1, 31, 300), cause="fire", incurred=5)
    paid = pd.DataFrame({"claim_no": draw.choice(claims["claim_no"], 600), "amount": 1})
    sources = {"agents": pd.DataFrame({"agent_id": range(1, 31), "town": "York"}), "paid": paid}
    sources |= {
        "claims_2020_old": claims[:80],
        "claims_2020_new": claims[80:100],
        "claims_2021": claims[100:200],
    }
    sources["claims_2022"] = claims[200:].rename(columns={"incurred": "incurred_amt"})
    options = {"target": {"claim_no": None, "cause": None, "total": "sum(amount)"}}
    with pytest.raises(fairsql.JoinError, match="no join was found") as stopped:
        fairsql.integrate(sources, **options)
    options = followed(options, stopped.value.advice[0])
    sums = paid.groupby("claim_no", as_index=False).sum()
    expected = claims[["claim_no", "cause"]].merge(sums, how="left")
    assert bag(fairsql.integrate(sources, **options)) == rows(expected)


def test_a_small_file_of_a_merged_table_is_not_left_out(draw, ways_out):
    loans = pd.DataFrame({"loan_id": draw.integers(10**11, 10**12, 450)})
    loans["amount"] = draw.integers(60, 600, 450)
    ended = loans[["loan_id"]][:200].assign(
        zero_bal_code=draw.integers(1, 4, 200), loss=draw.integers(1, 10**6, 200) / 4
    )
    sources = {
        "acquisition_2019q1": loans,
        "disposition_2019q1_2022": ended[:160].assign(legacy="N"),
    }
    sources["disposition_2019q1_2023"] = ended[160:].assign(batch="b", system="x")
    target = ["loan_id", "amount", "loss"]
    found = ways_out(sources, target, "was not merged")
    assert found[0] == rows(loans.merge(ended, how="left")[target])


@pytest.mark.parametrize(
    ("tables", "earlier"), [(("pay_jan", "pay_jun"), "age_followup"), (("first", "second"), "age")]
)
def test_another_period_is_not_taken_for_the_one_asked_for(
    draw, tmp_path, ways_out, tables, earlier
):
    people = pd.DataFrame({"pid": 68_000_000 + 7 * np.arange(200)})
    age = draw.integers(20, 80, 200)
    people["sex"] = age % 2
    later = people.assign(age_followup=age + 1)
    people.assign(**{earlier: age}).to_csv(tmp_path / f"{tables[0]}.csv", index=False)
    later.to_csv(tmp_path / f"{tables[1]}.csv", index=False)
    target = ["pid", "age_followup"]
    assert ways_out(tmp_path, target, "several periods")[2] == rows(later[target])
