"""The result of `audit`, for a person."""

import textwrap
from collections.abc import Iterator, Sequence

from fairsql.core.groups import SEPARATOR
from fairsql.core.summary import Summary
from fairsql.core.text import in_words, percent
from fairsql.report.charts import missing_gaps
from fairsql.report.model_text import gap_rows, giveaway_lines, model_lines, with_interval
from fairsql.report.role_text import role_lines
from fairsql.report.terminal import (
    indented,
    paragraphs,
    passed_over_lines,
    table_lines,
    topic_lines,
)

_LINES = 25
_LEADERS = 5
_GROUP_COLUMNS = 5
# A smaller difference between groups in missing values is not worth a line.
_MISSING_GAP = 0.1


def audit_text(summary: Summary) -> str:
    sections = (_verdict, _ledger, _harm, _groups, role_lines, _proxies, _outcomes, _models)
    return paragraphs(section(summary) for section in (*sections, passed_over_lines))


def _verdict(summary: Summary) -> Iterator[str]:
    unmet = summary["unmet"]
    audited = f"Audited {summary['rows']:,} rows by {SEPARATOR.join(summary['sensitive'])}."
    yield f"{audited} {'Unmet:' if unmet else 'No goal is unmet.'}"
    yield from indented(unmet, _LINES)
    if summary["met"]:
        yield f"Met: {'; '.join(summary['met'])}."
    yield from giveaway_lines(summary)


def _ledger(summary: Summary) -> Iterator[str]:
    if len(steps := summary["steps"]) < 2:
        return
    groups = list(dict.fromkeys(group for step in steps for group in step["groups"]))
    worst = (summary["most_harmful"] or {}).get("group")
    shown = sorted(groups, key=lambda group: group != worst)[:_GROUP_COLUMNS]
    groups = [group for group in groups if group in shown]
    labelled = any("label_rate" in step for step in steps)
    rows = [
        [
            step["name"],
            f"{step['rows']:,}",
            *(f"{step['groups'].get(group, 0):,}" for group in groups),
            *([percent(step.get("label_rate"))] if labelled else []),
        ]
        for step in steps
    ]
    yield from _table(["step", "rows", *groups, *(["positive"] if labelled else [])], rows)
    for step in steps:
        if step["note"]:
            yield f"  {step['name']}{'' if step['traced'] else ' (untraced)'}: {step['note']}"


def _harm(summary: Summary) -> Iterator[str]:
    worst = summary["most_harmful"]
    if worst:
        yield (
            f"Most harm: {worst['name']} takes {worst['group']} from {worst['before']:,} rows "
            f"({worst['share_before']:.1%}) to {worst['after']:,} ({worst['share_after']:.1%})."
        )
    for place, step in enumerate(summary["steps"]):
        is_worst = bool(worst) and worst["step"] == place
        if not (is_worst or step["warning"]) or not step["advice"]:
            continue
        yield step["advice"] if is_worst else f"For {step['name']}: {step['advice']}"
        yield from (
            textwrap.indent(step["rewrite"] or "", "    ").split("\n") if step["rewrite"] else ()
        )
        if is_worst and (after := worst["rewritten"]):
            rows = after["groups"].get(worst["group"], 0)
            yield f"That query gives {after['rows']:,} rows, {rows:,} of them {worst['group']}."


def _groups(summary: Summary) -> Iterator[str]:
    groups = summary["by_group"]
    rows = [
        [
            f"{name} (small)" if group["small"] else name,
            f"{group['rows']:,}",
            percent(group["share"]),
            " to ".join(map(percent, group["interval"] or ())),
        ]
        for name, group in groups.items()
    ]
    share = "weighted share" if summary["weight"] else "share"
    yield from _table(["group", "rows", share, "95% interval"], rows)
    gaps = sorted(
        (low - high, f"{attribute}: {high:.0%} of {most}, against as little as {low:.0%}")
        for attribute, (high, most), (low, _) in missing_gaps(groups, _MISSING_GAP)
    )
    yield from topic_lines({"Missing more often in some groups": [g for _, g in gaps]}, _LEADERS)


def _proxies(summary: Summary) -> Iterator[str]:
    strongest = sorted(summary["proxies"].items(), key=lambda entry: -entry[1])
    lines = []
    for name, strength in strongest:
        giveaways = (
            f"{each['value']} is at least {each['at_least']:.0%} {each['group']}"
            for each in summary["giveaways"].get(name, ())[:2]
        )
        if strength >= 0.005:
            lines.append(f"{strength:.2f}  {name}  {'; '.join(giveaways)}".rstrip())
    yield "Proxy strengths:" if lines else "No column gives the groups away by itself."
    yield from indented(lines, max(_LEADERS, min(_LINES, len(summary["over_threshold"]))))
    pairs = [f"{p['strength']:.2f}  {' with '.join(p['attributes'])}" for p in summary["pairs"]]
    yield from topic_lines({"Pairs that give the groups away only together": pairs}, _LEADERS)
    search = summary["pair_search"]
    if search["tried"] < search["possible"]:
        yield f"{search['tried']:,} of {search['possible']:,} pairs were tried."


def _outcomes(summary: Summary) -> Iterator[str]:
    label, prediction = summary["label"], summary["prediction"]
    if label is None:
        return
    if label["positive"] is None:
        yield f"The label {label['name']} is not yes or no. Set positive to see its rates."
        return
    rates = {"base rate": label["base_rate"]}
    if prediction:
        names = ("selection_rate", "true_positive_rate", "false_positive_rate")
        rates |= {name.replace("_", " "): prediction[name] for name in names}
    yield f"Positive: {label['name']} is {in_words(label['positive']) or 'true'}."
    rows = [
        [group, *(percent(rate["by_group"][group]) for rate in rates.values())]
        for group in label["base_rate"]["by_group"]
    ]
    yield from _table(["group", *rates], rows)
    for outcome in filter(None, [label, prediction]):
        yield f"{outcome['name']}, with 95% intervals:"
        yield from (f"  {title} {figure}" for title, figure in gap_rows(outcome))
    if summary["reweighing"]:
        yield f"Weights that level the base rates are in {summary['reweighing']['column']}."


def _models(summary: Summary) -> Iterator[str]:
    if (found := summary["adversary"]) and found["interval"]:
        figure = with_interval(found["auc"], found["interval"])
        yield f"All the features together predict a group with an AUC of {figure}."
    if check := summary["model_check"]:
        change = f"Removing {in_words(check['removed'])}"
        yield from model_lines(check, ("every column", "without proxies"), change)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return table_lines(header, rows, 4 * _LINES)
