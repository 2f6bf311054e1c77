"""Made-up sets of files about people, of the kinds that databases with declared keys lack."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fitting.drawn_columns import (
    KEY_NAMES,
    MADE_UP,
    PLACES,
    TRAITS,
    Random,
    all_merged,
    key_values,
    one_of,
    some_size,
    some_titles,
    table_of,
    trait_names,
    traits,
)
from tests.support.databases import Database, Link
from tests.support.scenarios import partition

_ROW_NAMES = ("row_id", "row_id", "n", "#", "index", "rec", "id")


def partitions(random: Random) -> Database:
    """One table cut up at random. In few rows, columns named like keys are unique by luck."""
    rows, key = one_of(random, (2, 3, 4, 6, 9, 14, 40, 300)), one_of(random, _ROW_NAMES)
    columns = traits(random, trait_names(random), rows)
    for name in random.permutation(["id", "unit_id", "post_code", "name"])[: random.integers(4)]:
        values = random.integers(1, one_of(random, (3, 6, 30)), rows)
        columns[str(name)] = np.char.add("n", values.astype(str)) if name == "name" else values
    columns.pop(key, None)
    respelled = {"sex": {"f": "female"}, "grade": {"A": "top", "B": "top"}, "name": {}}
    copies = respelled if random.random() < 0.6 else None
    cuts = int(random.integers(1, 10))
    parts = partition(table_of(columns), cuts, int(random.integers(999)), key=key, copies=copies)
    return all_merged(parts, dict.fromkeys(parts, (key,)))


def modules(random: Random) -> Database:
    """Files about the same people, each with some of them and perhaps a count of its own rows."""
    rows, key = some_size(random), one_of(random, KEY_NAMES)
    style = one_of(random, (0, 0, 1, 2, 3, 3, 4))
    keys, everything = key_values(random, rows, style), traits(random, TRAITS, rows)
    counter = one_of(random, (None,) * 6 + ("row_id", "unnamed_1", "index", "id", "id", "nr"))
    renames, order = style > 1 and random.random() < 0.3, list(random.permutation(list(TRAITS)))
    tables, identifiers, spread = {}, {}, one_of(random, (0, 0, 0, 1, 2))
    for name in ("people", "survey", "tests", "wave2")[: random.integers(2, 5)]:
        own = one_of(random, ("subject", "member_no", "pnr")) if renames and tables else key
        shared = order[:spread]
        columns = {own: keys} | {c: everything[c] for c in [*shared, order.pop(), order.pop()]}
        if tables and spread > 1 and random.random() < 0.4:
            changed = random.random(rows) < one_of(random, (0.2, 0.5, 1))
            columns[shared[0]] = np.where(
                changed, random.permutation(columns[shared[0]]), columns[shared[0]]
            )
        share = one_of(random, (1, 1, 1, 0.9, 0.7, 0.4) if tables else (1, 1, 0.9))
        chosen = random.permutation(rows)[: max(round(share * rows), 2)]
        if random.random() < 0.25:
            chosen = np.arange(len(chosen))
        if len(chosen) > 50 and random.random() < 0.15:
            chosen = np.append(chosen, chosen[0])
            last = list(columns)[-1]
            columns = {
                c: np.append(v, v[1 if c == last else chosen[0]]) for c, v in columns.items()
            }
            chosen[-1] = len(keys)
        tables[name], identifiers[name] = table_of(columns, chosen), (own,)
        if counter and key not in (counter, "id"):
            count = np.arange(len(chosen)) + (counter != "unnamed_1")
            tables[name] = tables[name].add_column(0, counter, pa.array(count))
    new = all_merged(tables, identifiers)
    if random.random() < 0.6:
        return new
    events = {key: random.choice(keys, 3 * rows), "amount": random.integers(1, 50, 3 * rows)}
    links = (*new.links, Link("events", (key,), "people", (key,)))
    return Database(
        new.name, tables | {"events": table_of(events)}, links, identifiers | {"events": ()}
    )


def overlapping_cohorts(random: Random) -> Database:
    """Two files with few people in common."""
    rows, key, names = (
        one_of(random, (60, 200, 600)),
        one_of(random, KEY_NAMES[2:]),
        trait_names(random, 6),
    )
    columns = {key: key_values(random, rows, one_of(random, (2, 3, 4, 4)))} | traits(
        random, names, rows
    )
    early, late = (
        table_of(columns, slice(rows // 2 + one_of(random, (2, 5, 20)))),
        table_of(columns, slice(rows // 2, None)),
    )
    if random.random() < 0.6:
        early, late = early.select([key, *names[::2]]), late.select([key, *names[1::2]])
    return all_merged({"early": early, "late": late}, {"early": (key,), "late": (key,)})


def named_things(random: Random) -> Database:
    """Yearly lists of things known by their names, which are not always spelled alike."""
    rows, key = one_of(random, (30, 90)), one_of(random, ("club", "firm_name", "titel"))
    titles, facts = some_titles(random, rows), traits(random, trait_names(random, 2), rows)
    tables, keys = {}, {}
    for year in range(random.integers(2, 7)):
        own = key if random.random() < 0.7 else one_of(random, ("entrant", f"registered_{key}"))
        spelled = np.where(
            random.random(rows) < one_of(random, (0, 0.1, 0.4)), some_titles(random, rows), titles
        )
        changing = traits(random, one_of(random, (["hours"], ["hours"], [])), rows)
        columns = (
            {own: spelled}
            | one_of(random, (facts, {}))
            | {f"mark_{year}": random.integers(1, 5, rows)}
        )
        if own == key and random.random() < 0.5:
            numbers = random.permutation(9 * rows)[:rows] + 2000
            columns = {one_of(random, ("reg_no", "entry_number", "list_code")): numbers} | columns
        some = random.permutation(rows)[: int(rows * one_of(random, (1, 0.9, 0.4)))]
        tables[f"list_{'abcdef'[year]}"], keys[f"list_{'abcdef'[year]}"] = (
            table_of(columns | changing, some),
            (own,),
        )
    return all_merged(tables, keys)


def sites(random: Random) -> Database:
    """Places that each number their own people, or do not number them, with files of their own."""
    key, names, rows = (
        one_of(random, (*KEY_NAMES, None, None, None)),
        trait_names(random, 5),
        some_size(random),
    )
    style, even, named = (
        one_of(random, (0, 0, 0, 1, 4)),
        random.random() < 0.4,
        random.random() < 0.5,
    )
    more = one_of(random, (None, "labs", "labs", "events")) if key else None
    tables, links, keys = {}, [], {}
    for number, place in enumerate(PLACES[: one_of(random, (2, 2, 3))]):
        size = rows if even else int(rows * random.uniform(0.6, 1.4)) + 1
        people, other = (
            (f"{place}_people", f"{place}_{more}") if named else ("abc"[number], "xyz"[number])
        )
        own = {key: key_values(random, size, style)} if key else {}
        kept = [name for name in names if len(names) < 3 or random.random() < 0.9] or names
        tables[people], keys[people] = (
            table_of(own | traits(random, kept, size)),
            (key,) if key else (),
        )
        if more and (number == 0 or random.random() < 0.7):
            values = own[key] if more == "labs" else random.choice(own[key], 3 * size)
            tables[other] = table_of(
                {key: values, "reading": random.integers(50, 200, len(values))}
            )
            keys[other] = (key,) if more == "labs" else ()
            links.append(Link(other, (key,), people, (key,)))
    return Database(MADE_UP, tables, tuple(links), keys)


def strangers(random: Random) -> Database:
    """Tables of different things, which have a count of their rows or a column's name in common."""
    counter, tables, keys = (
        one_of(random, ("row_id", "index", "unnamed_1", "rec", None, None)),
        {},
        {},
    )
    rows, common = some_size(random), trait_names(random, 2)
    for name in ("buyers", "plots", "songs")[: random.integers(2, 4)]:
        own = random.random() < 0.6 or not tables or counter == "rec"
        size = rows if own and random.random() < 0.5 else int(rows * random.uniform(0.5, 2)) + 2
        size = size * one_of(random, (1, 4)) if tables else rows
        key = one_of(random, (f"{name[:-1]}_id", f"{name[:-1]}_no"))
        columns = {counter: np.arange(size) + (counter != "unnamed_1")} if counter else {}
        columns |= {key: key_values(random, size, one_of(random, (0, 0, 3)))} if own else {}
        columns |= {f"{name}_{c}": v for c, v in traits(random, trait_names(random), size).items()}
        for words in (("lot_id", "kind_id", "rank_no"), ("price", "weeks", "seat")):
            if random.random() < 0.6:
                columns[one_of(random, words)] = random.integers(1, rows + 1, size)
        alike = traits(random, [] if counter else common, size)
        tables[name] = table_of(columns | alike if own else alike | columns)
        keys[name] = (key,) if own else ()
    return Database(MADE_UP, tables, (), keys)


