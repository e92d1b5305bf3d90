"""Runs wfhps searches for the benchmarks, and reads their stores."""

import contextlib
import os
import sqlite3
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
WFHPS = os.environ.get("WFHPS", str(ROOT / "build" / "wfhps"))


def use_python_package() -> None:
    """Makes `import wfhps` find this tree's package, and the package find WFHPS."""
    sys.path.insert(0, str(ROOT / "python"))
    os.environ["PATH"] = os.path.dirname(WFHPS) + os.pathsep + os.environ["PATH"]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float  # of all its processes
    megabytes: float  # of the largest


def overrides(**settings: object) -> list[str]:
    """Turns search_trials=5 into search.trials=5."""
    return [f"{key.replace('_', '.', 1)}={value}" for key, value in settings.items()]


def search_command(experiment: Path, store: Path, **settings: object) -> list[str]:
    options = [f"--set={override}" for override in overrides(**settings)]
    return [WFHPS, "search", str(experiment), f"--store={store}", *options]


def measure(command: list[str]) -> Cost:
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(status, command)
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def ask(store: Path, sql: str) -> Any:
    """The first value of the first row."""
    with contextlib.closing(sqlite3.connect(store, timeout=10)) as connection:
        return connection.execute(sql).fetchone()[0]
