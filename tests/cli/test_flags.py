import inspect
from dataclasses import fields
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairsql
from fairsql import Attribute, OptionError, Source
from fairsql.cli import main
from fairsql.cli.flags import READING, flag_of, flag_value
from fairsql.cli.source_arguments import named_sources, with_reading
from fairsql.options.job_file import Job
from fairsql.options.verb_options import EVERY_OPTION, VERBS

EVERY = EVERY_OPTION | READING


def value_of(name, texts):
    return flag_value(name, EVERY[name], texts)


@pytest.mark.parametrize("verb", VERBS)
def test_the_options_are_exactly_those_of_python(verb):
    offered = {each.name for section in main.commands[verb].sections.values() for each in section}
    own = {"out", "as_json", "check", "config", "alternative"}
    reading = {field.name for field in fields(Source)} - {"path"}
    assert reading <= offered
    assert offered - own - reading == set(inspect.signature(getattr(fairsql, verb)).parameters)


@pytest.mark.parametrize(
    ("name", "texts", "value"),
    [
        ("target", ["a, b", "c"], ["a", "b", "c"]),
        ("target", ["driver's age,owner's age"], ["driver's age", "owner's age"]),
        ("target", ['"a,b","x=y",size (kg, net)'], ["a,b", "x=y", "size (kg, net)"]),
        (
            "target",
            ["age,ok=result IN ('A', 'B)'),f=sex = 'F,'"],
            {"age": None, "ok": "result IN ('A', 'B)')", "f": "sex = 'F,'"},
        ),
        (
            "target",
            ['{"age": null, "sex": {"values": {"F": "Female"}}}'],
            {"age": None, "sex": Attribute(values={"F": "Female"})},
        ),
        ("shares", ["equal"], "equal"),
        ("shares", ["Female=40%", "<=50K=0.5"], {"Female": 0.4, "<=50K": 0.5}),
        ("shares", ["[18, 65)=0.5,[65, 99)=0.5"], {"[18, 65)": 0.5, "[65, 99)": 0.5}),
        ("shares", ['{"Female": 0.5}'], {"Female": 0.5}),
        ("counts", ["F & old=1_000"], {"F & old": 1000}),
        ("margins", ["sex:F=1,M=2", "age:old=3"], {"sex": {"F": 1, "M": 2}, "age": {"old": 3}}),
        ("proxy_threshold", ["None"], None),
        ("matches", ["t.a.b=x"], [("t", "a.b", "x")]),
        ("joins", ["a.x+y=b.p+q:same"], [("a", ["x", "y"], "b", ["p", "q"], "same")]),
        ("keys", ["a=x+y,b=z"], {"a": ["x", "y"], "b": ["z"]}),
        ("bands", ["18,65.5"], [18, 65.5]),
        ("bands", ["born=1990-01-01"], {"born": [date(1990, 1, 1)]}),
        ("nulls", ["?,NA"], ["?", "NA"]),
        ("nulls", ["age=-1,999"], {"age": ["-1", "999"]}),
        ("types", ["zip=text"], {"zip": "text"}),
        ("delimiter", ["tab"], "\t"),
        ("header", ["No"], False),
    ],
)
def test_a_typed_text_gives_the_python_value(name, texts, value):
    assert value_of(name, texts) == value


def test_a_mistyped_value_shows_an_example():
    with pytest.raises(OptionError, match=r"--shares Female=0\.5"):
        value_of("shares", ["Female:0.5"])


@settings(max_examples=150)
@given(
    st.sampled_from([name for name, option in EVERY.items() if option.kind.syntax != "switch"]),
    st.lists(st.text(alphabet="ab1 ,.=:+'\"()[]{}%\0", max_size=10), min_size=1, max_size=2),
)
def test_any_text_is_understood_or_refused_by_its_flag(name, texts):
    try:
        value_of(name, texts)
    except OptionError as error:
        assert flag_of(name) in str(error)


def test_a_source_can_be_named_unless_the_name_is_part_of_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sex=F").mkdir()
    assert named_sources(["sex=F", "x/a=b.csv"]) == ["sex=F", "x/a=b.csv"]
    assert named_sources(["people=p.csv", "d/q.csv.gz"]) == {"people": "p.csv", "q": "d/q.csv.gz"}


def test_a_reading_option_is_for_every_file_or_for_one():
    job = Job("integrate", {"sources": ["a.data", "b.data"], "target": "example.csv"})
    assert with_reading(job, "columns", ["x,y", "b:p,q"]).tables == [
        Source("a.data", columns=["x", "y"]),
        Source("b.data", columns=["p", "q"]),
        "example.csv",
    ]
    with pytest.raises(OptionError, match="No source 'c' for --columns"):
        with_reading(job, "columns", ["c:p,q"])
