"""A plan's interventions in a fixed order, and as data for a summary."""

from collections.abc import Iterable
from typing import Any

from fairsql.plan.describe import describe_intervention
from fairsql.plan.interventions import (
    Bin,
    Cap,
    Empty,
    ExcludeJoin,
    ExcludeMatch,
    Intervention,
    Merge,
)

# In the order in which they take effect.
_KINDS = {
    ExcludeJoin: "exclude_join",
    ExcludeMatch: "exclude_match",
    Cap: "cap",
    Merge: "merge",
    Bin: "bin",
    Empty: "empty",
}


def in_order(interventions: Iterable[Intervention]) -> list[Intervention]:
    kinds = list(_KINDS)
    return sorted(interventions, key=lambda each: (kinds.index(type(each)), repr(each)))


def intervention_summary(intervention: Intervention) -> dict[str, Any]:
    """JSON-ready. Merged values and bin edges are text, whatever the attribute's type."""
    details: dict[str, Any]
    match intervention:
        case ExcludeJoin(join):
            details = {"table": join.table, "columns": list(join.columns)}
            details |= {"ref_table": join.ref_table, "ref_columns": list(join.ref_columns)}
        case ExcludeMatch() | Empty():
            details = vars(intervention)
        case Cap(limits, seed):
            details = {"limits": dict(limits), "seed": seed}
        case Merge(attribute, sets):
            details = {"attribute": attribute, "sets": list(map(_texts, sets))}
        case Bin(attribute, edges, medians):
            details = {"attribute": attribute, "edges": _texts(edges), "medians": _texts(medians)}
    description = describe_intervention(intervention)
    return {"kind": _KINDS[type(intervention)], **details, "description": description}


def _texts(values: Iterable[object]) -> list[str | None]:
    return [None if value is None else str(value) for value in values]
