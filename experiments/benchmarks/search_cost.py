"""CPU milliseconds to take one result and propose the next, after random trials of Hartmann 6."""

import json
import random
import subprocess
import time

from search_peers import Peer, make_peer
from search_tasks import HARTMANN6 as TASK
from searches import ROOT

# By the number of finished trials: how many proposals of each peer are timed.
PROPOSALS = {
    100: {"Optuna TPE": 20, "DeepHyper": 3, "Optuna GP": 10},
    500: {"Optuna TPE": 20, "DeepHyper": 3, "Optuna GP": 4},
    2000: {"Optuna TPE": 20, "DeepHyper": 3, "Optuna GP": 1},
    10_000: {"Optuna TPE": 5},
    100_000: {},
}


def take_turn(peer: Peer) -> None:
    job = peer.ask()
    peer.tell(job, TASK.function(job.config))


def peer_cost(name: str, finished: int, proposals: int) -> float:
    rng = random.Random(1)
    configs = [{key: rng.random() for key in TASK.space} for _ in range(finished)]
    peer = make_peer(name, TASK, 1)
    peer.preload(configs, [TASK.function(config) for config in configs])
    # Optuna's GP starts each fit from the last, so its first proposal is not typical.
    take_turn(peer)
    started = time.process_time()
    for _ in range(proposals):
        take_turn(peer)
    return 1000 * (time.process_time() - started) / proposals


def main() -> None:
    program = ROOT / "build" / "benchmarks" / "proposal_cost"
    for finished, counts in PROPOSALS.items():
        costs = {name: peer_cost(name, finished, count) for name, count in counts.items()}
        costs |= json.loads(subprocess.check_output([str(program), str(finished)]))
        if finished == min(PROPOSALS):
            columns = list(costs)
            print("| finished trials |", " | ".join(columns), "|")
            print("| --- " * (len(columns) + 1) + "|")
        cells = [f"{costs[column]:,.1f}" if column in costs else "" for column in columns]
        print(f"| {finished:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
