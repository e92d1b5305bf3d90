"""What a task is to wfhps and its peers, and the tasks that are formulas."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Config = dict[str, Any]
Space = dict[str, dict[str, Any]]  # as in an experiment file


@dataclass(frozen=True)
class Task:
    name: str
    trials: int
    space: Space
    function: Callable[[Config], list[float]]  # the true objectives, all to be minimised
    optimum: float | None = None  # the lowest value or the largest hypervolume, where it is known
    objectives: int = 1
    draw: Callable[[Config, random.Random], list[float]] | None = None  # a noisy observation
    curve: Callable[[Config], np.ndarray] | None = None  # by epoch: the seconds, the objectives

    def observe(self, config: Config, seed: int) -> list[float]:
        """What a sampler sees. The noise depends only on the seed and the configuration."""
        if self.draw is None:
            return self.function(config)
        ranges = self.space.items()
        key = [p["values"].index(config[k]) if "values" in p else config[k] for k, p in ranges]
        return self.draw(config, random.Random(f"{seed} {key}"))


def is_active(parameter: dict[str, Any], config: Config) -> bool:
    return all(config[parent] in values for parent, values in parameter.get("when", {}).items())


def number(low: float, high: float, **more: Any) -> dict[str, Any]:
    return {"type": "float", "low": low, "high": high, **more}


def box(count: int, low: float, high: float) -> Space:
    return {f"x{i + 1}": number(low, high) for i in range(count)}


def vector(config: Config) -> list[float]:
    return [config[f"x{i + 1}"] for i in range(len(config))]


HARTMANN_WELLS = [  # depth, steepness, centre
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381)),
]


def hartmann6(config: Config) -> list[float]:
    total = 0.0
    for depth, steepness, centre in HARTMANN_WELLS:
        axes = zip(steepness, vector(config), centre, strict=True)
        total -= depth * math.exp(-sum(a * (x - c) ** 2 for a, x, c in axes))
    return [total]


def zdt1(name: str, front: float) -> Task:
    """With its front where every parameter but the first has this value."""

    def function(config: Config) -> list[float]:
        first, *rest = vector(config)
        distance = 1 + 9 * sum(abs(x - front) for x in rest) / len(rest)
        return [first, distance * (1 - math.sqrt(first / distance))]

    return Task(name, 100, box(6, 0, 1), function, 0.21 + 2 / 3, objectives=2)


HARTMANN6 = Task("hartmann6", 100, box(6, 0, 1), hartmann6, -3.322368011415515)
ZDT1 = [zdt1("zdt1", 0), zdt1("zdt1, interior front", 0.35)]


def random_task(name: str, numbers: int, categories: int, branches: int = 0) -> Task:
    """A fixed random landscape of parameters that matter unequally and interact in pairs.

    With branches, the first category is a switch, and each number belongs to one of its values.
    """
    rng = random.Random(name)
    choices = list(range(branches or 4))
    space: Space = {f"c{i}": {"type": "categorical", "values": choices} for i in range(categories)}
    for i in range(numbers):
        space[f"x{i}"] = number(0, 1, when={"c0": [i % branches]}) if branches else number(0, 1)
    best = {key: rng.choice(choices) if key[0] == "c" else rng.random() for key in space}
    offsets = {key: [rng.choice([-1, 1]) * rng.uniform(0.2, 1) for _ in choices] for key in space}
    terms = [(key, rng.choice(list(space)), rng.random() ** 2) for key in space]

    def miss(config: Config, key: str) -> float:
        if config.get(key, best[key]) == best[key]:
            return 0.0
        return float(offsets[key][config[key]] if key[0] == "c" else 2 * (config[key] - best[key]))

    def function(config: Config) -> list[float]:
        misses = {key: miss(config, key) for key in space}
        return [sum(w * math.log1p((misses[a] + 0.7 * misses[b]) ** 2) for a, b, w in terms)]

    return Task(name, 150, space, function, 0)


# For the rule by which `auto` chooses.
LARGE_TASKS = {
    task.name: task
    for task in [
        random_task("16 numbers", 16, 0),
        random_task("64 numbers", 64, 0),
        random_task("128 numbers", 128, 0),
        random_task("256 numbers", 256, 0),
        random_task("16 categories", 0, 16),
        random_task("64 categories", 0, 64),
        random_task("128 categories", 0, 128),
        random_task("256 categories", 0, 256),
        random_task("60 numbers in 6 branches", 60, 3, branches=6),
        random_task("200 numbers in 20 branches", 200, 3, branches=20),
    ]
}
