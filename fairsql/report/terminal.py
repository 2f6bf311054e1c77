"""Text that is laid out for a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fairsql.core.summary import Summary
from fairsql.core.text import in_words, printable


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    """Blocks of lines, in which no name or value can move the terminal's cursor."""
    texts = ("\n".join(map(printable, block)) for block in blocks)
    return "\n\n".join(filter(None, texts))


def answer_lines(answers: Iterable[tuple[str, str, str, bool]]) -> list[str]:
    """The report's first screen. Each text has its figure in it."""
    return [f"{title}: {text}" for title, _, text, _ in answers]


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> list[str]:
    """Names on the left and figures on the right, for at most so many rows."""
    shown = [list(map(printable, row)) for row in (header, *rows[:most])]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
        for name, *figures in shown
    ]
    return lines + _rest(len(rows) - most)


def indented(lines: Sequence[str], most: int) -> list[str]:
    """At most so many lines, to stand under a title."""
    return [f"  {line}" for line in lines[:most]] + _rest(len(lines) - most)


def topic_lines(topics: Mapping[str, Sequence[str]], most: int) -> Iterator[str]:
    """Each title that has any lines, with the first of them."""
    for title, lines in topics.items():
        if lines:
            yield f"{title}:"
            yield from indented(lines, most)


def passed_over_lines(summary: Summary) -> list[str]:
    """What is hidden comes last, since it is seldom data."""
    unread = sorted(summary["passed_over"], key=lambda each: each["reason"] == "hidden")
    names = [printable(each["name"]) for each in unread]
    return [f"Passed over: {in_words(names, 6)}."] if names else []


def _rest(lines: int) -> list[str]:
    return [f"  and {lines:,} more"] if lines > 0 else []
