"""Expressions and aggregates in the target."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairsql
from tests.support.replay import assert_replays, rows

table = pa.table
IDS = list(range(1, 11))
PEOPLE = table({"person_id": IDS, "sex": [*"FM"] * 5, "cutoff": [n % 3 for n in IDS]})
VISITS = table(
    {
        "visit_id": list(range(101, 125)),
        "person_id": [n // 3 + 1 for n in range(24)],
        "day": [n % 3 for n in range(24)],
        "fee": [n * 10 for n in range(24)],
    }
)
SOURCES = {"people": PEOPLE, "visits": VISITS}


def fees(person, before=99):
    visits = VISITS.to_pylist()
    return [v["fee"] for v in visits if v["person_id"] == person and v["day"] < before]


def test_aggregates_keep_entities_that_have_no_rows(tmp_path):
    target = {"sex": None, "n": "count(*)", "fee": "sum(fee)", "spread": "max(fee) - min(fee)"}
    result = fairsql.integrate(SOURCES, target, sensitive="sex")
    expected = [(len(f), sum(f), 20) if f else (0, None, None) for f in map(fees, IDS)]
    assert [row[1:] for row in rows(result)] == expected
    assert result.to_arrow().schema.field("fee").type == pa.int64()
    assert_replays(result, tmp_path)


def test_a_filter_can_use_each_entitys_own_cut_off(tmp_path):
    result = fairsql.integrate(
        SOURCES, {"sex": None, "n": "count(fee) FILTER (WHERE day < cutoff)"}
    )
    assert [n for _, n in rows(result)] == [len(fees(person, person % 3)) for person in IDS]
    assert_replays(result, tmp_path)


def test_a_child_table_cut_into_files_is_aggregated_as_one():
    sources = {"people": PEOPLE, "visits_a": VISITS.slice(0, 11), "visits_b": VISITS.slice(11)}
    result = fairsql.integrate(sources, {"sex": None, "fee": "sum(fee)"})
    assert [fee for _, fee in rows(result)] == [sum(fees(person)) or None for person in IDS]


def test_an_expression_reads_across_merged_tables():
    heights = table({"person_id": IDS, "height cm": [150 + n for n in IDS]})
    result = fairsql.integrate({"a": PEOPLE, "b": heights}, {"x": '"height cm" + a.cutoff'})
    assert rows(result) == [(150 + n + n % 3,) for n in IDS]


def test_a_constant_follows_its_column_to_the_aligned_spelling():
    one, other = table({"sex": ["F", "M"] * 2}), table({"sex": ["Female", "Male"] * 9})
    result = fairsql.integrate({"a": one, "b": other}, {"x": "sex = 'F'", "y": "sex IN ('Male')"})
    assert rows(result) == [(True, False), (False, True)] * 11


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("cutoff +", "not valid SQL"),
        ("1; DROP TABLE people", "one SQL expression"),
        ("cutoff FROM people", "one SQL expression"),
        ("(SELECT max(fee) FROM visits)", "holds a query"),
        ("random()", "other values each time"),
        ("sum(fee) OVER ()", "window"),
        ("cutof + 1", "Did you mean 'cutoff'"),
        ("no_such_function(cutoff)", "not a built-in"),
        ("lower(cutoff, sex)", "cannot run|not valid"),
        ("sex COLLATE 'nocase, (SELECT 1)'", "plain word"),
        ('CAST(sex AS "x), (SELECT 1")', "plain word|not valid|cannot run"),
        ("CAST(sex AS INT)", "failed on the data"),
        ("avg(cutoff)", "is an aggregate"),
        ("abs(" * 120 + "1" + ")" * 120, "too deep"),
        ("+".join(["cutoff"] * 3000), "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_expression_is_refused_with_its_cause(expression, cause):
    with pytest.raises(fairsql.FairSQLError, match=cause):
        fairsql.integrate(SOURCES, {"sex": None, "x": expression}, sensitive="sex")


TOKENS = ["cutoff", "fee", "sex", "1", "'F'", "+", "=", "(", ")", "sum(", ",", "*", "NOT", ".", ";"]


@given(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=5).map(" ".join))
def test_any_expression_gives_a_row_for_each_entity_or_a_clear_error(expression):
    try:
        result = fairsql.integrate(SOURCES, {"sex": None, "x": expression}, sensitive="sex")
    except fairsql.FairSQLError as error:
        assert not isinstance(error, fairsql.EngineError)
    else:
        assert [sex for sex, _ in rows(result)] == PEOPLE["sex"].to_pylist()


ARITHMETIC = st.recursive(
    st.sampled_from(["cutoff", "person_id", "2"]),
    lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map(lambda p: f"({' '.join(p)})"),
    max_leaves=5,
)


@given(ARITHMETIC)
def test_arithmetic_agrees_with_python(expression):
    result = fairsql.integrate({"people": PEOPLE}, {"sex": None, "x": expression})
    assert [x for _, x in rows(result)] == [eval(expression, row) for row in PEOPLE.to_pylist()]


@pytest.mark.parametrize(
    "type_name", ["INT); DROP TABLE people; --", "no such type", "nosuch", '"INT) + (1"']
)
def test_a_type_is_only_ever_a_type(type_name):
    with pytest.raises(fairsql.OptionError):
        fairsql.integrate(SOURCES, {"x": fairsql.Attribute("cutoff + 1", type=type_name)})


def test_one_tables_key_is_missing_where_that_table_has_no_row():
    sources = {"people": PEOPLE, "labs": table({"person_id": IDS[:7], "glucose": [5.0] * 7})}
    result = fairsql.integrate(sources, {"sex": None, "tested": "labs.person_id IS NOT NULL"})
    assert [tested for _, tested in rows(result)] == [True] * 7 + [False] * 3


def test_a_table_merged_with_the_entities_is_aggregated_though_a_finer_one_exists():
    sources = {**SOURCES, "labs": table({"person_id": IDS[:7], "glucose": [5.0] * 7})}
    result = fairsql.integrate(sources, {"sex": None, "n": "count(glucose)"})
    assert [n for _, n in rows(result)] == [1] * 7 + [0] * 3
