"""What an audit was asked to measure."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

from fairsql.core.names import find_name, repeated_names
from fairsql.core.text import suggestion
from fairsql.errors import OptionError
from fairsql.options.declaration import Kind, Options, option, same_as
from fairsql.options.goals import Budget, Goals, ModelGoals
from fairsql.options.kinds import (
    FRACTION,
    NAME,
    SWITCH,
    as_given,
    is_list,
    is_number,
    is_text,
    valid_if,
)


def _number(value: object, option: str) -> float:
    if not is_number(value):
        raise OptionError(f"{option} must be a number, such as 0.5, not {value!r}.")
    return float(value)


_QUERY = valid_if(is_text, "takes text", "query")
_NUMBER = Kind(_number, "number")
# Which attribute a bare list is for depends on `sensitive`.
_BANDS = as_given("bands", "age=18,65")._replace(empty=dict)


@dataclass(frozen=True)
class AuditRequest(Options):
    """`bands` has each attribute's edges. With none, the attribute keeps its exact values."""

    sensitive: tuple[str, ...] = same_as(Goals, "sensitive")
    query: str | None = option(
        None, _QUERY, "The SELECT to audit, or a .sql file that holds it.", "SQL"
    )
    label: str | None = same_as(Goals, "label")
    prediction: str | None = option(None, NAME, "The column of a model's predictions.")
    threshold: float | None = option(
        None, _NUMBER, "The prediction is a score, which selects from this value up.", "0.5"
    )
    select: float | None = same_as(ModelGoals, "select")
    positive: tuple[object, ...] = same_as(ModelGoals, "positive")
    weight: str | None = same_as(Goals, "weight")
    bands: Mapping[str, tuple[object, ...]] = option(
        None, _BANDS, "Where to cut a sensitive number into groups."
    )
    codes: tuple[str, ...] = same_as(Goals, "codes")
    quantities: tuple[str, ...] = same_as(Goals, "quantities")
    check_pairs: bool = option(
        False, SWITCH, "Count a pair of columns above the proxy threshold as unmet."
    )
    max_step_harm: float | None = option(
        None, FRACTION, "How much worse than the others a step may treat a group.", "0.1"
    )
    reweigh: bool = option(
        False, SWITCH, "Give weights that make the label independent of the group."
    )
    model_check: bool = option(False, SWITCH, "Train an adversary and a standard model.")
    seed: int = same_as(Budget, "seed")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label is None and (self.reweigh or (self.positive and self.prediction is None)):
            needs = "reweigh" if self.reweigh else "positive"
            raise OptionError(f"{needs} needs the outcome's column, such as label='hired'.")
        if self.threshold is not None and self.select is not None:
            raise OptionError("threshold and select each say whom a score selects. Keep one.")
        if self.cuts_scores and self.prediction is None:
            needs = "threshold" if self.select is None else "select"
            raise OptionError(f"{needs} needs a column of scores, such as prediction='score'.")
        if repeated_names(self.names):
            raise OptionError("sensitive, label, prediction and weight must be different columns.")

    @classmethod
    def parse(cls, arguments: Mapping[str, Any] | None = None, /, **given: Any) -> Self:
        request = super().parse(arguments, **given)
        return replace(request, bands=band_edges(request.bands, request.sensitive))

    @property
    def names(self) -> tuple[str, ...]:
        """Every column that has a role."""
        others = (self.label, self.prediction, self.weight)
        return (*self.sensitive, *(name for name in others if name is not None))

    def renamed(self, own: Callable[[str], str]) -> Self:
        """With each column under the name that `own` gives it."""
        roles = {"label": self.label, "prediction": self.prediction, "weight": self.weight}
        changes: dict[str, Any] = {role: name and own(name) for role, name in roles.items()}
        bands = {own(name): edges for name, edges in self.bands.items()}
        for role in ("sensitive", "codes", "quantities"):
            changes[role] = tuple(map(own, getattr(self, role)))
        return replace(self, bands=bands, **changes)

    @property
    def cuts_scores(self) -> bool:
        return self.threshold is not None or self.select is not None


def band_edges(bands: object, sensitive: tuple[str, ...]) -> dict[str, tuple[object, ...]]:
    """`bands` by attribute. A bare list is for the only sensitive attribute."""
    if not isinstance(bands, Mapping):
        if len(sensitive) != 1:
            raise OptionError("Say which attribute the bands are for: bands={'age': [18, 65]}.")
        bands = {sensitive[0]: bands}
    found = {}
    for name, edges in bands.items():
        if (attribute := find_name(str(name), sensitive)) is None:
            raise OptionError(
                f"bands names {name!r}, which is not sensitive. {suggestion(str(name), sensitive)}"
            )
        found[attribute] = _edges(name, edges)
    return found


def _edges(name: str, given: Any) -> tuple[object, ...]:
    edges = tuple(given) if is_list(given) else (None,)
    if all(map(is_number, edges)):
        edges = tuple(int(edge) if edge == int(edge) else float(edge) for edge in edges)
    elif {*map(type, edges)} not in ({datetime.date}, {datetime.datetime}):
        raise OptionError(
            f"The bands of {name!r} are a list of numbers or of dates, such as [18, 65], "
            f"not {given!r}."
        )
    if any(low >= high for low, high in pairwise(edges)):
        raise OptionError(f"The bands of {name!r} must rise, such as [18, 65], not {given!r}.")
    return edges
