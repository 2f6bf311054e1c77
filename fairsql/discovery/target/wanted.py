"""The attributes that a job needs: the target's, and those that it only measures or requires."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairsql.core.names import find_name
from fairsql.errors import OptionError
from fairsql.options.target import Attribute, Target, lists_attributes, parse_target
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.loading import load_example
from fairsql.sql import syntax


@dataclass(frozen=True, eq=False)
class Wanted:
    """Every name here is spelled as the target spells it.

    Attributes:
        attributes: The target's, then the sensitive and required ones that it lacks.
        visible: The target's own, which alone are output.
        sensitive: Those that define groups. Their tables are the default grain.
        example: The table that was given as the target, whose values help to match.
        as_of: The attribute that is added for the cut-off, so that no repair can change it.
    """

    attributes: Target
    visible: tuple[str, ...]
    sensitive: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    example: Table | None = None
    as_of: str | None = None

    @property
    def matched(self) -> Target:
        """The attributes that have no expression, so that matching must find them."""
        return {name: each for name, each in self.attributes.items() if each.expression is None}


def read_target(
    catalog: Catalog,
    target: object,
    *,
    sensitive: Sequence[str] = (),
    require: Sequence[str] = (),
    as_of: str | None = None,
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
    if as_of is None:
        return Wanted(attributes, visible, sensitive, require, example)
    name = syntax.Names(attributes).new("as_of")
    attributes[name] = _cutoff(catalog, attributes, as_of)
    return Wanted(attributes, visible, sensitive, require, example, name)


def _cutoff(catalog: Catalog, attributes: Target, as_of: str) -> Attribute:
    """`as_of` is an attribute, or else a column, or else SQL."""
    quoted = syntax.column(as_of).sql(syntax.DIALECT)
    if name := find_name(as_of, attributes):
        return replace(attributes[name], expression=attributes[name].expression or quoted)
    is_column = any(find_name(as_of, table.column_names) for table in catalog.tables.values())
    return Attribute(quoted if is_column else as_of)
