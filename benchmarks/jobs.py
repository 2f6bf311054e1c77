"""Whole jobs with no hints, on databases that were left out when the weights were fitted."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from fitting.joins import left_out_models, using
from tests.support.databases import (
    SCHEMAS,
    Database,
    Unavailable,
    database,
    in_german,
    set_aside,
    spider_names,
)
from tests.support.jobs.job_outcomes import Outcome, outcome
from tests.support.jobs.known_jobs import DISTURBANCES, KnownJob, disturbed, jobs_of

COLUMNS = ("Right", "Stopped, and the advice works", "Stopped, and it does not", "Silently wrong")


def column(found: Outcome) -> str:
    if found.verdict == "stopped":
        return COLUMNS[1] if found.advice else COLUMNS[2]
    return COLUMNS[0] if found.verdict == "right" else COLUMNS[3]


def trials(name: str, seed: int | None) -> Iterator[tuple[str, Database, list[KnownJob]]]:
    """Without a seed, the database is left as it is."""
    original = database(name)
    if seed is None:
        group = "Spider, the third set aside" if name in set_aside() else "Spider, the rest"
        yield name if name in SCHEMAS else group, original, jobs_of(original)
        return
    for how in DISTURBANCES:
        yield how, *disturbed(original, how, seed)
    if name not in SCHEMAS:
        german = in_german(original)
        yield "in German", german, jobs_of(german)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", help="run only these")
    parser.add_argument(
        "--disturbed", nargs="?", const=0, type=int, metavar="SEED", help="disturb the databases"
    )
    parser.add_argument("--cache", type=Path, help="a folder in which the fit keeps its counts")
    parser.add_argument("--mistakes", action="store_true", help="list the jobs that are not right")
    options = parser.parse_args()
    models, counts = left_out_models(options.cache), defaultdict(Counter)
    for name in options.databases or [*SCHEMAS, *spider_names()]:
        try:
            found = list(trials(name, options.disturbed))
        except Unavailable as reason:
            print(f"Skipped {name}. {reason}")
            continue
        for group, tables, jobs in found:
            for job in jobs:
                with using(models[name]):
                    result = outcome(tables, job)
                counts[group][column(result)] += 1
                if options.mistakes and result.verdict != "right" and name not in set_aside():
                    print(f"{column(result)}: {group}, {name}, {job.name}. {result.detail}")
    counts["All"] = sum(counts.values(), Counter())
    print(f"| Jobs of | Number | {' | '.join(COLUMNS)} |\n|---|--:|--:|--:|--:|--:|")
    for group, count in counts.items():
        right = f"{count[COLUMNS[0]]} ({count[COLUMNS[0]] / max(count.total(), 1):.1%})"
        figures = " | ".join([right, *(str(count[each]) for each in COLUMNS[1:])])
        print(f"| {group} | {count.total()} | {figures} |")


if __name__ == "__main__":
    main()
