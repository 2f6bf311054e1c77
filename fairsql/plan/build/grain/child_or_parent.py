"""Of two entity sets where one refers to the other, decide whose rows the target asks for."""

from collections.abc import Collection

from fairsql.discovery.paths.routes import varies
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.grain.entity_kinds import GrainCandidate


def finest(
    chooser: SourceChooser, candidates: list[GrainCandidate], aggregated: Collection[str]
) -> list[GrainCandidate]:
    """Of two where one looks the other up, the finer, unless it only repeats a few values."""
    owner = {table: each for each in candidates for table in each.tables}
    dropped: set[GrainCandidate] = set()
    pairs = [
        (child, parent)
        for child in candidates
        for parent in dict.fromkeys(owner[table] for table in sorted(child.reached & owner.keys()))
        if parent is not child
    ]
    adds = {pair: _adds_to(chooser, *pair, aggregated) for pair in pairs}
    for child, parent in pairs:
        if adds[child, parent] is False and parent not in dropped:
            dropped.add(child)
    for child, parent in pairs:
        mutual = bool(child.tables & parent.reached)
        if adds[child, parent] and not (mutual and child in dropped):
            dropped.add(parent)
    return [each for each in candidates if each not in dropped] or candidates[:1]


def _adds_to(
    chooser: SourceChooser,
    child: GrainCandidate,
    parent: GrainCandidate,
    aggregated: Collection[str],
) -> bool | None:
    """None where the target leaves it open.

    Guardians have a `student_id` and a `sex` too, but a target of those two is of students.
    """
    # A column of the very name is not given up for a similar one that the parent looks up.
    named = child.exact.intersection(child.own).difference(parent.exact, parent.own)
    if named or not child.covered <= parent.covered or _has_its_own(chooser, child, parent):
        return True
    if any(child.own.get(name, 0) < score for name, score in parent.own.items()):
        return False
    graph = chooser.graph
    keys = {
        match.attribute
        for table, key in parent.entities.keys.items()
        for match in chooser.by_table.get(table, ())
        if (match.column,) == key
    }
    ends = [graph.paths(table, siblings=True).keys() for table in aggregated]
    has_rows = any(end & parent.tables and not end & child.tables for end in ends)
    if keys and (has_rows or next(iter(chooser.target)) in keys):
        return False
    return None if (keys or has_rows) and child.own else True


def _has_its_own(chooser: SourceChooser, child: GrainCandidate, parent: GrainCandidate) -> bool:
    """Whether a child's column of the very name is no copy of its parent's similar one."""
    similar = parent.own.keys() - parent.exact
    return any(
        varies(chooser.catalog.engine, path, match.column)
        for table in sorted(child.tables)
        for match in chooser.by_table.get(table, ())
        if match.score >= 1 and match.attribute in similar
        for end in sorted(parent.tables)
        for path in chooser.graph.paths(table).get(end, ())[:1]
    )


def coarsest_of(candidates: list[GrainCandidate]) -> list[GrainCandidate]:
    def refines(child: GrainCandidate, parent: GrainCandidate) -> bool:
        one_way = parent.tables & child.reached and not child.tables & parent.reached
        return bool(one_way) and child.covered <= parent.covered

    return [each for each in candidates if not any(refines(each, other) for other in candidates)]


def check_one_level(chosen: list[GrainCandidate]) -> None:
    owner = {table: each for each in chosen for table in each.tables}
    for child, parent in ((c, owner[t]) for c in chosen for t in sorted(owner.keys() & c.reached)):
        if not parent.reached & child.tables:
            tables = [parent.holders[0], child.holders[0]]
            raise stop(
                f"Both {tables[0]!r} and {tables[1]!r}, which refers to it, have the target's "
                "attributes. Say whose rows you want.",
                ({"grain": table} for table in tables),
            )
