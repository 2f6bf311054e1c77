"""The fragments of a plan's measurement: one attribute's counts, from some sources, over some rows.

One GROUP BY over an attribute's candidate values gives every fragment that it can have, with no
further query. Only wide attributes, and those counted by person, go back to the engine.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from fairsql.methods.default.aligned_table import COMPUTED, Entities, Selection
from fairsql.methods.default.repairs import binning, dilution, merging
from fairsql.metrics.proxies.counts import NULL, Counts
from fairsql.metrics.proxies.value_counter import Cells, Request
from fairsql.metrics.strata import Ints
from fairsql.plan.compile.coarsening_sql import coarsened
from fairsql.plan.interventions import Bin, Cap, Empty, Merge
from fairsql.sql import syntax

# Counted by person, merged values can be stronger than their sums foretold. So the aim is lowered
# by these factors until the real counts pass.
_AIMS = (1, 0.8, 0.5)
_FEW_CELLS = 20_000
# Each takes a few megabytes at most.
_RESOLUTIONS_KEPT = 16


class Fragment(NamedTuple):
    attribute: str
    selection: Selection
    capped: bool
    coarsening: Merge | Bin | Empty | None = None


class Fragments:
    """`cap` is the one cap that a fragment can be under."""

    def __init__(self, entities: Entities, cap: Cap | None) -> None:
        self._entities = entities
        self._tally = entities.tally
        self._kept = None if cap is None else entities.kept(cap)
        strata = self._tally.strata
        self.strata = {False: strata, True: strata.capped(dict(cap.limits) if cap else {})}
        names = list(entities.columns)
        self._cells = dict(
            zip(names, self._tally.cells(list(map(self._joint, names))), strict=True)
        )
        self._fetched: dict[Fragment, Counts] = {}
        self._resolved = lru_cache(_RESOLUTIONS_KEPT)(self._resolve)

    def is_cheap(self, attribute: str) -> bool:
        """Whether a fragment of the attribute takes no query, and under a millisecond or so."""
        cells = self._cells[attribute]
        return cells is not None and len(cells.rows) <= _FEW_CELLS and self._tally.person is None

    def counts(self, fragments: Iterable[Fragment]) -> Iterable[Counts]:
        """The fragments' counts. Those that need the engine share statements."""
        listed = list(fragments)
        missing = [
            each
            for each in dict.fromkeys(listed)
            if not self._derivable(each) and each not in self._fetched
        ]
        for wide in (False, True):
            batch = [each for each in missing if self._surely_wide(each) == wide]
            counts = self._tally.counts(list(map(self._request, batch)), known_wide=wide)
            self._fetched.update(zip(batch, counts, strict=True))
        return (self._fetched.get(each) or self._derived(each) for each in listed)

    def serving(self, attribute: str, selection: Selection) -> list[int]:
        """The selected sources that fill any cell. To exclude another would change nothing."""
        if (cells := self._cells[attribute]) is None:
            return sorted(selection - {COMPUTED})
        _, source_number = self._resolved(attribute, cells, selection)
        return sorted(set(np.unique(source_number).tolist()) - {COMPUTED})

    def by_source(self, fragment: Fragment) -> dict[int, Counts]:
        """The counts of the rows that each source fills. Empty for a wide attribute."""
        if (cells := self._cells[fragment.attribute]) is None:
            return {}
        whole = self._unsummed(fragment, cells)
        _, source_number = self._resolved(fragment.attribute, cells, fragment.selection)
        numbers = self.serving(fragment.attribute, fragment.selection)
        return {number: whole.only(source_number == number) for number in numbers}

    def replaced_values(self, fragment: Fragment) -> frozenset[object]:
        """The baseline's values that give way to others. Empty where any cell is lost."""
        name = fragment.attribute
        if (cells := self._cells[name]) is None:
            return frozenset()
        before = self._unsummed(self.unswitched(fragment), cells)
        after, _ = self._resolved(name, cells, fragment.selection)
        changed = (before.value != after) & (before.rows > 0)
        if before.labels is None or (after[changed] == NULL).any():
            return frozenset()
        return frozenset(before.labels[code] for code in np.unique(before.value[changed]))

    def unswitched(self, fragment: Fragment) -> Fragment:
        """The attribute as the baseline has it, over the same rows."""
        name = fragment.attribute
        return Fragment(name, self._entities.original[name], fragment.capped)

    def left_behind(self, fragment: Fragment, threshold: float) -> float:
        """The strength that was removed from some sources and left in others."""
        name, original = fragment.attribute, self.unswitched(fragment)
        if (cells := self._cells[name]) is not None:
            before = self._unsummed(original, cells)
            return dilution.left_behind(before, *self._resolved(name, cells, fragment.selection))
        # A wide domain's values are not in hand, so the untouched rows must pass by themselves.
        untouched = fragment.selection & original.selection
        if untouched == {COMPUTED}:
            return 0.0
        request = self._request(Fragment(name, untouched, fragment.capped))
        same = syntax.equal(
            request.values[0].copy(), self._entities.value(name, original.selection)
        )
        where = syntax.all_of(filter(None, [same, request.where and request.where.copy()]))
        (counts,) = self._tally.counts([replace(request, where=where)])
        return 0.0 if dilution.plainly_harmless(counts, threshold) else 1.0

    def coarsenings(self, fragment: Fragment, threshold: float) -> Iterable[Merge | Bin]:
        """Coarsenings that should pass, the gentlest first."""
        name = fragment.attribute
        (counts,) = self.counts([fragment])
        column = self._entities.columns[name]
        for aim in _AIMS if self._tally.person else _AIMS[:1]:
            found: Merge | Bin | None = None
            if column.is_ordered:
                medians = partial(self._tally.medians, self._request(fragment))
                found = binning.quantile_bins(name, counts, aim * threshold, medians)
            elif column.kind != "other":
                found = merging.merge(name, counts, aim * threshold)
            if found is None:
                return
            yield found

    def _joint(self, name: str) -> Request:
        choices = self._entities.layout.choices[name]
        tags = [
            syntax.column(choice.source_number)
            for choice in choices
            if choice.source_number is not None
        ]
        kept = [] if self._kept is None else [syntax.cast(self._kept.copy(), "INTEGER")]
        values = tuple(syntax.column(choice.value) for choice in choices)
        return Request(self._entities.columns[name], values, (*tags, *kept))

    def _request(self, fragment: Fragment) -> Request:
        column = self._entities.columns[fragment.attribute]
        value = self._entities.value(fragment.attribute, fragment.selection)
        if fragment.coarsening is not None:
            value = coarsened(column, fragment.coarsening).transform(
                partial(_column_replaced, value), copy=False
            )
        if isinstance(fragment.coarsening, Merge):
            column = replace(column, type="VARCHAR")
        return Request(column, (value,), where=self._kept if fragment.capped else None)

    def _derivable(self, fragment: Fragment) -> bool:
        in_hand = self._cells[fragment.attribute] is not None and self._tally.person is None
        return in_hand or isinstance(fragment.coarsening, Empty)

    def _surely_wide(self, fragment: Fragment) -> bool:
        """Whether to skip trying to fetch cells. A category's are worth it, for merging."""
        name = fragment.attribute
        plain = self._entities.columns[name].is_ordered and fragment.coarsening is None
        return plain and self._cells[name] is None

    def _derived(self, fragment: Fragment) -> Counts:
        if isinstance(fragment.coarsening, Empty):
            return Counts.all_null(self.strata[fragment.capped])
        cells = self._cells[fragment.attribute]
        assert cells is not None
        counts = self._unsummed(fragment, cells).summed()
        if isinstance(fragment.coarsening, Merge):
            return merging.merged(counts, fragment.coarsening)
        if isinstance(fragment.coarsening, Bin):
            return binning.binned(counts, fragment.coarsening)
        return counts

    def _unsummed(self, fragment: Fragment, cells: Cells) -> Counts:
        """A cell for each of the joint cells, with no rows where the cap drops them."""
        value, _ = self._resolved(fragment.attribute, cells, fragment.selection)
        rows = cells.rows * cells.tags[-1] if fragment.capped else cells.rows
        ordered = self._entities.columns[fragment.attribute].is_ordered
        repeats = np.ones(len(cells.values) + 1)
        strata = self._tally.strata
        return Counts(strata, value, cells.stratum, rows, rows, repeats, ordered, cells.values)

    def _resolve(self, name: str, cells: Cells, selection: Selection) -> tuple[Ints, Ints]:
        """Each joint cell's value and source: `Entities.value`, in numpy."""
        value = np.full(len(cells.rows), NULL)
        source_number = np.full(len(cells.rows), COMPUTED)
        tags = iter(cells.tags)
        # The last place is that of COMPUTED.
        selected = np.zeros(len(self._entities.plan.column_sources) + 1, dtype=bool)
        selected[list(selection)] = True
        for choice, codes in zip(self._entities.layout.choices[name], cells.codes, strict=True):
            own = (
                next(tags)
                if choice.source_number is not None
                else self._entities.source_numbers(choice)[0]
            )
            fills = (value == NULL) & (codes != NULL) & selected[own]
            value += fills * codes
            source_number += fills * (own - COMPUTED)
        return value, source_number


def _column_replaced(value: exp.Expr, node: exp.Expr) -> exp.Expr:
    return value.copy() if isinstance(node, exp.Column) else node
