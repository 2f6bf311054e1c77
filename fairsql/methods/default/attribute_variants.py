"""Count an attribute's variants: its values from some sources, over some rows, coarsened or not.

One GROUP BY over an attribute's candidate values gives every variant that it can have, with no
further query. Only wide attributes, and those counted by person, go back to the engine.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from fairsql.core.arrays import Ints
from fairsql.methods.default.aligned_table import COMPUTED, AlignedTable, Selection
from fairsql.methods.default.repairs import binning, dilution, merging
from fairsql.metrics.codes_or_quantity import is_codes
from fairsql.metrics.coding import NULL
from fairsql.metrics.proxies.counts import Counts
from fairsql.metrics.proxies.strength import Crosstab
from fairsql.metrics.proxies.value_counter import FEW_CELLS, CountRequest, ValueCells
from fairsql.options.goals import Goals
from fairsql.plan.interventions import Bin, Cap, Coarsening, Empty, Merge, Ranges
from fairsql.sql import syntax

# Ranges of text, and merged values counted by person, can be stronger than their sums foretold. So
# the aim is lowered by these factors until the real counts pass.
_AIMS = (1, 0.8, 0.5)
# In telling codes from a quantity, the smaller groups count as one.
_GROUPS_COMPARED = 8
# Each takes a few megabytes at most.
_RESOLUTIONS_KEPT = 16


class Variant(NamedTuple):
    attribute: str
    selection: Selection
    capped: bool
    coarsening: Coarsening | None = None


class VariantCounter:
    """`cap` is the one cap that a variant can be under."""

    def __init__(self, aligned: AlignedTable, cap: Cap | None, goals: Goals) -> None:
        self._aligned = aligned
        self._is_codes = goals.stated_codes
        self._values = aligned.value_counter
        self._kept = None if cap is None else aligned.kept(cap)
        self.strata = {False: aligned.strata(None), True: aligned.strata(cap)}
        names = list(aligned.columns)
        self._lengths = {
            name: self._values.length_to_count(column, self._choices(name))
            for name, column in aligned.columns.items()
        }
        self._cells = dict(
            zip(names, self._values.cells(list(map(self._joint, names))), strict=True)
        )
        self._fetched: dict[Variant, Counts] = {}
        self._resolved = lru_cache(_RESOLUTIONS_KEPT)(self._resolve)

    def is_cheap(self, attribute: str) -> bool:
        """Whether a variant of the attribute takes no query, and under a millisecond or so."""
        cells = self._cells[attribute]
        return cells is not None and len(cells.rows) <= FEW_CELLS and self._values.person is None

    def counts(self, variants: Iterable[Variant]) -> Iterable[Counts]:
        """The variants' counts. Those that need the engine share statements."""
        listed = list(variants)
        missing = [
            each
            for each in dict.fromkeys(listed)
            if not self._derivable(each) and each not in self._fetched
        ]
        for wide in (False, True):
            batch = [each for each in missing if self._surely_wide(each) == wide]
            counts = self._values.counts(list(map(self._request, batch)), known_wide=wide)
            self._fetched.update(zip(batch, counts, strict=True))
        return (self._fetched.get(each) or self._derived(each) for each in listed)

    def serving(self, attribute: str, selection: Selection) -> list[int]:
        """The selected sources that fill any cell. To exclude another would change nothing."""
        if (cells := self._cells[attribute]) is None:
            return sorted(selection - {COMPUTED})
        _, source_number = self._resolved(attribute, cells, selection)
        return np.flatnonzero(np.bincount(source_number - COMPUTED)[1:]).tolist()

    def by_source(self, variant: Variant) -> dict[int, Counts]:
        """The counts of the rows that each source fills. Empty for a wide attribute."""
        if (cells := self._cells[variant.attribute]) is None:
            return {}
        whole = self._unsummed(variant, cells)
        _, source_number = self._resolved(variant.attribute, cells, variant.selection)
        numbers = self.serving(variant.attribute, variant.selection)
        return {number: whole.only(source_number == number) for number in numbers}

    def replaced_values(self, variant: Variant) -> frozenset[object]:
        """The baseline's values that give way to others. Empty where any cell is lost."""
        name = variant.attribute
        if (cells := self._cells[name]) is None:
            return frozenset()
        before = self._unsummed(self.unswitched(variant), cells)
        after, _ = self._resolved(name, cells, variant.selection)
        changed = (before.value != after) & (before.rows > 0)
        if before.labels is None or (after[changed] == NULL).any():
            return frozenset()
        return frozenset(before.labels[code] for code in np.unique(before.value[changed]))

    def unswitched(self, variant: Variant) -> Variant:
        """The attribute as the baseline has it, over the same rows."""
        name = variant.attribute
        return Variant(name, self._aligned.original[name], variant.capped)

    def left_behind(self, variant: Variant, threshold: float) -> float:
        """The strength that was removed from some sources and left in others."""
        name, original = variant.attribute, self.unswitched(variant)
        if (cells := self._cells[name]) is not None:
            before = self._unsummed(original, cells)
            return dilution.left_behind(before, *self._resolved(name, cells, variant.selection))
        # A wide domain's values are not in hand, so the untouched rows must pass by themselves.
        untouched = variant.selection & original.selection
        if untouched == {COMPUTED}:
            return 0.0
        request = self._request(Variant(name, untouched, variant.capped))
        same = syntax.equal(request.values[0].copy(), self._aligned.value(name, original.selection))
        where = syntax.all_of(filter(None, [same, request.where and request.where.copy()]))
        (counts,) = self._values.counts([replace(request, where=where)])
        return 0.0 if dilution.plainly_harmless(counts, threshold) else 1.0

    def coarsenings(self, variant: Variant, threshold: float) -> Iterator[Coarsening]:
        """Coarsenings that should pass, the gentlest first."""
        name = variant.attribute
        self._count_whole(name)
        (counts,) = self.counts([variant])
        column = self._aligned.columns[name]
        for aim in _AIMS if self._values.person else _AIMS[:1]:
            found: Merge | Bin | None = None
            if column.is_ordered and not self.is_codes(name):
                medians = partial(self._values.medians, self._request(variant))
                found = binning.quantile_bins(name, counts, aim * threshold, medians)
            elif column.kind != "other":
                found = merging.merge(name, counts, aim * threshold)
            if found is None:
                break
            yield found
        for aim in _AIMS if column.kind == "text" else ():
            yield from binning.text_ranges(name, counts, aim * threshold)

    def is_codes(self, attribute: str) -> bool:
        """Whether it holds numbers that are to be merged like text, and never binned."""
        if not self._aligned.columns[attribute].is_number:
            return False
        if attribute not in self._is_codes and (cells := self._cells[attribute]) is not None:
            original = Variant(attribute, self._aligned.original[attribute], False)
            counts = self._unsummed(original, cells).summed()
            self._is_codes[attribute] = _are_codes(attribute, counts)
        return self._is_codes.get(attribute, False)

    def _count_whole(self, name: str) -> None:
        """Long text is counted by its start, until a coarsening has to name its values."""
        if self._lengths[name] is not None:
            self._lengths[name] = None
            if self._cells[name] is not None:
                (self._cells[name],) = self._values.cells([self._joint(name)])
            self._fetched = {v: each for v, each in self._fetched.items() if v.attribute != name}

    def _choices(self, name: str) -> tuple[exp.Expr, ...]:
        return tuple(syntax.column(choice.value) for choice in self._aligned.layout.choices[name])

    def _joint(self, name: str) -> CountRequest:
        choices = self._aligned.layout.choices[name]
        tags = [
            syntax.column(choice.source_number)
            for choice in choices
            if choice.source_number is not None
        ]
        kept = [] if self._kept is None else [syntax.cast(self._kept.copy(), "INTEGER")]
        column, length = self._aligned.columns[name], self._lengths[name]
        return CountRequest(column, self._choices(name), (*tags, *kept), length=length)

    def _request(self, variant: Variant) -> CountRequest:
        column = self._aligned.columns[variant.attribute]
        value = self._aligned.value(variant.attribute, variant.selection)
        if variant.coarsening is not None:
            value = syntax.with_value(variant.coarsening.sql(column), value)
            column = variant.coarsening.output(column)
        length = None if variant.coarsening else self._lengths[variant.attribute]
        where, is_binned = (
            self._kept if variant.capped else None,
            isinstance(variant.coarsening, Bin),
        )
        return CountRequest(column, (value,), where=where, length=length, is_binned=is_binned)

    def _derivable(self, variant: Variant) -> bool:
        cells, change = self._cells[variant.attribute], variant.coarsening
        if cells is None or self._values.person is not None or isinstance(change, Ranges):
            return isinstance(change, Empty)
        # Among many values, the order of the new ones' names can matter.
        return not (isinstance(change, Merge) and self._unsummed(variant, cells).has_many_singles)

    def _surely_wide(self, variant: Variant) -> bool:
        """Whether to skip trying to fetch cells. A category's are worth it, for merging."""
        name = variant.attribute
        plain = self._aligned.columns[name].is_ordered and variant.coarsening is None
        return plain and self._cells[name] is None

    def _derived(self, variant: Variant) -> Counts:
        if isinstance(variant.coarsening, Empty):
            return Counts.all_null(self.strata[variant.capped])
        cells = self._cells[variant.attribute]
        assert cells is not None
        counts = self._unsummed(variant, cells).summed()
        if isinstance(variant.coarsening, Merge):
            return merging.merged(counts, variant.coarsening)
        if isinstance(variant.coarsening, Bin):
            return binning.binned(counts, variant.coarsening)
        return counts

    def _unsummed(self, variant: Variant, cells: ValueCells) -> Counts:
        """A cell for each of the joint cells, with no rows where the cap drops them."""
        value, _ = self._resolved(variant.attribute, cells, variant.selection)
        rows = cells.rows * cells.tags[-1] if variant.capped else cells.rows
        ordered = self._aligned.columns[variant.attribute].is_ordered
        return cells.unsummed(self._values.strata, ordered, value, rows, rows)

    def _resolve(self, name: str, cells: ValueCells, selection: Selection) -> tuple[Ints, Ints]:
        """Each joint cell's value and source: `AlignedTable.value`, in numpy."""
        value = np.full(len(cells.rows), NULL)
        source_number = np.full(len(cells.rows), COMPUTED)
        tags = iter(cells.tags)
        # The last place is that of COMPUTED.
        selected = np.zeros(len(self._aligned.plan.column_sources) + 1, dtype=bool)
        selected[list(selection)] = True
        for choice, codes in zip(self._aligned.layout.choices[name], cells.codes, strict=True):
            own = (
                next(tags)
                if choice.source_number is not None
                else self._aligned.source_numbers(choice)[0]
            )
            fills = (value == NULL) & (codes != NULL) & selected[own]
            value += fills * codes
            source_number += fills * (own - COMPUTED)
        return value, source_number


def _are_codes(attribute: str, counts: Counts) -> bool:
    assert counts.values is not None
    table = Crosstab.of(counts, counts.strata.groups).without_nulls()
    groups = np.argsort(-np.bincount(table.group, table.people), kind="stable")
    place = np.minimum(np.argsort(groups), _GROUPS_COMPARED)
    present, value = np.unique(table.value, return_inverse=True)
    people = np.zeros((len(present), max(2, place.max(initial=0) + 1)))
    np.add.at(people, (value, place[table.group]), table.people)
    numbers = counts.values.take(present - 1).to_numpy(zero_copy_only=False)
    return is_codes(attribute, numbers, people)
