"""The aligned table: every entity once, from which each plan's columns are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias

from sqlglot import exp

from fairsql.core.groups import ordered
from fairsql.engines.engine import Engine
from fairsql.metrics.proxies.value_counter import ValueCounter
from fairsql.metrics.strata import Strata, find_strata
from fairsql.plan.compile.aligned import Aligned, ChoiceColumn
from fairsql.plan.compile.compiler import aligned
from fairsql.plan.compile.query_parts import Steps
from fairsql.plan.compile.tilt_sql import drawn_rows, with_chances
from fairsql.plan.interventions import Cap, Intervention, Tilt
from fairsql.plan.model import ColumnSource, Plan, source_is_used
from fairsql.plan.run.execution import Execution, Untouched, execute_aligned
from fairsql.plan.run.in_place import aligned_in_place, is_read_in_place
from fairsql.plan.run.staging import materialise_joined
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.group_keys import totals_by

# The sources of one attribute that a plan uses, by their numbers in `Plan.column_sources`.
Selection: TypeAlias = frozenset[int]
# The number of whatever fills a choice that has no sources, such as an expression.
COMPUTED = -1

# Ranks are counted by their first three digits, so that only a 4,096th of the rows need be sorted.
_LAST_KEPT = """
WITH counted AS (
    SELECT $group AS g, substr($sample_rank, 1, 3) AS prefix, count(*) AS n
    FROM $table GROUP BY 1, 2),
summed AS (
    SELECT g, prefix, n, $last - (sum(n) OVER (PARTITION BY g ORDER BY prefix) - n) AS wanted
    FROM counted),
keyed AS (SELECT $group AS g, $sample_rank AS sample_rank, $tie AS tie FROM $table),
ranked AS (
    SELECT keyed.g, sample_rank, tie, wanted,
        row_number() OVER (PARTITION BY keyed.g ORDER BY sample_rank, tie) AS place,
        max(tie) OVER (PARTITION BY keyed.g, sample_rank) AS last_tie
    FROM keyed JOIN summed ON keyed.g = summed.g AND substr(sample_rank, 1, 3) = prefix
    WHERE wanted BETWEEN 1 AND n)
