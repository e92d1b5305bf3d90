"""What pruning saves on the Genome A search. Usage: pruning.py [SEED...]; 1, 2 and 3 by default.

WFHPS_DATA names the folder that holds flowgad/.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from searches import ROOT, WFHPS, ask, measure, search_command

EXPERIMENT = ROOT / "experiments" / "genome-a.json"
DATA = Path(os.environ["WFHPS_DATA"]) / "flowgad"
SEARCHES = [("none", ""), ("asha", ""), ("median", ""), ("auto", ""), ("auto", "seconds")]
WIDEST_SHARE = "select total(seconds * (hidden_size = 128)) / total(seconds) from results"


def training_noise(store: Path, seed: str) -> float:
    """The spread of ROC-AUC when the best configuration is trained again on other seeds."""
    trial = ask(store, "select trial from best where objective = 'roc_auc'")
    options = [f"--from={store}", f"--trial={trial}", "--repeats=3", "--threads=1", "--format=json"]
    settings = [f"--set=data.root={DATA}", f"--set=seed={seed}"]
    command = [WFHPS, "train", str(EXPERIMENT), *options, *settings]
    rows = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    return float(next(row["std"] for row in rows if row["metric"] == "roc_auc"))


def compare_pruners(seed: str, folder: Path) -> None:
    unpruned_seconds = 0.0
    for number, (pruner, cost) in enumerate(SEARCHES):
        store = folder / f"{seed}-{number}.db"
        settings = {"search_pruner": pruner, "search_cost": cost or "null", "search_threads": 1}
        command = search_command(EXPERIMENT, store, data_root=DATA, seed=seed, **settings)
        seconds = measure([*command, "--workers=1"]).cpu_seconds
        unpruned_seconds = unpruned_seconds or seconds
        pruned = ask(store, "select count(*) from results where state = 'pruned'")
        best = ask(store, "select max(roc_auc) from pareto")
        widest = ask(store, WIDEST_SHARE)
        noise = f" ± {training_noise(store, seed):.5f}" if pruner == "none" else ""
        print(
            f"{seed:<6}{pruner:<8}{cost:<9}{pruned:<8}{seconds:<13.0f}"
            f"{seconds / unpruned_seconds:<7.0%}{widest:<8.0%}{best:.5f}{noise}",
            flush=True,
        )


def main() -> None:
    print("seed  pruner  cost     pruned  CPU seconds  share  widest  best ROC-AUC")
    with tempfile.TemporaryDirectory() as folder:
        for seed in sys.argv[1:] or ["1", "2", "3"]:
            compare_pruners(seed, Path(folder))


if __name__ == "__main__":
    main()
