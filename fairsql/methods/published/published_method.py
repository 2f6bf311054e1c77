"""What the published method says about a plan."""

from collections.abc import Iterator

from fairsql.core.text import in_words
from fairsql.methods.published.equations import Assessment, Equations, Totals


def unmet_thresholds(equations: Equations, assessment: Assessment) -> Iterator[str]:
    goals = equations.goals
    if "representation" in assessment.unmet:
        for group, share in equations.desired.items():
            yield (
                f"{group} has {assessment.ratio:.1%} of the rows, which is not within "
                f"{goals.tolerance:.1%} of the desired {share:.1%}."
            )
    if "proxy" in assessment.unmet:
        yield (
            f"The proxy bias, from {in_words(assessment.proxies, 4)}, is "
            f"{assessment.bias['proxy']:.3f}, which is above {goals.proxy_threshold}."
        )


def side_effects(before: Totals, after: Totals) -> Iterator[str]:
    """What a plan did that the paper's cost does not see."""
    was, now = (each.rows - sum(each.groups.values()) for each in (before, after))
    if now > was:
        yield f"The group is now unknown in {now:,} of {after.rows:,} rows, against {was:,} before."
    if after.rows > before.rows:
        yield f"{after.rows - before.rows:,} more rows: entities are split, or fewer are subsumed."
    if after.rows < before.rows:
        yield f"{before.rows - after.rows:,} fewer rows: sources have left, or more are subsumed."
