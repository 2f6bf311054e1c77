"""What a fair result must meet, and how long to search for one."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

from fairsql.core.groups import find_groups, group_label, group_values, typed_group
from fairsql.core.names import find_name, resolve_name
from fairsql.core.text import listing
from fairsql.errors import OptionError
from fairsql.options.declaration import REQUIRED, Kind, Options, option
from fairsql.options.kinds import (
    FRACTION,
    NAME,
    NAMES,
    SWITCH,
    fraction,
    is_list,
    is_number,
    name_tuple,
    one_of,
    valid_if,
    whole_from,
)

Shares: TypeAlias = Literal["equal"] | Mapping[Any, float] | None
BalanceBy: TypeAlias = Literal["rows", "weights"]

# Shares are compared with this much slack, so that 0.5 - 0.48 is within 0.02.
SLACK = 1e-12

# The options of `Goals` that name any number of columns.
NAME_LISTS = ("keep", "ids", "codes", "quantities")
GAP_GOALS = ("max_selection_gap", "min_impact_ratio", "max_opportunity_gap", "max_odds_gap")
_VALUES = NAMES._replace(check=lambda value, _: tuple(value) if is_list(value) else (value,))
_AUC = valid_if(lambda auc: is_number(auc) and 0.5 <= auc <= 1, "is from 0.5 to 1", "number")
_SHARE = valid_if(
    lambda share: is_number(share) and 0 < share < 1, "is a share above 0 and below 1", "number"
)
_CLASSIFIER = valid_if(
    lambda value: (
        not isinstance(value, type)
        and all(hasattr(value, method) for method in ("fit", "predict", "get_params"))
    ),
    "takes a scikit-learn classifier from Python, such as LogisticRegression()",
)


def _sensitive(value: object, option: str) -> tuple[str, ...]:
    if not (names := name_tuple(value, option)):
        raise OptionError("Name the sensitive attribute, as in sensitive='sex'.")
    return names


def _shares(shares: object, _: str) -> Shares:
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


@dataclass(frozen=True)
class Goals(Options):
    sensitive: tuple[str, ...] = option(
        REQUIRED,
        NAMES._replace(check=_sensitive),
        "The attributes that define the groups.",
        "sex,race",
    )
    label: str | None = option(None, NAME, "The outcome. No intervention touches it.")
    keep: tuple[str, ...] = option(
        None, NAMES, "Attributes that count toward no goal and stay as they are."
    )
    ids: tuple[str, ...] = option(
        None, NAMES, "Attributes that identify rows. They are no proxies, and no model sees them."
    )
    codes: tuple[str, ...] = option(
        None, NAMES, "Numbers that stand for categories, and are never cut into bins."
    )
    quantities: tuple[str, ...] = option(None, NAMES, "Numbers that are not to be taken for codes.")
    weight: str | None = option(None, NAME, "The column of survey weights.")
    shares: Shares = option(
        None, Kind(_shares, "shares"), "The desired group shares, or 'equal'.", "Female=0.5"
    )
    tolerance: float = option(0.02, FRACTION, "The allowed distance from a desired share.")
    proxy_threshold: float | None = option(
        0.25, FRACTION, "The allowed proxy strength, or 'none'.", can_be_off=True
    )
    min_retained: float = option(0.5, FRACTION, "The least share of the rows to keep.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label in self.sensitive:
            raise OptionError(
                f"{self.label!r} is both the label and sensitive. Choose one role for it."
            )
        if both := [name for name in self.codes if name in self.quantities]:
            raise OptionError(f"{both[0]!r} is both in codes and in quantities. Choose one.")
        roles = {"sensitive": self.sensitive, "the label": [self.label], "in ids": self.ids}
        for role, names in roles.items():
            if self.weight is not None and self.weight in names:
                raise OptionError(
                    f"{self.weight!r} is the weight and {role}. They must be different columns."
                )
            if role != "in ids" and (both := [name for name in self.ids if name in names]):
                raise OptionError(f"{both[0]!r} is both in ids and {role}. Choose one role for it.")

    @property
    def exempt(self) -> tuple[str, ...]:
        """The attributes whose strength counts toward no goal."""
        return (*self.sensitive, *filter(None, [self.label, self.weight]), *self.keep, *self.ids)

    @property
    def stated_codes(self) -> dict[str, bool]:
        """For each attribute of which the user has said so, whether it holds codes."""
        return dict.fromkeys(self.codes, True) | dict.fromkeys(self.quantities, False)

    def for_target(self, target: Collection[str], gathered: Collection[str] = ()) -> Self:
        """With each attribute under the target's own name.

        A sensitive one may be outside the target, and so may the weight if it is `gathered`.
        """
        sensitive = tuple(find_name(name, target) or name for name in self.sensitive)

        def resolved(name: str, role: str) -> str:
            hidden = None if find_name(name, target) else find_name(name, sensitive)
            return hidden or resolve_name(name, target, "attribute", f"the target, for {role}")

        label = self.label and resolved(self.label, "label")
        lists: dict[str, Any] = {
            role: tuple(resolved(name, role) for name in getattr(self, role)) for role in NAME_LISTS
        }
        weight = self.weight and (find_name(self.weight, gathered) or self.weight)
        return replace(self, sensitive=sensitive, label=label, weight=weight, **lists)

    def desired_shares(self, groups: Sequence[str]) -> dict[str, float]:
        """The desired share of each group that has one, under the groups' own names."""
        if self.shares is None:
            return {}
        if self.shares == "equal":
            return dict.fromkeys(groups, 1 / len(groups))
        labels = {group_values(label, len(self.sensitive)): label for label in groups}
        typed = [typed_group(key, len(self.sensitive)) for key in self.shares]
        found = find_groups(typed, labels)
        desired: dict[str, float] = {}
        for values, share in zip(typed, self.shares.values(), strict=True):
            if values not in found:
                raise OptionError(
                    f"shares names {group_label(values)!r}, which is no group in the data. The "
                    f"groups are {listing(groups)}."
                )
            if (group := labels[found[values]]) in desired:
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
class ModelGoals(Options):
    """What a model must meet: one that is trained on the table, or an audit's prediction."""

    max_selection_gap: float | None = option(
        None, FRACTION, "The largest difference between groups in the share selected.", "0.05"
    )
    min_impact_ratio: float | None = option(
        None, FRACTION, "The least allowed disparate impact ratio.", "0.8"
    )
    max_opportunity_gap: float | None = option(
        None, FRACTION, "The largest difference between groups in true positive rate.", "0.05"
    )
    max_odds_gap: float | None = option(
        None, FRACTION, "The largest allowed equalised odds gap.", "0.1"
    )
    max_adversary_auc: float | None = option(
        None, _AUC, "How well all the features together may predict a group.", "0.7"
    )
    max_harm: float | None = option(
        0.02, FRACTION, "How far the repairs may widen a model's gaps, or 'none'.", can_be_off=True
    )
    positive: tuple[object, ...] = option(None, _VALUES, "The label's positive values.")
    select: float | None = option(
        None, _SHARE, "The share of people whom the model will select.", "0.2"
    )
    balance: BalanceBy = option(
        "rows", one_of(BalanceBy), "Drop rows, or keep them all and add fair_weight."
    )
    model_check: bool | None = option(
        None, SWITCH, "Fit models before and after. On where the label has two values."
    )
    estimator: Any = option(None, _CLASSIFIER, "Your own classifier to aim at. Python only.", "-")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_impact_ratio is not None and not self.positive:
            raise OptionError(
                "min_impact_ratio needs the label's favourable value, such as positive='hired'. "
                "On the adverse one, the ratio can pass where it should fail."
            )
        if self.model_check is False and self.needing_models:
            raise OptionError(
                f"{self.needing_models[0]} needs a model, and model_check=False fits none. "
                "Leave out one of them."
            )

    @property
    def gap_limits(self) -> dict[str, float]:
        """The stated goals about a model's decisions, by option."""
        limits = {name: getattr(self, name) for name in GAP_GOALS}
        return {name: limit for name, limit in limits.items() if limit is not None}

    @property
    def needing_label(self) -> list[str]:
        """The stated options that mean nothing without a label."""
        others = [name for name in ("select", "estimator") if getattr(self, name) is not None]
        return [*self.gap_limits, *others, *["positive"] * bool(self.positive)]

    @property
    def beyond_reporting(self) -> list[str]:
        """The stated options that bear on the table itself."""
        steering = [name for name in self.needing_label if name != "positive"]
        return [*steering, *self.needing_models, *["balance"] * (self.balance != "rows")]

    def may_fit(self, label: str | None) -> bool:
        """Whether models are asked for, or are the default should the label have two values."""
        by_default = self.model_check is None and label is not None
        return by_default or bool(self.model_check or self.needing_models)

    @property
    def needing_models(self) -> list[str]:
        return [*self.gap_limits, *["max_adversary_auc"] * (self.max_adversary_auc is not None)]


@dataclass(frozen=True)
class Budget(Options):
    max_plans: int = option(500, whole_from(1), "How many plans the search may try.")
    seed: int = option(0, whole_from(0), "The same seed gives the same rows.")
