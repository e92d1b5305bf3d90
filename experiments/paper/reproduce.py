"""Runs the paper's Tables 3 to 7, then our own experiments.

Usage: WFHPS_DATA=DIR experiments/benchmarks/peers.sh experiments/paper/reproduce.py [PART...]
"""

import argparse
import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import published
from runner import HERE, WORKFLOWS, Runner, Scores, Settings, print_table, settings_of
from unseen import print_new_days, print_test_groups, print_unseen

Rows = Iterator[Sequence[object]]
SIDES = ["paper", "majority", "`paper` preset", "default"]
CLASSES = ["binary", "multi"]
ENSEMBLE = 4


@dataclass
class Study:
    runner: Runner
    budget: argparse.Namespace

    @property
    def seeds(self) -> range:
        return range(1, self.budget.repeats + 1)

    def compare(self, settings: Settings) -> tuple[Scores, Scores]:
        """The paper preset, which at node level splits by job as the paper does, and ours."""
        split = "job" if settings["model.level"] == "node" else "run"
        paper = settings | {"model.preset": "paper", "model.split": split}
        paper_seeds = range(1, (self.budget.paper_repeats or self.budget.repeats) + 1)
        return self.runner.train(paper, paper_seeds), self.runner.train(settings, self.seeds)

    def cells(self, figure: float, settings: Settings) -> list[object]:
        paper, ours = self.compare(settings)
        return [figure, ours.majority(), paper, ours]


def task(workflows: object, level: str, classes: str) -> Settings:
    return {"data.workflows": workflows, "model.level": level, "model.classes": classes}


def print_level(study: Study, table: str, level: str) -> None:
    groups = {workflow["name"]: [workflow] for workflow in WORKFLOWS} | {"all": WORKFLOWS}
    figures = dict(zip(groups, published.BY_LEVEL[level], strict=True))

    def accuracies() -> Rows:
        for name, workflows in groups.items():
            binary = study.cells(figures[name][0], task(workflows, level, "binary"))
            yield [name, *binary, *study.cells(figures[name][4], task(workflows, level, "multi"))]

    metrics = ["f1", "recall", "precision"]

    def details() -> Rows:
        for name, workflows in groups.items():
            paper, ours = study.compare(task(workflows, level, "binary"))
            yield [name] + [
                f"{figure:.3f} / {paper.mean(metric):.3f} / {ours.mean(metric):.3f}"
                for metric, figure in zip(metrics, figures[name][1:4], strict=True)
            ]

    columns = ["workflow", f"binary: {SIDES[0]}", *SIDES[1:], f"multi: {SIDES[0]}", *SIDES[1:]]
    print_table(f"{table}: accuracy at {level} level", columns, accuracies())
    print_table(f"{table}: paper / `paper` preset / default", ["workflow", *metrics], details())


def print_filtered(study: Study, title: str, key: str, figures: dict[str, list[float]]) -> None:
    def rows() -> Rows:
        for fault, accuracies in figures.items():
            for workflow, figure in zip(WORKFLOWS, accuracies, strict=False):
                settings = task([workflow], "graph", "binary") | {key: [fault]}
                yield [fault, workflow["name"], *study.cells(figure, settings)]

    print_table(title, ["fault", "workflow", *SIDES], rows())


def print_models(study: Study) -> None:
    from baselines import baseline_accuracies

    settings = task(WORKFLOWS[:1], "graph", "binary")
    paper, ours = study.compare(settings)
    measured: dict[str, object] = {
        **baseline_accuracies(study.seeds),
        "GCN": paper,
        "GCN, default": ours,
        "forest, default": study.runner.train(settings | {"model.type": "forest"}, study.seeds),
        "majority": ours.majority(),
    }
    rows = [
        [name, published.BY_MODEL.get(name, ""), measured.get(name, "only quoted")]
        for name in {**published.BY_MODEL, **measured}
    ]
    print_table("Table 7: models on Genome A", ["model", "paper", "here"], rows)


def tune(study: Study, workflow: object, level: str) -> list[Scores]:
    """Each split has a search of its own, whose choice serves both tasks."""
    experiment = HERE / "tuning.json"
    results = [Scores([]) for _ in CLASSES]
    for seed in study.seeds:
        budget = {"seed": seed, "search.trials": study.budget.tuning_trials}
        [trial] = study.runner.best_trials(experiment, task([workflow], level, "multi") | budget)
        best = settings_of(experiment, trial)
        for scores, classes in zip(results, CLASSES, strict=True):
            settings = task([workflow], level, classes) | best | {"model.ensemble": ENSEMBLE}
            scores.seeds += study.runner.train(settings, [seed], experiment).seeds
    return results


def print_tuned(study: Study) -> None:
    levels = ["graph", "node"]

    def rows() -> Rows:
        tuned, default = [], []
        for workflow in WORKFLOWS:
            tuned.append([scores for level in levels for scores in tune(study, workflow, level)])
            tasks = [task([workflow], level, classes) for level in levels for classes in CLASSES]
            default.append([study.runner.train(settings, study.seeds) for settings in tasks])
            yield [workflow["name"], *tuned[-1]]
        for name, table in (("mean", tuned), ("mean of the untuned defaults", default)):
            columns = zip(*table, strict=True)
            yield [name, *(statistics.mean(s.mean() for s in column) for column in columns)]

    columns = ["workflow", *(f"{level}, {classes}" for level in levels for classes in CLASSES)]
    print_table("Settings chosen on each split's validation runs", columns, rows())


PARTS: dict[str, Callable[[Study], None]] = {
    "table3": lambda study: print_level(study, "Table 3", "graph"),
    "table4": lambda study: print_level(study, "Table 4", "node"),
    "table5": lambda study: print_filtered(
        study, "Table 5: by category of fault", "data.categories", published.BY_CATEGORY
    ),
    "table6": lambda study: print_filtered(
        study, "Table 6: by strength of fault", "data.levels", published.BY_STRENGTH
    ),
    "table7": print_models,
    "tuned": print_tuned,
    "unseen": lambda study: print_unseen(study.runner),
    "groups": lambda study: print_test_groups(study.runner, study.seeds),
    "days": lambda study: print_new_days(study.runner, study.seeds),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=[*PARTS], help="default: all")
    parser.add_argument("--repeats", type=int, default=10, help="seeds, each with its own split")
    parser.add_argument("--paper-repeats", type=int, help="for the paper preset, if fewer")
    parser.add_argument("--tuning-trials", type=int, default=50, help="in each search of `tuned`")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--folder", type=Path, default="build/paper", help="results to resume from")
    budget = parser.parse_args()
    budget.folder.mkdir(parents=True, exist_ok=True)
    study = Study(Runner(budget.folder, budget.cores), budget)
    for part in budget.parts or PARTS:
        PARTS[part](study)


if __name__ == "__main__":
    main()
