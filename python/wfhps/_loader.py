"""Loads the function that `model.function` names, from a file that may run a search of its own."""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, Callable

from ._metrics import Failure

# Whether a file is being run for the sake of its function.
is_loading = False


class SearchReached(BaseException):
    """The file has come to its own search, so it has defined all that its function needs."""


def _stop_loading(*arguments: Any, **options: Any) -> None:
    raise SearchReached


@contextlib.contextmanager
def _optuna_held_back() -> Iterator[None]:
    """An Optuna script without a __main__ guard must not touch its storage, or optimise."""
    import optuna

    create = optuna.create_study

    def create_in_memory(*arguments: Any, **options: Any) -> Any:
        return create(direction=options.get("direction"), directions=options.get("directions"))

    replacements: list[tuple[Any, str, Any]] = [(optuna.Study, "optimize", _stop_loading)]
    for owner in (optuna, optuna.study):
        replacements += [(owner, name, create_in_memory) for name in ("create_study", "load_study")]
        replacements.append((owner, "delete_study", lambda *arguments, **options: None))
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in replacements]
    for replacement in replacements:
        setattr(*replacement)
    try:
        yield
    finally:
        for original in originals:
            setattr(*original)


def _find(place: str) -> importlib.machinery.ModuleSpec:
    if not place.endswith(".py"):
        spec = importlib.util.find_spec(place)
    elif os.path.isfile(place):
        path = os.path.abspath(place)
        sys.path.insert(0, os.path.dirname(path))
        name = os.path.basename(path)[: -len(".py")]
        # A file called code.py or select.py must not replace the module that is in use.
        spec = importlib.util.spec_from_file_location(name + "_" * (name in sys.modules), path)
    else:
        spec = None
    if spec is None:
        raise Failure(f"model.function: {sys.executable} finds no {place} from {os.getcwd()}")
    return spec


def _run(spec: Any) -> Any:
    global is_loading
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    source = spec.loader.get_source(spec.name) or ""
    imports_optuna = re.search(r"^(import|from) .*\boptuna\b", source, re.MULTILINE)
    is_loading = True
    try:
        with _optuna_held_back() if imports_optuna else contextlib.nullcontext():
            spec.loader.exec_module(module)
    except SearchReached:
        pass
    finally:
        is_loading = False
    return module


def load(reference: str) -> Callable[[Any], Any]:
    """`reference` is "train.py:objective" or "package.module:objective"."""
    place, _, name = reference.rpartition(":")
    sys.argv = [place]
    module = sys.modules.get(place) or _run(_find(place))
    try:
        function: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise Failure(
            f"model.function: {place} defines no {name!r} outside its __main__ block"
        ) from None
    if not callable(function):
        raise Failure(f"model.function: {name!r} in {place} is not a function")
    return function
