"""Matching jobs with known answers: the labelled pairs, and variations cut from real tables."""

import json
import pickle
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fairsql.discovery.matches.gathering import OpenColumns
from fairsql.discovery.matches.roles import Roles
from fairsql.discovery.matching import Match
from fairsql.discovery.names.name_similarity import meaning
from fairsql.discovery.names.words import folded, tokens
from fairsql.options.target import Attribute
from fitting.cut_tables import PAIRINGS, Columns, measured
from fitting.renaming import STYLES, Renamer
from tests.support import known_matches
from tests.support.data import data_folder

GENERATED = "generated"


@dataclass(frozen=True, eq=False)
class Case:
    """`truth` has each (table, column, attribute). A generated case has a database and style."""

    name: str
    family: str
    sources: Mapping[str, Columns]
    target: Columns
    has_example: bool
    truth: frozenset[tuple[str, str, str]]
    database: str = ""
    style: str = ""

    def open_columns(self) -> OpenColumns:
        tables = {t: {c: own[c][0] for c in own} for t, own in self.sources.items()}
        target = {name: Attribute() for name in self.target}
        names = {folded(name): name for name in target}
        places = [(table, column) for table in tables for column in tables[table]]
        known = [Match(t, c, names[folded(c)]) for t, c in places if folded(c) in names]
        free = [(table, column) for table, column in places if folded(column) not in names]
        example = list(target) if self.has_example else []
        roles = Roles(tables, target, {})
        return OpenColumns(tables, target, roles, known, free, example, self._sample)

    def _sample(self, places, attributes):
        own = {(t, c): sample for t, c in places if (sample := self.sources[t][c][1])}
        return own, {
            a: sample for a, (_, sample) in self.target.items() if sample and a in attributes
        }


def cached(folder: Path, name: str, compute):
    path = folder / f"{name}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def labelled_cases() -> Iterator[Case]:
    for folder in known_matches.pairs():
        tables = measured({side: folder / f"{side}.csv" for side in ("source", "target")})
        target = tables.pop("target")
        truth = frozenset(("source", *pair) for pair in known_matches.truth_of(folder))
        for has_example in (True, False):
            yield Case(
                folder.name, known_matches.family(folder), tables, target, has_example, truth
            )
    for name in known_matches.SCENARIOS:
        truth = known_matches.scenario_truth(name)
        target = dict.fromkeys(sorted({attribute for *_, attribute in truth}), (None, None))
        tables = measured(data_folder() / "mapping" / name / "sources")
        yield Case(name, name, tables, target, False, frozenset(truth))


def generated_cases(tables, count: int) -> Iterator[Case]:
    german = json.loads((data_folder() / "spider" / "german_names.json").read_text("utf-8"))
    strangers = sorted({c for *_, parts in tables for c in parts["first"] if tokens(c)})
    # Spider has most of the names, and the others have the rows.
    weights = [1 if database in german else 3 for database, *_ in tables]
    for number in range(count):
        random = Random(number)
        database, name, parts = random.choices(tables, weights)[0]
        in_german = german.get(database, {}).get(name, {}).get("columns", {})
        unique = {column for column, (figures, _) in parts["first"].items() if figures.is_unique}
        renamer = Renamer(random, name, strangers, in_german, unique)
        kin = [each for each in tables if each[0] == database and each[1] != name]
        neighbours = [random.choice(kin or tables)[2] for _ in range(3)]
        style = random.choices(list(STYLES), [share for share, _ in STYLES.values()])[0]
        has_example = number % 2 == 0
        sources, target, truth = _variation(renamer, style, parts, neighbours, has_example)
        yield Case(name, GENERATED, sources, target, has_example, frozenset(truth), database, style)


def _variation(renamer, style, parts, neighbours, has_example):
    random = renamer.random
    pairing = random.choices(list(PAIRINGS), list(PAIRINGS.values()))[0]
    names = [name for name in parts["first"] if tokens(name)]
    if random.random() < 0.15:
        kept = random.sample(names, random.randint(2, 4))
        names = [name for name in names if name in kept]
    share = random.choice([1, 1, 0.8, 0.7, 0.5, 0.3, 0])
    common = random.sample(names, round(len(names) * share))
    rest = [name for name in names if name not in common]
    only_source = random.sample(rest, len(rest) // 2)
    source = {n: parts[pairing[1]][n] for n in names if n in common or n in only_source}
    target = {n: parts[pairing[0]][n] for n in names if n not in only_source}
    # Columns of other tables, which have no counterpart.
    third, said = {}, {frozenset(meaning(name)) for name in parts["first"]}
    for side, other, part in zip(
        (target, source, third), neighbours, (*pairing, "other"), strict=True
    ):
        for name in other[part] if random.random() < 0.35 else ():
            if frozenset(meaning(name)) not in said and tokens(name):
                said.add(frozenset(meaning(name)))
                side[name] = other[part][name]

    decoys = {name for name in common if pairing[1] == "other" and random.random() < 0.12}
    has_second = random.random() < (0.15 if has_example else 0.5)
    renames_target = random.random() < (0.5 if has_example else 0.08)
    renamed, plain = (target, source) if renames_target else (source, target)
    ways = STYLES[style][1]
    tag = random.choice([renamer.table, renamer.table, renamer.table[0], "applicant"])
    prefix = [tag] if random.random() < (0.4 if len(ways) == 1 else 0.05) else []
    if not has_example and not has_second and random.random() < 0.15:
        # The same columns about somebody else.
        prefix, decoys = renamer.unrelated("")[:1], set(common)
    spare = [name for name in plain if name not in renamed]
    new = {}
    for name in renamed:
        way = random.choices(list(ways), list(ways.values()))[0]
        if name in decoys and not prefix:
            # Where names are mostly kept, another name in the same place is another thing.
            way = random.choice(["decoy", "unrelated" if "same" in ways else "decoy"])
        spelled = getattr(renamer, way)(name)
        if name not in common and spare and random.random() < (0.1 if has_example else 0.6):
            spelled = renamer.false_friend(spare.pop(), renamed[name][0].is_unique)
        text = "_".join(filter(None, [*prefix, *spelled]))
        while folded(text) in map(folded, [*new.values(), *(n for n in plain if n != name)]):
            text += random.choice(string.ascii_lowercase) * 2
        new[name] = text
    decoys = decoys if not prefix or len(decoys) == len(common) else set()

    columns = {name: name if renames_target else new[name] for name in source}
    attributes = {name: new[name] if renames_target else name for name in target}
    table = renamer.table if random.random() < 0.6 else "source"
    # The order of the columns is kept, disturbed or lost.
    moved = random.choice([0, 0, 0.15, 0.3, 1, 1])
    places = {
        n: random.uniform(0, len(source)) if random.random() < moved else at
        for at, n in enumerate(source)
    }
    order = sorted(source, key=places.__getitem__)
    sources = {table: {columns[name]: source[name] for name in order}, "third": third}
    truth = {(table, columns[n], attributes[n]) for n in common if n not in decoys}
    if has_second:
        # A source that already has the target's names.
        held = [name for name in target if random.random() < 0.9]
        sources["second"] = {attributes[name]: target[name] for name in held}
        truth |= {("second", attributes[name], attributes[name]) for name in held}
    sources = {name: own for name, own in sources.items() if own}
    return sources, {attributes[name]: target[name] for name in target}, truth
