import pickle
import re

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import fairsql
from fairsql.cli import main
from tests.support.people import numbered, people, shoppers
from tests.support.replay import bag, rows

PEOPLE = numbered(people(1000))
TARGET = PEOPLE.column_names


def values(result, name):
    return result.to_arrow()[name].to_pylist()


def visits(name="patient"):
    """Three visits of each of 200 patients, in years that run from 2020 to 2026."""
    patient = np.repeat(np.arange(200), 3)
    return {
        "visit_id": np.arange(600),
        name: patient,
        "clinic_id": patient // 7 % 5,
        "sex": np.where(patient % 3, "M", "F"),
        "year": 2020 + patient % 5 + np.tile(np.arange(3), 200),
    }


@pytest.fixture(scope="module")
def result():
    return fairsql.wrangle(PEOPLE, TARGET, sensitive="sex", shares="equal", holdout=0.25)


def test_just_the_share_is_held_out_and_balancing_drops_none_of_it(result):
    held, trained = values(result.holdout, "person_id"), values(result, "person_id")
    assert len(set(held)) == len(held) == 250
    assert len(trained) < 750
    assert set(held).isdisjoint(trained)


@pytest.mark.parametrize("share", [0.1, 0.333, 0.9])
@pytest.mark.slow
def test_the_share_is_exact_among_many_people_and_the_script_names_none(share):
    table = pa.table({"person_id": range(20_000), "sex": ["F", "M"] * 10_000})
    result = fairsql.wrangle(table, ["sex"], sensitive="sex", holdout=share)
    assert len(result.holdout.to_arrow()) == round(share * 20_000)
    (cut,) = re.findall(r"< '([0-9a-f]+)'", result.sql)
    assert len(cut) < 10


@pytest.mark.slow
def test_a_holdout_is_pickled_and_each_alternative_has_its_own(result):
    assert rows(pickle.loads(pickle.dumps(result)).holdout) == rows(result.holdout)
    untouched = result.alternatives[-1].holdout
    held = set(values(result.holdout, "person_id"))
    assert rows(untouched) == [row for row in rows(PEOPLE) if row[-1] in held]


def test_the_versions_of_one_entity_stay_together():
    first = {"person_id": range(200), "sex": ["F", "M"] * 100, "pay": range(200)}
    sources = {"a": pa.table(first), "b": pa.table({**first, "pay": range(100, 300)})}
    options = {"conflicts": "keep", "joins": [("a", "person_id", "b", "person_id", "same")]}
    result = fairsql.wrangle(sources, list(first), sensitive="sex", holdout="pay >= 250", **options)
    assert values(result.holdout, "person_id") == np.repeat(np.arange(150, 200), 2).tolist()


def test_the_holdout_is_prepared_alike(result):
    assert "Husband | Wife" in values(result, "relationship")
    assert result.holdout.to_arrow().schema == result.to_arrow().schema
    for name in ("relationship", "height"):
        assert set(values(result.holdout, name)) == set(values(result, name))


@pytest.mark.slow
def test_nothing_about_the_held_out_people_bears_on_the_result():
    options = {"sensitive": ["sex", "height"], "holdout": "person_id >= 1700", "shares": "equal"}
    options |= {"tolerance": 0.1}
    other = pa.concat_tables([PEOPLE[:700], numbered(people(1500, seed=1, gaps=0.3))[700:]])
    first, second = (fairsql.wrangle(each, TARGET, **options) for each in (PEOPLE, other))
    assert rows(first) == rows(second)
    for part in ("bands", "baseline", "best", "interventions"):
        assert first.to_dict()[part] == second.to_dict()[part]


def test_the_ledger_and_the_text_show_the_holdout(result):
    summary, women = result.to_dict(), values(result.holdout, "sex").count("Female")
    assert [(s["kind"], s["rows"]) for s in summary["steps"][:2]] == [
        ("source", 1000),
        ("holdout", 750),
    ]
    assert summary["holdout"]["groups"] == {"Female": women, "Male": 250 - women}
    assert result.holdout.to_dict()["steps"][1]["rows"] == 250
    assert "Held out: 250 rows" in str(result)
    assert "Held out: 250 rows" in result.to_html()


