"""Fit the weights of join inference to databases with known keys, and to variations on them."""

import argparse
import hashlib
import math
import pickle
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np

from fairsql.core.clusters import Clusters, grouped
from fairsql.discovery.joins import infer_relations
from fairsql.discovery.joins.identifiers import judge_keys, key_candidates
from fairsql.discovery.joins.merges.merge_evidence import Family, Reading, key_families
from fairsql.discovery.joins.merges.rival_evidence import AS_LOOKUP, AS_UNION
from fairsql.discovery.joins.merges.table_links import TableLinks
from fairsql.discovery.joins.reference_evidence import judge_references, reference_candidates
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.scoring import Evidence, Model
from fairsql.options.resources import Resources
from fairsql.profiling.keys import Key
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.loading import load
from fitting.drawn_columns import MADE_UP
from fitting.exports import export, schemas
from fitting.lookalikes import lookalike
from fitting.made_up import made_up
from fitting.regression import Choice, fit, save_models
from fitting.variations import EXPORT_VARIATIONS, VARIATIONS, without_parents
from tests.support.databases import (
    SAMPLES,
    SCHEMAS,
    Database,
    Unavailable,
    database,
    in_german,
    spider_names,
)

_VARIATIONS_EACH = 6
_MADE_UP, _LOOKALIKES = 840, 300
# A database's variations together count about as much as it does under its two sets of names.
_VARIATION_WEIGHT = 0.3
_MADE_UP_WEIGHT = 0.6
_FOLDS = 4
_PENALTY = 0.05


class Example:
    """A database, and what the engine has said of it. It is loaded only for a new question."""

    def __init__(self, known: Database, weight: float, cache: Path | None = None) -> None:
        self.database, self.weight, self._catalog = known, weight, None
        self._reach = {}
        cells = [
            (n, len(t), t.schema.names, str(t.slice(0, 9).to_pydict()))
            for n, t in known.tables.items()
        ]
        self._file = cache and cache / hashlib.sha256(repr(cells).encode()).hexdigest()
        if self._file and self._file.exists():
            tables, statistics, answers = pickle.loads(self._file.read_bytes())
        else:
            statistics, answers = catalog_statistics(self._loaded()), {}
            tables = {n: Table(n, t.columns, t.rows) for n, t in self._loaded().tables.items()}
        self.index = ProfileIndex(Catalog(self, tables), statistics)
        self.index.known, self._saved = answers, len(answers) or -1
        with self.opened() as index:
            self.keys = key_candidates(index)

    def _loaded(self) -> Catalog:
        self._catalog = self._catalog or load(dict(self.database.tables), Resources(threads=1))
        return self._catalog

    def _close(self) -> None:
        if self._catalog:
            self._catalog.engine.close()
        self._catalog = None

    def fetch(self, query):
        return self._loaded().engine.fetch(query)

    def fetch_many(self, queries):
        return self._loaded().engine.fetch_many(queries) if queries else ()

    @contextmanager
    def opened(self) -> Iterator[ProfileIndex]:
        index = self.index
        yield index
        self._close()
        if self._file and len(index.known) > self._saved:
            self._saved = len(index.known)
            self._file.parent.mkdir(parents=True, exist_ok=True)
            kept = index.catalog.tables, index.statistics, index.known
            self._file.write_bytes(pickle.dumps(kept))

    @cached_property
    def identifiers(self) -> dict[str, set[str]]:
        """Where no primary key is declared, the key that others refer to stands for it."""
        referred = {link.ref_table: link.ref_columns for link in self.database.links}
        return {table: set(key) for table, key in (referred | self.database.primary_keys).items()}

    @cached_property
    def _same(self) -> Clusters[str]:
        own = self.identifiers
        same = (
            (link.table, link.ref_table)
            for link in self.database.links
            if set(link.columns) == own.get(link.table, set(link.columns))
            and set(link.ref_columns) == own[link.ref_table]
            and not self.index.repeats(Key(link.table, link.columns[:1])) * (link.table not in own)
        )
        return Clusters(self.database.tables, same)

    def are_linked(self, key: Key, other: Key) -> bool:
        """Whether the two hold keys of the same entities."""
        return not self._reached(key).isdisjoint(self._reached(other))

    def may_be_linked(self, key: Key, other: Key) -> bool:
        """Real databases leave keys undeclared, so such a pair is no example of a wrong join."""
        index, is_real = self.index, self.database.name != MADE_UP
        named = index.key_name(key).is_telling and index.key_labels(key) == index.key_labels(other)
        same_shape = index.same_shape(key.table, other.table)
        return self.are_linked(key, other) or (is_real and named and not same_shape)

    def right(self, readings: Collection[Reading]) -> list[Reading]:
        """Of rival readings, those that hold. Linked tables that are not merged are looked up."""
        by_kind = grouped(readings, lambda reading: reading.kind)
        _, key, other = by_kind["same"][0]
        linked = [each for each in by_kind["same"] if self.are_linked(each.key, each.other)]
        if not self.are_linked(key, other):
            return linked or by_kind["union"]
        if len(linked) == 1 and self._same.together(key.table, other.table):
            return linked
        upward = [each for each in by_kind["lookup"] if self.refers(each.key, each.other)]
        return upward or by_kind["lookup"] or by_kind["union"] or linked

    def refers(self, key: Key, target: Key) -> bool:
        return (target.table, target.columns) in self._reached(key)

    @cached_property
    def _steps(self) -> dict[str, list[tuple[dict[str, str], str]]]:
        """From each table to its parents and to the same entities: the columns, and the table."""
        steps = defaultdict(list)
        for link in self.database.links:
            ends = [(link[:2], link[2:]), (link[2:], link[:2])]
            for (start, own), (end, ref) in ends[: 1 + self._same.together(*link[::2])]:
                steps[start].append((dict(zip(own, ref, strict=True)), end))
        return steps

    def _reached(self, key: Key) -> set[tuple[str, tuple[str, ...]]]:
        """Where the known keys lead from a key."""
        if key not in self._reach:
            waiting = [(key.table, key.columns)]
            self._reach[key] = reached = set(waiting)
            for table, columns in waiting:
                for step, end in self._steps[table]:
                    found = end, tuple(map(step.get, columns))
                    if None not in found[1] and found not in reached:
                        reached.add(found)
                        waiting.append(found)
        return self._reach[key]


