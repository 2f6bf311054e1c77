"""How a model's figures change when another decides about the same people, with 95% intervals."""

from typing import NamedTuple

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.metrics.intervals import SMALL_GROUP
from fairsql.metrics.models.gaps import GAP_KINDS, GapKind

_RESAMPLES = 400
# The labels of whom each rate is taken.
_LABELS = {"selection_rate": [0, 1], "true_positive_rate": [1], "false_positive_rate": [0]}


class Change(NamedTuple):
    value: float
    low: float
    high: float


def paired_changes(masses: Floats) -> dict[str, Change]:
    """The change in accuracy and in each gap that can be measured, by a Poisson bootstrap.

    Args:
        masses: Rows, weight and squared weight; by group, with the unknown one last; by label; by
            the first model's decision; and by the second's.
    """
    rows, weights, squares = masses
    step = np.divide(squares, weights, out=np.ones_like(weights), where=weights > 0)
    drawn = np.random.default_rng(0).poisson(weights / step, (_RESAMPLES, *weights.shape)) * step
    cells = np.concatenate([weights[None], drawn])
    before, after = cells.sum(axis=-1), cells.sum(axis=-2)
    changes = {"accuracy": _accuracy(after) - _accuracy(before)}
    for kind in GAP_KINDS.values():
        first, second = (_gaps(each, rows, kind) for each in (before, after))
        if not kind.is_ratio and first is not None and second is not None:
            changes[kind.key] = second - first
    return {
        key: Change(float(each[0]), *np.quantile(each[1:], [0.025, 0.975]).tolist())
        for key, each in changes.items()
    }


def _accuracy(cells: Floats) -> Floats:
    return np.asarray(np.einsum("rgyy->r", cells) / cells.sum(axis=(1, 2, 3)))


def _gaps(cells: Floats, rows: Floats, kind: GapKind) -> Floats | None:
    gaps = []
    for labels in map(_LABELS.__getitem__, kind.rates):
        usable = rows[:-1, labels].sum(axis=(1, 2, 3)) >= SMALL_GROUP
        if usable.sum() < 2:
            return None
        decided = cells[:, :-1][:, usable][:, :, labels].sum(axis=2)
        gaps.append(np.ptp(decided[..., 1] / np.maximum(decided.sum(axis=-1), 1e-300), axis=1))
    return np.asarray(np.max(gaps, axis=0))
