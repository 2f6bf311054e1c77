"""What the user knows about matches, joins and keys, and how rows are to be combined."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Literal, TypeAlias

from fairsql.errors import OptionError
from fairsql.options.declaration import Kind, Options, option
from fairsql.options.kinds import NAME, NAMES, SWITCH, OneOrMore, is_list, name_tuple, one_of

# "same": both tables describe the same entities. "lookup": many rows refer to one.
JoinKind: TypeAlias = Literal["same", "lookup"]
Conflicts: TypeAlias = Literal["prefer", "keep"]
MatchesOption: TypeAlias = Iterable[Sequence[str]] | None
JoinsOption: TypeAlias = Iterable[Sequence[OneOrMore]] | None
KeysOption: TypeAlias = Mapping[str, OneOrMore] | None
WhereOption: TypeAlias = Mapping[str, str] | None
EventTimeOption: TypeAlias = Mapping[str, str | None] | None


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


def _each(read: Callable[[object], object], syntax: str, example: str) -> Kind:
    """A list of matches or of joins, without repeats."""

    def check(value: object, option: str) -> object:
        if not is_list(value):
            raise OptionError(f"{option} takes a list of tuples, not {value!r}.")
        return tuple(dict.fromkeys(map(read, value)))

    def written(entries: Iterable[Any]) -> object:
        return [[part for part in astuple(entry) if part is not None] for entry in entries]

    return Kind(check, syntax, example, empty=tuple, written=written)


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


def _keys(keys: object, _: str) -> dict[str, tuple[str, ...]]:
    if not isinstance(keys, Mapping):
        raise OptionError(f"keys maps a table to its key, as {{'people': 'id'}}, not {keys!r}.")
    return {table: name_tuple(key, "A key") for table, key in keys.items()}


def _by_table(what: str, table: str, text: str, *, or_none: bool = False) -> Kind:
    """A text for each of some tables."""

    def check(value: object, option: str) -> object:
        if not isinstance(value, Mapping) or not all(
            isinstance(name, str) and (isinstance(each, str) or (or_none and each is None))
            for name, each in value.items()
        ):
            raise OptionError(
                f"{option} maps a table to {what}, as { {table: text} }, not {value!r}."
            )
        return dict(value)

    return Kind(check, "by_table", f"{table}={text}", empty=dict)


@dataclass(frozen=True)
class Hints(Options):
    matches: tuple[GivenMatch, ...] = option(
        None, _each(_match, "matches", "table.column=attribute"), "Matches that you know."
    )
    joins: tuple[GivenJoin, ...] = option(
        None,
        _each(_join, "joins", "orders.user_id=users.id"),
        "Joins that you know. Put + between columns. One may end in :same or :lookup.",
    )
    keys: Mapping[str, tuple[str, ...]] = option(
        None, Kind(_keys, "keys", "visits=id+day", empty=dict), "Keys that you know."
    )
    infer_joins: bool = option(True, SWITCH, "Infer joins besides the given ones (the default).")
    grain: tuple[str, ...] = option(
        None, NAMES, "The table whose rows the output's rows stand for.", "TABLE"
    )
    require: tuple[str, ...] = option(
        None, NAMES, "Drop rows in which these attributes are missing."
    )
    conflicts: Conflicts = option("prefer", one_of(Conflicts), "Where sources disagree.")
    keep_unmatched: bool = option(False, SWITCH, "Also keep lookup rows that nothing refers to.")
    where: Mapping[str, str] = option(
        None,
        _by_table("a condition", "member", "role = 'owner'"),
        "Use only these rows of a table. Give it once for each table.",
    )
    as_of: str | None = option(None, NAME, "Aggregates see only events from before this value.")
    event_time: Mapping[str, str | None] = option(
        None,
        _by_table("its time", "visits", "day", or_none=True),
        "When a table's rows happened, or none if they are not events.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.event_time and self.as_of is None:
            raise OptionError("event_time needs a cut-off for each row, as in as_of='decided_on'.")
