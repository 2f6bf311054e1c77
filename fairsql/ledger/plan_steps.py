"""The ledger of one of fairsql's own plans."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from fairsql.ledger.steps import LedgerStep
from fairsql.plan.build.join_graph import with_lenders
from fairsql.plan.describe import describe_intervention, describe_join, in_words
from fairsql.plan.execution import Execution
from fairsql.plan.interventions import Cap
from fairsql.plan.model import Branch, Piece, Plan


def plan_ledger(plan: Plan, execution: Execution) -> list[LedgerStep]:
    """Rows by group after each step. A row counts under the group that it ends up with."""
    by_piece: dict[int, Counter[str]] = defaultdict(Counter)
    by_lack: dict[str | None, Counter[str]] = defaultdict(Counter)
    for arrival in execution.arrivals:
        by_piece[arrival.piece][arrival.group] += arrival.rows
        by_lack[arrival.lacks][arrival.group] += arrival.rows

    steps: list[LedgerStep] = []
    pieces = defaultdict(list)
    for number, (branch, piece) in enumerate(execution.pieces):
        pieces[id(branch)].append((piece, by_piece[number]))
    for branch in plan.branches:
        steps += _branch_steps(plan, branch, pieces[id(branch)])

    groups: Counter[str] = sum(by_piece.values(), Counter())
    if len(plan.branches) > 1:
        note = f"{len(plan.branches)} sets of entities, all kept."
        steps.append(LedgerStep.after(groups, "union", "union", groups, note=note))
    for name in plan.require:
        groups = groups - by_lack[name]
        steps.append(LedgerStep.after(steps[-1], f"require {name}", "filter", groups))
    if plan.subsume:
        steps.append(LedgerStep.after(steps[-1], "drop subsumed rows", "filter", execution.groups))
    for change in sorted(plan.interventions, key=lambda change: not isinstance(change, Cap)):
        name = describe_intervention(change).removesuffix(".")
        steps.append(LedgerStep.after(steps[-1], name, "intervention", execution.groups))
    return steps


def _branch_steps(
    plan: Plan, branch: Branch, pieces: list[tuple[Piece, Counter[str]]]
) -> Iterator[LedgerStep]:
    groups: Counter[str] = Counter()
    for piece, arriving in pieces:
        before, groups = groups, groups + arriving
        if piece is pieces[0][0]:
            yield LedgerStep.source(piece.table, groups)
        else:
            kept = "both sides' rows are kept" if piece.adds_rows else "only its values are added"
            note = f"Key to key; {kept}."
            yield LedgerStep.after(before, f"join {piece.table}", "join", groups, note=note)
        paths = (supply.path for supply in piece.supplies if plan.uses(supply))
        for join in dict.fromkeys(join for path in paths for join in with_lenders(path)):
            note = f"{describe_join(join)}; rows that find nothing are kept."
            yield LedgerStep.after(groups, f"look up {join.ref_table}", "join", groups, note=note)
    for rollup in branch.rollups:
        name = f"aggregate {in_words(feed.table for feed in rollup.feeds)}"
        note = "Entities with no rows there are kept."
        yield LedgerStep.after(groups, name, "aggregate", groups, note=note)
