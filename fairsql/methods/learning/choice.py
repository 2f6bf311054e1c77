"""The plans that a search offers, before their rows are drawn. It imports no learner."""

from dataclasses import dataclass
from typing import Protocol

from fairsql.core.summary import Summary
from fairsql.methods.default.evaluator import Evaluation, Interventions
from fairsql.plan.interventions import Cap, Tilt


class ModelFindings(Protocol):
    def summary(self) -> Summary:
        """The `model_check` of a summary."""

    def goals(self) -> list[tuple[bool, str]]:
        """Whether each goal is met, and words for it: a phrase if it is, and else a sentence."""


@dataclass(frozen=True, eq=False)
class Choice:
    """`evaluation` has the table's own figures, as they are before any tilt.

    Attributes:
        tuned: What the tuning found of a model.
        rows: How many rows the sample says that the tilt leaves.
        balanced: False where it is to leave `shares` unmet, as the untouched table does.
    """

    evaluation: Evaluation
    tilt: Tilt | None = None
    models: ModelFindings | None = None
    tuned: Summary | None = None
    rows: int | None = None
    balanced: bool = True

    @property
    def columns(self) -> Interventions:
        return frozenset(c for c in self.evaluation.interventions if not isinstance(c, Cap))


@dataclass(frozen=True, eq=False)
class Chosen:
    """`front` holds `best`.

    Attributes:
        obstacle: Why no model of the label could be judged.
        offers: The goals worth stating, with what each should cost.
    """

    front: tuple[Choice, ...]
    best: Choice
    obstacle: str | None = None
    offers: tuple[Summary, ...] = ()
