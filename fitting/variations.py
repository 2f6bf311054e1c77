"""Other ways in which a database with known keys might have been designed or exported."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tests.support import disturbances
from tests.support.databases import Database, Link, renamed

Random = np.random.Generator


def _own_keys(old: Database) -> dict[str, str]:
    """Each table's one-column primary key, where that refers to no other table."""
    referring = {(link.table, column) for link in old.links for column in link.columns}
    keys = old.primary_keys.items()
    return {t: key[0] for t, key in keys if len(key) == 1 and (t, key[0]) not in referring}


def _with_column(table: pa.Table, name: str, values) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def _renaming(old: Database, names: dict[tuple[str, str], str]) -> Database:
    """With the columns renamed, but for any whose new name is taken."""
    taken = {(t, c.lower()) for t, table in old.tables.items() for c in table.column_names}
    free = {}
    for (table, column), name in names.items():
        if (table, name.lower()) not in taken:
            taken.add((table, name.lower()))
            free[table, column] = name
    return renamed(old, lambda table: table, lambda t, column: free.get((t, column), column))


def with_plain_ids(old: Database, random: Random) -> Database:
    """Every table's key is `id`, and foreign keys name the table in one of several styles."""
    own, style = _own_keys(old), random.choice(["{}_id", "{}_id", "{}", "id_{}", "{:.4}_no"])
    names = dict.fromkeys(own.items(), "id")
    for link in old.links:
        if link.columns[0].lower() == own.get(link.ref_table, "").lower():
            names[link.table, link.columns[0]] = style.format(link.ref_table.removesuffix("s"))
    new = _renaming(old, names)
    tables, keys = dict(new.tables), dict(new.primary_keys)
    for name, table in new.tables.items():
        is_referred_to = any(link.ref_table == name for link in new.links)
        if not is_referred_to and "id" not in map(str.lower, table.column_names):
            tables[name] = table.add_column(0, "id", pa.array(np.arange(1, table.num_rows + 1)))
            keys[name] = ("id",)
    return replace(new, tables=tables, primary_keys=keys)


def with_other_keys(old: Database, random: Random) -> Database:
    """Keys are codes, or numbers with gaps, and some foreign keys lose their telling names."""
    tables, names = dict(old.tables), {}
    style, pool = random.integers(4), random.permutation(90_000)
    for number, (table, column) in enumerate(_own_keys(old).items()):
        places = [(table, column)]
        for place in places:
            for link in old.links:
                pairs = zip(link.columns, link.ref_columns, strict=True)
                found = ((link.table, own) for own, ref in pairs if (link.ref_table, ref) == place)
                places += [each for each in found if each not in places]
        cells = {place: list(map(str, tables[place[0]][place[1]].to_pylist())) for place in places}
        values = sorted({value for each in cells.values() for value in each} - {"None"})
        drawn = random.permutation(90_000)[: len(values)].tolist()
        fresh = [
            [f"{table[:2].upper()}{n:05}" for n in drawn],
            [10_000 + n for n in drawn],
            [1000 * (number + 1) + n for n in range(len(values))],
            # Counters that were cut from one export have the same gaps.
            pool[: len(values)].tolist(),
        ][style]
        new = dict(zip(values, fresh, strict=True))
        for (t, c), each in cells.items():
            tables[t] = _with_column(tables[t], c, [new.get(value) for value in each])
            if (t, c) != (table, column) and style < 3 and random.random() < 0.5:
                names[t, c] = random.choice(["holder", "origin_ref", "dest", "subject_no", "fk1"])
    return _renaming(replace(old, tables=tables), {k: str(name) for k, name in names.items()})


