"""Compares a learned space with the same space declared, and with Optuna's TPE.

The functions are simulated, in the shapes of the scripts in experiments/python. Each seed moves
their optimum. Usage: peers.sh learned_space.py [SEEDS]
"""

import math
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import optuna
from searches import use_python_package

use_python_package()
import wfhps  # noqa: E402

TRIALS = 80
Values = tuple[float, ...]


def misses(seed: int) -> Callable[[str, float], float]:
    """The squared distance of a position from 0 to 1 from that parameter's best."""
    return lambda name, at: (at - random.Random(f"{seed} {name}").uniform(0.1, 0.9)) ** 2


def log_position(value: float, low: float, high: float) -> float:
    return math.log(value / low) / math.log(high / low)


def boosting(trial: Any, seed: int) -> Values:
    miss = misses(seed)
    depth = trial.suggest_int("depth", 2, 8)
    leaves = trial.suggest_int("leaves", 2, 2**depth, log=True)
    rate = log_position(trial.suggest_float("rate", 1e-3, 0.5, log=True), 1e-3, 0.5)
    penalty = log_position(trial.suggest_float("penalty", 1e-6, 10, log=True), 1e-6, 10)
    size = log_position(leaves, 2, 256)
    loss = miss("leaves", size) + 0.3 * miss("depth", (depth - 2) / 6)
    loss += 2 * miss("rate", rate + 0.3 * (size - 0.5)) + 0.3 * miss("penalty", penalty)
    loss += 0.5 * miss("features", trial.suggest_float("features", 0, 1))
    booster = trial.suggest_categorical("booster", ["gbdt", "dart", "goss"])
    if booster != "gbdt":
        loss += miss(booster, trial.suggest_float(f"{booster}_share", 0, 1))
    return (loss + 0.05 * (booster != ["gbdt", "dart", "goss"][seed % 3]),)


def network(trial: Any, seed: int, objectives: int) -> Values:
    miss = misses(seed)
    layers = trial.suggest_int("layers", 1, 4)
    loss, size = 0.04 * abs(layers - 2 - seed % 2), 0.0
    for i in range(layers):
        units = log_position(trial.suggest_int(f"units{i}", 4, 256, log=True), 4, 256)
        dropout = trial.suggest_float(f"dropout{i}", 0, 1)
        loss += (miss(f"units{i}", units) + 0.5 * miss(f"dropout{i}", dropout)) / layers
        size += (0.2 + units) / 4.8
    loss += 2 * miss("rate", log_position(trial.suggest_float("rate", 1e-5, 1, log=True), 1e-5, 1))
    is_sgd = trial.suggest_categorical("optimizer", ["adam", "sgd"]) == "sgd"
    if is_sgd:
        loss += miss("momentum", trial.suggest_float("momentum", 0, 1))
    return (loss + 0.05 * (is_sgd != (seed % 4 < 2)), size)[:objectives]


def ranged(kind: str, low: float, high: float, log: bool = False, **when: Any) -> dict[str, Any]:
    return {"type": kind, "low": low, "high": high, "log": log, "when": when}


BOOSTING = {
    "space": {
        "depth": ranged("int", 2, 8),
        "leaves": ranged("int", 2, 256, log=True),
        "rate": ranged("float", 1e-3, 0.5, log=True),
        "penalty": ranged("float", 1e-6, 10, log=True),
        "features": ranged("float", 0, 1),
        "booster": {"type": "categorical", "values": ["gbdt", "dart", "goss"]},
        **{f"{name}_share": ranged("float", 0, 1, booster=[name]) for name in ("dart", "goss")},
    },
    "rules": ["leaves <= 1 << depth"],
}
DEEP_ENOUGH = [list(range(i + 1, 5)) for i in range(4)]
NETWORK = {
    "space": {
        "layers": ranged("int", 1, 4),
        **{f"units{i}": ranged("int", 4, 256, True, layers=n) for i, n in enumerate(DEEP_ENOUGH)},
        **{f"dropout{i}": ranged("float", 0, 1, layers=n) for i, n in enumerate(DEEP_ENOUGH)},
        "rate": ranged("float", 1e-5, 1, log=True),
        "optimizer": {"type": "categorical", "values": ["adam", "sgd"]},
        "momentum": ranged("float", 0, 1, optimizer=["sgd"]),
    }
}
SHAPES: dict[str, tuple[Callable[..., Values], int, dict[str, Any]]] = {
    "boosting": (boosting, 1, BOOSTING),
    "network": (partial(network, objectives=1), 1, NETWORK),
    "two objectives": (partial(network, objectives=2), 2, NETWORK),
}


def run_wfhps(function: Any, count: int, seed: int, declared: dict[str, Any]) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        results = wfhps.search(
            function,
            objectives={f"f{i}": "minimize" for i in range(count)},
            trials=TRIALS,
            seed=seed,
            workers=1,
            store=f"{folder}/s.db",
            quiet=True,
            **declared,
        )
        return [trial.values for trial in results]


def run_tpe(function: Any, count: int, seed: int) -> list[Any]:
    sampler = optuna.samplers.TPESampler(seed=seed)
    study = optuna.create_study(directions=["minimize"] * count, sampler=sampler)
    study.optimize(function, n_trials=TRIALS)
    return [trial.values for trial in study.trials]


def uncovered_area(points: list[Any]) -> float:
    """The part of the box from (0, 0) to (0.3, 0.6) that no point dominates, as a share of it."""
    area, ceiling = 0.0, 0.6
    for loss, size in sorted(map(tuple, points)):
        if loss < 0.3 and size < ceiling:
            area, ceiling = area + (0.3 - loss) * (ceiling - size), size
    return 1 - area / (0.3 * 0.6)


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
    print("| shape | TPE | learned | declared | seeds in which learned beats TPE |")
    print("| --- " * 5 + "|")
    for name, (shape, count, declared) in SHAPES.items():
        scores = []
        for seed in seeds:
            function = partial(shape, seed=seed)
            runs = [run_tpe(function, count, seed)]
            runs += [run_wfhps(function, count, seed, given) for given in ({}, declared)]
            scores.append([min(run)[0] if count == 1 else uncovered_area(run) for run in runs])
        cells = [
            f"{statistics.mean(column):.4f} ± {statistics.stdev(column) / len(seeds) ** 0.5:.4f}"
            for column in zip(*scores, strict=True)
        ]
        wins = sum(learned < tpe for tpe, learned, _ in scores)
        print(f"| {name} | {' | '.join(cells)} | {wins} of {len(seeds)} |", flush=True)


if __name__ == "__main__":
    main()
