"""What a model that is trained on the table does to each group, in plain words."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fairsql.core.groups import group_name, in_order
from fairsql.core.summary import Summary
from fairsql.core.text import in_words
from fairsql.report.charts import known_groups

# A gap that is surely wider than this is called unequal treatment, unless a goal allows it.
_WIDE = 0.05
# A sentence gives the figures of up to this many groups.
SPELLED_OUT = 3
_RATIO = "disparate_impact_ratio"
_UNDECIDED = "cannot be shown to hold"


class GapWords(NamedTuple):
    """A gap's key in a summary, the option that limits it, and the rate that shows it by group.

    `sentence` leads up to the groups' figures, and `chart` heads their bars.
    """

    key: str
    option: str
    title: str
    rate: str
    sentence: str
    chart: str


SELECTION = GapWords(
    "statistical_parity_difference",
    "max_selection_gap",
    "Selection gap",
    "selection_rate",
    "A model trained on this table predicts {} for",
    "Predicted to have {}",
)
OPPORTUNITY = GapWords(
    "equal_opportunity_difference",
    "max_opportunity_gap",
    "Opportunity gap",
    "true_positive_rate",
    "Of those who truly have {}, it finds",
    "Found, of those who have {}",
)
ODDS = GapWords(
    "equalised_odds_difference",
    "max_odds_gap",
    "Odds gap",
    "false_positive_rate",
    "Of those who do not have {}, it wrongly picks",
    "Wrongly picked, of those without {}",
)
GAPS = SELECTION, OPPORTUNITY, ODDS


class RateChart(NamedTuple):
    """`rates` has each group's, before and after. `is_unmet` is about the goal on their gap."""

    title: str
    rates: Mapping[str, tuple[float | None, float | None]]
    is_unmet: bool


def points(gap: float) -> str:
    """It is rounded first, so that it has the digits that three decimals would show."""
    return f"{100 * round(gap, 3):.1f}"


def share(figure: float) -> str:
    return f"{points(figure)}%"


def has_model(summary: Summary) -> bool:
    check = summary.get("model_check") or {}
    return all((check.get(side) or {}).get("accuracy") is not None for side in ("before", "after"))


def main_gap(summary: Summary) -> GapWords:
    return next((gap for gap in GAPS if _options(summary, gap)), SELECTION)


def told_gaps(summary: Summary) -> list[GapWords]:
    """The odds gap is mostly the opportunity gap again, so it needs a reason to be told."""
    check = summary["model_check"]
    known = [gap for gap in GAPS if gap.key in check["after"]]
    is_news = ODDS.key in check["less_fair"] and OPPORTUNITY.key not in check["less_fair"]
    return [gap for gap in known if gap is not ODDS or is_news or _options(summary, gap)]


def caveat(summary: Summary) -> str:
    """What a reader would get wrong from "the goals are met" alone."""
    if not has_model(summary):
        return ""
    check = summary["model_check"]
    if lost_to_guessing(summary) is not None:
        return "a model trained on it is now no more accurate than a guess"
    if check["less_fair"]:
        return "a model trained on it is in one way less fair than before"
    lows = (
        check["after"].get("intervals", {}).get(gap.key, [check["after"].get(gap.key) or 0])[0]
        for gap in (SELECTION, OPPORTUNITY)
        if not _options(summary, gap) and not (gap is OPPORTUNITY and _options(summary, ODDS))
    )
    if max(lows, default=0) > _WIDE:
        return "a model trained on it still treats the groups unequally"
    return "it is a close call" * _is_close_call(summary)


def guess_to_beat(summary: Summary) -> float | None:
    """The accuracy of always giving the commoner answer, unless the model's is surely higher."""
    check = summary.get("model_check") or {}
    if (rate := check.get("base_rate")) is None or not has_model(summary):
        return None
    guess: float = max(rate, 1 - rate)
    return guess if check["after"]["intervals"]["accuracy"][0] <= guess else None


def lost_to_guessing(summary: Summary) -> float | None:
    """The accuracy of always giving the commoner answer, if the changes cost a model its lead
    over that, or put it behind."""
    if (guess := guess_to_beat(summary)) is None:
        return None
    check = summary["model_check"]
    has_fallen = check["changes"]["accuracy"]["interval"][1] < 0
    before, after = (check[side]["intervals"]["accuracy"] for side in ("before", "after"))
    return guess if has_fallen and (guess < before[0] or after[1] < guess) else None


def gap_sentences(summary: Summary, gap: GapWords) -> Iterator[str]:
    check = summary["model_check"]
    before, after = (check[side].get("rates", {}).get(gap.rate) for side in ("before", "after"))
    if after and (after := _measured(after)):
        yield f"{gap.sentence.format(_outcome(summary))} {_by_group(summary, after)}."
        if summary["interventions"] and before and (before := _measured(before)):
            is_alike = _told(before) == _told(after)
            yield f"Before: {_by_group(summary, before, is_named=not is_alike)}."
    if check["after"][gap.key] is None:
        yield f"Too few people stand behind the {gap.title.lower()} to measure it."
        return
    yield _movement(summary, gap)
    yield from _limits(summary, gap)
    if after and (few := [group for group in known_groups(summary) if group not in after]):
        name = f"{len(few):,} groups" if few[1:] else group_name(few[0], summary["sensitive"])
        yield f"Too few to measure: {name}."


