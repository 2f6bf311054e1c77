"""A merge of many values is a lookup table, which gives what its CASE would."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.fitted.fitting import fit_plan
from fairsql.plan.interventions import Merge
from tests.fitted.preparing import by_script, prepared
from tests.support.people import postcodes
from tests.support.replay import assert_replays, rows


@pytest.mark.slow
def test_a_postcode_proxy_is_merged_by_a_table_in_every_script(tmp_path):
    table = postcodes(20_000, 1_200)
    job = {"sensitive": "group", "label": "hired", "model_check": False}
    result = fairsql.wrangle({"people": table}, table.column_names, **job)
    sets = result.plan.coarsenings["postcode"].sets
    assert len(sets) > 100
    label_of = {value: " | ".join(each) for each in sets for value in each}
    expected = [(label_of.get(code, code), *rest) for code, *rest in rows(table)]
    assert rows(result) == expected
    assert prepared(result, {"people": table}) == expected
    assert_replays(result, tmp_path)
    for sql in (result.sql, result.to_sql("spark"), (tmp_path / "transform.sql").read_text()):
        assert sql.count("WHEN") < 30
    # Nearly every postcode has fewer than 30 people.
    sizes = np.unique(table["postcode"], return_counts=True)
    rare = {code for code, size in zip(*sizes, strict=True) if size < 30}
    shared = result.to_html() + result.to_json()
    assert not any(code in shared for code in rare)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([f"it's \\ {n}\0" for n in range(300)]),
        pa.array([2**62 + n for n in range(300)]),
        *(
            pytest.param(values, marks=pytest.mark.slow)
            for values in (
                pa.array([n / 7 for n in range(300)]),
                pa.array([n / 7 for n in range(300)], pa.float32()),
                pa.array([Decimal(n) / 100 for n in range(300)], pa.decimal128(9, 2)),
            )
        ),
    ],
    ids=lambda values: str(values.type),
)
def test_values_of_any_type_and_missing_ones_find_their_sets(values, tmp_path):
    listed = values.to_pylist()
    sets = (*zip(listed[:240:2], listed[1:240:2], strict=True), (listed[240], None))
    table = pa.table({"code": pa.concat_arrays([values, pa.nulls(1, values.type)])})
    result = fairsql.integrate({"t": table}, ["code"])
    plan = result.plan.intervened([Merge("code", sets)])
    (tmp_path / "plan.json").write_text(
        fairsql.FittedPlan(fit_plan(result.catalog, plan)).to_json()
    )
    fitted = fairsql.load_plan(tmp_path)
    found = fitted.transform(table).to_arrow()["code"].to_pylist()
    assert found[:240] == [f"{a} | {b}" for a, b in sets[:-1] for _ in range(2)]
    assert found[240] == found[300] == f"{listed[240]} | (missing)"
    assert len(set(found[241:300]) - {None}) == 59
    assert by_script(fitted, {"t": table})["code"].to_pylist() == found


@pytest.mark.slow
def test_models_and_counts_by_person_read_a_large_merge(tmp_path):
    homes = postcodes(12_000, 700)
    homes = homes.append_column("person_id", pa.array(range(len(homes))))
    visits = pa.table({"person_id": np.arange(24_000) // 2, "cost": np.arange(24_000) % 7})
    target = ["postcode", "age", "cost", "group", "hired"]
    sources = {"people": homes, "visits": visits}
    job = {"sensitive": "group", "label": "hired", "grain": "visits", "max_harm": None}
    result = fairsql.wrangle(sources, target, **job)
    assert result.plan.coarsenings["postcode"].is_large
    assert result.to_dict()["best"]["proxies"]["postcode"] <= 0.25
    assert_replays(result, tmp_path)
