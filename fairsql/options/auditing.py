"""What an audit was asked to measure."""

import datetime
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real
from typing import Any

from fairsql.core.text import suggestion
from fairsql.errors import OptionError


@dataclass(frozen=True)
class AuditRequest:
    """`bands` has each attribute's edges. With none, the attribute keeps its exact values."""

    sensitive: tuple[str, ...]
    query: str | None = None
    label: str | None = None
    prediction: str | None = None
    positive: tuple[object, ...] = ()
    weight: str | None = None
    bands: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    min_impact_ratio: float | None = None
    max_odds_gap: float | None = None
    check_pairs: bool = False
    reweigh: bool = False
    model_check: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.sensitive:
            raise OptionError("sensitive needs a column, such as sensitive='sex'.")
        for option in ("query", "label", "prediction", "weight"):
            if (text := getattr(self, option)) is not None and not isinstance(text, str):
                raise OptionError(f"{option} takes text, not {text!r}.")
        for option in ("check_pairs", "reweigh", "model_check"):
            if not isinstance(flag := getattr(self, option), bool):
                raise OptionError(f"{option} is True or False, not {flag!r}.")
        for option in ("min_impact_ratio", "max_odds_gap"):
            bound = getattr(self, option)
            if bound is not None and not (_is_number(bound) and 0 <= bound <= 1):
                raise OptionError(f"{option} is a number from 0 to 1, not {bound!r}.")
        if type(self.seed) is not int or self.seed < 0:
            raise OptionError(f"seed is a whole number from 0, not {self.seed!r}.")
        if self.label is None and (needs := self.options_on_label):
            raise OptionError(f"{needs[0]} needs the outcome's column, such as label='hired'.")
        if self.max_odds_gap is not None and self.prediction is None:
            raise OptionError("max_odds_gap needs a prediction, such as prediction='predicted'.")
        if len({name.lower() for name in self.names}) < len(self.names):
            raise OptionError("sensitive, label, prediction and weight must be different columns.")

    @property
    def names(self) -> tuple[str, ...]:
        """Every column that has a role."""
        others = (self.label, self.prediction, self.weight)
        return (*self.sensitive, *(name for name in others if name is not None))

    @property
    def options_on_label(self) -> tuple[str, ...]:
        """The given options that cannot be met without a yes-or-no label."""
        given = {
            "positive": bool(self.positive),
            "prediction": self.prediction is not None,
            "min_impact_ratio": self.min_impact_ratio is not None,
            "reweigh": self.reweigh,
        }
        return tuple(option for option, is_given in given.items() if is_given)


def positive_values(positive: object) -> tuple[object, ...]:
    if positive is None:
        return ()
    return tuple(positive) if _is_list(positive) else (positive,)  # type: ignore[arg-type]


def band_edges(bands: object, sensitive: tuple[str, ...]) -> dict[str, tuple[object, ...]]:
    """`bands` by attribute. A bare list is for the only sensitive attribute."""
    if bands is None:
        return {}
    if not isinstance(bands, Mapping):
        if len(sensitive) != 1:
            raise OptionError("Say which attribute the bands are for: bands={'age': [18, 65]}.")
        bands = {sensitive[0]: bands}
    for name in bands:
        if name not in sensitive:
            raise OptionError(
                f"bands names {name!r}, which is not sensitive. {suggestion(str(name), sensitive)}"
            )
    return {name: _edges(name, edges) for name, edges in bands.items()}


def _edges(name: str, given: Any) -> tuple[object, ...]:
    edges = tuple(given) if _is_list(given) else (None,)
    if all(map(_is_number, edges)):
        edges = tuple(int(edge) if edge == int(edge) else float(edge) for edge in edges)
    elif {*map(type, edges)} not in ({datetime.date}, {datetime.datetime}):
        raise OptionError(
            f"The bands of {name!r} are a list of numbers or of dates, such as [18, 65], "
            f"not {given!r}."
        )
    if any(low >= high for low, high in pairwise(edges)):
        raise OptionError(f"The bands of {name!r} must rise, such as [18, 65], not {given!r}.")
    return edges


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
