"""Which tables describe the same entities."""

import json

import pyarrow as pa
import pytest

from fairsql.discovery.joins.infer_relations import infer_relations, reconsider
from fairsql.options.hints import GivenMatch, Hints
from fairsql.profiling.statistics import column_statistics
from fairsql.sources.loading import load
from tests.support.data import heart_sources


def ids(n, start=1):
    return list(range(start, start + n))


@pytest.fixture
def site(draw):
    def people(n):
        return {"id": ids(n), "sex": draw("FM", n), "age": draw(range(18, 90), n)}

    return people


@pytest.mark.parametrize("sizes", [(200, 150), (100, 100), (8, 6)])
def test_sites_whose_ids_restart_are_separate(infer, site, sizes):
    found = infer({"north": site(sizes[0]), "south": site(sizes[1])})
    assert (found.sets, found.lookups, found.doubts) == ({"north", "south"}, set(), [])


def test_many_sites_are_separate_though_few_pairs_are_compared(infer, site):
    found = infer({f"site{n}": site(40 + n) for n in range(20)})
    assert (len(found.sets), found.doubts) == (20, [])


def test_sites_that_share_only_a_binary_column_are_separate(infer, draw):
    tables = {name: {"id": ids(300), "sex": draw("FM", 300)} for name in ("north", "south")}
    assert infer(tables).sets == {"north", "south"}


def labs(draw, n):
    return {"id": ids(n), "glucose": draw(range(60, 200), n)}


def test_pieces_of_a_site_go_together_by_their_keys(infer, site, draw):
    found = infer({"p": site(200), "q": site(150), "r": labs(draw, 150), "s": labs(draw, 200)})
    assert (found.sets, found.doubts) == ({"p s", "q r"}, [])


def test_pieces_of_a_site_go_together_by_their_names(infer, site, draw):
    people = {f"{place}_people": site(99) for place in ("north", "south")}
    found = infer(people | {f"{place}_labs": labs(draw, 99) for place in ("south", "north")})
    assert found.sets == {"north_labs north_people", "south_labs south_people"}


def test_a_piece_that_fits_two_sites_is_a_doubt(infer, site, draw):
    found = infer({"p": site(100), "q": site(100), "r": labs(draw, 100)})
    assert found.sets == {"p", "q", "r"}
    assert "joins=[('p', 'id', 'r', 'id', 'same')]" in found.doubts[0]
    assert "infer_joins=False" in found.doubts[0]


@pytest.mark.parametrize(
    "respell",
    [{"F": "Female", "M": "Male"}, {"F": 2, "M": 1}, {"F": "f ", "M": "m"}],
    ids=["words", "codes", "case"],
)
def test_a_consistent_recoding_is_agreement(infer, site, respell):
    people = site(120)
    other = {"id": people["id"], "sex": [respell[sex] for sex in people["sex"]], "x": ids(120, 9)}
    assert infer({"a": people, "b": other}).sets == {"a b"}


def test_some_conflicts_do_not_part_the_same_people(infer, site):
    people = site(120)
    later = people | {"age": [age + (n % 3 == 0) for n, age in enumerate(people["age"])]}
    assert infer({"a": people, "b": later}).sets == {"a b"}


def versions(draw, agreeing):
    """Two tables of one shape and the same keys, whose `score` is unrelated."""
    alike = {name: draw("ABC", 300) for name in ("grade", "ward", "diet")[:agreeing]}
    return {t: {"person_id": ids(300, 1000), **alike, "score": draw(range(99), 300)} for t in "ab"}


def test_one_column_that_differs_does_not_outweigh_several_that_agree(infer, draw):
    found = infer(versions(draw, agreeing=3))
    assert (found.sets, found.doubts) == ({"a b"}, [])


@pytest.mark.parametrize("agreeing", [1, 2])
def test_tables_that_agree_as_much_as_they_differ_are_not_stacked_unasked(infer, draw, agreeing):
    (doubt,) = infer(versions(draw, agreeing)).doubts
    assert "they differ on 'score'" in doubt


def test_a_noisy_second_measurement_does_not_part_the_same_people(infer, draw):
    height = draw(range(150, 190), 1500)
    noisy = [cm + error for cm, error in zip(height, draw(range(-28, 29), 1500), strict=True)]
    columns = {"a": {"height": height}, "b": {"height": noisy}, "c": {"sex": draw("FM", 1500)}}
    found = infer({name: {"row_id": ids(1500)} | own for name, own in columns.items()})
    assert (found.sets, found.doubts) == ({"a b c"}, [])


def test_sites_whose_numbers_share_only_a_trend_are_separate(infer, draw):
    def people():
        pay = [n + rest for n, rest in enumerate(draw(range(1500), 1500))]
        return {"id": ids(1500), "pay": pay, "sex": draw("FM", 1500)}

    found = infer({"north": people(), "south": people()})
    assert (found.sets, found.doubts) == ({"north", "south"}, [])
    assert [join.score < 0.01 for join in found.relations.rejected] == [True]


def test_a_row_counter_does_not_outrank_a_shared_identifier(infer, draw):
    patients = ids(50, 7000)
    found = infer(
        {
            "a": {"id": ids(50), "patient_id": patients, "sex": draw("FM", 50)},
            "b": {"id": ids(50), "patient_id": patients[::-1], "pay": draw(range(9), 50)},
        }
    )
    assert (found.sets, found.keys["a"]) == ({"a b"}, ("patient_id",))


