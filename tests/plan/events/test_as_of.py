"""Aggregates see only the rows from strictly before each entity's cut-off."""

import datetime as dt
import random

import duckdb
import pyarrow as pa
import pytest

import fairsql
from fairsql import Attribute, OptionError
from tests.support.replay import assert_replays, bag, rows


def day(number):
    return dt.date(2026, 1, 1) + dt.timedelta(number)


def table(header, *records):
    return pa.table(dict(zip(header.split(), map(list, zip(*records, strict=True)), strict=True)))


LOANS = table("loan_id sex decided_on", (1, "F", day(5)), (2, "M", day(2)), (3, "F", None))
VISITS = table(
    "loan_id day cost",
    *[(1, day(1), 1), (1, day(4), 2), (1, day(5), 4), (1, day(9), 8), (1, None, 16)],
    *[(2, day(2), 32), (2, day(3), 64), (3, day(0), 128)],
)
TO_LOANS = ("visits", "loan_id", "loans", "loan_id", "lookup")


def features(target, *, as_of="decided_on", event_time=None, joins=(TO_LOANS,), **tables):
    """Each loan's values, in order."""
    result = fairsql.integrate(
        {"loans": LOANS, "visits": VISITS} | tables,
        {"loan_id": None, "sex": None, **target},
        joins=joins,
        infer_joins=False,
        keys={"loans": "loan_id"},
        as_of=as_of,
        event_time={"visits": "day"} if event_time is None else event_time,
    )
    assert result.to_arrow().column_names == ["loan_id", "sex", *target]
    return [row[2:] if len(row) > 3 else row[2] for row in rows(result)]


def test_rows_at_or_after_the_cutoff_and_missing_times_are_not_seen():
    target = {
        "n": "count(*)",
        "total": "sum(cost)",
        "either": "sum(cost) FILTER (WHERE cost = 1 OR cost = 8)",
        "all": "list(cost)",
        "ago": "date_diff('day', max(day), decided_on)",
        "recent": "count(DISTINCT cost) FILTER (WHERE day >= decided_on - 2)",
        "middle": "percentile_disc(1) WITHIN GROUP (ORDER BY cost)",
        "odd": "product(cost)",
    }
    nothing = (0, None, None, None, None, 0, None, None)
    assert features(target) == [(2, 3, 1, [1, 2], 1, 1, 2, 2), nothing, nothing]


@pytest.mark.parametrize(
    ("as_of", "totals"),
    [
        ("loans.decided_on", [3, None, None]),
        ("decided_on - INTERVAL 1 DAY", [1, None, None]),
        ("DATE '2026-01-04'", [1, 32, 128]),
    ],
)
def test_the_cutoff_may_be_an_expression(as_of, totals):
    assert features({"total": "sum(cost)"}, as_of=as_of) == totals


def test_the_cutoff_may_be_a_computed_attribute():
    found = features({"total": "sum(cost)", "later": "decided_on + 1"}, as_of="later")
    assert [total for total, _ in found] == [7, 32, None]


def test_a_cutoff_named_like_the_events_time_is_the_entitys_own():
    loans = LOANS.rename_columns(["loan_id", "sex", "day"])
    for as_of in ("day", "day + 0"):
        assert features({"last": "max(day)"}, as_of=as_of, loans=loans) == [day(4), None, None]


def timed(source, column, hour, zone=None):
    at = [d and dt.datetime.combine(d, dt.time(hour), zone) for d in source[column].to_pylist()]
    return source.set_column(source.column_names.index(column), column, pa.array(at))


@pytest.mark.parametrize("visits", [VISITS, timed(VISITS, "day", 0)], ids=["dates", "midnights"])
def test_a_whole_day_is_not_before_its_own_noon(visits):
    loans = timed(LOANS, "decided_on", 12)
    assert features({"total": "sum(cost)"}, loans=loans, visits=visits) == [3, None, None]


@pytest.mark.parametrize(("offset", "totals"), [(5, [7, 32, None]), (-5, [3, None, None])])
def test_zoned_times_are_compared_as_instants(offset, totals):
    loans = timed(LOANS, "decided_on", 12, dt.UTC)
    visits = timed(VISITS, "day", 12, dt.timezone(dt.timedelta(hours=offset)))
    assert features({"total": "sum(cost)"}, loans=loans, visits=visits) == totals


