"""A plan's joins and matches in words, for errors and the script's comments."""

from collections.abc import Iterable, Iterator, Sequence

from fairsql.discovery.relations import Join, Path, with_key_joins
from fairsql.plan.model import ColumnSource


def describe_path(path: Path) -> str:
    return ", then ".join(join.describe() for join in path)


def alternatives(ways: Iterable[str]) -> str:
    """The end of a sentence. More than two routes are unreadable in one line."""
    listed = list(ways)
    if len(listed) <= 2:
        return f"{', or '.join(listed)}."
    return "any of these:" + "".join(f"\n- {way}" for way in listed) + "\n"


def join_with_evidence(join: Join) -> str:
    return f"{join.describe()}: {'given' if join.given else join.evidence}."


def source_notes(sources: Sequence[ColumnSource]) -> Iterator[str]:
    """The lookups, renamings and recodings behind these sources."""
    for join in dict.fromkeys(j for source in sources for j in with_key_joins(source.path)):
        yield f"- Look up {join_with_evidence(join)}"
    for source in sources:
        match = source.match
        place = f"{match.table}.{match.column}"
        if match.attribute not in (match.column, place, f"{match.column} (source)"):
            yield f"- {match.attribute} is {place}: {'given' if match.given else match.evidence}."
        yield from (f"- {place}: {note}" for note in source.recoding.notes)
