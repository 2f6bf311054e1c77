"""How well all the features together predict a group, and the least coarsening that stops it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.methods.default.evaluator import Interventions
from fairsql.methods.learning.additive import Additive
from fairsql.methods.learning.aims import MARGIN
from fairsql.methods.learning.column_path import ColumnPath
from fairsql.methods.learning.sample import CHECK, FOLDS, Sample
from fairsql.metrics.intervals import SMALL_GROUP
from fairsql.metrics.models.learners import Learner, auc

# Each group takes fits of its own, so only the largest are attacked: more where it is a goal.
_GROUPS_REPORTED, _GROUPS_GUARDED = 4, 16


class Auc(NamedTuple):
    value: float
    error: float


class Adversary:
    """Boosted trees for each group against the others. They learn from untouched rows."""

    def __init__(self, sample: Sample, limit: float | None) -> None:
        self._sample, self.limit = sample, limit
        people = sample.people
        self._known = people.group < len(people.groups) - 1
        sizes = people.by_group(people.check)[:-1]
        usable = np.minimum(sizes, sizes.sum() - sizes) >= SMALL_GROUP
        largest = [int(g) for g in np.argsort(-sizes, kind="stable") if usable[g]]
        self._groups = largest[: _GROUPS_REPORTED if limit is None else _GROUPS_GUARDED]
        self.left_out = [name for g, name in enumerate(people.groups[:-1]) if g not in self._groups]
        # Of two groups, one tells the other.
        self._attacked = self._groups[:1] if len(sizes) == 2 else self._groups
        self._found: dict[tuple[Interventions, bool], dict[str, Auc]] = {}

    def aucs(self, columns: Interventions, *, on_check: bool) -> dict[str, Auc]:
        """By group: among the people of the check, or else across the tuning's folds."""
        if (columns, on_check) not in self._found:
            found = [self._auc(columns, group, on_check) for group in self._attacked]
            names = (self._sample.people.groups[group] for group in self._groups)
            self._found[columns, on_check] = dict(zip(names, found * 2, strict=False))
        return self._found[columns, on_check]

    def passes(self, columns: Interventions) -> bool:
        """Whether it is far enough within the limit that new people should be within it too."""
        if (limit := self.limit) is None:
            return True
        aucs = self.aucs(columns, on_check=False).values()
        return all(a.value + min(MARGIN * a.error, (limit - 0.5) / 2) <= limit for a in aucs)

    def hidden(
        self, additive: Additive, start: Interventions, free: Collection[str], label: Floats
    ) -> Interventions:
        """The plan that passes and keeps most of `label`. It is `start` if no plan would pass."""
        if self.passes(start):
            return start
        people = self._sample.people
        groups = [(people.group == group) * 1.0 for group in self._attacked]
        targets = np.array([label, *(each / additive.spread(each) for each in groups)])
        path = ColumnPath(additive, start, self._sample.features(start), free, targets, _leak)
        place = path.first_that(lambda place: self.passes(path.plan(place)), len(path))
        return path.plan(place) if self.passes(path.plan(place)) else start

    def _auc(self, columns: Interventions, group: int, on_check: bool) -> Auc:
        people, features = self._sample.people, self._sample.table(columns)
        inside, scores = people.group == group, np.zeros(len(people.group))
        for fold in [CHECK] if on_check else range(FOLDS):
            scored = people.fold == fold
            learns = people.tuning & self._known & ~scored
            scores[scored] = Learner().scores(features, inside, learns * 1.0, scored)
        judged = self._known & (people.check if on_check else people.tuning)
        return Auc(*auc(scores[judged], inside[judged], people.weight[judged]))


def _leak(covariances: Floats, variances: Floats) -> Floats:
    """How far apart the groups are, squared: each one's explained variance against the rest."""
    explained = np.clip(variances[..., 1:], 0, 0.999)
    return np.asarray((explained / (1 - explained)).sum(axis=-1))
