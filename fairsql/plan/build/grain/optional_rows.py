"""Tables that have a row for only some of their parent's, such as deaths or offers."""

from dataclasses import replace

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.relations import Join
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.grain.entity_kinds import GrainCandidate
from fairsql.plan.build.missed_joins import TOO_FEW_TO_TELL
from fairsql.plan.build.pooling import have_one_shape

# Rows drawn at random from their parents would give this many pairs with one parent, and so a
# foreign key that gives none is not unique by luck.
_PAIRS_BY_LUCK = 10


def extended(
    chooser: SourceChooser, child: GrainCandidate, everything: list[GrainCandidate]
) -> GrainCandidate:
    """The people, where `deaths` only has more columns for some of them. Otherwise the child."""
    (table, key), *merged = child.entities.keys.items()
    joins = [j for j in chooser.graph.outgoing(table) if j.columns == key and j.one_to_one]
    if merged or len(joins) != 1 or (join := joins[0]).given:
        return child
    parent = next(each for each in everything if join.ref_table in each.tables)
    if not _is_for_some(chooser, joins) or _may_be_luck(chooser, joins):
        return child
    if parent.own.keys() <= child.own.keys():
        return child
    holders = grouped(chooser.schema.plain_matches, lambda match: match.attribute)
    only_own = (m.table == table for name in child.covered - parent.covered for m in holders[name])
    if join.overlap < 1 or not all(only_own) or child.own.keys() & parent.covered:
        raise stop(
            f"{table!r} has at most one row for each row of {join.ref_table!r}. Say if you want "
            "the rows of both, or only its own.",
            [giving(replace(join, kind="same")), {"grain": table}],
        )
    return parent


def _is_for_some(chooser: SourceChooser, joins: list[Join]) -> bool:
    """Whether some of one table's rows are referred to once, and the others never."""
    tables = chooser.catalog.tables
    found = sum(tables[join.table].rows * join.overlap for join in joins)
    return all(join.one_to_one for join in joins) and found < tables[joins[0].ref_table].rows


def _may_be_luck(chooser: SourceChooser, joins: list[Join]) -> bool:
    """Whether so few rows might have named no parent twice."""
    tables = chooser.catalog.tables
    rows = sum(tables[join.table].rows for join in joins)
    return rows * rows < 2 * _PAIRS_BY_LUCK * tables[joins[0].ref_table].rows


def check_optional_rows(
    chooser: SourceChooser, chosen: list[GrainCandidate], everything: list[GrainCandidate]
) -> None:
    """An `id` of their own does not make the offers the rows of a target about applications."""
    graph, first = chooser.graph, next(iter(chooser.target))
    leading = chooser.schema.formulas.fields_of(first)
    matches = [match for match in chooser.schema.plain_matches if match.attribute in leading]
    if any(not each.own.keys().isdisjoint(leading) for each in chosen):
        return
    keys = {table: key for each in chosen for table, key in each.entities.keys.items()}
    joins = (j for t in keys for j in graph.outgoing(t) if not (j.given or j.ref_table in keys))

    def is_open(alike: list[Join]) -> bool:
        join, is_lucky = alike[0], _may_be_luck(chooser, alike)
        if not is_lucky and (len(chosen) > 1 or join.columns != keys[join.table]):
            return True
        # A rare outcome has few rows too. A handful of parents shows nothing either way.
        parent = next(each for each in everything if join.ref_table in each.tables)
        adds = parent.covered - chooser.attributes_in(keys)
        return bool(adds) and chooser.catalog.tables[join.ref_table].rows >= TOO_FEW_TO_TELL

    for (_, parent), alike in grouped(joins, lambda join: (join.columns, join.ref_table)).items():
        merged = graph.set_of[parent].keys
        # The key to a parent stands for the parent's own.
        columns = {(join.table, column) for join in alike for column in join.columns}
        leads = any(m.table in merged or (m.table, m.column) in columns for m in matches)
        if leads and _is_for_some(chooser, alike) and is_open(alike):
            tables = [join.table for join in alike]
            wholes = _parent_files(chooser, alike[0])
            raise stop(
                f"Only some rows of {listing(wholes)} have a row in {listing(tables)}, and none "
                "has two. Say if you want them all, or only those.",
                [{"grain": each if each[1:] else each[0]} for each in (wholes, tables)],
            )


def _parent_files(chooser: SourceChooser, join: Join) -> list[str]:
    """Each file that the key leads to, or the longest table that is merged with it."""
    graph, tables = chooser.graph, chooser.catalog.tables
    ends = (each.ref_table for each in graph.outgoing(join.table) if each.key == join.key)
    sets = {graph.set_of[end]: end for end in ends}
    found = []
    for entities, end in sets.items():
        longest = max([end, *entities.keys], key=lambda table: tables[table].rows)
        found += [t for t in entities.keys if have_one_shape(chooser.statistics, [t, longest])]
    return found
