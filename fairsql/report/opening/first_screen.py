"""What a reader of a wrangle asks first. The report and the printed text both open with this."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from fairsql.core.groups import UNKNOWN, group_name, in_order
from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, percent
from fairsql.report.charts import off_their_share
from fairsql.report.opening.model_effect import (
    gap_sentences,
    guess_to_beat,
    has_model,
    is_missed,
    lost_to_guessing,
    points,
    share,
    told_gaps,
)

_NAMED = 3
_COLUMN_CHANGES = {
    "made coarser": ("merge", "bin", "ranges"),
    "emptied": ("empty",),
    "taken from fewer or other sources": ("exclude_match",),
}


class Answer(NamedTuple):
    """`figure` is the one number to remember, if any. `is_bad` if it fails a goal or worsened."""

    title: str
    figure: str
    text: str
    is_bad: bool = False


def answers(summary: Summary) -> list[Answer]:
    return [*_model(summary), *_shares(summary), _cost(summary), *_adversary(summary)]


def _model(summary: Summary) -> Iterator[Answer]:
    if not has_model(summary):
        reason = summary.get("no_model") if summary["goals"]["label"] else "none was named"
        reason = reason or (not summary.get("model_check") and "model_check was off")
        why = "No model of the label was judged" + (f": {reason}." if reason else ".")
        yield Answer("Model", "", f"{why} Nothing here says how one would treat the groups.")
        return
    check = summary["model_check"]
    for gap in told_gaps(summary):
        width = check["after"][gap.key]
        yield Answer(
            gap.title,
            "" if width is None else f"{points(width)} points",
            " ".join(gap_sentences(summary, gap)),
            is_missed(summary, gap) or gap.key in check["less_fair"],
        )
    if check.get("is_guessing"):
        yield Answer("Model", "", "It does no better than guessing, so its gaps say little.", True)
    if names := check.get("label_giveaways"):
        text = f"{in_words(names, _NAMED)} alone all but gives away the label, which flatters it."
        yield Answer("Model", "", text, True)


def _shares(summary: Summary) -> Iterator[Answer]:
    """Of the group that is farthest from its goal, or else of the smallest."""
    before, after = summary["baseline"]["shares"], summary["best"]["shares"]
    desired = summary["goals"]["shares"] or {}
    if not before or (has_model(summary) and not desired):
        return
    off = off_their_share(after, desired, summary["goals"]["tolerance"])
    group = min(in_order(off or desired or before), key=lambda group: before.get(group, 0))
    was, now = (percent(side.get(group, 0)) for side in (before, after))
    rows = "weight" if summary.get("weight") or _kinds(summary) & {"weigh"} else "rows"
    text = f"{group_name(group, summary['sensitive'])} has {now} of the {rows}"
    text += ", as before." if was == now else f", against {was} before."
    if group in desired:
        tolerance = f"{100 * summary['goals']['tolerance']:g}"
        text += f" The goal is within {tolerance} points of {percent(desired[group])}."
    yield Answer("Group share", now, text, bool(off))


def _cost(summary: Summary) -> Answer:
    before, after = summary["baseline"]["rows"], summary["best"]["rows"]
    if not summary["interventions"]:
        sentences = [f"Nothing was changed in the {counted(after, 'row')}."]
    elif after < before:
        dropped = f"Rows dropped: {before - after:,} of {before:,}.{_hardest_hit(summary)}"
        sentences = [dropped, _columns(summary)]
    else:
        weighed = " Each has a weight, which a model must be given." * ("weigh" in _kinds(summary))
        rows = f"Rows: {after:,}, from {before:,}." if after > before else "No row is dropped."
        sentences = [rows + weighed, _columns(summary)]
    sentences += [*_accuracy(summary), *_set_aside(summary), *summary.get("side_effects", ())]
    columns = {change["attribute"] for change in summary["interventions"] if "attribute" in change}
    size = counted(before - after, "row") if after < before else counted(len(columns), "column")
    return Answer(
        "Cost",
        size if after < before or columns else "",
        " ".join(sentences),
        lost_to_guessing(summary) is not None,
    )


def _hardest_hit(summary: Summary) -> str:
    before, after = summary["baseline"]["groups"], summary["best"]["groups"]
    lost = {g: 1 - after.get(g, 0) / n for g, n in before.items() if n and g != UNKNOWN}
    if not lost or max(lost.values()) <= 0:
        return ""
    group = max(lost, key=lost.__getitem__)
    name = group_name(group, summary["sensitive"])
    return f" Hit hardest is {name}, which loses {percent(lost[group])}."


def _kinds(summary: Summary) -> set[str]:
    return {change["kind"] for change in summary["interventions"]}


def _columns(summary: Summary) -> str:
    changes, sentences = summary["interventions"], []
    for words, kinds in _COLUMN_CHANGES.items():
        if names := dict.fromkeys(each["attribute"] for each in changes if each["kind"] in kinds):
            sentences.append(f"Columns {words}: {in_words(names, _NAMED + 1)}.")
    if joins := sum(change["kind"] == "exclude_join" for change in changes):
        sentences.append(f"Joins left out: {joins:,}.")
    return " ".join(sentences) or "No column is changed."


def _accuracy(summary: Summary) -> Iterator[str]:
    if not has_model(summary):
        return
    check = summary["model_check"]
    was, now = (share(check[side]["accuracy"]) for side in ("before", "after"))
    if was == now:
        yield f"Accuracy {'stays at' if summary['interventions'] else 'is'} {now}."
    elif change := check.get("changes", {}).get("accuracy"):
        low, high = change["interval"]
        verb = "falls" if high < 0 else "rises" if low > 0 else "goes"
        yield f"Accuracy {verb} from {was} to {now}{', which may be chance' * (verb == 'goes')}."
    else:
        yield f"Accuracy goes from {was} to {now}, each on its own table's rows."
    if (guess := guess_to_beat(summary)) is not None:
        yield f"Always guessing the commoner answer scores {share(guess)}."


def _set_aside(summary: Summary) -> Iterator[str]:
    """The rows that went at the user's word, which the ledger shows and the baseline lacks."""
    gone = {"filter": 0, "holdout": 0}
    for earlier, step in pairwise(summary.get("steps", ())):
        if step["kind"] in gone and step["name"].startswith(("where ", "require ", "hold out ")):
            gone[step["kind"]] += earlier["rows"] - step["rows"]
    words = {"filter": "your conditions drop", "holdout": "the holdout takes"}
    if parts := [f"{words[kind]} {counted(rows, 'row')}" for kind, rows in gone.items() if rows]:
        yield f"Apart from that, {in_words(parts)}."


def _adversary(summary: Summary) -> Iterator[Answer]:
    check = summary.get("model_check") or {}
    was, now = ((check.get(side) or {}).get("adversary_auc") for side in ("before", "after"))
    if was is not None and now is not None:
        change = f", against {was:.3f} before" if summary["interventions"] else ""
        yield Answer(
            "Adversary's AUC",
            f"{now:.3f}",
            f"The other columns give a person's group away with a score of {now:.3f}{change}. "
            "A guess scores 0.5, and certainty 1.",
            any(sentence.startswith("max_adversary_auc=") for sentence in summary["unmet"]),
        )
