"""The verb does the work: reading a result, but for its script, asks nothing of the engine."""

import pyarrow as pa
import pytest

import fairsql
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.tailoring.replay import Replay

PEOPLE = pa.table(
    {
        "sex": ["F", "M", "M"] * 100,
        "role": ["Wife", "Husband", "Husband", "Single", "Single", "Single"] * 50,
        "hired": [True, False] * 150,
    }
)
JOB = {"target": PEOPLE.column_names, "sensitive": "sex", "label": "hired"}
VERBS = {
    "match": {"target": ["sex"]},
    "integrate": {"target": ["sex"]},
    "wrangle": {**JOB, "shares": "equal"},
    "audit": {"sensitive": "sex", "label": "hired", "reweigh": True},
}


def refuse_queries(monkeypatch):
    for name in ("fetch", "fetch_arrow", "describe", "materialise"):
        monkeypatch.setattr(DuckDBEngine, name, lambda *_, **__: pytest.fail("A query ran."))


def read_every_property(result):
    on_demand = ("sql", "fitted_plan")
    names = (name for name in dir(result) if not name.startswith("_") and name not in on_demand)
    return {name: getattr(result, name) for name in names}


@pytest.mark.parametrize("verb", VERBS)
def test_a_result_is_finished_and_no_reader_can_change_it(verb, monkeypatch):
    result = getattr(fairsql, verb)({"people": PEOPLE}, **VERBS[verb])
    refuse_queries(monkeypatch)
    read_every_property(result)
    before = str(result), result.to_json(), result.to_html()
    for part in result.to_dict().values():
        if isinstance(part, dict | list):
            part.clear()
    assert (str(result), result.to_json(), result.to_html()) == before


@pytest.mark.parametrize(
    "options", [{"shares": "equal"}, {"method": "published", "shares": {"F": 0.5}}]
)
def test_an_alternative_is_judged_without_being_run(options, monkeypatch):
    result = fairsql.wrangle({"people": PEOPLE}, **JOB, **options)
    # Only a sample of a tilt's rows is known until it is run.
    untilted = [each for each in result.alternatives if each.plan.tilt is None]
    with monkeypatch.context() as patch:
        refuse_queries(patch)
        read = [read_every_property(each) for each in untilted]
    assert len(read) > 1
    for each, early in zip(untilted, read, strict=True):
        summary = each.to_dict()
        assert (early["fair"], list(early["unmet"])) == (summary["fair"], summary["unmet"])
        assert f"table of {each.to_arrow().num_rows} rows" in each.sql
        assert each in each.alternatives


def test_a_purchase_is_counted_by_the_verb(monkeypatch):
    result = fairsql.tailor({"people": PEOPLE}, by="sex", counts={"F": 5, "M": 7}, budget=0)
    with monkeypatch.context() as patch:
        refuse_queries(patch)
        assert read_every_property(result)["shortfall"] == {"F": 5, "M": 7}


def test_paid_rows_outlive_a_fault_while_they_are_summarised(monkeypatch):
    def fail(*_):
        raise fairsql.LimitError("Out of memory.")

    with monkeypatch.context() as patch:
        patch.setattr(Replay, "paying", fail)
        result = fairsql.tailor({"feed": lambda n: [{"sex": "F"}] * n}, by="sex", counts={"F": 4})
    assert result.cost == 4
    assert result.to_arrow()["sex"].to_pylist() == ["F"] * 4
    assert result.to_dict()["met"]
