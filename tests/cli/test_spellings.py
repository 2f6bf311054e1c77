import inspect
from dataclasses import fields
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairsql
from fairsql import Attribute, OptionError, Source
from fairsql.cli import main
from fairsql.cli.flags import OPTIONS, READING
from fairsql.cli.source_arguments import named_sources, with_reading
from fairsql.options.job_file import SWITCHABLE, VERBS, Job

EVERY = OPTIONS | {option.name: option for option in READING}


@pytest.mark.parametrize("verb", VERBS)
def test_the_options_are_exactly_those_of_python(verb):
    offered = {parameter.name for parameter in main.commands[verb].params}
    own = {"out", "as_json", "check", "config", "alternative"}
    reading = {field.name for field in fields(Source)} - {"path"}
    assert reading <= offered
    assert offered - own - reading == set(inspect.signature(getattr(fairsql, verb)).parameters)


@pytest.mark.parametrize("verb", VERBS)
def test_a_job_file_can_say_none_wherever_that_is_not_the_default(verb):
    for name, parameter in inspect.signature(getattr(fairsql, verb)).parameters.items():
        if "None" in str(parameter.annotation) and parameter.default is not None:
            assert name in SWITCHABLE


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
def test_a_spelling_gives_the_python_value(name, texts, value):
    assert EVERY[name].value(texts) == value


def test_a_misspelling_shows_the_right_one():
    with pytest.raises(OptionError, match=r"--shares Female=0\.5"):
        OPTIONS["shares"].value(["Female:0.5"])


@settings(max_examples=150)
@given(
    st.sampled_from([name for name, option in EVERY.items() if option.spelling]),
    st.lists(st.text(alphabet="ab1 ,.=:+'\"()[]{}%\0", max_size=10), min_size=1, max_size=2),
)
def test_any_text_is_understood_or_refused_by_its_flag(name, texts):
    try:
        EVERY[name].value(texts)
    except OptionError as error:
        assert EVERY[name].flag in str(error)


def test_a_source_can_be_named_unless_the_name_is_part_of_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sex=F").mkdir()
    assert named_sources(["sex=F", "x/a=b.csv"]) == ["sex=F", "x/a=b.csv"]
    assert named_sources(["people=p.csv", "d/q.csv.gz"]) == {"people": "p.csv", "q": "d/q.csv.gz"}


def test_a_reading_option_is_for_every_file_or_for_one():
    job = Job("integrate", {"sources": ["a.data", "b.data"], "target": "example.csv"})
    assert with_reading(job, EVERY["columns"], ["x,y", "b:p,q"]).tables == [
        Source("a.data", columns=["x", "y"]),
        Source("b.data", columns=["p", "q"]),
        "example.csv",
    ]
    with pytest.raises(OptionError, match="No source 'c' for --columns"):
        with_reading(job, EVERY["columns"], ["c:p,q"])
