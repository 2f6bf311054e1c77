"""The model check, for a person."""

from collections.abc import Iterator

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words
from fairsql.report.terminal import table_lines

_FIGURES = {
    "adversary_auc": "adversary's AUC",
    "accuracy": "accuracy",
    "statistical_parity_difference": "statistical parity difference",
    "equalised_odds_difference": "equalised odds difference",
}
# What is said of a model on untouched people, in order.
_JUDGED = {
    "accuracy": "Accuracy",
    "selected": "Share selected",
    "statistical_parity_difference": "Selection gap",
    "disparate_impact_ratio": "Impact ratio",
    "equal_opportunity_difference": "Opportunity gap",
    "equalised_odds_difference": "Odds gap",
    "adversary_auc": "Adversary's AUC",
}
_OFFERED = {"max_selection_gap": "selection", "max_opportunity_gap": "opportunity"}


def judged_title(check: Summary) -> str:
    models = f"A model ({check['learner']})" if check["learner"] else "An adversary"
    rows = counted(check["people"]["check"], "untouched row")
    return f"{models} on {rows} that the tuning did not see, with 95% intervals"


def judged_rows(check: Summary) -> Iterator[tuple[str, str, str, str]]:
    """Each figure that was measured: its title, before, after, and the change."""
    for key, title in _JUDGED.items():
        before, after = (
            with_interval(side[key], side["intervals"].get(key))
            for side in (check["before"], check["after"])
        )
        change = check["changes"].get(key)
        if before or after:
            moved = with_interval(change["value"], change["interval"], "+") if change else ""
            yield title, before, after, moved


def judged_notes(summary: Summary) -> Iterator[str]:
    """What the figures need beside them: where they hold, what to doubt, and what to type."""
    check = summary.get("model_check") or {}
    if check.get("is_guessing"):
        yield "The model does no better than guessing, so nothing was changed for its sake."
    for side in ("before", "after") if "changes" in check else ():
        if (threshold := check[side]["threshold"]) not in (None, 0.5):
            yield f"{side.title()}, it selects from a probability of {threshold:.3g}, not 0.5."
    if wider := check.get("less_fair") if "changes" in check else ():
        yield f"What was done widens the {in_words(_JUDGED[key].lower() for key in wider)}."
    yield from giveaway_lines(check)
    for offer in summary.get("offers", ()):
        goal, gap = f"{offer['option']}={offer['limit']:g}", _OFFERED[offer["option"]]
        cost = f"about {abs(min(0, offer['accuracy'])):.3f} of accuracy"
        if (dropped := 1 - offer["rows"] / summary["rows"]) >= 0.005:
            cost += f" and {dropped:.0%} of the rows"
        effect = "close it" if offer["within_reach"] else "narrow it, but perhaps not that far,"
        yield f"The {gap} gap is clear. {goal} should {effect} for {cost}."


def giveaway_lines(holder: Summary) -> Iterator[str]:
    for name, auc in holder.get("label_giveaways", {}).items():
        yield (
            f"{name} alone all but gives away the label (AUC {auc:.3f}). If it is known only "
            "afterwards, take it out of the features."
        )


def gap_rows(outcome: Summary) -> Iterator[tuple[str, str]]:
    """Each gap of an audited label or prediction: its name, and its figure with the interval."""
    for key in (key for key in _JUDGED if key.endswith(("_difference", "_ratio"))):
        if key in outcome:
            figure = with_interval(outcome[key], outcome["intervals"].get(key))
            yield key.replace("_", " "), figure or "cannot be measured"


def with_interval(value: float | None, interval: list[float] | None, sign: str = "") -> str:
    if value is None or interval is None:
        return ""
    return "{:{s}.3f} ({:{s}.3f} to {:{s}.3f})".format(value, *interval, s=sign)


def model_lines(check: Summary, titles: tuple[str, str], change: str) -> Iterator[str]:
    """`titles` head the figures before and after. `change` says what came between them."""
    runs = {t: check[run] for t, run in zip(titles, ("before", "after"), strict=True) if check[run]}
    rows = [
        [title, *("none" if run[key] is None else f"{run[key]:.3f}" for run in runs.values())]
        for key, title in _FIGURES.items()
    ]
    yield from table_lines(["held-out models", *runs], rows, len(rows))
    if check["less_fair"]:
        gaps = in_words(_FIGURES[gap] for gap in check["less_fair"])
        yield f"{change} makes the model less fair in {gaps}."
