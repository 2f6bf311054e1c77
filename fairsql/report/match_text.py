"""The summary of a matching, for a person."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fairsql.core.text import in_words, listing

_LINES_PER_TOPIC = 40
_TABLES_PER_LINE = 3


def match_text(summary: Mapping[str, Any]) -> str:
    wanted, unmatched = len(summary["attributes"]), summary["unmatched"]
    topics = {
        f"Matched {wanted - len(unmatched):,} of {wanted:,} attributes": summary["matches"],
        "Runners-up": summary["runners_up"],
        "Too doubtful to use (accept one with matches=)": summary["doubtful"],
    }
    lines: list[str] = []
    for title, matches in topics.items():
        if matches or not lines:
            lines += [title + (":" if matches else "."), *_match_lines(matches)]
    if unmatched:
        lines.append(f"No column for {listing(unmatched)}.")
    return "\n".join(lines)


def _match_lines(matches: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """A line for each attribute and column, with the tables that agree, the least sure first."""
    tables = defaultdict(list)
    for match in sorted(matches, key=lambda match: match["score"]):
        key = match["attribute"], match["column"], match["score"], match["evidence"]
        tables[key].append(match["table"])
    shown = list(tables)[:_LINES_PER_TOPIC]
    width = max((len(attribute) for attribute, *_ in shown), default=0)
    for key in shown:
        attribute, column, score, evidence = key
        where = in_words(tables[key], _TABLES_PER_LINE)
        yield f"  {attribute:<{width}}  {score:.2f}  {column} in {where}: {evidence}"
    if len(tables) > len(shown):
        yield f"  and {len(tables) - len(shown):,} more"
