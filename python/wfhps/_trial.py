"""The object that a function gets for each trial, with the methods of Optuna's and DeepHyper's."""

from __future__ import annotations

import datetime
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ._distributions import NOT_PROPOSED, Choices, Distribution, Range, choose
from ._study import Study
from ._values import plain

if TYPE_CHECKING:
    from ._interpreter import Supervisor

Choice = TypeVar("Choice")

# The pruner runs in the master, so its answer to a step takes a moment. should_prune waits for it
# for this share of the step's own time, up to a limit in seconds.
VERDICT_SHARE, VERDICT_LIMIT = 0.05, 0.25


class TrialPruned(Exception):
    """Raise it to end a trial as pruned. Optuna's exception of this name does the same."""


class Trial:
    """One configuration to evaluate.

    Attributes:
        number: The trial's number in the store, from 1.
        seed: A seed below 2**31, the same in every attempt at this trial.
        dir: The trial's own folder, for checkpoints. It is kept across attempts.
        params: The declared space's active parameters, or those suggested so far.
    """

    def __init__(
        self, request: dict[str, Any], settings: dict[str, Any], supervisor: Supervisor
    ) -> None:
        declared: dict[str, Any] = settings["declared"]
        self.number: int = request["trial"]
        self.seed: int = request["seed"]
        self.dir = Path(request["dir"])
        self.params: dict[str, Any] = dict(request["params"]) if declared else {}
        self.user_attrs: dict[str, Any] = {}
        self.constraints: dict[str, float] = {}
        self.study = Study(settings["name"], settings["objectives"], self.number, self.dir)
        self.datetime_start = datetime.datetime.now()
        self._trial_id = self.number  # Lightning's callback reads it
        self._proposed: dict[str, Any] = request["params"]
        self._declared = declared  # each declared parameter's lowest value or first choice
        self._asked: dict[str, Distribution] = {}
        self._supervisor = supervisor
        self._step_ended = time.monotonic()
        self._verdict_due = 0.0
        self._told_to_stop = False
        self._latest_value: Any = None
        self._parameters: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"Trial(number={self.number}, params={self.params})"

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        """A float from `low` to `high`."""
        return self._suggest(name, Range, float, low, high, step, log)

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        """An integer from `low` to `high`."""
        return self._suggest(name, Range, int, low, high, step, log)

    def suggest_categorical(self, name: str, choices: Sequence[Choice]) -> Choice:
        """One of `choices`."""
        return self._suggest(name, Choices, choices)

    def suggest_uniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high)

    def suggest_loguniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high, log=True)

    def suggest_discrete_uniform(self, name: str, low: float, high: float, q: float) -> float:
        return self.suggest_float(name, low, high, step=q)

    def _suggest(self, name: str, kind: type[Distribution], *arguments: Any) -> Any:
        try:
            distribution = kind(*arguments)
        except ValueError as fault:
            raise ValueError(f"parameter {name!r}: {fault}") from None
        self._asked.setdefault(name, distribution)
        if self._declared:
            return self._declared_value(name, distribution)
        if name not in self.params:
            proposed = self._proposed.get(name, NOT_PROPOSED)
            value = choose(distribution, proposed, name, self.seed, self.number == 1)
            # Sent at once, so that the store has it even if the interpreter crashes.
            suggestion = {"value": distribution.stored(value), **distribution.describe()}
            self._supervisor.note("suggested", {name: suggestion})
            self.params[name] = value
        return self.params[name]

    def _declared_value(self, name: str, distribution: Distribution) -> Any:
        """The declared space decides, so that the store holds what the function got."""
        if name not in self._proposed:
            cause = "inactive in this trial" if name in self._declared else "not in the space"
            raise ValueError(
                f"parameter {name!r} is {cause}. Declare every parameter that the function "
                "suggests, or none"
            )
        value = self._proposed[name]
        if isinstance(distribution, Range):
            return float(value) if distribution.kind is float and type(value) is int else value
        choice = distribution.accept(value)
        return value if choice is NOT_PROPOSED else choice

    @property
    def distributions(self) -> dict[str, Any]:
        """Of the parameters suggested so far, as Optuna's objects."""
        from .optuna import _to_optuna

        return {name: _to_optuna(distribution) for name, distribution in self._asked.items()}

    def report(self, value: float | Sequence[float] | Mapping[str, float], step: int) -> None:
        """Adds a point to the learning curve. `value` has the form of the function's result.

        Raises TrialPruned if the trial was stopped before this step and has gone on regardless.
        """
        if int(step) != step or step < 0:
            raise ValueError(f"step must be a whole number, 0 or more, not {step}")
        if self._told_to_stop:
            raise TrialPruned
        self._told_to_stop = self._supervisor.wants_stop(0)
        self._supervisor.step(int(step), value, self)
        self._supervisor.termination.safe_point()
        self._latest_value = value
        now = time.monotonic()
        self._verdict_due = now + min(VERDICT_SHARE * (now - self._step_ended), VERDICT_LIMIT)
        self._step_ended = now

    def should_prune(self) -> bool:
        """Whether `search.pruner` or `wfhps stop` has stopped this trial."""
        wait = self._verdict_due - time.monotonic() if self._supervisor.prunes else 0
        self._told_to_stop = self._told_to_stop or self._supervisor.wants_stop(max(wait, 0))
        self._supervisor.termination.safe_point()
        return self._told_to_stop

    def set_user_attr(self, key: str, value: Any) -> None:
        """Keeps a value with the trial. A number can also serve as a constraint's metric."""
        self.user_attrs[key] = value
        self._supervisor.note("attributes", {str(key): plain(value)})

    def set_constraint(self, key: str, value: float) -> None:
        """Reports a metric that `constraints` bounds, as Optuna's do, at or below zero."""
        if key not in self._supervisor.constraints:
            raise ValueError(
                f"the search does not know the constraint {key!r}: "
                f'give it constraints={{"{key}": {{"max": 0}}}}'
            )
        self.constraints[key] = float(value)

    # DeepHyper's RunningJob.

    @property
    def id(self) -> str:
        return f"0.{self.number}"

    @property
    def parameters(self) -> dict[str, Any]:
        """As `params`, but an inactive parameter has its lowest value or first choice."""
        if not self._declared:
            raise ValueError("`parameters` needs a declared space, and this search has none")
        if self._parameters is None:
            self._parameters = {**self._declared, **self.params}
        return self._parameters

    @property
    def objective(self) -> Any:
        return self._latest_value

    def record(self, budget: int, objective: float) -> None:
        self.report(objective, budget)

    def stopped(self) -> bool:
        return self.should_prune()

    def __getitem__(self, name: str) -> Any:
        return self.number if name == "job_id" else self.parameters[name]

    def __contains__(self, name: str) -> bool:
        return name in self.parameters

    def __iter__(self) -> Iterator[str]:
        return iter(self.parameters)

    def keys(self) -> Any:
        return self.parameters.keys()

    def items(self) -> Any:
        return self.parameters.items()

    def get(self, name: str, default: Any = None) -> Any:
        return self.parameters.get(name, default)
