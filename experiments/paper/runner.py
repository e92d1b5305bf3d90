"""Calls wfhps on the FlowGAD workflows, keeping each result so that a second run resumes."""

import hashlib
import json
import os
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from searches import WFHPS

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ["WFHPS_DATA"]).resolve() / "flowgad"
ALL = HERE / "all.json"

Workflow = dict[str, str]
Settings = dict[str, object]
WORKFLOWS: list[Workflow] = [
    workflow | {key: str(DATA / workflow[key]) for key in ("dag", "runs")}
    for workflow in json.loads(ALL.read_text())["data"]["workflows"]
]


@dataclass
class Scores:
    """What `wfhps train` printed for each seed: metric, then column."""

    seeds: list[dict[str, dict[str, float]]]

    def mean(self, metric: str = "accuracy", column: str = "mean") -> float:
        return statistics.mean(seed[metric][column] for seed in self.seeds)

    def majority(self) -> float:
        return self.mean(column="baseline")

    def summary(self, metric: str) -> str:
        values = [seed[metric]["mean"] for seed in self.seeds]
        spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
        return f"{self.mean(metric):.3f}{spread}"

    def __str__(self) -> str:
        return self.summary("accuracy")


def wfhps(*arguments: object, allowed: Sequence[int] = (0,)) -> str:
    done = subprocess.run([WFHPS, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode not in allowed:
        raise SystemExit(done.stderr)
    return done.stdout


def options(settings: Settings) -> list[str]:
    every = {"data.root": str(DATA)} | settings
    return [f"--set={key}={json.dumps(value)}" for key, value in sorted(every.items())]


@dataclass
class Runner:
    folder: Path
    cores: int

    def place(self, suffix: str, experiment: Path, settings: Settings) -> Path:
        key = experiment.read_text() + " ".join(options(settings))
        return self.folder / (hashlib.sha256(key.encode()).hexdigest()[:16] + suffix)

    def train(self, settings: Settings, seeds: Iterable[int], experiment: Path = ALL) -> Scores:
        """Each seed gives another split, as well as other initial weights."""
        results = []
        for seed in seeds:
            seeded = settings | {"seed": seed}
            path = self.place(".json", experiment, seeded)
            if not path.exists():
                flags = [f"--threads={self.cores}", "--format=json"]
                path.write_text(wfhps("train", experiment, *options(seeded), *flags))
            results.append({row["metric"]: row for row in json.loads(path.read_text())})
        return Scores(results)

    def model(self, settings: Settings, experiment: Path = ALL) -> Path:
        path = self.place(".safetensors", experiment, settings)
        if not path.exists():
            wfhps("train", experiment, *options(settings), f"--threads={self.cores}", "-o", path)
        return path

    def best_trials(self, experiment: Path, settings: Settings) -> list[dict[str, Any]]:
        """Searches, and returns the best trial for each objective."""
        store = self.place(".db", experiment, settings)
        flags = [f"--store={store}", f"--workers={self.cores}"]
        wfhps("search", experiment, *options(settings), *flags)
        return list(json.loads(wfhps("best", store, "--format=json")))


def settings_of(experiment: Path, trial: dict[str, Any]) -> Settings:
    space: dict[str, Any] = json.loads(experiment.read_text())["space"]
    chosen = {f"model.{name}": as_given(space[name], trial[name]) for name in space}
    return {"space": {}, "search": {}, **chosen}


def as_given(parameter: dict[str, Any], stored: object) -> object:
    """SQLite holds true and false as 1 and 0."""
    return next((value for value in parameter.get("values", []) if value == stored), stored)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
