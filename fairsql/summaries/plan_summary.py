"""The summaries of `integrate` and `wrangle`, and the headings of their scripts."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from fairsql.core.groups import UNKNOWN, group_name, in_order
from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, unmeasured
from fairsql.discovery.discover import Schema
from fairsql.ledger.plan_steps import plan_ledger
from fairsql.metrics.bands import edges_for_json
from fairsql.plan.decisions import decisions
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import Execution
from fairsql.plan.run.where_costs import where_costs
from fairsql.sources.catalog import Catalog
from fairsql.sql.script import RUNS_IN, Script

if TYPE_CHECKING:  # `integrate` should not wait for numpy.
    from fairsql.methods.method import CandidatePlan, SearchResult
    from fairsql.metrics.measurement import Measurement

# What a method may say, in the order of the summary. Each method has only some of them.
_METHOD_KEYS = (
    *("fair", "met", "unmet", "side_effects", "method", "goals", "settings"),
    *("plans_evaluated", "repairs_priced", "interventions", "baseline", "best"),
    *("loss", "losses", "needed", "alternatives", "no_model", "offers", "codes"),
)


def integrate_summary(
    catalog: Catalog, schema: Schema, plan: Plan, execution: Execution, script: Script
) -> Summary:
    ledger = plan_ledger(plan, execution, list(where_costs(catalog, plan)))
    return {
        "rows": execution.rows,
        "sensitive": list(plan.sensitive),
        "groups": dict(execution.groups),
        **decisions(catalog, schema, plan),
        "conflicts": dict(execution.conflicts),
        "plan": script.outline(),
        "steps": [step.to_dict() for step in ledger],
    }


def wrangle_summary(
    found: SearchResult,
    chosen: CandidatePlan,
    measured: Measurement,
    verdict: Summary,
    model_check: Summary | None,
    integration: Summary,
) -> Summary:
    alternatives = [
        {"chosen": each is chosen, "interventions": _interventions(each.plan), **each.outline()}
        for each in found.front
    ]
    parts = {
        **found.details,
        **verdict,
        **chosen.figures(measured),
        "alternatives": alternatives,
    }
    ordered = {key: parts[key] for key in sorted(parts, key=_METHOD_KEYS.index)}
    return {
        **ordered,
        "model_check": model_check,
        **_roles(chosen.plan, integration),
        **integration,
    }


def _roles(plan: Plan, integration: Summary) -> Summary:
    steps, holdout = integration["steps"], None
    for before, step in pairwise(steps):
        if plan.holdout and step["kind"] == "holdout":
            groups = {name: rows - step["groups"][name] for name, rows in before["groups"].items()}
            holdout = {
                "description": plan.holdout.describe(),
                "person": plan.person,
                "rows": sum(groups.values()),
                "groups": groups,
            }
    bands = {each.attribute: edges_for_json(each.edges) for each in plan.bands}
    return {"ids": list(plan.ids), "weight": plan.weight, "bands": bands, "holdout": holdout}


def holdout_summary(integration: Summary) -> Summary:
    """Nothing is measured of a holdout, so it is told as an integration is."""
    return {"verb": "integrate", **integration}


def wrangle_verdict(
    found: SearchResult, chosen: CandidatePlan, measured: Measurement | None = None
) -> Summary:
    """What was done and whether it is fair: by the real rows, or else by the search's figures."""
    done = {"method": found.details["method"], "interventions": _interventions(chosen.plan)}
    verdict = chosen.verdict(measured)
    # Every plan has the same `require` and holdout, so the best one's run speaks for all.
    if "met" in verdict and found.execution and (erased := _erased(found.execution)):
        names = in_words(group_name(group, chosen.plan.sensitive) for group in erased)
        cause = f"require or the holdout leaves no row of {names}"
        unmet = [unmeasured(goal.partition(",")[0], cause) for goal in verdict["met"]]
        verdict = {
            "fair": verdict["fair"] and not unmet,
            "met": [],
            "unmet": verdict["unmet"] + unmet,
        }
    return {**done, **verdict}


def _erased(execution: Execution) -> list[str]:
    arrived = {each.group for each in execution.arrivals if each.rows}
    left = {each.group for each in execution.arrivals if each.rows and each.lacks is None}
    return in_order(arrived - left - {UNKNOWN})


def script_heading(verb: str, rows: int, what: str = "training table") -> tuple[str, ...]:
    return f"A {what} of {counted(rows, 'row')}, made by fairsql {verb}.", RUNS_IN


def holdout_heading(execution: Execution) -> tuple[str, ...]:
    return script_heading("wrangle", execution.rows, "holdout")


def _interventions(plan: Plan) -> list[Summary]:
    return [each.to_dict() for each in plan.interventions]
