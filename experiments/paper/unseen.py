"""Runs `wfhps detect` on what training never saw: another workflow, or other days' runs."""

import glob
import io
import json
import random
import re
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from runner import (
    HERE,
    WORKFLOWS,
    Runner,
    Scores,
    Settings,
    Workflow,
    print_table,
    settings_of,
    wfhps,
)
from sklearn import metrics

BATCHES = HERE.parent / "genome-a-batches.json"
BASELINE_RUNS = 20
SCORES = ["binary", "balanced", "ROC-AUC", "multi"]


def read_causes(verdicts: pd.DataFrame) -> pd.Series:
    """A job's label is in its run's file if that has a column for it, and else in the folder."""
    labels = verdicts["run"].map(lambda run: Path(run).parent.name)
    if "job" in verdicts and "anomaly_type" in pd.read_csv(verdicts["run"][0], nrows=0):
        runs = {run: pd.read_csv(run, index_col=0)["anomaly_type"] for run in set(verdicts["run"])}
        cases = zip(verdicts["run"], verdicts["job"], strict=True)
        labels = pd.Series([runs[run][job] for run, job in cases]).fillna("normal")
    return labels.str.split("_").str[0]


def score(model: Path, workflow: Workflow, runs: list[Path], baseline: list[Path]) -> list[float]:
    flags = ["--dag", workflow["dag"], *(f"--baseline={run}" for run in baseline)]
    # Status 1 stands for the few runs that do not match their DAG.
    printed = wfhps("detect", model, *runs, *flags, "--format=csv", allowed=(0, 1))
    verdicts = pd.read_csv(io.StringIO(printed))
    causes = read_causes(verdicts)
    faulty = causes != "normal"
    return [
        float(max(faulty.mean(), 1 - faulty.mean())),
        metrics.accuracy_score(faulty, verdicts["probability"] > 0.5),
        metrics.balanced_accuracy_score(faulty, verdicts["probability"] > 0.5),
        metrics.roc_auc_score(faulty, verdicts["probability"]),
        metrics.accuracy_score(causes, verdicts["cause"].fillna("normal")),
    ]


def leave_out(runner: Runner, level: str) -> Iterator[list[object]]:
    for workflow in WORKFLOWS:
        others = [other for other in WORKFLOWS if other != workflow]
        model = runner.model({"data.workflows": others, "model.level": level})
        every = sorted(map(Path, glob.glob(workflow["runs"])))
        normal = [run for run in every if run.parent.name == "normal"]
        usable = wfhps("detect", model, *normal, "--dag", workflow["dag"], allowed=(0, 1))
        baseline = random.Random(1).sample([r for r in normal if str(r) in usable], BASELINE_RUNS)
        runs = [run for run in every if run not in baseline]
        informed = score(model, workflow, runs, baseline)[1:]
        yield [workflow["name"], *score(model, workflow, runs, []), *informed]


def print_unseen(runner: Runner) -> None:
    columns = ["left out", "majority", *SCORES, f"with baseline: {SCORES[0]}", *SCORES[1:]]
    for level in ("graph", "node"):
        print_table(f"Each workflow left out, {level} level", columns, leave_out(runner, level))


def batch_of(run: Path) -> tuple[bool, str, str]:
    """Runs that were collected together share a label and a stamp. Normal ones sort first."""
    return run.parent.name != "normal", run.parent.name, re.findall(r"\d{8}T\d{6}", run.name)[0]


def chosen_by_search(runner: Runner, settings: Settings) -> Settings:
    return settings_of(BATCHES, runner.best_trials(BATCHES, settings)[0])


def print_test_groups(runner: Runner, seeds: range) -> None:
    """As a user would run the experiment: each seed sets other batches aside for the test."""
    by_group = json.loads(BATCHES.read_text())
    default: Settings = {"data.workflows": WORKFLOWS[:1], "data.group": by_group["data"]["group"]}
    default |= {"model.classes": "binary", "model.split": "group", "model.folds": 3}
    by_run: Settings = {"model.split": "run", "model.folds": 1}
    chosen = {seed: chosen_by_search(runner, {"seed": seed}) for seed in seeds}

    def tuned(settings: Settings) -> Scores:
        return Scores([runner.train(chosen[s] | settings, [s], BATCHES).seeds[0] for s in seeds])

    models = {
        "the defaults": runner.train(default, seeds),
        "the experiment's fixed settings": runner.train({}, seeds, BATCHES),
        "tuned": tuned({}),
        "tuned, but split by run": tuned(by_run),
    }
    names = ["accuracy", "balanced_accuracy", "roc_auc"]
    rows = ([name, s.majority(), *map(s.summary, names)] for name, s in models.items())
    print_table("Genome A, split by batch", ["model", "majority", *SCORES[:3]], rows)


def print_new_days(runner: Runner, seeds: range) -> None:
    """Only Genome A's normal runs come from several batches; each fold holds out one of them."""
    workflow = WORKFLOWS[0]
    every = sorted(map(Path, glob.glob(workflow["runs"])))
    batches = sorted(set(map(batch_of, every)))
    folds = sum(not faulty for faulty, _, _ in batches)
    held_out = [[r for r in every if batch_of(r) in batches[i::folds]] for i in range(folds)]
    final: Settings = {"model.split": "run", "model.folds": 1, "model.keep": "last"}
    models: dict[str, Callable[[Settings], Path]] = {
        "the defaults": runner.model,
        "the experiment's fixed settings": lambda others: runner.model(others | final, BATCHES),
        "tuned": lambda others: runner.model(
            others | chosen_by_search(runner, others) | final, BATCHES
        ),
    }

    def score_fold(name: str, held: list[Path], seed: int) -> list[float]:
        others = [workflow | {"runs": [str(run) for run in every if run not in held]}]
        return score(models[name]({"data.workflows": others, "seed": seed}), workflow, held, [])

    def row(name: str) -> list[object]:
        scores = [score_fold(name, held, seed) for seed in seeds for held in held_out]
        by_fold = (statistics.mean(s[2] for s in scores[i::folds]) for i in range(folds))
        means = [statistics.mean(column) for column in zip(*scores, strict=True)]
        return [name, *means[:4], ", ".join(f"{mean:.2f}" for mean in by_fold)]

    columns = ["model", "majority", *SCORES[:3], "balanced, by fold"]
    print_table("Genome A, whole batches left out", columns, map(row, models))