def test_a_panel_is_merged_on_its_composite_key(infer, draw):
    panel = {"state": [s for s in "ABCDEF" for _ in range(5)], "year": ids(5, 2000) * 6}
    found = infer({"a": panel | {"gdp": draw(range(9), 30)}, "b": panel | {"tax": [1.5] * 30}})
    assert (found.sets, found.keys["a"]) == ({"a b"}, ("state", "year"))


def doubled(table, row, **changes):
    return {name: [*values, changes.get(name, values[row])] for name, values in table.items()}


def test_a_line_exported_twice_still_joins(infer, site, draw):
    found = infer({"people": doubled(site(80), 4), "labs": labs(draw, 80)})
    assert [set(each.repeating) for each in found.relations.entity_sets] == [{"people"}]


def test_a_repeated_identifier_with_other_values_is_a_doubt(infer, site, draw):
    found = infer({"people": doubled(site(80), 4, age=5), "labs": labs(draw, 80)})
    (doubt,) = found.doubts
    assert "people.id" in doubt and "such as 5." in doubt


def test_a_lookup_table_with_two_versions_of_a_row_is_a_doubt(infer, draw):
    cities = doubled({"city_id": ids(20), "size": ids(20, 400)}, 2, size=1)
    found = infer({"cities": cities, "people": {"city_id": draw(ids(20), 90)}})
    assert not found.lookups
    assert "cities.city_id" in found.doubts[0] and "such as 3," in found.doubts[0]


def test_a_short_list_of_events_is_not_taken_for_a_sloppy_identifier(infer, draw):
    visits = {"patient_id": [1, 1, 2, 3, 4, 5, 6], "cost": [9, 8, 9, 7, 9, 8, 7]}
    found = infer({"a": {"patient_id": ids(6), "sex": draw("FM", 6)}, "visits": visits})
    assert (found.lookups, found.doubts) == ({"visits.patient_id -> a.patient_id"}, [])


def test_heart_files_have_no_identifier(infer, data):
    found = infer(heart_sources())
    assert (len(found.sets), set(found.keys.values()), found.lookups) == (4, {()}, set())


def test_nhanes_is_one_set(infer, data):
    found = infer(data / "nhanes")
    assert (len(found.sets), set(found.keys.values()), len(found.links)) == (1, {("SEQN",)}, 10)


def test_oulad_never_joins_on_the_student_alone(infer, data):
    found = infer(data / "oulad")
    course = "(code_module, code_presentation)"
    children = ("assessments", "studentInfo", "studentRegistration", "vle")
    assert [len(link.columns) for link in found.links] == [3]
    assert "studentInfo studentRegistration" in found.sets
    assert found.lookups == {
        "studentAssessment.id_assessment -> assessments.id_assessment",
        *(f"{child}.{course} -> courses.{course}" for child in children),
    }


@pytest.mark.slow
@pytest.mark.parametrize("with_matches", [False, True])
def test_listings_are_lone_and_look_up_their_postcodes(infer, data, with_matches):
    folder = data / "mapping" / "realestate"
    matches = json.loads((folder / "matches.json").read_text()) if with_matches else None
    found = infer(folder / "sources", matches=matches)
    areas = {"l_deprivation", "m_deprivation", "olm_openaddresses"}
    assert len(found.sets & (found.keys.keys() - areas)) == 11
    assert {join.ref_table for join in found.relations.lookups} == areas
    assert (len(found.lookups), found.doubts) == (15, [])


def test_schools_are_merged_on_their_names(infer, data):
    folder = data / "mapping" / "schools"
    assert max(len(tables.split()) for tables in infer(folder / "sources").sets) == 11
    matches = json.loads((folder / "matches.json").read_text())
    first, *rest = [match[:2] for match in matches if match[2] == "school_name"]
    joins = [(*other, *first) for other in rest]
    found = infer(folder / "sources", matches=matches, joins=joins, conflicts="keep")
    assert (len(found.sets), found.lookups, found.doubts) == (1, set(), [])


@pytest.mark.parametrize(("step", "women_first"), [(1, 2000), (1009, 0)])
def test_long_tables_are_judged_on_a_spread_of_their_keys(infer, draw, step, women_first):
    def people(n=45_000):
        sexes = ["F"] * women_first + draw("FM", n - women_first)
        return {"id": [500 + step * number for number in range(n)], "sex": sexes}

    assert infer({"a": people(), "b": people()}).sets == {"a", "b"}


def test_columns_that_matching_pairs_up_can_part_two_sites(site):
    south = dict(zip(["id", "gender", "years"], site(90).values(), strict=True))
    catalog = load({"north": pa.table(site(99)), "south": pa.table(south)})
    known = (catalog, column_statistics(catalog.engine, catalog.tables.values()), Hints())
    merged = infer_relations(*known)
    matches = [GivenMatch("north", "sex", "sex"), GivenMatch("south", "gender", "sex")]
    assert len(merged.entity_sets) == 1
    assert reconsider(*known, merged, matches[:1]) is merged
    assert len(reconsider(*known, merged, matches).entity_sets) == 2
