"""The result of `audit`, for a person."""

import textwrap
from collections.abc import Iterator, Sequence

from fairsql.core.groups import SEPARATOR, group_name
from fairsql.core.summary import Summary
from fairsql.core.text import in_words, percent
from fairsql.report.audit_words import (
    audit_answers,
    measures,
    reading_lines,
    repair_remarks,
    with_gaps,
)
from fairsql.report.charts import missing_gaps
from fairsql.report.model_text import gap_rows, giveaway_lines, model_lines, with_interval
from fairsql.report.role_text import role_lines
from fairsql.report.terminal import (
    answer_lines,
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
    of_query = (_verdict, _answers, _ledger, _warnings, _repair)
    of_rows = (_groups, role_lines, _proxies, _outcomes, _models, passed_over_lines)
    return paragraphs(section(summary) for section in (*of_query, *of_rows))


def _verdict(summary: Summary) -> Iterator[str]:
    unmet = summary["unmet"]
    audited = f"Audited {summary['rows']:,} rows by {SEPARATOR.join(summary['sensitive'])}."
    yield f"{audited} {'Unmet:' if unmet else 'No goal is unmet.'}"
    yield from indented(unmet, _LINES)
    if summary["met"]:
        yield f"Met: {'; '.join(summary['met'])}."
    yield from giveaway_lines(summary)


def _answers(summary: Summary) -> list[str]:
    return answer_lines(audit_answers(summary))


def _ledger(summary: Summary) -> Iterator[str]:
    if len(steps := summary["steps"]) < 2:
        return
    groups = list(dict.fromkeys(group for step in steps for group in step["groups"]))
    worst = (summary["most_harmful"] or {}).get("group")
    failing = {worst, *summary["erased"]}
    shown = sorted(groups, key=lambda group: group not in failing)[:_GROUP_COLUMNS]
    others = [group for group in groups if group not in shown]
    groups = [group for group in groups if group in shown]
    labelled = any("label_rate" in step for step in steps)
    rows = [
        [
            step["name"],
            f"{step['rows']:,}",
            *(f"{step['groups'].get(group, 0):,}" for group in groups),
            *[f"{sum(step['groups'].get(group, 0) for group in others):,}"] * bool(others),
            *([percent(step.get("label_rate"))] if labelled else []),
        ]
        for step in steps
    ]
    names = [_name(summary, group) for group in groups]
    names += [f"{len(others):,} more"] * bool(others)
    yield from _table(["step", "rows", *names, *(["positive"] if labelled else [])], rows)
    for step in steps:
        if step["note"]:
            yield f"  {step['name']}{'' if step['traced'] else ' (untraced)'}: {step['note']}"


def _warnings(summary: Summary) -> Iterator[str]:
    advised = [step for step in summary["steps"] if step["warning"] or step["advice"]]
    lines = [" ".join(filter(None, [f"{s['name']}:", s["warning"], s["advice"]])) for s in advised]
    return topic_lines({"Steps to look at": lines}, 4 * _LINES)


def _repair(summary: Summary) -> Iterator[str]:
    if repair := summary["repair"]:
        yield "The repaired query, which is saved as repair.sql:"
        yield from textwrap.indent(repair["query"], "    ").split("\n")
        yield from repair_remarks(summary)


def _groups(summary: Summary) -> Iterator[str]:
    groups = summary["by_group"]
    rows = [
        [
            _name(summary, name) + " (small)" * bool(group["small"] and group["rows"]),
            f"{group['rows']:,}",
            percent(group["share"]),
            " to ".join(map(percent, group["interval"] or ())),
        ]
        for name, group in groups.items()
    ]
    share = "weighted share" if summary["weight"] else "share"
    yield from _table(["group", "rows", share, "95% interval"], rows)
    gaps = [
        f"{attribute}: {high:.0%} of {_name(summary, most)}, against as little as {low:.0%}"
        for attribute, (high, most), (low, _) in missing_gaps(groups, _MISSING_GAP)
    ]
    yield from topic_lines({"Missing more often in some groups": gaps}, _LEADERS)


def _proxies(summary: Summary) -> Iterator[str]:
    strongest = sorted(summary["proxies"].items(), key=lambda entry: -entry[1])
    lines = []
    for name, strength in strongest:
        giveaways = (
            f"{each['value']} is at least {each['at_least']:.0%} {_name(summary, each['group'])}"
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
    yield from reading_lines(summary)
    found = measures(summary)
    for is_rate in (True, False):
        if shown := [measure for measure in found if measure.is_rate == is_rate]:
            groups = shown[0].figures["by_group"]
            rows = [[_name(summary, g), *(measure.of(g) for measure in shown)] for g in groups]
            yield from _table(["group", *(measure.title for measure in shown)], rows)
    gaps = [f"{each.title}: {each.gap}" for each in found if each.gap and not each.is_rate]
    yield from topic_lines({"Means, with 95% intervals": gaps}, _LINES)
    for outcome in with_gaps(summary):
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


def _name(summary: Summary, group: str) -> str:
    return group_name(group, summary["sensitive"])


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return table_lines(header, rows, 4 * _LINES)
