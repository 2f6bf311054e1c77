"""Matching quality on pairs of tables with known answers: `python -m benchmarks.matching`."""

import argparse
import csv
import re
import tempfile
from pathlib import Path
from random import Random
from statistics import fmean

from pyarrow import csv as arrow_csv

from tests.support.data import data_folder
from tests.support.known_matches import APART, f1, matched, pairs, scenario, truth_of, with_rows


def _target_rows(folder):
    with (folder / "target.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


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


def _no_vowels(name, table, random):
    return name[0] + re.sub("[aeiou]", "", name[1:])


def _clipped(name, table, random):
    return "_".join(word[:3] for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name))


def _prefixed(name, table, random):
    return f"{table}_{name}"


def _opaque(name, table, random):
    return "".join(random.choices("bcdfghjklmnpqrstvwxz", k=8))


RENAMINGS = {
    "Vowels dropped": _no_vowels,
    "Words clipped": _clipped,
    "Table's name in front": _prefixed,
    "Random letters": _opaque,
}


def fabricated(renaming):
    """F1 on each pair cut from a table of the join databases.

    The two sides share no row and about half of their columns, and the target's are shuffled.
    """
    random = Random(0)
    for path in sorted((data_folder() / "joins").glob("*/tables/*.csv")):
        table = arrow_csv.read_csv(
            path,
            parse_options=arrow_csv.ParseOptions(newlines_in_values=True),
            convert_options=arrow_csv.ConvertOptions(strings_can_be_null=True),
        )
        names = [name for name in table.column_names if table[name].null_count < table.num_rows]
        if table.num_rows < 50 or len(names) < 8:
            continue
        rows = random.sample(range(table.num_rows), min(table.num_rows, 2000))
        random.shuffle(names)
        apart = len(names) // 4
        renamed = {renaming(name, path.stem, random): name for name in names[apart:]}
        source = table.select([name for name in table.column_names if name in names[:-apart]])
        target = table.select(list(renamed.values())).rename_columns(list(renamed))
        truth = {(name, new) for new, name in renamed.items() if name in source.column_names}
        yield f1(matched({"source": source.take(rows[::2])}, target.take(rows[1::2])), truth)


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
    if not arguments.quick:
        print("\n| Fabricated pairs | Pairs | Mean F1 |\n|---|---|---|")
        for title, renaming in RENAMINGS.items():
            each = list(fabricated(renaming))
            print(f"| {title} | {len(each)} | {fmean(each):.3f} |")
    for name, found, truth in misses if arguments.misses else ():
        if found != truth:
            print(f"\n{name}\n  wrong: {sorted(found - truth)}\n  missed: {sorted(truth - found)}")


if __name__ == "__main__":
    main()
