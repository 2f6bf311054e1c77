"""What an audit found, in the words that the terminal and the page share."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fairsql.core.groups import UNKNOWN, group_name
from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, percent
from fairsql.report.opening.model_effect import GAPS, ODDS, OPPORTUNITY, SELECTION, points

UNMEASURED = "could not be measured"
_TOO_FEW = "too few people to show"
_GROUPS_NAMED = 4
_ARROW = "\N{RIGHTWARDS ARROW}"
_RATES = ("selection_rate", "true_positive_rate", "false_positive_rate")
_COMPARED = {
    SELECTION: "the selection rate",
    OPPORTUNITY: "the true positive rate",
    ODDS: "the true or false positive rate",
}
_ERRORS = ("mean_error", "mean_absolute_error", "root_mean_squared_error")


@dataclass(frozen=True)
class Measure:
    """A rate or a mean by group. `figures` is its entry in the summary."""

    title: str
    figures: Summary
    is_rate: bool

    @property
    def _values(self) -> list[float]:
        ends = (end for each in self.figures["intervals"].values() for end in each or ())
        return [*ends, *(v for v in self.figures["by_group"].values() if v is not None)]

    @property
    def top(self) -> float | None:
        """Where its bars end. None where it is below zero, which no bar can show."""
        if self.is_rate:
            return 1
        lowest = min(filter(None, self.figures["by_group"].values()), default=0)
        return None if lowest < 0 else max(self._values, default=0) or 1

    def shown(self, value: float) -> str:
        """Means have four digits of the largest, so that they line up."""
        if self.is_rate:
            return percent(value)
        largest = max(map(abs, self._values), default=0) or 1
        return f"{value:,.{max(0, 3 - math.floor(math.log10(largest)))}f}"

    def of(self, group: str) -> str:
        if (value := self.figures["by_group"][group]) is not None:
            return self.shown(value)
        if group in self.figures.get("few_unpaired", ()):
            return "withheld"
        return _TOO_FEW if group in self.figures.get("few_people", ()) else UNMEASURED

    def interval(self, group: str) -> str:
        return " to ".join(map(self.shown, self.figures["intervals"][group] or ()))

    @property
    def gap(self) -> str:
        """How far apart the groups are, of those that have a figure."""
        figures = self.figures
        if figures["difference"] is None:
            return ""
        show = "{:.3f}".format if self.is_rate else self.shown
        words = f"largest gap {show(figures['difference'])}"
        if ends := figures.get("difference_interval"):
            words += f" ({' to '.join(map(show, ends))})"
        return words + ("" if figures["ratio"] is None else f", least ratio {figures['ratio']:.3f}")


def measures(summary: Summary) -> list[Measure]:
    """Those of the label and then of the prediction. With no label, there is no error rate."""
    label, prediction = summary.get("label") or {}, summary.get("prediction") or {}
    rates = _RATES if "base_rate" in label else _RATES[:1]
    found = [(label, "base_rate"), (label, "mean"), *((prediction, key) for key in rates)]
    found += [(prediction, key) for key in ("mean", *_ERRORS)]
    return [
        Measure(
            f"mean {holder['name']}" if key == "mean" else key.replace("_", " "),
            holder[key],
            key.endswith("_rate"),
        )
        for holder, key in found
        if key in holder
    ]


def with_gaps(summary: Summary) -> list[Summary]:
    """The label and the prediction, if they have rates, each with only the gaps that apply."""
    label, prediction = summary.get("label") or {}, summary.get("prediction") or {}
    if "base_rate" not in label:
        prediction = {key: value for key, value in prediction.items() if "equal" not in key}
    return [outcome for outcome in (label, prediction) if "intervals" in outcome]


def reading_lines(summary: Summary) -> Iterator[str]:
    """How the label and the prediction were read."""
    label, prediction = summary.get("label") or {}, summary.get("prediction") or {}
    if label.get("positive") is not None:
        yield f"Positive: {label['name']} is {in_words(map(str, label['positive'])) or 'true'}."
    elif label and "mean" not in label:
        yield f"The label {label['name']} is not yes or no. Set positive to see its rates."
    if prediction.get("positive"):
        yield f"Selected: {prediction['name']} is {in_words(prediction['positive'])}."
    if (threshold := prediction.get("threshold")) is not None:
        side = "under" if prediction["selects_low"] else "at least"
        share = percent(prediction["selection_rate"]["overall"])
        yield f"Selected: {prediction['name']} is {side} {threshold:.15g}, for {share or 'nobody'}."
    if "mean_error" in prediction:
        yield f"An error is {prediction['name']} minus {label['name']}."
    few = {g: None for each in measures(summary) for g in each.figures.get("few_people", ())}
    if named := [group for group in few if group != UNKNOWN]:
        yield f"The gaps in means leave out {_names(summary, named)}, with {_TOO_FEW}."
    if unpaired := list(prediction.get("mean", {}).get("few_unpaired", ())):
        yield (
            f"The mean prediction of {_names(summary, unpaired)} is withheld. It would give away "
            "the few who have only a label or a prediction."
        )
    if summary.get("erased") and measures(summary):
        yield f"The gaps leave out {_names(summary, summary['erased'])}, of which no row is left."


def audit_answers(summary: Summary) -> list[tuple[str, str, str, bool]]:
    """The first screen: each row's title, figure and sentence, and whether it is bad news."""
    found = []
    if worst := summary.get("most_harmful"):
        figure, change = _harm(summary, worst)
        warned = {number for number, step in enumerate(summary["steps"]) if step["warning"]}
        others = len(warned - {worst["step"]})
        more = f" {counted(others, 'other step')} {'has' if others == 1 else 'have'} a warning."
        found.append(("Most harm", figure, change + more * bool(others), not worst["after"]))
    if repair := summary.get("repair"):
        is_partial = bool(repair["missing"]) or not repair["traced"]
        title = "Partial repair" if is_partial else "Repair"
        found.append((title, counted(repair["rows"], "row"), repair_outcome(summary), is_partial))
    by_title = {measure.title: measure for measure in measures(summary)}
    leading = by_title.get("selection rate") or by_title.get("mean error")
    if leading := leading or next(iter(by_title.values()), None):
        found.append(_spread(summary, leading))
    return [*found, *_gaps(summary)]


