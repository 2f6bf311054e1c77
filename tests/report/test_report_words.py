"""How steps, groups, overlaps and doubts are named."""

import re
import shlex
from html import unescape

import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import csv

import fairsql
from fairsql.cli import main
from fairsql.report.discovery_text import doubtful_matches
from fairsql.report.integrate_text import integrate_text
from fairsql.report.page import report_html


def term(first, **columns):
    return pa.table({"student_id": range(first, first + 60), **columns})


def section(html, title):
    return html.partition(f"<h2>{title}</h2>")[2].partition("</section>")[0]


def test_a_stack_is_not_called_a_join():
    sources = {
        "spring": term(100, sex=[0, 1] * 30),
        "autumn": term(160, sex=[0, 1] * 30),
        "fees": term(130, fee=range(60)),
    }
    result = fairsql.integrate(sources, ["sex", "fee"], sensitive="sex")
    steps = [(step["name"], step["kind"]) for step in result.to_dict()["steps"]]
    assert steps == [("spring", "source"), ("stack autumn", "union"), ("join fees", "join")]
    assert re.search(r'FROM "spring"\s+UNION ALL\s+SELECT[^;]*?FROM "autumn"', result.sql)


def test_bands_keep_their_order_and_one_that_is_erased_is_drawn_at_zero():
    ages = [5] * 40 + [15] * 80 + [30] * 10 + [120] * 50
    people = pa.table({"age": ages, "pay": [None if age < 9 else 1 for age in ages]})
    bands = {"age": [9, 18, 100]}
    result = fairsql.wrangle(people, ["pay"], sensitive="age", bands=bands, require="pay")
    shares = section(result.to_html(), "Group shares")
    names = ["under 9", "9 to under 18", "18 to under 100", "100 and over"]
    assert re.findall(r"<bdi>age = (.*?)</bdi>", shares) == names
    assert re.findall(r"Share of age = (.*?)  ", str(result)) == names
    widths = re.findall(r'class="after" y="\d+" width="([\d.]+)%"', shares)
    assert [float(w) / float(widths[1]) for w in widths] == pytest.approx(
        [0, 1, 1 / 8, 5 / 8], 0.01
    )


def test_a_ratio_without_an_erased_group_is_the_same_on_the_tile_and_says_so():
    people = pa.table({"town": ["a", "b", "c"] * 100, "hired": [1, 1, 1, 1, 0, 0] * 50})
    query = "FROM people WHERE town <> 'c'"
    result = fairsql.audit({"people": people}, query=query, sensitive="town", label="hired")
    text = " ".join(re.sub("<[^>]+>", " ", result.to_html()).split())
    assert "Disparate impact ratio 0.500 only of the groups that were not erased" in text


def test_a_profile_draws_its_joins_and_lists_chance_overlaps_apart():
    towns = pa.table({"town_id": range(1, 21), "name": [f"town {n}" for n in range(20)]})
    people = pa.table({"town_id": [*range(1, 21)] * 3, "children": [1, 2, 3] * 20})
    html = fairsql.profile({"towns": towns, "people": people}).to_html().replace("<wbr>", "")
    schema, overlaps = section(html, "The schema"), section(html, "Overlaps that are not joins")
    assert "town_id → towns" in schema
    assert "children →" not in schema
    assert "<bdi>people.children</bdi> also occur in <bdi>towns.town_id</bdi>" in overlaps
    assert "people.town_id</bdi> also occur in <bdi>towns" not in overlaps
    assert "→" not in overlaps


