"""Count attributes by value and stratum in the engine, many to a statement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from sqlglot import exp

from fairsql.core.arrays import Floats, Ints
from fairsql.core.clusters import grouped
from fairsql.engines.engine import Engine
from fairsql.metrics.coding import Ranked, ranked, sortable
from fairsql.metrics.proxies import short_columns, wide_domains
from fairsql.metrics.proxies.counts import Counts
from fairsql.metrics.proxies.text_starts import start_of, telling_length
from fairsql.metrics.strata import Strata
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.text_orders import BY_LETTERS, TextOrder, order_of

# An attribute with more cells than this is wide: its per-value counts stay in the engine.
MAX_CELLS = 100_000
# So many cells take about a millisecond to add up.
FEW_CELLS = 20_000
# Tags split a value's cells without making its domain any wider.
_TAG_ALLOWANCE = 4
# The attributes of one call share so many cells, so that 1,000 of them still fit in memory.
_CELL_BUDGET = 5_000_000
# The engine holds a hash table for each attribute of a statement at once.
_BATCH = 32
# A short column is summed up in tables that have a column for each stratum.
_FEW_STRATA = 200


@dataclass(frozen=True, eq=False)
class CountRequest:
    """Count rows by `values`, which all have `column`'s type, and by the whole numbers `tags`.

    With a `length`, each text is cut to so many characters. What `is_binned` has few values.
    """

    column: Column
    values: tuple[exp.Expr, ...]
    tags: tuple[exp.Expr, ...] = ()
    where: exp.Expr | None = None
    length: int | None = None
    is_binned: bool = False


@dataclass(frozen=True, eq=False)
class ValueCells:
    """The answer to a request. `codes` has a row for each of its values, all coded alike."""

    codes: Ints
    tags: Ints
    stratum: Ints
    rows: Floats
    people: Floats
    values: pa.Array[Any]
    text_keys: dict[TextOrder, Ranked] | None = None

    def counts(self, strata: Strata, ordered: bool) -> Counts:
        """The counts of the first value."""
        return self.unsummed(strata, ordered, self.codes[0], self.rows, self.people).summed()

    def unsummed(
        self, strata: Strata, ordered: bool, value: Ints, rows: Floats, people: Floats
    ) -> Counts:
        cells = value, self.stratum, rows, people, np.ones(len(self.values) + 1)
        return Counts(strata, *cells, ordered, self.values, text_keys=self.text_keys)


class _ShortColumn(NamedTuple):
    """Each row's first value, tags and stratum."""

    values: pa.ChunkedArray[Any]
    tags: Ints
    stratum: Ints


_OnWide: TypeAlias = Callable[[int, _ShortColumn], None]


