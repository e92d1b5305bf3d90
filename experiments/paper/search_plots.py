"""Draws the two searches as the paper's Figures 10 and 11 do."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from runner import Scores

TRIAL_STYLES: dict[str, dict[str, Any]] = {
    "pruned": {"color": "silver", "s": 10, "label": "pruned"},
    "complete": {"color": "black", "s": 14, "label": "complete"},
}
MAJORITY_STYLE: dict[str, Any] = {"color": "grey", "linestyle": ":", "label": "majority class"}


def draw_trials(axes: Any, trials: pd.DataFrame, x: str, y: str) -> None:
    for state, style in TRIAL_STYLES.items():
        axes.scatter(x, y, data=trials[trials["state"] == state], **style)


def draw_accuracy(axes: Any, trials: pd.DataFrame, untuned: Scores) -> None:
    draw_trials(axes, trials, "minutes", "accuracy")
    eligible = trials[trials["eligible"]]
    records = eligible[eligible["accuracy"] == eligible["accuracy"].cummax()]
    axes.scatter("minutes", "accuracy", data=records, color="red", label="best so far")
    axes.axhline(untuned.mean(column="validation"), color="green", label="untuned")
    axes.axhline(untuned.majority(), **MAJORITY_STYLE)
    axes.set(title="Search for accuracy", xlabel="minutes", ylabel="validation accuracy")


def draw_front(axes: Any, trials: pd.DataFrame, untuned: Scores) -> None:
    draw_trials(axes, trials, "roc_auc", "accuracy")
    front = trials[trials["on_front"]]
    axes.scatter("roc_auc", "accuracy", data=front, color="red", label="Pareto front")
    place = [untuned.mean(metric, "validation") for metric in ("roc_auc", "accuracy")]
    axes.scatter(*place, color="green", marker="D", label="untuned")
    axes.axhline(untuned.majority(), **MAJORITY_STYLE)
    axes.set(title="Search for accuracy and ROC-AUC", xlabel="validation ROC-AUC")


def plot_searches(single: pd.DataFrame, both: pd.DataFrame, untuned: Scores, path: Path) -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), sharey=True, layout="constrained")
    draw_accuracy(left, single, untuned)
    draw_front(right, both, untuned)
    for axes in (left, right):
        axes.legend(loc="lower right")
    figure.savefig(path, dpi=100)
