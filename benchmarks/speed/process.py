"""Time one verb in a process of its own, so that its peak memory is its own too."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(command: list[str]) -> tuple[Cost, str]:
    """A command's cost and output."""
    # A child's peak memory starts at its parent's, so a small process stands between.
    relay = [sys.executable, "-S", __file__, "relay", *command]
    finished = subprocess.run(relay, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    *printed, figures = finished.stdout.splitlines()
    return Cost(*json.loads(figures)), "\n".join(printed)


def in_python(verb: str, sources: Path, options: dict, *, frames: bool = False) -> Cost:
    """From the call until the rows and summary are in hand. Imports are not timed.

    For `transform`, the option `plan` is a saved result's folder.
    """
    job = json.dumps([verb, str(sources), options, frames])
    cost, output = run([sys.executable, __file__, "call", job])
    return Cost(float(output), cost.megabytes)


def on_command_line(verb: str, sources: Path, options: dict, out: Path) -> Cost:
    """The whole command, with start-up and saving."""
    options = dict(options)
    places = [options.pop("plan"), str(sources)] if verb == "transform" else [str(sources)]
    flags = [
        f"--{name.replace('_', '-')}={json.dumps(x) if isinstance(x, list | dict) else x}"
        for name, x in options.items()
    ]
    return run([sys.executable, "-m", "fairsql", verb, *places, *flags, "--out", str(out)])[0]


def _call(verb: str, sources: str, options: dict, frames: bool) -> None:
    import duckdb
    import pandas as pd

    import fairsql

    files = sorted(Path(sources).glob("*.*"))
    given = {file.stem: pd.read_parquet(file) for file in files} if frames else sources
    function = getattr(fairsql, verb, None)
    if verb == "transform":
        function = fairsql.load_plan(options.pop("plan")).transform
    start = time.perf_counter()
    if function is None:
        with duckdb.connect() as connection:
            for file in files:
                connection.read_csv(file).create(file.stem)
    else:
        result = function(given, **options)
        result.to_dict()
        if hasattr(result, "to_arrow"):
            result.to_arrow()
    print(time.perf_counter() - start)


def _relay(command: list[str]) -> None:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    print(json.dumps([time.perf_counter() - start, usage.ru_maxrss / 1024]))
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    del sys.path[0]  # This folder, whose modules must not hide others.
    _relay(sys.argv[2:]) if sys.argv[1] == "relay" else _call(*json.loads(sys.argv[2]))
