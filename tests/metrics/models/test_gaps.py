"""Gaps and their intervals, against published figures and simulations with a known truth."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fairsql.metrics.intervals import Mass
from fairsql.metrics.models.gaps import GAP_KINDS, gap
from fairsql.metrics.models.learners import auc
from fairsql.metrics.models.paired import paired_changes
from fairsql.metrics.outcomes import Outcomes

SELECTION, RATIO = GAP_KINDS["max_selection_gap"], GAP_KINDS["min_impact_ratio"]


def outcomes(*groups):
    """Each group is how many were selected, and of how many."""
    return Outcomes(
        {
            f"g{number}": {(1, 1): Mass(*[chosen] * 3), (1, 0): Mass(*[size - chosen] * 3)}
            for number, (chosen, size) in enumerate(groups)
        }
    )


def test_two_groups_have_the_score_interval_of_their_difference():
    """Wilson's intervals are 0.6918 to 0.8770 for 56 of 70, and 0.4905 to 0.7004 for 48 of 80."""
    found = gap(outcomes((56, 70), (48, 80)), SELECTION)
    low = 0.2 - np.hypot(0.8 - 0.6918, 0.7004 - 0.6)
    high = 0.2 + np.hypot(0.8770 - 0.8, 0.6 - 0.4905)
    assert (found.value, found.low, found.high) == pytest.approx((0.2, low, high), abs=2e-4)


def test_a_small_group_is_named_and_enters_no_gap():
    found = gap(outcomes((50, 100), (40, 100), (0, 29)), SELECTION)
    assert (found.value, found.too_small) == (pytest.approx(0.1), ("g2",))
    assert gap(outcomes((50, 100), (0, 29)), SELECTION) is None


def test_selecting_nobody_has_no_ratio():
    assert gap(outcomes((0, 100), (0, 100)), RATIO) is None
    assert gap(outcomes((0, 100), (30, 100)), RATIO).value == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("rates", "sizes", "most"),
    [([0.3, 0.2], [900, 200], 0.975), ([0.2] * 6, [2000, 800, 300, 100, 60, 40], 1)],
)
def test_intervals_hold_the_truth(rates, sizes, most):
    drawn = np.random.default_rng(0).binomial(sizes, rates, (400, len(sizes))).tolist()
    samples = [outcomes(*zip(each, sizes, strict=True)) for each in drawn]
    for kind, truth in ((SELECTION, np.ptp(rates)), (RATIO, min(rates) / max(rates))):
        held = [(found := gap(each, kind)).low <= truth <= found.high for each in samples]
        assert 0.925 <= np.mean(held) <= most


def test_a_paired_interval_holds_the_true_change():
    # Each group's chances of the two models' decisions: the second selects 5 more in 100 of one.
    chances = [[0.7, 0.06, 0.01, 0.23], [0.8, 0.02, 0.02, 0.16]]
    random, held = np.random.default_rng(0), []
    for _ in range(200):
        cells = np.zeros((3, 2, 2, 2))
        cells[:2, 1] = random.multinomial(1500, chances).reshape(2, 2, 2)
        change = paired_changes(np.array([cells] * 3))[SELECTION.key]
        held.append(change.low <= 0.05 <= change.high)
    assert 0.91 <= np.mean(held) <= 0.99


def test_the_auc_is_scikit_learns_and_its_error_is_its_spread():
    random, found = np.random.default_rng(0), []
    for _ in range(200):
        inside, weights = random.random(500) < 0.3, random.uniform(0.5, 2, 500)
        scores = random.normal(inside).round(1)
        found.append(auc(scores, inside, weights))
    assert found[-1][0] == pytest.approx(roc_auc_score(inside, scores, sample_weight=weights))
    areas, errors = np.array(found).T
    assert errors.mean() == pytest.approx(areas.std(), rel=0.15)
