"""A report of every kind, with long names that start alike, and many groups."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

import fairsql
from fairsql.report.page import report_html

LONG = "applications_received_by_the_regional_office_"
REGION, SCORE = f"{LONG}region", f"{LONG}assessment_score"
# Summaries that release 0.1.0 wrote.
RELEASED = {f"released {f.stem}": f for f in sorted(Path(__file__).parent.glob("samples/*/*.json"))}


@cache
def applicants(rows=4000):
    """Men, the old and the later regions score higher, and score and skill get one hired."""
    random = np.random.default_rng(0)
    sex, age = random.integers(2, size=rows), random.integers(5, 90, rows)
    region = np.minimum(random.integers(18, size=rows), 15)
    score = random.normal(0.7 * sex + region / 12 + age / 90, 1).round(1)
    skill = random.integers(10, size=rows)
    return pa.table(
        {
            "person_id": range(rows),
            "sex": sex,
            "age": age,
            REGION: [
                f"The Northern and Western Highlands and Islands, district {n}" for n in region
            ],
            SCORE: score,
            "skill": skill,
            "survey_weight": random.uniform(1, 3, rows),
            "hired": score + skill / 3 + random.normal(0, 0.5, rows) > 3.5,
            "guess": score > 2.5,
            **{f"{LONG}postcode_{n}": np.char.add("p", (region + n).astype(str)) for n in range(9)},
        }
    )


def postcodes():
    return [name for name in applicants().column_names if "postcode" in name]


def by_model(sensitive, **options):
    target = [SCORE, "skill", "hired"]
    return fairsql.wrangle(applicants(), target, sensitive=sensitive, label="hired", **options)


def offices():
    """Seven yearly files, and a chain of tables that they refer to, which ends in a circle."""
    files = {
        f"{LONG}{year}": pa.table(
            {
                "person_id": range(year * 100, year * 100 + 60),
                "sex": [0, 1, 1] * 20,
                "office_id": [501 + n % 20 for n in range(60)],
            }
        )
        for year in range(2020, 2027)
    }
    office = {"office_id": range(501, 521), "manager_id": range(901, 921), "floors": [1, 2] * 10}
    manager = {"manager_id": range(901, 941), "home_office_id": [*range(501, 521)] * 2}
    manager[f"{LONG}manager_grade"] = ["junior", "senior"] * 20
    return {**files, "office": pa.table(office), "manager": pa.table(manager)}


def in_two_minds():
    return {LONG: pa.table({"sex": ["F", "M"], "postcode": ["a", "b"], "postal_code": ["c", "d"]})}


def counts(each):
    return {"by": REGION, "counts": dict.fromkeys(applicants()[REGION].unique().to_pylist(), each)}


JOBS = {
    "goal met": lambda: by_model("sex", max_selection_gap=0.08),
    "no goal for the model": lambda: by_model("sex"),
    "goal unmet": lambda: by_model(REGION, max_selection_gap=0.01, min_retained=0.95),
    "holdout and weights": lambda: by_model(
        "age",
        bands={"age": [18, 40, 65]},
        holdout=0.25,
        weight="survey_weight",
        balance="weights",
        max_odds_gap=0.15,
    ),
    "no label": lambda: fairsql.wrangle(
        applicants(),
        [REGION, "skill", *postcodes()],
        sensitive=REGION,
        shares="equal",
        tolerance=0.001,
        min_retained=1,
        require=postcodes(),
        max_plans=1,
    ),
    "published": lambda: by_model(
        "sex", method="published", shares={0: 0.7}, max_plans=3, model_check=True
    ),
    "integrate": lambda: fairsql.integrate(
        offices(),
        ["sex", "floors"],
        sensitive="sex",
        where={f"{LONG}{year}": "sex = 1" for year in range(2020, 2027)},
    ),
    "profile": lambda: fairsql.profile(
        offices(), joins=[("manager", "home_office_id", "office", "office_id")]
    ),
    "match": lambda: fairsql.match(in_two_minds(), ["sex", "zip", SCORE]),
    "audit of a query": lambda: fairsql.audit(
        {LONG: applicants(), "tests": applicants().select(["person_id"]).slice(500)},
        sensitive="age",
        bands={"age": [12, 18, 65]},
        query=f"SELECT age, skill, hired FROM {LONG} JOIN tests USING (person_id) WHERE age >= 12",
        label="hired",
    ),
    "audit of a model": lambda: fairsql.audit(
        applicants().drop_columns(["person_id", "survey_weight"]),
        sensitive=REGION,
        label="hired",
        prediction="guess",
        shares="equal",
        tolerance=0.001,
        max_selection_gap=0.01,
    ),
    "audit of numbers": lambda: fairsql.audit(
        applicants(600).select([REGION, "skill", SCORE]),
        sensitive=REGION,
        label="skill",
        prediction=SCORE,
    ),
    "audit of a score": lambda: fairsql.audit(
        applicants().select(["sex", SCORE]), sensitive="sex", prediction=SCORE, select=0.2
    ),
    "tailor": lambda: fairsql.tailor({LONG: applicants()}, **counts(100), budget=300),
    "dry run": lambda: fairsql.tailor({LONG: applicants()}, **counts(5), dry_run=True),
    "transform": lambda: result("goal met").transform(applicants(900)),
}
KINDS = [*JOBS, "released wrangle", "released audit"]


@cache
def result(kind):
    return JOBS[kind]()


def summary(kind):
    return json.loads(RELEASED[kind].read_text() if kind in RELEASED else result(kind).to_json())


def html(kind):
    return report_html(summary(kind)) if kind in RELEASED else result(kind).to_html()
