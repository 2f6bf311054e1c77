"""The settings of the published method: its strategy, weights, thresholds and diversity limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, get_args

from fairsql.core.text import listing, suggestion
from fairsql.errors import OptionError
from fairsql.options.goals import Goals, fraction
from fairsql.options.tailoring import whole_number

Strategy: TypeAlias = Literal["representation", "proxy", "both"]

# The options of `wrangle` that only this method understands.
OPTIONS = ("strategy", "weights", "min_coefficient", "max_unchanged", "max_attempts")
NULLS = "nulls"
# The weights of the paper's experiments. The active biases share the first equally.
_BIAS_WEIGHT, _NULLS_WEIGHT = 0.7, 0.3


@dataclass(frozen=True)
class Settings:
    """`weights` has the strategy's biases, "representation" or "proxy" or both, and "nulls"."""

    strategy: Strategy
    weights: Mapping[str, float]
    min_coefficient: float
    max_unchanged: int
    max_attempts: int

    @classmethod
    def parse(
        cls,
        goals: Goals,
        *,
        strategy: Strategy | None = None,
        weights: Mapping[str, float] | None = None,
        min_coefficient: float | None = None,
        max_unchanged: int | None = None,
        max_attempts: int | None = None,
    ) -> Self:
        if strategy is None:
            strategy = "representation" if goals.proxy_threshold is None else "both"
        if strategy not in get_args(Strategy):
            raise OptionError(
                f"No strategy {strategy!r}. Choose from {listing(get_args(Strategy))}."
            )
        _check_goals(goals, strategy)
        return cls(
            strategy,
            _weights(weights, ["representation", "proxy"] if strategy == "both" else [strategy]),
            0.5 if min_coefficient is None else fraction(min_coefficient, "min_coefficient"),
            3 if max_unchanged is None else whole_number(max_unchanged, "max_unchanged", least=1),
            10 if max_attempts is None else whole_number(max_attempts, "max_attempts"),
        )


def method_settings(method: object, goals: Goals, given: Mapping[str, object]) -> Settings | None:
    """The settings among the arguments of `wrangle`. None under the default method."""
    own = {name: given[name] for name in OPTIONS if given[name] is not None}
    if method == "published":
        return Settings.parse(goals, **own)  # type: ignore[arg-type]
    if method != "default":
        raise OptionError(f"method must be 'default' or 'published', not {method!r}.")
    if own:
        raise OptionError(
            f"Only the published method takes {listing(own)}. Add method='published', or remove "
            f"{'it' if len(own) == 1 else 'them'}."
        )
    return None


def _check_goals(goals: Goals, strategy: Strategy) -> None:
    if goals.min_retained != Goals.min_retained:
        raise OptionError(
            "Only the default method takes 'min_retained': the published one never counts lost "
            "rows. Remove it, or remove method='published'."
        )
    if goals.proxy_threshold is None and strategy != "representation":
        raise OptionError(
            f"strategy={strategy!r} needs a proxy_threshold. Give one, or use "
            "strategy='representation'."
        )
    if goals.shares is None and strategy == "proxy":
        return
    if not isinstance(goals.shares, Mapping) or len(goals.shares) != 1:
        raise OptionError(
            "The published method needs the desired share of one group, the unfavoured one, as in "
            "shares={'Female': 0.5}. With strategy='proxy', shares can be left out."
        )


def _weights(given: object, biases: Sequence[str]) -> dict[str, float]:
    usual = {**dict.fromkeys(biases, _BIAS_WEIGHT / len(biases)), NULLS: _NULLS_WEIGHT}
    if given is None:
        return usual
    if not isinstance(given, Mapping):
        raise OptionError(f"weights is a map such as {usual}, not {given!r}.")
    for name in given:
        if name not in usual:
            raise OptionError(
                f"This strategy has no weight {name!r}. {suggestion(str(name), usual)}"
            )
    if missing := [name for name in usual if name not in given]:
        raise OptionError(f"weights lacks {listing(missing)}. Give them all, as in {usual}.")
    weights = {name: fraction(given[name], f"The weight of {name!r}") for name in usual}
    if not math.isclose(total := math.fsum(weights.values()), 1):
        raise OptionError(f"The weights add up to {total:g}. Make them add up to 1, as in {usual}.")
    return weights
