"""Inferred joins against the foreign keys that four public databases declare."""

import argparse
from statistics import fmean

import fairsql
from tests.support.data import data_folder
from tests.support.known_joins import Link, declared, links, scores


def overlap_alone(result) -> set[Link]:
    """The baseline: every column with 90% of its values in a unique column."""
    keys = {(key.table, key.columns) for key in result.keys}
    return links(
        inclusion
        for inclusion in result.inclusions
        if inclusion.overlap >= 0.9 and (inclusion.ref_table, inclusion.ref_columns) in keys
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the largest database")
    parser.add_argument("--mistakes", action="store_true", help="list wrong and missed joins")
    options = parser.parse_args()
    databases = sorted(path.parent for path in (data_folder() / "joins").glob("*/truth.json"))
    print("| Database | Declared | Found | Precision | Recall | F1 | F1 of overlap alone |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    rows, mistakes = [], []
    for database in databases[1:] if options.quick else databases:
        result, truth = fairsql.profile(database / "tables"), declared(database)
        found = links(result.joins)
        rows.append((*scores(found, truth), scores(overlap_alone(result), truth)[2]))
        figures = " | ".join(f"{figure:.3f}" for figure in rows[-1])
        print(f"| {database.name} | {len(truth)} | {len(found)} | {figures} |")
        mistakes += [("not declared", link) for link in sorted(found - truth)]
        mistakes += [("missed", link) for link in sorted(truth - found)]
    means = " | ".join(f"{fmean(column):.3f}" for column in zip(*rows, strict=True))
    print(f"| Mean | | | {means} |")
    for mistake, link in mistakes if options.mistakes else ():
        print("{}: {}.{} -> {}.{}".format(mistake, *link))


if __name__ == "__main__":
    main()
