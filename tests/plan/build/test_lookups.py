"""Values that come through many-to-one joins."""

import pyarrow as pa
import pytest

import fairsql
from fairsql.plan.run.execution import execute
from tests.support.replay import assert_replays, rows

table = pa.table
IDS = list(range(1, 13))
COUNTRIES = table({"country_id": [7, 8], "country": ["Peru", "Chad"]})
CITIES = table(
    {"city_id": [31, 32, 33], "city": ["Lima", "Cusco", "Abeche"], "country_id": [7, 7, 8]}
)
PEOPLE = table({"person_id": IDS, "sex": [*"FM"] * 6, "city_id": [31, 32, 33, None] * 3})
TRIPS = table(
    {"trip_id": IDS, "origin_city_id": [31, 32, 33] * 4, "destination_city_id": [33, 31, 32] * 4}
)


def test_a_lookup_passes_through_intermediate_tables_and_keeps_every_row(tmp_path):
    sources = {"people": PEOPLE, "cities": CITIES, "countries": COUNTRIES}
    result = fairsql.integrate(sources, ["sex", "country"], sensitive="sex")
    assert rows(result) == [("F", "Peru"), ("M", "Peru"), ("F", "Chad"), ("M", None)] * 3
    assert all(join["evidence"] for join in result.to_dict()["joins"])
    assert_replays(result, tmp_path)


def test_a_lookup_cut_into_files_is_one_lookup():
    sources = {"people": PEOPLE, "cities_1": CITIES.slice(0, 2), "cities_2": CITIES.slice(2)}
    result = fairsql.integrate(sources, ["sex", "city"], sensitive="sex")
    assert [city for _, city in rows(result)] == ["Lima", "Cusco", "Abeche", None] * 3


@pytest.mark.parametrize(
    "target",
    [
        ["trip_id", "origin_city", "destination_city"],
        {
            "trip_id": None,
            "a": fairsql.Attribute("city", via="origin_city_id"),
            "b": fairsql.Attribute("city", via="destination_city_id"),
        },
    ],
)
def test_one_lookup_can_play_two_roles(target, tmp_path):
    result = fairsql.integrate({"trips": TRIPS, "cities": CITIES}, target)
    assert rows(result)[:2] == [(1, "Lima", "Abeche"), (2, "Cusco", "Lima")]
    assert_replays(result, tmp_path)
    assert rows(fairsql.run(tmp_path / "job.toml")) == rows(result)


def test_an_unclear_role_is_refused():
    with pytest.raises(fairsql.JoinError, match="via="):
        fairsql.integrate({"trips": TRIPS, "cities": CITIES}, ["trip_id", "city"])


def test_a_missing_value_is_not_filled_from_another_kind_of_entity():
    agents = table({"agent_id": [51, 52], "state": ["Ohio", "Iowa"]})
    states = [None, "Utah", "Utah"] * 4
    clients = table({"client_id": IDS, "agent_id": [51, 52] * 6, "state": states, "age": IDS})
    result = fairsql.integrate({"clients": clients, "agents": agents}, ["age", "state"])
    assert [state for _, state in rows(result)] == states


def test_a_code_table_of_the_groups_is_not_the_grain():
    genders = table({"gender_id": [1, 2], "gender": ["woman", "man"]})
    people = table({"person_id": IDS, "gender_id": [1, 2, 2] * 4, "age": IDS})
    result = fairsql.integrate(
        {"people": people, "genders": genders}, ["gender", "age"], sensitive="gender"
    )
    assert result.to_dict()["groups"] == {"man": 8, "woman": 4}
    assert execute(result.engine, result.plan).person is None
