"""The goals about the table alone, by four methods, judged on held-out people.

python -m benchmarks.comparison [--quick]
"""

import argparse
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

import fairsql
from fairsql.metrics.measurement import measure
from fairsql.options.goals import Goals
from fairsql.options.resources import Resources
from fairsql.plan.compile import compiler
from fairsql.plan.interventions import Cap, Empty
from fairsql.sources.loading import load
from fairsql.sql import syntax
from tests.support import scenarios
from tests.support.studies import STUDIES

SEED = 0
# A second proxy threshold, to show what the default's own setting buys.
STRICT = 0.1
HAND, DEFAULT = "Hand fix", "Default"
SCORES = ("Adversary AUC", "Model AUC", "Parity gap", "Odds gap")


@dataclass(frozen=True)
class Treated:
    """A method's training table, and the changes to its columns that new rows get too."""

    table: pa.Table
    changes: tuple


class Side:
    """The training or the held-out people, as the baseline plan integrates them."""

    def __init__(self, folder, baseline, study):
        self._engine = load(folder, Resources(threads=1)).engine
        self._baseline = baseline
        self.untouched = self.prepared(())
        self.woman = self.untouched["sex"].to_numpy() == study.women
        self.label = self.untouched[study.label].to_numpy()

    def prepared(self, changes):
        """Every row, in the same order, under the literal merges, bins and exclusions."""
        return self._engine.fetch_arrow(compiler.query(self._baseline.intervened(changes)))

    def measured(self, table):
        name = self._engine.upload(table, "measured")
        columns = self._engine.describe(syntax.select(map(syntax.column, table.column_names), name))
        return measure(self._engine, name, columns, ["sex"])


def hand_fix(training, study):
    """Undersample only as far as the tolerance needs, then drop each column above the threshold."""
    smaller, larger = sorted(map(np.flatnonzero, (training.woman, ~training.woman)), key=len)
    most = math.floor(len(smaller) * (0.5 + Goals.tolerance) / (0.5 - Goals.tolerance))
    kept = np.random.default_rng(SEED).permutation(larger)[:most]
    table = training.untouched.take(np.sort(np.concatenate([smaller, kept])))
    proxies = _proxies(training.measured(table), study)
    dropped = [name for name, strength in proxies.items() if strength > Goals.proxy_threshold]
    return Treated(table.drop_columns(dropped), tuple(map(Empty, dropped)))


def wrangled(folder, study, **options):
    goals = {"sensitive": "sex", "label": study.label, "shares": {study.women: 0.5}}
    goals["model_check"] = False
    result = fairsql.wrangle(folder, study.target, threads=1, **goals, **study.options, **options)
    changes = (each for each in result.plan.interventions if not isinstance(each, Cap))
    return Treated(result.to_arrow(), tuple(changes))


def _proxies(measurement, study):
    return {name: value for name, value in measurement.proxies.items() if name != study.label}


def predictions(table, truth, held_out, study):
    """Gradient boosting's scores for the held-out rows. It sees neither the sex nor the label."""
    names = [n for n in table.column_names if n not in ("sex", study.label)]
    names = [n for n in names if table[n].null_count < len(table)]
    features = pd.concat([t.select(names).to_pandas() for t in (table, held_out)])
    for name in features.select_dtypes(exclude="number"):
        features[name] = features[name].astype("category")
    model = HistGradientBoostingClassifier(early_stopping=True, random_state=SEED)
    model.fit(features[: len(table)], truth)
    return model.predict_proba(features[len(table) :])[:, 1]


def auc(ranks, truth, weights):
    """The weighted Mann-Whitney statistic, from scores given as dense ranks."""
    positive, negative = (np.bincount(ranks, weights * side) for side in (truth, ~truth))
    return positive @ (np.cumsum(negative) - negative / 2) / (positive.sum() * negative.sum())


def gap(selected, woman, weights):
    rates = [np.average(selected, weights=weights * side) for side in (woman, ~woman)]
    return abs(rates[0] - rates[1])


