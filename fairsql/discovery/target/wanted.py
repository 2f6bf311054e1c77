"""The attributes that a job needs: the target's, and those that it only measures or requires."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairsql.core.names import find_name
from fairsql.errors import OptionError
from fairsql.options.target import Attribute, Target, lists_attributes, parse_target
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.loading import load_example


@dataclass(frozen=True, eq=False)
class Wanted:
    """Every name here is spelled as the target spells it.

    Attributes:
        attributes: The target's, then the sensitive and required ones that it lacks.
        visible: The target's own, which alone are output.
        sensitive: Those that define groups. Their tables are the default grain.
        example: The table that was given as the target, whose values help to match.
    """

    attributes: Target
    visible: tuple[str, ...]
    sensitive: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    example: Table | None = None

    @property
    def matched(self) -> Target:
        """The attributes that have no expression, so that matching must find them."""
        return {name: each for name, each in self.attributes.items() if each.expression is None}


def read_target(
    catalog: Catalog, target: object, *, sensitive: Sequence[str] = (), require: Sequence[str] = ()
) -> Wanted:
    """`target` is as the user gave it: names, a dict of attributes, or an example table."""
    if isinstance(target, str) and "." not in target and "/" not in target:
        raise OptionError(
            f"The target is a list of attributes, as in {target.split(',')!r}, or an example table."
        )
    example = None if lists_attributes(target) else load_example(catalog, target)
    # An example's types are not imposed, since a few rows prove little.
    attributes = dict(parse_target(target if example is None else example.column_names))
    visible = tuple(attributes)

    def included(typed: str) -> str:
        name = find_name(typed, attributes) or typed
        attributes.setdefault(name, Attribute())
        return name

    sensitive, require = tuple(map(included, sensitive)), tuple(map(included, require))
    return Wanted(attributes, visible, sensitive, require, example)
