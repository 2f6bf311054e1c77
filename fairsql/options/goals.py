"""What a fair result must meet, and how long to search for one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeAlias

from fairsql.core.text import listing, suggestion
from fairsql.errors import OptionError
from fairsql.options.name_lists import OneOrMore, name_tuple

Shares: TypeAlias = Literal["equal"] | Mapping[Any, float] | None

# Shares are compared with this much slack, so that 0.5 - 0.48 is within 0.02.
SLACK = 1e-12


@dataclass(frozen=True)
class Goals:
    sensitive: tuple[str, ...]
    label: str | None = None
    keep: tuple[str, ...] = ()
    shares: Shares = None
    tolerance: float = 0.02
    proxy_threshold: float | None = 0.25
    min_retained: float = 0.5

    @classmethod
    def parse(
        cls,
        *,
        sensitive: OneOrMore,
        label: str | None = None,
        keep: OneOrMore | None = None,
        shares: Shares = None,
        tolerance: float = 0.02,
        proxy_threshold: float | None = 0.25,
        min_retained: float = 0.5,
    ) -> Self:
        if not (names := name_tuple(sensitive, "sensitive")):
            raise OptionError("Name the sensitive attribute, as in sensitive='sex'.")
        if not isinstance(label, str | None):
            raise OptionError(f"label takes one attribute's name, not {label!r}.")
        if label in names:
            raise OptionError(f"{label!r} is both the label and sensitive. Choose one role for it.")
        return cls(
            names,
            label,
            name_tuple(keep, "keep"),
            _shares(shares),
            fraction(tolerance, "tolerance"),
            None if proxy_threshold is None else fraction(proxy_threshold, "proxy_threshold"),
            fraction(min_retained, "min_retained"),
        )

    @property
    def exempt(self) -> tuple[str, ...]:
        """The attributes whose strength counts toward no goal."""
        return (*self.sensitive, *filter(None, [self.label]), *self.keep)

    def check_attributes(self, target: Sequence[str]) -> None:
        for option, names in (("label", filter(None, [self.label])), ("keep", self.keep)):
            for name in names:
                if name not in target and name not in self.sensitive:
                    raise OptionError(
                        f"No attribute {name!r} in the target, for {option}. "
                        f"{suggestion(name, target)}"
                    )

    def desired_shares(self, groups: Sequence[str]) -> dict[str, float]:
        """The desired share of each group that has one, under the groups' own names."""
        if self.shares is None:
            return {}
        if self.shares == "equal":
            return dict.fromkeys(groups, 1 / len(groups))
        desired: dict[str, float] = {}
        for key, share in self.shares.items():
            if (group := _group_named(key, groups)) in desired:
                raise OptionError(f"shares names the group {group!r} twice. Keep one of them.")
            desired[group] = share
        total = math.fsum(desired.values())
        if len(desired) == len(groups) and total + self.tolerance * len(groups) < 1 - SLACK:
            raise OptionError(
                f"shares names every group, but they add up to {total:g}. Make them add up to 1, "
                "or leave out a group to take the rest."
            )
        return desired


@dataclass(frozen=True)
class Budget:
    max_plans: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        for option, least in (("max_plans", 1), ("seed", 0)):
            value = getattr(self, option)
            if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
                raise OptionError(f"{option} must be a whole number from {least}, not {value!r}.")
            object.__setattr__(self, option, int(value))


def fraction(value: object, option: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise OptionError(f"{option} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def _shares(shares: object) -> Shares:
    if shares is None:
        return None
    if isinstance(shares, str) and shares == "equal":
        return "equal"
    if not isinstance(shares, Mapping) or not shares:
        raise OptionError(f"shares is 'equal' or a map such as {{'Female': 0.5}}, not {shares!r}.")
    checked = {key: fraction(share, f"The share of {key!r}") for key, share in shares.items()}
    if (total := math.fsum(checked.values())) > 1 + 1e-9:
        raise OptionError(
            f"The shares of {listing(checked)} add up to {total:g}, which is more than 1. Lower "
            "them so that they add up to at most 1."
        )
    return checked


def _group_named(key: object, groups: Sequence[str]) -> str:
    """The group that a user means: 1, "1" and "1.0" are one name; a tuple is an intersection."""
    name = " & ".join(map(str, key)) if isinstance(key, tuple) else str(key)
    if name in groups:
        return name
    alike = [group for group in groups if _meaning(group) == _meaning(name)]
    if len(alike) != 1:
        raise OptionError(
            f"shares names {name!r}, which is no group in the data. The groups are "
            f"{listing(groups)}."
        )
    return alike[0]


def _meaning(name: str) -> list[Decimal | str]:
    return [_value(part.strip().casefold()) for part in name.split("&")]


def _value(text: str) -> Decimal | str:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text
