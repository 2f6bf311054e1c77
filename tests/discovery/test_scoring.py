"""Fitted weights give the probabilities that the labels were drawn with."""

import math

import pytest

from fitting.regression import Choice, fit


def test_a_fitted_probability_is_the_share_that_was_right():
    named, plain = [{"named": 1}], [{}]
    choices = [
        Choice(named, [0], 9),
        Choice(named, [], 1),
        Choice(plain, [0], 1),
        Choice(plain, [], 4),
    ]
    model = fit(choices, {"named": 1}, penalty=0)
    assert model.probability({"named": 1}) == pytest.approx(0.9, abs=0.01)
    assert model.probability({}) == pytest.approx(0.2, abs=0.01)


def test_rivals_share_one_probability():
    rivals = [{"named": 1}, {}]
    choices = [Choice(rivals, [0], 6), Choice(rivals, [1], 3), Choice(rivals, [], 1)]
    model = fit(choices, {"named": 1}, penalty=0)
    assert model.probabilities(rivals) == pytest.approx([0.6, 0.3], abs=0.01)
    assert model.weights["named"] == pytest.approx(math.log(2), abs=0.01)


def test_evidence_for_a_candidate_never_comes_to_count_against_it():
    choices = [Choice([{"named": 1}], [], 5), Choice([{}], [0], 5)]
    assert fit(choices, {"named": 1}).weights["named"] == 0
    assert fit(choices, {"named": 0}).weights["named"] < 0
