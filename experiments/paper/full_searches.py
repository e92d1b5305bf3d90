"""Runs the paper's two searches at its own budget, plots them, and tests their winners.

Usage: WFHPS_DATA=DIR experiments/benchmarks/peers.sh experiments/paper/full_searches.py
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from runner import HERE, Settings, options
from searches import WFHPS, measure

SEARCHES = ["accuracy", "accuracy-roc-auc"]


def experiment(name: str) -> Path:
    return HERE / f"search-{name}.json"


def search(name: str, budget: argparse.Namespace) -> None:
    """Does nothing if the folder already holds the search's cost."""
    record = budget.folder / f"{name}.cost.json"
    if record.exists():
        return
    settings: Settings = {"search.time": budget.time, "search.threads": 1}
    flags = [f"--store={budget.folder / name}.db", f"--workers={budget.workers}"]
    cost = measure([WFHPS, "search", str(experiment(name)), *options(settings), *flags])
    record.write_text(json.dumps(asdict(cost)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--time", default="45m", help="the most that a search may take")
    parser.add_argument("--workers", type=int, default=1, help="for each search, of one core each")
    parser.add_argument("--folder", type=Path, default="build/paper", help="results to resume from")
    budget = parser.parse_args()
    budget.folder.mkdir(parents=True, exist_ok=True)
    for name in SEARCHES:
        search(name, budget)


if __name__ == "__main__":
    main()
