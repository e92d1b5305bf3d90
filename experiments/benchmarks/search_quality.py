"""Mean regret of wfhps and its peers on real tuning tasks. WFHPS_DATA names the folder of yahpo/.

Finished runs are kept, so it can be stopped and started again. To compare with an earlier release,
let WFHPS_RELEASE name its program.
"""

import argparse
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import mannwhitneyu
from search_real_tasks import BBOB, FRONTS, HPOLIB, LCBENCH, XGBOOST
from search_regret import cached, is_cached, regret, typical_seconds
from search_runs import PROGRAM, Budget, Result, run_peer, run_release, run_wfhps
from search_tasks import ZDT1, Task

OURS: dict[str, dict[str, Any]] = {
    "random": {"surrogate": "random"},
    "forest": {"surrogate": "forest"},
    "wfhps": {},
    "asha": {"pruner": "asha"},
    "auto": {"pruner": "auto"},
    "auto, pausing": {"pruner": "auto", "resumes": True},
    "auto, cost": {"pruner": "auto", "cost": "seconds"},
    "auto, pausing, cost": {"pruner": "auto", "resumes": True, "cost": "seconds"},
}
SEEDS = dict.fromkeys([*OURS, "release"], 20) | {"Optuna TPE": 10, "Optuna Hyperband": 10}
SLOW_SEEDS = 3
WORKERS, TRAININGS = 63, 3  # the parallel search lasts so many typical trainings
RELEASE = os.environ.get("WFHPS_RELEASE", "")


@dataclass(frozen=True)
class Suite:
    tasks: list[Task]
    methods: list[str]
    epochs: int = 0
    workers: int = 1

    def budget(self, task: Task) -> Budget:
        if self.workers > 1:
            return Budget(seconds=TRAININGS * typical_seconds(task), workers=self.workers)
        return Budget(epochs=self.epochs) if self.epochs else Budget(trials=task.trials)


BY_TRIALS = ["random", "Optuna TPE", "DeepHyper", "SMAC", "Optuna GP", "forest", "wfhps"]
BY_TRIALS += ["release"] if RELEASE else []
BY_EPOCHS = ["random", "Optuna TPE", "Optuna Hyperband", "SMAC multi-fidelity", "Optuna GP"]
BY_EPOCHS += ["DeepHyper", "BOHB", "MOBSTER", "DyHPO", "wfhps", "asha", "auto", "auto, pausing"]
BY_TIME = ["Optuna TPE", "Optuna Hyperband", "SMAC multi-fidelity", "Optuna GP", "BOHB"]
BY_TIME += ["wfhps", "auto", "auto, cost", "auto, pausing, cost"]
SUITES = {
    "1040 epochs": Suite(LCBENCH, BY_EPOCHS, epochs=1040),
    "260 epochs": Suite(LCBENCH, BY_EPOCHS, epochs=260),
    "4160 epochs": Suite(LCBENCH, BY_EPOCHS, epochs=4160),
    "63 workers": Suite(LCBENCH, BY_TIME, workers=WORKERS),
    "real": Suite(LCBENCH + XGBOOST, BY_TRIALS),
    "noisy": Suite(HPOLIB, BY_TRIALS),
    "two objectives": Suite(FRONTS, BY_TRIALS),
    "bbob": Suite(BBOB, BY_TRIALS),
    "zdt1": Suite(ZDT1, BY_TRIALS),
}

Runs = dict[str, dict[str, list[list[Result]]]]  # by method, task and seed


def kept_under(method: str) -> str:
    """Runs of wfhps are kept by build."""
    program = PROGRAM if method in OURS else RELEASE if method == "release" else None
    return hashlib.sha256(Path(program).read_bytes()).hexdigest()[:12] if program else "peers"


def search(method: str, task: Task, budget: Budget, seed: int) -> list[Result]:
    if method in OURS:
        return run_wfhps(task, budget, seed, OURS[method])
    if method == "release":
        return run_release(task, budget, seed, RELEASE)
    from search_peers import make_peer  # which takes seconds

    return run_peer(task, budget, seed, make_peer(method, task, seed, budget.workers))


