"""Checks export and warm start against the real DeepHyper, Optuna and optuna-dashboard."""

import contextlib
import json
import math
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any
from wsgiref.util import setup_testing_defaults

import optuna
import optuna_dashboard
from deephyper.analysis.hpo import (
    filter_failed_objectives,
    parameters_at_max,
    read_results_from_csv,
)
from deephyper.hpo import CBO, HpProblem, RandomSearch
from deephyper.skopt.moo import non_dominated_set
from optuna.storages.journal import JournalFileBackend, JournalStorage
from searches import WFHPS

Checks = Iterator[tuple[str, object, object]]  # what, found, expected

TRAINER = """BEGIN {
    if (rate > 0.05) exit 1
    loss = (log(rate / 0.003)) ^ 2 + (layers - 3) ^ 2 + (method == "sgd")
    for (step = 1; step <= 9; step++) {
        printf "wfhps: {\\"step\\": %d, \\"loss\\": %.9g, ", step, loss + 1 / step
        printf "\\"depth\\": %d, \\"rate_squared\\": %.9g}\\n", layers, rate ^ 2
        fflush()
    }
}"""
SPACE = {
    "rate": {"type": "float", "low": 1e-5, "high": 0.1, "log": True},
    "layers": {"type": "int", "low": 1, "high": 6},
    "method": {"type": "categorical", "values": ["adam", "sgd"]},
}
MOMENTUM = {"type": "float", "low": 0, "high": 0.9, "step": 0.1, "when": {"method": ["sgd"]}}
OBJECTIVES = {"loss": "minimize", "depth": "maximize"}
UNCONSTRAINED_FRONT = """
    select trial from results t where state = 'complete' and not exists (
        select * from results o where state = 'complete' and o.loss <= t.loss and o.depth >= t.depth
        and (o.loss < t.loss or o.depth > t.depth))"""


