"""Inferred joins against the known foreign keys of databases that were left out of the fit."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from fairsql.discovery.joins.foreign_keys import foreign_keys
from fairsql.discovery.joins.infer_relations import relations_of
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE, SURE
from fairsql.discovery.relations import Join
from fairsql.options.hints import Hints
from fitting.exports import schemas
from fitting.joins import Example, known_database, left_out_models, using
from tests.support.databases import in_german, set_aside, spider_names
from tests.support.known_joins import links, scores


def left_out(cache: Path | None) -> Iterator[tuple[str, Example, Sequence[Join], Sequence[Join]]]:
    """Each database's group, and the joins made and rejected by weights fitted without it."""
    for name, models in left_out_models(cache).items():
        original = known_database(name)
        twins = {"Made-up exports" if name in schemas() else name: original}
        if name in spider_names():
            twins = {"Spider": original, "Spider in German": in_german(original)}
        for group, twin in twins.items():
            example = Example(twin, 1, cache)
            with using(models), example.opened() as index:
                relations = relations_of(index, Hints())
                yield group, example, foreign_keys(index, relations), relations.rejected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the engine's answers")
    parser.add_argument("--mistakes", action="store_true", help="list wrong and missed joins")
    options = parser.parse_args()
    rows, verdicts, mistakes = defaultdict(list), [], []
    for group, example, joins, rejected in left_out(options.cache):
        name, found, truth = example.database.name, links(joins), links(example.database.links)
        figures = len(truth), *scores(found, truth)
        rows[group].append(figures)
        if name in set_aside():
            rows[f"{group}, the third set aside"].append(figures)
        else:
            mistakes += [(group, name, "not declared", *link) for link in sorted(found - truth)]
            mistakes += [(group, name, "missed", *link) for link in sorted(truth - found)]
        if group == name:
            rows["the eight together"].append(figures)
        verdicts += [(j.score, example.are_linked(j.key, j.ref)) for j in [*joins, *rejected]]

    print(
        "| Databases | Number | Known keys | Precision | Recall | F1 |\n|---|--:|--:|--:|--:|--:|"
    )
    for group, figures in sorted(rows.items()):
        keys, *rates = zip(*figures, strict=True)
        means = " | ".join(f"{fmean(rate):.3f}" for rate in rates)
        print(f"| {group} | {len(figures)} | {sum(keys)} | {means} |")
    print("\n| Score | Joins | Mean score | Share that is known to hold |\n|---|--:|--:|--:|")
    score, right = np.array(verdicts).T
    starts = (0, POSSIBLE, LIKELY, SURE, 0.95)
    for place, start in enumerate(starts, 1):
        band = np.digitize(score, starts) == place
        print(
            f"| from {start} | {band.sum()} | {score[band].mean():.3f} | {right[band].mean():.3f} |"
        )
    for mistake in mistakes if options.mistakes else ():
        print("{} {}, {}: {}.{} -> {}.{}".format(*mistake))


if __name__ == "__main__":
    main()
