"""What `integrate` and `wrangle` return."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from fairsql.core.summary import Summary
from fairsql.plan.model import Plan
from fairsql.report.integrate_text import integrate_text
from fairsql.report.wrangle_text import wrangle_text
from fairsql.results.dataset import Dataset
from fairsql.results.files import DATA, HOLDOUT, HOLDOUT_SCRIPT, SCRIPT, Writer


@dataclass(frozen=True, eq=False, repr=False)
class Integrated(Dataset):
    plan: Plan

    def __str__(self) -> str:
        return integrate_text(self._summary())


@dataclass(frozen=True, eq=False, repr=False)
class Wrangled(Integrated):
    """One of the plans that a method found.

    Attributes:
        verdict: The part of the summary that is known even before the plan is run.
        front: A result for each of those plans. They have no front, so that none refers to itself.
        place: This one's place in it.
        holdout: The people who were set aside, prepared alike and with none dropped.
    """

    verdict: Summary
    place: int
    holdout: Integrated | None = None
    front: tuple["Wrangled", ...] = ()

    @cached_property
    def alternatives(self) -> tuple["Wrangled", ...]:
        """The Pareto front of bias against loss, least biased first. This result is among them."""
        return tuple(
            self if each.place == self.place else replace(each, front=self.front)
            for each in self.front
        )

    @property
    def fair(self) -> bool:
        return bool(self.verdict["fair"])

    @property
    def unmet(self) -> tuple[str, ...]:
        return tuple(self.verdict["unmet"])

    def __str__(self) -> str:
        return wrangle_text(self._summary())

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        files = super()._files(folder)
        if self.holdout is None:
            return files
        held = self.holdout._files(folder)
        return {**files, HOLDOUT: held[DATA], HOLDOUT_SCRIPT: held[SCRIPT]}
