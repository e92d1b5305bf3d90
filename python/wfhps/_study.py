"""`trial.study`: the search as an Optuna objective sees it, read from the store."""

from __future__ import annotations

import dataclasses
import enum
import time
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._program import output

if TYPE_CHECKING:
    from ._results import Results, TrialResult

# How long the store may take to show a trial that has started.
STORE_DELAY = 30.0
POLL_SECONDS = 0.02


class Direction(enum.IntEnum):
    """Equal to the members of Optuna's StudyDirection."""

    MINIMIZE = 1
    MAXIMIZE = 2


class State(enum.IntEnum):
    """Equal to the members of Optuna's TrialState."""

    RUNNING = 0
    COMPLETE = 1
    PRUNED = 2
    FAIL = 3

    def is_finished(self) -> bool:
        return self != State.RUNNING


_STATES = {"complete": State.COMPLETE, "pruned": State.PRUNED, "failed": State.FAIL}


def _in_optunas_terms(trial: TrialResult) -> TrialResult:
    state: Any = _STATES.get(trial.state, State.RUNNING)
    return dataclasses.replace(trial, state=state)


class Study:
    """Has the members of Optuna's Study that objectives and pruning callbacks use."""

    _storage = None  # Lightning's callback looks at it

    def __init__(self, name: str, objectives: dict[str, str], number: int, folder: Path) -> None:
        self.study_name = name
        self.metric_names = list(objectives)
        self.directions = [Direction[direction.upper()] for direction in objectives.values()]
        self.user_attrs: dict[str, Any] = {}
        self._number, self._folder = number, folder

    @property
    def direction(self) -> Direction:
        if self._is_multi_objective():
            raise RuntimeError("this search has several objectives: use `directions`")
        return self.directions[0]

    def _is_multi_objective(self) -> bool:
        return len(self.directions) > 1

    def _store(self) -> Path | None:
        """None under `wfhps check`."""
        root = next((path for path in self._folder.parents if path.name.endswith("-trials")), None)
        if root is None:
            raise RuntimeError("trial.study needs the store, and this host cannot write beside it")
        store = root.with_name(root.name[: -len("-trials")])
        return store if store.exists() else None

    def _results(self) -> Results | None:
        """With every trial that finished before this one started."""
        from ._results import Results

        store, deadline = self._store(), time.monotonic() + STORE_DELAY
        own_row = f"SELECT trial FROM results WHERE trial = {self._number}"
        while store and not output("query", "--format=jsonl", "--", str(store), own_row):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{store} does not show trial {self._number}")
            time.sleep(POLL_SECONDS)
        return Results(store) if store else None

    def get_trials(
        self, deepcopy: bool = True, states: Container[int] | None = None
    ) -> list[TrialResult]:
        trials: Any = map(_in_optunas_terms, self._results() or ())
        return [trial for trial in trials if states is None or trial.state in states]

    @property
    def trials(self) -> list[TrialResult]:
        return self.get_trials()

    @property
    def best_trials(self) -> list[TrialResult]:
        results = self._results()
        return [_in_optunas_terms(trial) for trial in results.pareto] if results else []

    @property
    def best_trial(self) -> TrialResult:
        for trial in self.best_trials:
            return trial
        raise ValueError("no trial is complete yet")

    @property
    def best_value(self) -> float | None:
        return self.best_trial.value

    @property
    def best_params(self) -> dict[str, Any]:
        return self.best_trial.params

    def stop(self) -> None:
        """Starts no more trials, as `wfhps stop` does."""
        store = self._store()
        if store:
            output("stop", "--", str(store))
