"""A bounded sample of the aligned table, the same on every engine, split for tuning and a check."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from fairsql.core.arrays import Flags, Floats, Ints, add_up
from fairsql.core.groups import UNKNOWN
from fairsql.methods.default.aligned_table import AlignedTable
from fairsql.methods.default.attribute_variants import Variant
from fairsql.methods.default.evaluator import Interventions
from fairsql.methods.learning.levels import Feature
from fairsql.metrics.coding import sortable
from fairsql.metrics.intervals import SMALL_GROUP, Mass
from fairsql.metrics.measured_table import comparable
from fairsql.metrics.models.learners import Features
from fairsql.metrics.outcomes import Outcomes
from fairsql.metrics.positives import Outcome
from fairsql.metrics.proxies.text_starts import start_if_rare, telling_length
from fairsql.plan.interventions import Merge
from fairsql.sql import syntax
from fairsql.sql.group_keys import totals_by

# At this size a gap between two large groups is known to about 0.01.
SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 3_000_000
# Further rows, shared among the groups' positives and negatives, so that small ones can be judged.
_TOPPING_UP = 0.4
_MOST_TOPPED_UP = 100
# The tuning's folds are numbered from 0. The people of the check come after them.
FOLDS = CHECK = 3
_CHECK_SHARE = 0.3
# Each use reads eight digits of its own from a row's digest. The script fixes the first and third.
_RANK, _SAMPLING, _DRAW, _FOLD = range(4)


@dataclass(frozen=True, eq=False)
class People:
    """The sampled rows. Where there is a label, they all have one.

    Attributes:
        groups: The groups' names, and last the unknown group.
        stands_for: How many of the table's rows each one stands for.
        survey: Its survey weight, or 1.
        trains: Whether it is in the even sample. The others only top up small groups.
        rank, draw: The random numbers by which the script's cap and tilt choose it.
        unlabelled: The table's rows of each group that have no label.
    """

    groups: tuple[str, ...]
    group: Ints
    positive: Flags
    person: Ints
    fold: Ints
    stands_for: Floats
    survey: Floats
    trains: Flags
    rank: Floats
    draw: Floats
    unlabelled: Floats

    @cached_property
    def weight(self) -> Floats:
        return self.stands_for * self.survey

    @cached_property
    def squares(self) -> Floats:
        """Each row's part of the squared weights. One person's rows vary together."""
        return self.weight * np.bincount(self.person, self.weight)[self.person]

    @cached_property
    def tuning(self) -> Flags:
        return np.asarray((self.fold != CHECK) & (self.weight > 0))

    @cached_property
    def check(self) -> Flags:
        return np.asarray((self.fold == CHECK) & (self.weight > 0))

    def share(self, flags: Flags | Floats) -> float:
        """Of the tuning's people."""
        return float(np.average(flags, weights=self.weight * self.tuning))

    def by_group(self, amounts: Flags | Floats) -> Floats:
        return add_up(self.group, amounts.astype(np.float64), len(self.groups))

    def masses(self, among: Flags, *flags: Flags) -> Floats:
        """Rows, weight and squares, by group and then by each of the flags."""
        shape = (len(self.groups), *[2] * len(flags))
        cell = np.ravel_multi_index((self.group, *flags), shape)[among]
        amounts = np.ones(len(cell)), self.weight[among], self.squares[among]
        return np.array([add_up(cell, a, int(np.prod(shape))).reshape(shape) for a in amounts])

    def outcomes(self, among: Flags, selected: Flags) -> Outcomes:
        masses = np.moveaxis(self.masses(among, self.positive, selected), 0, -1).tolist()
        return Outcomes(
            {
                name: {(y, s): Mass(*cells[y][s]) for y in (0, 1) for s in (0, 1)}
                for name, cells in zip(self.groups, masses, strict=True)
            }
        )


