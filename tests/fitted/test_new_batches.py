"""New rows that break what the training rows happened to satisfy."""

import datetime
import json

import duckdb
import pyarrow as pa
import pytest

import fairsql
from tests.fitted.preparing import by_script, prepared
from tests.support.people import people, shoppers
from tests.support.replay import rows

IDS = list(range(100, 160))
TABLES = {
    "people": pa.table(
        {"person_id": IDS, "age": [20 + n % 7 for n in IDS], "sex": ["F", "M"] * 30}
    ),
    "homes": pa.table({"person_id": IDS, "city": ["Ely", "Hove", "Rye"] * 20}),
    "outcomes": pa.table({"person_id": IDS, "hired": [0, 1, 1, 0] * 15}),
}
TARGET = ["person_id", "age", "city", "sex", "hired"]


@pytest.fixture(scope="module")
def hiring():
    return fairsql.wrangle(TABLES, TARGET, sensitive="sex", label="hired", model_check=False)


@pytest.fixture(scope="module")
def orders():
    return fairsql.integrate(shoppers(60, 200), ["amount", "sex"])


def assert_refused(result, tables, error, message):
    plan = result.fitted_plan
    for run in (plan.transform, plan.prepare):
        with pytest.raises(error, match=message):
            run(tables)
    with pytest.raises(duckdb.Error, match=message):
        by_script(plan, tables)


def test_what_no_model_sees_may_be_absent_with_the_table_that_only_it_needs(hiring):
    new = {"homes": TABLES["homes"], "people": TABLES["people"].drop_columns("sex")}
    result = hiring.transform(new)
    assert result.to_arrow().column_names == ["person_id", "age", "city"]
    assert prepared(hiring, new) == [row[:3] for row in rows(hiring)]
    assert result.to_dict()["absent"] == ["sex", "hired"]
    unlabelled = {**TABLES, "outcomes": pa.table({"person_id": [1, 1]})}
    assert rows(hiring.transform(unlabelled)) == [row[:4] for row in rows(hiring)]


def test_the_saved_script_gives_null_for_an_absent_column_that_no_model_sees(hiring):
    new = {**TABLES, "people": TABLES["people"].drop_columns("sex")}
    expected = [(*row[:3], None, row[4]) for row in rows(hiring)]
    assert rows(by_script(hiring.fitted_plan, new)) == expected


def test_a_lone_table_stands_for_the_one_that_is_needed_and_needs_no_key_without_the_label():
    tables = {name: TABLES[name] for name in ("people", "outcomes")}
    result = fairsql.wrangle(
        tables, ["age", "sex", "hired"], sensitive="sex", label="hired", model_check=False
    )
    assert rows(result.transform(pa.table({"AGE": [31, 22, 31]}))) == [(31,), (22,), (31,)]


def test_a_label_that_is_an_aggregate_is_left_out_and_not_counted_as_zero():
    tables = shoppers(60, 200)
    target = {"street": None, "sex": None, "keen": "count(order_id) > 3"}
    result = fairsql.wrangle(
        tables, target, sensitive="sex", label="keen", keep="street", model_check=False
    )
    assert prepared(result, {"customers": tables["customers"]}) == [r[:2] for r in rows(result)]


def test_a_sensitive_column_that_a_feature_reads_is_needed():
    target = {"sex": None, "score": "age + length(sex)"}
    result = fairsql.integrate(TABLES["people"], target, sensitive="sex")
    with pytest.raises(fairsql.SourceError, match="needs the column 'sex'"):
        result.transform(TABLES["people"].drop_columns("sex"))


def test_a_missing_table_or_column_is_named(hiring):
    with pytest.raises(fairsql.SourceError, match="needs the table 'homes'"):
        hiring.transform({"people": TABLES["people"]})
    renamed = TABLES["homes"].rename_columns(["person_id", "cty"])
    with pytest.raises(fairsql.SourceError, match=r"column 'city' of 'homes'.*mean 'cty'"):
        hiring.transform({**TABLES, "homes": renamed})


