from statistics import fmean

import pytest

from tests.support import known_matches


def score(folder):
    return known_matches.f1(known_matches.with_rows(folder), known_matches.truth_of(folder))


@pytest.mark.slow
def test_the_published_pairs_beat_valentine(data):
    folders = [folder for folder in known_matches.pairs() if folder.parent.name == "matching"]
    scores = {folder.name: score(folder) for folder in folders}
    del scores[known_matches.APART]
    assert len(scores) == 13
    assert fmean(scores.values()) >= 0.94


@pytest.mark.slow
def test_a_data_dictionary_of_hundreds_of_attributes_draws_no_wrong_match(data):
    folder = data / "matching" / known_matches.APART
    found = known_matches.with_rows(folder)
    assert found <= known_matches.truth_of(folder)
    assert len(found) >= 5


def test_names_alone_make_no_wrong_match_among_the_listings(data):
    found, truth = known_matches.scenario("realestate")
    assert found <= truth
    assert len(found) >= 0.9 * len(truth)
