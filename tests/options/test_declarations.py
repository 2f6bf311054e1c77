import inspect
from dataclasses import FrozenInstanceError
from datetime import date

import numpy as np
import pytest

import fairsql
from fairsql import OptionError
from fairsql.cli import parsers
from fairsql.cli.flags import READING
from fairsql.options.declaration import REQUIRED
from fairsql.options.job_file import Job
from fairsql.options.job_writing import job_text
from fairsql.options.verb_options import (
    EVERY_OPTION,
    VERBS,
    AuditOptions,
    ProfileOptions,
    TailorOptions,
    WrangleOptions,
)

GROUPS = {
    WrangleOptions: {"target": ["sex", "age"], "sensitive": "sex"},
    AuditOptions: {"sensitive": "sex"},
    TailorOptions: {"by": "sex", "counts": {"F": 1}},
}


def parameters_of(verb):
    return inspect.signature(getattr(fairsql, verb)).parameters


@pytest.mark.parametrize("verb", VERBS)
def test_a_signature_has_the_declared_names_and_defaults(verb):
    written = {
        name: REQUIRED if each.default is each.empty else each.default
        for name, each in parameters_of(verb).items()
    }
    assert written == {name: option.default for name, option in VERBS[verb].items()}


@pytest.mark.parametrize("verb", VERBS)
def test_a_job_file_can_say_none_wherever_that_is_not_the_default(verb):
    for name, parameter in parameters_of(verb).items():
        is_a_choice = "None" in str(parameter.annotation) and parameter.default is not None
        assert VERBS[verb][name].can_be_off == is_a_choice, name


def test_an_option_is_typed_the_same_way_for_every_verb():
    def form(option):
        return option.kind.syntax, option.kind.is_path, option.can_be_off

    for options in VERBS.values():
        for name, option in options.items():
            assert form(option) == form(EVERY_OPTION[name]), name


def test_every_option_has_a_parser_of_its_own_flag():
    assert not EVERY_OPTION.keys() & READING.keys()
    for name, option in (EVERY_OPTION | READING).items():
        assert option.kind.syntax == "switch" or hasattr(parsers, option.kind.syntax), name


@pytest.mark.parametrize("options", GROUPS)
def test_every_verb_takes_the_same_whole_numbers(options):
    def job(number):
        return Job.of(options.parse(GROUPS[options], sources="a.csv", seed=number, threads=number))

    for number in (3, 3.0, np.int64(3)):
        assert (repr(job(number).options["seed"]), job(number).options["threads"]) == ("3", 3)
    for number in (-1, 2.5, True, "3", float("nan")):
        with pytest.raises(OptionError, match="seed must be a whole number from 0"):
            job(number)


@pytest.mark.parametrize(
    ("options", "given"),
    [
        (
            WrangleOptions,
            {
                "proxy_threshold": None,
                "keep": (name for name in ["age"]),
                "matches": iter([("t", "gender", "sex")]),
                "joins": [("t", "uid", "u", "id"), ("t", ["a", "b"], "v", ["a", "b"], "same")],
                "keys": {"t": "id"},
            },
        ),
        (WrangleOptions, {"method": "published", "shares": {1: 0.5}, "max_attempts": 0}),
        (AuditOptions, {"label": "y", "positive": 0, "bands": [date(1990, 1, 1)]}),
        (AuditOptions, {"bands": {"sex": []}}),
        (TailorOptions, {"costs": {"a": 2}, "distributions": {"a": {1: 0.5}}, "budget": 0}),
        (ProfileOptions, {"dependents": ["a", "b"], "infer_joins": False}),
    ],
)
def test_a_written_job_gives_the_same_options(options, given, tmp_path):
    first = options.parse(GROUPS.get(options), sources=[str(tmp_path / "a.csv")], **given)
    job = Job.parse(job_text(Job.of(first), tmp_path), tmp_path)
    assert options.parse(job.options) == first


def test_options_do_not_follow_later_changes_to_the_arguments():
    keep = ["age"]
    options = WrangleOptions.parse(GROUPS[WrangleOptions], sources="a.csv", keep=keep)
    keep.append("job")
    assert Job.of(options).options["keep"] == "age"
    with pytest.raises(FrozenInstanceError):
        options.goals.keep = ()