def keyless(random: Random) -> Database:
    """Files of different people with some columns in common. In a short one, any may be unique."""
    names = ["age", "salary", "score", "sex", *random.permutation(list(TRAITS))[:3]]
    tables = {}
    for name in ("pilot", "main", "extra")[: random.integers(2, 4)]:
        own = [str(n) for n in dict.fromkeys(names) if n == "age" or random.random() < 0.6]
        rows = one_of(random, (4, 6, 9) if name == "pilot" else (6, 12, 50, 200))
        columns = traits(random, own, rows) | {f"{name}_mark": random.integers(1, 4, rows)}
        if tables and random.random() < 0.5:
            columns["age"] = random.choice(tables["pilot"]["age"].to_numpy(), rows)
        tables[name] = table_of(columns)
    return Database(MADE_UP, tables, (), dict.fromkeys(tables, ()))


def enrolments(random: Random) -> Database:
    """Files on a key of which one part is nearly unique by itself."""
    rows = one_of(random, (60, 300, 900))
    key = one_of(
        random, (("unit_code", "term_code", "pupil_id"), ("person_id", "year"), ("fall_nr", "seq"))
    )
    drawn = {c: random.integers(1, rows * 3 if c[-3:] in ("_id", "_nr") else 6, rows) for c in key}
    values = np.unique(np.array(list(drawn.values())), axis=1)
    columns, order = dict(zip(key, values, strict=True)), list(random.permutation(list(TRAITS)))
    tables = {
        name: table_of(columns | traits(random, [order.pop(), order.pop()], values.shape[1]))
        for name in ("intake", "outcome", "fees")[: random.integers(2, 4)]
    }
    return all_merged(tables, dict.fromkeys(tables, key))


