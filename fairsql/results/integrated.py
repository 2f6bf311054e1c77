"""What `integrate` and `wrangle` return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from sqlglot import exp

from fairsql.core.summary import Summary
from fairsql.fitted.fitting import fit_plan
from fairsql.plan.compile import compiler
from fairsql.plan.model import Plan
from fairsql.report.integrate_text import integrate_text
from fairsql.report.wrangle_text import wrangle_text
from fairsql.results.dataset import Dataset
from fairsql.results.deferred import Deferred, MaybeDeferred, value_of
from fairsql.results.files import DATA, HOLDOUT, HOLDOUT_SCRIPT, SCRIPT, Writer
from fairsql.results.transformed import FittedPlan, Transformed, plan_files
from fairsql.sharing.shown import shown_change
from fairsql.sources.catalog import Catalog
from fairsql.sql.script import Script


@dataclass(frozen=True, eq=False, repr=False)
class Integrated(Dataset):
    plan: Plan

    @property
    def fitted_plan(self) -> FittedPlan:
        """What prepares new rows alike. It is made on first use, from the engine's tables."""
        return self._fitting.value

    def transform(self, sources: object, **resources: Any) -> Transformed:
        """Every entity of new sources, prepared as these rows were. See `FittedPlan.transform`."""
        return self.fitted_plan.transform(sources, **resources)

    def _text(self) -> str:
        return integrate_text(self._summary())

    def _shown_script(self) -> Script:
        script, mask = value_of(self.script), value_of(self.mask)
        changes = tuple(shown_change(change, mask) for change in self.plan.interventions)
        if changes == self.plan.interventions:
            return script
        return compiler.script(self.plan.intervened(changes), self.catalog, script.heading)

    @cached_property
    def _fitting(self) -> Deferred[FittedPlan]:
        label, result = self.job.options.get("label"), partial(_table_of, self.rows)
        return Deferred(self.engine, _fitted, self.catalog, self.plan, label, result)

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        return {**super()._files(folder), **plan_files(self.fitted_plan, self.engine.dialect.name)}


def _fitted(
    catalog: Catalog, plan: Plan, label: str | None, result: Callable[[], str]
) -> FittedPlan:
    return FittedPlan(fit_plan(catalog, plan, label, result))


def _table_of(rows: MaybeDeferred[exp.Query]) -> str:
    (table,) = value_of(rows).find_all(exp.Table)
    return table.name


@dataclass(frozen=True, eq=False, repr=False)
class Wrangled(Integrated):
    """One of the plans that a method found.

    Attributes:
        verdict: The part of the summary that most plans have even before they are run.
        front: A result for each of those plans. They have no front, so that none refers to itself.
        place: This one's place in it.
        holdout: The people who were set aside, prepared alike and with none dropped.
    """

    verdict: MaybeDeferred[Summary]
    place: int
    holdout: Integrated | None = None
    front: tuple["Wrangled", ...] = ()

    @cached_property
    def alternatives(self) -> tuple["Wrangled", ...]:
        """The plans worth choosing from, the fairest first. This result is among them."""
        return tuple(
            self if each.place == self.place else replace(each, front=self.front)
            for each in self.front
        )

    @property
    def fair(self) -> bool:
        return bool(value_of(self.verdict)["fair"])

    @property
    def unmet(self) -> tuple[str, ...]:
        return tuple(map(value_of(self.mask).text, value_of(self.verdict)["unmet"]))

    def _text(self) -> str:
        return wrangle_text(self._summary())

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        files = super()._files(folder)
        if self.holdout is None:
            return files
        held = Dataset._files(self.holdout, folder)
        return {**files, HOLDOUT: held[DATA], HOLDOUT_SCRIPT: held[SCRIPT]}
