"""The tilt and the weights as SQL. `methods.learning.tilting` has the same arithmetic on arrays."""

from collections.abc import Callable

from sqlglot import exp

from fairsql.plan.compile.query_parts import Steps
from fairsql.plan.interventions import FAIR_WEIGHT, Tilt, Weigh
from fairsql.plan.scorecard import POINTS
from fairsql.sql import syntax

# No row's odds are changed by more than a factor of 49.
MOST_LEAN = 0.48

_LEAN = "least(greatest(CAST($lean AS DOUBLE), -$most), $most)"
_TILT = "ln(($half + $lean) / ($half - $lean))"
_CHANCE = """
CASE WHEN $is_positive AND $tilt < 0
THEN exp($tilt * least(1, $sparing / (1 + exp($odds / $points + $tilt))))
WHEN NOT $is_positive AND $tilt > 0
THEN exp(-$tilt * least(1, $sparing / (1 + exp(-$odds / $points - $tilt))))
ELSE 1 END
"""
_DRAW = "CAST(CAST('0x' || substr($digest, 17, 8) AS BIGINT) AS DOUBLE) / 4294967296"


def with_chances(
    steps: Steps,
    names: syntax.Names,
    source: str,
    tilt: Tilt,
    value_of: Callable[[str], exp.Expr] = syntax.column,
) -> tuple[str, exp.Expr]:
    """Add the steps that give each row its chance. Returns the last of them, and that column."""
    lean, odds, shift, chance = map(names.new, ("lean", "label odds", "tilt", "chance"))

    def add(step: str, source: str, values: dict[str, exp.Expr], *about: str) -> str:
        listed = [exp.Star(), *map(syntax.named, values.values(), values)]
        return steps.add(step, syntax.select(listed, source), list(about))

    source = add(
        "scored",
        source,
        {lean: tilt.lean.sql(value_of), odds: tilt.odds.sql(value_of)},
        "Two scorecards. Neither reads a sensitive attribute.",
        f"- {lean}: how much more readily, or below 0 less, a model should select such a row.",
        f"- {odds}: how likely such a row is to be positive, in thousandths of its log-odds.",
    )
    most, half = (syntax.literal(round(share * POINTS)) for share in (MOST_LEAN, 0.5))
    bounded = syntax.fill(_LEAN, lean=syntax.column(lean), most=most)
    source = add(
        "tilted",
        source,
        {shift: syntax.fill(_TILT, half=half, lean=bounded)},
        "What a model should add to the row's log-odds.",
    )
    rule = syntax.fill(
        _CHANCE,
        is_positive=syntax.one_of(syntax.cast(value_of(tilt.label), "VARCHAR"), tilt.positive),
        tilt=syntax.column(shift),
        odds=syntax.column(odds),
        points=syntax.literal(POINTS),
        sparing=syntax.literal(tilt.sparing),
    )
    source = add(
        "chances",
        source,
        {chance: rule},
        f"A row whose {tilt.label} goes against its tilt counts for less, unless it is so far from",
        "the cut that no decision turns on it. Any other row counts in full.",
    )
    return source, syntax.column(chance)


def drawn_rows(steps: Steps, source: str, chance: exp.Expr, digest: exp.Expr, seed: int) -> str:
    rows = syntax.select([exp.Star()], source).where(syntax.fill(_DRAW, digest=digest) < chance)
    about = (
        f"Keep each row with that chance. The md5 of the seed, {seed}, and the row's identity "
        "gives a random number from 0 to 1 that anyone can repeat."
    )
    return steps.add("drawn", rows, [about])


def weighed_rows(
    steps: Steps, source: str, weigh: Weigh, group: exp.Expr, factors: list[exp.Expr]
) -> str:
    """`factors` are the row's chance and its survey weight, where it has them."""
    weight = syntax.switch(group, weigh.factors, syntax.literal(1)) if weigh.factors else None
    product = syntax.cast(weight or syntax.literal(1), "DOUBLE")
    for factor in factors:
        product = product * factor
    # Engines differ in the last digit of exp and ln.
    rounded = syntax.named(syntax.fill("round($weight, 9)", weight=product), FAIR_WEIGHT)
    return steps.add("weighed", syntax.select([exp.Star(), rounded], source), [weigh.describe()])
