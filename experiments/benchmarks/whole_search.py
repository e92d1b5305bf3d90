"""The same 40-trial search on two cores: DeepHyper with PyTorch Geometric, and wfhps.

Both tune the paper's model on Genome A over the paper's space, and start with the data parsed.
Samplers that prefer different widths do different work, so wfhps also replays DeepHyper's trials.

Usage: WFHPS_DATA=DIR experiments/benchmarks/peers.sh experiments/benchmarks/whole_search.py
An argument sets the epochs of each trial (default 20).
"""

import contextlib
import json
import os
import pickle
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
from epoch_cases import Case, make_problem
from searches import ROOT, WFHPS, overrides, search_command

EXPERIMENT = ROOT / "experiments/paper/search-accuracy.json"
PARAMETERS = list(json.loads(EXPERIMENT.read_text())["space"])
TRIALS = 40
CORES = 2


def memory_in_use(root: psutil.Process) -> int:
    """Of the process and its descendants, with shared pages counted once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_full_info().pss
    return total


def watch(command: list[str]) -> dict[str, float]:
    started, peak = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        try:
            status = process.wait(timeout=0.25)
        except psutil.TimeoutExpired:
            peak = max(peak, memory_in_use(process))
            continue
        if status != 0:
            raise subprocess.CalledProcessError(status, command)
        return {"seconds": time.monotonic() - started, "peak MB": peak / 2**20}


def describe(trials: pd.DataFrame) -> dict[str, float]:
    return {"trials": len(trials), "mean width": trials["hidden_size"].mean()}


def run_deephyper(folder: Path, epochs: int) -> tuple[dict[str, float], pd.DataFrame]:
    (folder / "problem.pickle").write_bytes(pickle.dumps(make_problem(Case("Genome A", 0))))
    script = Path(__file__).with_name("whole_search_deephyper.py")
    cost = watch([sys.executable, *map(str, (script, folder, epochs, TRIALS, CORES))])
    results = pd.read_csv(folder / "results.csv").sort_values("job_id")
    trials = results.rename(columns=lambda name: name.removeprefix("p:"))[PARAMETERS]
    return cost | describe(trials), trials


def run_wfhps(store: Path, **settings: object) -> dict[str, float]:
    cost = watch([*search_command(EXPERIMENT, store, **settings), f"--workers={CORES}"])
    with contextlib.closing(sqlite3.connect(store)) as connection:
        complete = pd.read_sql("select * from results where state = 'complete'", connection)
    return cost | describe(complete)


def main() -> None:
    epochs = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    settings: dict[str, object] = {
        "data_root": Path(os.environ["WFHPS_DATA"]) / "flowgad",
        "model_split": "run",
        "model_class_weights": "none",
        "model_epochs": epochs,
        "search_trials": TRIALS,
    }
    fill_cache = [WFHPS, "check", str(EXPERIMENT), *(f"--set={o}" for o in overrides(**settings))]
    subprocess.run(fill_cache, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer, trials = run_deephyper(folder, epochs)
        replay = {"search_initial": json.dumps(trials.to_dict("records"))}
        replay["search_trials"] = str(len(trials))
        rows = {
            "DeepHyper with PyG": peer,
            "wfhps, its own trials": run_wfhps(folder / "own.db", **settings),
            "wfhps, DeepHyper's trials": run_wfhps(folder / "same.db", **(settings | replay)),
        }
    table = pd.DataFrame(rows).T
    table["times as fast"] = peer["seconds"] / table["seconds"]
    table["times as small"] = peer["peak MB"] / table["peak MB"]
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
