import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairsql
from tests.support.replay import assert_replays, rows

RANDOM = np.random.default_rng(0)
SEX = RANDOM.choice(["F", "M"], 2000)
AGE = RANDOM.integers(18, 80, 2000)
# The rows are even, but the men stand for three times as many people.
WEIGHT = RANDOM.lognormal(0, 0.8, 2000) * np.where(SEX == "M", 3, 1)
SURVEY = pa.table({"row_id": range(2000), "sex": SEX, "age": AGE, "born": 2020 - AGE, "w": WEIGHT})


def weighted_share(result):
    kept = result.to_arrow()["row_id"].to_numpy()
    return WEIGHT[kept][SEX[kept] == "F"].sum() / WEIGHT[kept].sum()


def test_a_weight_that_gives_sex_away_is_left_whole():
    result = fairsql.wrangle(SURVEY, ["row_id", "sex", "w"], sensitive="sex", weight="w")
    assert result.to_arrow()["w"].to_pylist() == WEIGHT.tolist()
    assert result.to_dict()["best"]["shares"]["F"] == pytest.approx(weighted_share(result))
    assert not result.unmet


@pytest.mark.parametrize(("target", "tolerance"), [(["w"], 0.02), ([], 0.002)])
def test_balancing_meets_the_weighted_shares_and_drops_no_more(target, tolerance, tmp_path):
    options = {"sensitive": "sex", "weight": "w", "shares": "equal", "tolerance": tolerance}
    result = fairsql.wrangle(SURVEY, ["row_id", "sex", *target], **options)
    assert 0.5 - tolerance <= weighted_share(result) <= 0.5 - tolerance + 0.005
    assert result.to_dict()["groups"]["F"] == (SEX == "F").sum()
    assert not result.unmet
    assert_replays(result, tmp_path)
    assert rows(fairsql.run(tmp_path / "job.toml")) == rows(result)


def test_weighted_shares_that_cost_too_many_rows_are_unmet():
    options = {"sensitive": "sex", "weight": "w", "shares": "equal", "min_retained": 0.9}
    result = fairsql.wrangle(SURVEY, ["row_id", "sex"], **options)
    assert len(result.to_arrow()) == 2000
    assert f"has {weighted_share(result):.1%}" in result.unmet[0]


@pytest.mark.parametrize(
    ("weight", "options", "message"),
    [
        (-WEIGHT, {}, "negative or not finite in 2,000 rows"),
        (SEX, {}, "Name a column of numbers"),
        (0 * WEIGHT, {}, "0 or missing in every row"),
        (WEIGHT, {"method": "published", "strategy": "proxy"}, "Only the default method"),
    ],
)
def test_a_weight_that_cannot_serve_is_refused(weight, options, message):
    table = pa.table({"sex": SEX, "w": weight})
    with pytest.raises(fairsql.OptionError, match=message):
        fairsql.wrangle(table, ["sex"], sensitive="sex", weight="w", **options)


def test_ages_are_banded_as_in_an_audit_and_output_as_they_are():
    result = fairsql.wrangle(SURVEY, ["age", "born"], sensitive="age")
    summary, audited = result.to_dict(), fairsql.audit(SURVEY, sensitive="age").to_dict()
    assert (summary["bands"], summary["groups"]) == (audited["bands"], audited["groups"])
    assert summary["bands"]["age"] == pytest.approx(np.quantile(AGE, [0.25, 0.5, 0.75]), abs=1)
    assert summary["baseline"]["proxies"]["born"] > 0.9
    assert result.to_arrow().column_names == ["age", "born"]
    assert result.to_arrow()["age"].to_pylist() == AGE.tolist()


@pytest.mark.slow
def test_bands_are_balanced_across_another_attribute(tmp_path):
    options = {"sensitive": ["sex", "Age"], "bands": {"AGE": [40]}, "shares": "equal"}
    result = fairsql.wrangle(SURVEY, {"sex": None, "age": "2020 - born"}, **options)
    table = result.to_arrow()
    young_women = (table["age"].to_numpy() < 40) & (table["sex"].to_numpy() == "F")
    assert young_women.mean() == pytest.approx(0.25, abs=0.02)
    assert young_women.sum() == result.to_dict()["groups"]["F & under 40"]
    assert_replays(result, tmp_path)
    assert rows(fairsql.run(tmp_path / "job.toml")) == rows(result)


def test_the_published_method_counts_by_band():
    options = {"method": "published", "strategy": "representation", "shares": {"under 40": 0.5}}
    result = fairsql.wrangle(SURVEY, ["row_id", "age"], sensitive="age", bands=[40], **options)
    assert result.to_dict()["baseline"]["ratio"] == (AGE < 40).mean()


def test_dates_are_banded_and_text_is_not():
    table = pa.table(
        {"born": [datetime.date(2020 - age, 1, 1) for age in AGE.tolist()], "sex": SEX}
    )
    cut = [datetime.date(1980, 6, 1)]
    result = fairsql.wrangle(table, ["sex"], sensitive="born", bands=cut)
    assert result.to_dict()["groups"]["under 1980-06-01"] == (AGE >= 40).sum()
    with pytest.raises(fairsql.OptionError, match="do not suit its type"):
        fairsql.wrangle(table, ["sex"], sensitive="sex", bands=[3])


@pytest.mark.slow
def test_a_job_of_format_1_still_balances_exact_values(tmp_path):
    pq.write_table(SURVEY, tmp_path / "survey.parquet")
    (tmp_path / "job.toml").write_text(
        'format = 1\nverb = "wrangle"\nsources = "survey.parquet"\ntarget = ["age"]\n'
        'sensitive = "age"\nshares = {30 = 0}\ntolerance = 0.0\n'
    )
    result = fairsql.run(tmp_path / "job.toml")
    assert result.to_arrow()["age"].to_pylist() == AGE[AGE != 30].tolist()
    result.save(tmp_path / "out")
    assert rows(fairsql.run(tmp_path / "out" / "job.toml")) == rows(result)
