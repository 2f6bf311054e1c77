"""What it takes to meet the desired shares: a cap on some groups, or more rows of others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fairsql.core.text import listing
from fairsql.errors import OptionError
from fairsql.metrics.representation import distances, fewest_added, fewest_dropped
from fairsql.metrics.strata import Strata
from fairsql.options.goals import SLACK, Goals
from fairsql.plan.interventions import Cap


@dataclass(frozen=True)
class Balance:
    """Both ways to meet the shares.

    Attributes:
        cap: None where no cap is needed, or none is allowed.
        retained: The share of the rows that the least dropping keeps. None where none would do.
        needed: The rows to add to each group, with none dropped. None where no number would do.
    """

    cap: Cap | None = None
    retained: float | None = 1.0
    needed: Mapping[str, int] | None = field(default_factory=dict)


def balance(strata: Strata, desired: Mapping[str, float], goals: Goals, seed: int) -> Balance:
    if not distances(strata.shares, desired, goals.tolerance):
        return Balance()
    sizes = strata.sizes
    grown = fewest_added(sizes, desired, goals.tolerance)
    needed = grown and {g: rows - sizes[g] for g, rows in grown.items() if rows > sizes[g]}
    if (kept := fewest_dropped(sizes, desired, goals.tolerance)) is None:
        return Balance(None, None, needed)
    retained = 1 - (sum(sizes.values()) - sum(kept.values())) / int(strata.rows.sum())
    cap = Cap(
        tuple((group, rows) for group, rows in kept.items() if rows < sizes[group]),
        seed,
        by=goals.sensitive,
    )
    return Balance(cap if retained >= goals.min_retained - SLACK else None, retained, needed)


def group_factors(totals: Mapping[str, float], desired: Mapping[str, float]) -> dict[str, float]:
    """What to multiply each group's weights by, to give the desired shares and the same total."""
    whole, asked = sum(totals.values()), sum(desired.values())
    rest = sum(total for group, total in totals.items() if group not in desired)
    if not desired or not whole:
        return {}
    others = max(0.0, 1 - asked) * whole / rest if rest else 0.0
    scale = whole if rest else whole / asked
    # The last digits of a sum of floats depend on the order of adding.
    return {
        group: float(f"{desired[group] * scale / total if group in desired else others:.6g}")
        for group, total in totals.items()
        if total
    }


def check_groups(strata: Strata) -> None:
    """Refuse data in which there is nobody to compare."""
    if not strata.rows.sum():
        raise OptionError("The integrated table has no rows. Check the sources and require.")
    for name, margin in zip(strata.sensitive, strata.margins, strict=True):
        if len(margin.names) < 2:
            found = f"only one group, {listing(margin.names)}" if margin.names else "no values"
            raise OptionError(
                f"The sensitive attribute {name!r} has {found}, so there is nobody to compare. "
                "Add a source with other groups, or name another attribute in sensitive."
            )
    if len(strata.groups.names) < 2:
        raise OptionError(
            f"The rows that have all of {listing(strata.sensitive)} make fewer than two groups. "
            "Name fewer attributes in sensitive."
        )
