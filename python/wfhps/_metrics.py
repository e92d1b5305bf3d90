"""Reads what a function returns or reports as named metrics."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class Failure(Exception):
    """The trial fails for this reason, and a traceback would add nothing."""


def as_number(value: Any) -> float | None:
    """None for anything but a number, or an array or tensor of no dimensions."""
    if isinstance(value, (str, bytes, type)) or getattr(value, "ndim", 0) != 0:
        return None
    if hasattr(value, "item"):
        value = value.item()
    return float(value) if hasattr(value, "__float__") else None


def _by_position(result: Any, objectives: list[str]) -> dict[str, Any]:
    values = result.tolist() if hasattr(result, "tolist") else result
    values = list(values) if isinstance(values, (tuple, list)) else [values]
    for value in values:
        if isinstance(value, str) and value.startswith("F"):  # DeepHyper's way to fail
            raise Failure(f"the function returned {value!r}")
    if any(as_number(value) is None for value in values):
        raise Failure(
            f"the function gave {result!r:.80}; expected a number, a tuple in the order of the "
            "objectives, or a dict of metrics"
        )
    if len(values) != len(objectives):
        raise Failure(
            f"the function gave {len(values)} value{'s' * (len(values) != 1)}, but the objectives "
            f"are {', '.join(objectives)}"
        )
    return dict(zip(objectives, values))


def named_values(result: Any, objectives: list[str]) -> dict[str, Any]:
    """By name. The values that are not numbers are the trial's attributes."""
    if not isinstance(result, Mapping):
        return _by_position(result, objectives)
    values = {str(name): value for name, value in result.items()}
    # DeepHyper's forms: {"objective": ..., "metadata": {...}}, and "output" around any result.
    metadata = values.pop("metadata") if isinstance(values.get("metadata"), Mapping) else {}
    for key in ("objective", "output"):
        if key in values and not any(name in values for name in objectives):
            values.update(named_values(values.pop(key), objectives))
    return {**{str(name): value for name, value in metadata.items()}, **values}
