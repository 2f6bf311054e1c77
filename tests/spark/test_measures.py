"""Both engines read the same order in text and durations, and repair them alike."""

import pyarrow as pa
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


def test_an_audit_gives_the_same_repair_and_figures_of_a_score(spark):
    options = {"label": "pay", "select": 0.3, "weight": "w"}
    numbers = range(300)
    staff = {"id": numbers, "sex": ["F", "M"] * 150, "score": [n * n % 11 for n in numbers]}
    staff |= {"pay": [n % 13 / 4 for n in numbers], "w": [1 + n % 3 for n in numbers]}
    tested = [n for n in numbers if n % 4]
    tables = {
        "staff": pa.table(staff),
        "labs": pa.table({"id": tested, "level": [n % 5 for n in tested]}),
        "visits": pa.table({"id": [n * 7 % 200 for n in numbers]}),
    }
    query = (
        "SELECT l.id, score, count(*) AS n FROM labs l JOIN staff s ON s.id = l.id "
        "JOIN visits v ON v.id = l.id WHERE level > 0 AND s.id IN (SELECT id FROM labs) "
        "GROUP BY l.id, score"
    )
    frames = {name: spark.createDataFrame(rows).repartition(3) for name, rows in tables.items()}
    local, remote = (
        fairsql.audit(each, query=query, sensitive="sex", prediction="score", **options).to_dict()
        for each in (tables, frames)
    )
    assert len(local["repair"]["mended"]) == 4
    for key in ("repair", "steps", "label", "prediction"):
        assert remote[key] == local[key]


def test_an_audit_gives_the_same_verdict(spark):
    table = people(["duration", "dollars"], 400, overlap=40_000)
    table = table.append_column("y", [[0, 1, 1, 0, 1] * 80]).append_column("guess", [[0, 1] * 200])
    options = {"label": "y", "prediction": "guess", "max_odds_gap": 0.1, "max_adversary_auc": 0.7}
    local, remote = (
        fairsql.audit({"people": each}, sensitive="sex", **options).to_dict()
        for each in (table, spark.createDataFrame(table).repartition(3))
    )
    assert local["met"] and local["unmet"]
    for key in ("met", "unmet", "prediction", "adversary"):
        assert remote[key] == local[key]
