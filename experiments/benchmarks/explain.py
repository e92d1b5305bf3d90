"""Plants a fault in one job of each simulated run, and counts how often `explain` finds it.

Usage: python3 experiments/benchmarks/explain.py
"""

import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parents[2] / "build/wfhps"
RUNS = 50
# The features that are most particular to each fault, of the 26 that the default model sees.
SYMPTOMS = {
    "cpu_3": {"runtime", "overhead", "cpu_share"},
    "hdd_5": {"stage_in_delay", "stage_in_rate"},
    "loss_3": {"stage_in_delay", "stage_in_rate", "stage_out_delay", "stage_out_rate"},
}
FAULTS = ",".join(SYMPTOMS)


def wfhps(*arguments: object) -> str:
    command = [str(argument) for argument in (PROGRAM, *arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def score(model: Path, run: Path, symptoms: set[str]) -> list[float]:
    """Returns whether the job, and the job with a symptom, came first; then each one's chance."""
    with run.open() as file:
        jobs = list(csv.DictReader(file))
    victim = next(job[""] for job in jobs if job["anomaly_type"] != "None")
    rows: list[dict[str, Any]] = json.loads(
        wfhps("explain", model, run, "--top=1", "--format=json")
    )
    firsts = {row["kind"]: row for row in rows}
    job, feature = firsts.get("job", {}), firsts.get("feature", {})
    found = feature.get("job") == victim and feature["feature"] in symptoms
    return [job.get("job") == victim, found, 1 / len(jobs), len(symptoms) / 26 / len(jobs)]


def main() -> None:
    print("| model | fault | job first | job and feature first | chance: job | chance: both |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wfhps("simulate", "--scope=workers", f"--faults={FAULTS}", "-o", folder / "training")
        for fault in SYMPTOMS:
            planted = ["--scope=job", "--anomalous=1", f"--faults={fault}", f"--runs={RUNS}"]
            wfhps("simulate", *planted, "--seed=3", "-o", folder / fault)
        for level in ("node", "graph"):
            model = folder / f"{level}.safetensors"
            experiment = folder / "training/experiment.json"
            wfhps("train", experiment, f"--set=model.level={level}", "-o", model)
            for fault, symptoms in SYMPTOMS.items():
                scores = [score(model, run, symptoms) for run in folder.glob(f"{fault}/runs/*")]
                shares = " | ".join(
                    f"{sum(column) / RUNS:.1%}" for column in zip(*scores, strict=True)
                )
                print(f"| {level} level | {fault} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