SELECT g, sample_rank, CASE WHEN tie < last_tie THEN tie END FROM ranked WHERE place = wanted
"""
_PAST_TIE = "$rank > $last OR ($rank = $last AND $tie > $last_tie)"


@dataclass(frozen=True, eq=False)
class AlignedTable:
    """`table` has the baseline's rows. `everyone` also has those that it drops or holds out."""

    plan: Plan
    layout: Aligned
    table: str
    everyone: str
    engine: Engine
    in_place: bool = False
    _kept: dict[Cap, exp.Expr] = field(default_factory=dict)

    @classmethod
    def align(cls, engine: Engine, plan: Plan, seed: int | None) -> Self:
        """Run the joins and unions, once. Only with a seed can the rows be capped."""
        layout = aligned(plan, seed)
        view = aligned_in_place(engine, plan, layout)
        table = view or materialise_joined(
            engine, layout.query, lambda unions: aligned(plan, seed, unions).query, "aligned"
        )
        whole = cls(plan, layout, table, table, engine, in_place=view is not None)
        stays = whole._complete()
        if layout.held_out:
            stays.append(~syntax.column(layout.held_out))
        if not stays:
            return whole
        rows = syntax.select([exp.Star()], table).where(*stays, copy=False)
        return replace(whole, table=engine.view(rows, "training"))

    def _complete(self) -> list[exp.Expr]:
        return [syntax.not_null(self.value(n, self.original[n])) for n in self.plan.require]

    def untouched(self) -> Untouched:
        """Let go of all but the baseline's rows, with those who are held out."""
        if self.table != self.everyone:
            self.engine.drop(self.table)
        person = self.layout.provenance.person
        values = {name: self.value(name, selection) for name, selection in self.original.items()}
        values |= {person: syntax.column(person)} if person else {}
        return Untouched(self.everyone, values, syntax.all_of(self._complete()), person)

    @cached_property
    def columns(self) -> Mapping[str, Column]:
        """The target's attributes."""
        return {output.name: output.column for output in self.plan.outputs if not output.hidden}

    @cached_property
    def value_counter(self) -> ValueCounter:
        held_in = zip(self.plan.sensitive, self.plan.group_columns, strict=True)
        values = {name: self.value(column, self.original[column]) for name, column in held_in}
        strata = find_strata(self.engine, self.table, values, self.weight)
        sensitive, person = tuple(values.values()), self.layout.provenance.person
        return ValueCounter(self.engine, self.table, sensitive, strata, person, self.plan.ids)

    @property
    def weight(self) -> exp.Expr | None:
        """SQL for a row's survey weight."""
        name = self.plan.weight
        return None if name is None else self.value(name, self.original[name])

    def strata(self, cap: Cap | None) -> Strata:
        """Who is left under a cap. With weights, that depends on which rows it keeps."""
        strata = self.value_counter.strata
        if cap is None:
            return strata
        capped = strata.capped(dict(cap.limits))
        if self.weight is None:
            return capped
        values = dict(zip(strata.sensitive, self.value_counter.sensitive, strict=True))
        kept = syntax.case([(self.kept(cap), self.weight)])
        return replace(capped, weights=find_strata(self.engine, self.table, values, kept).weights)

    @cached_property
    def column_sources(self) -> Mapping[str, Mapping[int, ColumnSource]]:
        """The sources that each attribute can switch between, in order of preference."""
        return {
            name: {
                self._numbers[source]: source
                for choice in choices
                for source in choice.column_sources
            }
            for name, choices in self.layout.choices.items()
        }

    @cached_property
    def original(self) -> Mapping[str, Selection]:
        """Each attribute's selection in the baseline."""
        return {name: self.selection(name, frozenset()) for name in self.column_sources}

    def selection(self, name: str, exclusions: frozenset[Intervention]) -> Selection:
        used = (
            n for n, each in self.column_sources[name].items() if source_is_used(each, exclusions)
        )
        return frozenset([COMPUTED, *used])

    def source_numbers(self, choice: ChoiceColumn) -> list[int]:
        return [self._numbers[source] for source in choice.column_sources] or [COMPUTED]

    def value(self, name: str, selection: Selection) -> exp.Expr:
        """SQL for an attribute: the first non-null choice whose source is selected."""
        return syntax.coalesce(self._candidates(name, selection))

    def _candidates(self, name: str, selection: Selection) -> list[exp.Expr]:
        values: list[exp.Expr] = []
        for choice in self.layout.choices[name]:
            used = [number for number in self.source_numbers(choice) if number in selection]
            if used == self.source_numbers(choice):
                values.append(syntax.column(choice.value))
            elif used and choice.source_number is not None:
                selected = syntax.one_of(syntax.column(choice.source_number), used)
                values.append(syntax.case([(selected, syntax.column(choice.value))]))
        types = (output.column.type for output in self.plan.outputs if output.name == name)
        return values or [syntax.cast(exp.Null(), next(types))]

    def kept(self, cap: Cap) -> exp.Expr:
        """SQL for whether the cap keeps a row: whether it ranks no later than the last one kept."""
        if cap not in self._kept:
            self._kept[cap] = self._up_to_last(cap)
        return self._kept[cap].copy()

    def tilted(self, tilt: Tilt, changes: frozenset[Intervention]) -> Self:
        """The rows that a tilt keeps, in a table of their own, which the caller must drop."""
        assert self.layout.sample_rank is not None
        steps, source, chance = self._with_chances(tilt, changes)
        digest = syntax.column(self.layout.sample_rank[0])
        source = drawn_rows(steps, source, chance, digest, tilt.seed)
        rows = syntax.select(map(syntax.column, self.layout.query.named_selects), source)
        query = syntax.with_steps(((step.name, step.query) for step in steps.steps), rows)
        table = self.engine.materialise(query, "tilted", in_order=False)
        return replace(self, table=table, in_place=False, _kept={})

    def weights_by_group(
        self, tilt: Tilt | None, changes: frozenset[Intervention]
    ) -> dict[str, float]:
        """Each group's total of the survey weights times the chances."""
        steps, source, weight = Steps((), ()), self.table, syntax.literal(1)
        if tilt is not None:
            steps, source, weight = self._with_chances(tilt, changes)
        total = syntax.fill(
            "coalesce(sum(CAST($a AS DOUBLE) * $b), 0)",
            a=weight,
            b=self.weight or syntax.literal(1),
        )
        totals = totals_by([syntax.column(self.layout.group)], [total], source)
        query = syntax.with_steps(((step.name, step.query) for step in steps.steps), totals)
        return ordered({g: total for g, total in self.engine.fetch(query) if g is not None})

    def execute(self, plan: Plan, tilted: Self | None = None) -> Execution:
        """Run a plan over these entities, with no need to join them again.

        `tilted` has the rows that the plan's tilt keeps.
        """
        changes, left = frozenset(plan.interventions), tilted or self
        candidates = {
            n: self._candidates(n, self.selection(n, changes)) for n in self.column_sources
        }
        kept = exp.true() if plan.cap is None else left.kept(plan.cap)
        provenance, held_out = self.layout.provenance, self.layout.held_out
        return execute_aligned(
            self.engine,
            plan,
            self.everyone,
            provenance,
            candidates,
            kept,
            left.table,
            held_out,
            in_place=left.in_place and is_read_in_place(self.engine, plan, identified=False),
        )

    def _with_chances(
        self, tilt: Tilt, changes: frozenset[Intervention]
    ) -> tuple[Steps, str, exp.Expr]:
        def value_of(name: str) -> exp.Expr:
            return self.value(name, self.selection(name, changes))

        steps, names = Steps([self.table], ()), syntax.Names(self.layout.query.named_selects)
        return steps, *with_chances(steps, names, self.table, tilt, value_of)

    def _up_to_last(self, cap: Cap) -> exp.Expr:
        """Every count tests this on every row, so it reads `tie` only where that decides."""
        assert self.layout.sample_rank is not None
        group, rank, tie = map(syntax.column, (self.layout.group, *self.layout.sample_rank))
        query = syntax.fill_query(
            _LAST_KEPT,
            table=syntax.table(self.table),
            group=group,
            sample_rank=rank,
            tie=tie,
            last=syntax.switch(syntax.column("g"), cap.limits),
        )
        last = {name: ("", None) for name, _ in cap.limits}
        last |= {name: (text, number) for name, text, number in self.engine.fetch(query)}

        def is_past(name: str) -> exp.Expr:
            text, number = last[name]
            past = "$rank > $last" if number is None else _PAST_TIE
            cut = {"last": syntax.literal(text), "last_tie": syntax.literal(number)}
            is_member = syntax.equal(group.copy(), syntax.literal(name))
            return syntax.all_of([is_member, syntax.fill(past, rank=rank, tie=tie, **cut)])

        return syntax.case([(is_past(name), exp.false()) for name in last], exp.true())

    @cached_property
    def _numbers(self) -> Mapping[ColumnSource, int]:
        return {source: number for number, source in enumerate(self.plan.column_sources)}
