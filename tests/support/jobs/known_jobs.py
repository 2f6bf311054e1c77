"""Jobs whose rows are known from SQL over the true keys."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tests.support import disturbances
from tests.support.data import data_folder
from tests.support.databases import SCHEMAS, Database, Link


@dataclass(frozen=True, eq=False)
class KnownJob:
    """`references` are queries of which each gives right rows. `tables` is all by default."""

    name: str
    target: Mapping[str, str | None]
    references: tuple[str, ...]
    tables: tuple[str, ...] = ()
    options: Mapping[str, object] = field(default_factory=dict)


def written_jobs(schema: str) -> list[KnownJob]:
    jobs = json.loads((data_folder() / "schemas" / schema / "jobs.json").read_text())
    return [
        KnownJob(j["name"], j["target"], (j["sql"],), (*j.get("tables", ()),), j.get("options", {}))
        for j in jobs
    ]


def generated_jobs(database: Database) -> Iterator[KnownJob]:
    """For each true key, a lookup from the child's rows and an aggregate for the parent's.

    A key is passed over where it has no one answer: a table is empty, or the parent repeats it.
    """
    for link in database.links:
        child, parent = database.tables[link.table], database.tables[link.ref_table]
        if child.num_rows and parent.num_rows and _is_unique(parent, link.ref_columns):
            yield from _jobs_of(database, link)


def _jobs_of(database: Database, link: Link) -> Iterator[KnownJob]:
    own, theirs = _described(database, link.table), _described(database, link.ref_table)
    name = f"{link.table}({', '.join(link.columns)}) -> {link.ref_table}"
    child, parent = f"{_quoted(link.table)} AS c", f"{_quoted(link.ref_table)} AS p"
    value, looked_up = f"c.{_quoted(own)}", f"p.{_quoted(theirs)}"
    on = " AND ".join(
        f"{_as_key(f'c.{_quoted(a)}')} = {_as_key(f'p.{_quoted(b)}')}"
        for a, b in zip(link.columns, link.ref_columns, strict=True)
    )
    # Where a table is referred to in several roles, a user would name the attribute for the role.
    ends = [(each.table, each.ref_table) for each in database.links]
    has_roles = link.table == link.ref_table or ends.count((link.table, link.ref_table)) > 1
    role = f"{link.columns[0]} " if has_roles else ""

    first = _attribute(database, link.table, own, "first")
    second = _attribute(database, link.ref_table, theirs, f"{role}second", plain=not role)
    # Tables with one row each for a key may be merged, which keeps the rows of both.
    merges = link.table != link.ref_table and _is_unique(database.tables[link.table], link.columns)
    sides = ["LEFT", "FULL"] if merges else ["LEFT"]
    queries = (f"SELECT {value}, {looked_up} FROM {child} {s} JOIN {parent} ON {on}" for s in sides)
    yield KnownJob(f"look up {name}", first | second, tuple(queries))

    function = "sum" if pa.types.is_integer(database.tables[link.table][own].type) else "count"
    column = _quoted(own) if own in first else first["first"]
    target = _attribute(database, link.ref_table, theirs, "second")
    query = (
        f"SELECT {looked_up}, (SELECT {function}({value}) FROM {child} WHERE {on}) FROM {parent}"
    )
    yield KnownJob(
        f"aggregate {name}", target | {f"{role}figure": f"{function}({column})"}, (query,)
    )


def _as_key(column: str) -> str:
    """As SQLite compares a key that is a number in one table and text in the other."""
    return f"regexp_replace(trim(CAST({column} AS VARCHAR)), '[.]0$', '')"


def _described(database: Database, table: str) -> str:
    """The column that best tells the table's rows apart, and is no key if that can be had."""
    keys = {*database.primary_keys.get(table, ())}
    keys |= {column for link in database.links if link.table == table for column in link.columns}
    keys |= {c for link in database.links if link.ref_table == table for c in link.ref_columns}
    data = database.tables[table]
    values = {name: len(data[name].drop_null().unique()) for name in data.column_names}
    return max(values, key=lambda name: (values[name] > 0, name not in keys, values[name]))


def _attribute(database: Database, table: str, column: str, alias: str, plain=True) -> dict:
    """By its bare name, unless another table has that name or holds the column as its key."""
    plain = plain and not any(k.table == table and column in k.columns for k in database.links)
    names = [name.lower() for each in database.tables.values() for name in each.column_names]
    if plain and names.count(column.lower()) == 1:
        return {column: None}
    return {alias: f"{_quoted(table)}.{_quoted(column)}"}


def _is_unique(table: pa.Table, columns) -> bool:
    filled = table.select(list(columns)).drop_null()
    return filled.group_by(list(columns)).aggregate([]).num_rows == filled.num_rows


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


DISTURBANCES = {
    "row numbers": disturbances.with_row_numbers,
    "an unrelated table": disturbances.with_unrelated_table,
    "shuffled": disturbances.shuffled,
    "sampled": disturbances.sampled,
    "tables renamed": disturbances.with_opaque_table_names,
    "all renamed": disturbances.with_opaque_names,
}


def jobs_of(database: Database) -> list[KnownJob]:
    is_written = database.name in SCHEMAS
    return written_jobs(database.name) if is_written else list(generated_jobs(database))


def disturbed(database: Database, how: str, seed: int) -> tuple[Database, list[KnownJob]]:
    """The changed database and its jobs.

    Those are generated anew under new names, and for a sample, in which a written job's inner joins
    would drop rows.
    """
    changed = DISTURBANCES[how](database, np.random.default_rng([seed, *database.name.encode()]))
    is_anew = "renamed" in how or how == "sampled"
    return changed, list(generated_jobs(changed)) if is_anew else jobs_of(database)
