"""`max_adversary_auc` against dropping columns greedily, at the same adversary's AUC."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.models.tasks import LABEL, boosted_trees, task
from benchmarks.models.wrangling import prepared

LIMITS = {"Adult": (0.85, 0.75), "OULAD by gender": (0.75, 0.65), "NHANES": (0.85, 0.7)}


def _judged(seen, unseen, targets):
    """The adversary's AUC and the model's accuracy. `targets` has both sides' groups and labels."""
    (inside, unseen_inside), (labels, unseen_labels) = targets
    if not len(seen.columns):
        return 0.5, float(np.mean(unseen_labels == round(labels.mean())))
    guesses = boosted_trees().fit(seen, inside).decision_function(unseen)
    accuracy = boosted_trees().fit(seen, labels).score(unseen, unseen_labels)
    return float(roc_auc_score(unseen_inside, guesses)), float(accuracy)


def _targets(chosen, training, held_out):
    first = min(chosen.groups(training))
    sides = training, held_out
    return [chosen.groups(each) == first for each in sides], [e[LABEL].to_numpy() for e in sides]


def greedy_order(name, seed):
    """The columns in the order of dropping: each time the one that takes most from the adversary
    for the least accuracy, by real fits that are scored on a third of the training rows."""
    chosen = task(name)
    training = chosen.split(seed)[0].sample(frac=1, random_state=0)[:12_000]
    parts = training[len(training) // 3 :], training[: len(training) // 3]
    (seen, unseen), targets = chosen.features(*parts), _targets(chosen, *parts)
    left, order, now = list(seen), [], _judged(seen, unseen, targets)
    while left and now[0] > min(LIMITS[name]) - 0.05:
        without = {
            column: _judged(seen[rest], unseen[rest], targets)
            for column in left
            for rest in [[each for each in left if each != column]]
        }
        worth = {c: (now[0] - a) / (max(0, now[1] - b) + 0.002) for c, (a, b) in without.items()}
        order.append(best := max(worth, key=worth.get))
        left.remove(best)
        now = without[best]
    return order + left


def greedy_curve(name, seed, order):
    """The held-out AUC and accuracy after each drop."""
    chosen = task(name)
    parts = chosen.split(seed)
    (seen, unseen), targets = chosen.features(*parts), _targets(chosen, *parts)
    curve = []
    for dropped in range(len(order) + 1):
        curve.append(_judged(seen[order[dropped:]], unseen[order[dropped:]], targets))
        if curve[-1][0] < min(LIMITS[name]) - 0.05:
            break
    return curve


def ours(name, seed, limit):
    chosen = task(name)
    options = {"max_adversary_auc": limit, "proxy_threshold": None, "max_harm": None}
    _, training, held_out = prepared(name, seed, **options)
    return _judged(*chosen.features(training, held_out), _targets(chosen, training, held_out))


def greedy_accuracy(curve, auc):
    """At the given AUC: the best of the plans within it, and what lies on the line to the next."""
    within = max((accuracy for own, accuracy in curve if own <= auc), default=curve[-1][1])
    aucs, accuracies = np.array(sorted(curve)).T
    return within, float(np.interp(auc, aucs, np.maximum.accumulate(accuracies)))
