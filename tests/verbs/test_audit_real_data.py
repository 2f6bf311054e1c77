"""Ledgers of real surveys, against counts that were made with separate SQL."""

from itertools import pairwise, permutations

import duckdb
import numpy as np
import pandas as pd
import pytest

import fairsql
from fairsql.ledger.query.traced_query import traced_query
from fairsql.options.auditing import AuditRequest
from fairsql.sources.loading import load

pytestmark = pytest.mark.slow

EXAMINED = ("BMX_I", "BPX_I", "TCHOL_I", "GHB_I")
NHANES = "SELECT BMXWT, LBXGH FROM DEMO_I " + " ".join(f"JOIN {t} USING (SEQN)" for t in EXAMINED)
ENROLMENT = "id_student, code_module, code_presentation"
SUBMISSIONS = "studentAssessment JOIN assessments USING (id_assessment)"
PASSED = {"label": "final_result", "positive": ["Pass", "Distinction"]}


def counts(summary, group):
    return [step["groups"].get(group, 0) for step in summary["steps"]]


def test_nhanes_women_after_each_join(data):
    summary = fairsql.audit(data / "nhanes", sensitive="RIAGENDR", query=NHANES).to_dict()
    assert [step["rows"] for step in summary["steps"]] == [9971, 9544, 9544, 8021, 6744]
    assert counts(summary, "2") == [5079, 4868, 4868, 4115, 3471]


def test_nhanes_children_are_removed_by_the_ghb_join(data):
    result = fairsql.audit(data / "nhanes", sensitive="RIDAGEYR", bands=[12], query=NHANES)
    summary = result.to_dict()
    assert counts(summary, "under 12") == [2936, 2800, 2800, 1277, 0]
    assert summary["most_harmful"]["name"] == "join GHB_I"
    assert summary["most_harmful"]["rewritten"]["groups"]["under 12"] == 2936
    assert "The step 'join GHB_I' removes every row of 'under 12'." in result.unmet


@pytest.fixture(scope="module")
def nhanes(data):
    """The five tables' keys, and a column of each, with a plain DuckDB that holds them."""
    columns = {"DEMO_I": "RIDAGEYR", "BMX_I": "BMXWT", "BPX_I": "BPXSY1"}
    columns |= {"TCHOL_I": "LBXTC", "GHB_I": "LBXGH"}
    tables, connection = {}, duckdb.connect()
    for name, column in columns.items():
        tables[name] = pd.read_csv(data / "nhanes" / f"{name}.csv")[["SEQN", column]]
        connection.from_df(tables[name]).create(name)
    return load(tables), connection


def check_repair(nhanes, tables):
    catalog, plain = nhanes
    query = f"SELECT RIDAGEYR, BMXWT, BPXSY1, LBXTC, LBXGH FROM {tables}"
    found = traced_query(catalog, AuditRequest(("RIDAGEYR",), query, bands={"RIDAGEYR": (12,)}))
    left = "FROM DEMO_I " + " ".join(f"LEFT JOIN {t} USING (SEQN)" for t in EXAMINED)
    expected = plain.sql(f"{query.partition('FROM')[0]} {left} ORDER BY ALL").fetchall()
    assert plain.sql(f"FROM ({found.repair['query']}) ORDER BY ALL").fetchall() == expected
    assert found.repair["groups"] == {"under 12": 2936, "12 and over": 9971 - 2936}
    assert (found.repair["rows"], found.repair["missing"]) == (9971, {})
    lost = {step.name: step.alone.lost["under 12"] for step in found.steps[1:]}
    assert lost == {"join BMX_I": 136, "join BPX_I": 136, "join TCHOL_I": 1659, "join GHB_I": 2936}
    assert all("under 12" in step.warning and step.advice for step in found.steps[1:])


def test_the_repair_keeps_every_child_when_the_worst_join_hides_the_others(nhanes):
    check_repair(
        nhanes, "GHB_I " + " ".join(f"JOIN {t} USING (SEQN)" for t in ("DEMO_I", *EXAMINED[:3]))
    )


@pytest.mark.parametrize("first", ["DEMO_I", *EXAMINED])
def test_the_repair_keeps_every_child_with_the_tables_in_any_order(nhanes, first):
    others = [name for name in ("DEMO_I", *EXAMINED) if name != first]
    for number, rest in enumerate(permutations(others)):
        links = [(b, f"{a}.SEQN = {b}.SEQN") for a, b in pairwise([first, *rest])]
        spellings = [
            " ".join(f"JOIN {name} USING (SEQN)" for name in rest),
            " ".join(f"JOIN {name} ON {link}" for name, link in links),
            f", {', '.join(rest)} WHERE {' AND '.join(link for _, link in links)}",
        ]
        check_repair(nhanes, f"{first} {spellings[0 if first == 'DEMO_I' else number % 3]}")


