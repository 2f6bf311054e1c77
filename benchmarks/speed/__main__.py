"""Time all six verbs through the interfaces that users call.

python -m benchmarks.speed [--quick] [PART ...]
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from benchmarks.speed import new_rows, shapes, whole_job
from benchmarks.speed.process import in_python, on_command_line, run
from benchmarks.speed.shapes import Shape

VERBS = ("profile", "match", "integrate", "wrangle", "audit", "tailor")
# Each shape, and the same at ten times the rows, columns or tables.
GROWTH = {
    "long": (Shape(1_000_000, 12, 25), Shape(10_000_000, 12, 25)),
    "wide": (Shape(5_000, 100, 4), Shape(5_000, 1_000, 4)),
    "many": (Shape(10_000, 12, 50), Shape(100_000, 12, 500)),
}


class Bench:
    def __init__(self, folder: Path, quick: bool) -> None:
        self._folder, self._quick = folder, quick
        self._written = cache(self._write)

    def _write(self, shape: Shape, verb: str, kind: str) -> Path:
        folder = self._folder / f"{shape.rows}-{shape.columns}-{shape.tables}-{verb}-{kind}"
        return shapes.write(shapes.layout(shape, verb), folder, kind)

    def _sized(self, shape: Shape) -> Shape:
        if not self._quick:
            return shape
        return Shape(max(shape.rows // 100, 2_000), min(shape.columns, 40), min(shape.tables, 10))

    def _sources(self, shape: Shape, verb: str, kind: str = "csv") -> Path:
        return self._written(shape, "tailor" if verb in ("audit", "tailor") else "wrangle", kind)

    def job(self) -> None:
        whole_job.compare(self._folder / "job", 20_000 if self._quick else 1_000_000)

    def new_rows(self) -> None:
        new_rows.compare(self._folder / "new-rows", 100_000 if self._quick else 1_000_000)

    def formats(self) -> None:
        print("| Input | Verb | CSV | Parquet | DuckDB | pandas | Command line, CSV |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for shape in map(self._sized, (Shape(5_000, 12, 5), Shape(200_000, 20, 10))):
            for verb in VERBS:
                options = shapes.arguments(shape, verb)
                kinds = ("csv", "parquet", "duckdb")
                csv, parquet, database = (self._sources(shape, verb, kind) for kind in kinds)
                costs = [
                    *(in_python(verb, each, options) for each in (csv, parquet, database)),
                    in_python(verb, parquet, options, frames=True),
                    on_command_line(verb, csv, options, self._folder / "out"),
                ]
                seconds = " | ".join(f"{cost.seconds:.2f}" for cost in costs)
                print(f"| {shape} | `{verb}` | {seconds} |", flush=True)

    def growth(self, name: str) -> None:
        small, large = map(self._sized, GROWTH[name])
        print(
            f"| {name}: {small} to {large} | s | MB | s | MB | Time grows | Memory grows | Loads |"
        )
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        load = cache(lambda sources: in_python("plain load", sources, {}).seconds)
        for verb in VERBS:
            one, ten = (
                in_python(verb, self._sources(shape, verb), shapes.arguments(shape, verb))
                for shape in (small, large)
            )
            print(
                f"| `{verb}` | {one.seconds:.2f} | {one.megabytes:,.0f} | {ten.seconds:.2f} "
                f"| {ten.megabytes:,.0f} | {ten.seconds / one.seconds:.1f} "
                f"| {ten.megabytes / one.megabytes:.1f} "
                f"| {ten.seconds / load(self._sources(large, verb)):.1f} |",
                flush=True,
            )

    def bounded(self) -> None:
        shape = self._sized(GROWTH["long"][1])
        options = {**shapes.arguments(shape, "wrangle"), "memory-limit": "2GB"}
        sources = self._sources(shape, "wrangle")
        cost = on_command_line("wrangle", sources, options, self._folder / "out")
        print(f"`wrangle` on {shape} with `--memory-limit 2GB`: ", end="")
        print(f"{cost.seconds:.0f} s, {cost.megabytes:,.0f} MB resident.")

    def start(self) -> None:
        commands = [
            [str(Path(sys.executable).with_name("fairsql")), "--help"],
            [sys.executable, "-c", "import duckdb"],
        ]
        ours, theirs = (min(run(command)[0].seconds for _ in range(7)) for command in commands)
        print(f"`fairsql --help`: {ours:.3f} s, {ours / theirs:.2f} times `import duckdb`.")

    def parts(self) -> dict[str, Callable[[], None]]:
        growth = {name: lambda name=name: self.growth(name) for name in GROWTH}
        others = {"bounded": self.bounded, "start": self.start}
        return {
            "job": self.job,
            "new-rows": self.new_rows,
            "formats": self.formats,
            **growth,
            **others,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument(
        "parts", nargs="*", help="job new-rows formats long wide many bounded start"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts = Bench(Path(folder), given.quick).parts()
        for name in given.parts or parts:
            parts[name]()
            print(flush=True)


if __name__ == "__main__":
    main()
