"""An Optuna script: LightGBM with cross-validation, on scikit-learn's breast cancer data."""

import lightgbm
import optuna
from sklearn.datasets import load_breast_cancer

features, labels = load_breast_cancer(return_X_y=True)


def objective(trial: optuna.Trial) -> float:
    depth = trial.suggest_int("max_depth", 2, 7)
    settings = {
        "objective": "binary",
        "verbose": -1,
        "max_depth": depth,
        "num_leaves": trial.suggest_int("num_leaves", 2, 2**depth),
        "learning_rate": trial.suggest_float("learning_rate", 1e-3, 0.5, log=True),
        "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 5, 100),
        "boosting": trial.suggest_categorical("boosting", ["gbdt", "dart"]),
    }
    if settings["boosting"] == "dart":
        settings["drop_rate"] = trial.suggest_float("drop_rate", 0.01, 0.5)
    curves = lightgbm.cv(settings, lightgbm.Dataset(features, labels), 60, nfold=3)
    losses = curves["valid binary_logloss-mean"]
    trial.set_user_attr("best_round", losses.index(min(losses)) + 1)
    return min(losses)


if __name__ == "__main__":
    study = optuna.create_study()
    study.optimize(objective, n_trials=40)
    print(study.best_params)
