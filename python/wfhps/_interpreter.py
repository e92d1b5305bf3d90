"""The long-lived interpreter of `model.type: python`: a persistent program that calls the function.

Besides ordinary reports it sends notes, {"wfhps": {...}}, which only this model type may: what the
trial has asked for, its attributes, and that it has pruned itself.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import traceback
from typing import Any, Callable

from . import _location
from ._metrics import Failure, as_number, named_values
from ._termination import DeferredTermination
from ._trial import Trial, TrialPruned
from ._values import plain

# As in worker/protocol.h and common/experiment/metrics.h, with some room to spare.
LONGEST_REPORT = 65_000
MOST_METRICS = 60
LONGEST_METRIC_NAME = 90
# The keys of a report that are not metrics.
RESERVED = ("step", "error", "seconds", "wfhps")


class Supervisor:
    """Our end of the trial protocol."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.objectives: list[str] = list(settings["objectives"])
        self.constraints: list[str] = settings["constraints"]
        self.prunes: bool = settings["prunes"]
        self.termination = DeferredTermination(settings["resumes"])
        # The function's input is empty and all its output is log, so neither can disturb these.
        self.requests = os.fdopen(os.dup(0), "rb")
        self._reports = os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        # Blocked before any thread starts, the signal waits until we look and interrupts nothing.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    def wants_stop(self, wait: float) -> bool:
        """True once for each request to stop."""
        return signal.sigtimedwait([signal.SIGUSR2], wait) is not None

    def send(self, report: dict[str, Any]) -> None:
        with self._lock:
            self._reports.write(f"wfhps: {json.dumps(report)}\n".encode())
            self._reports.flush()

    def note(self, kind: str, members: dict[str, Any]) -> None:
        if kind == "attributes" and len(json.dumps(members)) > LONGEST_REPORT:
            members = dict.fromkeys(members, f"(left out: over {LONGEST_REPORT} bytes)")
        self.send({"wfhps": {kind: members}})

    def _metrics(self, result: Any, trial: Trial, optional: dict[str, Any]) -> dict[str, float]:
        """Those of `result`, then as many of `optional` as are numbers and fit."""
        metrics = dict(trial.constraints)
        for name, value in named_values(result, self.objectives).items():
            number = as_number(value)
            if number is None or name in RESERVED:
                self.note("attributes", {name: plain(value)})
            else:
                metrics[name] = number
        for name in sorted(optional, key=lambda name: name not in self.constraints):
            number = as_number(optional[name])
            fits = len(metrics) < MOST_METRICS and 0 < len(name.encode()) <= LONGEST_METRIC_NAME
            if number is not None and fits and name not in RESERVED and name not in trial.params:
                metrics.setdefault(name, number)
        return metrics

    def step(self, step: int, value: Any, trial: Trial) -> None:
        bounded = {name: trial.user_attrs.get(name) for name in self.constraints}
        self.send({**self._metrics(value, trial, bounded), "step": step})

    def result(self, value: Any, trial: Trial) -> dict[str, float]:
        metrics = self._metrics(value, trial, {str(k): v for k, v in trial.user_attrs.items()})
        if not metrics:  # an empty report would let the last step stand
            raise Failure(f"the function gave no number, but {value!r:.80}")
        return metrics


def _is_pruning(exception: BaseException) -> bool:
    optuna = sys.modules.get("optuna.exceptions")
    return isinstance(exception, (TrialPruned, getattr(optuna, "TrialPruned", TrialPruned)))


def _failure(exception: BaseException) -> dict[str, Any]:
    """Puts the traceback in the log, from the user's first frame on."""
    if isinstance(exception, Failure):
        return {"error": str(exception)}
    frames = exception.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") in ("wfhps", "importlib"):
        frames = frames.tb_next
    traceback.print_exception(type(exception), exception, frames, file=sys.__stderr__)
    lines = [type(exception).__name__, *str(exception).strip().splitlines()[:1]]
    return {"error": ": ".join(lines)[:500].encode(errors="replace").decode()}


def _evaluate(function: Callable[[Trial], Any], trial: Trial, supervisor: Supervisor) -> Any:
    """The trial's last report."""
    try:
        value = function(trial)
        return (
            {"wfhps": {"pruned": True}} if trial._told_to_stop else supervisor.result(value, trial)
        )
    except BaseException as exception:
        return {"wfhps": {"pruned": True}} if _is_pruning(exception) else _failure(exception)


def _load(settings: dict[str, Any]) -> Callable[[Trial], Any]:
    if "snapshot" in settings:
        from . import _snapshot

        return _snapshot.load(settings["snapshot"])
    from . import _loader

    return _loader.load(settings["function"])


def main() -> None:
    settings = json.loads(bytes.fromhex(os.environ.pop("WFHPS_FUNCTION")))
    supervisor = Supervisor(settings)
    _location.running_program = settings["program"]
    try:
        function = _load(settings)
    except BaseException as exception:
        if supervisor.requests.readline():
            supervisor.send(_failure(exception))
        return
    for line in supervisor.requests:
        supervisor.wants_stop(0)  # one that came too late for the trial before
        trial = Trial(json.loads(line), settings, supervisor)
        report = _evaluate(function, trial, supervisor)
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        supervisor.termination.end()
        supervisor.send(report)
