"""Runs a search of a task on simulated workers, by wfhps's own study or by a peer."""

import heapq
import json
import math
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from search_tasks import Config, Task
from searches import ROOT

if TYPE_CHECKING:
    from search_peers import Job, Peer

PROGRAM = os.environ.get("WFHPS_SIMULATION", str(ROOT / "build/benchmarks/simulated_search"))


@dataclass(frozen=True)
class Budget:
    """Trials report their epochs unless the budget is one of trials."""

    trials: int = 0
    epochs: int = 0
    seconds: float = math.inf
    workers: int = 1


class Result(NamedTuple):
    """A fully trained configuration, with what the search had spent when it had it."""

    epochs: int
    seconds: float
    seen: list[float]
    truth: list[float]


def train(task: Task, budget: Budget, config: Config, seed: int) -> np.ndarray:
    if task.curve and not budget.trials:
        return task.curve(config)
    return np.array([[1.0, *task.observe(config, seed)]])


def make_result(task: Task, config: Config, curve: np.ndarray, epochs: int, now: float) -> Result:
    seen = curve[-1, 1:].tolist()
    return Result(epochs, now, seen, task.function(config) if task.draw else seen)


def run_wfhps(task: Task, budget: Budget, seed: int, settings: dict[str, Any]) -> list[Result]:
    """`settings` are those of "search", and "resumes"."""
    search = {"trials": budget.trials or 10**9} | settings
    model = {"type": "command", "run": ["true"], "pass": "options"}
    experiment = {
        "seed": seed,
        "model": model | ({"resumes": True} if search.pop("resumes", False) else {}),
        "space": task.space,
        "objectives": {f"f{i}": "minimize" for i in range(task.objectives)},
        "search": search | ({"steps": budget.epochs} if budget.epochs else {}),
    }
    trials: list[tuple[Config, np.ndarray]] = []
    results = []
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        Path(file.name).write_text(json.dumps(experiment))
        command = [PROGRAM, file.name, str(budget.workers), str(budget.seconds)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as study:
            assert study.stdin and study.stdout
            for line in study.stdout:
                kind, rest = line.decode().split(" ", 1)
                if kind == "evaluate":
                    config = json.loads(rest)
                    curve = train(task, budget, config, seed)
                    trials.append((config, curve))
                    study.stdin.write(np.append(len(curve), curve).tobytes())
                    study.stdin.flush()
                    continue
                trial, state, epochs, now = rest.split()
                if state == "complete":
                    config, curve = trials[int(trial) - 1]
                    results.append(make_result(task, config, curve, int(epochs), float(now)))
    if study.returncode:
        raise subprocess.CalledProcessError(study.returncode, command)
    return results


def run_release(task: Task, budget: Budget, seed: int, program: str) -> list[Result]:
    """By any installed wfhps, whose persistent program passes the trials here through two pipes."""
    relay = ["sh", "-c", "cat reports & exec cat > trials"]
    experiment = {
        "seed": seed,
        "model": {"type": "command", "run": relay, "persistent": True},
        "space": task.space,
        "objectives": {f"f{i}": "minimize" for i in range(task.objectives)},
        "search": {"trials": budget.trials},
    }
    results: list[Result] = []

    def serve(folder: Path) -> None:
        with open(folder / "reports", "w", 1) as reports, open(folder / "trials") as trials:
            for line in trials:
                config = json.loads(line)["params"]
                curve = train(task, budget, config, seed)
                results.append(make_result(task, config, curve, 0, len(results) + 1))
                metrics = {f"f{i}": value for i, value in enumerate(results[-1].seen)}
                print("wfhps:", json.dumps(metrics), file=reports)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "task.json").write_text(json.dumps(experiment))
        os.mkfifo(folder / "trials")
        os.mkfifo(folder / "reports")
        threading.Thread(target=serve, args=[folder], daemon=True).start()
        command = [program, "search", "task.json", "--workers=1"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return results


def run_peer(task: Task, budget: Budget, seed: int, peer: "Peer") -> list[Result]:
    """The peer's own time counts for nothing."""
    results: list[Result] = []
    now, epochs, numbers = 0.0, 0, count(1)

    def attend(job: "Job") -> Iterator[float]:
        """Yields the time of each epoch's end, and goes on when that time has come."""
        nonlocal epochs
        curve = train(task, budget, job.config, seed)
        started = now - (curve[job.trained - 1, 0] if job.trained else 0)
        for epoch, row in enumerate(curve[job.trained : job.epochs], job.trained + 1):
            yield started + row[0]
            epochs += 1
            if epoch < len(curve) and peer.prunes(job, epoch, row[1]):
                return
        peer.tell(job, row[1:].tolist())
        if epoch == len(curve):
            results.append(make_result(task, job.config, curve, epochs, now))

    def work() -> Iterator[float]:
        while next(numbers) <= (budget.trials or math.inf):
            yield from attend(peer.ask())

    workers = [work() for _ in range(budget.workers)]
    due = [(0.0, worker) for worker in range(budget.workers)]
    while due and due[0][0] <= budget.seconds and epochs < (budget.epochs or math.inf):
        now, worker = heapq.heappop(due)
        if (time := next(workers[worker], None)) is not None:
            heapq.heappush(due, (time, worker))
    return results
