"""How many workers one master can serve. Usage: scaling.py [PART...]; all parts by default."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from searches import ROOT, WFHPS, ask, measure, overrides, search_command

Rows = Iterator[tuple[str, str]]

EXPERIMENT = Path("hartmann6.json")
HARTMANN6 = {
    "model": {"type": "function", "name": "hartmann6"},
    "space": {f"x{i}": {"type": "float", "low": 0, "high": 1} for i in range(1, 7)},
    "objectives": {"value": "minimize"},
    "search": {},
}
HARTMANN6_MINIMUM = -3.32237
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "64"]


def scripted(store: Path, workers: int, seconds: float, **settings: object) -> dict[str, float]:
    program = ROOT / "build" / "benchmarks" / "scripted_search"
    arguments = [program, EXPERIMENT, store, workers, seconds, *overrides(**settings)]
    figures: dict[str, float] = json.loads(subprocess.check_output([str(a) for a in arguments]))
    return figures


def busy() -> Rows:
    store = Path("busy.db")
    measure(MPIRUN + search_command(EXPERIMENT, store, model_sleep=2, search_trials=630))
    share = ask(store, "select sum(busy_seconds) / sum(busy_seconds + idle_seconds) from workers")
    yield "64 ranks, 630 trials of 2 s: workers busy", f"{share:.1%}"
    trials = ask(store, "select sum(seconds) from results")
    available = ask(store, "select sum(busy_seconds + idle_seconds) from workers")
    yield "the same, counting only time inside the trials", f"{trials / available:.1%}"


def cpu_seconds_here() -> float:
    """Of every other process that works in this folder."""
    nanoseconds = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if int(process.name) != os.getpid() and (process / "cwd").samefile("."):
                threads = process.glob("task/*/schedstat")
                nanoseconds += sum(int(thread.read_text().split()[0]) for thread in threads)
        except OSError:
            continue
    return nanoseconds / 1e9


def idle() -> Rows:
    store = Path("idle.db")
    command = MPIRUN + search_command(EXPERIMENT, store, model_sleep=600, search_trials=1)
    count_workers = [WFHPS, "query", str(store), "select count(*) from workers", "--format=csv"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as search:
        while b"63" not in subprocess.run(count_workers, capture_output=True, check=False).stdout:
            if search.poll() is not None:
                raise subprocess.CalledProcessError(search.returncode, command)
            time.sleep(0.5)
        time.sleep(1)
        before = cpu_seconds_here()
        time.sleep(5)
        share = (cpu_seconds_here() - before) / 5
        search.terminate()
    yield "64 ranks with nothing to do: share of one core, in all", f"{share:.1%}"


def simulated() -> Rows:
    for seconds, trials in ((60, 3000), (5, 3000), (1, 5000)):
        figures = scripted(Path(f"simulated{seconds}.db"), 1000, seconds, search_trials=trials)
        yield f"1,000 simulated workers, trials of {seconds} s: busy", f"{figures['busy']:.1%}"


def saturation() -> Rows:
    cores = sorted(os.sched_getaffinity(0))
    paces: dict[int, list[float]] = {1: [], len(cores): []}
    for seed in range(1, 4):
        for count, measured in paces.items():
            os.sched_setaffinity(0, cores[:count])
            store = Path(f"saturated{count}-{seed}.db")
            measured.append(scripted(store, 10_000, 1, search_trials=20_000, seed=seed)["pace"])
    for count, measured in paces.items():
        yield (
            f"trials a second of a master that 10,000 workers saturate, cores: {count}",
            f"{statistics.median(measured):.0f} ({min(measured):.0f} to {max(measured):.0f})",
        )


def regret() -> Rows:
    regrets = []
    for seed in range(1, 21):
        store = Path(f"regret{seed}.db")
        scripted(store, 63, 60, search_time=360, seed=seed)
        regrets.append(ask(store, "select value from best") - HARTMANN6_MINIMUM)
    summary = f"{statistics.median(regrets):.2g} (worst {max(regrets):.2g})"
    yield "63 simulated workers, six trial durations: median regret of 20 seeds", summary


def optuna_rate(trials: int) -> float:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage="sqlite:///optuna.db", sampler=optuna.samplers.RandomSampler(seed=1)
    )
    started = time.monotonic()
    study.optimize(lambda t: sum(t.suggest_float(f"x{i}", 0, 1) for i in range(1, 7)), trials)
    return trials / (time.monotonic() - started)


def throughput() -> Rows:
    peer = optuna_rate(150)
    yield "empty trials stored a second: Optuna on SQLite", f"{peer:.0f}"
    for workers, trials in ((1, 2000), (8, 10_000), (64, 20_000)):
        command = search_command(
            EXPERIMENT, Path(f"empty{workers}.db"), search_surrogate="random", search_trials=trials
        )
        rate = trials / measure([*command, f"--workers={workers}"]).seconds
        yield f"wfhps with --workers {workers}", f"{rate:.0f} ({rate / peer:.0f}x)"


def large() -> Rows:
    store = Path("large.db")
    command = search_command(EXPERIMENT, store, search_surrogate="random", search_trials=100_000)
    cost = measure([*command, "--workers=64"])
    yield "100,000 random trials: the master's peak memory", f"{cost.megabytes:.0f} MB"
    cost = measure(search_command(EXPERIMENT, store, search_trials=100_001))
    yield "resuming for one more, by the default surrogate", f"{cost.seconds:.2f} s"
    yield "its peak memory", f"{cost.megabytes:.0f} MB"
    cost = measure(["sqlite3", str(store), "select * from pareto"])
    yield "select * from pareto", f"{cost.seconds:.3f} s"


def main() -> None:
    every = (busy, idle, simulated, saturation, regret, throughput, large)
    parts = {part.__name__: part for part in every}
    # Beside the build, since /tmp may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        os.chdir(folder)
        EXPERIMENT.write_text(json.dumps(HARTMANN6))
        for name in sys.argv[1:] or parts:
            for label, value in parts[name]():
                print(f"{label:<72}{value}", flush=True)


if __name__ == "__main__":
    main()
