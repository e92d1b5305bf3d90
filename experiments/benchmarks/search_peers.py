"""Optuna, DeepHyper and SMAC behind one ask-and-tell interface, with their default settings."""

import tempfile
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ConfigSpace
import numpy as np
import optuna
import smac
from deephyper.hpo import CBO, HpProblem
from search_real_tasks import EPOCHS
from search_tasks import Config, Space, Task, is_active

warnings.simplefilter("ignore")
optuna.logging.set_verbosity(optuna.logging.ERROR)

FIRST_RUNG = 3  # of the peers' Hyperband: LCBench's first epoch says next to nothing


@dataclass
class Job:
    config: Config
    handle: Any  # the peer's own
    epochs: int | None = None  # None for all
    trained: int = 0  # the epochs that it has had, if the peer continues it


class Peer(ABC):
    @abstractmethod
    def ask(self) -> Job: ...

    @abstractmethod
    def tell(self, job: Job, values: list[float]) -> None: ...

    def prunes(self, job: Job, epoch: int, value: float) -> bool:
        """If so, the job is over, unless the peer asks for it again."""
        return False

    def preload(self, configs: list[Config], values: list[list[float]]) -> None:
        for config, row in zip(configs, values, strict=True):
            self.tell(Job(config, config), row)


def suggest(trial: optuna.Trial, name: str, parameter: dict[str, Any]) -> Any:
    match parameter["type"]:
        case "float":
            low, high, log = parameter["low"], parameter["high"], parameter.get("log", False)
            return trial.suggest_float(name, low, high, log=log)
        case "int":
            return trial.suggest_int(name, parameter["low"], parameter["high"])
        case "ordinal":  # by position, since a categorical would hide the order from it
            values = parameter["values"]
            return values[trial.suggest_int(name, 0, len(values) - 1)]
    return trial.suggest_categorical(name, parameter["values"])


class Optuna(Peer):
    def __init__(self, task: Task, name: str, seed: int) -> None:
        self.space = task.space
        self.has_pruner = "Hyperband" in name
        sampler = optuna.samplers.GPSampler if "GP" in name else optuna.samplers.TPESampler
        self.study = optuna.create_study(
            study_name=str(seed),  # which decides Hyperband's brackets
            sampler=sampler(seed=seed),
            pruner=optuna.pruners.HyperbandPruner(FIRST_RUNG, EPOCHS) if self.has_pruner else None,
            directions=["minimize"] * task.objectives,
        )

    def ask(self) -> Job:
        job = Job({}, self.study.ask())
        for name, parameter in self.space.items():
            if is_active(parameter, job.config):
                job.config[name] = suggest(job.handle, name, parameter)
        return job

    def tell(self, job: Job, values: list[float]) -> None:
        self.study.tell(job.handle, values)

    def prunes(self, job: Job, epoch: int, value: float) -> bool:
        if not self.has_pruner:
            return False
        job.handle.report(value, epoch)
        if not job.handle.should_prune():
            return False
        self.study.tell(job.handle, state=optuna.trial.TrialState.PRUNED)
        return True

    def preload(self, configs: list[Config], values: list[list[float]]) -> None:
        ranges: dict[str, optuna.distributions.BaseDistribution] = {
            name: optuna.distributions.FloatDistribution(parameter["low"], parameter["high"])
            for name, parameter in self.space.items()
        }
        self.study.add_trials(
            optuna.trial.create_trial(params=config, distributions=ranges, values=value)
            for config, value in zip(configs, values, strict=True)
        )


def deephyper_problem(space: Space) -> HpProblem:
    problem = HpProblem()
    for name, parameter in space.items():
        prior = "log-uniform" if parameter.get("log") else "uniform"
        match parameter["type"]:
            case "float":
                domain: Any = (float(parameter["low"]), float(parameter["high"]), prior)
            case "int":
                domain = (parameter["low"], parameter["high"], prior)
            case _:
                domain = parameter["values"]
        child = problem.add_hyperparameter(domain, name)
        for parent, values in parameter.get("when", {}).items():
            problem.add_condition(ConfigSpace.InCondition(child, problem.space[parent], values))
    return problem


def active_values(space: Space, values: Any) -> Config:
    return {k: np.asarray(values[k]).item() for k, p in space.items() if is_active(p, values)}


class DeepHyper(Peer):
    def __init__(self, task: Task, seed: int) -> None:
        self.space = task.space
        self.logs = tempfile.TemporaryDirectory()
        self.search = CBO(deephyper_problem(task.space), random_state=seed, log_dir=self.logs.name)
        self.search._setup_optimizer()
        # In a conditional space it rejects its own proposals, if rounding takes one past a bound.
        own = self.search._opt.space
        deactivate = own.deactivate_inactive_dimensions
        own.deactivate_inactive_dimensions = lambda values: deactivate(
            [
                min(max(value, dimension.low), dimension.high)
                if hasattr(dimension, "low")
                else value
                for value, dimension in zip(values, own.dimensions, strict=True)
            ]
        )

    def ask(self) -> Job:
        (asked,) = self.search.ask(1)
        return Job(active_values(self.space, asked), asked)

    def tell(self, job: Job, values: list[float]) -> None:
        self.preload([job.handle], [values])

    def preload(self, configs: list[Config], values: list[list[float]]) -> None:
        gains = [-row[0] if len(row) == 1 else tuple(-v for v in row) for row in values]
        self.search.tell(list(zip(configs, gains, strict=True)))


class Smac(Peer):
    def __init__(self, task: Task, multi_fidelity: bool, seed: int, workers: int) -> None:
        self.space = task.space
        self.logs = tempfile.TemporaryDirectory()
        budgets = {"min_budget": FIRST_RUNG, "max_budget": EPOCHS} if multi_fidelity else {}
        scenario = smac.Scenario(
            deephyper_problem(task.space).space,
            deterministic=True,
            objectives=[f"f{i}" for i in range(task.objectives)],
            n_trials=task.trials * workers,  # only sizes the initial design
            seed=seed,
            output_directory=Path(self.logs.name),
            **budgets,
        )
        facades = [smac.HyperparameterOptimizationFacade, smac.MultiFidelityFacade]
        self.smac = facades[multi_fidelity](scenario, None, logging_level=50)

    def ask(self) -> Job:
        info = self.smac.ask()
        epochs = round(info.budget) if info.budget else None
        return Job(active_values(self.space, info.config), info, epochs)

    def tell(self, job: Job, values: list[float]) -> None:
        cost = values if len(values) > 1 else values[0]
        self.smac.tell(job.handle, smac.runhistory.TrialValue(cost), save=False)


def make_peer(name: str, task: Task, seed: int, workers: int = 1) -> Peer:
    if name in ("BOHB", "MOBSTER", "DyHPO"):
        from search_syne_tune import SyneTune  # which imports this module

        return SyneTune(task, name, seed)
    if name.startswith("SMAC"):
        return Smac(task, "multi-fidelity" in name, seed, workers)
    return DeepHyper(task, seed) if name == "DeepHyper" else Optuna(task, name, seed)
