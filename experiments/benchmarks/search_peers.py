"""Optuna and DeepHyper behind one ask-and-tell interface, with their default settings."""

import tempfile
import warnings
from typing import Any, Protocol

import ConfigSpace
import optuna
from deephyper.hpo import CBO, HpProblem
from search_tasks import Config, Space, Task

warnings.simplefilter("ignore")
optuna.logging.set_verbosity(optuna.logging.ERROR)


class Peer(Protocol):
    def ask(self) -> Config: ...
    def tell(self, values: list[float]) -> None: ...
    def preload(self, configs: list[Config], values: list[list[float]]) -> None: ...


def is_active(parameter: dict[str, Any], config: Config) -> bool:
    return all(config[parent] in values for parent, values in parameter.get("when", {}).items())


class Optuna:
    def __init__(self, task: Task, sampler: optuna.samplers.BaseSampler) -> None:
        self.space: Space = task.space
        self.study = optuna.create_study(sampler=sampler, directions=["minimize"] * task.objectives)

    def suggest(self, name: str, parameter: dict[str, Any]) -> Any:
        match parameter["type"]:
            case "float":
                low, high, log = parameter["low"], parameter["high"], parameter.get("log", False)
                return self.trial.suggest_float(name, low, high, log=log)
            case "int":
                return self.trial.suggest_int(name, parameter["low"], parameter["high"])
            case "ordinal":  # by position, since a categorical would hide the order from it
                values = parameter["values"]
                return values[self.trial.suggest_int(name, 0, len(values) - 1)]
        return self.trial.suggest_categorical(name, parameter["values"])

    def ask(self) -> Config:
        self.trial = self.study.ask()
        config: Config = {}
        for name, parameter in self.space.items():
            if is_active(parameter, config):
                config[name] = self.suggest(name, parameter)
        return config

    def tell(self, values: list[float]) -> None:
        self.study.tell(self.trial, values)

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
        match parameter["type"]:
            case "float":
                prior = "log-uniform" if parameter.get("log") else "uniform"
                domain: Any = (float(parameter["low"]), float(parameter["high"]), prior)
            case "int":
                domain = (parameter["low"], parameter["high"])
            case _:
                domain = parameter["values"]
        child = problem.add_hyperparameter(domain, name)
        for parent, values in parameter.get("when", {}).items():
            problem.add_condition(ConfigSpace.InCondition(child, problem.space[parent], values))
    return problem


class DeepHyper:
    def __init__(self, task: Task, seed: int) -> None:
        self.space = task.space
        self.logs = tempfile.TemporaryDirectory()
        self.search = CBO(deephyper_problem(task.space), random_state=seed, log_dir=self.logs.name)
        self.search._setup_optimizer()

    def ask(self) -> Config:
        (self.asked,) = self.search.ask(1)
        return {k: self.asked[k] for k, p in self.space.items() if is_active(p, self.asked)}

    def tell(self, values: list[float]) -> None:
        self.preload([self.asked], [values])

    def preload(self, configs: list[Config], values: list[list[float]]) -> None:
        gains = [-row[0] if len(row) == 1 else tuple(-v for v in row) for row in values]
        self.search.tell(list(zip(configs, gains, strict=True)))


def make_peer(name: str, task: Task, seed: int) -> Peer:
    if name == "DeepHyper":
        return DeepHyper(task, seed)
    samplers = {"Optuna TPE": optuna.samplers.TPESampler, "Optuna GP": optuna.samplers.GPSampler}
    return Optuna(task, samplers[name](seed=seed))
