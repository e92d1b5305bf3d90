"""The tasks on which samplers are compared, defined once for wfhps and its peers."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Config = dict[str, Any]
Space = dict[str, dict[str, Any]]  # as in an experiment file


@dataclass(frozen=True)
class Task:
    name: str
    trials: int
    space: Space
    function: Callable[[Config], list[float]]  # every objective is minimised
    optimum: float  # the lowest value, or the largest hypervolume
    objectives: int = 1
    noise: float = 0.0

    def observe(self, config: Config, seed: int) -> list[float]:
        """What a sampler sees. The noise depends only on the seed and the configuration."""
        rng = random.Random(f"{seed} {[float(config[k]) for k in self.space if self.noise]}")
        return [value + rng.gauss(0, self.noise) for value in self.function(config)]

    def regrets(self, configs: list[Config], seed: int) -> list[float]:
        """After each trial, how far the configurations that look best truly fall short."""
        seen = [self.observe(config, seed) for config in configs]
        counts = range(1, len(configs) + 1)
        if self.objectives > 1:
            return [self.optimum - hypervolume(seen[:count]) for count in counts]
        picks = [min(range(count), key=seen.__getitem__) for count in counts]
        return [self.function(configs[pick])[0] - self.optimum for pick in picks]


def hypervolume(points: list[list[float]], reference: float = 1.1) -> float:
    volume, ceiling = 0.0, reference
    for first, second in sorted(points):
        if first < reference and second < ceiling:
            volume += (reference - first) * (ceiling - second)
            ceiling = second
    return volume


def number(low: float, high: float, **more: Any) -> dict[str, Any]:
    return {"type": "float", "low": low, "high": high, **more}


def box(count: int, low: float, high: float) -> Space:
    return {f"x{i + 1}": number(low, high) for i in range(count)}


def vector(config: Config) -> list[float]:
    return [config[f"x{i + 1}"] for i in range(len(config))]


def branin(config: Config) -> list[float]:
    x, y = vector(config)
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return [valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10]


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


def ackley(config: Config) -> list[float]:
    xs = vector(config)
    radius = math.sqrt(sum(x * x for x in xs) / len(xs))
    ripple = sum(math.cos(2 * math.pi * x) for x in xs) / len(xs)
    return [20 + math.e - 20 * math.exp(-0.2 * radius) - math.exp(ripple)]


def levy(config: Config) -> list[float]:
    *ws, last = [1 + (x - 1) / 4 for x in vector(config)]
    middle = sum((w - 1) ** 2 * (1 + 10 * math.sin(math.pi * w + 1) ** 2) for w in ws)
    end = (last - 1) ** 2 * (1 + math.sin(2 * math.pi * last) ** 2)
    return [math.sin(math.pi * ws[0]) ** 2 + middle + end]


def zdt1(config: Config) -> list[float]:
    first, *rest = vector(config)
    distance = 1 + 9 * sum(rest) / len(rest)
    return [first, distance * (1 - math.sqrt(first / distance))]


MIXED_SPACE: Space = {
    "hidden": {"type": "ordinal", "values": [16, 32, 64, 128, 256]},
    "dropout": number(0, 0.5),
    "lr": number(1e-5, 1e-2, log=True),
    "decay": number(0, 1e-3),
    "kind": {"type": "categorical", "values": ["a", "b", "c"]},
}


def mixed(config: Config) -> list[float]:
    return [
        0.1 * (math.log2(config["hidden"]) - 7) ** 2
        + 0.3 * (math.log10(config["lr"]) + 2.7) ** 2
        + 2 * (config["dropout"] - 0.15) ** 2
        + 100 * config["decay"]
        + {"a": 0.1, "b": 0.3, "c": 0.0}[config["kind"]]
    ]


CONDITIONAL_SPACE: Space = {
    "optimizer": {"type": "categorical", "values": ["adam", "sgd", "rmsprop"]},
    "schedule": {"type": "categorical", "values": ["constant", "cosine"]},
    "lr": number(1e-5, 1, log=True),
    "layers": {"type": "int", "low": 1, "high": 8},
    "beta": number(0.5, 1, when={"optimizer": ["adam"]}),
    "momentum": number(0, 1, when={"optimizer": ["sgd"]}),
    "smoothing": number(0.5, 1, when={"optimizer": ["rmsprop"]}),
    "warmup": number(0, 0.5, when={"schedule": ["cosine"]}),
}


def conditional(config: Config) -> list[float]:
    """Each optimiser has its own best rate; the best branch is the hardest to tune."""
    own, best_own, steepness, best_rate, floor = {
        "adam": ("beta", 0.9, 1, -3.0, 0.1),
        "sgd": ("momentum", 0.85, 2, -1.3, 0.0),
        "rmsprop": ("smoothing", 0.95, 1, -3.5, 0.2),
    }[config["optimizer"]]
    schedule = 3 * (config["warmup"] - 0.1) ** 2 if config["schedule"] == "cosine" else 0.08
    return [
        floor
        + steepness * (config[own] - best_own) ** 2
        + 0.15 * (math.log10(config["lr"]) - best_rate) ** 2
        + 0.02 * (config["layers"] - 3) ** 2
        + schedule
    ]


HARTMANN_MINIMUM = -3.322368011415515
TASKS = {
    task.name: task
    for task in [
        Task("branin", 50, {"x1": number(-5, 10), "x2": number(0, 15)}, branin, 5 / (4 * math.pi)),
        Task("hartmann6", 100, box(6, 0, 1), hartmann6, HARTMANN_MINIMUM),
        Task("ackley5", 100, box(5, -20, 40), ackley, 0),
        Task("mixed", 60, MIXED_SPACE, mixed, 0),
        Task("zdt1", 100, box(6, 0, 1), zdt1, 0.21 + 2 / 3, objectives=2),
        Task("noisy", 80, box(6, 0, 1), hartmann6, HARTMANN_MINIMUM, noise=0.1),
        Task("levy20", 100, box(20, -5, 15), levy, 0),
        Task("conditional", 60, CONDITIONAL_SPACE, conditional, 0),
    ]
}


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
