"""The ledger of one of fairsql's own plans."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fairsql.core.groups import group_name, in_order, ordered
from fairsql.core.text import counted, in_words
from fairsql.discovery.relations import with_key_joins
from fairsql.ledger.steps import LedgerStep
from fairsql.plan.compile.disjoint_unions import stack_members
from fairsql.plan.model import Branch, EntityTable, Plan
from fairsql.plan.run.execution import SET_ASIDE, Arrival, Execution
from fairsql.plan.run.where_costs import WhereCost


def plan_ledger(
    plan: Plan, execution: Execution, costs: Sequence[WhereCost] = ()
) -> list[LedgerStep]:
    """Rows by group after each step. A row counts under the group that it ends up with."""
    by_member: dict[int, Counter[str]] = defaultdict(Counter)
    by_lack: dict[str | None, Counter[str]] = defaultdict(Counter)
    stages = [*(cost.before for cost in costs if cost.before is not None), execution.arrivals]
    for arrival in stages[0]:
        by_member[arrival.member][arrival.group] += arrival.rows
    for arrival in execution.arrivals:
        by_lack[arrival.lacks][arrival.group] += arrival.rows

    steps: list[LedgerStep] = []
    members = defaultdict(list)
    for number, (branch, member) in enumerate(execution.members):
        members[plan.branches.index(branch)].append((member, by_member[number]))
    for place, branch in enumerate(plan.branches):
        steps += _branch_steps(plan, branch, members[place])

    groups: Counter[str] = sum(by_member.values(), Counter())
    if len(plan.branches) > 1:
        note = f"{len(plan.branches)} sets of entities, all kept."
        steps.append(LedgerStep.after(groups, "union", "union", groups, note=note))
    left = iter(stages[1:])
    for cost in costs:
        groups = groups if cost.before is None else _totals(next(left))
        steps.append(_where_step(plan, steps[-1], cost, groups))
    for name in plan.require:
        groups = groups - by_lack[name]
        steps.append(LedgerStep.after(steps[-1], f"require {name}", "filter", groups))
    if plan.holdout:
        name = f"{'keep only' if plan.holdout.is_output else 'hold out'} {plan.holdout.describe()}"
        steps.append(LedgerStep.after(steps[-1], name, "holdout", groups - by_lack[SET_ASIDE]))
    if plan.subsume:
        steps.append(LedgerStep.after(steps[-1], "drop subsumed rows", "filter", execution.groups))
    for change in sorted(plan.interventions, key=lambda change: change.changes != "rows"):
        name = change.describe().removesuffix(".")
        kept = execution.groups
        if change is plan.tilt and plan.cap:
            kept = ordered({**kept, **dict(plan.cap.out_of)})
        steps.append(LedgerStep.after(steps[-1], name, "intervention", kept))
    return steps


def _totals(arrivals: Iterable[Arrival]) -> Counter[str]:
    return sum((Counter({each.group: each.rows}) for each in arrivals), Counter())


def _where_step(
    plan: Plan, before: LedgerStep, cost: WhereCost, groups: Counter[str]
) -> LedgerStep:
    note = f"{cost.condition} keeps {cost.kept:,} of its {counted(cost.rows, 'row')}."
    without = {group: cost.without[group] for group in in_order(cost.without)}
    if without:
        losers = in_words(f"{n:,} of {group_name(g, plan.sensitive)}" for g, n in without.items())
        note += f" Left with no row there: {losers}."
    step = LedgerStep.after(before, f"where {cost.table}", "filter", groups, note=note)
    if cost.before is None:
        return replace(step, traced=False)
    return replace(step, left_without=without)


def _branch_steps(
    plan: Plan, branch: Branch, members: list[tuple[EntityTable, Counter[str]]]
) -> Iterator[LedgerStep]:
    groups: Counter[str] = Counter()
    stack_of = {each.table: stack for stack in stack_members(branch) for each in stack}
    first = members[0][0].table
    for member, arriving in members:
        before, groups = groups, groups + arriving
        if member is members[0][0]:
            yield LedgerStep.source(member.table, groups)
        elif stack_of[member.table] is stack_of[first]:
            note = f"It shares no key value with {first}, so its rows go underneath."
            yield LedgerStep.after(before, f"stack {member.table}", "union", groups, note=note)
        else:
            kept = "both sides' rows are kept" if member.adds_rows else "only its values are added"
            note = f"Key to key; {kept}."
            if others := len(stack_of[member.table]) - 1:
                note += f" It is first stacked with {counted(others, 'like table')}."
            yield LedgerStep.after(before, f"join {member.table}", "join", groups, note=note)
        paths = (source.path for source in member.column_sources if plan.uses(source))
        for join in dict.fromkeys(join for path in paths for join in with_key_joins(path)):
            note = f"{join.describe()}; rows that find nothing are kept."
            yield LedgerStep.after(groups, f"look up {join.ref_table}", "join", groups, note=note)
    for aggregation in branch.aggregations:
        name = f"aggregate {in_words(dict.fromkeys(each.table for each in aggregation.inputs))}"
        note = "Entities with no rows there are kept."
        yield LedgerStep.after(groups, name, "aggregate", groups, note=note)
