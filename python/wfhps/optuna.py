"""wfhps's proposals for any Optuna study: `optuna.create_study(sampler=Sampler(seed=0))`."""

from __future__ import annotations

import json
import math
import os
import random
import subprocess
import threading
import weakref
from collections.abc import Sequence
from typing import Any, Callable

from optuna import Study
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from ._distributions import NOT_PROPOSED, Choices, Distribution, Range, choose
from ._location import program
from ._program import Error, failure
from ._values import plain

# As in common/experiment/space.h and goals.h.
MOST_PARAMETERS = 256
MOST_CONSTRAINTS = 16

_STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


def _convert(distribution: Any) -> Distribution | None:
    """None for one past our limits."""
    try:
        if isinstance(distribution, CategoricalDistribution):
            return Choices(distribution.choices)
        kind = int if isinstance(distribution, IntDistribution) else float
        return Range(kind, distribution.low, distribution.high, distribution.step, distribution.log)
    except ValueError:
        return None


def _to_optuna(ours: Distribution) -> BaseDistribution:
    if isinstance(ours, Choices):
        return CategoricalDistribution(ours.objects)
    if ours.kind is int:
        return IntDistribution(ours.low, ours.high, log=ours.log, step=ours.step or 1)
    return FloatDistribution(ours.low, ours.high, log=ours.log, step=ours.step or None)


def _constraints(trial: FrozenTrial) -> dict[str, float]:
    if hasattr(trial, "constraints"):  # from Optuna 5 on
        return trial.constraints
    return {str(i): value for i, value in enumerate(trial.system_attrs.get("constraints") or ())}


def _end(child: subprocess.Popen[str], owner: int) -> None:
    if os.getpid() == owner:
        child.kill()
        child.communicate()


