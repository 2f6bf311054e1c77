"""Both engines read the same order in text and durations, and repair them alike."""

import pytest

import fairsql
from fairsql.metrics.proxies import value_counter
from tests.metrics.ordered_things import WRITTEN, people
from tests.support.replay import bag

pytestmark = pytest.mark.spark

# Spark has no type for a time of day.
KINDS = [kind for kind in WRITTEN if kind != "time"]


@pytest.mark.parametrize(
    ("max_cells", "kinds"), [(value_counter.MAX_CELLS, KINDS), (20, ["duration", "dollars"])]
)
def test_ordered_things_are_repaired_alike(spark, monkeypatch, max_cells, kinds):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    table = people(kinds, overlap=17_000)
    local, remote = (
        fairsql.wrangle({"people": each}, table.column_names, sensitive="sex")
        for each in (table, spark.createDataFrame(table).repartition(3))
    )
    assert len(local.to_dict()["interventions"]) == len(kinds)
    for key in ("interventions", "unmet"):
        assert remote.to_dict()[key] == local.to_dict()[key]
    assert remote.to_dict()["best"]["proxies"] == pytest.approx(local.to_dict()["best"]["proxies"])
    texts = [kind for kind in kinds if kind != "duration"]
    assert bag(remote.to_arrow().select(texts)) == bag(local.to_arrow().select(texts))
