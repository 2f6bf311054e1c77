"""Time each verb and feature, in Python and on the command line, at one and ten times the size.

python -m benchmarks.sweep [--quick] [--job NAME] [lender] [survey] [recruiter]
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.process import Cost, in_python, on_command_line, run
from benchmarks.sweep.businesses import BUSINESSES, Business
from benchmarks.sweep.jobs import Job, jobs


class Costs(NamedTuple):
    """The two commands include start-up and saving."""

    python: Cost
    command: float
    plain: float
    plain_command: float


def measure(job: Job, out: Path) -> Costs:
    python = in_python(job.verb, job.sources, job.options)
    command = on_command_line(job.verb, job.sources, job.options, out)
    places = [str(job.sources), str(out.with_suffix(".parquet"))]
    plain, seconds = run([sys.executable, "-m", "benchmarks.sweep.plain_sql", *places, *job.plain])
    return Costs(python, command.seconds, float(seconds), plain.seconds)


def sweep(business: Business, people: int, folder: Path, chosen: list[str]) -> None:
    sizes = {size: folder / f"{business.name}-{size}" for size in (people, 10 * people)}
    for size, place in sizes.items():
        business.write(size, place)
    print(f"| {business.name}: {people:,} to {10 * people:,} people | Python, s | Grows ", end="")
    print("| Memory grows | To plain SQL | Command, s | Grows | To plain SQL |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in chosen or jobs(business, people, folder):
        one, ten = (
            measure(jobs(business, size, place)[name], place / name)
            for size, place in sizes.items()
        )
        print(
            f"| {name} | {ten.python.seconds:.2f} | {ten.python.seconds / one.python.seconds:.1f} "
            f"| {ten.python.megabytes / one.python.megabytes:.1f} "
            f"| {ten.python.seconds / ten.plain:.1f} | {ten.command:.2f} "
            f"| {ten.command / one.command:.1f} | {ten.command / ten.plain_command:.1f} |",
            flush=True,
        )
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="A tenth of the sizes.")
    parser.add_argument("--job", action="append", help="transform needs wrangle before it.")
    parser.add_argument("names", nargs="*")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for business in (BUSINESSES[name] for name in given.names or BUSINESSES):
            sweep(business, business.people // (10 if given.quick else 1), Path(folder), given.job)


if __name__ == "__main__":
    main()
