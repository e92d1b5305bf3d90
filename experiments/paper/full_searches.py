"""Runs the paper's two searches at its own budget, plots them, and tests their winners.

Usage: WFHPS_DATA=DIR experiments/benchmarks/peers.sh experiments/paper/full_searches.py [STEP...]
A second run goes on where the first one stopped.
"""

import argparse
import io
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from runner import HERE, Runner, Settings, options, print_table, settings_of, wfhps
from search_plots import plot_searches
from searches import WFHPS, measure

SEARCHES = ["accuracy", "accuracy-roc-auc"]
UNTUNED: Settings = {"space": {}, "search": {}, "constraints": {}}


def experiment(name: str) -> Path:
    return HERE / f"search-{name}.json"


def search(name: str, budget: argparse.Namespace) -> None:
    settings: Settings = {"search.threads": 1}
    if budget.time:
        settings["search.time"] = budget.time
    if budget.widths:
        settings["space.hidden_size.values"] = budget.widths
    flags = [f"--store={budget.folder / name}.db", f"--workers={budget.cores}"]
    cost = measure([WFHPS, "search", str(experiment(name)), *options(settings), *flags])
    with (budget.folder / f"{name}.costs").open("a") as costs:
        print(json.dumps(asdict(cost)), file=costs)


def read_trials(name: str, budget: argparse.Namespace) -> pd.DataFrame:
    """In the order of their ends. `minutes` leaves out any pause between two starts."""
    sql = """select *, sum(seconds) over (order by finished) / 60 as minutes,
        trial in (select trial from pareto) as on_front
        from results where state in ('complete', 'pruned') order by finished"""
    rows = wfhps("query", budget.folder / f"{name}.db", sql, "--format=csv")
    trials = pd.read_csv(io.StringIO(rows)).astype({"on_front": bool})
    trials["minutes"] /= budget.cores
    trials["eligible"] = trials["state"] == "complete"
    for metric, limits in json.loads(experiment(name).read_text()).get("constraints", {}).items():
        trials["eligible"] &= trials[metric] >= limits["min"]
    return trials


def run_searches(budget: argparse.Namespace) -> None:
    for name in SEARCHES:
        search(name, budget)


def print_costs(budget: argparse.Namespace) -> None:
    def cells(name: str) -> list[object]:
        states = read_trials(name, budget)["state"]
        costs = pd.read_json(budget.folder / f"{name}.costs", lines=True)
        minutes = [f"{costs[column].sum() / 60:.1f}" for column in ("seconds", "cpu_seconds")]
        return [name, len(states), sum(states == "complete"), *minutes]

    columns = ["search", "trials", "complete", "wall minutes", "processor minutes"]
    print_table("Cost", columns, map(cells, SEARCHES))


def plot(budget: argparse.Namespace) -> None:
    untuned = Runner(budget.folder, budget.cores).train(UNTUNED, [1], experiment(SEARCHES[0]))
    single, both = (read_trials(name, budget) for name in SEARCHES)
    plot_searches(single, both, untuned, budget.folder / "paper-searches.png")


def winners(budget: argparse.Namespace) -> Iterator[tuple[str, Settings]]:
    yield "untuned", UNTUNED
    for name in SEARCHES:
        for best in json.loads(wfhps("best", budget.folder / f"{name}.db", "--format=json")):
            label = f"{name}, best {best['objective']}: trial {best['trial']}"
            yield label, UNTUNED | settings_of(experiment(name), best)


def print_winners(budget: argparse.Namespace) -> None:
    metrics = ["accuracy", "balanced_accuracy", "roc_auc"]

    def cells(label: str, settings: Settings) -> list[object]:
        seeds = range(1, budget.repeats + 1)
        scores = Runner(budget.folder, budget.cores).train(settings, seeds, experiment(SEARCHES[0]))
        return [label, *map(scores.summary, metrics)]

    rows = (cells(*winner) for winner in winners(budget))
    print_table("Test figures", ["configuration", *metrics], rows)


STEPS = {"search": run_searches, "costs": print_costs, "plot": plot, "winners": print_winners}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="*", choices=[*STEPS], help="default: all")
    parser.add_argument("--time", help="the most that each search may take now, such as 45m")
    parser.add_argument("--widths", type=int, nargs="+", help="search these alone")
    parser.add_argument("--repeats", type=int, default=10, help="seeds, each with its own split")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--folder", type=Path, default="build/paper", help="results to resume from")
    budget = parser.parse_args()
    budget.folder.mkdir(parents=True, exist_ok=True)
    for step in budget.steps or STEPS:
        STEPS[step](budget)


if __name__ == "__main__":
    main()
