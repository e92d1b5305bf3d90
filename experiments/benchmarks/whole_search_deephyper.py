"""The peers' side of whole_search.py, which starts it with: FOLDER EPOCHS TRIALS WORKERS."""

import dataclasses
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from deephyper.evaluator import Evaluator
from deephyper.hpo import CBO, HpProblem
from epoch_torch import Stock, random_weights

FOLDER = Path(sys.argv[1])
EPOCHS, TRIALS, WORKERS = map(int, sys.argv[2:])
PROBLEM = pickle.loads((FOLDER / "problem.pickle").read_bytes())
RUNS = np.random.default_rng(1).permutation(len(PROBLEM.labels))
TRAINING, VALIDATION, _ = np.split(RUNS, [len(RUNS) * 3 // 5, len(RUNS) * 4 // 5])


def train(job: Any) -> float:
    config = job.parameters
    problem = dataclasses.replace(PROBLEM, order=TRAINING, dropout=config["dropout"])
    model = Stock(problem, random_weights(problem, config["hidden_size"]))
    model.optimiser = torch.optim.Adam(
        model.weights.values(), config["learning_rate"], weight_decay=config["weight_decay"]
    )
    for _ in range(EPOCHS):
        model.epoch()
    validation = torch.tensor(VALIDATION)
    model.collated[id(validation)] = model.collate(validation)
    with torch.no_grad():
        verdicts = model.logits(validation, False).argmax(1).numpy()
    return float((verdicts == PROBLEM.labels[VALIDATION].flatten()).mean())


def main() -> None:
    space = HpProblem()
    space.add_hyperparameter([16, 32, 64, 128, 256], "hidden_size")
    space.add_hyperparameter((0.0, 0.5), "dropout")
    space.add_hyperparameter((1e-5, 1e-2, "log-uniform"), "learning_rate")
    space.add_hyperparameter((0.0, 1e-3), "weight_decay")
    evaluator = Evaluator.create(train, method="process", method_kwargs={"num_workers": WORKERS})
    search = CBO(space, random_state=1, log_dir=str(FOLDER))
    search.search(evaluator, max_evals=TRIALS, max_evals_strict=True)


if __name__ == "__main__":
    main()
