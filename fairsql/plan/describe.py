"""A plan's decisions in words, for errors, comments and summaries."""

from collections.abc import Iterable, Iterator, Sequence

from fairsql.core.text import in_words
from fairsql.discovery.relations import Join
from fairsql.plan.build.join_graph import Path, with_key_joins
from fairsql.plan.interventions import (
    Bin,
    Cap,
    Empty,
    ExcludeJoin,
    ExcludeMatch,
    Intervention,
    Merge,
)
from fairsql.plan.model import ColumnSource

_MISSING = "(missing)"


def describe_join(join: Join) -> str:
    own, referred = ", ".join(join.columns), ", ".join(join.ref_columns)
    return f"{join.table}({own}) = {join.ref_table}({referred})"


def describe_path(path: Path) -> str:
    return ", then ".join(map(describe_join, path))


def join_with_evidence(join: Join) -> str:
    return f"{describe_join(join)}: {'given' if join.given else join.evidence}."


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


def merged_label(values: Iterable[object]) -> str:
    def text(value: object) -> str:
        return str(value).lower() if isinstance(value, bool) else str(value)

    return " | ".join(_MISSING if value is None else text(value) for value in values)


def describe_intervention(intervention: Intervention) -> str:
    match intervention:
        case ExcludeMatch(table, column, attribute):
            return f"Do not take {attribute} from {table}.{column}."
        case ExcludeJoin(join):
            return f"Do not join {describe_join(join)}."
        case Empty(attribute):
            return f"Leave {attribute} empty."
        case Merge(attribute, sets):
            merged = in_words(repr(merged_label(values)) for values in sets)
            return f"In {attribute}, merge values into {merged}."
        case Bin(attribute, _, medians):
            return f"Put {attribute} into {len(medians)} quantile bins, each shown by its median."
        case Cap(limits):
            return f"Keep {in_words(f'{rows:,} rows of {group}' for group, rows in limits)}."
