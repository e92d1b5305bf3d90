"""Makes a script that mpirun or srun has started many times behave as if it ran once.

Rank 0 runs the script to its end. Every other rank stays in its first call of `search`, as a worker
for each search that rank 0 starts. They learn of those from a file that counts them, and exit when
rank 0 removes it.
"""

from __future__ import annotations

import atexit
import os
import time
from pathlib import Path
from typing import NoReturn

from . import _master

POLL_SECONDS = 0.1

_counter: Path | None = None
_searches = 0


def rank() -> int | None:
    """As launcher_rank finds it. None without a launcher, and for a job of one rank."""
    for own, size in (
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
        ("PMI_RANK", "PMI_SIZE"),
    ):
        if own in os.environ:
            return None if os.environ.get(size) == "1" else int(os.environ[own])
    return None


def _counter_in(folder: Path) -> Path:
    parts = ("PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID")
    return folder / "-".join(
        ["job", *(os.environ.get(part, "").replace("/", "") for part in parts)]
    )


def _remove_counter(process: int) -> None:
    if _counter and os.getpid() == process:
        _counter.unlink(missing_ok=True)


def announce_search(folder: Path) -> None:
    """For rank 0, before each search."""
    global _counter, _searches
    if _counter is None:
        _counter = _counter_in(folder)
        atexit.register(_remove_counter, os.getpid())
    _searches += 1
    _counter.parent.mkdir(exist_ok=True)
    _counter.write_text(str(_searches))


def serve(folder: Path) -> NoReturn:
    """For the other ranks."""
    served = 0
    while True:
        # Only rank 0 reads the experiment.
        with _master.start(["-"]) as relay, _master.signals_passed_to(relay):
            status = relay.wait()
        if status != 0:
            raise SystemExit(1)
        served += 1
        try:
            while int(_counter_in(folder).read_text() or 0) <= served:
                time.sleep(POLL_SECONDS)
        except OSError:
            raise SystemExit(0) from None
