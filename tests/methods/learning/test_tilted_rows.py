"""The tilt's SQL on awkward tables, its harmlessness by default, and jobs from before it."""

import datetime
import decimal
import pickle
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import fairsql
from fairsql.methods.learning import sample
from tests.support.data import adult
from tests.support.people import FEATURES, JOB, applicants, spread
from tests.support.replay import replay, rows


def awkward(size=4_000):
    """Every kind of column leans with the hours, and every column has gaps."""
    people, random = applicants(size), np.random.default_rng(3)
    hours = people.pop("hours").to_numpy()
    start = datetime.datetime(2020, 1, 1)

    def noisy():
        return (hours + random.normal(0, 3, size)).round(1).tolist()

    columns = {
        **{name: people[name].to_numpy() for name in people},
        "it's": np.where(np.array(noisy()) > 39, "a'b", 'c"; --'),
        "chance": np.array(noisy()) > 40,
        "since": [start.date() + datetime.timedelta(days=round(h)) for h in noisy()],
        "seen": [start + datetime.timedelta(hours=h) for h in noisy()],
        "pay": [decimal.Decimal(f"{h:.1f}") for h in noisy()],
        "narrow": np.array(noisy(), np.float32),
        "odd": np.where(random.random(size) < 0.05, np.nan, noisy()),
        "code": [f"c{n}" for n in random.integers(size, size=size)],
        "tags": [[round(h) % 2] for h in noisy()],
        "same": np.ones(size),
    }
    table = {k: pa.array(v, mask=random.random(size) < 0.03) for k, v in columns.items()}
    return pa.table({**table, "nothing": pa.nulls(size, pa.float64())})


def test_the_script_keeps_the_rows_that_the_tuning_expected(tmp_path):
    table = awkward()
    names = table.column_names
    result = fairsql.wrangle(table, names, max_selection_gap=0.08, keep=names[1:3], **JOB)
    summary = result.to_dict()
    (expected,) = (each["rows"] for each in summary["alternatives"] if each["chosen"])
    assert summary["interventions"][0]["kind"] == "tilt"
    # Only a NaN is scored otherwise on the sample, where it counts as missing.
    assert summary["rows"] == pytest.approx(expected, abs=5)
    assert result.to_arrow()["hired"].null_count == table["hired"].null_count
    assert str(rows(replay(result, tmp_path))) == str(rows(result))
    assert not re.search(r"'c\d+'", result.sql)
    assert str(pickle.loads(pickle.dumps(result)).alternatives[-1])


@pytest.mark.slow
def test_a_bounded_sample_is_topped_up_with_a_small_group(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 8_000)
    people, unseen = applicants(120_000), applicants(40_000, seed=1)
    people = people[(people["sex"] == "M") | (people.index % 30 == 0)]
    result = fairsql.wrangle(people, list(people), max_selection_gap=0.08, **JOB)
    check = result.to_dict()["model_check"]
    assert sum(check["people"].values()) < 11_000
    assert np.ptp(check["before"]["intervals"]["statistical_parity_difference"]) < 0.12
    table = result.to_pandas()
    seen = table[FEATURES].astype({"field": "category"})
    trees = HistGradientBoostingClassifier(random_state=0).fit(seen, table["hired"] == "yes")
    selected = pd.Series(trees.predict(unseen[FEATURES].astype({"field": "category"})))
    assert spread(selected, unseen["sex"]) < 0.08


@pytest.mark.slow
def test_the_order_of_the_rows_and_the_threads_change_nothing():
    people = applicants()
    first, second = (
        fairsql.wrangle(table, list(people), max_selection_gap=0.05, threads=threads, **JOB)
        for table, threads in ((people, 1), (people[::-1], 4))
    )
    assert sorted(rows(first)) == sorted(rows(second))
    assert first.to_dict()["model_check"] == second.to_dict()["model_check"]


@pytest.mark.slow
def test_harm_is_made_up_for_unless_the_job_is_of_format_1(data, tmp_path):
    """Merging Husband with Wife widens the opportunity gap."""
    table = adult()
    job = {"sensitive": "sex", "label": "income"}
    harmed, mended = (
        fairsql.wrangle(table, table.column_names, **job, max_harm=harm) for harm in (None, 0.02)
    )
    gap = "equal_opportunity_difference"
    assert harmed.to_dict()["model_check"]["changes"][gap]["value"] > 0.02
    assert mended.to_dict()["model_check"]["changes"][gap]["value"] < 0.02
    assert 0.85 * len(table) < mended.to_arrow().num_rows < len(table)

    file = mended.save(tmp_path) / "job.toml"
    lines = file.read_text().replace("format = 2", "format = 1").splitlines()
    file.write_text(
        "\n".join(each for each in lines if not each.startswith(("max_harm", "balance")))
    )
    assert rows(fairsql.run(file)) == rows(harmed)
