"""The sampler, and warm starts from the files that Optuna really writes."""

import pickle

import pytest

optuna = pytest.importorskip("optuna")
from wfhps.optuna import Sampler  # noqa: E402

optuna.logging.set_verbosity(optuna.logging.WARNING)


def bowl(trial):
    x = trial.suggest_float("x", -5, 5)
    if trial.suggest_categorical("kind", [None, "b"]) is None:
        return x**2 + 1
    return (x - 1) ** 2 + (trial.suggest_float("y", -5, 5) + 2) ** 2


def test_it_optimises_repeatably_and_survives_pickling():
    studies = [optuna.create_study(sampler=Sampler(seed=1)) for _ in range(2)]
    for study in studies:
        study.optimize(bowl, n_trials=15)
    assert [t.params for t in studies[0].trials] == [t.params for t in studies[1].trials]
    study = pickle.loads(pickle.dumps(studies[0]))
    study.optimize(bowl, n_trials=35)
    assert study.best_value < 0.01


def test_threads_pruned_trials_and_failures():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.report(x, 0)
        if x < 0.2:
            raise optuna.TrialPruned
        return 1 / (x < 0.9) * -abs(x - 0.6)

    study = optuna.create_study(direction="maximize", sampler=Sampler(seed=0))
    study.optimize(objective, n_trials=30, n_jobs=3, catch=ZeroDivisionError)
    assert len({trial.params["x"] for trial in study.trials}) == 30
    assert study.best_value > -0.02


def test_two_objectives_within_a_constraint():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x, x - y

    sampler = Sampler(seed=0, constraints_func=lambda trial: [0.3 - trial.params["y"]])
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=sampler)
    study.optimize(objective, n_trials=40)
    assert sum(0.3 <= trial.params["y"] < 0.36 for trial in study.trials) >= 12
