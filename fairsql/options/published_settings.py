"""The settings of the published method: its strategy, weights, thresholds and diversity limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from fairsql.core.text import listing, suggestion
from fairsql.errors import OptionError
from fairsql.options.declaration import Options, option, stated
from fairsql.options.goals import Goals
from fairsql.options.kinds import FRACTION, as_given, fraction, one_of, whole_from

MethodName: TypeAlias = Literal["default", "published"]
Strategy: TypeAlias = Literal["representation", "proxy", "both"]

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
    def parse(cls, goals: Goals, **given: object) -> Self:
        """The method's options as `wrangle` takes them, with the defaults filled in."""
        own = Method.parse(given)
        strategy = own.strategy or ("representation" if goals.proxy_threshold is None else "both")
        _check_goals(goals, strategy)
        return cls(
            strategy,
            _weights(
                own.weights, ["representation", "proxy"] if strategy == "both" else [strategy]
            ),
            0.5 if own.min_coefficient is None else own.min_coefficient,
            3 if own.max_unchanged is None else own.max_unchanged,
            10 if own.max_attempts is None else own.max_attempts,
        )


@dataclass(frozen=True)
class Method(Options):
    """The choice of a method. The other options are the published one's alone."""

    method: MethodName = option(
        "default", one_of(MethodName), "'default', or 'published' for the paper's.", "NAME"
    )
    strategy: Strategy | None = option(None, one_of(Strategy), "Published: the biases to lower.")
    weights: object = option(
        None, as_given("numbers"), "Published: the cost's weights.", "proxy=0.7,nulls=0.3"
    )
    min_coefficient: float | None = option(
        None, FRACTION, "Published: a proxy's coefficient exceeds it.", "0.5"
    )
    max_unchanged: int | None = option(
        None, whole_from(1), "Published: jump after so many idle steps.", "3"
    )
    max_attempts: int | None = option(
        None, whole_from(0), "Published: the most tries at a jump.", "10"
    )

    def settings(self, goals: Goals) -> Settings | None:
        """None under the default method."""
        own = {name: value for name, value in stated(self).items() if value is not None}
        if own.pop("method") == "published":
            return Settings.parse(goals, **own)
        if own:
            raise OptionError(
                f"Only the published method takes {listing(own)}. Add method='published', or "
                f"remove {'it' if len(own) == 1 else 'them'}."
            )
        return None


def _check_goals(goals: Goals, strategy: Strategy) -> None:
    if goals.min_retained != Goals.min_retained:
        raise OptionError(
            "Only the default method takes 'min_retained': the published one never counts lost "
            "rows. Remove it, or remove method='published'."
        )
    if goals.weight is not None:
        raise OptionError(
            "Only the default method takes 'weight': the published equations count rows. Remove "
            "it, or remove method='published'."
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
