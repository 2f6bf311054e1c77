"""A plan that only picks from tables of long text reads them where they lie, with no copy."""

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.plan.compile.aligned import Aligned
from fairsql.plan.interventions import Merge
from fairsql.plan.model import Branch, Plan
from fairsql.sources.scan_order import in_scan_order
from fairsql.sql import syntax

# Every query plans the whole stack again.
_MOST_STACKED = 50
_RANKS_DIFFER = "SELECT count(*) = count(DISTINCT $rank) FROM $table"
_SIDE_BY_SIDE = "SELECT * FROM $rows POSITIONAL JOIN $ranks"


def is_read_in_place(engine: Engine, plan: Plan, *, identified: bool) -> bool:
    """Whether its entities come in order, from a query that is quick and cannot fail.

    `identified` rows need a key that is quick to digest.
    """
    has_keys = all(
        m.key and engine.long_text.get(m.table, frozenset()).isdisjoint(c.name for c in m.key)
        for m in plan.members
    )
    return _only_picks(engine, plan) and (has_keys or not (identified or plan.holdout))


def aligned_in_place(engine: Engine, plan: Plan, layout: Aligned) -> str | None:
    """The aligned table as a view, if it can be one."""
    if is_read_in_place(engine, plan, identified=layout.sample_rank is not None):
        return view_in_order(engine, layout.query, "aligned")
    if layout.sample_rank is None or plan.branches[1:] or not _only_picks(engine, plan):
        return None
    # The ranks are kept, since each is a digest of long text.
    # A row with no key is known by its values and its number among its copies. Numbering them
    # sorts the text, so each is taken for the first. That holds if no two ranks are then the same.
    query = in_scan_order(layout.query.copy())
    for window in list(query.find_all(exp.Window)):
        if window.args.get("partition_by"):
            window.replace(syntax.literal(1))
    drawn = [layout.sample_rank[0], *filter(None, [layout.held_out])]
    others = [name for name in query.named_selects if name not in drawn]
    ranks = engine.materialise(_only(query, drawn), "ranks")
    rank, table = syntax.column(drawn[0]), syntax.table(ranks)
    if not engine.fetch(syntax.fill_query(_RANKS_DIFFER, rank=rank, table=table))[0][0]:
        engine.drop(ranks)
        return None
    rows = syntax.subquery(_only(query, others), "undrawn")
    return engine.view(syntax.fill_query(_SIDE_BY_SIDE, rows=rows, ranks=table), "aligned")


def view_in_order(engine: Engine, query: exp.Query, purpose: str) -> str:
    """The rows are in the table's order as it is, and sorting them would copy them."""
    query.set("order", None)
    return engine.view(in_scan_order(query), purpose)


def _only(query: exp.Query, names: list[str]) -> exp.Select:
    return syntax.select(map(syntax.column, names), syntax.subquery(query.copy(), "entities"))


def _only_picks(engine: Engine, plan: Plan) -> bool:
    matches = (source.match for source in plan.used_column_sources)
    return (
        any(match.column in engine.long_text.get(match.table, ()) for match in matches)
        and len(plan.branches) <= _MOST_STACKED
        and all(map(_is_one_table, plan.branches))
        and not plan.subsume
        and not any(output.expression and not output.hidden for output in plan.outputs)
        and not (plan.holdout and (plan.holdout.condition or plan.person))
        and not any(isinstance(each, Merge) and each.is_large for each in plan.interventions)
    )


def _is_one_table(branch: Branch) -> bool:
    has_joins = branch.aggregations or branch.unreferenced
    return branch.is_lone and not has_joins and not any(s.path for s in branch.column_sources)
