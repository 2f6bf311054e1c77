"""Both engines hold out the same people, and balance weights and bands with the same rows."""

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from tests.support.replay import bag

pytestmark = pytest.mark.spark

RANDOM = np.random.default_rng(0)
PATIENT = np.repeat(np.arange(200), 3)
VISITS = pa.table(
    {
        "patient_id": PATIENT,
        "age": RANDOM.integers(18, 80, 200)[PATIENT],
        "year": RANDOM.integers(2015, 2027, 600),
        "w": RANDOM.lognormal(0, 0.5, 600),
    }
)


@pytest.mark.parametrize("holdout", [0.25, "year >= 2026"])
def test_the_roles_give_the_same_rows_on_both_engines(spark, holdout):
    options = {"sensitive": "age", "weight": "w", "holdout": holdout, "proxy_threshold": None}
    local = fairsql.wrangle(VISITS, ["age", "year", "w"], **options)
    options["shares"] = {next(iter(local.to_dict()["groups"])): 0.15}
    local, remote = (
        fairsql.wrangle({"visits": table}, ["age", "year", "w"], **options)
        for table in (VISITS, spark.createDataFrame(VISITS).repartition(3))
    )
    assert [each["kind"] for each in local.to_dict()["interventions"]] == ["cap"]
    assert (bag(remote), bag(remote.holdout)) == (bag(local), bag(local.holdout))
    assert remote.to_dict()["holdout"] == local.to_dict()["holdout"]
