"""Changes to a database that leave its true joins as they are. Each takes a numpy generator."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tests.support.databases import Database, renamed

ROW_NUMBER_NAMES = ("row_id", "rownum", "index", "idx", "rn", "line_no", "record_id", "zeile", "n")


def _each_table(old: Database, change: Callable[[pa.Table], pa.Table]) -> Database:
    return replace(old, tables={name: change(table) for name, table in old.tables.items()})


def _taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Arrow cannot pick from a column of string views."""
    fields = (f.with_type(pa.string()) if f.type == pa.string_view() else f for f in table.schema)
    return table.cast(pa.schema(fields)).take(rows)


def with_row_numbers(old: Database, random: np.random.Generator) -> Database:
    """Every table counts its own rows, in a column of one name."""
    taken = {column.lower() for table in old.tables.values() for column in table.column_names}
    name = str(random.choice([name for name in ROW_NUMBER_NAMES if name not in taken]))
    start, first = random.integers(2), random.random() < 0.7

    def numbered(table: pa.Table) -> pa.Table:
        numbers = pa.array(start + random.permutation(table.num_rows))
        return table.add_column(0 if first else table.num_columns, name, numbers)

    return _each_table(old, numbered)


def with_unrelated_table(old: Database, random: np.random.Generator) -> Database:
    """One more table, whose key counts from 1 as far as one of the others has rows."""
    kind = str(random.choice(["comet", "fossil", "glacier", "recipe", "typeface"]))
    rows = max(int(random.choice([table.num_rows for table in old.tables.values()])), 3)
    key = str(random.choice(["id", f"{kind}_id", f"{kind}_no"]))
    columns = {
        key: np.arange(1, rows + 1),
        f"{kind}_label": [f"{kind} {n}" for n in random.permutation(rows)],
        f"{kind}_grade": random.integers(1, 6, rows),
    }
    return replace(
        old,
        tables={**old.tables, f"{kind}s": pa.table(columns)},
        primary_keys={**old.primary_keys, f"{kind}s": (key,)},
    )


def shuffled(old: Database, random: np.random.Generator) -> Database:
    """The tables and their rows in another order."""
    mixed = _each_table(old, lambda table: _taken(table, random.permutation(table.num_rows)))
    return replace(old, tables={str(n): mixed.tables[n] for n in random.permutation([*old.tables])})


def sampled(old: Database, random: np.random.Generator, share: float = 0.7) -> Database:
    """Some of each table's rows, so that keys have gaps and some references find no row."""

    def some(table: pa.Table) -> pa.Table:
        rows = random.permutation(table.num_rows)[: max(round(share * table.num_rows), 3)]
        return _taken(table, np.sort(rows))

    return _each_table(old, some)


def with_opaque_table_names(old: Database, random: np.random.Generator) -> Database:
    names = dict(zip(old.tables, random.permutation(len(old.tables)), strict=True))
    return renamed(old, lambda table: f"t{names[table]:02}", lambda _, column: column)


def with_opaque_names(old: Database, random: np.random.Generator) -> Database:
    """Names that mean nothing. Columns that had one name still have."""
    names = sorted({c.lower() for table in old.tables.values() for c in table.column_names})
    letters = {name: "".join(random.choice([*"bcfghjklmpqrtvwxz"], 7)) for name in names}
    hidden = renamed(old, lambda table: table, lambda _, column: letters[column.lower()])
    return with_opaque_table_names(hidden, random)