def known_database(name: str) -> Database:
    return export(name, schemas()[name]) if name in schemas() else database(name)


def examples(name: str, cache: Path | None) -> list[Example]:
    """A database, its German twin if it has one, and some variations of each kind in turn."""
    seed = zlib.crc32(name.encode())
    original, random = known_database(name), np.random.default_rng(seed)
    twins = [original, in_german(original)] if name in spider_names() else [original]
    kinds = [VARIATIONS[(seed + n) % len(VARIATIONS)] for n in range(_VARIATIONS_EACH)]
    if name in schemas():
        kinds = [*kinds[:2], *EXPORT_VARIATIONS]
    else:
        kinds = VARIATIONS[:3] if name in SAMPLES + SCHEMAS else [*kinds, without_parents]
    varied = [vary(twins[n % 3 // 2 % len(twins)], random) for n, vary in enumerate(kinds)]
    found = [Example(twin, 1, cache) for twin in twins]
    return found + [Example(each, _VARIATION_WEIGHT, cache) for each in varied]


def labelled_examples(cache: Path | None) -> dict[str, list[Example]]:
    found = {}
    for name in [*spider_names(), *SAMPLES, *SCHEMAS, *schemas()]:
        try:
            found[name] = examples(name, cache)
        except Unavailable as reason:
            print(f"Skipped {name}. {reason}")
    return found


def made_up_examples(cache: Path | None) -> list[Example]:
    every = [*map(made_up, range(_MADE_UP)), *map(lookalike, range(_LOOKALIKES))]
    return [Example(each, _MADE_UP_WEIGHT, cache) for each in every]


def fit_models(labelled: Sequence[Example]) -> dict[str, Model]:
    """In the order of inference, since each model's evidence has the verdicts of those before."""
    identifier = _fitted(labelled, map(identifier_choices, labelled))
    keys = {each: judge_keys(each.index, each.keys, identifier) for each in labelled}
    candidates = {}
    for each in labelled:
        with each.opened() as index:
            candidates[each] = reference_candidates(index, keys[each])
    reference = _fitted(labelled, (reference_choices(e, candidates[e]) for e in labelled))
    merges = (
        merge_choices(e, keys[e], judge_references(candidates[e], reference)) for e in labelled
    )
    return {"identifier": identifier, "reference": reference, "merge": _fitted(labelled, merges)}


def left_out_models(cache: Path | None) -> dict[str, dict[str, Model]]:
    """For each database, models that were fitted without it, its twin and its variations."""
    every, invented = labelled_examples(cache), made_up_examples(cache)
    models = {}
    for fold in range(_FOLDS):
        tested = list(every)[fold::_FOLDS]
        kept = [example for name in every if name not in tested for example in every[name]]
        models |= dict.fromkeys(tested, fit_models(kept + invented))
    return models


def using(models: Mapping[str, Model]):
    """A context in which join inference has these models in place of the shipped ones."""
    return patch.object(infer_relations, "load_models", lambda _: models)


def identifier_choices(example: Example) -> Iterator[Choice]:
    for rivals in example.keys:
        if (wanted := example.identifiers.get(next(iter(rivals)).table)) is not None:
            right = [at for at, key in enumerate(rivals) if set(key.columns) == wanted]
            yield Choice(list(rivals.values()), right)


def reference_choices(example: Example, candidates: Mapping) -> Iterator[Choice]:
    for key, rivals in candidates.items():
        right = [at for at, target in enumerate(rivals) if example.refers(key, target)]
        if right or not any(example.may_be_linked(key, target) for target in rivals):
            yield Choice(list(rivals.values()), right)


def merge_choices(example: Example, keys, references) -> Iterator[Choice]:
    with example.opened() as index:
        links = TableLinks(index, keys, references)
        for members in key_families(index, keys, links, (), infer=True):
            family = Family(index, keys, links, members)
            family.compare(lambda _: True)
            for pair in (pair for pair in family.pairs if pair not in family.untested):
                readings = family.readings(pair)
                is_known = family.is_vetoed(pair) or not example.may_be_linked(*pair)
                if is_known or example.are_linked(*pair):
                    right = example.right(readings)
                    yield _choice(readings, right)
                    # A merge is also judged without that rival, so it must stand by itself.
                    if any(reading.kind == "union" for reading in readings):
                        yield _choice(
                            {r: e for r, e in readings.items() if r.kind != "union"}, right
                        )


def _choice(readings: Mapping[Reading, Evidence], right: Collection[Reading]) -> Choice:
    return Choice(list(readings.values()), [at for at, r in enumerate(readings) if r in right])


def _fitted(labelled: Sequence[Example], asked: Iterable[Iterable[Choice]]) -> Model:
    """A large database counts for more than a small one, but not in proportion."""
    choices = []
    for example, own in zip(labelled, map(list, asked), strict=True):
        weight = example.weight / math.sqrt(max(len(own) / 10, 1))
        choices += [replace(choice, weight=weight) for choice in own]
    names = sorted({name for choice in choices for rival in choice.rivals for name in rival})
    signs = {name: -1 if name.startswith("but ") else 1 for name in names}
    return fit(choices, signs | dict.fromkeys(signs.keys() & {AS_LOOKUP, AS_UNION}, 0), _PENALTY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the engine's answers")
    cache = parser.parse_args().cache
    labelled = [example for own in labelled_examples(cache).values() for example in own]
    save_models("joins", fit_models(labelled + made_up_examples(cache)))


if __name__ == "__main__":
    main()
