"""The comparison's own statistics and split, and the experiments' scenarios."""

import numpy as np
import pyarrow as pa
import pytest
from fairlearn.metrics import demographic_parity_difference
from sklearn.metrics import roc_auc_score

from benchmarks import comparison, paper
from tests.support.studies import Study


def test_weighted_auc_and_gap_agree_with_the_peers():
    random = np.random.default_rng(0)
    truth, woman = random.random((2, 300)) < 0.4
    ranks, weights = random.integers(9, size=300) + 2 * truth, random.integers(4, size=300)
    expected = roc_auc_score(truth, ranks, sample_weight=weights)
    assert comparison.auc(ranks, truth, weights) == pytest.approx(expected)
    selected = ranks > 5
    expected = demographic_parity_difference(
        truth, selected, sensitive_features=woman, sample_weight=weights
    )
    assert comparison.gap(selected, woman, weights) == pytest.approx(expected)


def test_no_person_is_on_both_sides_of_the_split():
    sources = {
        "visits": pa.table({"who": [*range(100)] * 2}),
        "people": pa.table({"who": range(90)}),
    }
    training, held_out = (
        {who for table in side.values() for who in table["who"].to_pylist()}
        for side in Study(sources, "who", {}, "", "").split(1, 0)
    )
    assert (len(training), len(held_out), len(training | held_out)) == (70, 30, 100)


@pytest.mark.parametrize("sources", [5, 12])
def test_a_scenario_counts_its_spouse_copies_as_sources(sources):
    table = pa.table({"relationship": ["Wife", "Husband"] * 20, "a": range(40), "b": range(40)})
    parts = paper.scenario(table, sources).values()
    assert len(parts) == sources
    assert any("Spouse" in part.to_pydict().get("relationship", ()) for part in parts)