def _gaps(summary: Summary) -> Iterator[tuple[str, str, str, bool]]:
    """A prediction's gaps, under the names that `wrangle` and the goals give them."""
    prediction = summary.get("prediction") or {}
    # Without an erased group, a gap would look smaller than it is.
    for gap in GAPS if "intervals" in prediction and not summary.get("erased") else ():
        value, ends = prediction.get(gap.key), prediction["intervals"].get(gap.key)
        term = gap.key.replace("_", " ")
        is_unmet = any(term in each or each.startswith(gap.option) for each in summary["unmet"])
        is_met = any(each.startswith(gap.option) for each in summary["met"])
        if value is not None and ends and (gap is SELECTION or is_met or is_unmet):
            words = (
                f"The widest gap in {_COMPARED[gap]} of {prediction['name']} is {points(value)} "
                f"points, with a 95% interval of {' to '.join(map(points, ends))}."
            )
            yield gap.title, f"{points(value)} points", words, is_unmet


def _harm(summary: Summary, worst: Summary) -> tuple[str, str]:
    """A step that repeats rows can lose some of a group while the group's count grows."""
    before, after, group = worst["before"], worst["after"], _names(summary, [worst["group"]])
    kept = round(before * summary["steps"][worst["step"]]["retention"][worst["group"]])
    step, was, now = worst["name"], percent(worst["share_before"]), percent(worst["share_after"])
    span = f"from {before:,} rows ({was}) to {after:,} ({now})."
    if after <= kept:
        return f"{before:,} {_ARROW} {after:,}", f"{step} takes {group} {span}"
    if lost := before - kept:
        words = f"{step} loses {counted(lost, 'row')} of {group} and repeats others"
        return f"{lost:,} lost", f"{words}, so the group goes {span}"
    words = f"{step} repeats the other groups' rows more than those of {group}"
    return f"{was} {_ARROW} {now}", f"{words}, which goes {span}"


def _spread(summary: Summary, measure: Measure) -> tuple[str, str, str, bool]:
    figures, title = measure.figures, measure.title[:1].upper() + measure.title[1:]
    ends = [group for group in (figures["lowest"], figures["highest"]) if group is not None]
    parts = [f"{measure.of(group)} for {_names(summary, [group])}" for group in ends]
    words = f"From {' to '.join(parts)}." if parts and figures["difference"] is not None else ""
    if figures["difference"] == 0:
        words = f"{measure.of(ends[0])} in every group that has one."
    lacking = [g for g in figures["by_group"] if g != UNKNOWN and measure.of(g) == UNMEASURED]
    if lacking:
        words = f"For {_names(summary, lacking)} it {UNMEASURED}. {words}".strip()
        return title, "no figure", words, True
    if not words:
        return title, "no figure", "There are too few groups, or people in them, to compare.", False
    return title, " to ".join(dict.fromkeys(map(measure.of, ends))), words, False


def repair_outcome(summary: Summary) -> str:
    """What the repaired query gives. It says "nobody" only of a full recovery."""
    repair, worst = summary["repair"], summary["most_harmful"]
    words = f"With {counted(len(repair['mended']), 'step')} mended, the query gives "
    words += counted(repair["rows"], "row")
    if worst and worst["group"] in repair["groups"]:
        group = worst["group"]
        words += f", {repair['groups'][group]:,} of them {_names(summary, [group])}"
    if missing := repair["missing"]:
        total = sum(missing.values())
        people = "1 person is" if total == 1 else f"{total:,} people are"
        return f"{words}. {people} still missing: {_people(summary, missing)}."
    if not repair["traced"]:
        return f"{words}. Whether anyone is still missing {UNMEASURED}, as a step is not traced."
    return f"{words}. Nobody is missing from it."


def repair_remarks(summary: Summary) -> Iterator[str]:
    """Where the repaired query still loses people, and what to check in it."""
    repair = summary["repair"]
    for step in repair["lost_at"]:
        yield f"{step['name']} still loses {_people(summary, step['groups'])}. {step['reason']}"
    if columns := repair["defaulted"]:
        yield (
            f"A CASE gives its ELSE to those who come back without {in_words(columns)}, "
            "as it does to the rows that lack a value now. Check that this is meant."
        )


def _people(summary: Summary, people: Mapping[str, int]) -> str:
    largest = sorted(people, key=lambda group: -people[group])
    return in_words((f"{people[g]:,} of {_names(summary, [g])}" for g in largest), _GROUPS_NAMED)


def _names(summary: Summary, groups: list[str]) -> str:
    return in_words((group_name(group, summary["sensitive"]) for group in groups), _GROUPS_NAMED)
