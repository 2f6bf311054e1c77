"""How near the default search gets to the best of all plans, and how soon.

    python -m benchmarks.search [--quick]

A scenario is a sample of a real table, cut into partitions, with spoilt copies of two attributes
as other sources. The paper's search, which adds one intervention at a time, has the same objective,
interventions and Tabu loop, and 100 plans.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fairsql.methods.default.default_search import search
from fairsql.methods.default.evaluator import Evaluation, Evaluator, Interventions, split
from fairsql.methods.default.guards import Guards
from fairsql.methods.default.pricing import Repairs
from fairsql.methods.tabu import Limits, TabuSearch
from fairsql.options.goals import Budget, Goals
from fairsql.plan.interventions import Empty, ExcludeMatch
from tests.support.data import adult, data_folder
from tests.support.plans import mapped, optimum
from tests.support.scenarios import partition

ROWS = 3_000
PAPERS_PLANS = 100


def _read(path: str, columns: list[str]) -> pa.Table:
    options = csv.ConvertOptions(include_columns=columns, strings_can_be_null=True)
    return csv.read_csv(data_folder() / path, convert_options=options)


def _nhanes() -> pa.Table:
    people = _read("nhanes/DEMO_I.csv", ["SEQN", "RIAGENDR", "RIDAGEYR", "RIDEXPRG", "DMDMARTL"])
    bodies = _read("nhanes/BMX_I.csv", ["SEQN", "BMXHT", "BMXWT", "BMXARML"])
    adults = people.join(bodies, "SEQN").filter(pc.field("RIDAGEYR") >= 20)
    return adults.sort_by("SEQN").drop_columns("SEQN")


# Each table with its sensitive attribute, and the two proxies that get other sources.
TABLES: dict[str, tuple[Callable[[], pa.Table], str, tuple[str, str]]] = {
    "Adult": (
        lambda: adult().select(["sex", "relationship", "occupation", "age", "race", "education"]),
        "sex",
        ("relationship", "occupation"),
    ),
    "NHANES": (_nhanes, "RIAGENDR", ("BMXHT", "BMXARML")),
    "OULAD": (
        lambda: _read(
            "oulad/studentInfo.csv", ["gender", "code_module", "region", "imd_band", "age_band"]
        ),
        "gender",
        ("code_module", "region"),
    ),
}


def scenario(table: pa.Table, proxies: tuple[str, str], seed: int) -> dict[str, pa.Table]:
    random = np.random.default_rng(seed)
    sample = table.take(random.choice(table.num_rows, ROWS, replace=False))
    parts = partition(sample, int(random.integers(2, 6)), seed)
    for name in proxies:
        holders = [part for part in parts.values() if name in part.column_names]
        for index in random.integers(len(holders), size=random.integers(1, 3)):
            part = holders[index]
            # A copy that is wrong for a random share of its rows.
            order = np.arange(part.num_rows)
            wrong = np.flatnonzero(random.random(part.num_rows) < random.uniform(0.1, 0.7))
            order[wrong] = random.permutation(wrong)
            copy = pa.table({"row_id": part["row_id"], name: part[name].take(order)})
            parts[f"copy{len(parts)}"] = copy
    return parts


class OneMoreIntervention:
    """The paper's neighbourhood: any one intervention that bears on a goal which is still unmet."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._repairs = Repairs(
            evaluator, Guards(evaluator.aligned.plan, evaluator.objective.goals)
        )

    def neighbours(self, plan: Interventions, outcome: Evaluation) -> Iterator[Interventions]:
        evaluator = self._evaluator
        shared, own = split(plan)
        if outcome.score.representation_excess and evaluator.balance.cap:
            yield plan | {evaluator.balance.cap}
        for name, strength in {**outcome.measurement.proxies, **outcome.diluted}.items():
            if not evaluator.objective.excess(name, strength):
                continue
            excluded = frozenset(each for each in own[name] if isinstance(each, ExcludeMatch))
            others = plan - own[name]
            selection = evaluator.variant(name, shared | excluded).selection
            for number in evaluator.counter.serving(name, selection):
                yield (
                    others | excluded | {evaluator.aligned.column_sources[name][number].exclusion}
                )
            yield others | self._repairs.finished(name, shared, excluded)
            yield others | {Empty(name)}


def trial(table: pa.Table, sensitive: str, proxies: tuple[str, str], seed: int) -> dict:
    goals = Goals.parse(
        sensitive=sensitive,
        shares="equal" if seed % 2 else None,
        proxy_threshold=(0.15, 0.2, 0.25)[seed % 3],
    )
    sources = scenario(table, proxies, seed)
    joins = [(name, "row_id", "index", "row_id", "same") for name in sources]
    sources["index"] = pa.table({"row_id": np.arange(1, ROWS + 1)})
    planned = mapped(sources, table.column_names, goals, joins=joins)
    engine = planned.catalog.engine
    found = search(Evaluator.of(engine, planned.baseline, goals, seed), Budget(seed=seed))
    evaluator = Evaluator.of(engine, planned.baseline, goals, seed)
    best, plans = optimum(evaluator)
    tabu = TabuSearch(OneMoreIntervention(evaluator), evaluator, Limits(PAPERS_PLANS), seed)
    papers = tabu.tabu[tabu.run()].rank[:2]
    engine.close()

    def plans_to_reach(evaluated) -> float:
        reached = (n for n, each in enumerate(evaluated, 1) if each.rank[:2] <= papers)
        return next(reached, float("inf"))

    return {
        "plans": plans,
        "optimal": found.best.rank[:2] <= best.rank[:2],
        "papers_optimal": papers <= best.rank[:2],
        "ours": plans_to_reach(found.evaluated),
        "papers": plans_to_reach(tabu.tabu.values()),
        "priced": found.repairs_priced,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds = range(2 if parser.parse_args().quick else 34)
    print(
        "| Table | Scenarios | Plans in all | Default is optimal | Paper's is optimal "
        "| Plans to the paper's cost: default | Paper's | Repairs priced |"
    )
    print("|---|---:|---:|---:|---:|---:|---:|---:|")
    for name, (read, sensitive, proxies) in TABLES.items():
        table = read()
        trials = [trial(table, sensitive, proxies, seed) for seed in seeds]
        median = {key: statistics.median(each[key] for each in trials) for key in trials[0]}
        total = {key: sum(each[key] for each in trials) for key in trials[0]}
        print(
            f"| {name} | {len(trials)} | {median['plans']:g} | {total['optimal']} "
            f"| {total['papers_optimal']} | {median['ours']:g} | {median['papers']:g} "
            f"| {median['priced']:g} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