def test_rows_without_a_key_all_come_out_and_join_nothing(hiring):
    new = {
        "people": pa.table({"person_id": [None, 7, None], "age": [30, 40, 30]}),
        "homes": pa.table({"person_id": [7, None], "city": ["Ely", "Rye"]}),
    }
    lone = [(None, 30, None), (None, 30, None), (None, None, "Rye")]
    found = prepared(hiring, new)
    assert found[0] == (7, 40, "Ely")
    assert sorted(found[1:], key=repr) == sorted(lone, key=repr)


def test_no_rows_give_no_rows_of_the_same_types(hiring):
    result = hiring.transform({name: table.slice(0, 0) for name, table in TABLES.items()})
    assert result.to_arrow().equals(hiring.to_arrow().slice(0, 0))
    assert "0 rows" in str(result)
    assert "0 new rows" in result.to_html()


def test_a_key_that_now_repeats_stops_the_plan_and_its_script(hiring, orders):
    homes = pa.concat_tables([TABLES["homes"], TABLES["homes"].slice(3, 1)])
    assert_refused(hiring, {**TABLES, "homes": homes}, fairsql.JoinError, "homes.person_id.*'103'")
    shop = shoppers(60, 200)
    shop["customers"] = pa.concat_tables([shop["customers"], shop["customers"].slice(0, 1)])
    assert_refused(orders, shop, fairsql.JoinError, "customers.customer_id now has several rows")


def test_parts_that_shared_no_key_are_merged_once_they_do():
    ages = TABLES["people"].select(["person_id", "age"])
    parts = {"early": ages.slice(0, 30), "late": ages.slice(30), "homes": TABLES["homes"]}
    result = fairsql.integrate(parts, ["person_id", "age", "city"])
    assert prepared(result, {**parts, "late": ages.slice(20)}) == rows(result)


def test_tables_that_were_only_stacked_may_not_come_to_share_entities():
    parts = {"early": TABLES["people"].slice(0, 30), "late": TABLES["people"].slice(30)}
    result = fairsql.integrate(parts, ["age", "sex"])
    overlapping = {**parts, "late": TABLES["people"].slice(29)}
    assert_refused(result, overlapping, fairsql.JoinError, "are stacked.*'129'")
    keyless = {name: table.drop_columns("person_id") for name, table in parts.items()}
    assert prepared(result, keyless) == rows(result)


def test_a_cast_that_changed_no_training_value_may_not_change_a_new_one():
    parts = {"a": pa.table({"rooms": [1, 2, 3] * 9}), "b": pa.table({"rooms": [1.0, 2.0, 3.0] * 9})}
    result = fairsql.integrate(parts, ["rooms"])
    assert result.to_arrow().schema.types == [pa.int64()]
    halves = {**parts, "b": pa.table({"rooms": [2.5]})}
    assert_refused(result, halves, fairsql.SourceError, "'rooms' of 'b'.*BIGINT.*'2.5'")


def test_a_given_type_names_the_value_that_it_cannot_hold():
    target = {"rooms": fairsql.Attribute(type="INTEGER", values={"none": 0})}
    result = fairsql.integrate({"a": pa.table({"rooms": ["1", "none"]})}, target)
    assert prepared(result, {"a": pa.table({"rooms": ["none", "12"]})}) == [(0,), (12,)]
    with pytest.raises(fairsql.SourceError, match=r"'rooms' of 'a'.*'many'"):
        result.transform(pa.table({"rooms": ["many"]}))


