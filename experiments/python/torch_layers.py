"""An Optuna script: a PyTorch network with a variable number of layers, and pruning."""

import optuna
import torch
from sklearn.datasets import load_digits

pixels, digits = load_digits(return_X_y=True)
images, labels = torch.tensor(pixels / 16, dtype=torch.float32), torch.tensor(digits)
TRAINING = 1300


def build(trial: optuna.Trial) -> torch.nn.Module:
    layers: list[torch.nn.Module] = []
    width = images.shape[1]
    for i in range(trial.suggest_int("layers", 1, 3)):
        units = trial.suggest_int(f"units_{i}", 8, 128, log=True)
        dropout = trial.suggest_float(f"dropout_{i}", 0, 0.5)
        layers += [torch.nn.Linear(width, units), torch.nn.ReLU(), torch.nn.Dropout(dropout)]
        width = units
    return torch.nn.Sequential(*layers, torch.nn.Linear(width, 10))


def objective(trial: optuna.Trial) -> float:
    model = build(trial)
    method = getattr(torch.optim, trial.suggest_categorical("optimizer", ["Adam", "SGD"]))
    optimizer = method(model.parameters(), lr=trial.suggest_float("rate", 1e-4, 0.3, log=True))
    for epoch in range(15):
        model.train()
        for batch in torch.randperm(TRAINING).split(128):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
        model.eval()
        accuracy = (model(images[TRAINING:]).argmax(1) == labels[TRAINING:]).float().mean().item()
        trial.report(accuracy, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned()
    return accuracy


if __name__ == "__main__":
    study = optuna.create_study(direction="maximize")
    study.optimize(objective, n_trials=40)
    print(study.best_params)
