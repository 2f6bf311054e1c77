"""Matching quality on pairs of tables with known answers: `python -m benchmarks.matching`."""

import argparse
import csv
import json
import tempfile
from pathlib import Path
from statistics import fmean

import fairsql
from benchmarks.data import data_folder

# Its target has some 1,000 columns and its truth is many to many, so it is reported apart.
APART = "gdc_clark"


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def pairs():
    return sorted(path for path in (data_folder() / "matching").iterdir() if path.is_dir())


def truth_of(folder):
    return {tuple(pair) for pair in json.loads((folder / "truth.json").read_text("utf-8"))}


def matched(source, target):
    return {(match.column, match.attribute) for match in fairsql.match(source, target)}


def _target_rows(folder):
    with (folder / "target.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def with_rows(folder):
    return matched(folder / "source.csv", folder / "target.csv")


def names_only(folder):
    return matched(folder / "source.csv", _target_rows(folder)[0])


def values_only(folder):
    """The target's columns get names that say nothing."""
    header, *rows = _target_rows(folder)
    names = {f"zq{number}": name for number, name in enumerate(header)}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "target.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([list(names), *rows])
        return {(column, names[name]) for column, name in matched(folder / "source.csv", path)}


def scenario(name):
    """What is found from the target's names alone in a folder of sources, and the truth."""
    folder = data_folder() / "mapping" / name
    truth = {tuple(entry) for entry in json.loads((folder / "matches.json").read_text("utf-8"))}
    result = fairsql.match(folder / "sources", sorted({attribute for *_, attribute in truth}))
    return {(match.table, match.column, match.attribute) for match in result}, truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only names and rows together")
    parser.add_argument("--misses", action="store_true", help="list wrong and missed matches")
    arguments = parser.parse_args()
    modes = {"Names and rows": with_rows}
    if not arguments.quick:
        modes |= {"Names only": names_only, "Rows only": values_only}

    misses, scores = [], {}
    for folder in pairs():
        truth = truth_of(folder)
        found = {title: mode(folder) for title, mode in modes.items()}
        scores[folder.name] = [f1(each, truth) for each in found.values()]
        misses += [(f"{folder.name}, {title}", each, truth) for title, each in found.items()]
    apart = scores.pop(APART)
    scores[f"Mean of {len(scores)}"] = [fmean(each) for each in zip(*scores.values(), strict=True)]
    print("| F1 | " + " | ".join(modes) + " |\n|---|" + "---|" * len(modes))
    for name, row in (scores | {APART: apart}).items():
        print(f"| {name} | " + " | ".join(f"{score:.3f}" for score in row) + " |")

    print("\n| Many sources, names only | Precision | Recall | F1 |\n|---|---|---|---|")
    for name in ("realestate", "schools"):
        found, truth = scenario(name)
        right = len(found & truth)
        figures = (right / len(found), right / len(truth), f1(found, truth))
        print(f"| {name} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |")
        misses.append((name, found, truth))
    for name, found, truth in misses if arguments.misses else ():
        if found != truth:
            print(f"\n{name}\n  wrong: {sorted(found - truth)}\n  missed: {sorted(truth - found)}")


if __name__ == "__main__":
    main()
