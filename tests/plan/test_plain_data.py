"""A schema and a plan hold no engine, and the names in them are the target's own."""

import dataclasses
import pickle
from collections.abc import Mapping

import pyarrow as pa
import pytest
from sqlglot import exp

import fairsql
from fairsql.discovery.discover import discover
from fairsql.discovery.target.wanted import read_target
from fairsql.options.hints import Hints
from fairsql.plan.build.planner import build_plan
from fairsql.plan.compile import compiler
from fairsql.plan.interventions import Bin, Cap, Empty, ExcludeJoin, ExcludeMatch, Merge, in_order
from fairsql.sources.loading import load

IDS = range(101, 161)
SOURCES = {
    "people": pa.table(
        {
            "person_id": IDS,
            "sex": ["F", "M", "Female"] * 20,
            "age": [20 + n % 37 for n in IDS],
            "town_id": [1 + n % 4 for n in IDS],
        }
    ),
    "jobs": pa.table({"person_id": IDS, "role": ["cook", "clerk", "pilot", "nurse"] * 15}),
    "towns": pa.table({"town_id": [1, 2, 3, 4], "climate": ["dry", "wet", "wet", "cold"]}),
    "visits": pa.table({"person_id": [*IDS, *IDS], "fee": [n / 8 for n in range(120)]}),
}
TARGET = {**dict.fromkeys(["sex", "age", "role", "climate"]), "paid": "2 * sum(fee)"}
CHANGES = [
    Cap((("Female", 20),), 7),
    Merge("role", (("cook", None),)),
    Bin("age", (40,), (30, 50)),
    Empty("climate"),
]


@pytest.fixture(scope="module")
def job():
    catalog = load(SOURCES)
    target = read_target(catalog, TARGET, sensitive=["sex"])
    return catalog, discover(catalog, target, Hints()), target


def script(plan, catalog):
    return catalog.engine.dialect.write(compiler.script(plan, catalog, []))


def leaves(value):
    if dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, Mapping):
        parts = [*value, *value.values()]
    elif isinstance(value, tuple | list | frozenset):
        parts = value
    else:
        return [value]
    return [leaf for part in parts for leaf in leaves(part)]


def test_a_schema_and_a_plan_hold_only_constants_and_sql(job):
    catalog, schema, target = job
    plan = build_plan(catalog, schema, target, Hints()).intervened(CHANGES)
    plain = str | int | float | exp.Expr | None
    assert [leaf for leaf in leaves((schema, plan)) if not isinstance(leaf, plain)] == []


def test_a_pickled_schema_gives_the_same_script(job):
    catalog, schema, target = job
    first, second = (
        script(build_plan(catalog, each, target, Hints()), catalog)
        for each in (schema, pickle.loads(pickle.dumps(schema)))
    )
    assert first == second


@pytest.mark.parametrize("changes", [[], CHANGES])
def test_a_pickled_plan_gives_the_same_script(job, changes):
    catalog, schema, target = job
    plan = build_plan(catalog, schema, target, Hints()).intervened(changes)
    copy = pickle.loads(pickle.dumps(plan))
    assert copy == plan
    assert script(copy, catalog) == script(plan, catalog)


def test_only_an_intervention_that_says_so_changes_the_rows(job):
    catalog, schema, target = job
    plan = build_plan(catalog, schema, target, Hints())
    exclusions = [ExcludeJoin(schema.lookups[0]), ExcludeMatch("jobs", "role", "role")]
    assert in_order([*CHANGES, *exclusions][::-1]) == [*exclusions, *CHANGES]
    for change in (*exclusions, *CHANGES):
        rows = catalog.engine.fetch(compiler.query(plan.intervened([change])))
        assert (len(rows) < len(IDS)) == (change.changes == "rows")


def test_sensitive_and_required_names_take_the_spelling_of_the_target():
    people = pa.table({"sex": ["F", "M", "M"], "age": [30, None, 50]})
    result = fairsql.integrate(people, ["sex", "age"], sensitive="SEX", require=" Age")
    assert result.to_arrow().to_pydict() == {"sex": ["F", "M"], "age": [30, 50]}
    assert result.to_dict()["sensitive"] == ["sex"]


@pytest.mark.parametrize("beside", [{}, {"age": None}])
def test_an_exact_name_in_an_expression_beats_its_twin_in_another_case(beside):
    people = pa.table({"age": [1, 2], "AGE": [30, 40]})
    rows = fairsql.integrate(people, {**beside, "gap": "AGE - age"}).to_arrow()
    assert rows["gap"].to_pylist() == [29, 38]
