"""The yardsticks of the benchmark of goals about a model."""

import numpy as np
import pytest
from fairlearn import metrics

from benchmarks.models.tasks import figures, task


def test_the_figures_are_fairlearns():
    random = np.random.default_rng(0)
    groups, labels = random.integers(3, size=500), random.integers(2, size=500)
    selected = (random.random(500) < 0.2 + 0.3 * labels + 0.1 * groups) * 1
    found = figures(selected * 1.0, labels, groups)
    for key, measure in {
        "selection_gap": metrics.demographic_parity_difference,
        "impact_ratio": metrics.demographic_parity_ratio,
        "opportunity_gap": metrics.equal_opportunity_difference,
        "odds_gap": metrics.equalized_odds_difference,
    }.items():
        assert found[key] == pytest.approx(measure(labels, selected, sensitive_features=groups))


def test_no_feature_is_the_group_the_label_or_the_person(data):
    oulad = task("OULAD")
    seen, unseen = oulad.features(*oulad.split(0))
    assert not {"disability", "final_result", "outcome", "id_student", "person"} & set(seen)
    assert len(seen) + len(unseen) == 32_593
