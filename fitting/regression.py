"""Fit a model's weights to labelled choices between rivals, by conditional logistic regression."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from fairsql.discovery.scoring import PRIOR, WEIGHTS, Evidence, Model


@dataclass(frozen=True)
class Choice:
    """Candidates that exclude each other. A question of yes or no has one.

    `right` has the places of those that would be right, and is empty where none is.
    """

    rivals: Sequence[Evidence]
    right: Collection[int]
    weight: float = 1.0


def fit(choices: Sequence[Choice], signs: Mapping[str, int], penalty: float = 0.1) -> Model:
    """The likeliest weights, less `penalty` times half of their squares.

    `signs` names every feature: 1 if it can only speak for a candidate, -1 if only against, and 0
    if either. That keeps an accident of the labelled data from turning evidence on its head.
    """
    names = [PRIOR, *signs]
    features, owner, right = _rows(choices, {name: place for place, name in enumerate(names)})
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    importance = np.array([choice.weight for choice in choices])
    shrunk = penalty * (np.arange(len(names)) > 0)

    def log_total(sums: np.ndarray) -> np.ndarray:
        top = np.maximum.reduceat(sums, starts)
        return top + np.log(np.add.reduceat(np.exp(sums - top[owner]), starts))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        sums = features @ weights
        right_sums = np.where(right, sums, -np.inf)
        of_all, of_right = log_total(sums), log_total(right_sums)
        excess = np.exp(sums - of_all[owner]) - np.exp(right_sums - of_right[owner])
        value = importance @ (of_all - of_right) + shrunk @ weights**2 / 2
        return value, features.T @ (excess * importance[owner]) + shrunk * weights

    limits = {1: (0, None), -1: (None, 0), 0: (None, None)}
    bounds = [limits[sign] for sign in (0, *signs.values())]
    found = optimize.minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds)
    return Model({name: round(float(w), 2) + 0.0 for name, w in zip(names, found.x, strict=True)})


def _rows(
    choices: Sequence[Choice], places: Mapping[str, int]
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """A row for each rival, after an empty one for "none of these"; its choice; if it is right."""
    values, columns, ends, owner, right = [], [], [0], [], []
    for number, choice in enumerate(choices):
        for evidence in ({}, *({PRIOR: 1, **rival} for rival in choice.rivals)):
            values += evidence.values()
            columns += [places[name] for name in evidence]
            ends.append(len(values))
        owner += [number] * (len(choice.rivals) + 1)
        right += [not choice.right, *(at in choice.right for at in range(len(choice.rivals)))]
    shape = len(owner), len(places)
    features = sparse.csr_array((np.array(values, float), columns, ends), shape=shape)
    features.eliminate_zeros()
    return features, np.array(owner), np.array(right)


def save_models(name: str, models: Mapping[str, Model]) -> None:
    """Write the file that `load_models(name)` reads."""
    stored = {judged: dict(model.weights) for judged, model in models.items()}
    WEIGHTS.mkdir(exist_ok=True)
    (WEIGHTS / f"{name}.json").write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
