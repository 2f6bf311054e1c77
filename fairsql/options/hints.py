"""What the user knows about matches, joins and keys, and how rows are to be combined."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

from fairsql.errors import OptionError
from fairsql.options.name_lists import OneOrMore, name_tuple

# "same": both tables describe the same entities. "lookup": many rows refer to one.
JoinKind: TypeAlias = Literal["same", "lookup"]
Conflicts: TypeAlias = Literal["prefer", "keep"]
MatchesOption: TypeAlias = Iterable[Sequence[str]] | None
JoinsOption: TypeAlias = Iterable[Sequence[OneOrMore]] | None
KeysOption: TypeAlias = Mapping[str, OneOrMore] | None


@dataclass(frozen=True)
class GivenMatch:
    table: str
    column: str
    attribute: str


@dataclass(frozen=True)
class GivenJoin:
    table: str
    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]
    kind: JoinKind | None = None


@dataclass(frozen=True)
class Hints:
    matches: tuple[GivenMatch, ...] = ()
    joins: tuple[GivenJoin, ...] = ()
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    infer_joins: bool = True
    grain: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    conflicts: Conflicts = "prefer"
    keep_unmatched: bool = False

    @classmethod
    def parse(
        cls,
        *,
        matches: MatchesOption = None,
        joins: JoinsOption = None,
        keys: KeysOption = None,
        infer_joins: bool = True,
        grain: OneOrMore | None = None,
        require: OneOrMore | None = None,
        conflicts: Conflicts = "prefer",
        keep_unmatched: bool = False,
    ) -> Self:
        if conflicts not in ("prefer", "keep"):
            raise OptionError(f"conflicts must be 'prefer' or 'keep', not {conflicts!r}.")
        for option, switch in (("infer_joins", infer_joins), ("keep_unmatched", keep_unmatched)):
            if not isinstance(switch, bool):
                raise OptionError(f"{option} must be true or false, not {switch!r}.")
        if not isinstance(keys, Mapping | None):
            raise OptionError(f"keys maps a table to its key, as {{'people': 'id'}}, not {keys!r}.")
        return cls(
            matches=tuple(dict.fromkeys(map(_match, _entries(matches, "matches")))),
            joins=tuple(dict.fromkeys(map(_join, _entries(joins, "joins")))),
            keys={table: name_tuple(key, "A key") for table, key in (keys or {}).items()},
            infer_joins=infer_joins,
            grain=name_tuple(grain, "grain"),
            require=name_tuple(require, "require"),
            conflicts=conflicts,
            keep_unmatched=keep_unmatched,
        )


def _entries(value: object, option: str) -> list[object]:
    if value is None:
        return []
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        raise OptionError(f"{option} takes a list of tuples, not {value!r}.")
    return list(value)


def _fields(entry: object, names: Sequence[str]) -> Any:
    """An entry as a tuple, so that what `match` and `profile` return can be passed back."""
    if isinstance(entry, Mapping):
        return tuple(entry[name] for name in names if name in entry)
    if hasattr(entry, names[0]):
        return tuple(getattr(entry, name) for name in names if hasattr(entry, name))
    return entry


def _match(entry: object) -> GivenMatch:
    match _fields(entry, ("table", "column", "attribute")):
        case (str(table), str(column), str(attribute)):
            return GivenMatch(table, column, attribute)
    raise OptionError(f"A match is (table, column, attribute), not {entry!r}.")


def _join(entry: object) -> GivenJoin:
    match _fields(entry, ("table", "columns", "ref_table", "ref_columns", "kind")):
        case (str(table), own, str(ref_table), referred, *rest) if rest in (
            [],
            [None],
            ["same"],
            ["lookup"],
        ):
            columns, ref_columns = name_tuple(own, "A join"), name_tuple(referred, "A join")
            if columns and len(columns) == len(ref_columns):
                return GivenJoin(table, columns, ref_table, ref_columns, *rest)
    raise OptionError(
        "A join is (table, columns, ref_table, ref_columns), with as many columns on each side, "
        f"and may end in 'same' or 'lookup'. Got {entry!r}."
    )
