"""Trains without labels on each workflow's first normal runs, and judges its other, real runs.

Usage: WFHPS_DATA=DIR python3 experiments/benchmarks/unlabelled.py [OPTION...]
"""

import argparse
import csv
import io
import itertools
import json
import math
import os
import random
import statistics
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from searches import WFHPS

DATA = Path(os.environ["WFHPS_DATA"]).resolve()
FLOWGAD = {"genome_b": ("1000genome_new_2022", "1000-genome"), "montage": ("montage", "montage")}
STAGING = ["stage_in_delay", "stage_in_bytes", "stage_out_delay", "stage_out_bytes"]
DURATIONS = ["wms_delay", "queue_delay", "runtime", "post_script_delay", *STAGING]
DURATIONS += ["kickstart_executables_cpu_time"]
COLUMNS = ["job ROC-AUC", "z-score", "run ROC-AUC", "faulty runs caught", "false alarms"]


@dataclass
class Run:
    path: Path
    jobs: dict[str, dict[str, str]]

    def is_faulty(self, job: str) -> bool:
        return self.jobs[job]["anomaly_type"] not in ("", "None")

    def has_fault(self) -> bool:
        return any(map(self.is_faulty, self.jobs))

    def logs(self, job: str) -> list[float]:
        return [math.log1p(max(float(self.jobs[job].get(c) or 0), 0)) for c in DURATIONS]


def wfhps(*arguments: object) -> str:
    done = subprocess.run([WFHPS, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def load(name: str, folder: Path, dropped: list[str]) -> tuple[Path, list[Run]]:
    """Returns the DAG's file, and the runs, which it copies without the dropped columns."""
    if name in FLOWGAD:
        dag = DATA / f"flowgad/adjacency_list_dags/{FLOWGAD[name][0]}.json"
        paths = list(DATA.glob(f"flowgad/data_new/*/{FLOWGAD[name][1]}-*.csv"))
    else:
        dag = DATA / f"flowbench/{name}.json"
        zipfile.ZipFile(DATA / f"flowbench/{name}.zip").extractall(folder)
        paths = list(folder.rglob("*.csv"))
    runs = []
    for number, path in enumerate(sorted(paths, key=lambda path: path.name)):
        with path.open() as file:
            rows = [{c: row[c] for c in row if c not in dropped} for row in csv.DictReader(file)]
        runs.append(Run(folder / f"{number:04}.csv", {row[""]: row for row in rows}))
        with runs[-1].path.open("w") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return dag, runs


def roc_auc(cases: list[tuple[float, bool]]) -> float:
    normal = 0
    wins = 0.0
    for _, tied in itertools.groupby(sorted(cases), key=lambda case: case[0]):
        labels = [faulty for _, faulty in tied]
        wins += sum(labels) * (normal + labels.count(False) / 2)
        normal += labels.count(False)
    return wins / (normal * (len(cases) - normal))


def z_score_auc(training: list[Run], judged: list[Run]) -> float:
    """Scores each job by the largest z-score among its durations and sizes, in logarithms."""
    cases = []
    for job in training[0].jobs:
        columns = zip(*(run.logs(job) for run in training), strict=True)
        spreads = [(statistics.fmean(c), statistics.pstdev(c) + 0.05) for c in columns]
        for run in judged:
            pairs = zip(run.logs(job), spreads, strict=True)
            score = max((x - mean) / spread for x, (mean, spread) in pairs)
            cases.append((score, run.is_faulty(job)))
    return roc_auc(cases)


def assess(dag: Path, runs: list[Run], seed: int, options: argparse.Namespace) -> list[float]:
    normal = [run for run in runs if not run.has_fault()]
    faulty = [run for run in runs if run.has_fault()]
    training = normal[: options.runs - options.bad] + random.Random(seed).sample(
        faulty, options.bad
    )
    paths = [str(run.path) for run in training]
    judged = {str(run.path): run for run in runs if str(run.path) not in paths}
    experiment, model = runs[0].path.with_name("e.json"), runs[0].path.with_name("model")
    data = {"labels": "none", "workflows": [{"dag": str(dag), "runs": paths}]}
    experiment.write_text(json.dumps({"seed": seed, "model": {"type": "gcn"}, "data": data}))
    wfhps("train", experiment, "--threads=1", "-o", model, *(f"--set={s}" for s in options.set))
    jobs = []
    highest: dict[str, float] = {}
    flagged = set()
    for row in csv.DictReader(io.StringIO(wfhps("detect", model, *judged, "--format=csv"))):
        probability = float(row["probability"])
        jobs.append((probability, judged[row["run"]].is_faulty(row["job"])))
        highest[row["run"]] = max(highest.get(row["run"], 0), probability)
        if row["verdict"] == "anomalous":
            flagged.add(row["run"])
    truth = {path: run.has_fault() for path, run in judged.items()}
    return [
        roc_auc(jobs),
        z_score_auc(training, list(judged.values())),
        roc_auc([(highest[path], truth[path]) for path in judged]),
        statistics.fmean(path in flagged for path in judged if truth[path]),
        statistics.fmean(path in flagged for path in judged if not truth[path]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflows", nargs="*", default=["eht_difmap", "pycbc_inference", *FLOWGAD])
    parser.add_argument("--runs", type=int, default=40, help="to train on")
    parser.add_argument("--bad", type=int, default=0, help="faulty runs among them")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-staging", action="store_true", help="only what Pegasus records")
    parser.add_argument("--set", action="append", default=[], help="as for wfhps train")
    options = parser.parse_args()
    print(f"| workflow | {' | '.join(COLUMNS)} |\n|{' --- |' * (1 + len(COLUMNS))}")
    for name in options.workflows:
        with tempfile.TemporaryDirectory() as folder:
            dag, runs = load(name, Path(folder), STAGING if options.no_staging else [])
            seeds = [assess(dag, runs, seed, options) for seed in range(1, options.seeds + 1)]
        means = (f"{statistics.fmean(column):.3f}" for column in zip(*seeds, strict=True))
        print(f"| {name} | {' | '.join(means)} |", flush=True)


if __name__ == "__main__":
    main()
