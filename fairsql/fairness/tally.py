"""Count attributes by value and stratum in the engine, many to a statement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from fairsql import syntax
from fairsql.engine import Column, Engine
from fairsql.fairness.counts import MAX_BINS, NULL, Counts
from fairsql.fairness.strata import Floats, Ints, Strata

# An attribute with more cells than this is wide: its per-value counts stay in the engine.
MAX_CELLS = 100_000
# The cells that one call may fetch in all, so that 1,000 attributes still fit in little memory.
_CELL_BUDGET = 10_000_000
# The engine holds a hash table for each attribute of a statement at once.
_BATCH = 32

# The values that have the same counts in every stratum are fetched as one.
_PROFILES = """
WITH cells AS (SELECT * FROM $cells),
profiles AS (
    SELECT v0 IS NULL AS missing, list_sort(array_agg(n * $width + stratum)) AS n,
        list_sort(array_agg(stratum * $rows + people)) AS people
    FROM cells GROUP BY v0)
SELECT missing, n, people, count(*) AS repeats FROM profiles GROUP BY missing, n, people
"""
_BINS = """
WITH cells AS (SELECT * FROM $cells),
ranked AS (
    SELECT v0, stratum, n, people,
        sum(CASE WHEN v0 IS NOT NULL AND known THEN people ELSE 0 END) OVER () AS total,
        sum(CASE WHEN v0 IS NOT NULL AND known THEN people ELSE 0 END) OVER (ORDER BY v0)
        - sum(CASE WHEN v0 IS NOT NULL AND known THEN people ELSE 0 END) OVER (PARTITION BY v0)
        AS below
    FROM cells),
sized AS (SELECT *, greatest(1, least($most, floor(sqrt(total)))) AS bins FROM ranked),
binned AS (
    SELECT CASE WHEN v0 IS NOT NULL
            THEN least(bins - 1, floor(below * bins / greatest(total, 1))) END AS bin,
        v0, stratum, n, people
    FROM sized),
summed AS (
    SELECT bin, stratum, min(v0) AS lowest, sum(n) AS n, sum(people) AS people
    FROM binned GROUP BY bin, stratum)
SELECT min(lowest) OVER (PARTITION BY bin) AS v0, stratum, CAST(n AS BIGINT) AS n,
    CAST(people AS BIGINT) AS people
FROM summed
"""
_MEDIANS = """
WITH binned AS (SELECT v, $place AS bin FROM $rows WHERE v IS NOT NULL)
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY v) AS middle FROM binned
GROUP BY bin ORDER BY bin
"""


@dataclass(frozen=True, eq=False)
class Request:
    """Count rows by `values`, which all have `column`'s type, and by the whole numbers `tags`."""

    column: Column
    values: tuple[exp.Expr, ...]
    tags: tuple[exp.Expr, ...] = ()
    where: exp.Expr | None = None