def panels(random: Random) -> Database:
    """Files on a key of two or three columns, and rows that look one of them up."""
    key = one_of(
        random,
        (("town", "year"), ("kreis", "jahr"), ("unit_id", "wave"), ("home", "flat", "member")),
    )
    sizes = [int(random.integers(3, 9)) for _ in key]
    places = np.indices(sizes).reshape(len(key), -1)
    parts = [
        PLACES[places[0]] if random.random() < 0.7 else places[0] + 1,
        *(places[1:] + one_of(random, (1, 2011))),
    ]
    columns, rows = dict(zip(key, parts, strict=True)), places.shape[1]
    order, tables = [name for name in random.permutation(list(TRAITS)) if name not in key], {}
    for name in ("figures", "rates", "census")[: random.integers(1, 4)]:
        some = random.permutation(rows)[: int(rows * one_of(random, (1, 1, 0.9, 0.7)))]
        tables[name] = table_of(columns | traits(random, [order.pop(), order.pop()], rows), some)
    new = all_merged(tables, dict.fromkeys(tables, key))
    if len(tables) > 1 and random.random() < 0.5:
        return new
    homes = table_of(columns, random.integers(rows, size=3 * rows))
    homes = homes.append_column("rent", pa.array(random.integers(3, 9, len(homes))))
    links = (*new.links, Link("homes", key, "figures", key))
    return Database(new.name, tables | {"homes": homes}, links, new.primary_keys | {"homes": ()})


