"""The keys, columns and tables that made-up sets of files are drawn from."""

from itertools import permutations

import numpy as np
import pyarrow as pa

from tests.support.databases import Database, Link

Random = np.random.Generator
Columns = dict[str, np.ndarray]

MADE_UP = "made up"
PLACES = np.array(["Aarhus", "Bergen", "Cork", "Delft", "Evora", "Fano", "Gent", "Hamm", "Izmir"])
TRAITS = {
    "sex": lambda r, n: r.choice(["f", "m"], n),
    "age": lambda r, n: r.integers(18, 90, n),
    "town": lambda r, n: r.choice(PLACES, n),
    "salary": lambda r, n: r.integers(9_000, 99_000, n),
    "height": lambda r, n: r.normal(170, 9, n).round(1),
    "children": lambda r, n: r.poisson(1.2, n),
    "grade": lambda r, n: r.choice([*"ABCDE"], n),
    "passed": lambda r, n: r.integers(0, 2, n),
    "score": lambda r, n: r.integers(0, 100, n),
    "area_code": lambda r, n: r.integers(200, 240, n),
    "hours": lambda r, n: r.integers(0, 60, n).astype(float),
    "surname": lambda r, n: np.array(["".join(r.choice([*"aeklmnors"], 5)) for _ in range(n)]),
}
KEY_NAMES = ("id", "id", "person_id", "case_no", "respondent", "PID", "nummer", "kunde", "serial")


def one_of(random: Random, options):
    return options[random.integers(len(options))]


def some_size(random: Random) -> int:
    return one_of(random, (4, 7, 12, 30, 60, 150, 400))


def trait_names(random: Random, most: int = 4) -> list[str]:
    return [str(name) for name in random.permutation(list(TRAITS))[: random.integers(1, most + 1)]]


def traits(random: Random, names, rows: int) -> Columns:
    return {name: TRAITS[name](random, rows) for name in names}


def key_values(random: Random, rows: int, style: int | None = None) -> np.ndarray:
    drawn, count = np.sort(random.permutation(50 * rows)[:rows]), np.arange(rows)
    styles = [
        count + 1,
        count,
        count + 52_001,
        drawn + 3000,
        np.char.add("K", (count + 1000).astype(str)),
    ]
    return styles[one_of(random, (0, 0, 1, 2, 3, 4)) if style is None else style]


def some_titles(random: Random, rows: int) -> np.ndarray:
    return np.array([f"{a} {b}" for a, b in TRAITS["surname"](random, 2 * rows).reshape(-1, 2)])


def table_of(columns: Columns, rows=slice(None)) -> pa.Table:
    return pa.table({name: values[rows] for name, values in columns.items()})


def all_merged(tables: dict[str, pa.Table], keys: dict[str, tuple[str, ...]]) -> Database:
    links = (Link(a, keys[a], b, keys[b]) for a, b in permutations(keys, 2))
    return Database(MADE_UP, tables, tuple(links), keys)
