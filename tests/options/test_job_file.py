import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsql import Attribute, OptionError, Source
from fairsql.options.job_file import Job
from fairsql.options.job_writing import job_text

FOLDER = Path("/project/out")

texts = st.text(max_size=8) | st.sampled_from(
    ["key", "value", "path", "none", "a.b", "\x1b", "#\n\n["]
)
names = texts.filter(bool)
scalars = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.dates(), texts
)
value_maps = st.dictionaries(scalars, scalars, min_size=1, max_size=3)
attributes = st.builds(
    Attribute,
    st.none() | names,
    type=st.none() | names,
    aliases=st.lists(names, min_size=1, max_size=2),
    values=st.dictionaries(scalars, scalars | value_maps, max_size=3),
    via=st.none() | names,
)


def reread(**options):
    return Job.parse(job_text(Job("wrangle", options), FOLDER), FOLDER).options


@settings(max_examples=100)
@given(
    target=st.dictionaries(names, attributes | names | st.none(), min_size=1, max_size=3).filter(
        lambda target: any(target.values())
    ),
    shares=st.dictionaries(
        scalars | st.tuples(texts, st.integers()), st.floats(0, 1), min_size=1, max_size=30
    ),
    matches=st.lists(st.lists(texts, min_size=3, max_size=3), max_size=12),
    proxy_threshold=st.none() | st.floats(0, 1),
    label=texts,
)
def test_what_is_written_reads_back_the_same(**options):
    # repr tells 1 from 1.0 and True, which == does not.
    back = reread(**options)
    assert repr({name: back[name] for name in options}) == repr(options)


def test_the_file_is_plain_toml_that_a_person_can_read():
    options = {
        "sources": {"people": "/project/data/people.csv", "far": Source("/x.csv", columns=["a"])},
        "target": {
            "age": Attribute(),
            "mean": Attribute("avg(score)"),
            "sex": Attribute(values={1: "Male", 9: None}),
        },
        "proxy_threshold": None,
        "label": None,
    }
    assert tomllib.loads(job_text(Job("wrangle", options), FOLDER)) == {
        "format": 2,
        "verb": "wrangle",
        "proxy_threshold": "none",
        "sources": {
            "people": "../data/people.csv",
            "far": {"path": "../../x.csv", "columns": ["a"]},
        },
        "target": {
            "age": {},
            "mean": "avg(score)",
            "sex": {"values": [{"key": 1, "value": "Male"}, {"key": 9, "value": {}}]},
        },
    }


def test_numpy_values_and_sets_are_written_as_plain_ones():
    back = reread(shares={np.int64(1): np.float32(0.5)}, keep={"b", "a"}, bands=np.array([18, 65]))
    assert back == {"shares": {1: 0.5}, "keep": ["a", "b"], "bands": [18, 65]}
    assert reread(positive=date(2020, 1, 2)) == {"positive": date(2020, 1, 2)}


def test_paths_follow_the_file_when_the_project_moves():
    options = {"sources": ["/project/a.csv"], "target": "/project/b.csv", "temp_dir": "/project/t"}
    text = job_text(Job("match", options), FOLDER)
    assert Job.parse(text, Path("/moved/out")).options == {
        "sources": ["/moved/out/../a.csv"],
        "target": "/moved/out/../b.csv",
        "temp_dir": "/moved/out/../t",
    }


def test_a_byte_order_mark_and_windows_line_ends_are_fine(tmp_path):
    file = tmp_path / "job.toml"
    file.write_bytes('\ufeffverb = "audit"\r\nquery = """\r\nSELECT\r\n1"""\r\n'.encode())
    assert Job.read(file) == Job("audit", {"query": "SELECT\n1"}, file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 3\nnew = 1", "format 3, .* up to 2. Upgrade"),
        ('format = "1"', "whole number"),
        ('verb = "wrangel"', "Did you mean 'wrangle'"),
        ("[target]\nsex = { alias = ['a'] }", r"target\.sex\. Did you mean 'aliases'"),
        ("[sources]\na = { path = 'a', colums = ['a'] }", "Did you mean 'columns'"),
        ("[sources]\na = { columns = ['a'] }", r"sources\.a\.path takes a path"),
        ("\nsensitive = sex", "line 2.*straight quotes"),
        ("target = ['a']\nexample = 'a.csv'", "not both"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(OptionError, match=rf"job\.toml: .*{message}"):
        Job.read(tmp_path / "job.toml")


def test_a_file_that_is_missing_or_not_utf8_is_refused(tmp_path):
    with pytest.raises(OptionError, match="No such file"):
        Job.read(tmp_path / "job.toml")
    (tmp_path / "job.toml").write_bytes('label = "é"'.encode("cp1252"))
    with pytest.raises(OptionError, match="Save it as UTF-8"):
        Job.read(tmp_path / "job.toml")
