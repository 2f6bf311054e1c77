"""What the names in a target say about whose rows and whose values are meant."""

from collections import Counter

import pytest

import fairsql
from fairsql.options.advice import followed
from tests.support.jobs.exports.drawing import table
from tests.support.replay import bag

PUPILS = [(1, "F", 7), (2, "M", 8), (3, "F", 8)]
TUTORS = [(51, "M", 8), (52, "F", 7)]
PARENTS = [(81, 1, "M"), (82, 1, "F"), (83, 2, "F")]
LESSONS = [(61, 1, 51, 30), (62, 2, 51, 45), (63, 2, 52, 60)]
TOWNS = {7: "east", 8: "west"}
SCHOOL = {
    "towns": table("town_id region", TOWNS.items()),
    "pupils": table("pupil_id sex town_id", PUPILS),
    "tutors": table("tutor_id sex town_id", TUTORS),
    "guardians": table("guardian_id pupil_id sex", PARENTS),
    "lessons": table("lesson_id pupil_id tutor_id minutes", LESSONS),
    "notes": table("lesson_id pupil_id words", [(61, 1, 5), (61, 1, 6), (63, 2, 7)]),
}
GIVEN = {
    "infer_joins": False,
    "joins": [
        (child, f"{parent}_id", f"{parent}s", f"{parent}_id", "lookup")
        for parent, children in {
            "town": "pupils tutors",
            "pupil": "guardians lessons notes",
            "tutor": "lessons",
            "lesson": "notes",
        }.items()
        for child in children.split()
    ],
}
PEOPLE = {key: (sex, TOWNS[town]) for key, sex, town in PUPILS + TUTORS}


def school(target, **options):
    return bag(fairsql.integrate(SCHOOL, target, **GIVEN, **options))


def test_a_name_may_spell_a_table_or_a_route_before_its_column():
    found = school(["minutes", "pupil_sex", "pupil_region", "tutor_sex", "tutor_region"])
    assert found == Counter((n, *PEOPLE[pupil], *PEOPLE[tutor]) for _, pupil, tutor, n in LESSONS)


def test_a_route_that_is_named_is_not_replaced_by_another():
    with pytest.raises(fairsql.JoinError):
        school(["tutor_id", "pupil_region"], grain="tutors")


def test_a_person_does_not_get_the_value_of_another_whom_they_refer_to():
    sources = SCHOOL | {"lessons": SCHOOL["lessons"].drop_columns("minutes")}
    sources["tutors"] = sources["tutors"].append_column("income", [[10, 20]])
    joins = [*GIVEN["joins"], ("pupils", "town_id", "tutors", "town_id", "lookup")]
    with pytest.raises(fairsql.MatchError, match="pupil_income"):
        fairsql.integrate(sources, ["pupil_id", "pupil_income"], joins=joins, infer_joins=False)


@pytest.mark.parametrize("sensitive", [None, "sex"])
def test_the_key_that_leads_the_target_says_whose_rows_are_meant(sensitive):
    assert school(["pupil_id", "sex"], sensitive=sensitive) == Counter(p[:2] for p in PUPILS)


def test_a_key_further_on_leaves_a_choice_between_parent_and_child(ways_out):
    found = ways_out(SCHOOL, ["sex", "pupil_id"], "Say whose rows", **GIVEN)
    assert found[:2] == [
        Counter((sex, pupil) for pupil, sex, _ in PUPILS),
        Counter((sex, pupil) for _, pupil, sex in PARENTS),
    ]


def test_a_count_of_a_key_is_of_the_table_that_it_identifies():
    counts = Counter(pupil for _, pupil, *_ in LESSONS)
    found = school({"pupil_id": None, "n": "count(lesson_id)"})
    assert found == Counter((pupil, counts[pupil]) for pupil, *_ in PUPILS)


def test_a_role_that_one_attribute_names_is_not_also_anothers():
    reviews = [(1, 2, 5), (2, 3, 4), (2, 1, 3)]
    sources = {"pupils": SCHOOL["pupils"], "marks": table("pupil_id judge_id mark", reviews)}
    joins = [("marks", key, "pupils", "pupil_id", "lookup") for key in ("pupil_id", "judge_id")]
    result = fairsql.integrate(sources, ["mark", "sex", "judge_sex"], joins=joins)
    assert bag(result) == Counter((n, PEOPLE[a][0], PEOPLE[b][0]) for a, b, n in reviews)


def test_a_role_without_a_join_is_offered_it_beside_those_that_are_known():
    reviews = [(1, 2, 5), (2, 3, 4), (2, 1, 3)]
    sources = {"pupils": SCHOOL["pupils"], "marks": table("pupil_id judge_id mark", reviews)}
    options = {
        "target": ["mark", "sex", "judge_sex"],
        "joins": [("marks", "pupil_id", "pupils", "pupil_id")],
    }
    with pytest.raises(fairsql.MatchError, match=r"following marks\.judge_id") as stopped:
        fairsql.integrate(sources, **options)
    result = fairsql.integrate(sources, **followed(options, stopped.value.advice[0]))
    assert bag(result) == Counter((n, PEOPLE[a][0], PEOPLE[b][0]) for a, b, n in reviews)


def test_a_merged_table_adds_no_rows_just_to_look_up_by_its_key():
    seasons = [(pupil, year) for pupil, *_ in PUPILS for year in (2020, 2021)]
    sources = {
        "pupils": SCHOOL["pupils"],
        "places": table("pupil_id year seat", [(*each, 1) for each in seasons]),
        "grants": table("pupil_id year sum", [(1, 2020, 5), (1, 2021, 6), (2, 2020, 7)]),
    }
    key = ["pupil_id", "year"]
    joins = [("grants", key, "places", key, "same")]
    joins += [(child, "pupil_id", "pupils", "pupil_id") for child in ("grants", "places")]
    result = fairsql.integrate(sources, ["sum", "sex"], joins=joins)
    assert bag(result) == Counter([(5, "F"), (6, "F"), (7, "M")])