def _replacing(old: Database, name: str, parts: dict[str, pa.Table]) -> Database:
    def each(table: str, columns: tuple[str, ...]) -> list[str]:
        has = [part for part in parts if set(columns) <= set(parts[part].column_names)]
        return has if table == name else [table]

    links = (
        Link(table, link.columns, ref, link.ref_columns)
        for link in old.links
        for table in each(*link[:2])
        for ref in each(*link[2:])
    )
    keys = {part: key for t, key in old.primary_keys.items() for part in each(t, key)}
    tables = {t: table for t, table in old.tables.items() if t != name} | parts
    return Database(old.name, tables, tuple(links), keys)


def cut_across_rows(old: Database, random: Random) -> Database:
    name = str(random.choice(list(old.tables)))
    table = old.tables[name]
    if table.num_rows < 4:
        return old
    at, pattern = random.integers(2, table.num_rows - 1), random.choice(["{}_{}", "part{1}"])
    halves = table.slice(0, at), table.slice(at)
    return _replacing(old, name, {pattern.format(name, n): t for n, t in enumerate(halves)})


def cut_across_columns(old: Database, random: Random) -> Database:
    """Some of a table's columns move to a table of their own, for most of its rows."""
    if not (keyed := [t for t, key in old.primary_keys.items() if old.tables[t].num_rows > 3]):
        return old
    name = str(random.choice(keyed))
    table, key = old.tables[name], old.primary_keys[name]
    moved = [c for c in table.column_names if c not in key and random.random() < 0.5]
    other = str(random.choice([f"{name}_details", f"{name}_extra", "supplement"]))
    rows = random.permutation(table.num_rows)[: int(random.choice([1, 0.8]) * table.num_rows)]
    parts = {name: table.drop_columns(moved), other: table.select([*key, *moved]).take(rows)}
    new = _replacing(old, name, parts)
    return replace(new, links=(*new.links, Link(other, key, name, key)))


def with_repeated_keys(old: Database, random: Random) -> Database:
    """A table that others refer to has a row twice, perhaps with another value."""
    name = str(random.choice([link.ref_table for link in old.links]))
    table = old.tables[name]
    if table.num_rows < 6:
        return old
    extra = table.slice(0, max(table.num_rows // int(random.choice([5, 50])), 1))
    last = table.column_names[-1]
    if random.random() < 0.5 and last not in old.primary_keys.get(name, (last,)):
        extra = _with_column(extra, last, table[last].slice(1, extra.num_rows).combine_chunks())
    return replace(old, tables={**old.tables, name: pa.concat_tables([table, extra])})


def at_two_sites(old: Database, random: Random) -> Database:
    """A table and its parent twice over, with the same keys for other entities."""
    link = old.links[random.integers(len(old.links))]
    kept = {*link.columns, *link.ref_columns, *old.primary_keys.get(link.table, ())}
    tables, links, keys = {}, [], {}
    for site in ("east", "west"):
        for name in (link.table, link.ref_table):
            table = old.tables[name]
            mixed = {c: table[c].take(random.permutation(len(table))) for c in table.column_names}
            tables[f"{site}_{name}"] = pa.table(
                {c: table[c] if c in kept else mixed[c] for c in mixed}
            )
            keys |= {f"{site}_{t}": key for t, key in old.primary_keys.items() if t == name}
        for each in old.links:
            if {each.table, each.ref_table} <= {link.table, link.ref_table}:
                ends = {"table": f"{site}_{each.table}", "ref_table": f"{site}_{each.ref_table}"}
                links += [each._replace(**ends)] if set(each.columns) <= kept else []
    return Database(old.name, tables, tuple(links), keys)


def sampled_with_row_numbers(old: Database, random: Random) -> Database:
    return disturbances.sampled(disturbances.with_row_numbers(old, random), random, 0.85)


VARIATIONS = (
    disturbances.with_row_numbers,
    with_plain_ids,
    disturbances.with_opaque_table_names,
    with_other_keys,
    disturbances.sampled,
    cut_across_columns,
    disturbances.with_unrelated_table,
    cut_across_rows,
    sampled_with_row_numbers,
    with_repeated_keys,
    disturbances.with_opaque_names,
    at_two_sites,
)
