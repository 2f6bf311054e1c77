"""Refuse counts that the sources are known not to hold, before anything is paid."""

from collections.abc import Mapping, Sequence

import numpy as np

from fairsql.core.text import in_words, suggestion
from fairsql.errors import OptionError
from fairsql.tailoring.cells import Cells
from fairsql.tailoring.providers.callables import CallableSampler
from fairsql.tailoring.providers.known_distributions import KnownDistributions
from fairsql.tailoring.providers.samplers import Sampler


class ShortfallError(OptionError):
    """The sources cannot meet the counts. `shortfall` has the rows that each group lacks."""

    def __init__(self, message: str, shortfall: Mapping[str, int] | None = None) -> None:
        super().__init__(message)
        self.shortfall = dict(shortfall or {})


def refuse_shortfall(cells: Cells, prior: KnownDistributions, samplers: Sequence[Sampler]) -> None:
    goal, most = cells.goal, prior.most()
    if np.isinf(most).all():
        return
    for sampler in samplers:
        if isinstance(sampler, CallableSampler) and sampler.taken:
            most += np.bincount(sampler.delivered().cells, minlength=cells.useless + 1)[:-1]
    possible = goal.served(goal.keep(np.minimum(most, goal.counts.sum()).astype(np.int64)))
    rows = list(zip(cells.names, goal.counts.tolist(), possible.tolist(), strict=True))
    shortfall = {name: wanted - held for name, wanted, held in rows if held < wanted}
    if not shortfall:
        return
    parts = [
        f"{name!r} is short by {wanted - held} (wanted {wanted}, available {held})"
        for name, wanted, held in rows
        if held < wanted
    ]
    advice = "Lower the counts or add a source."
    names = cells.held
    if absent := [name for name, wanted, held in rows if wanted and not held and name not in names]:
        advice += f" No source has {absent[0]!r}. {suggestion(absent[0], names)}"
    raise ShortfallError(
        f"The sources cannot meet the counts, so nothing was bought: {in_words(parts)}. {advice}",
        shortfall,
    )
