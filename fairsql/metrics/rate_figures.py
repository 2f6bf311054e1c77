"""The rates of a label and a prediction, and their gaps, as an audit's summary has them."""

from collections.abc import Iterable
from typing import Any

from fairsql.core.groups import UNKNOWN
from fairsql.metrics.intervals import interval, rate, steady
from fairsql.metrics.models.gaps import GAP_KINDS, Gap, GapKind, gap
from fairsql.metrics.outcomes import Outcomes

_OF_PREDICTION = ("selection_rate", "true_positive_rate", "false_positive_rate", "accuracy")
_PARITY = GAP_KINDS["max_selection_gap"], GAP_KINDS["min_impact_ratio"]
_ODDS_RATIO = GAP_KINDS["max_odds_gap"]._replace(key="equalised_odds_ratio", is_ratio=True)


def on_label(kind: GapKind) -> GapKind:
    """A gap in the share selected, for the label in place of a prediction."""
    return kind._replace(rates=("base_rate",))


def label_figures(outcomes: Outcomes) -> dict[str, Any]:
    return {"base_rate": _rate(outcomes, "base_rate"), **_gaps(outcomes, map(on_label, _PARITY))}


def prediction_figures(outcomes: Outcomes) -> dict[str, Any]:
    rates = {name: _rate(outcomes, name) for name in _OF_PREDICTION}
    return {**rates, **_gaps(outcomes, [*GAP_KINDS.values(), _ODDS_RATIO])}


def _gap(outcomes: Outcomes, kind: GapKind) -> Gap | None:
    """As in Fairlearn, every group that has the rate is compared, however small."""
    return gap(outcomes, kind, least=1)


def _gaps(outcomes: Outcomes, kinds: Iterable[GapKind]) -> dict[str, Any]:
    found = {kind.key: _gap(outcomes, kind) for kind in kinds}
    return {
        **{key: each and steady(each.value) for key, each in found.items()},
        "intervals": {key: [steady(g.low), steady(g.high)] for key, g in found.items() if g},
    }


def _rate(outcomes: Outcomes, name: str) -> dict[str, Any]:
    """A rate: overall, by group, and how far apart its lowest and highest groups are."""
    masses = outcomes.masses(name)
    rates = {group: rate(*pair) for group, pair in masses.items()}
    known = {g: value for g, value in rates.items() if g != UNKNOWN and value is not None}
    low, high = (pick(known, key=known.__getitem__, default="") for pick in (min, max))
    difference, ratio = (_gap(outcomes, kind._replace(rates=(name,))) for kind in _PARITY)
    is_known = any(whole.weight for _, whole in masses.values())
    return {
        "overall": steady(outcomes.overall(name)[0]) if is_known else None,
        "by_group": rates,
        "intervals": {group: interval(*pair) for group, pair in masses.items()},
        "lowest": difference and low,
        "highest": difference and high,
        "difference": difference and steady(difference.value),
        "ratio": ratio and steady(ratio.value),
    }
