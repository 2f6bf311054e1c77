"""Every verb takes the same names, values and groups."""

import datetime
from collections import Counter
from decimal import Decimal
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import fairsql

PEOPLE = pa.table(
    {
        "id": range(60),
        "sex": ["F", "M", "M"] * 20,
        "paid": [0, 1] * 30,
        "hours": [1.0, 2.0, 2.0, 3.0, 5.0] * 12,
    }
)
SOURCES = {"people": PEOPLE}
TARGET = ["sex", "paid", "hours"]
COUNTS = {"F": 5, "M": 5}
PUBLISHED = {"method": "published", "strategy": "proxy", "max_plans": 1}


def rows(result):
    return result.to_arrow().to_pylist()


def wrangled(**options):
    return fairsql.wrangle(SOURCES, TARGET, **{"sensitive": "sex", "max_plans": 3, **options})


def audited(**options):
    return fairsql.audit(SOURCES, **{"sensitive": "sex", **options}).to_dict()


def tailored(**options):
    return fairsql.tailor(SOURCES, **{"by": "sex", "counts": COUNTS, "target": TARGET, **options})


# Each takes a way to write a name, and gives what that option decides.
NAMED = {
    "wrangle sensitive": lambda n: rows(wrangled(sensitive=n("sex"), shares="equal")),
    "wrangle label": lambda n: wrangled(label=n("paid")).sql,
    "wrangle keep": lambda n: wrangled(keep=n("hours")).sql,
    "wrangle require": lambda n: wrangled(require=n("hours")).sql,
    "integrate sensitive": lambda n: fairsql.integrate(SOURCES, TARGET, sensitive=n("sex")).sql,
    "integrate grain": lambda n: fairsql.integrate(SOURCES, TARGET, grain=n("people")).sql,
    "integrate keys": lambda n: fairsql.integrate(SOURCES, TARGET, keys={n("people"): n("id")}).sql,
    "integrate matches": lambda n: rows(
        fairsql.integrate(SOURCES, ["work"], matches=[(n("people"), n("hours"), n("work"))])
    ),
    "audit sensitive": lambda n: audited(sensitive=n("sex"))["proxies"],
    "audit label": lambda n: audited(label=n("paid"))["label"]["base_rate"],
    "audit keep": lambda n: audited(keep=n("hours"))["pair_search"],
    "audit weight": lambda n: audited(weight=n("hours"))["shares"],
    "audit bands": lambda n: audited(sensitive="hours", bands={n("hours"): [2]})["groups"],
    "profile keys": lambda n: fairsql.profile(SOURCES, keys={n("people"): n("id")}).keys,
    "profile dependents": lambda n: fairsql.profile(SOURCES, dependents=n("sex")).dependencies,
    "tailor by": lambda n: rows(tailored(by=n("sex"))),
    "tailor margins": lambda n: rows(tailored(by=None, counts=None, margins={n("sex"): COUNTS})),
    "tailor key": lambda n: rows(tailored(key=n("id"), target=["id", "sex"])),
    "tailor costs": lambda n: tailored(costs={n("people"): 3}).cost,
}


@pytest.mark.parametrize("option", NAMED)
def test_a_name_may_differ_in_case_and_padding(option):
    assert NAMED[option](lambda name: f"{name.upper()} ") == NAMED[option](str)


@pytest.mark.parametrize("option", NAMED)
def test_a_wrong_name_gets_a_suggestion(option):
    with pytest.raises(fairsql.FairSQLError, match="Did you mean"):
        NAMED[option](lambda name: f"{name}qq")


TWINS = pa.table({"band": ["low", "high"] * 30, "BAND": ["x", "y", "z"] * 20})


@pytest.mark.parametrize("name", TWINS.column_names)
def test_an_exact_name_beats_one_in_another_case(name):
    values = TWINS[name].to_pylist()
    sizes = Counter(values)
    assert fairsql.integrate(TWINS, [name]).to_arrow()[name].to_pylist() == values
    assert fairsql.integrate(TWINS, {"v": f'"{name}"'}).to_arrow()["v"].to_pylist() == values
    assert fairsql.wrangle(TWINS, [name], sensitive=name).to_dict()["groups"] == sizes
    assert fairsql.audit(TWINS, sensitive=name).to_dict()["groups"] == sizes
    assert fairsql.tailor(TWINS, by=name, size=60, shares="equal").to_dict()["groups"] == sizes


