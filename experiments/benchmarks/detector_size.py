"""How training grows with the workflow, and how fast `wfhps detect` is, on one core.

Usage: WFHPS_DATA=DIR python3 experiments/benchmarks/detector_size.py
"""

import json
import os
import statistics
import tempfile
from pathlib import Path

from searches import WFHPS, Cost, measure

DATA = Path(os.environ["WFHPS_DATA"]).resolve() / "flowgad"
FEW_EPOCHS, MORE_EPOCHS = 1, 4


def real(dag: str, runs: str) -> dict[str, object]:
    return {"root": str(DATA), "workflows": [{"dag": f"adjacency_list_dags/{dag}", "runs": runs}]}


GENOME_A = real("1000genome.json", "data/*/1000genome-*.csv")
# Each with its jobs and its runs.
CASES = [
    ("Genome A", 57, 1220, GENOME_A),
    ("Montage", 539, 320, real("montage.json", "data_new/*/montage-*.csv")),
    ("simulated", 539, 320, {"simulate": {"jobs": 539, "runs": 320}}),
    ("simulated", 5390, 320, {"simulate": {"jobs": 5390, "runs": 320}}),
]


def train(folder: Path, data: object, epochs: int, level: str = "node") -> Cost:
    """Leaves the model in the folder."""
    experiment = folder / "experiment.json"
    model = {"type": "gcn", "level": level, "epochs": epochs}
    experiment.write_text(json.dumps({"model": model, "data": data}))
    return measure([WFHPS, "train", str(experiment), "--threads=1", "-o", str(folder / "model")])


def print_training(folder: Path) -> None:
    print("| workflow | jobs | runs | s an epoch | µs a job | peak MB | bytes a job |")
    print("| --- " * 7 + "|")
    for name, jobs, runs, data in CASES:
        few = min(train(folder, data, FEW_EPOCHS).seconds for _ in range(2))
        more = train(folder, data, MORE_EPOCHS)
        epoch = (more.seconds - few) / (MORE_EPOCHS - FEW_EPOCHS)
        time = f"{epoch:.2f} | {1e6 * epoch / (jobs * runs):.2f}"
        memory = f"{more.megabytes:.0f} | {more.megabytes * 2**20 / (jobs * runs):.0f}"
        print(f"| {name} | {jobs} | {runs} | {time} | {memory} |")


def print_detection(folder: Path) -> None:
    files = sorted(DATA.glob("data/*/1000genome-*.csv"))
    runs = [str(run) for run in files if "stage_in_bytes" in run.read_text()][:1000]
    print(f"\n| detect, {len(runs)} Genome A runs | seconds |\n| --- | --- |")
    for level in ("graph", "node"):
        train(folder, GENOME_A, FEW_EPOCHS, level)
        for form in ("table", "csv"):
            command = [WFHPS, "detect", str(folder / "model"), *runs, f"--format={form}"]
            seconds = statistics.median(measure(command).seconds for _ in range(3))
            print(f"| {level} level, as {form} | {seconds:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_training(Path(scratch))
        print_detection(Path(scratch))
