#!/usr/bin/env python3
"""Kills, stops and suspends three joined jobs at random while orders stream in, on a simulated
shared file system that shows files late (late_files.c). Checks that no finished trial or
acknowledged order is lost or repeated, that only the trials of a disturbed job run again, and that
the total is exact."""

import argparse
import collections
import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WFHPS = os.environ.get("WFHPS", str(Path(__file__).resolve().parents[3] / "build" / "wfhps"))
PATIENCE = 180
# A trial fails if its x is 0.9 or more, so that there is something to retry.
TRIAL = r"""echo "$WFHPS_TRIAL $JOB $(cut -d' ' -f1 /proc/uptime)" >>starts
for step in 1 2 3; do
    sleep "0.$((WFHPS_SEED % 4))$((WFHPS_SEED % 10))"
    echo "wfhps: {\"step\": $step, \"loss\": $1, \"own\": $WFHPS_TRIAL}"
done
case $1 in 0.9*) exit 1 ;; esac
"""
DISTURBANCES = {"kill": 5, "kill all": 4, "term": 4, "drain": 2, "suspend": 4, "stop order": 1}

Row = dict[str, Any]


def uptime() -> float:
    return float(Path("/proc/uptime").read_text().split()[0])


def process_tree(process: int) -> list[int]:
    tree = [process]
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{process}/task").iterdir():
            for child in (thread / "children").read_text().split():
                tree += process_tree(int(child))
    return tree


