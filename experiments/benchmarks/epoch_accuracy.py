"""Trains in float32 and in bfloat16 from the same seeds, and compares their validation metrics.

Usage: python3 epoch_accuracy.py. WFHPS_DATA names the folder that holds flowgad/.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean, stdev

ROOT = Path(__file__).resolve().parents[2]
WFHPS = str(ROOT / "build/wfhps")
EXPERIMENT = ROOT / "experiments/paper/all.json"
SEEDS = range(1, 9)  # each gives another split, as well as other initial weights
METRICS = ("accuracy", "roc_auc")
CASES = [("Genome A", "default"), ("Nowcast 8", "default"), ("Genome A", "paper")]


def validate(workflow: str, model: dict[str, str], seed: int) -> dict[str, float]:
    root = Path(os.environ["WFHPS_DATA"]).resolve() / "flowgad"
    workflows = json.loads(EXPERIMENT.read_text())["data"]["workflows"]
    files = next(each for each in workflows if each["name"] == workflow)
    settings = {
        "seed": seed,
        "model": {"type": "gcn", "classes": "multi"} | model,
        "data.root": str(root),
        "data.workflows": [{key: str(root / files[key]) for key in ("dag", "runs")}],
    }
    options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    command = [WFHPS, "train", str(EXPERIMENT), "--threads=1", "--format=json", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0 or "training in float32" in done.stderr:
        sys.exit(done.stderr)
    return {row["metric"]: row["validation"] for row in json.loads(done.stdout)}


def compare(exact: list[float], rounded: list[float]) -> str:
    changes = [after - before for before, after in zip(exact, rounded, strict=True)]
    error = stdev(changes) / len(changes) ** 0.5
    return f"{mean(exact):.4f} | {mean(changes):+.4f} ± {error:.4f}"


if __name__ == "__main__":
    if sys.argv[1:] or "WFHPS_DATA" not in os.environ:
        sys.exit(__doc__)
    print("| case |", *(f"{name} in float32 | change ± standard error |" for name in METRICS))
    print("| --- " * (1 + 2 * len(METRICS)) + "|")
    for workflow, preset in CASES:
        both = [
            [
                validate(workflow, {"preset": preset, "arithmetic": arithmetic}, seed)
                for seed in SEEDS
            ]
            for arithmetic in ("float32", "bfloat16")
        ]
        cells = [compare(*([row[name] for row in rows] for rows in both)) for name in METRICS]
        print("|", " | ".join([f"{workflow}, {preset}", *cells]), "|", flush=True)
