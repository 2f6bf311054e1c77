"""What to collect, and on what terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, Self, TypeAlias, get_args

from fairsql.core.text import suggestion
from fairsql.errors import LimitError, OptionError
from fairsql.options.name_lists import name_tuple

PolicyName: TypeAlias = Literal[
    "auto", "lp", "dp", "binary", "coupon", "ratio", "ucb", "epsilon", "random"
]
POLICIES: tuple[str, ...] = get_args(PolicyName)
# A group is a value, or for several attributes a tuple of values or their text joined by " & ".
CountsOption: TypeAlias = Mapping[Any, int] | None
SharesOption: TypeAlias = Mapping[Any, float] | Literal["equal"] | None

# Each group is a row of a linear programme that is solved hundreds of times.
MAX_GROUPS = 2_000
MAX_COUNT = 2**31 - 1
# Shares such as 0.333, 0.333 and 0.333 are meant to add up to one.
_SHARE_ROUNDING = 0.005


@dataclass(frozen=True)
class Margin:
    """Counts for the groups of some attributes. A group is a value or a tuple of values."""

    attributes: tuple[str, ...]
    counts: Mapping[object, int]


@dataclass(frozen=True)
class Demand:
    """`by` with `counts` is one margin.

    Attributes:
        equal_size: Rows to share equally between the groups, which only the sources can name.
    """

    margins: tuple[Margin, ...]
    equal_size: int | None = None

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(name for margin in self.margins for name in margin.attributes)

    def shared_equally(self, groups: list[str]) -> Self:
        assert self.equal_size is not None
        counts = apportion(self.equal_size, dict.fromkeys(groups, 1))
        return type(self)((_margin(self.attributes, counts, "counts"),))

    @classmethod
    def parse(
        cls, *, by: object, counts: object, size: object, shares: object, margins: object
    ) -> Self:
        attributes = name_tuple(by, "by")
        if margins is not None:
            if any(option is not None for option in (counts, size, shares)):
                raise OptionError("margins replaces counts, size and shares. Give only margins.")
            demand = cls(_margins(margins))
            if attributes and set(attributes) != set(demand.attributes):
                raise OptionError("by names other attributes than margins does. Leave by out.")
            return demand
        if not attributes:
            raise OptionError("Say which attribute gives a row's group, as by='sex'.")
        if counts is not None and size is None and shares is None:
            return cls((_margin(attributes, counts, "counts"),))
        if counts is not None or size is None or shares is None:
            raise OptionError(
                "Say how many rows you want in one way: counts={'Female': 500, 'Male': 500}, or "
                "size=1000 with shares='equal' or shares={'Female': 0.5, 'Male': 0.5}."
            )
        total = whole_number(size, "size")
        if isinstance(shares, str) and shares == "equal":
            return cls((Margin(attributes, {}),), total)
        wanted = _shares(shares, "shares")
        if abs(sum(wanted.values()) - 1) > _SHARE_ROUNDING:
            raise OptionError(
                f"shares add up to {sum(wanted.values()):g}. Name every group that you want, so "
                "that they add up to 1."
            )
        return cls((_margin(attributes, apportion(total, wanted), "shares"),))


@dataclass(frozen=True)
class Terms:
    """Prices, what is known of the sources, and how they may be drawn from."""

    costs: Mapping[str, float] = field(default_factory=dict)
    known: bool = True
    distributions: Mapping[str, Mapping[object, float]] = field(default_factory=dict)
    replace: bool = False
    key: tuple[str, ...] = ()
    batch: int | None = None
    budget: float | None = None
    policy: str = "auto"
    seed: int = 0
    dry_run: bool = False

    @classmethod
    def parse(cls, **options: Any) -> Self:
        for switch in ("known", "replace", "dry_run"):
            if not isinstance(options[switch], bool):
                raise OptionError(f"{switch} must be true or false, not {options[switch]!r}.")
        if (policy := options["policy"]) not in POLICIES:
            raise OptionError(f"No policy {policy!r}. {suggestion(str(policy), POLICIES)}")
        costs = _by_source(options["costs"], "costs", "{'clinic': 1.0, 'vendor': 2.5}")
        declared = _by_source(options["distributions"], "distributions", "{'api': {'F': 0.3}}")
        batch, budget = options["batch"], options["budget"]
        checked: dict[str, Any] = {
            "costs": {name: amount(cost, f"The cost of {name!r}") for name, cost in costs.items()},
            "distributions": {name: _distribution(name, each) for name, each in declared.items()},
            "key": name_tuple(options["key"], "key"),
            "batch": None if batch is None else whole_number(batch, "batch", least=1),
            "budget": None if budget in (None, math.inf) else amount(budget, "budget"),
            "seed": whole_number(options["seed"], "seed", most=2**64 - 1),
        }
        return cls(**options | checked)


def apportion(total: int, weights: Mapping[Any, float]) -> dict[Any, int]:
    """Whole numbers in proportion to `weights` that add up to `total`, by largest remainder.

    >>> apportion(10, {"a": 1, "b": 1, "c": 1})
    {'a': 4, 'b': 3, 'c': 3}
    """
    whole = sum(weights.values()) or 1
    exact = {name: total * weight / whole for name, weight in weights.items()}
    parts = {name: math.floor(part) for name, part in exact.items()}
    by_remainder = sorted(parts, key=lambda name: parts[name] - exact[name])
    for name in by_remainder[: total - sum(parts.values())]:
        parts[name] += 1
    return parts


def amount(value: object, what: str) -> float:
    is_number = isinstance(value, Real | Decimal) and not isinstance(value, bool)
    if not is_number or not 0 <= (number := float(value)) < 1e18:  # type: ignore[arg-type]
        raise OptionError(f"{what} must be a finite number from 0, not {value!r}.")
    return number


def whole_number(value: Any, what: str, *, least: int = 0, most: int = MAX_COUNT) -> int:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not least <= value <= most or value != int(value):
        raise OptionError(f"{what} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def _by_source(value: object, option: str, example: str) -> Mapping[str, object]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise OptionError(f"{option} goes by source name, as {example}, not {value!r}.")
    return value


def _shares(value: object, what: str) -> dict[object, float]:
    if not isinstance(value, Mapping) or not value:
        raise OptionError(f"{what} maps each group to its share, as {{'F': 0.5}}, not {value!r}.")
    return {group: amount(share, f"The share of {group!r}") for group, share in value.items()}


def _distribution(source: str, value: object) -> dict[object, float]:
    shares = _shares(value, f"The distribution of {source!r}")
    if (total := sum(shares.values())) > 1 + _SHARE_ROUNDING:
        raise OptionError(f"The distribution of {source!r} adds up to {total:g}, which is over 1.")
    return {group: share / max(total, 1) for group, share in shares.items()}


def _margins(value: object) -> tuple[Margin, ...]:
    if not isinstance(value, Mapping) or not value:
        raise OptionError(
            "margins maps each attribute to its counts, as {'sex': {'F': 100, 'M': 100}, "
            f"'race': {{'W': 100, 'NW': 100}}}}, not {value!r}."
        )
    names = name_tuple(list(value), "margins")
    margins = tuple(_margin((name,), value[name], f"margins[{name!r}]") for name in names)
    combinations = math.prod(len(margin.counts) + 1 for margin in margins) - 1
    if combinations > MAX_GROUPS:
        raise LimitError(
            f"The margins make {combinations:,} combinations of values, and the limit is "
            f"{MAX_GROUPS:,}. Use fewer attributes, or merge values with Attribute(values=...)."
        )
    return margins


def _margin(attributes: tuple[str, ...], counts: object, option: str) -> Margin:
    if not isinstance(counts, Mapping) or not counts:
        raise OptionError(
            f"{option} maps each group to its rows, as {{'Female': 500}}, not {counts!r}."
        )
    if len(counts) > MAX_GROUPS:
        raise LimitError(f"{option} has {len(counts):,} groups, and the limit is {MAX_GROUPS:,}.")
    for group in counts:
        values = group if isinstance(group, tuple) else (group,)
        joined = isinstance(group, str) and group.count(" & ") >= len(attributes) - 1
        if None in values or not (joined or len(values) == len(attributes)):
            raise OptionError(
                f"The group {group!r} in {option} needs a value for each of "
                f"{', '.join(attributes)}. Join several with ' & ', as 'Female & Black'."
            )
    rows = {
        group: whole_number(count, f"The count of {group!r}") for group, count in counts.items()
    }
    return Margin(attributes, rows)
