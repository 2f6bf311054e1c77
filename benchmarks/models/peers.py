"""The usual ways to a model with equal selection rates, each around the same boosted trees."""

import numpy as np
from aif360.sklearn.preprocessing import Reweighing
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.preprocessing import CorrelationRemover
from fairlearn.reductions import DemographicParity, ExponentiatedGradient

from benchmarks.models.tasks import LABEL, boosted_trees, figures, one_hot, task


def _untouched(seen, labels, groups, unseen, unseen_groups):
    return boosted_trees().fit(seen, labels).predict(unseen)


def _reweighing(seen, labels, groups, unseen, unseen_groups):
    _, weights = Reweighing().fit_transform(seen.set_index(groups), labels)
    return boosted_trees().fit(seen, labels, sample_weight=weights).predict(unseen)


def _correlation_remover(seen, labels, groups, unseen, unseen_groups):
    """It needs the group when it predicts."""
    encoder = one_hot().fit(seen)
    seen, unseen = (
        np.column_stack([members == groups[0], encoder.transform(rows)])
        for rows, members in ((seen, groups), (unseen, unseen_groups))
    )
    remover = CorrelationRemover(sensitive_feature_ids=[0]).fit(seen)
    return boosted_trees().fit(remover.transform(seen), labels).predict(remover.transform(unseen))


def exponentiated_gradient(learner, seen, labels, groups):
    mix = ExponentiatedGradient(learner, DemographicParity())
    return mix.fit(seen, labels, sensitive_features=groups)


def _exponentiated_gradient(seen, labels, groups, unseen, unseen_groups):
    """The mix's chances, so that the luck of its draws is no part of its figures."""
    mix = exponentiated_gradient(boosted_trees(), seen, labels, groups)
    return sum(w * mix.predictors_[n].predict(unseen) for n, w in mix.weights_.items() if w > 0)


def _thresholds(seen, labels, groups, unseen, unseen_groups):
    """It needs the group when it predicts."""
    model = ThresholdOptimizer(estimator=boosted_trees(), predict_method="predict_proba")
    model.fit(seen, labels, sensitive_features=groups)
    return model.predict(unseen, sensitive_features=unseen_groups, random_state=0)


PEERS = {
    "Untouched": _untouched,
    "Reweighing": _reweighing,
    "CorrelationRemover": _correlation_remover,
    "ExponentiatedGradient": _exponentiated_gradient,
    "Thresholds by group": _thresholds,
}


def peer_figures(peer, name, seed):
    chosen = task(name)
    training, held_out = chosen.split(seed)
    seen, unseen = chosen.features(training, held_out)
    groups, unseen_groups = chosen.groups(training), chosen.groups(held_out)
    selected = PEERS[peer](seen, training[LABEL].to_numpy(), groups, unseen, unseen_groups)
    return figures(np.asarray(selected, float), held_out[LABEL].to_numpy(), unseen_groups)
