"""Times one training epoch in wfhps, stock PyTorch Geometric and tuned PyTorch, on one core each.

Usage: peers.sh epoch.py [TABLE...], where a table is paper, default, graphs, narrow, widths,
sizes, kernels, bfloat16 or threads (default: all).
WFHPS_DATA names the folder that holds flowgad/.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from epoch_cases import Case, Problem, make_problem
from epoch_torch import Stock, Trainer, Tuned, Tuning

PROGRAM = Path(__file__).resolve().parents[2] / "build/benchmarks/epoch"
# Contenders take turns of equal length, and each is judged by the median epoch of its best turn.
ROUNDS, TURN_SECONDS = 4, 0.3
TOLERANCE = 1e-4


class Wfhps:
    """Runs epoch.c on a problem that has been written to a folder. `threads` may be "cuda"."""

    def __init__(
        self,
        problem: Problem,
        folder: Path,
        threads: int | str = 1,
        kernels: str = "",
        bfloat16: bool = False,
    ) -> None:
        self.problem, self.folder, self.threads, self.kernels = problem, folder, threads, kernels
        self.options = ["bfloat16"] if bfloat16 else []
        self.megabytes = 0.0  # resident, apart from the data
        self.peak = 0.0  # GFLOP/s, in the turn where it was highest

    def run(self, seconds: float) -> dict[str, Any]:
        command = [str(PROGRAM), str(self.folder), str(self.threads), str(seconds), *self.options]
        environment = os.environ | {"WFHPS_KERNELS": self.kernels}
        return json.loads(subprocess.check_output(command, env=environment))

    def turn(self, seconds: float = TURN_SECONDS) -> float:
        report = self.run(seconds)
        self.kernels, self.megabytes = report["kernels"], report["megabytes"]
        self.peak = max(self.peak, median(report["peaks"]))
        return median(report["seconds"])

    def share(self, seconds: float) -> str:
        achieved = self.problem.operations() / seconds / 1e9
        return f"{achieved / self.peak:.0%} of {self.peak:.0f}" if self.peak else "unknown"


class Reference:
    """wfhps's initial weights, and the loss and gradient that it finds there."""

    def __init__(self, ours: Wfhps) -> None:
        report = ours.run(0)
        self.loss = report["loss"]
        self.weights = self.read(ours.folder / "weights.bin", report["tensors"])
        self.gradient = self.read(ours.folder / "gradient.bin", report["tensors"])

    @staticmethod
    def read(path: Path, shapes: dict[str, list[int]]) -> dict[str, np.ndarray]:
        ends = np.cumsum([rows * columns for rows, columns in shapes.values()])
        parts = np.split(np.fromfile(path, np.float32), ends[:-1])
        return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}

    def check(self, peer: Trainer) -> float:
        """The largest relative difference in the loss or in a tensor's gradient."""
        loss, gradient = peer.gradient()
        errors = [abs(loss - self.loss) / loss]
        for name, ours in self.gradient.items():
            errors.append(float(np.linalg.norm(gradient[name] - ours) / np.linalg.norm(ours)))
        if not all(error < TOLERANCE for error in errors):
            raise ValueError(f"{type(peer).__name__} disagrees with wfhps by {max(errors):.1e}")
        return max(errors)


def peer_turn(peer: Trainer) -> float:
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        peer.epoch()
        times.append(time.perf_counter() - start)
    return median(times)


class Fastest:
    """Lives in a process of its own, so that its tuning of malloc leaves stock PyG as it is."""

    peer: Tuned

    @classmethod
    def choose(cls, problem: Problem, reference: Reference) -> tuple[Tuning, float]:
        best = (np.inf, Tuning(False, 0), 0.0)
        for tuning in Tuning.candidates(problem):
            peer = Tuned(problem, reference.weights, tuning)
            error = reference.check(peer)
            seconds = peer_turn(peer)
            if seconds < best[0]:
                best, cls.peer = (seconds, tuning, error), peer
        return best[1:]

    @classmethod
    def turn(cls) -> float:
        return peer_turn(cls.peer)


def best_turns(*turns: Callable[[], float]) -> list[float]:
    return np.min([[turn() for turn in turns] for _ in range(ROUNDS)], axis=0).tolist()


