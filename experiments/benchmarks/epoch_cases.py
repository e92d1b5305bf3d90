"""The work that epoch.py times: real runs, and the model and batches to train on them."""

import json
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

WORKFLOWS = {
    "Genome A": ("1000genome.json", "data/*/1000genome-*.csv"),
    "Wind": ("wind_clustering_casa.json", "data/*/wind-clustering-*.csv"),
    "Montage": ("montage.json", "data_new/*/montage-*.csv"),
}
TIMES = [
    *("ready", "pre_script_start", "pre_script_end", "submit", "execute_start", "execute_end"),
    *("post_script_start", "post_script_end"),
]
AMOUNTS = [
    *("is_clustered", "wms_delay", "pre_script_delay", "queue_delay", "runtime"),
    *("post_script_delay", "stage_in_delay", "stage_in_bytes", "stage_out_delay"),
    *("stage_out_bytes", "kickstart_executables_cpu_time"),
]
CAUSES = ["normal", "cpu", "hdd", "loss"]
RUN_STAMP = re.compile(r"\d{8}T?\d{6}Z?")


@dataclass(frozen=True)
class Case:
    """`rich` is the network of the default preset, on mini-batches; else the paper's model."""

    workflow: str
    width: int
    rich: bool = False
    copies: int = 1  # this many runs, side by side, make one run of a larger DAG

    def __str__(self) -> str:
        size = f" x {self.copies}" if self.copies > 1 else ""
        return f"{self.workflow}{size}, {'default' if self.rich else 'paper'}, {self.width}"


@dataclass
class Problem:
    case: Case
    edges: np.ndarray  # edges x (parent, child)
    features: np.ndarray  # runs x jobs x features
    labels: np.ndarray  # runs x jobs
    order: np.ndarray  # the runs of an epoch
    classes: int
    batch_size: int
    dropout: float
    layer_dropout: float = 0

    def batches(self) -> list[np.ndarray]:
        return np.split(self.order, range(self.batch_size, len(self.order), self.batch_size))

    def operations(self) -> int:
        """The multiplications and additions of an epoch's dense products, without padding."""
        runs, jobs, features = self.features.shape
        width, terms = self.case.width, 2 if self.case.rich else 1
        # Forward and the weights' gradient; after the first layer, also the input's gradient.
        by_job = 2 * terms * features * width + 3 * (terms + 1) * width**2
        by_run = 3 * 2 * width**2 if self.case.rich else 0
        return 2 * runs * (jobs * (by_job + 3 * width * self.classes) + by_run)

    def write(self, folder: Path) -> None:
        """In the form that epoch.c reads."""
        runs, jobs, features = self.features.shape
        sizes = {"runs": runs, "jobs": jobs, "features": features, "edges": len(self.edges)}
        model = {"width": self.case.width, "rich": self.case.rich, "classes": self.classes}
        training = {key: getattr(self, key) for key in ("batch_size", "dropout", "layer_dropout")}
        (folder / "case.json").write_text(json.dumps(sizes | model | training))
        self.features.tofile(folder / "features.bin")
        for name in ("edges", "labels", "order"):
            getattr(self, name).astype(np.int32).tofile(folder / f"{name}.bin")


def read_run(path: Path, jobs: list[str]) -> np.ndarray | None:
    """The paper's 22 features of each job, or None if the file lacks some."""
    table = pd.read_csv(path, index_col=0).rename(index=lambda job: RUN_STAMP.sub("", job))
    if not {*TIMES, *AMOUNTS} <= set(table.columns) or set(table.index) != set(jobs):
        return None
    table = table.loc[jobs]
    kinds = table["type"].to_numpy()[:, None] == np.array(["auxiliary", "compute", "transfer"])
    times = table[TIMES].to_numpy(float)
    return np.nan_to_num(np.hstack([kinds, times - np.nanmin(times), table[AMOUNTS]]).astype(float))


@cache
def read_workflow(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges, the features, and each run's cause."""
    root = Path(os.environ["WFHPS_DATA"]) / "flowgad"
    dag_file, pattern = WORKFLOWS[name]
    dag = json.loads(RUN_STAMP.sub("", (root / "adjacency_list_dags" / dag_file).read_text()))
    place = {job: index for index, job in enumerate(dag)}
    edges = [(place[job], place[child]) for job, children in dag.items() for child in children]
    read = ((path, read_run(path, list(dag))) for path in sorted(root.glob(pattern)))
    runs = {path: run for path, run in read if run is not None}
    causes = [CAUSES.index(path.parent.name.split("_")[0]) for path in runs]
    return np.array(edges), np.stack(list(runs.values())), np.array(causes)


def standardise(values: np.ndarray, axis: tuple[int, ...]) -> np.ndarray:
    return (values - values.mean(axis)) / np.maximum(values.std(axis), 1e-3)


def make_problem(case: Case) -> Problem:
    edges, raw, causes = read_workflow(case.workflow)
    edges = np.concatenate([edges + copy * raw.shape[1] for copy in range(case.copies)])
    runs, jobs = len(raw) // case.copies, raw.shape[1] * case.copies
    labels = np.repeat(causes, raw.shape[1]).reshape(runs, jobs)
    raw = raw.reshape(runs, jobs, -1)
    if not case.rich:
        scaled = (raw - raw.min((0, 1))) / np.maximum(np.ptp(raw, (0, 1)), 1)
        return Problem(
            case,
            edges,
            scaled.astype(np.float32),
            labels.clip(0, 1),
            np.arange(runs),
            2,
            runs,
            0.25,
        )
    logs = np.log1p(raw.clip(0))
    ranks = logs.argsort(0).argsort(0) / runs - 0.5
    inputs = np.concatenate([standardise(logs, (0, 1)), standardise(logs, (0,)), ranks], axis=2)
    order = np.random.default_rng(1).permutation(runs)
    return Problem(
        case, edges, inputs.astype(np.float32), labels, order, len(CAUSES), 16, 0.1, 0.25
    )