def test_a_time_may_be_converted_or_delayed():
    as_text = VISITS.set_column(1, "day", VISITS["day"].cast(pa.string()))
    late = {"visits": "CAST(day AS DATE) + 1"}
    assert features({"total": "sum(cost)"}, event_time=late, visits=as_text) == [1, None, None]


SESSIONS = table("session_id held_on mark", (1, day(1), 10), (2, day(7), 20))
ATTENDED = table(
    "loan_id session_id booked_on points",
    (1, 1, day(0), 1),
    (1, 2, day(0), 2),
    (1, None, day(0), 4),
)
TO_SESSIONS = [TO_LOANS, ("visits", "session_id", "sessions", "session_id", "lookup")]


def test_rows_take_the_time_of_the_table_that_they_look_up():
    given = {"visits": ATTENDED.drop(["booked_on"]), "sessions": SESSIONS, "joins": TO_SESSIONS}
    target = {"total": "sum(points)"}
    assert features(target, event_time={"sessions": "held_on"}, **given) == [1, None, None]
    with pytest.raises(OptionError, match=r"event_time=\{'sessions': 'held_on'\}"):
        features(target, event_time={}, **given)


def test_a_past_row_counts_but_shows_nothing_of_a_future_row_that_it_looks_up():
    found = features(
        {"total": "sum(points)", "marks": "sum(points * coalesce(mark, 0))"},
        event_time={"visits": "booked_on", "sessions": "held_on"},
        joins=TO_SESSIONS,
        visits=ATTENDED,
        sessions=SESSIONS,
    )
    assert found[0] == (7, 10)


def test_rows_take_the_time_of_a_table_on_their_way_to_the_entity():
    given = {
        "visits": VISITS.append_column("visit_id", pa.array(range(8))),
        "items": table("visit_id price", (0, 1), (0, 2), (2, 4), (4, 8), (5, 16)),
        "joins": [TO_LOANS, ("items", "visit_id", "visits", "visit_id", "lookup")],
    }
    assert features({"total": "sum(price)"}, **given) == [3, None, None]
    with pytest.raises(OptionError, match="'items' and so 'visits'"):
        features({"total": "sum(price)"}, event_time={"items": None}, **given)


def test_every_part_of_a_table_needs_its_time():
    given = {
        "visits": VISITS.slice(0, 1),
        "more": VISITS.slice(1),
        "joins": [TO_LOANS, ("more", *TO_LOANS[1:])],
    }
    target = {"total": "sum(cost)"}
    assert features(target, event_time={"visits": "day", "more": "day"}, **given) == [3, None, None]
    with pytest.raises(OptionError, match="all of them"):
        features(target, event_time={"visits": "day", "more": None}, **given)


@pytest.mark.parametrize(
    "visits",
    [
        VISITS,
        VISITS.set_column(1, "day", VISITS["day"].cast(pa.string())),
        VISITS.set_column(1, "day", pa.array(range(20260101, 20260109))),
    ],
    ids=["dates", "text", "numbers"],
)
def test_undeclared_times_stop_the_job_and_none_says_that_they_are_not_events(visits):
    with pytest.raises(OptionError, match=r"\{'visits': 'day'\}.*\{'visits': None\}"):
        features({"total": "sum(cost)"}, event_time={}, visits=visits)
    found = features({"total": "sum(cost)"}, event_time={"visits": None}, visits=visits)
    assert found == [31, 96, 128]


def test_a_table_without_times_is_seen_whole():
    timeless = VISITS.drop(["day"])
    assert features({"total": "sum(cost)"}, event_time={}, visits=timeless) == [31, 96, 128]


def test_an_event_table_that_happens_to_be_unique_cannot_leak_as_a_plain_attribute():
    given = {"visits": VISITS.take([3, 5, 7]), "joins": [(*TO_LOANS[:4], "same")]}
    with pytest.raises(OptionError, match=r"max\(visits.cost\)"):
        features({"cost": None}, **given)
    assert features({"cost": "max(visits.cost)"}, as_of="decided_on + 1", **given) == [
        None,
        32,
        None,
    ]