def scores(treated, training, held_out, study, resamples):
    """A row of the four scores for each weighting of the held-out rows."""
    features = held_out.prepared(treated.changes)
    # The adversary learns from the true sex of every training row, which a method may have hidden.
    guesses = predictions(training.prepared(treated.changes), training.woman, features, study)
    labelled = treated.table.filter(treated.table[study.label].is_valid())
    risks = predictions(labelled, labelled[study.label].to_numpy(), features, study)
    # Every method selects as many people as the label's base rate, so that the gaps compare.
    selected = risks > np.quantile(risks, 1 - training.label.mean())
    guesses, risks = (np.unique(each, return_inverse=True)[1] for each in (guesses, risks))
    woman, label = held_out.woman, held_out.label
    return np.array(
        [
            (
                auc(guesses, woman, weights),
                auc(risks, label, weights),
                gap(selected, woman, weights),
                max(gap(selected, woman, weights * side) for side in (label, ~label)),
            )
            for weights in resamples
        ]
    )


def bootstrap(people, resamples):
    """Row weights: first the sample itself, then resamples of whole people."""
    ids, person = np.unique(people, return_inverse=True)
    random = np.random.default_rng(SEED)
    draws = (random.integers(len(ids), size=len(ids)) for _ in range(resamples))
    return [np.ones(len(person)), *(np.bincount(d, minlength=len(ids))[person] for d in draws)]


def people_of(folder, study, held_out):
    """Whom each held-out row is about."""
    target = {**study.target, study.person: None}
    rows = fairsql.integrate(folder, target, sensitive="sex", **study.options).to_arrow()
    assert rows.select(list(study.target)).equals(held_out.untouched)
    return rows[study.person].to_numpy()


def table_figures(treated, training, held_out, study):
    before, after = training.measured(training.untouched), training.measured(treated.table)
    kept = [
        min(1, after.attributes[name].information / figures.information)
        if name in after.attributes
        else 0
        for name, figures in before.attributes.items()
    ]
    features = held_out.prepared(treated.changes).drop_columns("sex")
    unseen = held_out.measured(features.append_column("sex", held_out.untouched["sex"]))
    known = sum(after.strata.sizes.values()) / after.rows
    strongest = f"{max(_proxies(after, study).values()):.3f}" if known else "no sex left"
    women = f"{after.groups.get(study.women, 0) / after.rows:.1%}"
    return [
        women if known == 1 else f"{women} ({1 - known:.0%} unknown)",
        f"{strongest} / {max(_proxies(unseen, study).values()):.3f}",
        f"{after.rows / before.rows:.0%} / {np.mean(kept):.0%}",
    ]


def with_intervals(draws, sign=""):
    low, high = np.quantile(draws[1:], [0.025, 0.975], axis=0)
    figures = zip(draws[0], low, high, strict=True)
    return ["{:{s}.3f} ({:{s}.3f} to {:{s}.3f})".format(*each, s=sign) for each in figures]


def compare(name, study, folder, quick):
    parts = study.split(0.2 if quick else 1, SEED)
    seen, unseen = (scenarios.write(p, folder / str(n), "parquet") for n, p in enumerate(parts))
    baseline = fairsql.integrate(seen, study.target, sensitive="sex", **study.options).plan
    training, held_out = Side(seen, baseline, study), Side(unseen, baseline, study)
    resamples = bootstrap(people_of(unseen, study, held_out), 50 if quick else 1000)
    methods = {
        "None": Treated(training.untouched, ()),
        "Published": wrangled(seen, study, method="published", max_plans=10 if quick else 100),
        HAND: hand_fix(training, study),
        DEFAULT: wrangled(seen, study),
        f"Default at {STRICT}": wrangled(seen, study, proxy_threshold=STRICT),
    }
    draws, notes = {}, []
    for method, treated in methods.items():
        draws[method] = scores(treated, training, held_out, study, resamples)
        figures = table_figures(treated, training, held_out, study)
        _print_row(name, method, *figures, *with_intervals(draws[method]))
        if treated.changes:
            notes.append(
                f"{name}, {method}: {' '.join(each.describe() for each in treated.changes)}"
            )
    lead = with_intervals(draws[DEFAULT] - draws[HAND], "+")
    _print_row(name, "Default minus hand fix", "", "", "", *lead)
    return [
        f"{name}: {len(training.label):,} training rows, {len(held_out.label):,} held out.",
        *notes,
    ]


def _print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a fifth of the people, 10 plans")
    quick = parser.parse_args().quick
    columns = ["Data", "Method", "Women", "Strongest proxy: table / held out"]
    columns += ["Kept: rows / information", *SCORES]
    _print_row(*columns)
    _print_row(*["---"] * len(columns))
    notes = []
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for name, study in STUDIES.items():
            notes += compare(name, study(), Path(folder) / name, quick)
    print("", *(f"- {note}" for note in notes), sep="\n")


if __name__ == "__main__":
    main()