def pairings(random: Random) -> Database:
    """Tables that pair two kinds of thing: one for offers, and one for sales or for other pairs."""
    key, sizes = ("maker_id", "item_id"), random.integers(5, 30, 2)
    tables = {
        f"{c[:-3]}s": table_of({c: np.arange(n) + 1}) for c, n in zip(key, sizes, strict=True)
    }
    places = dict(zip(key, np.indices(sizes).reshape(2, -1) + 1, strict=True))
    offered = random.permutation(sizes.prod())[: sizes.prod() // 3]
    sold = random.random() < 0.5
    other = (
        random.choice(offered, 4 * len(offered))
        if sold
        else random.permutation(sizes.prod())[: len(offered)]
    )
    for name, rows, trait in (("offers", offered, "grade"), ("sales", other, "score")):
        tables[name] = table_of(places | traits(random, [trait], sizes.prod()), rows)
    links = [Link(t, (c,), f"{c[:-3]}s", (c,)) for t in ("offers", "sales") for c in key]
    links += [Link("sales", key, "offers", key)] if sold else []
    if random.random() < 0.3:
        tables, links = {t: tables[t] for t in ("offers", "sales")}, links[4:]
    return Database(MADE_UP, tables, tuple(links), {"offers": key, "sales": () if sold else key})


def listings(random: Random) -> Database:
    """Lists of adverts that look up an area. The short ones happen to have each area once."""
    areas = np.char.add("Z", (random.permutation(900)[:400] + 100).astype(str))
    column, names = one_of(random, ("postcode", "zip", "area")), trait_names(random, 7)
    known = areas[: one_of(random, (400, 400, 250, 100))]
    facts = traits(random, one_of(random, (["score"], ["town", "grade"])), len(known))
    tables = {"statistics": table_of({column: known} | facts)}
    for number in range(random.integers(2, 5)):
        rows = one_of(random, (5, 10, 20)) if number else 90
        columns = traits(
            random, [n for n in [*names, "town", "grade"] if random.random() < 0.8], rows
        )
        columns |= {column: random.choice(areas, rows), f"note_{'abcd'[number]}": np.zeros(rows)}
        tables[f"agent_{'abcd'[number]}"] = table_of(
            {str(c): columns[c] for c in random.permutation([*columns])}
        )
    links = tuple(Link(t, (column,), "statistics", (column,)) for t in tables if t != "statistics")
    return Database(MADE_UP, tables, links, dict.fromkeys(tables, ()) | {"statistics": (column,)})


def natural_lookups(random: Random) -> Database:
    """People who look up a name, a code or a year, in a table whose own name may say nothing."""
    rows, tables, links, keys = one_of(random, (20, 60, 300)), {}, [], {}
    people = traits(random, ["sex", "age", "score"], rows)
    options = {
        "district": PLACES[: random.integers(3, 10)],
        "year": np.arange(2010, 2010 + random.integers(3, 12)),
        "branche": np.array(["AG", "BAU", "IT", "MED", "VER"]),
        "email": np.array([f"w{n}@example.com" for n in range(rows // 2)]),
        "plz": np.sort(random.permutation(80_000)[: rows // 3]) + 10_000,
    }
    for column in map(str, random.permutation(list(options))[: random.integers(1, 3)]):
        values, name = options[column], one_of(random, (f"{column}s", f"sheet{len(tables)}"))
        people[column] = random.choice(values, rows)
        listed = values[: max(int(len(values) * one_of(random, (1, 1, 1, 0.8, 0.4))), 2)]
        columns = [(column, listed), (f"{column[0]}_rate", random.random(len(listed)).round(1))]
        columns = columns[:: one_of(random, (1, 1, -1))]
        counted = [("id", np.arange(len(listed)) + 1)] if random.random() < 0.25 else []
        tables[name], keys[name] = table_of(dict(counted + columns)), ("id" if counted else column,)
        links.append(Link("people", (column,), name, (column,)))
    return Database(
        MADE_UP, {"people": table_of(people)} | tables, tuple(links), keys | {"people": ()}
    )


def roles(random: Random) -> Database:
    """Columns that name a role, in their own table or another, among numbers that refer to none."""
    rows, name = one_of(random, (8, 20, 90)), one_of(random, ("members", "users", "employees"))
    key, keys = one_of(random, ("id", f"{name.removesuffix('s')}_id")), key_values(random, rows)
    superior = one_of(random, ("manager_id", "parent_id", "supervisor", "answers_to", "father_id"))
    role = one_of(random, ("owner_id", "created_by", "sender_id", "author_id"))
    people = {key: keys, superior: random.choice(keys[: rows // 2], rows)}
    notes = {"note_id": np.arange(1, 3 * rows + 1), role: random.choice(keys, 3 * rows)}
    notes[one_of(random, ("desk_id", "batch_no", "kind_id"))] = random.integers(
        1, rows + 1, 3 * rows
    )
    notes[one_of(random, ("total_{}", "num_{}", "{}_count", "{}")).format(name)] = random.integers(
        1, rows, 3 * rows
    )
    tables = {
        name: table_of(people | traits(random, trait_names(random), rows)),
        "notes": table_of(notes),
    }
    links = Link(name, (superior,), name, (key,)), Link("notes", (role,), name, (key,))
    return Database(MADE_UP, tables, links, {name: (key,), "notes": ("note_id",)})


def made_up(seed: int) -> Database:
    """Each kind in turn. Keys need not come first, so some have their columns in any order."""
    random = np.random.default_rng(seed)
    made = KINDS[seed % len(KINDS)](random)
    if random.random() < 0.75:
        return made
    mixed = {
        n: t.select(random.permutation(t.num_columns).tolist()) for n, t in made.tables.items()
    }
    return replace(made, tables=mixed)


KINDS = (
    *[partitions] * 4,
    *[modules] * 4,
    *[sites] * 2,
    named_things,
    overlapping_cohorts,
    strangers,
    strangers,
    pairings,
    listings,
    keyless,
    enrolments,
    panels,
    natural_lookups,
    roles,
)