def rate_charts(summary: Summary) -> list[RateChart]:
    """The one that a goal is about comes first."""
    if not has_model(summary):
        return []
    check, charts = summary["model_check"], []
    for gap in sorted(GAPS, key=lambda gap: gap is not main_gap(summary)):
        before, after = (check[side].get("rates", {}).get(gap.rate) for side in ("before", "after"))
        if before or after:
            rates = {
                group: (before.get(group), after.get(group)) for group in known_groups(summary)
            }
            is_unmet = is_missed(summary, gap) or (gap is OPPORTUNITY and is_missed(summary, ODDS))
            charts.append(RateChart(gap.chart.format(_outcome(summary)), rates, is_unmet))
    return charts


def is_missed(summary: Summary, gap: GapWords) -> bool:
    """Whether a goal about this gap is unmet. Each such sentence starts with its option."""
    starts = [f"{option}=" for option in _options(summary, gap)]
    if gap.key in summary["model_check"]["less_fair"]:
        starts.append("max_harm=")
    return any(sentence.startswith(tuple(starts)) for sentence in summary["unmet"])


def _options(summary: Summary, gap: GapWords) -> dict[str, float]:
    names = [gap.option, *["min_impact_ratio"] * (gap is SELECTION)]
    return {name: limit for name in names if (limit := summary["goals"].get(name)) is not None}


def _outcome(summary: Summary) -> str:
    goals = summary["goals"]
    if values := goals.get("positive"):
        # Without its quotes, income = >50K reads as a comparison.
        texts = (text if text[:1].isalnum() else repr(text) for text in map(str, values))
        return f"{goals['label']} = {' or '.join(texts)}"
    return f"a positive {goals['label']}"


def _measured(rates: Mapping[str, float | None]) -> dict[str, float]:
    return {group: rate for group, rate in rates.items() if rate is not None}


def _by_group(summary: Summary, rates: Mapping[str, float], is_named: bool = True) -> str:
    def of(group: str) -> str:
        return share(rates[group]) + f" of {group_name(group, summary['sensitive'])}" * is_named

    return "between " * (len(rates) > SPELLED_OUT) + in_words(map(of, _told(rates)))


def _told(rates: Mapping[str, float]) -> list[str]:
    """The groups that a sentence names: all of a few, or else the lowest and the highest."""
    if len(rates) <= SPELLED_OUT:
        return in_order(rates)
    lowest, *_, highest = sorted(in_order(rates), key=rates.__getitem__)
    return [lowest, highest]


def _movement(summary: Summary, gap: GapWords) -> str:
    """A gap narrows or widens only where the interval of the change says so."""
    check = summary["model_check"]
    was, now = check["before"][gap.key], check["after"][gap.key]
    name = "The wider of the gaps in found and wrongly picked" if gap is ODDS else "The gap"
    if was is None or not summary["interventions"]:
        return f"{name} is {points(now)} points."
    if points(was) == points(now):
        return f"{name} stays at {points(now)} points."
    span, change = (
        f"from {points(was)} to {points(now)} points",
        check.get("changes", {}).get(gap.key),
    )
    if gap.key in check["less_fair"]:
        return f"{name} widens {span}."
    if change and change["interval"][1] < 0:
        return f"{name} narrows {span}."
    return f"{name} goes {span}{', which may be chance' * bool(change)}."


def _limits(summary: Summary, gap: GapWords) -> Iterator[str]:
    for option, limit in _options(summary, gap).items():
        is_ratio = option != gap.option
        key = _RATIO if is_ratio else gap.key
        if (value := summary["model_check"]["after"][key]) is None:
            continue
        goal = (
            f"The lowest rate is {value:.3f} of the highest, and the goal at least {limit:g}"
            if is_ratio
            else f"The goal is at most {100 * limit:g}"
        )
        is_within = value >= limit if is_ratio else value <= limit
        if unmet := [each for each in summary["unmet"] if each.startswith(f"{option}=")]:
            is_open = is_within or _UNDECIDED in unmet[0]
            yield f"{goal}, which {_UNDECIDED if is_open else 'is unmet'}."
        elif not is_within:
            wider = summary["model_check"].get("with_tuning", {}).get(key)
            figure = "within it" if wider is None else f"{wider:.3f}" if is_ratio else points(wider)
            yield (
                f"{goal}. It counts as met: the miss is within the margin of error, and with the "
                f"tuning's rows too the figure is {figure}."
            )
        elif f"{option}={limit:g}, within its interval" in summary.get("met", ()):
            yield f"{goal}, which is met, though the margin of error reaches past it."
        else:
            yield f"{goal}."


def _is_close_call(summary: Summary) -> bool:
    """Whether the figure that is shown for some goal lies on the wrong side of its limit."""
    after, least = summary["model_check"]["after"], summary["goals"].get("min_impact_ratio")
    limits = ((after.get(gap.key), summary["goals"].get(gap.option)) for gap in GAPS)
    return any(
        None not in (lower, upper) and lower > upper
        for lower, upper in (*limits, (least, after.get(_RATIO)))
    )


def is_undecided(summary: Summary) -> bool:
    """Whether more people could still show that every unmet goal holds."""
    return bool(summary["unmet"]) and all(_UNDECIDED in each for each in summary["unmet"])
