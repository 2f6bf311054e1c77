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
                is_intact = len(each.columns) == 1 or set(each.columns) <= kept
                links += [each._replace(**ends)] if is_intact else []
    return Database(old.name, tables, tuple(links), keys)


def by_period(old: Database, random: Random) -> Database:
    """Some tables are kept anew for each year or company, which becomes a part of their keys."""
    part = str(random.choice(["year", "season", "year_id", "company_id", "mandant", "tenant"]))
    single = [link for link in old.links if len(link.columns) == 1]
    if not single or any(part in map(str.lower, t.column_names) for t in old.tables.values()):
        return old
    kept = [single[random.integers(len(single))].ref_table]
    for name in kept:
        kept += sorted({link.table for link in old.links if link.ref_table == name} - set(kept))
    periods = np.arange(random.integers(2, 12)) + (2001 if part[0] in "ys" else 1)
    tables, keys = dict(old.tables), dict(old.primary_keys)
    for name in sorted(kept):
        table, copies = old.tables[name], []
        # The first is whole in most years, and the others may be short, or cover a few years.
        share = 1 if name == kept[0] else random.choice([1, 0.8, 0.3])
        for period in periods[: None if name == kept[0] else random.choice([2, 99, 99])]:
            rows = table.take(random.permutation(len(table))[: max(int(share * len(table)), 1)])
            copies.append(rows.add_column(0, part, pa.array(np.full(len(rows), period))))
        tables[name] = pa.concat_tables(copies)
        keys |= {name: (part, *keys[name])} if name in keys else {}
    links = (
        Link(link.table, (part, *link.columns), link.ref_table, (part, *link.ref_columns))
        if link.ref_table in kept
        else link
        for link in old.links
    )
    return Database(old.name, tables, tuple(links), keys)


def with_subtype(old: Database, random: Random) -> Database:
    """Some of a table's entities have a table of their own, and their key is named after that."""
    if not (keyed := [(t, k) for t, k in _own_keys(old).items() if len(old.tables[t]) > 5]):
        return old
    name, key = keyed[random.integers(len(keyed))]
    kind, table = str(random.choice(["premium", "veteran", "alumnus"])), old.tables[name]
    rows = random.permutation(len(table))[: int(len(table) * random.uniform(0.5, 0.9))]
    columns = {f"{kind}_id": table[key].take(rows), "bonus": random.integers(1, 9, len(rows)) / 4}
    links = *old.links, Link(kind, (f"{kind}_id",), name, (key,))
    keys = {**old.primary_keys, kind: (f"{kind}_id",)}
    return Database(old.name, {**old.tables, kind: pa.table(columns)}, links, keys)


def with_roles(old: Database, random: Random) -> Database:
    """A table refers to its parent again, in roles that some of the parent's rows have."""
    new = with_other_keys(old, random)
    link = new.links[random.integers(len(new.links))]
    child, parent = new.tables[link.table], new.tables[link.ref_table]
    if len(link.columns) > 1 or len(parent) < 6 or link.table == link.ref_table:
        return new
    links = list(new.links)
    for role in map(
        str, random.permutation(["witness", "deputy_id", "first_pick", "judge_id"])[:2]
    ):
        drawn = random.integers(len(parent) // random.choice([1, 1, 3]), size=len(child))
        child = child.append_column(role, parent[link.ref_columns[0]].take(drawn))
        links.append(link._replace(columns=(role,)))
    return replace(new, tables={**new.tables, link.table: child}, links=tuple(links))


def with_role_names(old: Database, random: Random) -> Database:
    """Some foreign keys are named for a role that says nothing of their table."""
    roles = ["holder_id", "referrer_id", "handler", "target_id", "sponsor_no", "lead"]
    single = [link for link in old.links if link.columns != old.primary_keys.get(link.table)]
    chosen = [link for link in single if len(link.columns) == 1 and random.random() < 0.4]
    return _renaming(old, {(k.table, k.columns[0]): str(random.choice(roles)) for k in chosen})


def with_deleted_rows(old: Database, random: Random) -> Database:
    """Every table's key is `id`, and has lost some of its count."""
    return disturbances.sampled(with_plain_ids(old, random), random, random.uniform(0.5, 0.9))


def without_parents(old: Database, random: Random) -> Database:
    """Some of the tables that others refer to were not exported, so their keys lead nowhere."""
    parents = {link.ref_table for link in old.links}
    # Without such a parent, tables about the same entities would pass for unrelated ones.
    parents -= {k.ref_table for k in old.links if k.columns == old.primary_keys.get(k.table)}
    count = min(max(len(parents) // 3, 1), len(old.tables) - 2)
    gone = set(random.permutation(sorted(parents))[: max(count, 0)])
    return Database(
        old.name,
        {name: table for name, table in old.tables.items() if name not in gone},
        tuple(link for link in old.links if gone.isdisjoint(link[::2])),
        {name: key for name, key in old.primary_keys.items() if name not in gone},
    )


def partly_sampled_with_row_numbers(old: Database, random: Random) -> Database:
    """One table has lost rows since all were numbered."""
    new, name = disturbances.with_row_numbers(old, random), str(random.choice(list(old.tables)))
    fewer = disturbances.sampled(new, random, 0.5).tables[name]
    return replace(new, tables={**new.tables, name: fewer})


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
    by_period,
    with_subtype,
    partly_sampled_with_row_numbers,
    with_roles,
    disturbances.sampled,
)
# What befalls an export most often. The made-up ones are long enough to show it.
EXPORT_VARIATIONS = without_parents, without_parents, with_role_names, with_deleted_rows