@pytest.mark.parametrize(
    ("trained", "fitting", "expected", "misfit"),
    [
        ([1, 2], [3.0, float("nan")], [3, None], [2.5]),
        ([1, 2], [" 3", "NA"], [3, None], ["three"]),
        (pa.array([1, 2], pa.int8()), [100], [100], [300]),
        ([0.5, 1.5], [2], [2.0], ["x"]),
        ([True, False], [0, 1], [False, True], [2]),
        (
            [datetime.date(2020, 1, 1)],
            [datetime.datetime(2021, 2, 3)],
            [datetime.date(2021, 2, 3)],
            [datetime.datetime(2021, 2, 3, 4)],
        ),
    ],
)
def test_a_column_of_another_type_is_taken_if_no_value_changes(trained, fitting, expected, misfit):
    result = fairsql.integrate({"t": pa.table({"x": trained})}, ["x"])
    table = result.transform(pa.table({"x": fitting})).to_arrow()
    assert (table.schema, table["x"].to_pylist()) == (result.to_arrow().schema, expected)
    assert rows(result.transform(pa.table({"x": pa.nulls(1)}))) == [(None,)]
    assert_refused(result, {"t": pa.table({"x": misfit})}, fairsql.SourceError, "Column 'x' of 't'")


def test_unseen_categories_and_far_numbers_pass_and_are_reported_without_naming_anyone(tmp_path):
    table = people(900)
    result = fairsql.wrangle(table, table.column_names, sensitive="sex", proxy_threshold=0.35)
    bins = sorted(set(result.to_arrow()["height"].to_pylist()))
    assert len(bins) < 10
    new = {
        "relationship": ["Wife", "Lodger", *["Ward"] * 38],
        "height": [20.0, 400.0, 500.0, *[170.0] * 37],
        "job": [None] * 30 + ["Cook"] * 10,
        "income": ["low"] * 40,
    }
    prepared_rows = result.transform(pa.table(new))
    found, summary = prepared_rows.to_arrow().to_pydict(), prepared_rows.to_dict()
    assert found["relationship"][:3] == ["Husband | Wife", "Lodger", "Ward"]
    assert found["height"][:3] == [bins[0], bins[-1], bins[-1]]
    unseen = {"attribute": "relationship", "values": 2, "rows": 39, "common": {"Ward": 38}}
    assert summary["unseen"] == [unseen]
    assert summary["out_of_range"] == [{"attribute": "height", "below": 1, "above": 2}]
    changed = {"attribute": "job", "training": 0.0, "now": 0.75, "changed": True}
    assert [each for each in summary["missing"] if each["changed"]] == [changed]
    for text in (str(prepared_rows), prepared_rows.to_html()):
        assert "2 values in 39 rows" in text
        assert "1 row below, 2 above" in text
        assert "0.0% in training, 75.0% now" in text
    folder = prepared_rows.save(tmp_path)
    for name in ("summary.json", "report.html", "plan.json"):
        assert "Lodger" not in (folder / name).read_text()
    assert "Cook" not in (folder / "plan.json").read_text()

    calm = result.transform(people(900, seed=0)).to_dict()
    assert not calm["unseen"] + calm["out_of_range"]
    assert not any(each["changed"] for each in calm["missing"])


def test_a_fall_in_a_join_rate_is_reported_and_a_looked_up_value_is_never_named(orders):
    shop = shoppers(60, 200)
    known = shop["customers"].slice(0, 30).set_column(1, "sex", pa.array(["Ann"] * 30))
    result = orders.transform({**shop, "customers": known})
    ids = set(known["customer_id"].to_pylist())
    rate = sum(each in ids for each in shop["orders"]["customer_id"].to_pylist()) / 200
    (join,) = result.to_dict()["joins"]
    assert (join["training"], join["now"], join["changed"]) == (1.0, rate, True)
    assert len(rows(result)) == 200
    assert result.to_dict()["unseen"][0]["rows"] > 30
    assert "Ann" not in json.dumps(result.to_dict())


