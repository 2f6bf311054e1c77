"""Which values of a label or a prediction count as the positive outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.core.values import caseless, find_values
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.sql import syntax

# An outcome with more values than this is a score or a measurement.
_MAX_VALUES = 1000
# To `caseless`, true is 1 and false is 0.
_YES = {"1", "t", "yes", "y"}
_NO = {"0", "-1", "f", "no", "n"}
_VALUES = """
SELECT CAST($value AS VARCHAR) AS v, count(*) AS n FROM $source WHERE $value IS NOT NULL
GROUP BY 1 ORDER BY 2, 1 DESC LIMIT $most
"""


@dataclass(frozen=True)
class Outcome:
    """An outcome's values as text, the rarest first, and those of them that are positive."""

    values: tuple[str, ...]
    positive: tuple[str, ...]

    def test(self, value: exp.Expr) -> exp.Expr:
        """1 for a positive value, 0 for another, and NULL where there is none."""
        positive = syntax.one_of(syntax.cast(value.copy(), "VARCHAR"), self.positive)
        known = syntax.not_null(value.copy())
        return syntax.case([(positive, syntax.literal(1)), (known, syntax.literal(0))])


def is_yes_or_no(value: str) -> bool:
    return caseless(value) in _YES | _NO


def outcome_values(engine: Engine, value: exp.Expr, source: str) -> tuple[str, ...]:
    most = syntax.literal(_MAX_VALUES + 1)
    query = syntax.fill_query(_VALUES, value=value, source=syntax.table(source), most=most)
    return tuple(text for text, _ in engine.fetch(query))


def label_outcome(values: tuple[str, ...], positive: Sequence[object]) -> Outcome | None:
    """With no `positive`: yes, true or 1, or else the rarer of two. None where it is unclear."""
    if len(values) > _MAX_VALUES:
        return None
    if positive:
        return Outcome(values, chosen) if (chosen := find_values(positive, values)) else None
    if _is_yes_or_no(values):
        return Outcome(values, find_values(_YES, values))
    if len(values) != 2:
        return None
    return Outcome(values, find_values(["1", "yes"], values) or values[:1])


def prediction_outcome(name: str, values: tuple[str, ...], label: Outcome) -> Outcome:
    """A prediction is in the label's own values, or is a yes or no for its positive ones."""
    if len(find_values(label.values, values)) == len(values):
        return Outcome(values, find_values(label.positive, values))
    if _is_yes_or_no(values):
        # True is the label's yes, even where its no is the favourable value.
        means_no = _is_yes_or_no(label.values) and not find_values(_YES, label.positive)
        return Outcome(values, find_values(_NO if means_no and label.positive else _YES, values))
    raise OptionError(
        f"The prediction {name!r} must hold the label's values ({listing(label.values[:5])}), or "
        "true and false. To audit a score, say whom it selects: threshold=0.5 for a score >= 0.5, "
        "or select=0.2 for the highest fifth."
    )


def yes_or_no_outcome(values: tuple[str, ...], positive: Sequence[object]) -> Outcome | None:
    """For values that are yes or no, even if none of them is the positive one. Otherwise None."""
    wanted = set(map(caseless, positive)) or {"1"}
    meant = next((words for words in (_YES, _NO) if wanted <= words), None)
    return Outcome(values, find_values(meant, values)) if meant and _is_yes_or_no(values) else None


def _is_yes_or_no(values: tuple[str, ...]) -> bool:
    words = set(map(caseless, values))
    return words <= _YES | _NO and len(words & _NO) <= 1
