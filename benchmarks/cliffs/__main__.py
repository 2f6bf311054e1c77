"""Ordinary jobs that lie beside the timed paths, each against a baseline in the same run.

python -m benchmarks.cliffs [--quick] [NAME ...]
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

# Each is a module here, whose `measure(folder, quick)` yields its rows.
NAMES = (
    "real_sums",
    "postcodes",
    "many_proxies",
    "long_notes",
    "like_files",
    "scattered_nulls",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it runs")
    parser.add_argument("names", nargs="*", help=" ".join(NAMES))
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"No job is named {min(unknown)}. Choose from {', '.join(NAMES)}.")
    print("| Job | Baseline | s | Baseline, s | Time | CPU time | MB | Baseline, MB | Memory |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in given.names or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            for row in import_module(f"{__package__}.{name}").measure(Path(folder), given.quick):
                print(row, flush=True)


if __name__ == "__main__":
    main()
