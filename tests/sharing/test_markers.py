"""Every cell of an unused column, and every rare value of a used one, is a marker."""

import datetime
import json
import re
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import fairsql
from fairsql.core.masking import Mask
from fairsql.results import dataset
from tests.support.replay import run_saved

ROWS = 900
UNUSED, RARE = (
    re.compile(r"unused[a-z]{3}|0770090\d", re.I),
    re.compile(r"rare[a-z]{3}q|\d777\b", re.I),
)
TARGET = ["sex", "name", "town", "pay", "hired"]


def letters(number):
    return "".join(chr(97 + number // 26**place % 26) for place in range(3))


def rare(number):
    return f"Rare{letters(number)}q"


def people(first=0):
    """First names and pay give the sex away. Mary and John are common, and any other is rare."""
    rows, random = range(first, first + ROWS), np.random.default_rng(first)
    women = [i % 3 == 0 for i in rows]
    pay = [1000 * (100 + i + 400 * (not w)) + 777 for i, w in zip(rows, women, strict=True)]
    names = [
        ("Mary" if w else "John") if i % 5 < 2 else rare(first + i % 60)
        for i, w in zip(rows, women, strict=True)
    ]
    towns = [("Leeds", "York")[i % 2] if i % 100 else rare(700 + i // 100) for i in rows]
    towns[1:4] = rare(700).upper(), rare(700), f"{rare(800)} O'Hara of {'the long lane ' * 6}end"
    return pa.table({
        "patient_id": [f"unused{letters(i)}" for i in rows],
        "sex": ["F" if w else "M" for w in women],
        "name": names,
        "town": towns,
        "pay": pay,
        "hired": (random.random(ROWS) < 0.1 + 0.8 * (np.array(pay) > np.median(pay))).astype(int),
        "phone": [f"0770090{i:04}" for i in rows],
        "weight": [str(i % 40) if i % 90 else f"unused{letters(i + 5000)}" for i in rows],
        "remark": [f"unused{letters(i + 9000)}" for i in rows],
    })  # fmt: skip


def source(form, first=0):
    table = people(first)
    if form == "frame":
        return {"people": table}
    if form == "connection":
        connection = duckdb.connect()
        connection.execute(
            "CREATE TYPE remarks AS ENUM (SELECT remark FROM 'table')".replace("'table'", '"table"')
        )
        connection.execute(
            'CREATE TABLE people AS SELECT * REPLACE (remark::remarks AS remark) FROM "table"'
        )
        return connection
    Path(str(first)).mkdir(exist_ok=True)
    csv.write_csv(table, file := Path(f"{first}/people.csv"))
    file.write_text(f"{file.read_text()}\nNote: unusedzzz has moved away\n")
    return file


def wrangled(given, **options):
    return fairsql.wrangle(given, TARGET, sensitive="sex", shares="equal", max_plans=30, **options)


LEAVING_OUT = f"town <> '{people()['town'][3].as_py().replace(chr(39), chr(39) * 2)}'"
BY_HAND = f"{LEAVING_OUT} AND pay NOT IN (100777, 501777) AND name <> '{rare(2)}'"
MAPPED = {
    "sex": None,
    "town": fairsql.Attribute(values={rare(701): "York", rare(702): None}),
    "pay": fairsql.Attribute(values={100777: None}),
    "is_them": f"lower(name) = '{rare(3).lower()}'",
    "is_mary": "name = 'Mary'",
}


def tailored(given):
    more = people(2000).to_pylist()
    sources = {"people": given["people"] if isinstance(given, dict) else given}
    sources["api"] = lambda n: [more.pop() for _ in range(n)]
    return fairsql.tailor(sources, by="sex", counts={"F": 320, "M": 5}, target=MAPPED, batch=50)


JOBS = {
    "profile": fairsql.profile,
    "match": lambda given: fairsql.match(given, people().select(TARGET)),
    "integrate": lambda given: fairsql.integrate(
        given, MAPPED, sensitive="sex", where={"people": BY_HAND}
    ),
    "wrangle": wrangled,
    "published": lambda given: fairsql.wrangle(
        given, TARGET, sensitive="sex", shares={"F": 0.5}, method="published", max_plans=3
    ),
    "tilt": lambda given: wrangled(
        given, label="hired", proxy_threshold=None, max_selection_gap=0.1
    ),
    "holdout": lambda given: wrangled(given, holdout=f"pay < 300000 OR name = '{rare(2)}'").holdout,
    "transform": lambda given: wrangled({"people": people(3000)}).transform(given),
    "audit": lambda given: fairsql.audit(
        given,
        sensitive="sex",
        query=f"SELECT {', '.join(TARGET)} FROM people WHERE {BY_HAND} AND (sex = 'M' OR hired)",
    ),
    "tailor": tailored,
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_of(file):
    return str(pq.read_table(file).to_pylist()) if file.suffix == ".parquet" else file.read_text()


def leaks(result):
    """Where each kind of marker is found."""
    folder = result.save("out")
    saved = {f.name: text_of(f) for f in folder.rglob("*.*") if f.is_file()}
    shared = {"printed": str(result), "unmet": str(result.unmet)}
    shared |= {name: saved[name] for name in ("report.html", "summary.json")}
    # A figure may end like a pay.
    shared = {name: re.sub(r"\d*\.\d+|[0-9a-f]{32}", "", text) for name, text in shared.items()}
    found = [(name, UNUSED.search(text)) for name, text in (saved | shared).items()]
    found += [(name, RARE.search(text)) for name, text in shared.items()]
    return {
        name: hit.string[max(0, hit.start() - 80) : hit.end() + 40] for name, hit in found if hit
    }


CASES = [
    pytest.param(job, form, marks=[pytest.mark.slow] * (form != "frame" or job == "tilt"))
    for job in JOBS
    for form in ("frame", "file", "connection")
    if form != "connection" or job in ("profile", "integrate", "wrangle")
]


@pytest.mark.parametrize(("job", "form"), CASES)
def test_no_marker_is_shared_and_no_unused_one_is_saved(job, form):
    result = JOBS[job](source(form))
    assert not leaks(result)
    assert job != "tilt" or result.plan.tilt
    if hasattr(result, "sql"):
        rows = result.to_arrow()
        assert run_saved(Path("out").resolve()).to_pylist() == rows.to_pylist()
        if job != "tailor":
            assert fairsql.run("out/job.toml").to_arrow().equals(rows)


@pytest.mark.parametrize("job", ["integrate", "wrangle", "audit"])
def test_the_markers_are_found_without_the_mask(job, monkeypatch):
    monkeypatch.setattr(Mask, "summary", lambda _, part: part)
    assert {"report.html", "summary.json"} <= set(leaks(JOBS[job](source("frame"))))


def test_the_markers_are_found_in_a_whole_copy(monkeypatch):
    monkeypatch.setattr(dataset, "_as_saved", lambda script, _: script)
    assert set(leaks(JOBS["integrate"](source("frame")))) == {"people.source.parquet"}


def test_common_values_are_named_and_the_script_has_the_rest():
    result = fairsql.wrangle(source("frame"), ["sex", "name"], sensitive="sex")
    (merge,) = result.to_dict()["interventions"]
    assert {value for each in merge["sets"] for value in each} == {"Mary", "John", "(rare)"}
    assert "Mary" in str(result)
    assert "plan.sql has them" in result.to_html()
    assert rare(2) in result.sql
    assert rare(2) in result.fitted_plan.to_sql()


@pytest.mark.parametrize(("holders", "is_named"), [(29, False), (30, True)])
def test_it_takes_thirty_people_and_not_thirty_rows(holders, is_named):
    ids = range(200)
    table = pa.table({"person_id": ids, "sex": ["F", "M"] * 100})
    visits = [{"person_id": i, "ward": "Oak" if i < holders else "Elm"} for i in [*ids] * 3]
    sources = {"people": table, "visits": pa.Table.from_pylist(visits)}
    target = {"sex": None, "stays": "count(*) FILTER (WHERE ward = 'Oak')"}
    assert ("Oak" in fairsql.integrate(sources, target).to_html()) == is_named
    query = "SELECT sex FROM people JOIN visits USING (person_id) WHERE ward <> 'Oak'"
    audited = fairsql.audit(sources, sensitive="sex", query=query)
    assert ("Oak" in audited.to_json()) == is_named
    assert audited.to_dict()["query"] == query


def test_the_many_rows_of_one_person_do_not_make_a_merged_value_common():
    panel = people().select(["sex", "name"]).slice(0, 150)
    panel = pa.concat_tables([panel.append_column("person_id", [range(150)])] * 30)
    result = fairsql.wrangle({"panel": panel}, ["sex", "name"], sensitive="sex")
    assert RARE.search(result.sql)
    assert not RARE.search(result.to_html() + json.dumps(result.to_dict()["interventions"]))


def test_a_purchase_resumes_from_its_narrow_copies_and_from_the_whole_tables():
    job = {"by": "sex", "target": ["sex", "pay"]}
    first = fairsql.tailor({"people": people()}, counts={"F": 5}, **job)
    first.save("out")
    for table in (people(), "out/people.source.parquet"):
        again = fairsql.tailor({"people": table}, counts={"F": 5}, **job, resume="out")
        assert (again.cost, again.to_arrow()) == (first.cost, first.to_arrow())


def test_a_message_about_a_callables_rows_is_shared_without_them():
    def api(n):
        raise fairsql.SourceError(f"Column 'sex' holds {rare(1)!r}.")

    result = fairsql.tailor({"api": api}, by="sex", counts={"F": 1})
    assert result.to_dict()["error"] == "Column 'sex' holds '...'."
    assert rare(1) in str(result.error)


def test_a_partitions_value_is_not_in_the_report():
    pq.write_to_dataset(people().slice(0, 5), "people", partition_cols=["remark"])
    assert not UNUSED.search(fairsql.integrate("people", ["sex", "pay"]).to_html())


@pytest.mark.parametrize("verb", ["profile", "match", "integrate", "wrangle", "audit", "tailor"])
def test_no_name_or_value_prints_a_control_character(verb):
    odd = "\x1b[2J\x9b\r\n\x07~"
    sex, key = f"sex{odd}", f"{odd}_id"
    table = pa.table({key: range(120), sex: [f"F{odd}", "M"] * 60, f"x{odd}": [odd, "b"] * 60})
    options = {
        "profile": {},
        "match": {"target": [sex, f"y{odd}"]},
        "integrate": {"target": table.column_names, "sensitive": sex},
        "wrangle": {"target": table.column_names, "sensitive": sex},
        "audit": {"sensitive": sex},
        "tailor": {"by": sex, "counts": {f"F{odd}": 50}, "budget": 3},
    }
    sources = {f"t{odd}": table}
    result = getattr(fairsql, verb)(sources, **options[verb])
    texts = [str(result), repr(result)]
    if verb == "integrate":
        texts += [str(result.transform(sources)), repr(result.fitted_plan)]
    for text in texts:
        assert text.replace("\n", "").isprintable()
        assert text.count(r"\r\n\x07~") == text.count(r"\x07~") > 0


def test_the_copies_of_joined_tables_give_the_job_and_its_alternatives_again():
    ids, day = range(200), datetime.date(2024, 1, 1)

    def table(rows, **columns):
        return pa.table({**columns, "remark": [f"unused{letters(rows + i)}" for i in range(rows)]})

    sources = {
        "people": table(
            200,
            person_id=ids,
            sex=["F", "M", "M", "M"] * 50,
            office_id=[i % 7 for i in ids],
            seen_on=[day + datetime.timedelta(i % 9) for i in ids],
        ),
        "offices": table(7, office_id=range(7), city=list("abcdefg"), sex_note=["unusedaaa"] * 7),
        "visits": table(
            600,
            person_id=[*ids] * 3,
            visited=[day + datetime.timedelta(i % 11) for i in range(600)],
            kind=["in", "in", "out"] * 200,
            cost=[i % 13 for i in range(600)],
        ),
    }
    result = fairsql.wrangle(
        sources,
        {"sex": None, "city": None, "spent": "sum(cost)"},
        sensitive="sex",
        shares="equal",
        where={"visits": "kind = 'in'"},
        as_of="seen_on",
        event_time={"visits": "visited"},
    )
    for each in (result, result.alternatives[-1]):
        assert not leaks(each)
        assert run_saved(Path("out").resolve()).equals(each.to_arrow())
        assert fairsql.run("out/job.toml").to_arrow().equals(each.to_arrow())


def test_unused_columns_pick_rows_only_on_request():
    def drawn(table, **options):
        job = {"sensitive": "sex", "shares": "equal", "proxy_threshold": None, **options}
        return fairsql.wrangle(table, ["sex", "town"], **job).to_arrow()

    assert drawn(people()).equals(drawn(people().select(["sex", "town"])))
    assert not drawn(people()).equals(drawn(people(), draw_by="all"))


def test_the_many_new_rows_of_one_person_do_not_name_an_unseen_value():
    def panel(ids, town):
        return pa.table({"person_id": ids, "sex": ["FM"[i % 2] for i in ids], "town": town})

    old = panel([*range(100)] * 2, ["Leeds", "Leeds", "York", "York"] * 50)
    trained = fairsql.wrangle(old, ["sex", "town"], sensitive="sex", holdout=0.2)
    (unseen,) = trained.transform(panel([7] * 40, [rare(1)] * 40)).to_dict()["unseen"]
    assert (unseen["rows"], unseen["common"]) == (40, {})


@pytest.mark.parametrize(
    "test",
    [
        "name LIKE 'Rareca%'",
        "name ILIKE '%' || 'RARECA' || '%'",
        "starts_with(name, 'Rareca')",
        r"regexp_matches(name, '\bRareca|Mary')",
        "left(name, 6) = 'Rareca'",
    ],
)
def test_a_part_of_a_rare_value_is_hidden_and_that_of_a_common_one_is_not(test):
    where = {"people": f"NOT ({test}) AND name NOT LIKE 'Joh%'"}
    result = fairsql.integrate(source("frame"), ["sex", "pay"], where=where)
    shared = result.to_json() + result._shown_sql()
    assert "rareca" in result.sql.lower()
    assert "rareca" not in shared.lower()
    assert "Joh%" in shared


def test_the_comments_of_an_audited_query_are_not_shared():
    query = f"""-- For {rare(1)}
        SELECT sex, pay, '-- kept' AS mark FROM people /* {rare(2)}'s
        idea */ JOIN tested USING (patient_id) /*+ {rare(3)} */
        WHERE name NOT LIKE 'Rareca%'; -- {rare(4)}"""
    tested = people().filter(pc.equal(people()["sex"], "M")).select(["patient_id"])
    result = fairsql.audit({"people": people(), "tested": tested}, sensitive="sex", query=query)
    assert result.to_dict()["query"].strip() == query
    assert result.to_dict()["repair"]
    assert not leaks(result)
    assert "Rareca" not in result.to_json()
    assert "'-- kept'" in json.loads(result.to_json())["query"]