def wfhps(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([WFHPS, *arguments], capture_output=True, text=True, check=True)


def rows(sql: str) -> Any:
    return json.loads(wfhps("query", "e.db", sql, "--format=json").stdout)


def search(objectives: int, settings: dict[str, object], **members: object) -> str:
    variables = [word for name in SPACE for word in ("-v", f"{name}={{{name}}}")]
    experiment = {
        "model": {"type": "command", "run": ["awk", *variables, TRAINER]},
        "space": SPACE,
        "objectives": dict(list(OBJECTIVES.items())[:objectives]),
        "search": settings,
        **members,
    }
    Path("e.json").write_text(json.dumps(experiment))
    return wfhps("search", "e.json", "--workers=1").stderr


def deephyper_problem() -> Any:
    problem = HpProblem()
    problem.add_hyperparameter((1e-5, 0.1, "log-uniform"), "rate")
    problem.add_hyperparameter((1, 6), "layers")
    problem.add_hyperparameter(["adam", "sgd"], "method")
    return problem


def dashboard_page(storage: Any, path: str) -> Any:
    """Calls optuna-dashboard's web application in this process."""
    environment = {"PATH_INFO": path}
    setup_testing_defaults(environment)
    application = optuna_dashboard.wsgi(storage)
    return json.loads(b"".join(application(environment, lambda *_: None)))


def check_export(objectives: int) -> Checks:
    members = {
        "space": {**SPACE, "momentum": MOMENTUM},
        "constraints": {"rate_squared": {"max": 4e-6}},
    }
    search(objectives, {"trials": 80, "surrogate": "random", "pruner": "median"}, **members)
    front = {row["trial"] for row in rows("select trial from pareto")}
    states = [row["state"][:4] for row in rows("select state from results")]
    yield "the store has trials of each kind", set(states), {"comp", "prun", "fail"}

    wfhps("export", "e.db", "--to=deephyper", "-o", "results.csv")
    table, _ = filter_failed_objectives(read_results_from_csv("results.csv"))
    losses = -table.filter(regex="^objective").to_numpy()
    found = set(table.job_id[non_dominated_set(losses)])
    yield "DeepHyper finds the best trials", found, front
    if objectives == 1:
        rate = parameters_at_max(read_results_from_csv("results.csv"))[0]["rate"]
        expected = rows("select rate from best")[0]["rate"]
        yield "DeepHyper's parameters_at_max agrees", math.isclose(rate, expected), True
    resumed = CBO(deephyper_problem(), log_dir="resumed")
    resumed.fit_surrogate("results.csv")
    yield "DeepHyper searches on from it", set(resumed.ask(1)[0]), set(SPACE)

    wfhps("export", "e.db", "--to=optuna", "-o", "journal.log")
    storage = JournalStorage(JournalFileBackend("journal.log"))
    study = optuna.load_study(study_name="e", storage=storage)
    yield "Optuna has every trial's state", [t.state.name.lower()[:4] for t in study.trials], states
    found = {trial.user_attrs["wfhps_trial"] for trial in study.best_trials}
    yield "Optuna finds the best trials", found, front
    page = dashboard_page(storage, "/api/studies/0")
    found = {trial["number"] + 1 for trial in page["best_trials"]}
    # With several objectives, the dashboard's list takes no account of constraints.
    expected = front if objectives == 1 else {row["trial"] for row in rows(UNCONSTRAINED_FRONT)}
    yield "optuna-dashboard finds the best trials", found, expected
    study.optimize(lambda trial: optuna_objective(trial, objectives), 3, catch=ValueError)
    yield "Optuna searches on from it", len(study.trials), len(states) + 3


def loss_of(rate: float, layers: int, method: str) -> float:
    return math.log(rate / 0.003) ** 2 + (layers - 3) ** 2 + (method == "sgd") + 1 / 9


def optuna_objective(trial: Any, objectives: int) -> list[float]:
    rate = trial.suggest_float("rate", 1e-5, 0.1, log=True)
    layers = trial.suggest_int("layers", 1, 6)
    method = trial.suggest_categorical("method", ["adam", "sgd"])
    if rate > 0.05:
        raise ValueError("diverged")
    return [loss_of(rate, layers, method), layers][:objectives]


def deephyper_objective(parameters: Any, objectives: int) -> object:
    loss = loss_of(**parameters)
    values = (-loss, float(parameters["layers"])) if objectives > 1 else -loss
    return "F_diverged" if parameters["rate"] > 0.05 else values


def check_warm_start(objectives: int) -> Checks:
    directions: list[Any] = list(OBJECTIVES.values())[:objectives]
    sampler = optuna.samplers.RandomSampler(seed=1)
    study = optuna.create_study(
        study_name="mine",
        directions=directions,
        sampler=sampler,
        storage=JournalStorage(JournalFileBackend("journal.log")),
    )
    study.optimize(lambda trial: optuna_objective(trial, objectives), 60, catch=ValueError)
    RandomSearch(deephyper_problem(), random_state=1).search(
        lambda job: deephyper_objective(job.parameters, objectives), max_evals=60
    )
    for peer, path in (("Optuna", "journal.log"), ("DeepHyper", "results.csv")):
        Path("e.db").unlink(missing_ok=True)
        log = search(objectives, {"trials": 5, "warm_start": path})
        yield f"wfhps takes all of {peer}'s trials", "warm start: 60 trials" in log, True
        # One random trial in a hundred is this good.
        yield "and starts near the best", rows("select loss from best")[0]["loss"] < 0.4, True


def main() -> int:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(", ".join(f"{p} {version(p)}" for p in ("deephyper", "optuna", "optuna-dashboard")))
    failures = 0
    for objectives in (1, 2):
        for check in (check_export, check_warm_start):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                for what, found, expected in check(objectives):
                    verdict = "ok" if found == expected else f"FAILED: {found}, not {expected}"
                    print(f"{objectives} objective(s)  {what:45} {verdict}")
                    failures += found != expected
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
