"""Real tables, cut into parts that stand for two sources of the same attributes."""

import sqlite3
import string
from collections.abc import Iterator, Mapping
from contextlib import closing
from random import Random

import pyarrow as pa
from sqlglot import exp

from fairsql.discovery.matches.value_samples import ValueSample, sample_values
from fairsql.profiling.statistics import ColumnStatistics, catalog_statistics
from fairsql.sources.loading import load
from fairsql.sql import syntax
from tests.support.data import adult, data_folder

# Northwind and Sakila are not among these, since labelled pairs were made from them.
_FOLDERS = (
    "joins/adventureworks/tables", "joins/chinook/tables", "schemas/f1/tables",
    "schemas/synthea/tables", "nhanes", "oulad", "outcomes",
)  # fmt: skip
_MOST_ROWS, _MOST_COLUMNS = 4000, 30
# The two parts that stand against each other, and how often.
PAIRINGS = {
    ("first", "other"): 4,
    ("first", "first"): 2,
    ("first", "overlapping"): 1.5,
    ("first", "noisy"): 1.5,
    ("first", "noisy copy"): 1,
    ("first", "few"): 1,
    ("first", "recoded"): 1.5,
    ("low", "high"): 4,
    ("listed", "high"): 1.5,
}

Columns = Mapping[str, tuple[ColumnStatistics, ValueSample | None]]


def measured(sources) -> dict[str, Columns]:
    catalog = load(sources)
    with closing(catalog.engine):
        statistics = catalog_statistics(catalog)
        every = [figures for table in statistics.values() for figures in table.values()]
        samples = sample_values(catalog.engine, every)
    return {
        table: {column: (figures, samples.get((table, column))) for column, figures in own.items()}
        for table, own in statistics.items()
    }


def cut_tables() -> Iterator[tuple[str, str, dict[str, Columns]]]:
    """The database, name and parts of each table."""
    random = Random(0)
    for database, name, names, rows in _real_tables():
        rows = random.sample(rows, min(len(rows), random.choice([120, 600, 2000])))
        half, by = len(rows) // 2, random.randrange(len(names))
        # Two sources are seldom samples of one population.
        ordered = sorted(rows, key=lambda row: (row[by] is None, row[by]))
        cuts = {
            "first": (rows[:half], None),
            "other": (rows[half:], None),
            "overlapping": (rows[half // 2 :][:half], None),
            "few": (rows[-min(half, 8) :], None),
            "noisy": (rows[half:], _noisy),
            "noisy copy": (rows[:half], _noisy),
            "recoded": (random.choice([rows[:half], rows[half:]]), _recoded),
            "low": (ordered[:half], _kept_elsewhere),
            "high": (ordered[half:][: random.choice([30, half])], _kept_elsewhere),
            "listed": (rows, _listed),
        }
        parts = {}
        for part, (own, change) in cuts.items():
            columns = list(map(list, zip(*own, strict=True)))[:_MOST_COLUMNS]
            columns = [change(values, random) if change else values for values in columns]
            parts[part] = pa.table(columns, names[:_MOST_COLUMNS])
        yield database, name, measured(parts)


def _real_tables() -> Iterator[tuple[str, str, list[str], list[tuple]]]:
    for path in sorted((data_folder() / "spider").glob("*.sqlite")):
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                cursor = database.execute(f'SELECT * FROM "{name}"')
                rows, names = cursor.fetchall(), [each[0] for each in cursor.description]
                types = [set(map(type, each)) - {type(None)} for each in zip(*rows, strict=True)]
                if len(rows) >= 10 and len(names) >= 5 and max(map(len, types)) == 1:
                    yield path.stem, name, names, rows
    for folder in _FOLDERS:
        catalog = load(sorted((data_folder() / folder).glob("*.csv")))
        with closing(catalog.engine):
            for name, table in catalog.tables.items():
                if table.rows >= 20 and len(table.columns) >= 6:
                    rows = catalog.engine.fetch(syntax.select([exp.Star()], name).limit(_MOST_ROWS))
                    yield folder, name, list(table.column_names), list(rows)
    people = adult(("adult.test",)).slice(0, _MOST_ROWS)
    yield "adult", "adult", people.column_names, [tuple(r.values()) for r in people.to_pylist()]


def _noisy(values, random):
    share = random.choice([0.1, 0.3, 0.6])

    def disturbed(value):
        if isinstance(value, str) and value:
            at = random.randrange(len(value))
            letters = string.digits if value[at].isdigit() else string.ascii_lowercase
            return value[:at] + random.choice(letters) + value[at + 1 :]
        is_number = type(value) in (int, float) and abs(value) < 1e15
        return type(value)(value * random.gauss(1, 0.1)) if is_number else value

    return [disturbed(value) if random.random() < share else value for value in values]


def _recoded(values, random):
    """The same facts as another system might write them, or else as they are."""
    distinct = sorted({value for value in values if value is not None})
    forms = {}
    if distinct and isinstance(distinct[0], str) and random.random() < 0.6:
        ways = [
            lambda value: "".join(word[:1] for word in value.split()),
            lambda value: " ".join(value.split()[::-1]),
            lambda value: value[: max(3, len(value) // 2)],
            *[distinct.index] * 3 * (len(distinct) <= 8),
        ]
        forms = dict(zip(distinct, map(random.choice(ways), distinct), strict=True))
    elif distinct and type(distinct[0]) is int and random.random() < 0.25:
        forms = {value: code for code, value in enumerate(distinct, 1)}
    return [forms.get(value, value) for value in values]


def _kept_elsewhere(values, random):
    """With the gaps and habits of a system of its own."""
    missing = random.choice([0, 0, 0, 0, 0, 0, 0, 0.2, 0.7, 1])
    values = [None if random.random() < missing else value for value in values]
    kinds, habit = {type(value) for value in values} - {type(None)}, random.random()
    if kinds <= {int, float} and habit < 0.1:
        return [v if v is None else f"{v}-{v}" if random.random() < 0.3 else str(v) for v in values]
    if kinds <= {int, float} and habit < 0.25:
        factor = random.choice([2, 3, 10])
        return [value and value * factor for value in values]
    return _recoded(values, random) if habit > 0.8 else values


def _listed(values, random):
    """As a data dictionary shows a column: each permitted word once, and no numbers."""
    words = sorted({value for value in values if isinstance(value, str)})
    unused = ["".join(random.choices(string.ascii_lowercase + "  ", k=12)) for _ in range(40)]
    words += [*unused[: random.choice([0, 2, 8, 40])], "unknown", "other"] * bool(words)
    return ((words if len(words) < 100 else []) + [None] * 200)[:200]