@contextmanager
def written(case: Case) -> Iterator[tuple[Problem, Path]]:
    problem = make_problem(case)
    with tempfile.TemporaryDirectory() as folder:
        problem.write(Path(folder))
        yield problem, Path(folder)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def compare_with_peers(*cases: Case) -> None:
    print_header(
        *("case", "wfhps, ms", "stock PyG, ms", "tuned PyTorch, ms", "share of peak GFLOP/s"),
        *("gradients differ by", "PyTorch's best form"),
    )
    for case in cases:
        with (
            written(case) as (problem, folder),
            multiprocessing.get_context("fork").Pool(1) as pool,
        ):
            ours = Wfhps(problem, folder)
            reference = Reference(ours)
            tuning, error = pool.apply(Fastest.choose, (problem, reference))
            stock = Stock(problem, reference.weights)
            error = max(error, reference.check(stock))
            seconds, *peers = best_turns(
                ours.turn, partial(peer_turn, stock), partial(pool.apply, Fastest.turn)
            )
        ratios = [f"{1e3 * peer:.1f} ({peer / seconds:.1f}x)" for peer in peers]
        print_row(
            case, f"{1e3 * seconds:.1f}", *ratios, ours.share(seconds), f"{error:.0e}", tuning
        )


def compare_cases(*cases: Case) -> None:
    print_header("case", "ms", "share of peak GFLOP/s", "network's memory, MB")
    with ExitStack() as stack:
        ours = [Wfhps(*stack.enter_context(written(case))) for case in cases]
        for each, seconds in zip(ours, best_turns(*(each.turn for each in ours)), strict=True):
            print_row(
                each.problem.case,
                f"{1e3 * seconds:.1f}",
                each.share(seconds),
                f"{each.megabytes:.0f}",
            )


def compare_kernels(*cases: Case) -> None:
    print_header("case", "kernels", "ms", "share of their own peak GFLOP/s")
    for case in cases:
        with written(case) as task:
            ours = [Wfhps(*task, kernels=name) for name in ("avx512", "avx2", "portable")]
            for each, seconds in zip(ours, best_turns(*(each.turn for each in ours)), strict=True):
                print_row(case, each.kernels, f"{1e3 * seconds:.1f}", each.share(seconds))


def compare_arithmetic(*cases: Case) -> None:
    print_header("case", "float32, ms", "bfloat16, ms", "speed-up", "gradients differ by")
    for case in cases:
        with written(case) as task:
            both = [Wfhps(*task, bfloat16=choice) for choice in (False, True)]
            exact, rounded = (
                np.concatenate(list(Reference(each).gradient.values()), None) for each in both
            )
            seconds = best_turns(*(each.turn for each in both))
        times = [f"{1e3 * each:.1f}" for each in seconds]
        error = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
        print_row(case, *times, f"{seconds[0] / seconds[1]:.2f}x", f"{error:.0e}")


def compare_threads(*cases: Case) -> None:
    """Two cores are quiet at once less often than one, so this takes medians of paired turns."""
    print_header("case", "one thread, ms", "two threads, ms", "speed-up", "its quartiles")
    for case in cases:
        with written(case) as task:
            teams = [Wfhps(*task, threads=threads) for threads in (1, 2)]
            pairs = np.array([[team.turn(0.1) for team in teams] for _ in range(3 * ROUNDS)])
        times = [f"{1e3 * seconds:.1f}" for seconds in np.median(pairs, axis=0)]
        low, middle, high = np.percentile(pairs[:, 0] / pairs[:, 1], [25, 50, 75])
        print_row(case, *times, f"{middle:.2f}x", f"{low:.2f} to {high:.2f}")


PAPER = [Case("Genome A", width) for width in (64, 256)]
DEFAULT = [Case(workflow, 64, rich=True) for workflow in ("Genome A", "Wind", "Montage")]
TABLES: dict[str, Callable[[], None]] = {
    "paper": lambda: compare_with_peers(*PAPER),
    "default": lambda: compare_with_peers(*DEFAULT),
    "graphs": lambda: compare_with_peers(Case("Wind", 64), Case("Montage", 64)),
    "narrow": lambda: compare_with_peers(
        *(Case("Genome A", w, rich) for rich in (False, True) for w in (16, 32))
    ),
    "widths": lambda: compare_cases(
        *(Case("Genome A", w) for w in (50, 64, 65, 80, 100, 128, 250, 256))
    ),
    "sizes": lambda: compare_cases(
        *(Case("Montage", w, True, n) for w in (64, 256) for n in (1, 10))
    ),
    "kernels": lambda: compare_kernels(*PAPER),
    "bfloat16": lambda: compare_arithmetic(
        *(Case("Genome A", w, rich) for rich in (False, True) for w in (16, 32, 64, 128, 256)),
        *DEFAULT[1:],
    ),
    "threads": lambda: compare_threads(*PAPER, *DEFAULT),
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(TABLES) or "WFHPS_DATA" not in os.environ:
        sys.exit(__doc__)
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