def test_each_version_of_an_entity_has_its_own_cutoff():
    loans = table("loan_id decided_on", (1, day(2)), (1, day(6)), (2, day(3)))
    result = fairsql.integrate(
        {"loans": loans, "people": LOANS.drop(["decided_on"]), "visits": VISITS},
        {"sex": None, "decided_on": None, "total": "sum(cost)"},
        joins=[
            ("loans", "loan_id", "people", "loan_id", "same"),
            ("visits", "loan_id", "people", "loan_id", "lookup"),
        ],
        conflicts="keep",
        as_of="decided_on",
        event_time={"visits": "day"},
    )
    assert [row[2] for row in rows(result)] == [1, 7, 32, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_of": None}, "needs a cut-off"),
        ({"as_of": "decided"}, "Did you mean 'decided_on'"),
        ({"as_of": "sex"}, "as_of is a VARCHAR"),
        ({"as_of": "max(day)"}, "cannot be an aggregate"),
        ({"as_of": "current_date"}, "other values each time"),
        ({"event_time": {"visits": "cost"}}, "both numbers"),
        ({"event_time": {"visits": "dai"}}, "Did you mean 'day'"),
        ({"event_time": {"visit": "day"}}, "Did you mean 'visits'"),
        ({"event_time": "day"}, "maps a table"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(fairsql.FairSQLError, match=message):
        features({"total": "sum(cost)"}, **options)


@pytest.mark.slow
def test_no_repair_of_the_cutoff_moves_it(tmp_path):
    draw = random.Random(0)
    people = [(n, "FM"[n % 2], draw.randrange(20) + 30 * (n % 2)) for n in range(600)]
    visits = [(draw.randrange(600), draw.randrange(60)) for _ in range(3000)]
    result = fairsql.wrangle(
        {
            "people": table("person_id sex decided", *people),
            "visits": table("person_id day", *visits),
        },
        {"person_id": None, "decided": None, "n": "count(day)"},
        sensitive="sex",
        keep=["person_id", "n"],
        as_of="decided",
        event_time={"visits": "day"},
    )
    assert [each["attribute"] for each in result.to_dict()["interventions"]] == ["decided"]
    expected = [sum(p == n and d < cutoff for p, d in visits) for n, _, cutoff in people]
    assert result.to_arrow()["n"].to_pylist() == expected
    assert_replays(result, tmp_path)
    assert rows(fairsql.run(tmp_path / "job.toml")) == rows(result)


def test_via_applies_inside_an_expression():
    result = fairsql.integrate(
        {
            "trips": table("trip_id start end", (1, 1, 2)),
            "stops": table("stop_id city", (1, "Oslo"), (2, "Rome")),
        },
        {"trip_id": None, **{via: Attribute("upper(city)", via=via) for via in ("start", "end")}},
        joins=[("trips", via, "stops", "stop_id", "lookup") for via in ("start", "end")],
    )
    assert rows(result) == [(1, "OSLO", "ROME")]


OULAD = """
SELECT i.id_student, i.code_module, i.code_presentation, i.gender,
    count(s.id_student), avg(s.score), max(s.date_submitted), sum(s.score * s.weight)
FROM info AS i JOIN registration AS r USING (id_student, code_module, code_presentation)
LEFT JOIN (SELECT * FROM submitted JOIN assessments USING (id_assessment)) AS s
    ON (s.id_student, s.code_module, s.code_presentation)
        = (i.id_student, i.code_module, i.code_presentation)
    AND s.date_submitted < r.date_registration + 120
GROUP BY ALL
"""


@pytest.mark.slow
def test_oulad_120_days_after_each_registration_equals_hand_written_sql(data):
    folder = data / "oulad"
    result = fairsql.integrate(
        folder,
        {
            **dict.fromkeys(["id_student", "code_module", "code_presentation", "gender"]),
            "submissions": "count(id_assessment)",
            "mean_score": "avg(score)",
            "last_day": "max(date_submitted)",
            "weighted": "sum(score * weight)",
        },
        as_of="date_registration + 120",
        event_time={"studentAssessment": "date_submitted"},
    )
    files = {"info": "studentInfo", "registration": "studentRegistration"}
    files |= {"submitted": "studentAssessment", "assessments": "assessments"}
    with duckdb.connect() as connection:
        for name, file in files.items():
            connection.read_csv(folder / f"{file}.csv", na_values=["", "?", "NA"]).to_table(name)
        expected = connection.sql(OULAD).to_arrow_table()
    assert 0 < sum(row[4] for row in rows(expected)) < 100_000  # Of 173,912.
    assert bag(result) == bag(expected)
