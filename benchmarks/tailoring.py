"""What each tailoring policy pays over a lower bound, and how fast `tailor` draws.

python -m benchmarks.tailoring [--quick] [--part cost|speed] [--seed N] [--repeats N]
"""

import argparse
import time

import numpy as np
import pyarrow as pa

import fairsql
from tests.support.tailoring_costs import (
    COST_MODELS,
    REPEATS,
    SHAPES,
    bound,
    geometric_mean,
    grid,
    simulated_cost,
)

POLICIES = {True: ("random", "coupon", "ratio", "lp"), False: ("ucb", "epsilon", "lp")}


def cost_table(cases, seed, more):
    print(f"Cost over the bound on {len(cases)} instances: geometric mean (worst instance)\n")
    print(f"| Sources | Known | Policy | All | {' | '.join(COST_MODELS)} | Excess over lp's |")
    print("|---" * (5 + len(COST_MODELS)) + "|")
    models = np.array([case.cost_model for case in cases])
    for finite in (False, True):
        bounds = np.array([bound(case, finite) for case in cases])
        for known, policies in POLICIES.items():
            ratios = {}
            for policy in policies:
                repeats = REPEATS.get(policy, 1) * more
                runs = [
                    simulated_cost(case, policy, finite=finite, known=known, seed=[seed, n, run])
                    for n, case in enumerate(cases)
                    for run in range(repeats)
                ]
                ratios[policy] = np.reshape(runs, (-1, repeats)).mean(axis=1) / bounds
            for policy, own in ratios.items():
                parts = [own, *(own[models == model] for model in COST_MODELS)]
                figures = [f"{geometric_mean(part):.3f} ({part.max():.2f})" for part in parts]
                excess = (geometric_mean(own) - 1) / (geometric_mean(ratios["lp"]) - 1)
                setting = "finite" if finite else "endless", "yes" if known else "no", f"`{policy}`"
                print(f"| {' | '.join([*setting, *figures])} | {excess:.1f}x |", flush=True)


def row_at_a_time(frames, counts, costs, most):
    """The ratio rule in the slides' loop, which gives the draws a second of a plain program."""
    labels = [frame["group"].to_numpy(zero_copy_only=False) for frame in frames.values()]
    numbers = {group: n for n, group in enumerate(counts)}
    fresh = np.array([[(own == group).sum() for group in counts] for own in labels], float)
    remaining, prices = np.array(list(counts.values())), np.array(list(costs.values()))
    left, taken = fresh.sum(axis=1), [0] * len(labels)
    started = time.perf_counter()
    for _ in range(most):
        worth = fresh / (prices * np.maximum(left, 1))[:, None]
        source = worth[:, (remaining / worth.max(axis=0)).argmax()].argmax()
        group = numbers[labels[source][taken[source]]]
        taken[source] += 1
        left[source] -= 1
        fresh[source, group] -= 1
        remaining[group] -= remaining[group] > 0
    return most / (time.perf_counter() - started)


def speed_table(count):
    random = np.random.default_rng(0)
    groups = pa.array([f"group {n}" for n in range(20)])
    frames = {
        f"source {n}": pa.table(
            {
                "id": np.arange(count) + n * count,
                "group": groups.take(random.choice(20, count, p=random.dirichlet([2] * 20))),
                "score": random.random(count),
            }
        )
        for n in range(100)
    }
    counts = dict.fromkeys(groups.to_pylist(), count)
    costs = dict(zip(frames, random.uniform(0.5, 2, 100), strict=True))
    plain = row_at_a_time(frames, counts, costs, count // 2)
    fairsql.tailor(frames["source 0"], by="group", counts={"group 0": 1}).to_arrow()  # The imports.
    print(f"\n100 frames of {count:,} rows, 20 groups of {count:,}, from frames to `to_arrow()`\n")
    print("| Known | Draws | Draws a second | Draws a CPU-second | Against one row at a time |")
    print("|---|---|---|---|---|")
    for known in (True, False):
        wall, cpu = time.perf_counter(), time.process_time()
        result = fairsql.tailor(frames, by="group", counts=counts, costs=costs, known=known)
        assert len(result.to_arrow()) == 20 * count
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        draws = sum(result.draws.values())
        figures = (
            f"{draws:,} | {draws / wall:,.0f} | {draws / cpu:,.0f} | {draws / wall / plain:.0f}x"
        )
        print(f"| {'yes' if known else 'no'} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--part", choices=["cost", "speed"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    if options.part != "speed":
        cases = grid(options.seed, SHAPES[:2] if options.quick else SHAPES)
        cost_table(cases, options.seed, options.repeats)
    if options.part != "cost":
        speed_table(2_000 if options.quick else 50_000)


if __name__ == "__main__":
    main()