class _Proposer:
    """A `wfhps propose` process, which is told of one study's trials as they start and finish."""

    def __init__(self, study: Study, constraints: list[str], seed: int, surrogate: str) -> None:
        self.storage, self.study_id, self.owner = study._storage, study._study_id, os.getpid()
        self.constraints = constraints
        self.proposals: dict[int, dict[str, Any]] = {}  # of the trials that have not finished
        self.finished: set[int] = set()
        self._objective_count = len(study.directions)
        # Optuna allows longer names than a space does.
        self._aliases: dict[str, str] = {}
        self._child = subprocess.Popen(
            [program(), "propose"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,  # out of reach of Ctrl-C
        )
        weakref.finalize(self, _end, self._child, self.owner)
        self._unsent: list[Any] = [
            {
                "seed": seed,
                "model": {"type": "optuna"},
                "objectives": {f"v{i}": way.name.lower() for i, way in enumerate(study.directions)},
                "constraints": {f"c{i}": {"max": 0} for i in range(len(constraints))},
                "search": {"surrogate": surrogate},
            }
        ]

    def alias(self, name: str) -> str | None:
        if name not in self._aliases and len(self._aliases) < MOST_PARAMETERS:
            self._aliases[name] = f"p{len(self._aliases)}"
        return self._aliases.get(name)

    def _suggestions(self, trial: FrozenTrial) -> dict[str, Any]:
        suggestions = {}
        for name, value in trial.params.items():
            alias, distribution = self.alias(name), _convert(trial.distributions[name])
            if alias and distribution:
                suggestions[alias] = {
                    "value": distribution.stored(value),
                    **distribution.describe(),
                }
        return suggestions

    def _outcomes(self, trial: FrozenTrial) -> list[float | None]:
        values = trial.values or [math.nan] * self._objective_count
        bounded = _constraints(trial)
        # Optuna takes a constraint that is not reported to hold.
        outcomes = [*values, *(bounded.get(name, 0.0) for name in self.constraints)]
        is_finite = all(map(math.isfinite, outcomes))
        return [float(value) if is_finite else None for value in outcomes]

    def tell(self, trial: FrozenTrial) -> None:
        """Takes a trial that it does not know to be finished."""
        number = trial.number + 1
        if trial.state in _STATES:
            self.finished.add(trial.number)
            self.proposals.pop(trial.number, None)
            self._unsent.append(
                {
                    "finish": number,
                    "state": _STATES[trial.state],
                    "suggestions": self._suggestions(trial),
                    "outcomes": self._outcomes(trial),
                }
            )
        elif trial.params and trial.number not in self.proposals:  # another process runs it
            taken = {alias: item["value"] for alias, item in self._suggestions(trial).items()}
            self.proposals[trial.number] = taken
            self._unsent.append({"start": number, "proposal": taken})

    def ask(self, trial: FrozenTrial) -> None:
        fixed = {**trial.system_attrs.get("fixed_params", {}), **trial.params}
        given = {
            self.alias(name): plain(value) for name, value in fixed.items() if self.alias(name)
        }
        self._unsent.append({"ask": trial.number + 1, "given": given})
        lines, self._unsent = "".join(json.dumps(line) + "\n" for line in self._unsent), []
        assert self._child.stdin and self._child.stdout and self._child.stderr
        try:
            self._child.stdin.write(lines)
            self._child.stdin.flush()
            self.proposals[trial.number] = json.loads(self._child.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            raise failure(self._child.stderr.read(), self._child.wait()) from None


class Sampler(BaseSampler):
    """Bayesian optimisation by wfhps, for one objective or several.

    It learns the search space from the study's trials, takes running trials into account, and
    learns from pruned and failed ones.

    Args:
        seed: Makes a study with one job repeatable.
        surrogate: As search.surrogate: "auto", "gp", "forest" or "random".
        constraints_func: Gives a finished trial's constraints, which hold at or below zero. Those
            of `Trial.set_constraint` count without it.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        surrogate: str = "auto",
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._seed = (random.SystemRandom().getrandbits(31) if seed is None else int(seed)) % 2**31
        self._surrogate = surrogate
        self._constraints_func = constraints_func
        self._proposer: _Proposer | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_proposer": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def _ask(self, study: Study, trial: FrozenTrial, proposer: _Proposer | None) -> _Proposer:
        # Under Hyperband, study.get_trials would show only one bracket.
        trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
        news = [t for t in trials if not (proposer and t.number in proposer.finished)]
        known = proposer.constraints if proposer else []
        named = (name for t in news if t.state in _STATES for name in _constraints(t))
        constraints = list(dict.fromkeys([*known, *named]))
        if len(constraints) > MOST_CONSTRAINTS:
            raise Error(f"the study has more than {MOST_CONSTRAINTS} constraints")
        if proposer is None or constraints != known:
            proposer, news = _Proposer(study, constraints, self._seed, self._surrogate), trials
        for other in news:
            if other.number != trial.number:
                proposer.tell(other)
        proposer.ask(trial)
        return proposer

    def _proposed(self, study: Study, trial: FrozenTrial, name: str) -> Any:
        with self._lock:
            # It is put back only if all goes well, since Ctrl-C may leave an answer unread.
            proposer, self._proposer = self._proposer, None
            own = (study._storage, study._study_id, os.getpid())
            if proposer and (proposer.storage, proposer.study_id, proposer.owner) != own:
                proposer = None
            if proposer is None or trial.number not in proposer.proposals:
                proposer = self._ask(study, trial, proposer)
            self._proposer = proposer
            return proposer.proposals[trial.number].get(proposer.alias(name) or "", NOT_PROPOSED)

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        # A trial's parameters are proposed together, but handed over one by one, since only the
        # function knows which of them it needs and in what ranges.
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {
            name: self.sample_independent(study, trial, name, distribution)
            for name, distribution in search_space.items()
        }

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        seed = self._seed * 2**32 + trial.number
        distribution = _convert(param_distribution)
        if distribution is None:
            fallback = RandomSampler(random.Random(f"{seed} {param_name}").getrandbits(32))
            return fallback.sample_independent(study, trial, param_name, param_distribution)
        proposed = self._proposed(study, trial, param_name)
        if proposed is not NOT_PROPOSED and not isinstance(proposed, dict):
            proposed = {"proposed": proposed}  # Optuna itself sees to fixed values
        value = choose(distribution, proposed, param_name, seed, trial.number == 0)
        if isinstance(distribution, Range):  # our rounding of a grid's end may differ from Optuna's
            bounds: Any = param_distribution
            return min(max(value, bounds.low), bounds.high)
        return value

    def after_trial(
        self,
        study: Study,
        trial: FrozenTrial,
        state: TrialState,
        values: Sequence[float] | None,
    ) -> None:
        if self._constraints_func and state in (TrialState.COMPLETE, TrialState.PRUNED):
            excesses = [float(excess) for excess in self._constraints_func(trial)]
            study._storage.set_trial_system_attr(trial._trial_id, "constraints", excesses)