def test_what_a_doubtful_match_says_to_type_accepts_it_and_loses_no_other(tmp_path):
    north = pa.table({"sex": ["F", "F"], "city": ["Leeds", "York"]})
    south = pa.table({"sex": ["M", "M"], "seat": ["Bath", "Ely"]})
    for name, table in {"north": north, "south": south}.items():
        csv.write_csv(table, tmp_path / f"{name}.csv")
    summary = fairsql.integrate(tmp_path, ["sex", "city"]).to_dict()
    weak = {"table": "south", "column": "seat", "attribute": "city", "score": 0.4}
    summary["doubtful"] = [weak | {"evidence": "values spelled alike, but another name"}]
    (doubt,) = doubtful_matches(summary)
    for text in (integrate_text(summary), unescape(report_html(summary))):
        assert "For: values spelled alike. Against: another name." in text
        assert doubt.option in text
        assert doubt.flag in text

    accepted = fairsql.integrate(tmp_path, ["sex", "city"], **eval(f"dict({doubt.option})"))
    assert sorted(accepted.to_arrow()["city"].to_pylist()) == ["Bath", "Ely", "Leeds", "York"]
    line = ["integrate", str(tmp_path), "--target", "sex,city", "--json", *shlex.split(doubt.flag)]
    assert CliRunner().invoke(main, line).stdout == accepted.to_json()


def test_the_steps_groups_add_up_to_their_rows_however_many_there_are():
    people = term(0, team=[n % 10 for n in range(60)])
    query = "SELECT team FROM people WHERE student_id < 40"
    lines = str(fairsql.audit({"people": people}, query=query, sensitive="team")).splitlines()
    assert next(line for line in lines if line.startswith("step")).endswith("5 more")
    rows, *groups = map(int, next(line for line in lines if line.startswith("people")).split()[1:])
    assert rows == sum(groups) == 60


@pytest.mark.parametrize(
    ("visitors", "words"),
    [
        (range(10, 60), "loses 10 rows of sex = F and repeats others, so the group goes from 30"),
        ([*range(60), *range(30, 60)], "repeats the other groups' rows more than those of sex = F"),
    ],
)
def test_harm_is_not_told_as_a_gain_where_a_join_repeats_rows(visitors, words):
    tables = {
        "people": term(0, sex=["F"] * 30 + ["M"] * 30),
        "visits": pa.table({"student_id": [*visitors] * 3}),
    }
    query = "SELECT 1 AS one FROM people JOIN visits USING (student_id)"
    result = fairsql.audit(tables, query=query, sensitive="sex")
    assert f"Most harm: join visits {words}" in str(result)


def test_an_audit_of_predictions_opens_with_their_gap():
    picked = [True] * 6 + [False] * 24 + [True] * 15 + [False] * 15
    table = term(0, sex=["F"] * 30 + ["M"] * 30, picked=picked)
    result = fairsql.audit(table, sensitive="sex", prediction="picked", max_selection_gap=0.1)
    opening = result.to_html().partition("</header>")[0]
    assert '<dt class="bad"><span>Selection gap</span> <b>30.0 points</b>' in opening
    assert "Opportunity gap" not in opening


def test_a_cut_off_is_told_first():
    visits = pa.table({"student_id": [*range(60)] * 2, "day": [3] * 60 + [9] * 60})
    tables = {"people": term(0, age=[20, 30] * 30), "visits": visits}
    target, words = {"age": None, "n": "count(day)"}, "rows from before as_of, by visits.day."
    result = fairsql.integrate(tables, target, as_of="5", event_time={"visits": "day"})
    assert words in str(result)
    assert words in result.to_html().partition("</header>")[0]
    assert "as_of" not in str(fairsql.integrate(tables, target))


@pytest.mark.slow
def test_a_join_that_is_in_doubt_is_not_drawn_as_sure(data):
    summary = fairsql.profile(data / "joins" / "sakila" / "tables").to_dict()
    doubted = [
        join
        for join in summary["joins"]
        if any(
            each["message"].startswith(f"{join['table']}.{join['columns'][0]} may refer to")
            for each in summary["doubts"]
        )
    ]
    assert doubted == [join for join in summary["joins"] if join["in_doubt"]]
    summary["joins"] = [join | {"in_doubt": n < 2} for n, join in enumerate(summary["joins"])]
    html = report_html(summary | {"doubts": [{"tables": ["a", "b"], "message": "Which?"}]})
    assert "(in doubt)" in section(html, "The schema")
    assert "and 2 of these joins in doubt" in html
