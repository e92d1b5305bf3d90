"""Loads Genome A with pandas and with wfhps, from CSV and from the cache.

Usage: WFHPS_DATA=DIR experiments/benchmarks/peers.sh experiments/benchmarks/load.py
"""

import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

PROGRAM = Path(__file__).resolve().parents[2] / "build/benchmarks/load"
ROOT = Path(os.environ["WFHPS_DATA"]).resolve() / "flowgad"
PATTERN = "data/*/1000genome-*.csv"
REPEATS = 5

PHASES = ["pre_script", "execute", "post_script"]
TIMES = ["ready", "submit", *(f"{phase}_{end}" for phase in PHASES for end in ("start", "end"))]
DELAYS = ["wms", "pre_script", "queue", "post_script", "stage_in", "stage_out"]
NUMBERS = ["is_clustered", "runtime", "stage_in_bytes", "stage_out_bytes"]
NUMBERS += ["kickstart_executables_cpu_time", *(f"{name}_delay" for name in DELAYS)]


def read_only() -> None:
    for path in sorted(ROOT.glob(PATTERN)):
        pd.read_csv(path, index_col=0)


def read_features() -> float:
    """Makes the same 22 features as wfhps, and returns their sum."""
    total = 0.0
    for path in sorted(ROOT.glob(PATTERN)):
        frame = pd.read_csv(path, index_col=0).sort_index()
        if not set(NUMBERS) <= set(frame.columns):
            continue
        types = frame["type"].to_numpy()[:, None] == ["auxiliary", "compute", "transfer"]
        times = frame[TIMES].to_numpy()
        numbers = frame[NUMBERS].to_numpy().clip(0)
        features = np.nan_to_num(np.hstack([types, times - np.nanmin(times), numbers]))
        total += features.astype(np.float32).sum(dtype=np.float64)
    return total


def timed(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def load(experiment: Path, cache: str) -> list[float]:
    """Returns the seconds, the count of runs and the sum of their features."""
    environment = {**os.environ, "WFHPS_CACHE": cache}
    output = subprocess.check_output([PROGRAM, experiment], env=environment)
    return [float(word) for word in output.split()]


def main() -> None:
    workflow = {"dag": "adjacency_list_dags/1000genome.json", "runs": PATTERN}
    data = {"root": str(ROOT), "workflows": [workflow]}
    with tempfile.TemporaryDirectory() as folder:
        experiment = Path(folder) / "genome-a.json"
        experiment.write_text(json.dumps({"model": {"type": "gcn"}, "data": data}))
        if not math.isclose(load(experiment, folder)[2], read_features(), rel_tol=1e-12):
            raise SystemExit("pandas and wfhps disagree about the features")
        methods: dict[str, Callable[[], float]] = {
            "pandas, to features": lambda: timed(read_features),
            "pandas, read_csv alone": lambda: timed(read_only),
            "wfhps, from CSV": lambda: load(experiment, "")[0],
            "wfhps, from CSV, writing the cache": lambda: load(
                experiment, tempfile.mkdtemp(dir=folder)
            )[0],
            "wfhps, from the cache": lambda: load(experiment, folder)[0],
        }
        rounds = [[method() for method in methods.values()] for _ in range(REPEATS)]
    medians = [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
    print("| Genome A | ms | against pandas | against read_csv alone |\n| --- | --- | --- | --- |")
    for name, seconds in zip(methods, medians, strict=True):
        ratios = f"{medians[0] / seconds:.1f}x | {medians[1] / seconds:.1f}x"
        print(f"| {name} | {1000 * seconds:.1f} | {ratios} |")


if __name__ == "__main__":
    main()