def test_a_count_of_one_role_is_not_grouped_by_that_role_for_its_name(ways_out):
    pairs = [(1, 2), (1, 3), (2, 3), (2, 3)]
    sources = {"pupils": SCHOOL["pupils"], "follows": table("follower_id idol_id", pairs)}
    joins = [("follows", key, "pupils", "pupil_id") for key in ("follower_id", "idol_id")]
    target = {"pupil_id": None, "followers": "count(follower_id)"}
    assert Counter([(1, 0), (2, 1), (3, 3)]) in ways_out(sources, target, "follow", joins=joins)
    target["followers"] = "count(DISTINCT follower_id)"
    assert bag(fairsql.integrate(sources, target, joins=joins)) == Counter([(1, 0), (2, 1), (3, 2)])


def test_a_childs_column_of_the_very_name_beats_a_similar_one_that_its_parent_looks_up():
    sources = {
        "towns": table("town_id wage", [(7, 100), (8, 200)]),
        "pupils": SCHOOL["pupils"],
        "jobs": table("pupil_id salary", [(1, 100), (1, 200), (2, 200)]),
    }
    joins = [("pupils", "town_id", "towns", "town_id"), ("jobs", "pupil_id", "pupils", "pupil_id")]
    result = fairsql.integrate(sources, ["salary", "sex"], joins=joins)
    assert bag(result) == Counter([(100, "F"), (200, "F"), (200, "M")])


@pytest.mark.parametrize("count", [{"n_lessons": "count(*)"}, {"n": "count(lessons.*)"}])
def test_a_count_of_rows_may_name_its_table(count, tmp_path):
    counts = Counter(pupil for _, pupil, *_ in LESSONS)
    result = fairsql.integrate(SCHOOL, {"pupil_id": None} | count, **GIVEN)
    assert bag(result) == Counter((pupil, counts[pupil]) for pupil, *_ in PUPILS)
    result.save(tmp_path)
    assert bag(fairsql.run(tmp_path / "job.toml")) == bag(result)


def test_two_children_of_one_parent_are_not_paired_but_can_be_aggregated():
    options = {"target": ["guardian_id", "minutes"], "grain": "guardians"}
    with pytest.raises(fairsql.JoinError, match="Both refer to 'pupils'") as stopped:
        school(**options)
    (way,) = (each for each in stopped.value.advice if "target" in each)
    assert school(**followed(options, way)) == Counter([(81, 30), (82, 30), (83, 52.5)])


def test_one_similar_name_does_not_add_the_rows_of_a_small_table_of_other_things():
    sources = {
        "depots": table("depot_id town", [(1, "Ely"), (2, "Rye")]),
        "vans": table("van_id depot_id", [(11, 1), (12, 2)]),
        "crews": table("crew_id depot_id", [(21, 1), (22, 2)]),
        "repairs": table("van_id request_cost part", [(11, 5, "a"), (11, 6, "b"), (12, 7, "a")]),
        "meals": table("crew_id cost_request", [(21, 5), (21, 8), (22, 6)]),
    }
    result = fairsql.integrate(sources, ["request_cost", "town"])
    assert bag(result) == Counter([(5, "Ely"), (6, "Ely"), (7, "Rye")])


STAFF = table("staff_id sex", [(10, "F"), (50, "M"), (90, "F")])
POSTS = table("staff_id mentor_id hours", [(10, 90, 1), (50, 90, 2), (90, None, 4)])
MENTORS = [("posts", "mentor_id", "posts", "staff_id", "lookup")]
MERGED = [("posts", "mentor_id", "staff", "staff_id"), ("posts", "staff_id", "staff", "staff_id")]


@pytest.mark.parametrize(("joins", "first"), [(MENTORS, "hours"), (MERGED, "sex")])
def test_an_aggregate_named_for_a_role_runs_over_those_who_name_the_entity(joins, first):
    target = {first: None, "mentor_hours": "sum(hours)"}
    result = fairsql.integrate({"staff": STAFF, "posts": POSTS}, target, joins=joins)
    assert result.to_arrow()["mentor_hours"].to_pylist() == [None, None, 3]


def test_a_merged_table_with_a_role_needs_a_choice_between_that_and_the_own_row(ways_out):
    target = {"sex": None, "pupils": "count(mentor_id)"}
    found = ways_out({"staff": STAFF, "posts": POSTS}, target, "own row", joins=MERGED)
    assert found == [
        Counter([("F", 0), ("M", 0), ("F", 2)]),
        Counter([("F", 1), ("M", 1), ("F", 0)]),
    ]


def test_a_lone_table_is_offered_the_key_by_which_its_rows_name_each_other(ways_out):
    target = {"hours": None, "pupils": "count(mentor_id)"}
    found = ways_out({"posts": POSTS}, target, "is an aggregate", joins=MENTORS)
    assert found == [Counter([(1, 0), (2, 0), (4, 2)])]


@pytest.mark.parametrize(("sexes", "rows"), [("FFMMMF", 3), ("FMMFMF", 6)])
def test_a_childs_column_of_the_very_name_gives_the_rows_unless_it_is_a_copy(sexes, rows):
    homes = [1, 1, 2, 2, 2, 3]
    sources = {
        "homes": table("home_id gender rent", [(1, "F", 5), (2, "M", 6), (3, "F", 7)]),
        "callers": table("home_id sex hour", list(zip(homes, sexes, range(9, 27, 3), strict=True))),
    }
    assert fairsql.integrate(sources, ["sex", "rent"]).to_arrow().num_rows == rows
