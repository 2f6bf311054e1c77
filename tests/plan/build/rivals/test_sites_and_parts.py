"""Sites, and the parts of one table, stay together whatever side tables there are."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.options.advice import followed
from tests.support.replay import bag


@pytest.fixture
def random():
    return np.random.default_rng(5)


@pytest.fixture
def loans(random):
    """Train and test, and two side tables that have rows for both."""
    keys = random.choice(np.arange(10**6, 2 * 10**6), 700, replace=False)
    columns = {"id": keys, "grade": keys % 7, "term": keys % 3, "rate": keys % 11 / 2}
    whole, late = pa.table(columns | {"bad": keys % 2}), random.choice(keys, 90, replace=False)
    paying = random.choice(keys, 2000)
    return {
        "train": whole[:500],
        "test": whole[500:].drop_columns("bad"),
        "delays": pa.table({"loan_id": late, "days": late % 90}),
        "receipts": pa.table({"loan_id": paying, "paid": paying % 50}),
    }


def as_advised(sources, target):
    """The result, after the first way out of a stop if there is one."""
    try:
        return fairsql.integrate(sources, target)
    except fairsql.JoinError as error:
        return fairsql.integrate(sources, **followed({"target": target}, error.advice[0]))


def test_a_side_table_of_train_and_test_leaves_neither_out(loans):
    result = as_advised(loans, {"loan_id": None, "grade": None, "total": "sum(paid)"})
    paying = Counter(loans["receipts"]["loan_id"].to_pylist())
    keys = [key for part in ("train", "test") for key in loans[part]["id"].to_pylist()]
    assert bag(result) == Counter(
        (k, k % 7, paying[k] * (k % 50) if paying[k] else None) for k in keys
    )


def test_a_side_table_is_merged_with_both_parts(loans):
    rows = fairsql.integrate(loans, ["grade", "days"]).to_arrow()
    assert (rows.num_rows, rows["grade"].null_count, rows["days"].null_count) == (700, 0, 610)


@pytest.fixture
def clinics(random):
    def site(letter, size, names):
        keys = [f"{letter}{n:04}" for n in range(size)]
        values = keys, random.choice(["F", "M"], size), random.integers(20, 80, size)
        return pa.table([*values, random.choice(["x", "y"], size)], names=names.split())

    sites = {
        "hull_patients": site("H", 200, "patient_id sex age main_illness"),
        "york_patients": site("Y", 150, "pat_ref sex age illness_code"),
    }
    keys = [key for each in sites.values() for key in each.column(0).to_pylist()]
    return sites | {"assays": pa.table({"subject_id": keys * 3, "level": np.arange(1050) % 9})}


def test_a_join_given_to_one_site_does_not_drop_the_other(clinics):
    joins = [("assays", "subject_id", "hull_patients", "patient_id")]
    options = {"target": {"patient_id": None, "sex": None, "n": "count(level)"}, "joins": joins}
    with pytest.raises(fairsql.JoinError, match="york_patients") as stopped:
        fairsql.integrate(clinics, **options)
    options = followed(options, stopped.value.advice[0])
    assert fairsql.integrate(clinics, **options).to_arrow()["n"].to_pylist() == [3] * 350


def test_advice_names_each_sites_own_column(clinics):
    options = {"target": ["sex", "age", "illness_kind"]}
    del clinics["assays"]
    with pytest.raises(fairsql.MatchError) as stopped:
        fairsql.integrate(clinics, **options)
    rows = fairsql.integrate(clinics, **followed(options, stopped.value.advice[0])).to_arrow()
    assert (rows.num_rows, rows["illness_kind"].null_count) == (350, 0)


def test_one_error_offers_a_column_for_every_attribute_that_has_none():
    table = pa.table({"order_id": [1, 2], "date_placed": ["x", "y"], "derived_band": ["a", "b"]})
    with pytest.raises(fairsql.MatchError, match="Nor does any match 'band'") as stopped:
        fairsql.integrate({"t": table}, ["order_date", "band"])
    both = [("t", "date_placed", "order_date"), ("t", "derived_band", "band")]
    assert stopped.value.advice[0] == {"matches": both}


def test_a_key_that_sounds_like_a_row_number_joins_where_a_table_repeats_it(random):
    keys, seen = np.arange(1, 121), random.integers(1, 121, 500)
    sources = {
        "intake": pa.table({"record_id": keys, "sex": keys % 2}),
        "checks": pa.table({"record_id": seen, "pulse": seen % 40}),
    }
    result = fairsql.integrate(sources, {"record_id": None, "n": "count(pulse)"})
    assert bag(result) == Counter((key, (seen == key).sum()) for key in keys.tolist())


def test_a_tables_own_key_does_not_refer_to_the_counter_of_a_table_that_has_it(random):
    keys = random.choice(np.arange(1, 900), 40, replace=False)
    sold = random.choice(keys, 1000)
    sources = {
        "shop_product_facts": pa.table({"product_id": keys, "grams": keys * 2}),
        "order_product": pa.table(
            {"item_id": np.arange(1, 1001), "product_id": sold, "n": sold % 5}
        ),
    }
    assert [str(join.key) for join in fairsql.profile(sources).joins] == [
        "order_product.product_id"
    ]


def test_an_id_goes_by_the_name_under_which_others_refer_to_it(random):
    keys = np.arange(1, 61) * 7
    buyer = random.choice(keys, 300)
    sources = {
        "accounts": pa.table({"id": keys, "sex": keys % 2}),
        "orders": pa.table({"id": np.arange(300), "user_id": buyer, "total": buyer % 13}),
    }
    result = fairsql.integrate(sources, {"user_id": None, "sex": None, "n": "count(total)"})
    assert bag(result) == Counter((k, k % 2, (buyer == k).sum()) for k in keys.tolist())


def test_a_target_that_begins_with_the_key_to_a_parent_may_want_all_its_rows(random):
    keys, post = np.arange(1, 401) * 9, random.integers(1, 9, 400)
    some = np.sort(random.choice(keys, 250, replace=False))
    sources = {
        "posts": pa.table({"id": np.arange(1, 9), "title": list("abcdefgh")}),
        "applications": pa.table({"id": keys, "post_id": post}),
        "forms": pa.table({"application_id": some, "sex": some % 2}),
        "reviews": pa.table({"id": np.arange(900), "application_id": random.choice(keys, 900)}),
    }
    result = as_advised(sources, ["application_id", "sex", "title"])
    assert result.to_arrow()["application_id"].to_pylist() == keys.tolist()


def test_the_grain_that_keeps_every_parent_has_each_of_its_files(random):
    keys = np.array([f"ch_{n:05}" for n in random.choice(90_000, 900, replace=False)])
    charges, some = pa.table({"id": keys, "cents": np.arange(900) % 50}), keys[::15]
    sources = {
        "charges_2022": charges[:400],
        "charges_2023": charges[400:],
        "disputes": pa.table(
            {"id": [f"dp_{n}" for n in range(60)], "charge": some, "why": ["x"] * 60}
        ),
    }
    rows = as_advised(sources, ["cents", "why"]).to_arrow()
    assert (rows.num_rows, rows["why"].null_count) == (900, 840)