@pytest.mark.parametrize(
    ("trained", "values", "new", "expected"),
    [
        (["F", "M"], {"F": 0, "M": 1, "X": 2}, ["X", "F"], [2, 0]),
        (["a", "b"], {"refused": None}, ["refused", "c"], [None, "c"]),
        ([1, 2], {-9: None, 3: 2.5}, [-9, 3, 1], [None, 2.5, 1]),
        ([1.0, 2.0], {1: "own", 2: "rent", 3: "other"}, [3.0], ["other"]),
        (pa.nulls(2, pa.string()), {"y": "yes"}, ["y", "n"], ["yes", "n"]),
    ],
)
def test_a_map_of_values_applies_in_full(trained, values, new, expected):
    result = fairsql.integrate(
        {"t": pa.table({"x": trained})}, {"x": fairsql.Attribute(values=values)}
    )
    assert prepared(result, {"t": pa.table({"x": new})}) == [(each,) for each in expected]


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (["90210", "A1"], [90210.0, float("nan"), 2.5], ["90210", None, "2.5"]),
        ([0.5, 1.5], pa.array([0.1], pa.float32()), [0.1]),
        ([1, 2], [" 3", "NA", "?", ""], [3, None, None, None]),
    ],
)
def test_the_script_reads_another_type_as_transform_does(trained, new, expected):
    result = fairsql.integrate({"t": pa.table({"x": trained})}, ["x"])
    assert prepared(result, {"t": pa.table({"x": new})}) == [(each,) for each in expected]


def test_the_script_reads_text_with_the_trainings_decimal_mark(tmp_path):
    (tmp_path / "t.csv").write_text("x;y\n1.234,5;a\n2,25;b\n")
    result = fairsql.integrate(tmp_path / "t.csv", ["x"])
    assert prepared(result, {"t": pa.table({"x": ["1.250", "0,5"]})}) == [(1250,), (0.5,)]
    assert prepared(result, {"t": pa.table({"x": [1.25]})}) == [(1.25,)]


@pytest.mark.parametrize("apart", [False, True], ids=["one table", "merged"])
def test_a_condition_on_the_label_or_group_passes_rows_that_lack_it(apart):
    loans = TABLES["people"].append_column("status", pa.array(["paid", "bad", "open"] * 20))
    others = {"homes": TABLES["homes"]} if apart else {}
    result = fairsql.wrangle(
        {"loans": loans, **others},
        {"age": None, **({"city": None} if apart else {}), "bad": "status = 'bad'"},
        sensitive="sex",
        label="bad",
        where={"loans": "status <> 'open' AND age > 20 AND sex IN ('F', 'M')"},
        grain="loans",
        model_check=False,
    )
    assert prepared(result, {"loans": loans, **others}) == rows(result)
    new = pa.table({"person_id": [100, 101, 102], "age": [30, 19, 40]})
    blank = new.append_column("status", pa.nulls(3, pa.string()))
    for batch in (new, blank):
        assert [row[0] for row in prepared(result, {"loans": batch, **others})] == [30, 40]
    filtered = result.transform({"loans": new, **others})
    assert filtered.to_dict()["where"] == [{"table": "loans", "rows": 3, "kept": 2}]
    for text in (str(filtered), filtered.to_html()):
        assert "keeps only 2 of the 3 rows of loans" in text
        assert "was dropped" not in text


def test_a_condition_on_the_label_stays_whole_where_it_made_the_key_unique():
    drafts = pa.table({"person_id": IDS * 2, "age": [30] * 120, "hired": [0, 1] * 30 + [None] * 60})
    tables = {"drafts": drafts, "people": TABLES["people"].drop_columns("age")}
    options = {"sensitive": "sex", "label": "hired", "model_check": False}
    result = fairsql.wrangle(tables, ["age", "hired"], where={"drafts": "hired >= 0"}, **options)
    assert prepared(result, tables) == rows(result)


def test_events_that_come_to_have_a_time_of_day_count_from_that_time():
    def at(day, hour=0):
        return datetime.datetime(2026, 1, day, hour)

    def tables(cutoff, times):
        visits = {"loan_id": [1, 1, 1], "seen": times, "cost": [1, 2, 4]}
        loans = {"loan_id": [1, 2], "decided": [cutoff] * 2}
        return {"loans": pa.table(loans), "visits": pa.table(visits)}

    result = fairsql.integrate(
        tables(at(5), [at(1), at(4), at(5)]),
        {"loan_id": None, "total": "sum(cost)"},
        as_of="decided",
        event_time={"visits": "seen"},
    )
    new = tables(at(5, 12), [at(4, 15), at(5, 9), at(5, 13)])
    assert prepared(result, new) == [(1, 3), (2, None)]
