"""Scores searches. Regret is 0 at the best configuration known and 1 at the median random one.

With two objectives it is the share of the best known front's hypervolume that is missing.
"""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from search_runs import Result
from search_tasks import Config, Task, is_active

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "wfhps" / "search"
RANDOM_DRAWS, MUTATIONS = 2000, 10_000


def is_cached(name: str) -> bool:
    return (CACHE / f"{name}.json").exists()


def cached(name: str, compute: Callable[..., Any], *arguments: Any) -> Any:
    path = CACHE / f"{name}.json"
    if not path.exists():
        text = json.dumps(compute(*arguments))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return json.loads(path.read_text())


def decode(task: Task, point: np.ndarray) -> Config:
    """From the unit cube."""
    config: Config = {}
    for (name, parameter), unit in zip(task.space.items(), point.tolist(), strict=True):
        if not is_active(parameter, config):
            continue
        if "values" in parameter:
            config[name] = parameter["values"][int(unit * (len(parameter["values"]) - 1e-9))]
            continue
        low, high = parameter["low"], parameter["high"]
        value = low * (high / low) ** unit if parameter.get("log") else low + (high - low) * unit
        config[name] = round(value) if parameter["type"] == "int" else value
    return config


def front_of(values: np.ndarray) -> np.ndarray:
    """The rows that no other dominates, of two objectives, by the first."""
    order = np.lexsort(values.T[::-1])
    lowest_before = np.minimum.accumulate(np.append(math.inf, values[order, 1]))[:-1]
    return np.asarray(order[values[order, 1] < lowest_before])


def hypervolume(values: np.ndarray, reference: np.ndarray) -> float:
    front = np.minimum(values[front_of(values)], reference)
    return float(np.diff(front[:, 0], append=reference[0]) @ (reference[1] - front[:, 1]))


def survey(task: Task) -> dict[str, Any]:
    """The median of random configurations, and the best that a long evolutionary search finds."""
    rng = np.random.default_rng(0)
    points = rng.random((RANDOM_DRAWS, len(task.space)))
    values = np.array([task.function(decode(task, point)) for point in points])
    median = np.median(values, axis=0)
    for left in range(MUTATIONS if task.optimum is None else 0, 0, -200):
        ranking = np.argsort(values[:, 0])[: left // 100]
        parents = points[rng.choice(ranking if task.objectives == 1 else front_of(values), 200)]
        steps = rng.normal(size=parents.shape) * 10 ** rng.uniform(-3, 0, parents.shape)
        children = np.clip(parents + steps * (rng.random(parents.shape) < 0.5), 0, 1)
        points = np.vstack([points, children])
        values = np.vstack([values, [task.function(decode(task, point)) for point in children]])
    best = values[np.argmin(values[:, 0])] if task.objectives == 1 else values[front_of(values)]
    return {"median": median.tolist(), "best": best.tolist()}


def regret(task: Task, results: list[Result]) -> float:
    """Of the configurations that look best. 1 if there is none."""
    if not results:
        return 1.0
    truths = np.array([result.truth for result in results])
    if task.objectives > 1 and task.optimum is not None:
        return task.optimum - hypervolume(truths, np.array([1.1, 1.1]))
    known = cached(f"reference/{task.name}", survey, task)
    if task.objectives > 1:
        front = np.array(known["best"])
        corner = np.maximum(known["median"], front.max(axis=0) + 0.1 * np.ptp(front, axis=0))
        return 1 - hypervolume(truths, corner) / hypervolume(front, corner)
    best = known["best"][0] if task.optimum is None else task.optimum
    chosen = min(results, key=lambda result: result.seen[0])
    return float((chosen.truth[0] - best) / (known["median"][0] - best))


def typical_seconds(task: Task) -> float:
    """The median time that a random configuration takes to train."""

    def measure() -> float:
        assert task.curve
        points = np.random.default_rng(0).random((200, len(task.space)))
        return float(np.median([task.curve(decode(task, point))[-1, 0] for point in points]))

    return float(cached(f"reference/{task.name} seconds", measure))