def test_the_ghb_join_is_named_with_no_bands_given(data):
    result = fairsql.audit(data / "nhanes", sensitive="RIDAGEYR", query=NHANES)
    worst = result.to_dict()["most_harmful"]
    assert (worst["name"], worst["after"]) == ("join GHB_I", 0)
    assert worst["group"].startswith("under ")
    assert "Most harm: join GHB_I" in str(result)


def test_left_joins_lose_nobody(data):
    query = NHANES.replace("JOIN", "LEFT JOIN")
    summary = fairsql.audit(
        data / "nhanes", sensitive="RIDAGEYR", bands=[12], query=query
    ).to_dict()
    assert counts(summary, "under 12") == [2936] * 5
    assert summary["most_harmful"] is None


def oulad(data, query, sensitive="gender", **options):
    names = ("studentInfo", "studentRegistration", "studentAssessment", "assessments")
    files = [data / "oulad" / f"{name}.csv" for name in names if name in query]
    return fairsql.audit(files, sensitive=sensitive, query=query, **options)


def test_oulad_on_the_full_key_changes_nothing(data):
    query = (
        f"SELECT date_registration FROM studentInfo JOIN studentRegistration USING ({ENROLMENT})"
    )
    result = oulad(data, query, ["gender", "disability"], **PASSED)
    last = result.to_dict()["steps"][-1]
    assert (last["rows"], last["positives"], last["fan_out"]) == (32593, 15385, 1)
    assert last["groups"]["F & N"] + last["groups"]["F & Y"] == 14718
    assert last["groups"]["F & Y"] + last["groups"]["M & Y"] == 3164
    assert not result.unmet


def test_oulad_has_fewer_people_than_enrolments(data):
    assert oulad(data, "SELECT DISTINCT id_student FROM studentInfo").to_dict()["rows"] == 28785


def test_oulad_on_the_student_alone_is_a_fan_out(data):
    query = "SELECT date_registration FROM studentInfo JOIN studentRegistration USING (id_student)"
    result = oulad(data, query)
    summary = result.to_dict()
    last = summary["steps"][-1]
    assert (last["rows"], last["groups"]["F"], last["fan_out"]) == (40801, 16802, 40801 / 32593)
    assert "fans out" in result.unmet[0]
    assert summary["most_harmful"]["rewritten"]["rows"] == 32593


@pytest.mark.parametrize(
    "tables",
    [
        f"{SUBMISSIONS} JOIN studentInfo USING ({ENROLMENT})",
        "studentInfo JOIN studentAssessment USING (id_student) "
        "JOIN assessments USING (id_assessment, code_module, code_presentation)",
    ],
)
def test_oulad_submissions_raise_the_pass_rate(data, tables):
    result = oulad(data, f"SELECT score FROM {tables}", **PASSED)
    first, *_, last = result.to_dict()["steps"]
    assert (first["rows"], round(first["label_rate"], 4)) == (32593, 0.4720)
    assert (last["rows"], round(last["label_rate"], 4)) == (173912, 0.7610)
    assert not result.unmet


def test_oulad_averaged_scores_lose_the_poorest_most(data):
    query = f"""
        WITH scores AS (SELECT {ENROLMENT}, avg(score) AS score FROM {SUBMISSIONS} GROUP BY ALL)
        SELECT score FROM studentInfo JOIN scores USING ({ENROLMENT})
    """
    summary = oulad(data, query, "imd_band").to_dict()
    assert summary["rows"] == 25843
    assert counts(summary, "0-10%") == [3311, 2427]
    assert summary["most_harmful"]["group"] == "0-10%"


@pytest.fixture(scope="module")
def adults(data):
    query = "SELECT * FROM DEMO_I JOIN BMX_I USING (SEQN) WHERE RIDAGEYR >= 18"
    return fairsql.audit(data / "nhanes", sensitive="RIAGENDR", query=query)


def test_weight_with_bmi_gives_sex_away(adults):
    strongest = adults.to_dict()["pairs"][0]
    assert sorted(strongest["attributes"]) == ["BMXBMI", "BMXWT"]
    assert max(strongest["alone"]) < 0.1 < 0.4 < strongest["strength"]


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_groups_have_no_proxy_and_no_pair(adults, seed):
    rows = adults.to_arrow()
    shuffled = rows["RIAGENDR"].take(np.random.default_rng(seed).permutation(len(rows)))
    rows = rows.drop_columns("RIAGENDR").append_column("sex", shuffled)
    summary = fairsql.audit(rows, sensitive="sex").to_dict()
    assert summary["pair_search"]["tried"] > 1000
    assert summary["pairs"] == summary["over_threshold"] == []
