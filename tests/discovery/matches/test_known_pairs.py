from statistics import fmean

import pytest

from benchmarks import matching


def score(folder):
    return matching.f1(matching.with_rows(folder), matching.truth_of(folder))


@pytest.mark.slow
def test_the_published_pairs_beat_valentine(data):
    scores = {folder.name: score(folder) for folder in matching.pairs()}
    assert scores.pop(matching.APART) > 0.35
    assert len(scores) == 13
    assert fmean(scores.values()) >= 0.94


def test_names_alone_make_no_wrong_match_among_the_listings(data):
    found, truth = matching.scenario("realestate")
    assert found <= truth
    assert len(found) >= 0.9 * len(truth)
