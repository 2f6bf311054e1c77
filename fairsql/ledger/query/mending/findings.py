"""What a repair found, as the ledger's warnings and the summary's figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fairsql.core.groups import UNKNOWN, group_name, ordered
from fairsql.ledger.query.mending.query_repair import CHOSEN, Repair
from fairsql.ledger.query.tracing import Trace
from fairsql.ledger.steps import MIN_HARM, LedgerStep, is_made_up_for, rows_at_start, rows_of

_UNMENDED = "It stays, as no outer join is sure to keep the query's meaning."


def with_findings(
    steps: Sequence[LedgerStep], repair: Repair, sensitive: Sequence[str]
) -> tuple[LedgerStep, ...]:
    """The steps, each that stands between a group and the result with its warning and advice."""
    harmed = [s.worst_group for s in sorted(steps, key=lambda s: -s.harm) if s.harm >= MIN_HARM]
    found = []
    for step in steps:
        alone, change = repair.alone.get(step.place or -1), repair.changes.get(step.place or -1)
        own = alone if alone and (alone.lost or not step.lost) else step
        is_harmful = own.harm >= MIN_HARM and (step.erased or not _only_thins(step))
        group = _worst_hit(own, harmed) if change or is_harmful else None
        if group and (change or not is_made_up_for(group, steps)):
            words = _loss_in_words(step, own, group, group_name(group, sensitive))
            advice = step.advice or _why_it_stays(step, repair)
            step = replace(step, warning=step.warning or words, advice=advice)
        if change:
            step = replace(step, advice=change, rewrite=repair.query)
        found.append(replace(step, alone=alone))
    return tuple(found)


def _only_thins(step: LedgerStep) -> bool:
    """Such a step is there to drop a person's repeated rows."""
    return step.kind == "distinct" or step.name.startswith("qualify")


def _worst_hit(step: LedgerStep, harmed: Sequence[str | None]) -> str | None:
    lost = step.lost
    groups = [step.worst_group] if step.harm >= MIN_HARM else [*harmed, *lost]
    return next((group for group in groups if group in lost), None)


def _loss_in_words(step: LedgerStep, own: LedgerStep, group: str, name: str) -> str:
    lost, had = own.lost[group], own.before[group]
    rows = f"{'all' if lost == had else f'{lost:,} of the'} {had:,} rows of {name}"
    if (step.lost.get(group), step.before.get(group)) == (lost, had):
        return f"It loses {rows}."
    return f"By itself it would lose {rows}."


def _why_it_stays(step: LedgerStep, repair: Repair) -> str:
    is_choice = step.kind != "join" or step.name.startswith(("semi", "anti"))
    return repair.reasons.get(step.place or -1, CHOSEN if is_choice else _UNMENDED)


def repair_figures(steps: Sequence[LedgerStep], repair: Repair) -> dict[str, Any] | None:
    """The summary's `repair`. `steps` are those of the user's own query."""
    if repair.query is None or repair.mended is None:
        return None
    last, missing = repair.mended.steps[-1], _missing(repair.mended)
    written = {step.place: step for step in steps if step.place is not None}
    lost_at = []
    for step in repair.mended.steps:
        lost = {g: min(n, missing[g]) for g, n in step.people_lost.items() if g in missing}
        own = written.get(step.place or -1, step)
        name = own.name if own.kind == step.kind else f"the condition within {own.name}"
        if lost:
            lost_at.append({"name": name, "groups": lost, "reason": _why_it_stays(step, repair)})
    return {
        "query": repair.query,
        "rows": last.rows,
        "groups": {g: rows for g, rows in last.groups.items() if rows or g != UNKNOWN},
        "mended": [
            {"step": number, "name": step.name, "change": repair.changes[step.place]}
            for number, step in enumerate(steps)
            if step.place is not None and step.place in repair.changes
        ],
        "missing": missing,
        "lost_at": lost_at,
        "traced": all(step.traced for step in repair.mended.steps),
        "defaulted": list(repair.defaulted),
    }


def _missing(mended: Trace) -> dict[str, int]:
    """The people of each group who are not in the mended query's result."""
    lost: Counter[str] = sum((Counter(step.people_lost) for step in mended.steps), Counter())
    history = mended.relation.history
    if history and mended.unions and not history.blurred:
        # Whom one branch loses, another may have.
        people = history.counts.people()
        for group in lost:
            gone = rows_at_start(group, mended.steps) - rows_of(group, people)
            lost[group] = min(lost[group], gone)
    return ordered({group: n for group, n in lost.items() if n > 0})