DAY = datetime.datetime(2020, 1, 1)
slowly = partial(pytest.param, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("meant", "other", "typed"),
    [
        (True, False, 1),
        slowly(True, False, "1.0"),
        (1, 2, True),
        slowly(1, 2, np.True_),
        slowly(1.0, 2.5, "1"),
        slowly(Decimal("1.50"), Decimal("2.00"), 1.5),
        slowly("1", "other", 1.0),
        ("k", "q", "K"),
        slowly("007", "other", 7),
        ("01", "1", "01"),
        slowly(DAY, DAY.replace(day=2), DAY.date()),
    ],
)
def test_a_value_means_the_same_in_shares_counts_and_positive(meant, other, typed):
    table = pa.table({"g": [meant, other, other] * 20, "side": ["l", "r"] * 30, "id": range(60)})
    result = fairsql.wrangle(table, ["g"], sensitive="g", shares={typed: 0.5}, tolerance=0)
    assert Counter(result.to_arrow()["g"].to_pylist()) == {meant: 20, other: 20}
    assert fairsql.audit(table, sensitive="g", shares={typed: 1 / 3}).to_dict()["met"] == ["shares"]
    bought = fairsql.tailor(table, by="g", counts={typed: 20})
    assert sorted(bought.to_arrow()["id"].to_pylist()) == list(range(0, 60, 3))
    label = fairsql.audit(table, sensitive="side", label="g", positive=typed).to_dict()["label"]
    assert label["base_rate"]["overall"] == pytest.approx(1 / 3)


BY = ["unit", "site"]
FIRST, SECOND = ("R & D", "Oslo"), ("R", "D & Oslo")
ALIKE = pa.table(
    {"unit": ["R & D", "R", "R"] * 20, "site": ["Oslo", "D & Oslo", "D & Oslo"] * 20}
).append_column("paid", [[1, 1, 0, 0, 0, 0] * 10])
SIZES = {'R & "D & Oslo"': 40, '"R & D" & Oslo': 20}


def intersections(table):
    return Counter(zip(*(table[name].to_pylist() for name in BY), strict=True))


def test_intersections_that_read_alike_are_two_groups():
    assert fairsql.integrate(ALIKE, BY, sensitive=BY).to_dict()["groups"] == SIZES
    published = fairsql.wrangle(ALIKE, BY, sensitive=BY, **PUBLISHED)
    assert published.to_dict()["groups"] == SIZES
    summary = fairsql.audit(ALIKE, sensitive=BY, label="paid").to_dict()
    assert summary["groups"] == summary["steps"][-1]["groups"] == SIZES
    assert list(summary["label"]["base_rate"]["by_group"].values()) == [0.25, 0.5]
    bought = fairsql.tailor(ALIKE, by=BY, size=10, shares="equal")
    assert bought.to_dict()["groups"] == dict.fromkeys(SIZES, 5)


@pytest.mark.parametrize("typed", [FIRST, '"R & D" & Oslo'])
def test_one_of_two_such_intersections_can_be_named(typed):
    result = fairsql.wrangle(ALIKE, BY, sensitive=BY, shares={typed: 0.5}, tolerance=0)
    assert intersections(result.to_arrow()) == {FIRST: 20, SECOND: 20}
    assert fairsql.audit(ALIKE, sensitive=BY, shares={typed: 1 / 3}).to_dict()["met"] == ["shares"]
    assert intersections(fairsql.tailor(ALIKE, by=BY, counts={typed: 20}).to_arrow()) == {FIRST: 20}


def test_the_script_caps_only_one_of_two_such_intersections(tmp_path, monkeypatch):
    fairsql.wrangle(ALIKE, BY, sensitive=BY, shares="equal", tolerance=0).save(tmp_path)
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "plan.sql"
    kept = duckdb.connect().execute(script.read_text()).fetchall()
    assert Counter(kept) == {FIRST: 20, SECOND: 20}


def test_a_label_needs_no_quotes_unless_two_groups_fit():
    typed, alone = "R & D & Oslo", ALIKE.slice(0, 1)
    assert fairsql.tailor(alone, by=BY, counts={typed: 1}).to_arrow() == alone
    summary = fairsql.audit(alone, sensitive=BY, shares={typed: 1}).to_dict()
    assert summary["desired_shares"] == {'"R & D" & Oslo': 1}
    with pytest.raises(fairsql.OptionError, match="tuple"):
        fairsql.tailor(ALIKE, by=BY, counts={typed: 1})
    with pytest.raises(fairsql.OptionError, match="no group"):
        fairsql.audit(ALIKE, sensitive=BY, shares={typed: 1})


def test_groups_come_in_one_order():
    table = pa.table({"grade": [10, 9, -1, 2] * 30, "paid": [0, 1, 1] * 40})
    fair = fairsql.wrangle(table, ["grade"], sensitive="grade", shares="equal").to_dict()
    published = fairsql.wrangle(table, ["grade"], sensitive="grade", **PUBLISHED).to_dict()
    audit = fairsql.audit(table, sensitive="grade", label="paid").to_dict()
    listings = [
        fairsql.integrate(table, ["grade"], sensitive="grade").to_dict()["groups"],
        fairsql.tailor(table, by="grade", size=8, shares="equal").to_dict()["groups"],
        *(fair["groups"], fair["best"]["shares"], fair["steps"][-1]["groups"]),
        *(published["groups"], published["best"]["groups"]),
        *(audit["groups"], audit["by_group"], audit["label"]["base_rate"]["by_group"]),
    ]
    assert [list(each) for each in listings] == [["-1", "2", "9", "10"]] * len(listings)
