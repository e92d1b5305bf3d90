"""Plants a fault in one job of each simulated run, and counts how often `explain` finds it.

Then counts how often the first feature of a real run's explanation is at its usual value.

Usage: WFHPS_DATA=DIR python3 experiments/benchmarks/explain.py
"""

import csv
import json
import tempfile
from pathlib import Path
from typing import Any

from unlabelled import load, wfhps

RUNS = 50
# The features that are most particular to each fault, of the 26 that the default model sees.
SYMPTOMS = {
    "cpu_3": {"runtime", "overhead", "cpu_share"},
    "hdd_5": {"stage_in_delay", "stage_in_rate"},
    "loss_3": {"stage_in_delay", "stage_in_rate", "stage_out_delay", "stage_out_rate"},
}
FAULTS = ",".join(SYMPTOMS)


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


def print_planted() -> None:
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


def print_real() -> None:
    with tempfile.TemporaryDirectory() as name:
        dag, runs = load("eht_difmap", Path(name), [])
        experiment, model = Path(name, "e.json"), Path(name, "model")
        paths = [str(run.path) for i, run in enumerate(runs) if i % 5]
        data = {"workflows": [{"dag": str(dag), "runs": paths}]}
        experiment.write_text(json.dumps({"model": {"type": "gcn"}, "data": data}))
        wfhps("train", experiment, "-o", model)
        explained = [wfhps("explain", model, r.path, "--top=1", "--format=json") for r in runs[::5]]
    firsts = [row for rows in explained for row in json.loads(rows) if row["kind"] == "feature"]
    print(f"\n{len(firsts)} of {len(explained)} explanations of eht_difmap name a feature.")
    pairs = [(row["value"], row["usual"]) for row in firsts if row["usual"] is not None]
    print(f"In {len(firsts) - len(pairs)}, the first has no usual value.")
    for share in (0.02, 0.05, 0.1):
        near = sum(abs(value - usual) <= share * abs(usual) for value, usual in pairs)
        print(f"In {near}, the first is within {share:.0%} of its usual value.")


if __name__ == "__main__":
    print_planted()
    print_real()
