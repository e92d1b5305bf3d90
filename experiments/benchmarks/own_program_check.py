"""Counts the stored trials that agree exactly with the files that their program wrote.

Usage: own_program_check.py data_parallel|hydra_app STORE
"""

import json
import sqlite3
import sys
from pathlib import Path

from omegaconf import OmegaConf


def data_parallel_agrees(store: sqlite3.Connection, trial: sqlite3.Row) -> bool:
    losses = json.loads(Path(trial["dir"], "losses.json").read_text())
    curve = store.execute("select loss from curves where trial = ? order by step", [trial["trial"]])
    return [step["loss"] for step in curve] == losses and trial["loss"] == losses[-1]


def hydra_app_agrees(_: sqlite3.Connection, trial: sqlite3.Row) -> bool:
    config = OmegaConf.load(Path(trial["dir"], ".hydra", "config.yaml"))
    last_logged = Path(trial["dir"], "hydra_app.log").read_text().split()[-1]
    return (
        trial["loss"] == float(last_logged)
        and json.loads(trial["network.widths"]) == config.network.widths
        and bool(trial["network.layer_norm"]) is config.network.layer_norm
        and config.optimizer["_target_"].lower() == "torch.optim." + trial["optimizer"]
        and trial["optimizer.lr"] == config.optimizer.lr
        and trial["optimizer.momentum"] == config.optimizer.get("momentum")
    )


def main(example: str, path: str) -> bool:
    agrees = {"data_parallel": data_parallel_agrees, "hydra_app": hydra_app_agrees}[example]
    store = sqlite3.connect(path)
    store.row_factory = sqlite3.Row
    trials = store.execute(
        "select results.*, value as dir from results"
        " left join attributes on attributes.trial = results.trial and name = 'dir'"
    ).fetchall()
    right = sum(trial["state"] == "complete" and agrees(store, trial) for trial in trials)
    torn = store.execute("select count(*) from logs where instr(log, 'wfhps:')").fetchone()[0]
    print(f"{torn} trials had a report that other output cut into.")
    print(f"{right} of {len(trials)} results are right.")
    return right == len(trials)


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
