"""An audit's label and prediction: how each is read, and its figures by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from fairsql.core.summary import Summary
from fairsql.core.text import listing
from fairsql.errors import OptionError
from fairsql.ledger.query.traced_query import TracedQuery
from fairsql.metrics.measured_table import comparable
from fairsql.metrics.numeric.means import error_figures, mean_figures
from fairsql.metrics.numeric.score_cut import ScoreCut, cut_for_share
from fairsql.metrics.outcomes import Outcomes
from fairsql.metrics.positives import (
    Outcome,
    label_outcome,
    outcome_values,
    prediction_outcome,
    yes_or_no_outcome,
)
from fairsql.metrics.rate_figures import label_figures, prediction_figures
from fairsql.options.auditing import AuditRequest
from fairsql.options.goals import ModelGoals
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_TRUTHS = ("true", "false")


@dataclass(frozen=True, eq=False)
class AuditedOutcomes:
    """The summary's `label` and `prediction`, and what stands behind their rates.

    `is_positive` gives 1, 0 or NULL for a yes-or-no label.
    """

    label: Summary | None
    prediction: Summary | None
    is_positive: exp.Expr | None
    outcomes: Outcomes | None


def audited_outcomes(
    traced: TracedQuery, request: AuditRequest, model: ModelGoals, erased: Sequence[str]
) -> AuditedOutcomes:
    """The `erased` groups have no rows, and are listed with no figures."""
    data = traced.data
    truth, guess = (_column(traced, name) for name in (request.label, request.prediction))
    reading = _label(traced, request, model, truth) if truth else None
    is_positive = reading.test(syntax.column(truth.name)) if truth and reading else None
    label = prediction = selected = outcomes = None
    if guess:
        selected, prediction = _decision(traced, request, guess, truth, reading)
    if is_positive is not None or selected is not None:
        unlabelled = syntax.cast(exp.Null(), "INTEGER")
        counted = Outcomes.count(data, is_positive or unlabelled, selected)
        outcomes = counted.with_groups(erased)
    if truth:
        label = {"name": request.label, "positive": reading and list(reading.positive)}
        if outcomes and reading:
            label |= label_figures(outcomes)
        elif truth.is_number:
            label |= mean_figures(data, {"mean": comparable(truth)}, erased)
    if guess and prediction is not None:
        if outcomes and selected is not None:
            prediction |= prediction_figures(outcomes)
        if selected is None or request.cuts_scores:
            prediction |= mean_figures(data, {"mean": comparable(guess)}, erased)
            if truth and truth.is_number and not reading:
                errors, few = error_figures(data, comparable(truth), comparable(guess), erased)
                prediction |= errors
                prediction["mean"]["few_unpaired"] = few
    return AuditedOutcomes(label, prediction, is_positive, outcomes)


def _column(traced: TracedQuery, name: str | None) -> Column | None:
    if name is None:
        return None
    data = traced.data
    return data.engine.describe(syntax.select([syntax.column(traced.held_in[name])], data.table))[0]


def _values(traced: TracedQuery, column: Column) -> tuple[str, ...]:
    return outcome_values(traced.data.engine, syntax.column(column.name), traced.data.table)


def _label(
    traced: TracedQuery, request: AuditRequest, model: ModelGoals, column: Column
) -> Outcome | None:
    values, first_seen = _values(traced, column), traced.tracked.outcome
    # The source settles which value is positive, since a filter may leave only one of them.
    if first_seen and set(values) <= set(first_seen.values):
        return first_seen
    label = label_outcome(values, request.positive)
    is_compared = not column.is_number and (request.prediction or model.gap_limits)
    if label is None and (request.positive or request.reweigh or is_compared):
        problem = (
            f"has no value {listing(request.positive)}" if request.positive else "is not yes or no"
        )
        raise OptionError(
            f"The label {request.label!r} {problem}. Set positive to one or more of its values, "
            f"such as {listing(values[::-1][:5])}, or make a yes-or-no label in the query."
        )
    return label


def _decision(
    traced: TracedQuery,
    request: AuditRequest,
    guess: Column,
    truth: Column | None,
    reading: Outcome | None,
) -> tuple[exp.Expr | None, dict[str, Any]]:
    """Whom the prediction selects, as 1, 0 or NULL, and the summary's keys that say how.

    A number that is not cut selects nobody, and gives None.
    """
    name, positive = str(request.prediction), request.positive
    if request.cuts_scores:
        cut = _cut(traced, request, guess, reading)
        where = {"threshold": cut.threshold, "selects_low": cut.selects_low}
        return cut.test(), {"name": name, **where, "select": request.select}
    values = _values(traced, guess)
    if reading:
        outcome = prediction_outcome(name, values, reading)
    elif guess.is_number and (truth or (guess.kind == "real" and len(values) > 2)):
        return None, {"name": name}
    elif found := yes_or_no_outcome(values, positive) or label_outcome(values, positive):
        outcome = found
    elif guess.is_number and not positive:
        return None, {"name": name}
    else:
        raise OptionError(
            f"It is not clear whom the prediction {name!r} selects. Set positive to one or more "
            f"of its values, such as {listing(values[::-1][:5])}."
        )
    about = {} if reading else {"positive": list(outcome.positive)}
    return outcome.test(syntax.column(guess.name)), {"name": name, **about}


def _cut(
    traced: TracedQuery, request: AuditRequest, score: Column, reading: Outcome | None
) -> ScoreCut:
    """A high score stands for true, which is the adverse outcome where no is the favourable one."""
    if not score.is_number:
        option = "threshold" if request.select is None else "select"
        raise OptionError(
            f"{option} cuts a score, but the prediction {request.prediction!r} is {score.type}. "
            f"Name a column of numbers, or leave out {option}."
        )
    if reading:
        high = prediction_outcome(score.name, _TRUTHS, reading)
    elif found := yes_or_no_outcome(_TRUTHS, request.positive):
        high = found
    else:
        raise OptionError(
            f"With a score and no label, positive cannot be {listing(request.positive)}. It is "
            "True where a high score is the favourable outcome, and False where a low one is."
        )
    selects_low = high.positive == ("false",)
    if request.select is None:
        return ScoreCut(score, request.threshold, selects_low)
    return cut_for_share(traced.data, score, request.select, selects_low)