@dataclass(frozen=True, eq=False)
class ValueCounter:
    """Counts the rows of one table. `sensitive` gives each sensitive attribute's value there.

    Nothing asks for the strength of `ids`, so their text is put in no order.
    """

    engine: Engine
    table: str
    sensitive: tuple[exp.Expr, ...]
    strata: Strata
    person: str | None = None
    ids: Collection[str] = ()

    def counts(self, requests: Sequence[CountRequest], *, known_wide: bool = False) -> list[Counts]:
        """The counts of requests for one value each. `known_wide` skips trying to fetch cells."""
        reduced: dict[int, Counts | None] = {}

        def reduce(number: int, rows: _ShortColumn) -> None:
            reduced[number] = short_columns.wide_counts(rows.values, rows.stratum, self.strata)

        answers = [None] * len(requests) if known_wide else self.cells(requests, reduce)
        wide = [n for n, cells in enumerate(answers) if cells is None and n not in reduced]
        for number, rows in self._short_columns(requests, wide):
            reduce(number, rows)
        return [
            cells.counts(self.strata, request.column.is_ordered)
            if cells
            else reduced.get(number) or self._wide(request)
            for number, (request, cells) in enumerate(zip(requests, answers, strict=True))
        ]

    def cells(
        self, requests: Sequence[CountRequest], on_wide: _OnWide = lambda *_: None
    ) -> list[ValueCells | None]:
        """Each request's cells, or None where there are too many to fetch.

        `on_wide` is shown the rows of each short number that has too many, while they are in hand.
        """
        most = min(MAX_CELLS, _CELL_BUDGET // max(1, len(requests)))
        limits = [most * (_TAG_ALLOWANCE if request.tags else 1) for request in requests]
        answers = dict(self._settled_by_sorting(requests, limits, on_wide))
        for batch in _batches(requests, set(answers)):
            values = max(len(requests[number].values) for number in batch)
            tags = max(len(requests[number].tags) for number in batch)
            parts = (
                self._grouped(requests[n], n, values, tags).limit(limits[n] + 1, copy=False)
                for n in batch
            )
            union = syntax.union_all(
                syntax.select([exp.Star()], syntax.subquery(part, "part")) for part in parts
            )
            found = self.engine.fetch_arrow(self._with_strata(union))
            numbers = found["part"].to_numpy()
            for number in batch:
                if len(places := np.flatnonzero(numbers == number)) <= limits[number]:
                    request = requests[number]
                    own = found.take(places)
                    cells = _cells(own, len(request.values), len(request.tags))
                    keys: Any = {} if self._is_text(request.column) else None
                    answers[number] = replace(cells, text_keys=keys)
        return [answers.get(number) for number in range(len(requests))]

    def length_to_count(self, column: Column, values: Sequence[exp.Expr]) -> int | None:
        """A `length` that changes no figure, though the values are then no longer the real ones."""
        return telling_length(self.engine, self.table, column, values)

    def medians(self, request: CountRequest, edges: Sequence[object]) -> list[object]:
        """The lower median of the values between each edge and the next."""
        return wide_domains.medians(
            self.engine, self._rows(request, {"v0": request.values[0].copy()}), edges
        )

    def _settled_by_sorting(
        self, requests: Sequence[CountRequest], limits: Sequence[int], on_wide: _OnWide
    ) -> Iterator[tuple[int, ValueCells | None]]:
        """The short numbers that are wide, and the reals that a GROUP BY would hardly shorten."""
        size = self.strata.rows.sum()
        reals = {
            number
            for number, each in enumerate(requests)
            if each.column.kind == "real" and not each.values[1:] and size > FEW_CELLS
        }
        tried = [n for n, limit in enumerate(limits) if limit < size or n in reals]
        tried = [number for number in tried if not requests[number].is_binned]
        for number, rows in self._short_columns(requests, tried):
            distinct = short_columns.distinct_values(rows.values)
            if distinct > limits[number]:
                on_wide(number, rows)
                yield number, None
            elif number in reals and distinct > FEW_CELLS and len(rows.stratum) <= limits[number]:
                codes, values = ranked(rows.values.combine_chunks())
                ones = np.ones(len(codes))
                yield number, ValueCells(codes[None], rows.tags, rows.stratum, ones, ones, values)

    def _short_columns(
        self, requests: Sequence[CountRequest], numbers: Sequence[int]
    ) -> Iterator[tuple[int, _ShortColumn]]:
        """The rows of those of the requests that are numbers of a short table."""
        is_short = self.strata.rows.sum() <= MAX_CELLS and len(self.strata.values) <= _FEW_STRATA
        if not is_short or self.person is not None:
            return
        numbers = [n for n in numbers if requests[n].column.type in short_columns.NUMBER_TYPES]
        for alike in grouped(numbers, lambda number: requests[number].where).values():
            for start in range(0, len(alike), _BATCH):
                batch = alike[start : start + _BATCH]
                inputs = {f"v{number}": requests[number].values[0].copy() for number in batch}
                tags = dict.fromkeys(tag for number in batch for tag in requests[number].tags)
                places = {tag: place for place, tag in enumerate(tags)}
                inputs |= {f"t{place}": tag.copy() for tag, place in places.items()}
                for place, value in enumerate(self.sensitive):
                    inputs[f"s{place}"] = syntax.cast(value.copy(), "VARCHAR")
                rows = self._rows(requests[batch[0]], inputs).this
                found = self.engine.fetch_arrow(self._with_strata(rows))
                stratum = found["stratum"].to_numpy().astype(np.int64)
                all_tags = _tags(found, len(tags))
                for number in batch:
                    own = all_tags[[places[tag] for tag in requests[number].tags]]
                    yield number, _ShortColumn(found[f"v{number}"], own, stratum)

    def _is_text(self, column: Column) -> bool:
        return not column.is_ordered and column.kind != "boolean" and column.name not in self.ids

    def _rows(self, request: CountRequest, inputs: dict[str, exp.Expr]) -> exp.Subquery:
        rows = syntax.select(map(syntax.named, inputs.values(), inputs), self.table)
        if request.where is not None:
            rows = rows.where(request.where.copy(), copy=False)
        return syntax.subquery(rows, "source")

    def _grouped(self, request: CountRequest, number: int, values: int, tags: int) -> exp.Select:
        """A request's GROUP BY, padded to so many values and tags."""
        inputs = {
            **{f"v{i}": _countable(v.copy(), request) for i, v in enumerate(request.values)},
            **{f"t{i}": tag.copy() for i, tag in enumerate(request.tags)},
            **{f"s{i}": value.copy() for i, value in enumerate(self.sensitive)},
        }
        keys = list(inputs)
        people = syntax.count_rows()
        if self.person is not None:
            inputs["person"] = syntax.column(self.person)
            people = syntax.fill("count(DISTINCT person) + count(*) - count(person)")
        padded = [*(f"v{i}" for i in range(values)), *(f"t{i}" for i in range(tags))]
        outputs = {
            "part": syntax.literal(number),
            **{key: syntax.column(key) if key in inputs else exp.Null() for key in padded},
            **{key: syntax.cast(syntax.column(key), "VARCHAR") for key in keys if key[0] == "s"},
            "n": syntax.count_rows(),
            "people": people,
        }
        query = syntax.select(
            map(syntax.named, outputs.values(), outputs), self._rows(request, inputs)
        )
        return query.group_by(*(syntax.column(key, "source") for key in keys), copy=False)

    def _with_strata(self, cells: exp.Query) -> exp.Select:
        """The cells, with their stratum's number and whether it has any sensitive value."""
        places = range(len(self.sensitive))
        listed = [(i, any(v is not None for v in s), *s) for i, s in enumerate(self.strata.values)]
        strata = exp.values(
            listed or [(0, False, *("" for _ in places))],
            "strata",
            ["stratum", "known", *(f"k{i}" for i in places)],
        )
        for text in list(strata.find_all(exp.Literal)):
            if text.is_string:
                text.replace(syntax.literal(text.this))
        same = syntax.all_of(
            exp.NullSafeEQ(this=syntax.column(f"s{i}"), expression=syntax.column(f"k{i}"))
            for i in places
        )
        outputs = [syntax.fill("counted.*"), syntax.column("stratum"), syntax.column("known")]
        query = syntax.select(outputs, syntax.subquery(cells, "counted"))
        return query.join(strata, on=same, copy=False)

    def _wide(self, request: CountRequest) -> Counts:
        table = self.engine.materialise(self._with_strata(self._grouped(request, 0, 1, 0)), "cells")
        counts = wide_domains.profiles(
            self.engine, table, self.strata, by_person=self.person is not None
        )
        if request.column.is_ordered:
            counts = replace(counts, wide_bins=self._wide_bins(table, counts.measured))
        elif self._is_text(request.column) and counts.has_many_singles:
            bins = {BY_LETTERS: self._wide_bins(table, counts.measured)}
            if order := order_of((bins[BY_LETTERS].labels or [])[1:]):
                keyed, measured = wide_domains.keyed(self.engine, table, order)
                bins[order] = self._wide_bins(keyed, measured)
                self.engine.drop(keyed)
            counts = replace(counts, wide_text_bins=bins)
        self.engine.drop(table)
        return counts

    def _wide_bins(self, cells: str, measured: int) -> Counts:
        found = wide_domains.bins(self.engine, cells, measured)
        return _cells(found, 1, 0).counts(self.strata, ordered=True)


def _batches(requests: Sequence[CountRequest], skipped: Collection[int]) -> Iterator[list[int]]:
    """Requests of one type can share a UNION ALL."""
    by_type = defaultdict(list)
    for number, request in enumerate(requests):
        if number not in skipped:
            by_type[request.column.type].append(number)
    for numbers in by_type.values():
        yield from (numbers[start : start + _BATCH] for start in range(0, len(numbers), _BATCH))


def _countable(value: exp.Expr, request: CountRequest) -> exp.Expr:
    """The value in a type that Arrow can sort."""
    if request.length is not None:
        return start_of(value, request.length)
    column = request.column
    is_plain = column.is_ordered or column.type in ("VARCHAR", "BOOLEAN")
    return value if is_plain else syntax.cast(value, "VARCHAR")


def _cells(found: pa.Table, values: int, tags: int) -> ValueCells:
    columns = [sortable(found[f"v{i}"]).combine_chunks() for i in range(values)]
    codes, distinct = ranked(pa.concat_arrays(columns))
    return ValueCells(
        codes.reshape(values, len(found)),
        _tags(found, tags),
        found["stratum"].to_numpy().astype(np.int64),
        found["n"].to_numpy().astype(np.float64),
        found["people"].to_numpy().astype(np.float64),
        distinct,
    )


def _tags(found: pa.Table, tags: int) -> Ints:
    rows = [
        found[f"t{i}"].cast(pa.int64()).fill_null(pa.scalar(-1)).to_numpy() for i in range(tags)
    ]
    return np.array(rows, dtype=np.int64).reshape(tags, len(found))
