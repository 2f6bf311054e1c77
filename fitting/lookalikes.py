"""Made-up tables with keys in common, whose relation is easily taken for another."""

import numpy as np

from fitting.drawn_columns import (
    KEY_NAMES,
    MADE_UP,
    TRAITS,
    Random,
    all_merged,
    key_values,
    one_of,
    some_size,
    table_of,
    trait_names,
    traits,
)
from tests.support.databases import Database, Link

_SUBJECTS = ("patient", "client", "firm", "kunde")


def _parent(random: Random, rows: int) -> tuple[str, str, np.ndarray]:
    """A table's name, its key's name and its keys."""
    subject = one_of(random, _SUBJECTS)
    key = one_of(random, ("{}_id", "{}_id", "{}_id", "{}_no", "{:.4}id", "pid")).format(subject)
    return (
        one_of(random, (f"{subject}s", f"{subject}s", "register", "t1")),
        key,
        key_values(random, rows),
    )


def short_children(random: Random) -> Database:
    """A few events or pairings that name no parent twice, or else more columns of the parent."""
    rows = one_of(random, (6, 10, 20, 60, 300))
    name, key, keys = _parent(random, rows)
    order = list(map(str, random.permutation(list(TRAITS))))
    parent = {key: keys} | traits(random, order[:3], rows)
    size = min(max(int(random.uniform(0.7, 2.2) * rows**0.5), 3), rows)
    is_child, other = random.random() < 0.5, one_of(random, ("t2", "records", f"{name}_data"))
    size = size if is_child or rows > 20 else one_of(random, (size, rows * 4 // 5, rows - 1, rows))
    child = {key: random.permutation(keys)[:size]} | traits(
        random, order[3 : random.integers(4, 7)], size
    )
    tables, links, own = {}, [Link(other, (key,), name, (key,))], (key,)
    if random.random() < (0.7 if is_child else 0.4):
        child["day"] = np.datetime64("2020-01-01") + random.integers(0, 900, size)
    if random.random() < (0.6 if is_child else 0.15):
        child["unit_id"] = random.integers(1, 5, size)
        if random.random() < 0.7:
            tables["units"] = table_of({"unit_id": np.arange(1, 6), "floor": np.arange(5) % 2})
            links.append(Link(other, ("unit_id",), "units", ("unit_id",)))
    if is_child:
        own = (key, "day" if "day" in child else order[3])
        if random.random() < 0.6 or child.keys().isdisjoint(("day", "unit_id")):
            own = (one_of(random, ("id", "ticket_id", "ref_no", "beleg_nr")),)
            child = {own[0]: key_values(random, size)} | child
    kept = random.permutation(rows)[: max(int(rows * one_of(random, (1, 1, 1, 0.8))), 4)]
    tables |= {name: table_of(parent, np.sort(kept)), other: table_of(child)}
    return Database(MADE_UP, tables, tuple(links), {name: (key,), other: own})


def waves(random: Random) -> Database:
    """People, and like files about some of them: one for each year, or for each kind of account."""
    rows = one_of(random, (7, 15, 40, 200))
    name, key, keys = _parent(random, rows)
    people = {key: keys} | traits(random, ["surname", "sex", "age"][random.integers(2) :], rows)
    tables, yearly = {name: table_of(people)}, random.random() < 0.6
    measures = one_of(random, (["salary"], ["salary", "hours"], ["score", "grade"]))
    stamp = one_of(random, ("year", "jahr", None)) if yearly else None
    for number, kind in enumerate(("basic", "extra", "other")[: random.integers(2, 4)]):
        columns = {key: keys} | ({stamp: np.full(rows, 2019 + number)} if stamp else {})
        some = random.permutation(rows)[: int(rows * one_of(random, (1, 0.9, 0.7)))]
        some = np.arange(len(some)) if random.random() < 0.3 else np.sort(some)
        own = f"figures_{2019 + number}" if yearly else kind
        tables[own] = table_of(columns | traits(random, measures, rows), some)
    links = tuple(Link(table, (key,), name, (key,)) for table in tables if table != name)
    return Database(MADE_UP, tables, links, dict.fromkeys(tables, (key,)))


def like_tables(random: Random) -> Database:
    """Two sites or years that lay out and number their rows alike, or two exports of one table."""
    rows, key, is_copy = some_size(random), one_of(random, KEY_NAMES), random.random() < 0.35
    layouts = {
        "arm": lambda n: np.arange(n) % 3,
        "group": lambda n: np.where(np.arange(n) < n // 2, "control", "treated"),
        "day": lambda n: np.datetime64("2021-03-01") + np.arange(n),
        "label": lambda n: np.char.add("S", np.arange(1, n + 1).astype(str)),
    }
    laid_out = random.permutation(list(layouts))[: one_of(random, (0, 0, 1, 2, 3))]
    names = one_of(random, (("north", "south"), ("cases_2020", "cases_2021"), ("t1", "t2")))
    stamp, own = one_of(random, (None, None, "site", "origin")), trait_names(random, 4)
    drawn, tables = traits(random, own, 2 * rows), {}
    for name in names:
        size = one_of(random, (rows, rows, int(rows * random.uniform(0.6, 1.4)) + 1))
        changed = own[2:3] if is_copy and random.random() < 0.3 else []
        columns = {key: np.arange(1, size + 1)} | {str(c): layouts[c](size) for c in laid_out}
        columns |= {c: drawn[c][:size] for c in own} | traits(
            random, changed if is_copy else own, size
        )
        if stamp and (not is_copy or random.random() < 0.3):
            columns[stamp] = np.full(size, name)
        if random.random() < 0.3:
            columns[f"{name}_mark"] = random.integers(1, 4, size)
        tables[name] = table_of(columns)
    keys = dict.fromkeys(tables, (key,))
    return all_merged(tables, keys) if is_copy else Database(MADE_UP, tables, (), keys)


def calendars(random: Random) -> Database:
    """Figures for each day, week or month in several files, or events that look one up."""
    rows, key = one_of(random, (12, 40, 200)), one_of(random, ("date", "day", "datum"))
    days = np.datetime64("2022-01-03") + np.arange(rows) * one_of(random, (1, 1, 7, 30))
    tables = {
        name: table_of({key: days} | traits(random, [trait], rows), slice(random.integers(3), None))
        for name, trait in (("weather", "score"), ("takings", "hours"))
    }
    if random.random() < 0.5:
        return all_merged(tables, dict.fromkeys(tables, (key,)))
    tables["takings"] = tables["takings"].take(random.integers(rows - 2, size=3 * rows))
    link = Link("takings", (key,), "weather", (key,))
    return Database(MADE_UP, tables, (link,), {"weather": (key,), "takings": ()})


def facts(random: Random) -> Database:
    """Facts about people and units by year, which refer to those and not to each other."""
    person, unit = one_of(random, _SUBJECTS), one_of(random, ("ward", "store", "branch"))
    year, size = one_of(random, ("year", "year_id", "period")), one_of(random, (40, 150))
    who, where, units = f"{person}_id", f"{unit}_id", np.char.add("U", np.arange(9).astype(str))
    years, places = np.indices((8, len(units))).reshape(2, -1)
    keys = key_values(random, size)
    homes = {year: years + 2001, where: units[places]}
    tables = {
        f"{person}s": table_of({who: keys} | traits(random, ["sex", "age"], size)),
        f"{unit}s": table_of(homes | traits(random, ["town"], len(years))),
    }
    people, cells = np.divmod(random.permutation(size * len(years))[: 4 * size], len(years))
    every = {who: keys[people]} | {name: values[cells] for name, values in homes.items()}
    links = []
    for name in ("hours", "score", "salary", "grade", "height")[: random.integers(3, 6)]:
        some = np.arange(int(len(people) * one_of(random, (1, 0.6, 0.2))))
        rows = random.choice(some, 2 * len(some)) if links else np.arange(len(people))
        tables[f"{name}_log"] = table_of(every | traits(random, [name], len(people)), rows)
        links.append(Link(f"{name}_log", (who,), f"{person}s", (who,)))
        links.append(Link(f"{name}_log", (year, where), f"{unit}s", (year, where)))
    moves = {year: random.integers(2001, 2009, 14)}
    for role in (f"from_{where}", f"{where}_to"):
        moves[role] = random.choice(units, 14)
        links.append(Link("moves", (year, role), f"{unit}s", (year, where)))
    own = {f"{person}s": (who,), f"{unit}s": (year, where), "hours_log": (who, year, where)}
    return Database(MADE_UP, tables | {"moves": table_of(moves)}, tuple(links), own)


def lookalike(seed: int) -> Database:
    return KINDS[seed % len(KINDS)](np.random.default_rng([1, seed]))


KINDS = (
    *(short_children, like_tables, short_children, calendars, waves),
    *(short_children, like_tables, short_children, like_tables, waves),
    *(short_children, like_tables, facts, like_tables, waves),
)
