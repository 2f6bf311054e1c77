"""What to collect, and on what terms."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

from fairsql.core.groups import typed_group
from fairsql.errors import LimitError, OptionError
from fairsql.options.declaration import Kind, Options, option
from fairsql.options.kinds import (
    NAMES,
    SWITCH,
    as_given,
    is_number,
    name_tuple,
    one_of,
    whole_from,
    whole_number,
)

PolicyName: TypeAlias = Literal[
    "auto", "lp", "dp", "binary", "coupon", "ratio", "ucb", "epsilon", "random"
]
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

    def renamed(self, own: Callable[[str], str]) -> Self:
        """With each attribute under the name that `own` gives it."""
        margins = (Margin(tuple(map(own, each.attributes)), each.counts) for each in self.margins)
        return type(self)(tuple(margins), self.equal_size)

    def shared_equally(self, groups: list[str]) -> Self:
        assert self.equal_size is not None
        counts = apportion(self.equal_size, dict.fromkeys(groups, 1))
        return type(self)((_margin(self.attributes, counts, "counts"),))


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
    number = float(value) if isinstance(value, Decimal) else value
    if not is_number(number) or not 0 <= number < 1e18:
        raise OptionError(f"{what} must be a finite number from 0, not {value!r}.")
    return float(number)


def _by_source(
    check: Callable[[object, str], object], what: str, example: str, syntax: str
) -> Kind:
    """A map from a source's name to a value that `check` accepts."""

    def check_each(value: object, option: str) -> object:
        if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
            raise OptionError(f"{option} goes by source name, as {example}, not {value!r}.")
        return {name: check(each, f"The {what} of {name!r}") for name, each in value.items()}

    return Kind(check_each, syntax, empty=dict)


def _shares(value: object, what: str) -> dict[object, float]:
    if not isinstance(value, Mapping) or not value:
        raise OptionError(f"{what} maps each group to its share, as {{'F': 0.5}}, not {value!r}.")
    return {group: amount(share, f"The share of {group!r}") for group, share in value.items()}


def _distribution(value: object, what: str) -> dict[object, float]:
    shares = _shares(value, what)
    if (total := sum(shares.values())) > 1 + _SHARE_ROUNDING:
        raise OptionError(f"{what} adds up to {total:g}, which is over 1.")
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
        # A label with too many parts may have an & in a value, which only the sources can tell.
        spare = len(typed_group(group, len(attributes))) - len(attributes)
        if None in values or spare < 0 or (spare and isinstance(group, tuple)):
            raise OptionError(
                f"The group {group!r} in {option} needs a value for each of "
                f"{', '.join(attributes)}. Join several with ' & ', as 'Female & Black'."
            )
    rows = {
        group: whole_number(count, f"The count of {group!r}", most=MAX_COUNT)
        for group, count in counts.items()
    }
    return Margin(attributes, rows)


@dataclass(frozen=True)
class WantedRows(Options):
    """The three ways to state a `Demand`: `counts`, `size` with `shares`, or `margins`."""

    by: tuple[str, ...] = option(None, NAMES, "The attributes that define the groups.", "sex,race")
    counts: object = option(
        None, as_given("numbers"), "The rows wanted of each group.", "Female=500,Male=500"
    )
    size: int | None = option(
        None, whole_from(0, MAX_COUNT), "The rows wanted in all, with --shares.", "1000"
    )
    shares: object = option(
        None, as_given("shares"), "The desired group shares, or 'equal'.", "Female=0.5"
    )
    margins: object = option(
        None, as_given("margins"), "Counts for one attribute. Repeat it.", "sex:F=50,M=50"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.demand

    @cached_property
    def demand(self) -> Demand:
        by, counts, size, shares = self.by, self.counts, self.size, self.shares
        if self.margins is not None:
            if any(other is not None for other in (counts, size, shares)):
                raise OptionError("margins replaces counts, size and shares. Give only margins.")
            demand = Demand(_margins(self.margins))
            if by and set(by) != set(demand.attributes):
                raise OptionError("by names other attributes than margins does. Leave by out.")
            return demand
        if not by:
            raise OptionError("Say which attribute gives a row's group, as by='sex'.")
        if counts is not None and size is None and shares is None:
            return Demand((_margin(by, counts, "counts"),))
        if counts is not None or size is None or shares is None:
            raise OptionError(
                "Say how many rows you want in one way: counts={'Female': 500, 'Male': 500}, or "
                "size=1000 with shares='equal' or shares={'Female': 0.5, 'Male': 0.5}."
            )
        if isinstance(shares, str) and shares == "equal":
            return Demand((Margin(by, {}),), size)
        wanted = _shares(shares, "shares")
        if abs(sum(wanted.values()) - 1) > _SHARE_ROUNDING:
            raise OptionError(
                f"shares add up to {sum(wanted.values()):g}. Name every group that you want, so "
                "that they add up to 1."
            )
        return Demand((_margin(by, apportion(size, wanted), "shares"),))


_COSTS = _by_source(amount, "cost", "{'clinic': 1.0, 'vendor': 2.5}", "numbers")
_DISTRIBUTIONS = _by_source(_distribution, "distribution", "{'api': {'F': 0.3}}", "margins")
_BUDGET = Kind(lambda value, option: None if value == math.inf else amount(value, option), "number")


@dataclass(frozen=True)
class Terms(Options):
    """Prices, what is known of the sources, and how they may be drawn from."""

    costs: Mapping[str, float] = option(
        None, _COSTS, "The price of a row, by table.", "clinic=1,vendor=2.5"
    )
    known: bool = option(
        True, SWITCH, "The sources' group counts may be seen before paying (the default)."
    )
    distributions: Mapping[str, Mapping[object, float]] = option(
        None, _DISTRIBUTIONS, "A source's group shares. Repeat it.", "vendor:F=0.3,M=0.7"
    )
    replace: bool = option(False, SWITCH, "A draw may repeat a row.")
    key: tuple[str, ...] = option(None, NAMES, "What identifies a row across overlapping sources.")
    batch: int | None = option(
        None, whole_from(1, MAX_COUNT), "A fixed number of rows for each request.", "100"
    )
    policy: PolicyName = option(
        "auto", one_of(PolicyName), "How to choose the next source.", "NAME"
    )
    budget: float | None = option(None, _BUDGET, "The most to pay.", "1000")
    dry_run: bool = option(False, SWITCH, "Give the expected cost and pay nothing.")
    seed: int = option(0, whole_from(0, 2**64 - 1), "The same seed gives the same rows.")
