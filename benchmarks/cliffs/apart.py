"""Run one function in a process of its own, and compare what two such runs cost."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.speed.process import run


@dataclass(frozen=True)
class Spent:
    seconds: float
    cpu_seconds: float
    megabytes: float
    answer: Any


def apart(
    function: Callable[..., object], *arguments: object, imports: Sequence[str] = ()
) -> Spent:
    """Arguments and answer travel as JSON, paths as text. The `imports` are not timed."""
    job = [function.__module__, function.__name__, arguments, imports]
    cost, output = run([sys.executable, "-m", __spec__.name, json.dumps(job, default=Path.__str__)])
    seconds, cpu_seconds, answer = json.loads(output.splitlines()[-1])
    return Spent(seconds, cpu_seconds, cost.megabytes, answer)


def row(job: str, ours: Spent, baseline: str, theirs: Spent) -> str:
    return (
        f"| {job} | {baseline} | {ours.seconds:.2f} | {theirs.seconds:.2f} "
        f"| {ours.seconds / theirs.seconds:.2f} | {ours.cpu_seconds / theirs.cpu_seconds:.2f} "
        f"| {ours.megabytes:,.0f} | {theirs.megabytes:,.0f} "
        f"| {ours.megabytes / theirs.megabytes:.2f} |"
    )


def _call(module: str, name: str, arguments: list[object], imports: list[str]) -> None:
    function = getattr(import_module(module), name)
    for each in imports:
        import_module(each)
    wall, cpu = time.perf_counter(), time.process_time()
    answer = function(*arguments)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, answer]))


if __name__ == "__main__":
    _call(*json.loads(sys.argv[1]))
