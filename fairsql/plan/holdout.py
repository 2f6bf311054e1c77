"""The people who are set aside before anything is measured, and the SQL that finds them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.sql import syntax


@dataclass(frozen=True)
class Holdout:
    """People are held out by a `condition` on attributes, or else by lot.

    Attributes:
        below: By lot, those whose `lot` sorts before this text are held out.
        is_output: The plan gives these people's rows, and not the training table's.
    """

    condition: exp.Expr | None = None
    below: str = ""
    seed: int = 0
    is_output: bool = False

    @property
    def attributes(self) -> tuple[str, ...]:
        """Those that the condition reads, which no intervention may change."""
        read = self.condition.find_all(exp.Column) if self.condition else ()
        return tuple(dict.fromkeys(column.name for column in read))

    def lot(self, person: exp.Expr) -> exp.Expr:
        # Without a word of its own, a cap would rank the rest by the same digest.
        return syntax.fill("md5($s || $p)", s=syntax.literal(f"holdout {self.seed}:"), p=person)

    def holds(self, person: exp.Expr, may_repeat: bool) -> exp.Expr:
        """Whether a row is held out. It is never NULL."""
        if self.condition is None:
            return self.lot(person) < syntax.literal(self.below)
        if not may_repeat:
            return syntax.fill("coalesce($met, false)", met=self.condition)
        anywhere = "max(CASE WHEN $met THEN 1 ELSE 0 END) OVER (PARTITION BY $person) = 1"
        return syntax.fill(anywhere, met=self.condition, person=person)

    def describe(self) -> str:
        if self.condition is None:
            return f"people drawn by lot with the seed {self.seed}"
        return f"people with a row where {self.condition.sql(syntax.DIALECT)}"


def first_known(names: Sequence[str]) -> exp.Expr:
    """A row's person as text: the first of these columns that has a value."""
    return syntax.coalesce([syntax.cast(syntax.column(name), "VARCHAR") for name in names])