def collect(name: str, allowed: list[str] | None, most_seeds: int) -> Runs:
    """Runs what is missing of the allowed methods. A seed counts once every task has it."""
    suite, runs = SUITES[name], Runs()
    for method in suite.methods:
        folder = f"{kept_under(method)}/{name}/{method}"
        for seed in range(1, 1 + SEEDS.get(method, SLOW_SEEDS)):
            keys = [f"{folder}/{task.name} {seed}" for task in suite.tasks]
            may_run = (allowed is None or method in allowed) and seed <= most_seeds
            if not may_run and not all(map(is_cached, keys)):
                break
            for task, key in zip(suite.tasks, keys, strict=True):
                rows = cached(key, search, method, task, suite.budget(task), seed)
                by_task = runs.setdefault(method, {})
                by_task.setdefault(task.name, []).append([Result(*row) for row in rows])
    return runs


def regrets(suite: Suite, runs: Runs, method: str, share: float = 1) -> np.ndarray:
    """By task and seed, once this share of the budget is spent."""

    def spent(budget: Budget, result: Result) -> float:
        if budget.workers > 1:
            return result.seconds / budget.seconds
        return result.epochs / budget.epochs if budget.epochs else result.seconds / budget.trials

    def row(task: Task) -> Iterator[float]:
        budget = suite.budget(task)
        for run in runs[method][task.name]:
            yield regret(task, [result for result in run if spent(budget, result) <= share])

    return np.array([list(row(task)) for task in suite.tasks])


def print_table(name: str, runs: Runs) -> None:
    suite = SUITES[name]
    finals = {method: regrets(suite, runs, method) for method in runs}
    rows = [[name, *runs], ["---"] * (len(runs) + 1)]
    for i, task in enumerate(suite.tasks):
        rows.append([task.name, *(f"{final[i].mean():.3f}" for final in finals.values())])
    rows.append(["mean", *(f"{final.mean():.4f}" for final in finals.values())])
    rows.append(["seeds", *(str(final.shape[1]) for final in finals.values())])
    print(*("| " + " | ".join(row) + " |" for row in rows), sep="\n")
    for method in [method for method in finals if method.startswith("auto") and "wfhps" in finals]:
        chances = mannwhitneyu(finals[method], finals["wfhps"], alternative="greater", axis=1)
        print(f"{method}: worse than no pruner (p < 0.05) on {sum(chances.pvalue < 0.05)} tasks")
    peers = {method: final.mean() for method, final in finals.items() if method not in OURS}
    for method in [method for method in runs if method in OURS and suite.workers > 1]:
        means = {s: regrets(suite, runs, method, s / 100).mean() for s in range(1, 101)}
        for peer, goal in peers.items():
            share = next((f"after {s}% of the time" for s in means if means[s] <= goal), "never")
            print(f"{method} reaches the final regret of {peer}: {share}")
    print()


def plot(all_runs: dict[str, Runs], path: Path) -> None:
    labels = {"1040 epochs": "epochs", "63 workers": "time", "real": "trials"}
    figure, panels = plt.subplots(1, len(labels), figsize=(13, 4.5), layout="constrained")
    shares = np.linspace(0.05, 1, 39)
    methods = list(dict.fromkeys(method for name in labels for method in SUITES[name].methods))
    for (name, label), panel in zip(labels.items(), panels, strict=True):
        for method in all_runs[name]:
            means = [regrets(SUITES[name], all_runs[name], method, s).mean() for s in shares]
            index = methods.index(method)
            colour = plt.get_cmap("tab20")(2 * index % 20 + index // 10)
            panel.plot(shares, means, "-" if method in OURS else "--", color=colour, label=method)
        title = "100 full trainings" if name == "real" else f"LCBench, {name}"
        panel.set(title=title, xlabel=f"share of the {label}", yscale="log")
    lines = {line.get_label(): line for panel in panels for line in panel.get_lines()}
    figure.legend(handles=list(lines.values()), loc="outside right upper", fontsize=8)
    figure.supylabel("mean regret")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--run", nargs="*", help="the methods to run; others show if they are kept")
    parser.add_argument("--seeds", type=int, default=20, help="the most seeds to run")
    parser.add_argument("--plot", type=Path, help="where to save the regret curves")
    arguments = parser.parse_args()
    all_runs = {}
    for name in arguments.suites:
        all_runs[name] = collect(name, arguments.run, arguments.seeds)
        print_table(name, all_runs[name])
    if arguments.plot:
        plot(all_runs, arguments.plot)


if __name__ == "__main__":
    main()
