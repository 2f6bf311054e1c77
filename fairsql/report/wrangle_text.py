"""The summary of a wrangle, for a person: before, after, what was done and what it cost."""

from collections.abc import Iterator, Sequence

from fairsql.core.groups import by_name, group_name
from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, more_rows
from fairsql.report.charts import known_groups, off_their_share
from fairsql.report.integrate_text import integration_lines
from fairsql.report.model_text import judged_notes, judged_rows, judged_title, model_lines
from fairsql.report.opening.first_screen import answers
from fairsql.report.opening.model_effect import SPELLED_OUT, caveat, rate_charts, share
from fairsql.report.role_text import role_lines
from fairsql.report.terminal import answer_lines, indented, paragraphs, table_lines

# What a verdict of "fair" does not say, by method.
LIMITS = {
    "default": (
        "Only the goals named here were checked, and only for these groups. A model's figures hold "
        "for people like these, and for the label as it was recorded."
    ),
    "published": (
        "Fair here means only that the published method's biases are within their thresholds. Its "
        "cost ignores lost and split rows, and hiding the sensitive attribute lowers its proxy "
        "bias without changing what the other columns give away."
    ),
}
# A script's words for some interventions, for none, and for having no unmet goal, by method.
_HEADINGS = {
    "default": (
        "To make it fairer:",
        "No intervention was made.",
        "It meets the goals that were set.",
    ),
    "published": (
        "The published method chose:",
        "Nothing was excluded.",
        "Its biases are within their thresholds.",
    ),
}
_MOST_LINES, _MOST_GROUPS = 8, 12
_MIN_PROXIES_SHOWN = 3
_WIDEST_SENTENCE = 200


def wrangle_text(summary: Summary) -> str:
    by, check = in_words(summary["sensitive"]), summary["model_check"]
    if summary["method"] == "published":
        verdict = f"{'Fair' if summary['fair'] else 'Not fair'} by {by}, under the published method"
        figures, cost = equation_rows(summary), []
    else:
        verdict = f"{_headline(summary)} by {by}"
        figures, cost = _comparison(summary), list(_cost(summary))
    size = f"{summary['rows']:,} rows and {len(summary['attributes'])} columns"
    plans, others = summary["plans_evaluated"], len(summary["alternatives"]) - 1
    is_judged = check and "changes" in check
    but = f" But {words}." if summary["fair"] and (words := caveat(summary)) else ""
    blocks = [
        [f"{verdict}: {size}.{but}", *_met_lines(summary), *summary["unmet"]],
        answer_lines(answers(summary)),
        _rate_lines(summary),
        [*(_judged_lines(summary) if is_judged else ()), *judged_notes(summary)],
        _sides_lines(summary, [("", "Before", "After"), *figures]),
        _done_lines(summary["interventions"]),
        list(role_lines(summary)),
        [*cost, f"Plans evaluated: {plans}. Alternatives to this one: {others}."],
        model_lines(check, ("before", "after"), "What was done") if check and not is_judged else [],
        integration_lines(summary),
        [LIMITS[summary["method"]]],
    ]
    return paragraphs(blocks)


def wrangle_heading(verdict: Summary) -> tuple[str, ...]:
    """What the script's opening comment says of the interventions and the goals."""
    some, none, met = _HEADINGS[verdict["method"]]
    changes = [f"- {each['description']}" for each in verdict["interventions"]]
    return (
        *([some, *changes] if changes else [none]),
        *(_met_lines(verdict) if "met" in verdict else [] if verdict["unmet"] else [met]),
        *verdict["unmet"],
        *verdict.get("side_effects", ()),
        LIMITS[verdict["method"]],
    )


def _headline(summary: Summary) -> str:
    if summary["unmet"]:
        return f"{counted(len(summary['unmet']), 'goal')} unmet"
    return "Goals met" if summary.get("met", True) else "No goal was set"


def _met_lines(verdict: Summary) -> list[str]:
    return [f"Met: {'; '.join(verdict['met'])}."] if verdict.get("met") else []


def _rate_lines(summary: Summary) -> list[str]:
    """Of many groups, the sentences name only the two that are farthest apart."""
    charts = rate_charts(summary)
    if not charts or len(charts[0].rates) <= SPELLED_OUT:
        return []
    rows = [
        [
            group_name(group, summary["sensitive"]),
            *("too few" if r is None else share(r) for r in pair),
        ]
        for group, pair in charts[0].rates.items()
    ]
    header, *shown = _sides(summary, [(charts[0].title, "Before", "After"), *rows])
    return table_lines(header, shown, _MOST_GROUPS)


