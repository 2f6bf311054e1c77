"""Goals about a model, judged on held-out people by learners that are trained outside fairsql.

python -m benchmarks.models [PART...] [--cache FOLDER] [--plot FILE]
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits

from benchmarks.models import adversary, simulations
from benchmarks.models.peers import PEERS, peer_figures
from benchmarks.models.tasks import LEARNERS
from benchmarks.models.wrangling import wrangled_figures

# The method was developed on other splits, and never on the bank's data.
SEEDS = (101, 102, 103, 104, 105)
DATA = ("Adult", "Law school", "Bank", "OULAD")
GOAL = {"max_selection_gap": 0.05, "proxy_threshold": None}
OTHER_GOALS = [
    ("Adult", {"max_opportunity_gap": 0.05}, "opportunity_gap"),
    ("Adult", {"max_odds_gap": 0.05}, "odds_gap"),
    ("Adult", {"min_impact_ratio": 0.8, "positive": 1}, "impact_ratio"),
    ("Law school", {"max_opportunity_gap": 0.05}, "opportunity_gap"),
    ("Law school", {"max_odds_gap": 0.1}, "odds_gap"),
    ("Adult, 4 groups", {"max_selection_gap": 0.05}, "selection_gap"),
    ("Adult, 10 groups", {"max_selection_gap": 0.05}, "selection_gap"),
]


class Runs:
    """Means over the splits. With a folder, every run is kept there and never made again."""

    def __init__(self, folder):
        self.cached = Memory(folder, verbose=0).cache

    def peer(self, peer, name):
        return pd.DataFrame([self.cached(peer_figures)(peer, name, seed) for seed in SEEDS])

    def ours(self, name, options, learners=("boosted",)):
        """`options` are those of `wrangle`, or a list of them, one for each split."""
        each = options if isinstance(options, list) else [options] * len(SEEDS)
        run = self.cached(wrangled_figures)
        found = [run(name, seed, learners, **own) for seed, own in zip(SEEDS, each, strict=True)]
        return {key: pd.DataFrame([f[key] for f in found]).mean() for key in learners}


def _row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def _head(*titles):
    print()
    _row(*titles)
    _row(*["---"] * len(titles))


def _pair(figures):
    return f"{figures['accuracy']:.3f} / {figures['selection_gap']:.3f}"


def _compared(runs):
    """Each method's mean figures on each data set."""
    found = {peer: {name: runs.peer(peer, name).mean() for name in DATA} for peer in PEERS}
    ours = {name: runs.ours(name, GOAL, tuple(LEARNERS)) for name in DATA}
    return found | {f"fairsql, {key}": {n: ours[n][key] for n in DATA} for key in LEARNERS}


def peers(runs):
    _head("Accuracy / selection gap", *DATA)
    found = _compared(runs)
    for method, by_data in found.items():
        _row(method, *map(_pair, by_data.values()))
    for title, method, key in (
        ("Rows that fairsql keeps", "fairsql, boosted", "kept"),
        ("Splits on which fairsql says met", "fairsql, boosted", "met"),
        ("Selected: untouched", "Untouched", "selected"),
        ("Selected: ExponentiatedGradient", "ExponentiatedGradient", "selected"),
        ("Selected: fairsql", "fairsql, boosted", "selected"),
    ):
        _row(title, *(f"{each[key]:.1%}" for each in found[method].values()))


def matched(runs):
    """Given the share that ExponentiatedGradient selects on each split, and its mean gap."""
    _head("Data", "ExponentiatedGradient", "fairsql", "Accuracy, fairsql less it", "Selected")
    for name in DATA:
        theirs = runs.peer("ExponentiatedGradient", name)
        goal = GOAL | {"max_selection_gap": round(theirs["selection_gap"].mean(), 3)}
        ours = runs.ours(name, [goal | {"select": round(s, 3)} for s in theirs["selected"]])
        ours, theirs = ours["boosted"], theirs.mean()
        lead = f"{ours['accuracy'] - theirs['accuracy']:+.4f}"
        shares = f"{theirs['selected']:.1%} / {ours['selected']:.1%}"
        _row(name, _pair(theirs), _pair(ours), lead, shares)