class Sample:
    """The features of any plan are fetched when first asked for, until `release`.

    Long text is fetched by its start, unless a user's own learner `reads_text`.
    """

    def __init__(
        self,
        aligned: AlignedTable,
        features: Sequence[str],
        label: tuple[str, Outcome] | None,
        seed: int,
        codes: Collection[str] = (),
        *,
        reads_text: bool = False,
    ) -> None:
        assert aligned.layout.sample_rank is not None
        self._aligned, self._names, self._codes = aligned, features, codes
        self._reads_text = reads_text
        self._digest, self._tie = map(syntax.column, aligned.layout.sample_rank)
        self._group = syntax.column(aligned.layout.group)
        self._label = syntax.literal(0) if label is None else label[1].test(self._value(label[0]))
        self._features: dict[Variant, Feature] = {}
        self._last: tuple[Interventions, Features] | None = None

        keys = [self._group, syntax.cast(self._label.copy(), "INTEGER")]
        counted = aligned.engine.fetch(totals_by(keys, [syntax.count_rows()], aligned.table))
        sizes = {(group, y): rows for group, y, rows in counted}
        even, rates = _rates(sizes, min(SAMPLE_ROWS, _SAMPLE_CELLS // (len(features) + 1)))
        rows = syntax.select([exp.Star()], aligned.table).where(self._sampled(even, rates))
        if aligned.in_place:
            self._table = aligned.engine.view(rows, "sample")
        else:
            self._table = aligned.engine.materialise(rows, "sample", in_order=False)
        self.people = self._people(sizes, even, rates, seed)

    def features(self, columns: Interventions) -> list[Feature]:
        self.fetch([columns])
        return [self._features[variant] for variant in self._variants(columns)]

    def table(self, columns: Interventions) -> Features:
        """The features for a learner. Only the last plan's are kept, as its matrices are large."""
        if self._last is None or self._last[0] != columns:
            self._last = columns, Features({f.column.name: f.shown for f in self.features(columns)})
        return self._last[1]

    def fetch(self, plans: Iterable[Interventions]) -> None:
        """Get the features of several plans with one query."""
        wanted = dict.fromkeys(variant for plan in plans for variant in self._variants(plan))
        if missing := [variant for variant in wanted if variant not in self._features]:
            fetched = self._fetched([value for each in missing for value in self._sql(each)])
            for variant, values, shown in zip(missing, fetched[::2], fetched[1::2], strict=True):
                column = self._aligned.columns[variant.attribute]
                if column.name in self._codes:
                    column = replace(column, type="VARCHAR")  # Its levels are sets, not bins.
                feature = Feature(column, variant.coarsening, sortable(values), shown)
                self._features[variant] = feature

    def release(self) -> None:
        self._aligned.engine.drop(self._table)

    def _variants(self, columns: Interventions) -> list[Variant]:
        changes: Mapping[str, Any] = self._aligned.plan.intervened(columns).coarsenings
        return [
            Variant(name, self._aligned.selection(name, columns), False, changes.get(name))
            for name in self._names
        ]

    def _sql(self, variant: Variant) -> tuple[exp.Expr, exp.Expr]:
        """The attribute's value, and what a learner gets of it."""
        column = self._aligned.columns[variant.attribute]
        value = self._aligned.value(variant.attribute, variant.selection)
        whole = value
        is_named = self._reads_text or isinstance(variant.coarsening, Merge)
        if not is_named and (
            length := telling_length(self._aligned.engine, self._table, column, [value])
        ):
            # Only a common value can be a level, and so be named in a script.
            value = start_if_rare(value, length, self._table, SMALL_GROUP)
        shown = value
        if variant.coarsening is not None:
            shown = syntax.with_value(variant.coarsening.sql(column), whole)
            column = variant.coarsening.output(column)
        usable = column.is_ordered or column.kind != "other"
        return value if usable else syntax.literal(0), syntax.with_value(comparable(column), shown)

    def _value(self, name: str) -> exp.Expr:
        return self._aligned.value(name, self._aligned.original[name])

    def _sampled(self, even: float, rates: Mapping[tuple[str, int], float]) -> exp.Expr:
        def below(rate: float) -> exp.Expr:
            return syntax.literal("g" if rate >= 1 else f"{int(rate * 16**8):08x}")

        def is_cell(group: str, y: int) -> exp.Expr:
            pairs = (self._group, group), (self._label, y)
            return syntax.all_of(syntax.equal(a.copy(), syntax.literal(b)) for a, b in pairs)

        return syntax.fill(
            "$label IS NOT NULL AND substr($digest, $start, 8) < $limit",
            label=self._label,
            digest=self._digest,
            start=syntax.literal(8 * _SAMPLING + 1),
            limit=syntax.case([(is_cell(*c), below(r)) for c, r in rates.items()], below(even)),
        )

    def _people(
        self,
        sizes: Mapping[tuple[str, int], int],
        even: float,
        rates: Mapping[tuple[str, int], float],
        seed: int,
    ) -> People:
        aligned = self._aligned
        whose: exp.Expr = self._digest
        known = []
        if aligned.plan.person:
            known.append(syntax.cast(self._value(aligned.plan.person), "VARCHAR"))
        if looked_up := aligned.layout.provenance.person:
            known.append(syntax.column(looked_up))
        if known:
            whose = syntax.fill(
                "coalesce(md5($seed || $person), $row)",
                seed=syntax.literal(f"{seed}:"),
                person=syntax.coalesce(known),
                row=whose,
            )
        survey = syntax.fill(
            "coalesce(CAST($w AS DOUBLE), 0)", w=aligned.weight or syntax.literal(1)
        )
        values = self._fetched([self._group, self._label, self._digest, whose, survey])
        names = [*aligned.value_counter.strata.groups.names, None]
        numbers = {name: number for number, name in enumerate(names)}
        group = np.array([numbers[name] for name in values[0].to_pylist()], dtype=np.int64)
        label = values[1].to_numpy().astype(np.int64)
        own, persons = _random_numbers(values[2]), _random_numbers(values[3])
        rate = np.array([[rates.get((g, y), even) for y in (0, 1)] for g in names])  # type: ignore[arg-type]
        return People(
            groups=tuple(UNKNOWN if name is None else name for name in names),
            group=group,
            positive=label == 1,
            person=np.unique(persons[_RANK] + persons[_FOLD] / 16**5, return_inverse=True)[1],
            fold=np.minimum(persons[_FOLD] * FOLDS / (1 - _CHECK_SHARE), CHECK).astype(np.int64),
            stands_for=1 / rate[group, label],
            survey=values[4].to_numpy().astype(np.float64),
            trains=own[_SAMPLING] < even,
            rank=own[_RANK],
            draw=own[_DRAW],
            unlabelled=np.array([sizes.get((g, None), 0) for g in names], dtype=np.float64),  # type: ignore[arg-type]
        )

    def _fetched(self, values: Sequence[exp.Expr]) -> list["pa.ChunkedArray[Any]"]:
        taken = syntax.Names([self._digest.name, self._tie.name])
        named = [exp.alias_(value.copy(), taken.new("value"), quoted=True) for value in values]
        query = syntax.select(named, self._table).order_by(self._digest.copy(), self._tie.copy())
        return self._aligned.engine.fetch_arrow(query).columns


def _rates(
    sizes: Mapping[tuple[str, int], int], most: int
) -> tuple[float, dict[tuple[str, int], float]]:
    """The share of the rows to sample, and the higher one of each small group and label."""
    labelled = {cell: rows for cell, rows in sizes.items() if cell[1] is not None}
    even = min(1.0, most / max(1, sum(labelled.values())))
    known = sorted(cell for cell in labelled if cell[0] is not None)
    if len(known) > _MOST_TOPPED_UP:
        return even, {}
    rates = {cell: min(1.0, _TOPPING_UP * most / len(known) / sizes[cell]) for cell in known}
    return even, {cell: rate for cell, rate in rates.items() if rate > even}


def _random_numbers(digests: "pa.ChunkedArray[Any]") -> Floats:
    """Four numbers from 0 to 1 for each digest."""
    texts: list[Any] = digests.to_pylist()
    numbers = np.frombuffer(bytes.fromhex("".join(texts)), ">u4")
    return numbers.reshape(-1, 4).T.astype(np.float64) / 2.0**32
