"""How an option is declared. Its check, its flag and its job-file key follow from one field."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, NamedTuple, Self

REQUIRED = MISSING


class Kind(NamedTuple):
    """A kind of value that options take.

    Attributes:
        check: Takes a value and the option's name. Gives the value in its one form, or raises.
        syntax: How it is typed in a shell: "switch", or a function's name in `cli/parsers.py`.
        example: How it looks in a shell.
        empty: Makes what None stands for.
        written: The checked value as a user would write it.
        is_path: A job file holds it relative to itself.
    """

    check: Callable[[Any, str], object]
    syntax: str
    example: str = ""
    empty: Callable[[], object] = type(None)
    written: Callable[[Any], object] = lambda value: value
    is_path: bool = False


class Option(NamedTuple):
    """With `can_be_off`, None is a choice besides the default, which a job file writes "none"."""

    default: object
    kind: Kind
    help: str
    example: str
    can_be_off: bool

    def field(self) -> Any:
        """A field that declares this option."""
        return field(default=self.default, metadata={"option": self})


def option(
    default: object, kind: Kind, help: str, example: str = "", *, can_be_off: bool = False
) -> Any:
    """A field that declares an option. `--help` shows the example, or else the default."""
    example = example or kind.example or str(default)
    return Option(default, kind, help, example, can_be_off).field()


def same_as(owner: "type[Options]", name: str) -> Any:
    """A field for an option that another class declares."""
    return declared(owner)[name].field()


def part(owner: "type[Options]", only: Collection[str] = (), without: Collection[str] = ()) -> Any:
    """A field that holds another class's options. Those left out keep their defaults."""
    taken = {
        name: each
        for name, each in declared(owner).items()
        if name in (only or [name]) and name not in without
    }
    return field(metadata={"part": owner, "taken": taken})


@dataclass(frozen=True)
class Options:
    """Values that are checked as they are made. A subclass adds the checks that span several."""

    def __post_init__(self) -> None:
        check_fields(self)

    @classmethod
    def parse(cls, arguments: Mapping[str, Any] | None = None, /, **given: Any) -> Self:
        """The options in a call's arguments, in any form that their kinds accept."""
        given = {**(arguments or {}), **given}
        parts = [each for each in fields(cls) if "part" in each.metadata]
        own = {k: v for k, v in given.items() if not any(k in p.metadata["taken"] for p in parts)}
        for each in parts:
            taken = {name: given[name] for name in each.metadata["taken"] if name in given}
            own[each.name] = each.metadata["part"].parse(taken)
        return cls(**own)


def declared(owner: Any) -> dict[str, Option]:
    """A class's options by name, with those of its parts."""
    found: dict[str, Option] = {}
    for each in fields(owner):
        found |= each.metadata.get("taken", {})
        if "option" in each.metadata:
            found[each.name] = each.metadata["option"]
    return found


def check_fields(values: object, prefix: str = "") -> None:
    """Put each declared field of a dataclass in its one form. Errors start with `prefix`."""
    for name, declaration, value in _own_options(values):
        if value is None and (declaration.default is None or declaration.can_be_off):
            checked = declaration.kind.empty()
        else:
            checked = declaration.kind.check(value, prefix + name)
        object.__setattr__(values, name, checked)


def stated(options: Options) -> dict[str, Any]:
    """The arguments from which `parse` makes these options again."""
    found: dict[str, Any] = {}
    for each in fields(options):
        if "part" in each.metadata:
            found |= stated(getattr(options, each.name))
    for name, declaration, value in _own_options(options):
        empty = declaration.kind.empty()
        is_empty = type(value) is type(empty) and value == empty
        found[name] = None if is_empty else declaration.kind.written(value)
    return {name: found[name] for name in declared(options)}


def _own_options(values: Any) -> Iterator[tuple[str, Option, object]]:
    for each in fields(values):
        if "option" in each.metadata:
            yield each.name, each.metadata["option"], getattr(values, each.name)
