"""The verb `profile`, against plain Python."""

import json
from collections import Counter, defaultdict
from itertools import combinations, permutations
from statistics import fmean

import pyarrow as pa
import pytest

import fairsql
from fairsql.profiling.statistics import column_statistics
from fairsql.sources.loading import load
from tests.support.data import adult
from tests.support.databases import SAMPLES, database
from tests.support.known_joins import links, scores


@pytest.fixture
def table(draw):
    sizes = {"a": 3, "b": 8, "c": 30, "d": 60, "e": 12}
    columns = {name: draw(range(size), 30) for name, size in sizes.items()}
    return columns | {"f": draw(["x", "y", None], 30), "g": draw("xyz", 30), "h": list(range(30))}


@pytest.mark.parametrize("copies", [1, 1500], ids=["short", "long"])
def test_statistics(table, copies):
    table |= {"far": [-(2**62), 2**62, 5] * 10, "none": pa.nulls(30, pa.int64()), "r": [0.5] * 30}
    frame = pa.table(table | {"gaps": [-33, None, -1] * 10})
    frame = pa.concat_tables([frame] * copies).combine_chunks()
    catalog = load({"t": frame})
    for name, column in column_statistics(catalog.engine, catalog.tables.values())["t"].items():
        values = [value for value in frame[name].to_pylist() if value is not None]
        ends = (str(min(values)), str(max(values))) if values else (None, None)
        assert (column.nulls, column.distinct) == (len(frame) - len(values), len(set(values)))
        assert (column.minimum, column.maximum) == ends


def test_keys_are_the_minimal_unique_sets(table):
    expected = []
    for width in (1, 2, 3):
        for names in combinations([name for name in table if name != "f"], width):
            unique = len(set(zip(*(table[name] for name in names), strict=True))) == 30
            if unique and not any(set(key) <= set(names) for key in expected):
                expected.append(names)
    assert {key.columns for key in fairsql.profile({"t": pa.table(table)}).keys} == set(expected)
    assert max(map(len, expected)) > 1


def test_a_key_that_fails_only_late_is_not_listed():
    rows = [(n // 100, n % 100) for n in range(9000)] + [(0, 0)]
    frame = pa.table({"a": [a for a, _ in rows], "b": [b for _, b in rows]})
    assert fairsql.profile({"t": frame}).keys == ()


@pytest.mark.parametrize("copies", [1, 12], ids=["bits", "lists"])
@pytest.mark.parametrize("spell", [int, "v{}".format], ids=["numbers", "text"])
def test_inclusions_have_exact_overlaps(table, draw, copies, spell):
    table |= {name: [spell(3 * value - 40) for value in table[name]] for name in "abcdeh"}
    tables = {f"t{n}": {c: draw(values, 30) for c, values in table.items()} for n in range(copies)}
    values = {(t, c): set(v) - {None} for t, columns in tables.items() for c, v in columns.items()}
    overlaps = {
        (*one, *two): len(values[one] & values[two]) / len(values[one])
        for one, two in permutations(values, 2)
    }
    result = fairsql.profile({n: pa.table(t) for n, t in tables.items()}, min_overlap=0.4)
    single = [i for i in result.inclusions if len(i.columns) == 1]
    found = {(i.table, *i.columns, i.ref_table, *i.ref_columns): i.overlap for i in single}
    assert found == {pair: overlap for pair, overlap in overlaps.items() if overlap >= 0.4}


def test_inclusions_see_through_leading_zeros():
    tables = {"a": pa.table({"x": ["007", "008"]}), "b": pa.table({"y": [7, 8, 9, 10, 11]})}
    assert [(i.table, i.overlap) for i in fairsql.profile(tables).inclusions] == [("a", 1)]


@pytest.mark.parametrize("copies", [1, 1700], ids=["short", "coded"])
def test_coefficients_are_g3(table, copies):
    expected = {}
    for column, dependent in permutations([name for name in table if name != "h"], 2):
        groups = defaultdict(Counter)
        for value, other in zip(table[column], table[dependent], strict=True):
            groups[value][other] += 1
        expected[column, dependent] = sum(max(c.values()) for c in groups.values()) / 30
    frame = pa.concat_tables([pa.table(table).drop_columns("h")] * copies).combine_chunks()
    found = fairsql.profile({"t": frame}).dependencies
    assert {(d.column, d.dependent): d.coefficient for d in found} == expected


def test_adult_has_the_known_coefficients(data):
    result = fairsql.profile({"adult": adult(("adult.data",))}, dependents="sex")
    found = {each.column: round(each.coefficient, 6) for each in result.dependencies}
    assert len(found) == 14
    assert [found[n] for n in ("education", "relationship", "fnlwgt")] == [
        0.669205,
        0.774423,
        0.987347,
    ]


def test_a_wide_table_is_measured_against_few_dependents(draw):
    frame = pa.table({f"c{n}": draw(range(2 + n % 5), 40) for n in range(120)})
    assert len(fairsql.profile({"t": frame}).dependencies) == 2 * 119


@pytest.mark.parametrize(
    "options", [{"min_overlap": 0}, {"min_overlap": "most"}, {"dependents": "nope"}]
)
def test_bad_options_are_refused(table, options):
    with pytest.raises(fairsql.OptionError):
        fairsql.profile({"t": pa.table(table)}, **options)


def test_the_summary_shows_evidence_and_no_row(draw):
    people = {"id": [f"secret{n}" for n in [*range(50), 3]], "age": list(range(51))}
    tables = {
        "people": pa.table(people),
        "pay": pa.table({"id": people["id"][:50], "town_id": draw([1, 2], 50)}),
        "towns": pa.table({"town_id": [1, 2, 3]}),
    }
    result = fairsql.profile(tables)
    assert "secret3" in result.doubts[0].message
    assert "secret" not in json.dumps(result.to_dict())
    assert "pay.town_id -> towns.town_id (lookup, 100% overlap)" in str(result)
    assert "2 of its 2 values are among the 3" in str(result)


def test_a_set_is_declared_at_its_fullest_table(data):
    assert [join.ref_table for join in fairsql.profile(data / "nhanes").joins] == ["DEMO_I"] * 4


@pytest.mark.slow
def test_declared_foreign_keys_are_found(data):
    """A check against regressions. These databases are in the fit, so it measures nothing."""
    found = {name: fairsql.profile(data / "joins" / name / "tables").joins for name in SAMPLES}
    f1 = [scores(links(found[name]), links(database(name).links))[2] for name in SAMPLES]
    assert fmean(f1) >= 0.95 and min(f1) >= 0.88