def send(processes: list[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


@dataclass
class Job:
    number: int
    process: subprocess.Popen[bytes]
    suspended: list[int]
    suspended_until: float = 0


@dataclass
class Order:
    words: list[str]
    acknowledged: bool
    answer: str


class Search:
    def __init__(self, folder: Path, seed: int, options: argparse.Namespace):
        self.folder, self.seed, self.options = folder, seed, options
        self.random = random.Random(seed)
        self.jobs: list[Job] = []
        self.job_count = 0
        self.disturbed: set[int] = set()  # the jobs that may lose trials
        self.signalled: set[int] = set()
        self.finished: dict[int, Row] = {}
        self.seen_finished: dict[int, float] = {}
        self.orders: list[Order] = []
        self.threads: list[threading.Thread] = []
        self.is_ending = threading.Event()
        (folder / "journal").mkdir()
        (folder / "trial.sh").write_text(TRIAL)
        search = {"trials": 10**6, "surrogate": "random", "grace": 1, "heartbeat_timeout": 8}
        experiment = {
            "model": {"type": "command", "run": ["sh", "trial.sh", "{x}"]},
            "space": {"x": {"type": "float", "low": 0, "high": 1}},
            "objectives": {"loss": "minimize"},
            "search": search | ({"pruner": "median"} if seed % 2 else {}),
            "seed": seed,
        }
        (folder / "e.json").write_text(json.dumps(experiment))

    def expect(self, holds: object, what: str) -> None:
        if not holds:
            raise AssertionError(f"seed {self.seed}: {what}; see {self.folder}")

    def in_background(self, work: Callable[[], object]) -> None:
        self.threads.append(threading.Thread(target=work))
        self.threads[-1].start()

    def environment(self, client: int) -> dict[str, str]:
        host = {} if self.options.one_host else {"LATE_FILES_HOST": f"host{client}"}
        return {
            **os.environ,
            **host,
            "LD_PRELOAD": str(Path(WFHPS).parent / "benchmarks" / "late_files.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "LATE_FILES_CLIENT": str(client),
            "LATE_FILES_SECONDS": str(self.options.delay),
            "LATE_FILES_JOURNAL": str(self.folder / "journal"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }

    def query(self, sql: str) -> list[Row]:
        command = [WFHPS, "query", "e.db", sql, "--format", "jsonl"]
        answer = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.expect(answer.returncode == 0 or not self.finished, f"query: {answer.stderr}")
        return [json.loads(line) for line in answer.stdout.splitlines()]

    def start_job(self) -> None:
        self.job_count += 1
        command = [WFHPS, "search", "e.json", "--join"]
        if self.random.random() < 0.2:
            command = ["mpirun", "--oversubscribe", "-n", "3", *command]
        else:
            command += ["--workers", str(self.random.randint(1, 2))]
        client = self.job_count if self.options.one_host else self.random.randrange(3)
        with open(self.folder / f"job{self.job_count}.log", "wb") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment(client) | {"JOB": str(self.job_count)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.jobs.append(Job(self.job_count, process, []))

    def tend_jobs(self) -> None:
        for job in list(self.jobs):
            if job.suspended and time.monotonic() > job.suspended_until:
                send(job.suspended, signal.SIGCONT)
                job.suspended = []
            if job.process.poll() is not None:
                self.jobs.remove(job)
                is_excused = job.number in self.signalled
                self.expect(is_excused or job.process.returncode == 0, f"job {job.number} failed")
        while len(self.jobs) < 3 and not self.is_ending.is_set():
            self.start_job()

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))
            self.tend_jobs()

    def starts(self) -> list[tuple[int, int, float]]:
        path = self.folder / "starts"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(int(trial), int(job), float(at)) for trial, job, at in map(str.split, lines)]

    def await_another_start(self) -> None:
        before, deadline = len(self.starts()), time.monotonic() + PATIENCE
        while len(self.starts()) == before:
            self.expect(time.monotonic() < deadline, "the search is stuck")
            self.pause(0.3)

    def check_finished(self) -> None:
        sql = "select trial, state, x, loss, finished from results where finished is not null"
        rows = {row["trial"]: row for row in self.query(sql)}
        changed = [trial for trial, row in self.finished.items() if rows.get(trial) != row]
        self.expect(not changed, f"finished trials were lost or changed: {changed}")
        self.seen_finished = dict.fromkeys(rows, uptime()) | self.seen_finished
        self.finished = rows

    def disturb(self, kind: str) -> None:
        job = self.random.choice([job for job in self.jobs if not job.suspended] or self.jobs)
        tree = process_tree(job.process.pid)
        with open(self.folder / "disturbances", "a") as log:
            print(uptime(), kind, job.number, file=log)
        if kind == "stop order":
            self.in_background(lambda: self.give_order(["stop"], 0))
            return
        self.signalled.add(job.number)
        if kind != "drain":
            self.disturbed.add(job.number)
        if kind == "suspend":
            send(tree, signal.SIGSTOP)
            job.suspended = tree
            longest = self.options.suspension
            job.suspended_until = time.monotonic() + longest * self.random.random() ** 2
        else:
            number = {"term": signal.SIGTERM, "drain": signal.SIGUSR1}.get(kind, signal.SIGKILL)
            send(tree if kind == "kill all" else tree[:1], number)

    def give_order(self, words: list[str], client: int, killed_after: float | None = None) -> Order:
        command = [WFHPS, words[0], "e.db", *words[1:]]
        try:
            answer = subprocess.run(
                command,
                cwd=self.folder,
                env=self.environment(client),
                capture_output=True,
                text=True,
                timeout=killed_after,
            )
            order = Order(words, answer.returncode == 0, answer.stdout + answer.stderr)
        except subprocess.TimeoutExpired:
            order = Order(words, False, "killed")
        self.orders.append(order)
        with open(self.folder / "orders", "a") as log:
            print(uptime(), order, file=log)
        return order

    def stream_orders(self) -> None:
        chance = random.Random(-self.seed)
        named: set[int] = set()
        while not self.is_ending.wait(chance.uniform(0, self.options.pause)):
            kind = chance.choice(["add", "add", "extend", "exclude", "retry", "stop"])
            if kind == "add":
                words = [f"x={(1 + len(self.orders)) / 2**14}"]
            elif kind == "extend":
                words = ["--trials", str(10**6 + len(self.orders))]
            else:
                state = "failed" if kind == "retry" else "complete"
                trials = [trial for trial, row in self.finished.items() if row["state"] == state]
                trials = [trial for trial, _, _ in self.starts()[-3:]] if kind == "stop" else trials
                if not (trials := sorted(set(trials) - named)):
                    continue
                named.add(trials[-1])
                words = [str(trials[-1])]
            killed_after = chance.uniform(0, self.options.delay) if chance.random() < 0.1 else None
            self.give_order([kind, *words], chance.randrange(3), killed_after)

    def finish(self) -> int:
        """Sets a budget that is soon spent, and waits for the jobs. Returns the budget."""
        deadline = time.monotonic() + PATIENCE
        budget = 0
        while True:
            started = len({trial for trial, _, _ in self.starts()})
            budget = max(budget + 1, started + self.options.last_trials)
            order = self.give_order(["extend", "--trials", str(budget)], 0)
            # Trials start while the order is on its way, and those that were added need room.
            (counts,) = self.query(
                "select (select count(*) from results) + (select count(*) from requests "
                "where trial is null) - (select count(retry_of) from requests) as needed"
            )
            if order.acknowledged and counts["needed"] <= budget:
                break
            self.expect(time.monotonic() < deadline, "the budget cannot be set")
            self.pause(1)
        # The jobs that are left may all be leaving.
        for _ in range(2):
            while self.jobs:
                self.expect(time.monotonic() < deadline, "the jobs do not end")
                self.pause(0.1)
            self.start_job()
        self.expect(self.jobs.pop().process.wait(PATIENCE) == 0, "the last job failed")
        return budget

    def check_trials(self, budget: int) -> None:
        self.check_finished()
        rows = self.query("select trial, state, x, loss, own from results")
        retries = self.query("select * from requests where retry_of is not null")
        total = budget + len(retries)
        self.expect(len(rows) == len(self.finished) == total, f"{len(rows)} trials, not {total}")
        for row in rows:
            is_right = (row["loss"], row["own"]) == (row["x"], row["trial"])
            if row["state"] == "failed":
                is_right = row["x"] >= 0.9
            elif row["state"] == "pruned":
                is_right |= row["loss"] is None
            self.expect(is_right, f"a wrong result: {row}")
        broken = self.query(
            "select trial from results left join curves c using (trial) where state = 'complete' "
            "group by trial having count(*) != 3 or total(c.own) != 3 * trial"
        )
        self.expect(not broken, f"wrong curves: {broken}")
        self.expect(self.query("pragma integrity_check") == [{"integrity_check": "ok"}], "damage")

    def check_attempts(self) -> None:
        last_job: dict[int, int] = {}
        stopped = {order.words[-1] for order in self.orders if order.words[0] == "stop"}
        for trial, job, at in self.starts():
            is_late = at > self.seen_finished.get(trial, 0) and str(trial) not in stopped
            self.expect(not is_late, f"trial {trial} ran after it had finished")
            is_excused = trial not in last_job or last_job[trial] in self.disturbed
            self.expect(is_excused, f"trial {trial} ran twice, though its job was left alone")
            last_job[trial] = job

    def check_orders(self) -> None:
        counts = collections.Counter(row["x"] for row in self.finished.values())
        retried = [row["retry_of"] for row in self.query("select retry_of from requests")]
        excluded = [row["trial"] for row in self.query("select trial from exclusions")]
        stored = [row["command"] for row in self.query("select * from orders where accepted")]
        for order in self.orders:
            kind, subject = order.words[0], order.words[-1]
            if subject == "stop":
                continue
            if kind == "add":
                effects = counts[float(subject[2:])]
            elif kind == "extend":
                effects = sum(command.split()[-1] == subject for command in stored)
            elif kind == "stop":
                effects = self.finished[int(subject)]["state"] == "pruned"
            else:
                effects = (retried if kind == "retry" else excluded).count(int(subject))
            self.expect(order.acknowledged <= effects <= 1, f"{order} took effect {effects} times")

    def run(self) -> collections.Counter[str]:
        tally: collections.Counter[str] = collections.Counter()
        try:
            self.await_another_start()
            self.in_background(self.stream_orders)
            for _ in range(self.options.rounds):
                # The others fall while jobs start, join and take over.
                if self.random.random() < 0.6:
                    self.await_another_start()
                self.pause(self.random.uniform(0.01, self.options.pause))
                self.check_finished()
                (kind,) = self.random.choices(list(DISTURBANCES), list(DISTURBANCES.values()))
                self.disturb(kind)
                tally[kind] += 1
            self.await_another_start()
            self.is_ending.set()
            while any(thread.is_alive() for thread in self.threads):
                self.pause(0.1)
            budget = self.finish()
        finally:
            self.is_ending.set()
            for job in self.jobs:
                send(process_tree(job.process.pid), signal.SIGKILL)
        self.check_trials(budget)
        self.check_attempts()
        self.check_orders()
        self.expect((self.folder / "journal" / "hid").exists(), "no file was shown late")
        tally["masters"] = len(self.query("select run from runs"))
        tally["trials"] = len(self.finished)
        tally["attempts cut short"] = len(self.starts()) - len({s[0] for s in self.starts()})
        tally["orders"] = len(self.orders)
        tally["orders acknowledged"] = sum(order.acknowledged for order in self.orders)
        return tally


def run_search(seed: int, options: argparse.Namespace) -> collections.Counter[str]:
    folder = Path(tempfile.mkdtemp(prefix=f"wfhps-kills-{seed}-"))
    try:
        tally = Search(folder, seed, options).run()
    except AssertionError as fault:
        print(fault, file=sys.stderr, flush=True)
        return collections.Counter({"searches failed": 1})
    shutil.rmtree(folder)
    return tally + collections.Counter({"searches passed": 1})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=10, help="that run side by side")
    parser.add_argument("--rounds", type=int, default=100, help="disturbances in each search")
    parser.add_argument("--seed", type=int, default=1, help="of the first search")
    parser.add_argument("--delay", type=float, default=3, help="the latest that a file shows")
    parser.add_argument("--pause", type=float, default=6, help="the longest between disturbances")
    parser.add_argument("--suspension", type=float, default=30, help="the longest")
    parser.add_argument("--last-trials", type=int, default=60, help="after the disturbances")
    parser.add_argument("--one-host", action="store_true", help="whose takeovers wait for nothing")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.searches)
    with ThreadPoolExecutor(len(seeds)) as pool:
        tally = sum(pool.map(lambda seed: run_search(seed, options), seeds), collections.Counter())
    for name, count in sorted(tally.items()):
        print(f"{name:20} {count:6}")
    sys.exit(tally["searches failed"] > 0)


if __name__ == "__main__":
    main()
