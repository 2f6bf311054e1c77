"""The summary of a wrangle, for a person: before, after, what was done and what it cost."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairsql.core.text import in_words, more_rows
from fairsql.report.integrate_text import integration_lines
from fairsql.report.model_text import wrangle_model_lines
from fairsql.report.terminal import paragraphs

LIMITS_OF_FAIR = (
    "Fair here means that the shares are within tolerance and no one column gives a group away. "
    "Several columns together may still predict the group, and a model may still treat groups "
    "differently."
)
_MOST_LINES = 8
_MIN_PROXIES_SHOWN = 3
_WIDEST_NAME = 40
_WIDEST_SENTENCE = 200


def wrangle_text(summary: Mapping[str, Any]) -> str:
    verdict = "Fair" if summary["fair"] else "Not fair"
    size = f"{summary['rows']:,} rows and {len(summary['attributes'])} columns"
    blocks = [
        [f"{verdict} by {in_words(summary['sensitive'])}: {size}.", *summary["unmet"]],
        aligned_lines([("", "Before", "After"), *_comparison(summary)]),
        done_lines(summary["interventions"]),
        _cost(summary),
        wrangle_model_lines(summary),
        integration_lines(summary),
        [LIMITS_OF_FAIR],
    ]
    return paragraphs(blocks)


def _comparison(summary: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    before, after, goals = summary["baseline"], summary["best"], summary["goals"]
    yield "Rows", f"{before['rows']:,}", f"{after['rows']:,}"
    for group, share in list(before["shares"].items())[:_MOST_LINES]:
        yield f"Share of {group}", f"{share:.1%}", f"{after['shares'].get(group, 0):.1%}"
    if (more := len(before["shares"]) - _MOST_LINES) > 0:
        yield f"and {more} more groups", "", ""

    peaks = {name: max(s, after["proxies"][name]) for name, s in before["proxies"].items()}
    threshold = 1 if goals["proxy_threshold"] is None else goals["proxy_threshold"]
    shown = max(_MIN_PROXIES_SHOWN, sum(peak > threshold for peak in peaks.values()))
    for name in sorted(peaks, key=lambda name: -peaks[name])[: min(shown, _MOST_LINES)]:
        role = " (label)" if name == goals["label"] else " (kept)" * (name in goals["keep"])
        strengths = (f"{side['proxies'][name]:.3f}" for side in (before, after))
        yield f"Strength of {name}{role}", next(strengths), next(strengths)
    yield "Missing cells", f"{before['null_ratio']:.1%}", f"{after['null_ratio']:.1%}"


def aligned_lines(rows: Sequence[tuple[str, str, str]]) -> Iterator[str]:
    names = min(_WIDEST_NAME, max(len(row[0]) for row in rows))
    figures = max(len(cell) for row in rows for cell in row[1:])
    for name, before, after in rows:
        yield f"{_cut(name, names):{names}}  {before:>{figures}}  {after:>{figures}}".rstrip()


def done_lines(interventions: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    columns: dict[str, list[str]] = {}
    sentences = []
    for each in interventions:
        if each["kind"] == "exclude_match":
            columns.setdefault(each["attribute"], []).append(f"{each['table']}.{each['column']}")
        else:
            sentences.append(each["description"])
    sentences[:0] = (f"Stop taking {name} from {in_words(c, 4)}." for name, c in columns.items())
    yield "Done:" if sentences else "No intervention was made."
    yield from (f"  {_cut(sentence, _WIDEST_SENTENCE)}" for sentence in sentences[:_MOST_LINES])
    if len(sentences) > _MOST_LINES:
        yield f"  and {len(sentences) - _MOST_LINES} more"


def _cost(summary: Mapping[str, Any]) -> Iterator[str]:
    dropped = summary["baseline"]["rows"] - summary["rows"]
    rows = f"{dropped:,} rows" if dropped else "no rows"
    yield f"Cost: {rows} and {summary['loss']:.1%} of the information."
    if dropped and summary["needed"]:
        yield f"With {more_rows(summary['needed'])}, no row would have to go."
    others = len(summary["alternatives"]) - 1
    yield f"Plans evaluated: {summary['plans_evaluated']}. Alternatives to this one: {others}."


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
