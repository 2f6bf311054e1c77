"""Errors for an attribute that is named for a role, where no join follows that role."""

from collections.abc import Iterator, Sequence
from itertools import product

from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.paths.join_graph import route
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.paths.routes import telling_words
from fairsql.discovery.relations import IndirectJoin, Join, turned
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.model import Branch, joins_of
from fairsql.profiling.keys import AS_IS

# A key is dense whose range is under this many times its values.
_DENSE = 3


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
        links = [*branch.links, *map(turned, branch.links)]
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
            ways += [(name, link) for link in links if link.ref_table == table]
            key = chooser.graph.set_of[table].keys[table]
            ways += [(name, Join(table, key, table, key, 1.0, "same", AS_IS))] if key else []
        for name, join in dict.fromkeys(ways):
            _check_other_row(chooser, branches, name, join)


def _check_other_row(
    chooser: SourceChooser, branches: Sequence[Branch], name: str, merge: Join
) -> None:
    said = chooser.target[name]
    read = {c.lower() for c in _columns_read(chooser, name)}
    for other in () if said.via else chooser.unjoined_roles(name, merge):
        (column,), key = other.columns, chooser.statistics[other.ref_table][other.ref_columns[0]]
        # Whole numbers are among the key's by chance, if that has most of those in its range.
        by_chance = key.span and key.span[1] - key.span[0] < _DENSE * key.distinct
        if column.lower() in read or (by_chance and not column_name(column).is_superior):
            continue
        kept = [merge] if merge.table != merge.ref_table else []
        inferred = [j for j in joins_of(branches) if not (j.given or isinstance(j, IndirectJoin))]
        raise stop(
            f"{name!r} would be the entity's own, but its name suggests {other.key}, which has "
            f"values of {other.ref}.",
            [
                giving(other, *kept),
                {"infer_joins": False, **(giving(*inferred) if inferred else {})},
            ],
        )


def _columns_read(chooser: SourceChooser, name: str) -> Iterator[str]:
    formulas = chooser.schema.formulas
    for field in formulas.fields_of(name):
        inner = formulas.aggregates[field].fields if field in formulas.aggregates else (field,)
        yield from (
            formulas.references[each].column for each in inner if each in formulas.references
        )
