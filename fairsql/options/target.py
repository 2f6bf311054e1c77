"""The columns that the user wants."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

from fairsql.core.names import repeated_names
from fairsql.core.text import listing
from fairsql.errors import OptionError
from fairsql.options.kinds import name_tuple


@dataclass(frozen=True)
class Attribute:
    """One column of the target, where its name alone does not say enough.

    Args:
        expression: SQL over source columns, such as `avg(score) FILTER (WHERE day < 60)`.
        type: The SQL type to give it. A value that the type would change is an error.
        aliases: Other names that sources use for it.
        values: A map from sources' values to the target's. A key that names a table holds a map
            for that table alone: `{"M": "Male", "clinic": {1: "Male", 2: "Female"}}`.
        via: The foreign-key column to follow, where one lookup table plays several roles. Put +
            between several. For an aggregate it may also name the tables to run over.
    """

    expression: str | None = None
    _: KW_ONLY
    type: str | None = None
    aliases: Sequence[str] = ()
    values: Mapping[object, object] = field(default_factory=dict)
    via: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "aliases", name_tuple(self.aliases, "aliases"))
        for option in ("expression", "type", "via"):
            if not isinstance(value := getattr(self, option), str | None):
                raise OptionError(f"An attribute's {option} must be text, not {value!r}.")
        if not isinstance(self.values, Mapping):
            raise OptionError(
                f"An attribute's values are a map such as {{'F': 'Female'}}, not {self.values!r}."
            )


Target: TypeAlias = Mapping[str, Attribute]


def lists_attributes(target: object) -> bool:
    """Whether `target` spells its attributes out. Anything else is an example table."""
    return isinstance(target, Mapping | list | tuple)


def parse_target(target: object) -> Target:
    """A list of names, or a dict from name to None, an expression or an `Attribute`."""
    if not isinstance(target, Iterable) or not (names := list(target)):
        raise OptionError("The target is empty. List the attributes that you want.")
    name_tuple(names, "target")
    if repeats := repeated_names(names):
        raise OptionError(f"The target repeats {listing(repeats)}. SQL names ignore case.")
    details = target if isinstance(target, Mapping) else {}
    return {name: _attribute(name, details.get(name)) for name in names}


def _attribute(name: str, detail: object) -> Attribute:
    if isinstance(detail, Attribute):
        return detail
    if detail is None or isinstance(detail, str):
        return Attribute(detail)
    raise OptionError(
        f"The target's {name!r} must be None, a SQL expression or an Attribute, not {detail!r}."
    )
