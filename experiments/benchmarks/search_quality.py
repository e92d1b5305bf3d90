"""Median regret of wfhps and its peers. Finished runs are kept, so it can be stopped and rerun."""

import argparse
import hashlib
import json
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import mannwhitneyu
from search_peers import make_peer
from search_runs import run_wfhps
from search_tasks import TASKS, Config, Task
from searches import WFHPS

OURS = {"random": "random", "wfhps forest": "forest", "wfhps": "auto"}
PEER_SEEDS = {"Optuna TPE": 20, "DeepHyper": 10, "Optuna GP": 10}
SEEDS = {"random": 20, **PEER_SEEDS, "wfhps forest": 20, "wfhps": 20}
MATCHES = [("wfhps", peer) for peer in PEER_SEEDS] + [("wfhps forest", "DeepHyper")]
COLOURS = ["#999999", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#0033a0"]
NEGLIGIBLE = 1e-3

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "wfhps" / "search-quality"
BUILD = hashlib.sha256(Path(WFHPS).read_bytes()).hexdigest()[:12]

Results = dict[tuple[str, str], np.ndarray]  # by task and sampler: regrets by seed and trial


def search(sampler: str, task: Task, seed: int) -> list[Config]:
    if sampler in OURS:
        return run_wfhps(task, OURS[sampler], seed)
    peer, configs = make_peer(sampler, task, seed), []
    for _ in range(task.trials):
        configs.append(peer.ask())
        peer.tell(task.observe(configs[-1], seed))
    return configs


def collect(run_peers: bool) -> Results:
    runs: dict[tuple[str, str], list[list[float]]] = {}
    for seed in range(1, max(SEEDS.values()) + 1):
        for task in TASKS.values():
            for sampler in [sampler for sampler, count in SEEDS.items() if seed <= count]:
                folder = CACHE / BUILD if sampler in OURS else CACHE
                path = folder / f"{sampler}-{task.name}-{seed}.json".replace(" ", "_")
                if not path.exists() and (run_peers or sampler in OURS):
                    folder.mkdir(parents=True, exist_ok=True)
                    path.write_text(json.dumps(task.regrets(search(sampler, task, seed), seed)))
                if path.exists():
                    runs.setdefault((task.name, sampler), []).append(json.loads(path.read_text()))
    return {key: np.array(curves) for key, curves in runs.items()}


def median_cell(results: Results, task: str, sampler: str) -> str:
    if (task, sampler) not in results:
        return "not run"
    finals = results[task, sampler][:, -1]
    return f"{np.median(finals):.3g}" + (f" ({len(finals)})" if len(finals) < 20 else "")


def verdict(results: Results, task: str, pair: tuple[str, str]) -> str:
    if any((task, sampler) not in results for sampler in pair):
        return "not run"
    ours, theirs = (np.maximum(results[task, sampler][:, -1], NEGLIGIBLE) for sampler in pair)
    if np.median(ours) == np.median(theirs) or mannwhitneyu(ours, theirs).pvalue > 0.05:
        return "tie"
    return "better" if np.median(ours) < np.median(theirs) else "worse"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print()


def plot(results: Results, path: Path) -> None:
    figure, panels = plt.subplots(2, 4, figsize=(12, 6), layout="constrained")
    for task, panel in zip(TASKS.values(), panels.flat, strict=True):
        for sampler, colour in zip(SEEDS, COLOURS, strict=True):
            if (task.name, sampler) in results:
                curves = np.maximum(results[task.name, sampler], NEGLIGIBLE / 10)
                low, median, high = np.percentile(curves, [25, 50, 75], axis=0)
                trials = np.arange(1, task.trials + 1)
                panel.plot(trials, median, color=colour, label=sampler)
                panel.fill_between(trials, low, high, color=colour, alpha=0.12, linewidth=0)
        panel.set(title=task.name, yscale="log")
    figure.supxlabel("trials")
    figure.supylabel("regret: median and quartiles")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cached-peers", action="store_true", help="start no run of a peer")
    parser.add_argument("--plot", type=Path, help="where to save the regret curves")
    arguments = parser.parse_args()
    results = collect(not arguments.cached_peers)
    print_table(
        ["task (trials)", *SEEDS],
        [
            [f"{name} ({task.trials})", *(median_cell(results, name, sampler) for sampler in SEEDS)]
            for name, task in TASKS.items()
        ],
    )
    print_table(
        ["task", *(" against ".join(pair) for pair in MATCHES)],
        [[name, *(verdict(results, name, pair) for pair in MATCHES)] for name in TASKS],
    )
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
