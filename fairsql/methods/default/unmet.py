"""The goals that a table misses, and what would meet each of them."""

import math
from collections.abc import Collection, Iterator

from fairsql.core.text import more_rows
from fairsql.methods.default.balance import Balance
from fairsql.methods.default.objective import Objective
from fairsql.metrics.measurement import Measurement
from fairsql.metrics.representation import distances


def unmet_goals(
    objective: Objective, balance: Balance, measured: Measurement, required: Collection[str]
) -> Iterator[str]:
    goals, shares = objective.goals, measured.shares
    if beyond := distances(shares, objective.desired, goals.tolerance):
        worst = max(beyond, key=beyond.__getitem__)
        fixes = [*_share_fixes(balance), f"tolerance={_up(goals.tolerance + beyond[worst])}"]
        yield (
            f"Shares are unmet: group {worst} has {shares.get(worst, 0):.1%}, not "
            f"{objective.desired[worst]:.1%}. Any of these would meet them: {'; '.join(fixes)}."
        )
    for name, strength in measured.proxies.items():
        if objective.excess(name, strength):
            fix = "Take it out of require" if name in required else "Take it out of the target"
            yield (
                f"{name} is still a proxy: its strength is {strength:.3f}, above "
                f"{goals.proxy_threshold:g}. {fix}, name it in keep, or set "
                f"proxy_threshold={_up(strength)}."
            )


def _share_fixes(balance: Balance) -> Iterator[str]:
    if balance.retained is not None:
        leave = "" if balance.cap else f" with min_retained={_down(balance.retained)}"
        yield f"dropping {1 - balance.retained:.1%} of the rows{leave}"
    if balance.needed:
        yield more_rows(balance.needed)


def _up(value: float) -> float:
    return math.ceil(value * 1000) / 1000


def _down(value: float) -> float:
    return math.floor(value * 1000) / 1000
