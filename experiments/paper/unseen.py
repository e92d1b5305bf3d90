"""Runs `wfhps detect` on what training never saw: another workflow, or other days' runs."""

import glob
import io
import random
import re
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from runner import HERE, WORKFLOWS, Runner, Settings, Workflow, print_table, settings_of, wfhps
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


def print_new_days(runner: Runner) -> None:
    """Only Genome A's normal runs come from several batches; each fold holds out one of them."""
    workflow = WORKFLOWS[0]
    every = sorted(map(Path, glob.glob(workflow["runs"])))
    batches = sorted(set(map(batch_of, every)))
    folds = sum(not faulty for faulty, _, _ in batches)

    def default(held: list[Path], level: str) -> Path:
        return runner.model(without(held) | {"model.level": level})

    def without(held: list[Path]) -> Settings:
        return {"data.workflows": [workflow | {"runs": [str(r) for r in every if r not in held]}]}

    def tuned(held: list[Path], split: str) -> Path:
        """The search sees only the other batches, and its choice then learns from all of those."""
        protocol = {"model.split": split, "model.folds": 3 if split == "group" else 1}
        trials = runner.best_trials(BATCHES, without(held) | protocol)
        final = {"model.split": "run", "model.folds": 1, "model.keep": "last"}
        return runner.model(without(held) | settings_of(BATCHES, trials[0]) | final, BATCHES)

    held_out = [[r for r in every if batch_of(r) in batches[i::folds]] for i in range(folds)]
    models: dict[str, Callable[[list[Path]], Path]] = {
        "graph, tuned on groups": lambda held: tuned(held, "group"),
        "graph, untuned": lambda held: default(held, "graph"),
        "graph, tuned on a split by run": lambda held: tuned(held, "run"),
        "node, untuned": lambda held: default(held, "node"),
    }

    def row(name: str) -> list[object]:
        scores = [score(models[name](held), workflow, held, []) for held in held_out]
        by_fold = ", ".join(f"{fold[2]:.2f}" for fold in scores)
        return [name, *map(statistics.mean, zip(*scores, strict=True)), by_fold]

    columns = ["model", "majority", *SCORES, "balanced, by fold"]
    print_table("Genome A, whole batches left out", columns, map(row, models))
