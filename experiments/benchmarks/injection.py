"""Trains on faults injected into Genome B's normal runs, and tests on its real faults.

Usage: WFHPS_DATA=DIR experiments/benchmarks/peers.sh experiments/benchmarks/injection.py
"""

import io
import os
import random
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from sklearn import metrics

PROGRAM = Path(__file__).resolve().parents[2] / "build/wfhps"
ROOT = Path(os.environ["WFHPS_DATA"]).resolve() / "flowgad"
DAG = ROOT / "adjacency_list_dags/1000genome_new_2022.json"
TRAINING_RUNS = 35
# The second is for a user who knows which kinds of fault to expect.
INJECTIONS = {
    "defaults": [],
    "matching faults": ["--scope=workers", "--faults=cpu_2,hdd_5,cpu_3,hdd_10"],
}


def wfhps(*arguments: object) -> str:
    command = [str(argument) for argument in (PROGRAM, *arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read_truth(runs: list[Path]) -> pd.DataFrame:
    frames = [
        pd.read_csv(run, usecols=[0, 1], header=0, names=["job", "label"]).assign(run=str(run))
        for run in runs
    ]
    jobs = pd.concat(frames)
    return jobs.assign(faulty=jobs["label"].notna())


def assess(folder: Path, level: str, seed: int, runs: list[Path]) -> dict[str, float]:
    model = folder / f"{level}.safetensors"
    settings = [f"--set=model.level={level}", f"--set=seed={seed}"]
    wfhps("train", folder / "experiment.json", *settings, "-o", model)
    verdicts = pd.read_csv(io.StringIO(wfhps("detect", model, *runs, "--format=csv")))
    keys = ["run", "job"] if level == "node" else ["run"]
    cases = verdicts.merge(read_truth(runs).groupby(keys)["faulty"].any().reset_index(), on=keys)
    faulty, flagged = cases["faulty"], cases["verdict"] == "anomalous"
    return {
        "majority class": max(faulty.mean(), 1 - faulty.mean()),
        "accuracy": metrics.accuracy_score(faulty, flagged),
        "balanced accuracy": metrics.balanced_accuracy_score(faulty, flagged),
        "ROC-AUC": metrics.roc_auc_score(faulty, cases["probability"]),
        "recall": flagged[faulty].mean(),
        "false alarms": flagged[~faulty].mean(),
    }


def main() -> None:
    runs = sorted(ROOT.glob("data_new/*/1000-genome-*.csv"))
    normal = [run for run in runs if run.parent.name == "normal"]
    results = []
    for seed in (1, 2, 3):
        training = random.Random(seed).sample(normal, TRAINING_RUNS)
        tests = [run for run in runs if run not in training]
        for name, options in INJECTIONS.items():
            with tempfile.TemporaryDirectory() as folder:
                wfhps("simulate", "--dag", DAG, *training, *options, f"--seed={seed}", "-o", folder)
                results += [
                    {"level": level, "injected": name, **assess(Path(folder), level, seed, tests)}
                    for level in ("node", "graph")
                ]
    print(pd.DataFrame(results).groupby(["level", "injected"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
