"""The Gaussian process against the forest on large, categorical and conditional spaces.

Usage: search_auto.py [SEEDS]
"""

import statistics
import sys

from search_runs import run_wfhps
from search_tasks import LARGE_TASKS

seeds = range(1, 1 + (int(sys.argv[1]) if len(sys.argv) > 1 else 5))
print("| space | random | forest | gp | forest, ms a trial | gp, ms a trial |")
print("| --- " * 6 + "|")
for task in LARGE_TASKS.values():
    regrets, costs = [], []
    for surrogate in ["random", "forest", "gp"]:
        runs = [run_wfhps(task, surrogate, seed) for seed in seeds]
        bests = [min(task.function(config)[0] for config in configs) for configs, _ in runs]
        regrets.append(f"{statistics.median(bests):.2g}")
        costs.append(1000 * statistics.mean(seconds for _, seconds in runs) / task.trials)
    extra = [f"{cost - costs[0]:.0f}" for cost in costs[1:]]
    print("|", " | ".join([task.name, *regrets, *extra]), "|", flush=True)