@dataclass(frozen=True, eq=False)
class Cells:
    """The answer to a request. `codes` has a row for each of its values, all coded alike."""

    codes: Ints
    tags: Ints
    stratum: Ints
    rows: Floats
    people: Floats
    values: pa.Array[Any]

    def counts(self, strata: Strata, ordered: bool) -> Counts:
        """The counts of the first value."""
        repeats = np.ones(len(self.values) + 1)
        cells = self.codes[0], self.stratum, self.rows, self.people
        return Counts(strata, *cells, repeats, ordered, self.values).summed()


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts the rows of one table. `sensitive` gives each sensitive attribute's value there."""

    engine: Engine
    table: str
    sensitive: tuple[exp.Expr, ...]
    strata: Strata
    person: str | None = None

    def counts(self, requests: Sequence[Request], *, wide: bool = False) -> list[Counts]:
        """The counts of requests for one value each. `wide` skips the attempt to fetch cells."""
        answers = [None] * len(requests) if wide else self.cells(requests)
        return [
            cells.counts(self.strata, request.column.is_ordered) if cells else self._wide(request)
            for request, cells in zip(requests, answers, strict=True)
        ]

    def cells(self, requests: Sequence[Request]) -> list[Cells | None]:
        """Each request's cells, or None where there are too many to fetch."""
        limit = min(MAX_CELLS, _CELL_BUDGET // max(1, len(requests)))
        answers: dict[int, Cells] = {}
        for batch in _batches(requests):
            values = max(len(requests[number].values) for number in batch)
            tags = max(len(requests[number].tags) for number in batch)
            parts = (
                self._grouped(requests[number], number, values, tags).limit(limit + 1, copy=False)
                for number in batch
            )
            union = syntax.union_all(
                syntax.select([exp.Star()], syntax.subquery(part, "part")) for part in parts
            )
            found = self.engine.fetch_arrow(self._with_strata(union))
            numbers = found["part"].to_numpy()
            for number in batch:
                if len(places := np.flatnonzero(numbers == number)) <= limit:
                    request = requests[number]
                    own = found.take(places)
                    answers[number] = _cells(own, len(request.values), len(request.tags))
        return [answers.get(number) for number in range(len(requests))]

    def medians(self, request: Request, edges: Sequence[object]) -> list[object]:
        """The lower median of the values between each edge and the next."""
        rows = self._rows(request, {"v": request.values[0].copy()})
        place = syntax.case(
            (
                (
                    exp.LT(this=syntax.column("v"), expression=syntax.literal(edge)),
                    syntax.literal(i),
                )
                for i, edge in enumerate(edges)
            ),
            syntax.literal(len(edges)),
        )
        query = syntax.fill_query(_MEDIANS, rows=rows, place=place)
        return list(self.engine.fetch_arrow(query)["middle"].to_pylist())

    def _rows(self, request: Request, inputs: dict[str, exp.Expr]) -> exp.Subquery:
        rows = syntax.select(map(syntax.named, inputs.values(), inputs), self.table)
        if request.where is not None:
            rows = rows.where(request.where.copy(), copy=False)
        return syntax.subquery(rows, "source")

    def _grouped(self, request: Request, number: int, values: int, tags: int) -> exp.Select:
        """A request's GROUP BY, padded to so many values and tags."""
        inputs = {
            **{f"v{i}": _countable(v.copy(), request.column) for i, v in enumerate(request.values)},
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

    def _wide(self, request: Request) -> Counts:
        table = self.engine.materialise(self._with_strata(self._grouped(request, 0, 1, 0)), "cells")
        width, bound = max(1, len(self.strata.values)), int(self.strata.rows.sum()) + 1
        found = self.engine.fetch_arrow(
            syntax.fill_query(
                _PROFILES,
                cells=syntax.table(table),
                width=syntax.literal(width),
                rows=syntax.cast(syntax.literal(bound), "BIGINT"),
            )
        )
        bins = None
        if request.column.is_ordered:
            most = syntax.literal(MAX_BINS)
            query = syntax.fill_query(_BINS, cells=syntax.table(table), most=most)
            bins = _cells(self.engine.fetch_arrow(query), 1, 0).counts(self.strata, ordered=True)
        self.engine.drop(table)

        profile = pc.list_parent_indices(found["n"]).to_numpy()
        rows, stratum = np.divmod(pc.list_flatten(found["n"]).to_numpy(), width)
        order = np.lexsort((stratum, profile))
        people = pc.list_flatten(found["people"]).to_numpy() % bound
        value = np.where(found["missing"].to_numpy()[profile], NULL, profile + 1)
        repeats = np.concatenate([[1.0], found["repeats"].to_numpy()])
        amounts = rows[order].astype(float), people.astype(float)
        return Counts(self.strata, value, stratum[order], *amounts, repeats, wide_bins=bins)


def _batches(requests: Sequence[Request]) -> Iterator[list[int]]:
    """Requests of one type can share a UNION ALL."""
    by_type = defaultdict(list)
    for number, request in enumerate(requests):
        by_type[request.column.type].append(number)
    for numbers in by_type.values():
        yield from (numbers[start : start + _BATCH] for start in range(0, len(numbers), _BATCH))


def _countable(value: exp.Expr, column: Column) -> exp.Expr:
    """The value in a type that Arrow can sort."""
    sortable = column.is_ordered or column.type in ("VARCHAR", "BOOLEAN")
    return value if sortable else syntax.cast(value, "VARCHAR")


def _cells(found: pa.Table, values: int, tags: int) -> Cells:
    stacked = pa.concat_arrays([found[f"v{i}"].combine_chunks() for i in range(values)])
    present = np.flatnonzero(stacked.is_valid().to_numpy(zero_copy_only=False))
    codes = np.full(len(stacked), NULL, dtype=np.int64)
    codes[present] = pc.rank(stacked.drop_null(), tiebreaker="dense").to_numpy()
    example = np.zeros(codes.max(initial=NULL) + 1, dtype=np.int64)
    example[codes] = np.arange(len(codes))
    tag_rows = [found[f"t{i}"].cast(pa.int64()).fill_null(-1).to_numpy() for i in range(tags)]
    return Cells(
        codes.reshape(values, len(found)),
        np.array(tag_rows, dtype=np.int64).reshape(tags, len(found)),
        found["stratum"].to_numpy().astype(np.int64),
        found["n"].to_numpy().astype(np.float64),
        found["people"].to_numpy().astype(np.float64),
        stacked.take(example[1:]),
    )
