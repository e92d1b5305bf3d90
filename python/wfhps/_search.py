"""`wfhps.search`: writes an experiment for a function, and runs it."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
import os
import sys
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Callable

from . import _loader, _master, _ranks, _snapshot
from ._program import Error
from ._progress import Display
from ._results import Results
from ._trial import Trial
from ._values import plain

# Our keywords for those of Optuna and DeepHyper.
_KEYWORDS = {
    "n_trials": "trials",
    "max_evals": "trials",
    "timeout": "time",
    "n_jobs": "workers",
    "storage": "store",
    "direction": 'objectives={"accuracy": "maximize"}',
    "directions": 'objectives={"accuracy": "maximize", "size": "minimize"}',
}


def _unwrapped(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    return function if hasattr(function, "__qualname__") else type(function)


def _reference(function: Any) -> str:
    """What an experiment file would call it, so that one can resume or confirm this search."""
    path = getattr(sys.modules.get(function.__module__), "__file__", None) or ""
    is_script = path.endswith(".py") and "." not in function.__module__
    return f"{os.path.basename(path) if is_script else function.__module__}:{function.__qualname__}"


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    draft.write_text(text)
    draft.replace(path)


def _save_snapshot(function: Callable[[Trial], Any], folder: Path) -> Path:
    """Its name starts with the checksum of the function's code."""
    draft = folder / f"{uuid.uuid4().hex[:8]}.pickle"
    try:
        with draft.open("wb") as file:
            checksum = _snapshot.save(function, file)
        return draft.replace(folder / f"{checksum}-{draft.name}")
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _experiment_file(
    experiment: dict[str, Any], function: Callable[[Trial], Any], store: Path, joins: bool
) -> Iterator[Path]:
    """The experiment and the snapshot stay beside the store, unless the search is refused."""
    path = _folder_of(store) / "experiment.json"
    earlier = path.read_text() if path.exists() else None
    snapshot = _save_snapshot(function, path.parent)
    if earlier and store.exists() and snapshot.name.split("-")[0] not in earlier:
        warnings.warn(
            f"the function or a constant that it uses has changed since {store.name} last ran. Its "
            "trials still count; give another store= to start afresh",
            stacklevel=4,
        )
    experiment["model"]["snapshot"] = str(snapshot)
    _write(path, json.dumps(experiment, indent=2))
    try:
        yield path
    except Error:
        if earlier:
            _write(path, earlier)
            snapshot.unlink(missing_ok=True)
        raise
    for older in [] if joins else path.parent.glob("*-*.pickle"):
        if older != snapshot:
            older.unlink(missing_ok=True)


def _folder_of(store: Path) -> Path:
    return store.with_name(store.name + "-python")


def _last_progress(results: Results) -> str:
    finished = results._count_finished()
    budget = results.experiment.get("search", {}).get("trials")
    return f"{finished}/{max(budget, finished)} done" if budget else f"{finished} done"


def search(
    function: Callable[[Trial], Any],
    *,
    objectives: Mapping[str, str] | None = None,
    constraints: Mapping[str, Mapping[str, float]] | None = None,
    space: Mapping[str, Mapping[str, Any]] | None = None,
    rules: Sequence[str] | None = None,
    seed: int | None = None,
    store: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    join: bool = False,
    resumes: bool = False,
    env: Mapping[str, str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Results:
    """Tunes `function`, or resumes the search that `store` holds, and returns the results.

    Under mpirun the other ranks become the workers, and only rank 0 returns.

    Args:
        function: Takes a Trial. Returns a number, a tuple in the order of the objectives, or a dict
            of metrics. Workers get a copy of it and of the globals that it uses.
        objectives: Each metric's "minimize" or "maximize"; by default {"value": "minimize"}.
        constraints, space, rules, seed: As in an experiment file. Without a space, it is learned
            from the function's suggest_* calls.
        store: The SQLite file of the results; by default the function's name with ".db".
        workers: How many trials run at once on this machine; by default one a core.
        join: Adds our workers to the search that another job is running on this store.
        resumes, env: As model.resumes and model.env.
        quiet: Shows warnings only.
        **settings: The keys of an experiment's "search", such as trials, time and pruner.

    Raises:
        Error: The settings are wrong, or every trial failed.
        KeyboardInterrupt: After Ctrl-C, once the store is closed. The same call resumes.
    """
    if _loader.is_loading:
        raise _loader.SearchReached
    if not callable(function):
        raise TypeError(f"expected a function that takes a trial, not {function!r:.80}")
    for keyword in settings.keys() & _KEYWORDS.keys():
        raise TypeError(f"wfhps.search has no keyword {keyword}; use {_KEYWORDS[keyword]}")
    named = _unwrapped(function)
    name = named.__name__ if named.__name__.isidentifier() else "search"
    path = Path(f"{name}.db" if store is None else store).absolute()
    rank = _ranks.rank()
    if rank:
        _ranks.serve(_folder_of(path))
    if not path.parent.is_dir():
        raise FileNotFoundError(f"store: there is no folder {path.parent}")
    _folder_of(path).mkdir(exist_ok=True)

    display = Display(quiet)
    called = getattr(getattr(named, "__code__", None), "co_names", ())
    if "should_prune" in called and "pruner" not in settings:
        display.note('The function calls should_prune, but only pruner="auto" turns pruning on.')
    model = {
        "type": "python",
        "function": _reference(named),
        "resumes": resumes or None,
        "env": env,
    }
    sections = {
        "name": path.stem,
        "seed": seed,
        "folder": os.getcwd(),
        "model": {key: value for key, value in model.items() if value is not None},
        "space": space,
        "rules": rules,
        "objectives": {"value": "minimize"} if objectives is None else objectives,
        "constraints": constraints,
        "search": {key: value for key, value in settings.items() if value is not None},
    }
    experiment = plain({key: value for key, value in sections.items() if value is not None})
    options = ["--store", str(path), *["--join"] * join]
    if workers is not None and rank is None:
        options += ["--workers", str(workers)]
    with _experiment_file(experiment, function, path, join) as file:
        if rank == 0:
            _ranks.announce_search(file.parent)
        _master.run([str(file), *options], display)
    results = Results(path)
    display.progress(_last_progress(results), final=True)
    return results
