"""Known answers on public data, with no hints unless a test gives them."""

import duckdb
import pytest

import fairsql
from tests.support.data import ADULT_COLUMNS, HEART_COLUMNS, heart_sources
from tests.support.known_rows import realestate, schools
from tests.support.replay import assert_replays, rows

pytestmark = pytest.mark.slow


def test_nhanes_keeps_every_child(data, tmp_path):
    target = ["RIAGENDR", "RIDAGEYR", "BMXBMI", "BPXSY1", "LBXTC", "LBXGH"]
    result = fairsql.integrate(data / "nhanes", target)
    assert len(rows(result)) == 9_971
    assert sum(age < 12 for _, age, *_ in rows(result)) == 2_936
    assert_replays(result, tmp_path)


def test_keyless_heart_files_are_unioned(data, tmp_path):
    result = fairsql.integrate(heart_sources(), HEART_COLUMNS, sensitive="sex")
    assert result.to_dict()["groups"] == {"0": 194, "1": 726}
    assert_replays(result, tmp_path)


def test_required_attributes_show_in_the_ledger(data):
    result = fairsql.integrate(
        heart_sources(), HEART_COLUMNS, sensitive="sex", require=HEART_COLUMNS
    )
    last = result.to_dict()["steps"][-1]
    assert (last["rows"], last["groups"]["0"], len(rows(result))) == (299, 96, 299)


@pytest.mark.parametrize("sensitive", [None, "gender"])
def test_oulad_averages_scores_for_each_enrolment(data, tmp_path, sensitive):
    target = {"gender": None, "date_registration": None, "score": "avg(score)"}
    target["submissions"] = "count(date_submitted)"
    result = fairsql.integrate(data / "oulad", target, sensitive=sensitive)
    found = rows(result)
    assert len(found) == 32_593
    assert sum(row[0] == "F" for row in found) == 14_718
    assert sum(row[3] > 0 for row in found) == 25_843
    assert sum(row[3] for row in found) == 173_912
    assert_replays(result, tmp_path)


def test_oulad_plain_score_is_a_fan_out_and_both_fixes_are_shown(data):
    with pytest.raises(fairsql.JoinError, match=r"avg\(score\).*grain='studentAssessment'"):
        fairsql.integrate(data / "oulad", ["gender", "score"], sensitive="gender")
    result = fairsql.integrate(data / "oulad", ["gender", "score"], grain="studentAssessment")
    assert len(rows(result)) == 173_912
    assert result.to_arrow()["gender"].null_count == 0


def test_both_adult_files_have_two_incomes(data):
    files = [fairsql.Source(f, columns=ADULT_COLUMNS) for f in sorted((data / "adult").iterdir())]
    result = fairsql.integrate(files, {"income": None, "rich": "income = '>50K.'"})
    assert len(rows(result)) == 48_842
    assert len({income for income, _ in rows(result)}) == 2
    assert sum(rich for _, rich in rows(result)) == 11_687


def test_german_credit_has_sex_as_an_expression(data):
    source = fairsql.Source(
        data / "german" / "german.data", columns=[f"c{n}" for n in range(1, 22)]
    )
    target = {"sex": "CASE WHEN c9 = 'A92' THEN 'female' ELSE 'male' END", "age": "c13"}
    groups = fairsql.integrate(source, target, sensitive="sex").to_dict()["groups"]
    assert groups == {"female": 310, "male": 690}


def test_realestate_has_one_row_for_each_listing(data):
    score = realestate(hints=True)
    assert score.rows == 754
    assert score.recall >= 0.99


def test_listings_of_unlike_agencies_are_unioned_with_no_hints(data):
    assert realestate(hints=False).rows == 754


def test_schools_keeps_each_version(data):
    assert schools(hints=True).f1 >= 0.95


def test_one_year_of_oulad_joins_on_the_whole_key_though_a_part_is_nearly_unique(data):
    read = {
        name: duckdb.read_csv(str(data / "oulad" / f"{name}.csv"), na_values=["", "?"])
        for name in ("studentInfo", "assessments", "studentAssessment")
    }
    in_2013 = "code_presentation LIKE '2013%'"
    tasks = read["assessments"].filter(in_2013)
    scores = read["studentAssessment"].join(tasks, "id_assessment", how="semi")
    sources = {
        "studentInfo": read["studentInfo"].filter(in_2013).to_arrow_table(),
        "assessments": tasks.to_arrow_table(),
        "studentAssessment": scores.to_arrow_table(),
    }
    result = fairsql.integrate(sources, {"disability": None, "total": "sum(score)"})
    assert len(rows(result)) == 13_529
    assert sum(total or 0 for _, total in rows(result)) == scores.sum("score").fetchall()[0][0]
