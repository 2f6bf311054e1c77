"""Repeat sections VI-A and VI-B of "Fairness in Data Wrangling" with the published method.

python -m benchmarks.paper [--quick] [--figures FOLDER]
"""

import argparse
import itertools
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from fairsql.methods.published.equations import Assessment
from fairsql.methods.published.published_search import Mappings, search
from fairsql.options.goals import Budget, Goals
from fairsql.options.published_settings import Settings
from fairsql.options.resources import Resources
from fairsql.sources.loading import load
from tests.support import scenarios
from tests.support.data import ADULT_COLUMNS, adult
from tests.support.plans import plan_for

STRATEGIES = {"SSD": "representation", "PA": "proxy", "SSD & PA": "both"}
GOALS = Goals.parse(sensitive="sex", shares={"Female": 0.5})


@dataclass(frozen=True)
class Design:
    rows: int | None
    sources: tuple[int, ...]
    budgets: tuple[int, ...]
    runs: int


FULL = Design(None, (5, 10, 15, 20, 25), (20, 40, 60, 80, 100), 5)
QUICK = Design(2_000, (5, 10), (5, 10), 2)


def scenario(table, sources):
    """The first seeded partition that makes exactly so many tables, its Spouse copies included."""
    for seed, pieces in itertools.product(range(100), range(sources - 1, sources // 2, -1)):
        parts = scenarios.partition(table, pieces, seed, copies=scenarios.SPOUSE)
        if len(parts) == sources:
            return parts
    raise ValueError(f"No partition has {sources} tables.")


def searches(design):
    """For each number of sources and strategy, each run's plans in the order of evaluation."""
    table = adult(("adult.data",)).slice(0, design.rows)
    found = {}
    for sources in design.sources:
        with tempfile.TemporaryDirectory() as folder:
            # In a folder the original is preferred to its Spouse copy, which has fewer values.
            files = scenarios.write(scenario(table, sources), Path(folder), "parquet")
            catalog = load(files, Resources(threads=1))
        mappings = Mappings(*plan_for(catalog, ADULT_COLUMNS, ["sex"]))
        for name, strategy in STRATEGIES.items():
            settings = Settings.parse(GOALS, strategy=strategy)
            budgets = (Budget(design.budgets[-1], seed) for seed in range(design.runs))
            runs = (search(mappings, GOALS, settings, budget) for budget in budgets)
            found[sources, name] = [[t.assessment for t in run.evaluated] for run in runs]
        catalog.engine.close()
    return found


def best_within(runs, plans):
    """A smaller budget evaluates a prefix of the same plans, so one search serves every budget."""
    return [min(run[:plans], key=lambda each: each.cost) for run in runs]


def bias(assessment: Assessment, name):
    """As the paper plots it: one strategy's bias alone, or the weighted sum of the two."""
    return assessment.bias.get(STRATEGIES[name], assessment.weighted_bias)


def null_ratio(assessment: Assessment, name):
    return assessment.totals.null_ratio


def print_table(heading, axis, points, baselines):
    """`points` maps (place on the axis, strategy) to each run's best plan."""
    print(f"\n{heading}\n")
    print(f"| {axis} | Strategy | Bias (range) | Null ratio | Rows | With no sex |")
    print("|---|---|---|---|---|---|")
    rows = {("Baseline", name): [each] for name, each in baselines.items()} | points
    for (place, name), best in rows.items():
        biases = [bias(each, name) for each in best]
        totals = [each.totals for each in best]
        print(
            f"| {place} | {name} | {fmean(biases):.3f} ({min(biases):.3f} to {max(biases):.3f}) "
            f"| {fmean(t.null_ratio for t in totals):.3f} | {fmean(t.rows for t in totals):,.0f} "
            f"| {fmean(1 - sum(t.groups.values()) / t.rows for t in totals):.0%} |"
        )


def plot(path, axis, points, baselines):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    places = sorted({place for place, _ in points})
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = {"(a) Bias": bias, "(b) Null ratio": null_ratio}
    for axes, (title, value) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for number, (name, marker) in enumerate(zip(STRATEGIES, "os^", strict=True)):
            runs = [[value(each, name) for each in points[place, name]] for place in places]
            colour = f"C{number}"
            axes.plot(places, list(map(fmean, runs)), marker=marker, color=colour, label=name)
            low, high = list(map(min, runs)), list(map(max, runs))
            axes.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
            shared = value is null_ratio
            axes.axhline(value(baselines[name], name), color="grey" if shared else colour, ls=":")
        axes.set(title=title, xlabel=axis, xticks=places, ylim=(-0.02 * axes.get_ylim()[1], None))
        axes.spines[["top", "right"]].set_visible(False)
    axes.plot([], [], color="grey", ls=":", label="Baseline")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fairsql"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def report(design, found, figures):
    most_sources, most_plans = design.sources[-1], design.budgets[-1]
    baselines = {name: found[most_sources, name][0][0] for name in STRATEGIES}
    by_sources = {key: best_within(runs, most_plans) for key, runs in found.items()}
    by_plans = {
        (plans, name): best_within(found[most_sources, name], plans)
        for plans, name in itertools.product(design.budgets, STRATEGIES)
    }
    for heading, axis, points in (
        (f"VI-A: {most_plans} plans", "Sources", by_sources),
        (f"VI-B: {most_sources} sources", "Plans", by_plans),
    ):
        print_table(f"{heading}, the mean of {design.runs} runs.", axis, points, baselines)
        figures.mkdir(parents=True, exist_ok=True)
        plot(figures / f"published-{axis.lower()}.svg", axis, points, baselines)
    print(f"\nThe plots are in {figures}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="few rows, sources, plans and runs")
    parser.add_argument("--figures", type=Path, help="where to draw (default: a temporary folder)")
    options = parser.parse_args()
    design = QUICK if options.quick else FULL
    report(design, searches(design), options.figures or Path(tempfile.mkdtemp(prefix="figures-")))


if __name__ == "__main__":
    main()