def _judged_lines(summary: Summary) -> Iterator[str]:
    check = summary["model_check"]
    rows = [("", "Before", "After", "Change"), *judged_rows(check)]
    if len(rows) > 1:
        yield f"{judged_title(check)}:"
        yield from _sides_lines(summary, [row if check["changes"] else row[:3] for row in rows])


def equation_rows(summary: Summary) -> Iterator[tuple[str, str, str]]:
    """Each of the paper's figures by name, before and after."""
    before, after = summary["baseline"], summary["best"]
    yield "Rows", f"{before['rows']:,}", f"{after['rows']:,}"
    for group in summary["goals"]["shares"]:
        name = group_name(group, summary["sensitive"])
        yield f"Ratio of {name} (Eq. 1)", f"{before['ratio']:.3f}", f"{after['ratio']:.3f}"
    titles = {"representation": "Sample size disparity (Eq. 2)", "proxy": "Proxy bias (Eq. 3)"}
    for name, title in titles.items():
        if before["bias"][name] is not None:
            yield title, f"{before['bias'][name]:.3f}", f"{after['bias'][name]:.3f}"
    for name, title in (("null_ratio", "Null ratio"), ("cost", "Cost (Eq. 4)")):
        yield title, f"{before[name]:.3f}", f"{after[name]:.3f}"


def _comparison(summary: Summary) -> Iterator[tuple[str, str, str]]:
    before, after, goals = summary["baseline"], summary["best"], summary["goals"]
    yield "Rows", f"{before['rows']:,}", f"{after['rows']:,}"
    desired = goals["shares"] or {}
    groups = known_groups(summary)
    off = off_their_share(after["shares"], desired, goals["tolerance"])
    listed = [group for place, group in enumerate(groups) if place < _MOST_GROUPS or group in off]
    for group in listed:
        was, now = (f"{side['shares'].get(group, 0):.1%}" for side in (before, after))
        yield f"Share of {group_name(group, summary['sensitive'])}", was, now
    if more := len(groups) - len(listed):
        yield f"and {counted(more, 'more group')}", "", ""

    peaks = {name: max(s, after["proxies"][name]) for name, s in before["proxies"].items()}
    threshold = 1 if goals["proxy_threshold"] is None else goals["proxy_threshold"]
    shown = max(_MIN_PROXIES_SHOWN, sum(peak > threshold for peak in peaks.values()))
    for name in sorted(peaks, key=lambda name: -peaks[name])[: min(shown, _MOST_LINES)]:
        role = " (label)" if name == goals["label"] else " (kept)" * (name in goals["keep"])
        role = " (weight)" if name == summary.get("weight") else role
        strengths = (f"{side['proxies'][name]:.3f}" for side in (before, after))
        yield f"Proxy strength of {name}{role}", next(strengths), next(strengths)
    yield "Missing cells", f"{before['null_ratio']:.1%}", f"{after['null_ratio']:.1%}"


def _sides(summary: Summary, rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """Rows of a title, before and after, under a header. An unchanged table has one side."""
    if summary["interventions"]:
        return rows
    return [(rows[0][0], "This table"), *((row[0], row[2]) for row in rows[1:])]


def _sides_lines(summary: Summary, rows: Sequence[Sequence[str]]) -> list[str]:
    header, *shown = _sides(summary, rows)
    return table_lines(header, shown, len(shown))


def _done_lines(interventions: Sequence[Summary]) -> Iterator[str]:
    columns: dict[str, list[str]] = {}
    sentences = []
    for each in interventions:
        if each["kind"] == "exclude_match":
            columns.setdefault(each["attribute"], []).append(f"{each['table']}.{each['column']}")
        else:
            sentences.append(each["description"])
    sentences[:0] = (f"Stop taking {name} from {in_words(c, 4)}." for name, c in columns.items())
    yield "Done:" if sentences else "No intervention was made."
    yield from indented([_cut(sentence, _WIDEST_SENTENCE) for sentence in sentences], _MOST_LINES)


def _cost(summary: Summary) -> Iterator[str]:
    yield f"Information lost: {summary['loss']:.1%}."
    if summary["baseline"]["rows"] > summary["rows"] and summary["needed"]:
        needed = by_name(summary["needed"], summary["sensitive"])
        yield f"With {more_rows(needed)}, no row would have to go."


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
