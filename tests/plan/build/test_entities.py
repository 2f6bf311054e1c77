"""Which rows there are: the grain, merges, unions and conflicts."""

import pyarrow as pa
import pytest

import fairsql
from tests.support.replay import assert_replays, bag, rows

table = pa.table
IDS = list(range(1, 13))
PEOPLE = table({"person_id": IDS, "sex": [*"FM"] * 6, "age": [20 + n // 3 for n in IDS]})
ORDERS = table(
    {
        "order_id": list(range(101, 121)),
        "person_id": [n % 10 + 1 for n in range(20)],
        "total": [float(n) for n in range(20)],
    }
)


def test_a_merge_loses_neither_side(tmp_path):
    labs = table({"person_id": [*IDS[2:], 13], "glucose": [5.0 + n for n in range(11)]})
    result = fairsql.integrate(
        {"people": PEOPLE, "labs": labs}, ["sex", "glucose"], sensitive="sex"
    )
    assert rows(result)[0] == ("F", None)
    assert rows(result)[-1] == (None, 15.0)
    steps = result.to_dict()["steps"]
    assert [(step["name"], step["rows"]) for step in steps] == [("people", 12), ("join labs", 13)]
    assert steps[-1]["groups"] == {"F": 6, "M": 6, "(unknown)": 1}
    assert_replays(result, tmp_path)


def test_a_merge_that_adds_entities_is_no_fan_out():
    later = table({"person_id": [*IDS[6:], 13, 14, 15], "sex": [*"FM"] * 3 + [*"FFF"]})
    step = fairsql.integrate({"a": PEOPLE, "b": later}, ["sex"], sensitive="sex").to_dict()[
        "steps"
    ][1]
    assert (step["rows"], step["fan_out"], step["harm"]) == (15, 1, 0)


def test_a_named_grain_keeps_only_its_own_rows():
    labs = table({"person_id": [*IDS[2:], 13], "glucose": [5.0 + n for n in range(11)]})
    result = fairsql.integrate({"people": PEOPLE, "labs": labs}, ["sex", "glucose"], grain="labs")
    assert [glucose for _, glucose in rows(result)] == labs["glucose"].to_pylist()


def test_people_with_the_same_values_stay_two_rows():
    result = fairsql.integrate({"people": PEOPLE}, ["sex"])
    assert bag(result) == {("F",): 6, ("M",): 6}


def test_rows_that_lack_the_key_are_kept(tmp_path):
    people = table({"person_id": [*IDS, None, None], "sex": [*"FM"] * 7})
    labs = table({"person_id": IDS, "glucose": [5.0] * 12})
    joins = [("labs", "person_id", "people", "person_id", "same")]
    result = fairsql.integrate({"people": people, "labs": labs}, ["sex", "glucose"], joins=joins)
    assert bag(result) == {("F", 5.0): 6, ("M", 5.0): 6, ("F", None): 1, ("M", None): 1}
    assert_replays(result, tmp_path)


def two_opinions():
    towns = [f"town {n}" for n in IDS]
    first = table({"person_id": IDS, "town": [None, *towns[1:]], "sex": PEOPLE["sex"]})
    second = table({"person_id": IDS, "town": [*towns[:-1], "elsewhere"]})
    return first, second


def test_the_first_listed_source_wins_and_a_null_falls_through():
    first, second = two_opinions()
    result = fairsql.integrate({"first": first, "second": second}, ["town"])
    assert (rows(result)[0], rows(result)[-1]) == (("town 1",), ("town 12",))
    assert result.to_dict()["conflicts"] == {"town": 1}
    assert rows(fairsql.integrate({"second": second, "first": first}, ["town"]))[-1] == (
        "elsewhere",
    )


def test_in_a_folder_the_most_complete_source_wins(tmp_path):
    from tests.support.scenarios import write

    first, second = two_opinions()
    folder = write({"a": first, "b": second}, tmp_path)
    assert rows(fairsql.integrate(folder, ["town"]))[-1] == ("elsewhere",)


def test_keeping_conflicts_gives_a_row_for_each_version(tmp_path):
    first, second = two_opinions()
    result = fairsql.integrate({"a": first, "b": second}, ["town", "sex"], conflicts="keep")
    assert len(rows(result)) == 13
    assert rows(result)[0] == ("town 1", "F")
    assert rows(result)[-2:] == [("town 12", "M"), ("elsewhere", "M")]
    assert_replays(result, tmp_path)


def test_sites_whose_ids_restart_are_unioned():
    other = table({"person_id": IDS, "sex": [*"FFMM"] * 3, "age": [70 - n for n in IDS]})
    result = fairsql.integrate({"north": PEOPLE, "south": other}, ["sex", "age"])
    assert bag(result) == bag(PEOPLE.select(["sex", "age"])) + bag(other.select(["sex", "age"]))


def test_a_site_without_the_sensitive_column_is_the_unknown_group():
    north = table({"sex": [*"FMFM"], "age": [30, 30, 41, 41], "town": [*"aabb"]})
    sources = {"north": north, "south": north.drop_columns("sex")}
    result = fairsql.integrate(sources, ["sex", "age", "town"], sensitive="sex")
    assert result.to_dict()["groups"] == {"F": 2, "M": 2, "(unknown)": 4}


def test_an_unrelated_table_that_shares_a_name_is_left_out():
    wines = table({"age": [3, 3, 9], "grape": [*"aab"], "cellar": [*"xxy"], "litres": [1, 1, 2]})
    result = fairsql.integrate({"people": PEOPLE, "wines": wines}, ["sex", "age"], sensitive="sex")
    assert len(rows(result)) == 12
    assert result.to_dict()["left_out"] == ["wines"]


def test_without_a_sensitive_attribute_the_finest_table_is_the_grain():
    result = fairsql.integrate({"people": PEOPLE, "orders": ORDERS}, ["sex", "total"])
    assert result.to_dict()["grain"] == ["orders"]
    assert rows(result) == [("FM"[n % 2], float(n)) for n in range(20)]


def test_unmatched_lookup_rows_are_kept_on_request(tmp_path):
    sources = {"people": PEOPLE, "orders": ORDERS}
    result = fairsql.integrate(sources, ["person_id", "sex", "total"], keep_unmatched=True)
    assert rows(result)[20:] == [(11, "F", None), (12, "M", None)]
    assert_replays(result, tmp_path)


def test_a_one_to_many_attribute_is_refused_with_both_fixes():
    with pytest.raises(fairsql.JoinError, match=r"'orders'.*avg\(total\).*grain='orders'"):
        fairsql.integrate({"people": PEOPLE, "orders": ORDERS}, ["sex", "total"], sensitive="sex")


@pytest.mark.parametrize("sensitive", [None, "sex"])
def test_tables_with_no_join_path_are_refused(sensitive):
    weather = table({"station": [*"xyz"], "rain": [0.5, 0.5, 2.0]})
    with pytest.raises(fairsql.JoinError, match=r"no join path.*joins="):
        fairsql.integrate({"p": PEOPLE, "w": weather}, ["sex", "age", "rain"], sensitive=sensitive)


def test_an_unknown_attribute_gets_a_suggestion():
    with pytest.raises(fairsql.MatchError, match="sex"):
        fairsql.integrate({"people": PEOPLE}, ["sex", "age"], sensitive="sexx")
    with pytest.raises(fairsql.MatchError, match="postcode"):
        fairsql.integrate({"people": PEOPLE}, ["sex", "postcode"])


def test_an_example_table_can_be_the_target(tmp_path):
    example = table({"gender": ["M", "F"], "age": [22, 23]})
    result = fairsql.integrate({"people": PEOPLE}, example)
    assert result.to_arrow().column_names == ["gender", "age"]
    assert rows(result) == rows(PEOPLE.select(["sex", "age"]))
    assert_replays(result, tmp_path)
    assert rows(fairsql.run(tmp_path / "job.toml")) == rows(result)


def test_ids_restart_also_where_the_sites_name_their_columns_differently():
    ids = list(range(1, 61))
    north = table({"id": ids, "sex": [*"FM"] * 30, "age": [20 + n % 7 for n in ids]})
    south = table({"id": ids, "gender": [*"FFM"] * 20, "age_years": [20 + n % 11 for n in ids]})
    assert len(rows(fairsql.integrate({"north": north, "south": south}, ["sex", "age"]))) == 120


def test_a_repeated_key_whose_rows_disagree_is_refused_unless_versions_are_kept():
    labs = table({"person_id": [*IDS, 1], "glucose": [5.0] * 12 + [9.0]})
    sources, target = {"people": PEOPLE, "labs": labs}, ["sex", "glucose"]
    joins = [("labs", "person_id", "people", "person_id", "same")]
    with pytest.raises(fairsql.JoinError, match="conflicts='keep'"):
        fairsql.integrate(sources, target, joins=joins)
    assert len(rows(fairsql.integrate(sources, target, joins=joins, conflicts="keep"))) == 13


def test_a_given_join_on_a_second_key_can_be_followed_both_ways():
    emails = [f"{n}@example.org" for n in IDS]
    sources = {
        "accounts": table({"person_id": IDS, "email": emails, "plan": [*"abc"] * 4}),
        "usage": table({"person_id": IDS, "hours": IDS}),
        "survey": table({"email": emails[::-1], "sex": [*"MF"] * 6}),
    }
    joins = [
        ("usage", "person_id", "accounts", "person_id", "same"),
        ("survey", "email", "accounts", "email", "same"),
    ]
    result = fairsql.integrate(sources, ["sex", "hours"], joins=joins, sensitive="sex")
    assert bag(result) == {("MF"[n % 2], n): 1 for n in IDS}
