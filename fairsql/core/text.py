"""Numbers and names as they read in messages, reports and a script's comments."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise

_NAMES_LISTED = 20


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def money(amount: float) -> str:
    """Two decimals, or three digits of an amount that those would round away."""
    return format(amount, ".3g" if 0 < amount < 0.1 else ",.2f")


def listing(names: Iterable[object]) -> str:
    """Names for a message, quoted, and cut short where there are many."""
    shown = [repr(name) for name in names]
    more = len(shown) - _NAMES_LISTED
    return ", ".join(shown[:_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def in_words(names: Iterable[str], most: int = 12) -> str:
    """
    >>> in_words(["a", "b", "c"])
    'a, b and c'
    """
    listed = list(names)
    if len(listed) > most:
        listed[most - 1 :] = [f"{len(listed) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def more_rows(needed: Mapping[str, int]) -> str:
    return in_words(f"{rows:,} more rows of {group}" for group, rows in needed.items())


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "No such name": the nearest known name, or else all of them.

    >>> suggestion("gendr", ["age", "gender"])
    "Did you mean 'gender'?"
    """
    by_folded: dict[str, list[str]] = {}
    for option in (options := dict.fromkeys(known)):
        by_folded.setdefault(option.casefold(), []).append(option)
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {' or '.join(map(repr, by_folded[close[0]]))}?"
    return f"Choose from {listing(options)}." if options else "There are none."


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def printable(text: str) -> str:
    """Line breaks and terminal codes in a name or value, spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def band_names(edges: Sequence[object]) -> list[str]:
    """
    >>> band_names([12, 18.0])
    ['under 12', '12 to under 18', '18 and over']
    """
    shown = [str(edge).removesuffix(".0") for edge in edges]
    middle = [f"{low} to under {high}" for low, high in pairwise(shown)]
    return [f"under {shown[0]}", *middle, f"{shown[-1]} and over"]


def unmeasured(goal: str, reason: str | None) -> str:
    return f"{goal} is unmet, as it cannot be measured: {reason}."
