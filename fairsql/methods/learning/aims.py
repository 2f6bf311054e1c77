"""Limits on a model's gaps, as bounds on each pair of groups' rates among the tuning's people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import NormalDist

import numpy as np

from fairsql.core.arrays import Flags, Floats
from fairsql.methods.learning.sample import People
from fairsql.metrics.intervals import SMALL_GROUP
from fairsql.metrics.models.gaps import GapKind

# The aim is so many standard errors inside the limit, so that new people meet it 19 times in 20.
MARGIN = 1.64
# Another learner, or a fit to more rows, moves a gap by about this part of a decision's spread.
_REFIT = 0.025
_MOST_GROUPS = 24


@dataclass(frozen=True)
class Limit:
    """`slack` is the farthest inside the limit that the tuning may aim."""

    kind: GapKind
    value: float
    slack: float


class Aims:
    """The bounds are `pairs @ rates <= room`, where the rates are `members @ selected`.

    Attributes:
        contrasts: For each rate, its members against everyone of whom such a rate is taken.
        errors: The standard error of each bound's left side.
    """

    def __init__(self, people: People, limits: Sequence[Limit], selected: Flags) -> None:
        bases = {
            "selection_rate": people.tuning,
            "true_positive_rate": people.tuning & people.positive,
            "false_positive_rate": people.tuning & ~people.positive,
        }
        members: list[Floats] = []
        contrasts, variances, overall = [], [], {}
        places: dict[str, list[int]] = {}
        for rate in dict.fromkeys(rate for limit in limits for rate in limit.kind.rates):
            weights = people.weight * bases[rate]
            overall[rate] = p = float(np.clip(np.average(selected, weights=weights), 0.02, 0.98))
            sizes = people.by_group(bases[rate])[:-1]
            largest = np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
            places[rate] = []
            for group in largest[sizes[largest] >= SMALL_GROUP]:
                inside = bases[rate] & (people.group == group)
                total = people.weight @ inside
                places[rate].append(len(members))
                members.append(people.weight * inside / total)
                contrasts.append(inside * (weights.sum() / total) - bases[rate])
                variances.append(p * (1 - p) * (people.squares @ inside) / total**2)

        pairs, room, errors = [], [], []
        for limit, rate in [(each, rate) for each in limits for rate in each.kind.rates]:
            p, is_ratio = overall[rate], limit.kind.is_ratio
            compared = list(permutations(places[rate], 2))
            # Among many pairs, some differ by so many standard errors for no cause at all.
            luck = NormalDist().inv_cdf(1 - 1 / max(2, len(compared)))
            equality, edge = ((limit.value - 1) * p, 0) if is_ratio else (0, limit.value)
            for higher, lower in compared:
                pairs.append(row := np.zeros(len(members)))
                row[higher], row[lower] = limit.value if is_ratio else 1, -1
                errors.append(error := np.sqrt(row**2 @ variances))
                doubt = np.hypot(error, _REFIT * np.sqrt(p * (1 - p)))
                margin = min(MARGIN * doubt, limit.slack * (p if is_ratio else 1))
                room.append(max(edge - margin, equality + luck * error))
        self.members: Floats = np.array(members).reshape(-1, len(selected))
        self.contrasts: Floats = np.array(contrasts).reshape(-1, len(selected))
        self.pairs: Floats = np.array(pairs).reshape(len(room), len(members))
        self.room, self.errors = np.array(room), np.array(errors)

    def misses(self, selected: Flags | Floats) -> Floats:
        """How far beyond each bound these decisions are, in standard errors. Below 0 is within."""
        return np.asarray((self.pairs @ (self.members @ selected) - self.room) / self.errors)