def defaults(runs):
    keys = "accuracy", "selection_gap", "opportunity_gap", "odds_gap"
    _head("Data", "Rows kept", *(f"Change in {key.replace('_', ' ')}" for key in keys))
    for name in (*DATA, "NHANES"):
        before, after = runs.peer("Untouched", name).mean(), runs.ours(name, {})["boosted"]
        _row(name, f"{after['kept']:.1%}", *(f"{after[k] - before[k]:+.3f}" for k in keys))


def goals(runs):
    _head("Data", "Goal", "Before", "After", "Change in accuracy", "Rows kept", "Says met")
    for name, goal, key in OTHER_GOALS:
        before = runs.peer("Untouched", name).mean()
        after = runs.ours(name, goal | {"proxy_threshold": None})["boosted"]
        _row(
            name,
            "`{}={}`".format(*next(iter(goal.items()))),
            *(f"{each[key]:.3f}" for each in (before, after)),
            f"{after['accuracy'] - before['accuracy']:+.3f}",
            *(f"{after[each]:.0%}" for each in ("kept", "met")),
        )


def intervals(runs):
    _head("Figure", "Intervals that hold the truth")
    held = pd.DataFrame([runs.cached(simulations.held)(seed) for seed in range(simulations.RUNS)])
    for key, share in held.mean().items():
        _row(key, f"{share:.0%}")
    spared = [runs.cached(simulations.keeps_every_row)(seed) for seed in range(simulations.RUNS)]
    print(f"\nWith shuffled groups, {sum(spared)} of {len(spared)} runs change nothing.")


def hiding(runs):
    _head("Data", "Limit", "AUC", "Accuracy", "Greedy, within that AUC", "Greedy, interpolated")
    for name, limits in adversary.LIMITS.items():
        # Choosing the order takes minutes, so the first split's serves for all.
        order = runs.cached(adversary.greedy_order)(name, SEEDS[0])
        curves = [runs.cached(adversary.greedy_curve)(name, seed, order) for seed in SEEDS]
        for limit in limits:
            ours = [runs.cached(adversary.ours)(name, seed, limit) for seed in SEEDS]
            theirs = map(adversary.greedy_accuracy, curves, (auc for auc, _ in ours))
            figures = *np.mean(ours, axis=0), *np.mean(list(theirs), axis=0)
            _row(name, str(limit), *(f"{each:.3f}" for each in figures))


def plot(runs, file):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fairsql", "font.size": 9}
    figure, panels = plt.subplots(1, len(DATA), figsize=(10, 3.3), layout="constrained")
    found = {m: each for m, each in _compared(runs).items() if m in (*PEERS, "fairsql, boosted")}
    for panel, name in zip(panels, DATA, strict=True):
        panel.axvline(GOAL["max_selection_gap"], color="0.8", zorder=0)
        for (method, by_data), marker in zip(found.items(), "osv^D*", strict=True):
            point = by_data[name]["selection_gap"], by_data[name]["accuracy"]
            panel.scatter(*point, marker=marker, s=150 if marker == "*" else 40, label=method)
        panel.set(title=name, xlabel="Selection gap", xlim=(0, None))
        panel.margins(y=0.15)
    panels[0].set_ylabel("Accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(file, metadata={"Date": None})


PARTS = {each.__name__: each for each in (peers, matched, defaults, goals, intervals, hiding)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), help="by default, all")
    parser.add_argument("--cache", help="a folder for finished runs; empty it after a change")
    parser.add_argument("--plot", help="write the comparison's plot to this file")
    arguments = parser.parse_args()
    runs = Runs(arguments.cache)
    with threadpool_limits(1):
        for part in arguments.parts or PARTS:
            PARTS[part](runs)
        if arguments.plot:
            plot(runs, arguments.plot)


if __name__ == "__main__":
    main()