def test_both_sides_are_saved_with_their_scripts_and_jobs(result, tmp_path, monkeypatch):
    monkeypatch.chdir(result.save(tmp_path))
    for data, script, part in (("data", "plan", result), ("holdout", "holdout", result.holdout)):
        replayed = duckdb.connect().sql((tmp_path / f"{script}.sql").read_text()).to_arrow_table()
        assert rows(replayed) == rows(pq.read_table(tmp_path / f"{data}.parquet")) == rows(part)
    again = fairsql.run(result.holdout.save(tmp_path / "alone") / "job.toml")
    assert rows(again) == rows(result.holdout)


def test_the_seed_decides_and_neither_threads_nor_order_nor_method_does(result):
    def held(table=PEOPLE, **options):
        other = fairsql.wrangle(table, ["person_id"], sensitive="sex", holdout=0.25, **options)
        return set(values(other.holdout, "person_id"))

    expected = set(values(result.holdout, "person_id"))
    assert held(PEOPLE[::-1], threads=1) == expected
    assert held(method="published", strategy="proxy") == expected
    assert len(held(seed=1) & expected) < 100


@pytest.mark.parametrize("method", [{}, {"method": "published", "strategy": "proxy"}])
def test_the_orders_of_one_customer_stay_together(method):
    tables = shoppers(100, 600)
    result = fairsql.wrangle(
        tables, ["order_id", "aisle", "sex"], sensitive="sex", grain="orders", holdout=0.3, **method
    )
    buyers = tables["orders"]["customer_id"].to_numpy()
    held, trained = (
        {*buyers[np.array(values(r, "order_id")) - 10_000]} for r in (result.holdout, result)
    )
    assert held.isdisjoint(trained)
    assert len(held) == round(0.3 * len(set(buyers)))


