"""An Optuna script: a random forest's accuracy against its size."""

import optuna
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

pixels, digits = load_digits(return_X_y=True)
TRAINING = 1300


def objective(trial: optuna.Trial) -> tuple[float, int]:
    forest = RandomForestClassifier(
        trial.suggest_int("trees", 1, 40, log=True),
        max_depth=trial.suggest_categorical("max_depth", [None, 4, 8]),
        max_features=trial.suggest_categorical("max_features", ["sqrt", 1, 1.0]),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 30, log=True),
        random_state=0,
    ).fit(pixels[:TRAINING], digits[:TRAINING])
    nodes = sum(tree.tree_.node_count for tree in forest.estimators_)
    return forest.score(pixels[TRAINING:], digits[TRAINING:]), nodes


if __name__ == "__main__":
    study = optuna.create_study(directions=["maximize", "minimize"])
    study.optimize(objective, n_trials=40)
    print([trial.values for trial in study.best_trials])
