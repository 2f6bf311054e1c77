"""Inferred matches scored on pairs of tables with known answers."""

import json

import fairsql
from tests.support.data import data_folder

# Its target has some 1,000 columns and its truth is many to many, so it is reported apart.
APART = "gdc_clark"
SCENARIOS = ("realestate", "schools")


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def pairs():
    return sorted(path.parent for path in data_folder().glob("matching*/*/truth.json"))


def family(folder):
    return folder.name.partition("_")[0]


def truth_of(folder):
    return {tuple(pair) for pair in json.loads((folder / "truth.json").read_text("utf-8"))}


def matched(source, target):
    return {(match.column, match.attribute) for match in fairsql.match(source, target)}


def with_rows(folder):
    return matched(folder / "source.csv", folder / "target.csv")


def scenario_truth(name):
    path = data_folder() / "mapping" / name / "matches.json"
    return {tuple(entry) for entry in json.loads(path.read_text("utf-8"))}


def scenario(name):
    """What is found from the target's names alone in a folder of sources, and the truth."""
    folder = data_folder() / "mapping" / name
    truth = scenario_truth(name)
    result = fairsql.match(folder / "sources", sorted({attribute for *_, attribute in truth}))
    return {(match.table, match.column, match.attribute) for match in result}, truth
