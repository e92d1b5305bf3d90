"""What the Python package costs: a trial's overhead, and the sampler's proposals beside Optuna's.

Usage: peers.sh python_cost.py
"""

import os
import tempfile
import time
from typing import Any

import optuna
from search_tasks import HARTMANN6 as TASK
from searches import use_python_package

use_python_package()
import wfhps  # noqa: E402
from wfhps.optuna import Sampler  # noqa: E402

FINISHED, PROPOSALS = 500, 10


def six_floats(trial: Any) -> float:
    return sum(trial.suggest_float(f"x{i}", 0, 1) for i in range(6))


def search_seconds(trials: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        store = os.path.join(folder, "s.db")
        wfhps.search(
            six_floats, trials=trials, workers=1, surrogate="random", store=store, quiet=True
        )
        return time.perf_counter() - started


def hartmann(trial: Any) -> float:
    return TASK.function({name: trial.suggest_float(name, 0, 1) for name in TASK.space})[0]


def proposal_seconds(sampler: Any) -> tuple[float, float]:
    """The first proposal, which fits the model from nothing, and the mean of the next ones."""
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(1))
    study.optimize(hartmann, n_trials=FINISHED)
    study.sampler = sampler
    times = [time.perf_counter()]
    for count in (1, PROPOSALS):
        study.optimize(hartmann, n_trials=count)
        times.append(time.perf_counter())
    return times[1] - times[0], (times[2] - times[1]) / PROPOSALS


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    few, many = search_seconds(10), search_seconds(3010)
    print(f"a trial with random proposals: {(many - few) / 3:.2f} ms; 10 trials: {few:.2f} s")
    for name, sampler in (("wfhps", Sampler(seed=1)), ("GP", optuna.samplers.GPSampler(seed=1))):
        first, later = proposal_seconds(sampler)
        print(f"{name} after {FINISHED} trials: first {first * 1e3:.0f} ms, then {later * 1e3:.1f}")


if __name__ == "__main__":
    main()
