"""The Gaussian process against the forest on large, categorical and conditional spaces.

Usage: search_auto.py [SEEDS]
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from search_runs import Budget, run_wfhps
from search_tasks import LARGE_TASKS, box
from searches import measure, search_command

SURROGATES = ["random", "forest", "gp"]
HISTORY, TIMED = 400, 100


def print_regrets(seeds: range) -> None:
    print("| space |", " | ".join(SURROGATES), "|\n" + "| --- " * 4 + "|")
    for task in LARGE_TASKS.values():
        cells = []
        for surrogate in SURROGATES:
            runs = [
                run_wfhps(task, Budget(task.trials), seed, {"surrogate": surrogate})
                for seed in seeds
            ]
            bests = [min(result.truth[0] for result in run) for run in runs]
            cells.append(f"{statistics.median(bests):.2g}")
        print("|", " | ".join([task.name, *cells]), "|", flush=True)


def trial_milliseconds(parameters: int, surrogate: str) -> float:
    """Once the model's working set is full, on a function that costs nothing."""
    experiment = {
        "model": {"type": "function", "name": "levy"},
        "space": box(parameters, -5, 15),
        "objectives": {"value": "minimize"},
        "search": {"surrogate": surrogate},
    }
    with tempfile.TemporaryDirectory() as folder:
        path, store = Path(folder, "levy.json"), Path(folder, "levy.db")
        path.write_text(json.dumps(experiment))
        for trials in (HISTORY, HISTORY + TIMED):
            cost = measure([*search_command(path, store, search_trials=trials), "--workers=1"])
    return 1000 * cost.cpu_seconds / TIMED


def print_costs() -> None:
    print("\n| parameters | forest, ms | gp, ms |\n| --- | --- | --- |")
    for parameters in (16, 64, 128, 256):
        costs = [f"{trial_milliseconds(parameters, surrogate):.0f}" for surrogate in SURROGATES[1:]]
        print(f"| {parameters} |", " | ".join(costs), "|", flush=True)


if __name__ == "__main__":
    print_regrets(range(1, 1 + (int(sys.argv[1]) if len(sys.argv) > 1 else 3)))
    print_costs()