@pytest.mark.parametrize(
    ("name", "target", "ids"),
    [
        ("patient", ["patient", "clinic_id"], ["visit_id", "clinic_id", "patient"]),
        ("patient_id", ["patient_id"], None),
        ("patient_id", [], None),
    ],
)
def test_the_visits_of_one_patient_stay_together(name, target, ids):
    options = {"sensitive": "sex", "ids": ids, "holdout": 0.25}
    result = fairsql.wrangle(pa.table(visits(name)), ["visit_id", *target], **options)
    held = np.array(values(result.holdout, "visit_id"))
    assert np.unique(held // 3, return_counts=True)[1].tolist() == [3] * 50


def test_a_code_for_the_group_is_not_taken_for_a_person():
    table = pa.table({"row_id": range(1000), "nation_id": [n % 40 for n in range(1000)]})
    options = {"sensitive": "nation_id", "bands": [], "holdout": 0.5}
    result = fairsql.wrangle(table, table.column_names, **options)
    assert len(set(values(result, "nation_id"))) == 40


def test_a_person_with_one_row_that_meets_the_condition_is_held_out_whole():
    columns = visits()
    options = {"sensitive": "sex", "ids": "patient", "holdout": "Year >= 2026"}
    result = fairsql.wrangle(pa.table(columns), ["visit_id", "patient"], **options)
    late = np.isin(columns["patient"], columns["patient"][columns["year"] >= 2026])
    assert values(result.holdout, "visit_id") == columns["visit_id"][late].tolist()
    assert values(result, "visit_id") == columns["visit_id"][~late].tolist()


def test_a_row_for_which_the_condition_is_unknown_is_trained_on():
    table = people(300, gaps=0.2)
    options = {"sensitive": "sex", "proxy_threshold": None, "require": "income"}
    result = fairsql.wrangle({"t": table}, table.column_names, holdout="t.job = 'Cook'", **options)
    complete = [row for row in rows(table) if row[4] is not None]
    assert rows(result.holdout) == [row for row in complete if row[3] == "Cook"]
    assert rows(result) == [row for row in complete if row[3] != "Cook"]


@pytest.mark.parametrize(
    ("holdout", "message"),
    [
        (25, "a share between 0 and 1"),
        (True, "a share between 0 and 1"),
        (0.0001, "leaves nobody on one side"),
        ("0.25", "reads no attribute"),
        ("height", "not true or false"),
        ("height > 900", "No row meets"),
        ("height > 0", "nobody is left"),
        ("max(height) > 3", "has an aggregate"),
        ("job::INT > 3", "failed on the data"),
        ("height > job", "cannot run"),
        ("random() < height", "other values each time"),
        ("height IN (SELECT 1)", "holds a query"),
        ("height > 1; SELECT 2", "one SQL expression"),
        ("yaer > 1", "yaer"),
    ],
)
def test_a_holdout_that_cannot_be_followed_is_refused(holdout, message):
    with pytest.raises(fairsql.FairSQLError, match=message):
        fairsql.wrangle(PEOPLE[:50], ["height", "job"], sensitive="sex", holdout=holdout)


@pytest.mark.parametrize(("typed", "holdout"), [("0.2", 0.2), ("job = 'Cook'", "job = 'Cook'")])
@pytest.mark.slow
def test_the_roles_are_flags(typed, holdout, tmp_path):
    table = PEOPLE.append_column("w", pa.array(np.arange(1000) % 3 + 1))
    pq.write_table(table, source := tmp_path / "people.parquet")
    flags = (
        "--target person_id,job --sensitive height --bands 170 --ids job --weight w --shares equal"
    )
    assert (
        CliRunner()
        .invoke(
            main,
            [
                "wrangle",
                str(source),
                *flags.split(),
                "--holdout",
                typed,
                "--out",
                str(tmp_path / "out"),
            ],
        )
        .exit_code
        == 0
    )
    options = {
        "sensitive": "height",
        "bands": [170],
        "ids": "job",
        "weight": "w",
        "shares": "equal",
    }
    expected = fairsql.wrangle(source, ["person_id", "job"], holdout=holdout, **options)
    assert bag(pq.read_table(tmp_path / "out" / "data.parquet")) == bag(expected)
    assert bag(pq.read_table(tmp_path / "out" / "holdout.parquet")) == bag(expected.holdout)


@pytest.mark.slow
def test_new_rows_need_no_column_that_only_has_a_role(tmp_path):
    columns = {**visits("patient_id"), "w": np.arange(600) % 4, "age": np.arange(600) // 10}
    options = {"sensitive": ["sex", "age"], "weight": "w", "holdout": "year = 2026"}
    result = fairsql.wrangle(pa.table(columns), ["visit_id", "clinic_id", "w"], **options)
    new = result.transform(pa.table({"clinic_id": [3, 3]})).to_arrow()
    assert new.column_names == ["clinic_id"]
    assert len(new) == 2
    assert len(result.transform(pa.table(columns)).to_arrow()) == 600
    again = fairsql.run(result.save(tmp_path) / "job.toml")
    assert (rows(again), rows(again.holdout)) == (rows(result), rows(result.holdout))


@pytest.mark.parametrize(("name", "ids"), [("patient_id", None), ("chart", "chart")])
def test_a_model_is_not_checked_on_people_whom_it_has_learnt_by_heart(name, ids):
    random = np.random.default_rng(0)
    own = {"sex": random.choice(["F", "M"], 150), "ill": random.integers(0, 2, 150)}
    own |= {name: np.arange(150), "x": random.normal(size=150), "y": random.normal(size=150)}
    table = pa.table({column: np.repeat(values, 20) for column, values in own.items()})
    target = ["x", "y", "sex", "ill", *filter(None, [ids])]
    options = {"sensitive": "sex", "label": "ill", "proxy_threshold": None, "max_harm": None}
    result = fairsql.wrangle(table, target, ids=ids, **options)
    assert result.to_dict()["model_check"]["before"]["accuracy"] < 0.7
    assert result.transform(table.select(["x", "y"])).to_arrow() == table.select(["x", "y"])


def test_the_ledger_counts_what_require_drops_before_the_holdout_and_the_cap():
    table = pa.table({**visits("patient_id"), "mark": [None, 1, 2, 3] * 150})
    options = {"sensitive": "sex", "shares": "equal", "require": "mark"}
    result = fairsql.wrangle(table, ["mark", "sex"], holdout="year = 2026", **options)
    held = {row["patient_id"] for row in table.to_pylist() if row["year"] == 2026}
    left = [r["sex"] for r in table.to_pylist() if r["mark"] and r["patient_id"] not in held]
    counts = [step["rows"] for step in result.to_dict()["steps"]]
    assert counts == [600, 450, len(left), len(rows(result))]
    assert values(result, "sex").count("F") == left.count("F") < len(left) / 2
