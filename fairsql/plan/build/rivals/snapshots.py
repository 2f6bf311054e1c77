"""Stop where yearly files of the same entities would be blended into one row for each."""

from collections.abc import Iterator, Sequence
from itertools import islice

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.paths.routes import differing
from fairsql.discovery.relations import IndirectJoin, Join, turned
from fairsql.errors import Advice
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.pooling import are_numbered, may_be_files
from fairsql.plan.model import AggregateInput, Branch, ColumnSource, joins_of

# Two exports of one state of affairs differ for at most this share of their common entities.
_CORRECTED = 0.05
_MOST = 0.5
_OFFERED = 6


def check_snapshots(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Yearly files of the same people are not blended, unless the user put them in an order."""
    inputs = (child for branch in branches for child in branch.inputs)
    holders: list[Branch | AggregateInput] = [*branches, *inputs]
    for holder in holders:
        by_field = grouped(holder.column_sources, lambda source: source.attribute)
        changing = [each for each in by_field.values() if _changes(chooser, each)]
        if not changing:
            continue
        matches = [*dict.fromkeys(source.match for each in changing for source in each)]
        by_table = grouped(matches, lambda match: match.table)
        tables, ways = sorted(by_table), list[Advice]()
        links = [j for t in tables for j in chooser.graph.set_of[t].links if j.table == t]
        if holder in branches and not any(source.path for source in changing[0]):
            followed = joins_of(branches)
            others = [j for j in followed if not (j in links or isinstance(j, IndirectJoin))]
            ways.append(
                {"grain": tables, "infer_joins": False, **(giving(*others) if others else {})}
            )
        if all(match.attribute in chooser.schema.formulas.matched for match in matches):
            ways += [_matching(by_table[table]) for table in tables[:_OFFERED]]
        raise stop(
            f"{listing(tables)} are about the same entities, and differ in "
            f"{matches[0].column!r}, as the files of several periods do. Say which you mean. To "
            "merge them all the same, give their joins, or list the preferred file first.",
            [*ways, giving(*(j for j in links if j.ref_table in by_table))],
        )


def _changes(chooser: SourceChooser, sources: Sequence[ColumnSource]) -> bool:
    """Whether a field's preferred source has a rival that too often gives another value."""
    first = min(sources, key=lambda source: source.rank).match
    others = {s.match.table: s.match for s in sources if s.match.table != first.table}
    if first.given or not others:
        return False

    engine = chooser.catalog.engine

    def differs(link: Join, other: Match) -> bool:
        allowed = _allowed_share(chooser, link, first, other)
        return allowed < 1 and allowed < differing(engine, link, first.column, other.column)

    own = (j for j in _links_from(chooser, first.table) if j.ref_table in others)
    return any(differs(link, others[link.ref_table]) for link in islice(own, _OFFERED))


def _links_from(chooser: SourceChooser, table: str) -> Iterator[Join]:
    for join in chooser.graph.set_of[table].links:
        if table in (join.table, join.ref_table):
            yield join if join.table == table else turned(join)


def _allowed_share(chooser: SourceChooser, link: Join, one: Match, other: Match) -> float:
    """Of the common entities, how many may have two values before those are of two periods."""
    statistics, tables = chooser.statistics, chooser.catalog.tables
    if link.given or tables[one.table].listed != tables[other.table].listed:
        return 1
    are_files = may_be_files(statistics, one.table, other.table)
    if are_files and are_numbered([one.table, other.table]):
        return _CORRECTED
    # Texts may differ only in a spelling, which is aligned later.
    is_text = any(statistics[m.table][m.column].column.kind == "text" for m in (one, other))
    is_inferred = (one.score < 1) != (other.score < 1)
    return _MOST if (are_files or is_inferred) and not is_text else 1


def _matching(matches: Sequence[Match]) -> Advice:
    return {"matches": [(match.table, match.column, match.attribute) for match in matches]}
