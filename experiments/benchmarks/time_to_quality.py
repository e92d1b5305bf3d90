"""How soon wfhps reaches the validation ROC-AUC that DeepHyper with PyG has after 40 trials.

Both tune the paper's model on Genome A over the paper's space, with two workers. DeepHyper really
proposes its trials, but wfhps trains them, so that both sides share one split and one trainer. Each
is charged the time that stock PyG is measured to take at its width. The peer's trials are kept,
and PyG is timed in every run.

Usage: WFHPS_DATA=DIR experiments/benchmarks/peers.sh experiments/benchmarks/time_to_quality.py
"""

import argparse
import heapq
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from search_regret import cached
from search_tasks import Config, Task
from searches import ROOT, WFHPS, ask, measure, overrides, search_command

EXPERIMENT = ROOT / "experiments/paper/search-accuracy-roc-auc.json"
SPACE = json.loads(EXPERIMENT.read_text())["space"]
TRIALS, EPOCHS, WORKERS = 40, 20, 2
SETTINGS = {
    "data_root": Path(os.environ["WFHPS_DATA"]) / "flowgad",
    "model_split": "run",
    "model_class_weights": "none",
    "model_epochs": EPOCHS,
    "objectives": json.dumps({"roc_auc": "maximize"}),
}
SEARCHES: dict[str, dict[str, object]] = {
    "auto": {"search_pruner": "auto", "search_cost": "null"},
    "auto, cost": {"search_pruner": "auto", "search_cost": "seconds"},
    "no pruner": {"search_pruner": "none", "search_cost": "null"},
}


def pyg_epoch_seconds() -> dict[str, float]:
    """By width, on one core: the faster of two epochs."""
    import dataclasses

    import numpy as np
    from epoch_cases import Case, make_problem
    from epoch_torch import Stock, random_weights

    problem = make_problem(Case("Genome A", 0))
    problem = dataclasses.replace(problem, order=np.arange(len(problem.labels) * 3 // 5))
    seconds = {}
    for width in SPACE["hidden_size"]["values"]:
        model, times = Stock(problem, random_weights(problem, width)), []
        for _ in range(2):
            started = time.process_time()
            model.epoch()
            times.append(time.process_time() - started)
        seconds[str(width)] = min(times)
    return seconds


def train(config: Config, seed: int) -> float:
    settings = overrides(**SETTINGS, seed=seed, **{f"model_{k}": v for k, v in config.items()})
    command = [WFHPS, "train", str(EXPERIMENT), "--threads=1", "--format=json"]
    output = subprocess.check_output(
        command + [f"--set={setting}" for setting in settings], stderr=subprocess.DEVNULL
    )
    return float(next(r["validation"] for r in json.loads(output) if r["metric"] == "roc_auc"))


def run_deephyper(seed: int, epoch_seconds: dict[str, float]) -> list[dict[str, Any]]:
    """Its trials in the order of their ends. Its own time counts for nothing."""
    from search_peers import DeepHyper

    peer = DeepHyper(Task("Genome A", TRIALS, SPACE, lambda _: []), seed)
    running: list[tuple[float, int, Any]] = []
    trials: list[dict[str, Any]] = []
    now = 0.0
    while len(trials) < TRIALS:
        while len(running) < WORKERS and (number := len(trials) + len(running)) < TRIALS:
            job = peer.ask()
            seconds = EPOCHS * epoch_seconds[str(job.config["hidden_size"])]
            heapq.heappush(running, (now + seconds, number, job))
        now, _, job = heapq.heappop(running)
        trials.append({"roc_auc": train(job.config, seed), **job.config})
        peer.tell(job, [-trials[-1]["roc_auc"]])
    return trials


def total_seconds(trials: list[dict[str, Any]], epoch_seconds: dict[str, float]) -> float:
    return sum(EPOCHS * epoch_seconds[str(trial["hidden_size"])] for trial in trials) / WORKERS


def run_wfhps(name: str, seed: int, target: float, limit: float) -> tuple[float, float]:
    """The seconds until a trial reached the target, with start-up, and the best ROC-AUC."""
    budget = {"search_trials": 10**6, "search_time": limit, "search_prune_after": 1}
    budget_target = {"search_target": json.dumps({"roc_auc": target})}
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "search.db")
        settings = SETTINGS | SEARCHES[name] | budget | budget_target
        command = search_command(EXPERIMENT, store, seed=seed, **settings)
        seconds = measure([*command, f"--workers={WORKERS}"]).seconds
        return seconds, ask(store, "select max(roc_auc) from results where state = 'complete'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--limit", type=float, default=60, help="wfhps's seconds; 0 to skip it")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:WORKERS])
    epoch_seconds = pyg_epoch_seconds()
    for seed in arguments.seeds:
        trials = cached(f"peers/Genome A/DeepHyper {seed}", run_deephyper, seed, epoch_seconds)
        best = max(trial["roc_auc"] for trial in trials)
        total = total_seconds(trials, epoch_seconds)
        print(f"seed {seed}: DeepHyper has {best:.4f} after {total:.0f} s")
        for name in SEARCHES if arguments.limit > 0 else []:
            seconds, reached = run_wfhps(name, seed, best, arguments.limit)
            verdict = f"{total / seconds:.1f}x" if reached >= best else "not reached"
            print(f"  {name} has {reached:.4f} after {seconds:.1f} s: {verdict}", flush=True)


if __name__ == "__main__":
    main()
