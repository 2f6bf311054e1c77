"""Wrangle a task's training rows, and judge learners that are trained outside on the table."""

import fairsql
from benchmarks.models.tasks import LABEL, LEARNERS, figures, task


def prepared(name, seed, **options):
    """The result, its table, and the held-out people with the same columns and true groups."""
    chosen = task(name)
    training, held_out = chosen.split(seed)
    roles = {"sensitive": chosen.sensitive, "label": LABEL, "seed": seed}
    result = fairsql.wrangle(training, list(training), threads=1, **roles, **options)
    return result, result.to_pandas(), result.transform(held_out).to_pandas()


def wrangled_figures(name, seed, learners=("boosted",), **options):
    """Each learner's figures, with the share of the rows kept and whether the goals were met."""
    chosen = task(name)
    result, table, held_out = prepared(name, seed, **options)
    seen, unseen = chosen.features(table, held_out)
    about = {"kept": len(table) / result.to_dict()["baseline"]["rows"], "met": float(result.fair)}
    found = {}
    for learner in learners:
        selected = LEARNERS[learner]().fit(seen, table[LABEL]).predict(unseen)
        judged = figures(selected * 1.0, held_out[LABEL].to_numpy(), chosen.groups(held_out))
        found[learner] = judged | about
    return found
