"""Times whole trainings of the default model: beside another build, and on one core and on two.

WFHPS_DATA names the folder that holds flowgad/.
"""

import argparse
import json
import os
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from searches import ROOT, WFHPS

WORKFLOWS = {
    "Genome A": {"dag": "adjacency_list_dags/1000genome.json", "runs": "data/*/1000genome-*.csv"},
    "Wind": {
        "dag": "adjacency_list_dags/wind_clustering_casa.json",
        "runs": "data/*/wind-clustering-*.csv",
    },
    "Montage": {"dag": "adjacency_list_dags/montage.json", "runs": "data_new/*/montage-*.csv"},
}
WIDTHS = (16, 32, 64, 128)


@dataclass
class Training:
    seconds: float
    cpu_seconds: float
    metrics: str


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(program: str, plan: argparse.Namespace, *flags: str) -> Training:
    root = Path(os.environ["WFHPS_DATA"]).resolve() / "flowgad"
    files = {key: str(root / path) for key, path in WORKFLOWS[plan.workflow].items()}
    settings = {
        "space": {},
        "search": {},
        "model.epochs": plan.epochs,
        "data": {"workflows": [files]},
    }
    options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    command = [program, "train", str(ROOT / "experiments/genome-a.json"), "--format=json"]
    start, cpu_start = time.monotonic(), cpu_seconds()
    done = subprocess.run([*command, *options, *flags], capture_output=True, text=True)
    if done.returncode != 0 or "training in float32" in done.stderr:
        raise SystemExit(done.stderr)
    return Training(time.monotonic() - start, cpu_seconds() - cpu_start, done.stdout)


def check_equal(pairs: list[list[Training]]) -> None:
    if len({training.metrics for pair in pairs for training in pair}) > 1:
        raise SystemExit("The trainings' metrics differ.")


def compare_builds(plan: argparse.Namespace) -> None:
    print("| width | other build, s | this build, s | speed-up |\n| --- | --- | --- | --- |")
    ratios = []
    for width in WIDTHS:
        flags = ["--threads=1", f"--set=model.hidden_size={width}"]
        ours = [*flags, f"--set=model.arithmetic={plan.arithmetic}"]
        pairs = [
            [train(plan.other, plan, *flags), train(WFHPS, plan, *ours)] for _ in range(plan.rounds)
        ]
        if plan.arithmetic == "float32":
            check_equal(pairs)
        times = [f"{median(pair[side].cpu_seconds for pair in pairs):.2f}" for side in (0, 1)]
        ratios.append(median(other.cpu_seconds / this.cpu_seconds for other, this in pairs))
        print(f"| {width} | {' | '.join(times)} | {ratios[-1]:.2f}x |", flush=True)
    print(f"| geometric mean | | | {geometric_mean(ratios):.2f}x |")


def compare_cores(plan: argparse.Namespace) -> None:
    print("| work | one core, s | two cores, s | speed-up |\n| --- | --- | --- | --- |")
    for work in plan.work:
        flag = f"--{work}" if work.startswith("repeats") else f"--set=model.{work}"
        pairs = [
            [train(WFHPS, plan, flag, f"--threads={threads}") for threads in (1, 2)]
            for _ in range(plan.rounds)
        ]
        check_equal(pairs)
        times = [f"{median(pair[side].seconds for pair in pairs):.2f}" for side in (0, 1)]
        ratio = median(one.seconds / two.seconds for one, two in pairs)
        print(f"| {work} | {' | '.join(times)} | {ratio:.2f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workflow", choices=[*WORKFLOWS], default="Genome A")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="pairs of trainings for each figure")
    tables = parser.add_subparsers(required=True)
    builds = tables.add_parser("builds", help="processor time beside another build's float32")
    builds.add_argument("other", help="the path of its wfhps")
    builds.add_argument("--arithmetic", choices=["float32", "bfloat16"], default="float32")
    builds.set_defaults(compare=compare_builds)
    cores = tables.add_parser("cores", help="wall time on one core and on two")
    cores.add_argument("work", nargs="+", help="such as repeats=3, ensemble=2 or folds=5")
    cores.set_defaults(compare=compare_cores)
    plan = parser.parse_args()
    plan.compare(plan)


if __name__ == "__main__":
    main()
