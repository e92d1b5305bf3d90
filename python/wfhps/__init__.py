"""Hyperparameter search for Python functions, on one machine or a cluster.

`search` tunes a function, `open` reads a store, and `wfhps.optuna.Sampler` proposes for an Optuna
study. The search itself runs in the `wfhps` program.
"""

from __future__ import annotations

import importlib

# The `wfhps` command starts through this package, so nothing is imported until it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._program import Error
    from ._results import Results, TrialResult, open
    from ._search import search
    from ._trial import Trial, TrialPruned

__all__ = ["Error", "Results", "Trial", "TrialPruned", "TrialResult", "open", "search"]

_MODULES = {
    "Error": "_program",
    "Results": "_results",
    "Trial": "_trial",
    "TrialPruned": "_trial",
    "TrialResult": "_results",
    "open": "_results",
    "search": "_search",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("._program", __name__).output("--version").split()[-1]
    if name == "optuna":
        return importlib.import_module(".optuna", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
