"""Errors for an attribute that is named for a role, where no join follows that role."""

from collections.abc import Iterator, Sequence
from itertools import product

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.paths.join_graph import route
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.paths.routes import telling_words
from fairsql.discovery.relations import Join, turned
from fairsql.options.advice import stop
from fairsql.options.target import Attribute
from fairsql.plan.build.column_sources import MOST_VALUES, SourceChooser
from fairsql.plan.build.missed_joins import as_inferred
from fairsql.plan.model import Branch
from fairsql.profiling.keys import AS_IS


def check_named_keys(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """`origin_town` is not filled through `destination` because only that join was found."""
    aggregates = chooser.schema.formulas.aggregates
    ways = [
        (chooser.user_of(s.attribute), s.path) for b in branches for s in b.column_sources if s.path
    ]
    for made in (aggregation for branch in branches for aggregation in branch.aggregations):
        ways += [(aggregates[f].attribute, c.path) for f in made.fields for c in made.inputs]
    for name, path in ways:
        chooser.check_role(name, [path])


def check_own_values(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """`{"mentor_age": "age"}` is not one's own age because no join from `mentor_id` was found."""
    references = chooser.schema.formulas.references
    for branch in branches:
        ways = [
            (chooser.schema.formulas.aggregates[field].attribute, child.path[0])
            for made in branch.aggregations
            for field, child in product(made.fields, made.inputs)
            if child.path and not route(child.path)
        ]
        for source in branch.column_sources:
            if source.path or source.attribute not in references:
                continue
            name, table = chooser.user_of(source.attribute), source.table
            if telling_words([name]) <= telling_words([source.match.column, table]):
                continue
            ways += [(name, link) for link in branch.links if link.ref_table == table]
            ways += [(name, turned(link)) for link in branch.links if link.table == table]
            key = chooser.graph.set_of[table].keys[table]
            ways += [(name, Join(table, key, table, key, 1.0, "same", AS_IS))] if key else []
        for name, join in dict.fromkeys(ways):
            _check_other_row(chooser, branches, name, join)


def _check_other_row(
    chooser: SourceChooser, branches: Sequence[Branch], name: str, merge: Join
) -> None:
    read = {column.lower() for column in chooser.schema.formulas.columns_read(name)}
    for other in () if chooser.target[name].via else chooser.unjoined_roles(name, merge):
        (column,) = other.columns
        is_within = column_name(column).is_superior or _has_roots(chooser, other)
        if column.lower() in read or (chooser.is_dense(other.ref) and not is_within):
            continue
        kept = [merge] if merge.table != merge.ref_table else []
        raise stop(
            f"{name!r} would be the entity's own, but its name suggests {other.key}, which has "
            f"values of {other.ref}.",
            [giving(other, *kept), as_inferred(branches)],
        )


def _has_roots(chooser: SourceChooser, join: Join) -> bool:
    """A key within one table is missing from some rows, as not everyone has a mentor."""
    (name,) = join.columns
    return column_name(name).marked and chooser.statistics[join.table][name].nulls > 0


def check_copies(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """`sex` and `inviter_sex` are not both one's own, where a key may lead to another row."""
    formulas = chooser.schema.formulas
    sources = (s for b in branches for s in b.column_sources if s.attribute in chooser.target)
    own = (source for source in sources if not route(source.path))
    for (table, column), same in grouped(own, lambda s: (s.match.table, s.match.column)).items():
        # An attribute with a type or values of its own is another form of the column.
        plain = [s.attribute for s in same if _is_bare(chooser.target[s.attribute])]
        said = telling_words([table, column])
        named = [n for n in plain if n in formulas.references and not telling_words([n]) <= said]
        if len(set(plain)) > 1 and named and (keys := list(_keys_within(chooser, table))):
            ways = ({**giving(j), **chooser.with_via(named[-1], j.columns[0])} for j in keys)
            raise stop(
                f"{listing([*dict.fromkeys(plain)])} would all be the entity's own {column!r}, "
                f"but {keys[0].key} may refer to another of its rows.",
                [*ways, as_inferred(branches)],
            )


def _is_bare(attribute: Attribute) -> bool:
    return not (attribute.type or attribute.values or attribute.via)


def _keys_within(chooser: SourceChooser, table: str) -> Iterator[Join]:
    """The joins from a table to itself that were made, and those that its values allow."""
    lookups, key = chooser.graph.outgoing(table), chooser.graph.set_of[table].keys[table]
    yield from (join for join in lookups if join.ref_table == table)
    taken = {*key, *(column for join in lookups for column in join.columns)}
    for column in chooser.statistics[table] if len(key) == 1 else ():
        name, join = column_name(column), Join(table, (column,), table, key, 1.0, "lookup", AS_IS)
        is_key = name.is_telling or name.is_superior or name.is_role
        if is_key and column not in taken and chooser.overlap(join.key, join.ref) >= MOST_VALUES:
            yield join
