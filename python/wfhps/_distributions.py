"""What a function may ask of a parameter: a range or a list of choices.

Each distribution describes itself as a parameter of an experiment's "space", and turns what the
search proposed into one of its own values.
"""

from __future__ import annotations

import json
import math
import random
from collections.abc import Iterable
from typing import Any, Union

from ._values import plain, spelling

# As in common/experiment/space.h.
LARGEST_INT = 10**15
MOST_CHOICES = 10_000

NOT_PROPOSED: Any = object()


class Range:
    """Floats or integers from `low` to `high`."""

    def __init__(self, kind: type, low: float, high: float, step: float | None, log: bool) -> None:
        if not (math.isfinite(low) and math.isfinite(high) and low <= high):
            raise ValueError(f"expected finite bounds with low <= high, not {low} and {high}")
        if log and low <= 0:
            raise ValueError(f"a log range must stay above zero, but low is {low}")
        if step is not None and not step > 0:
            raise ValueError(f"step must be above zero, not {step}")
        if kind is int and max(-low, high) > LARGEST_INT:
            raise ValueError(f"integers may be up to {LARGEST_INT:.0e} in size")
        self.kind, self.log = kind, bool(log)
        self.low, self.high, self.step = kind(low), kind(high), kind(step or 0)
        if self.step:
            slack = 0 if kind is int else 1e-9
            self.high = self._level(math.floor((self.high - self.low) / self.step + slack))

    def _level(self, level: int) -> Any:
        value = self.low + level * self.step
        if self.kind is int or level == 0:
            return value
        # So that three steps of 0.1 are 0.3.
        return round(value, max(0, 9 - math.floor(math.log10(self.step))))

    def _nearest(self, value: float) -> Any:
        value = min(self.high, max(self.low, value))
        return self._level(round((value - self.low) / self.step)) if self.step else float(value)

    def at(self, position: float) -> Any:
        """The value at a position from 0 to 1, as parameter_from_unit finds it."""
        if position <= 0 or position >= 1:
            return self.low if position <= 0 else self.high
        start, end = self.low - self.step / 2, self.high + self.step / 2
        if not self.log:
            return self._nearest(start + position * (end - start))
        start, end = math.log(max(start, self.low / 2)), math.log(end)
        return self._nearest(math.exp(start + position * (end - start)))

    def accept(self, proposed: Any) -> Any:
        """The proposed value as one of ours, or NOT_PROPOSED if it is none."""
        if isinstance(proposed, (int, float)) and self.low <= proposed <= self.high:
            return self._nearest(proposed)
        return NOT_PROPOSED

    def take(self, given: Any) -> Any:
        """As in Optuna, a value that the user gave may lie outside the range."""
        is_number = type(given) in (int, float) and self.kind(given) == given
        return self.kind(given) if is_number and (given > 0 or not self.log) else NOT_PROPOSED

    def stored(self, value: Any) -> Any:
        return self.kind(value)

    def describe(self) -> dict[str, Any]:
        if self.low == self.high and self.kind is float:  # a space holds no empty range
            return {"type": "ordinal", "values": [self.low]}
        declared = {"type": self.kind.__name__, "low": self.low, "high": self.high}
        if self.step and self.low < self.high and (self.kind is float or self.step != 1):
            declared["step"] = self.step
        if self.log:
            declared["log"] = True
        return declared


class Choices:
    """Any objects. The search and the store know each by a JSON value."""

    def __init__(self, choices: Iterable[Any]) -> None:
        self.objects: list[Any] = []
        self.values: list[Any] = []
        self._positions: dict[str, int] = {}
        for choice in choices:
            self._add(choice)
        if not 0 < len(self.values) <= MOST_CHOICES:
            raise ValueError(f"expected 1 to {MOST_CHOICES} choices, not {len(self.values)}")

    def _add(self, choice: Any) -> None:
        value = plain(choice)
        if "{" in spelling(value) and not isinstance(value, str):  # a space holds no objects
            value = json.dumps(value)
        earlier = self._positions.get(spelling(value))
        if earlier is not None:
            if self.objects[earlier] is choice or not isinstance(value, str) or value == choice:
                return
            value = f"{value} #{len(self.values) + 1}"  # two lambdas, say
        self._positions[spelling(value)] = len(self.values)
        self.objects.append(choice)
        self.values.append(value)

    def at(self, position: float) -> Any:
        return self.objects[min(int(position * len(self.objects)), len(self.objects) - 1)]

    def accept(self, proposed: Any) -> Any:
        """The object for which the proposed value stands, or NOT_PROPOSED."""
        if proposed is NOT_PROPOSED:
            return proposed
        position = self._positions.get(spelling(proposed))
        if position is None and proposed in self.values:  # 1 for 1.0
            position = self.values.index(proposed)
        return NOT_PROPOSED if position is None else self.objects[position]

    take = accept

    def stored(self, choice: Any) -> Any:
        for known, value in zip(self.objects, self.values):
            if known is choice:
                return value
        return plain(choice)

    def describe(self) -> dict[str, Any]:
        values = self.values
        is_ordered = (
            len(values) > 2
            and all(type(value) in (int, float) for value in values)
            and values in (sorted(values), sorted(values, reverse=True))
        )
        return {"type": "ordinal" if is_ordered else "categorical", "values": values}


Distribution = Union[Range, Choices]


def choose(distribution: Distribution, sent: Any, name: str, seed: int, first: bool) -> Any:
    """A value for what the search has sent, in the forms of master/discovery/proposal.h.

    Where nothing was proposed that fits, it is random. The draw depends only on the trial's seed
    and the name, so another attempt at the trial repeats it. A search's `first` trial takes the
    middle of each range, as with a declared space.
    """
    if sent is not NOT_PROPOSED and not isinstance(sent, dict):
        value = distribution.take(sent)
        if value is NOT_PROPOSED:
            raise ValueError(f"parameter {name!r} cannot take the given value {sent!r}")
        return value
    proposal = {} if sent is NOT_PROPOSED else sent
    if "position" in proposal:
        return distribution.at(proposal["position"])
    value = distribution.accept(proposal.get("proposed", NOT_PROPOSED))
    if value is not NOT_PROPOSED:
        return value
    if first and distribution.describe()["type"] != "categorical":
        return distribution.at(0.5)
    return distribution.at(random.Random(f"{seed} {name}").random())
