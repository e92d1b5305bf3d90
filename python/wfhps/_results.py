"""`wfhps.open`: the trials of a store, with their true types."""

from __future__ import annotations

import dataclasses
import datetime
import functools
import html
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._program import Error, output

REPORT_HEIGHT = 900


@dataclasses.dataclass(frozen=True)
class TrialResult:
    """One trial of a store.

    Attributes:
        state: "complete", "pruned", "failed", "running" or "interrupted".
        params: The parameters that it used.
        metrics: The numbers of its result, and "seconds".
        values: Its objectives, in order; None for any that it lacks.
        attributes: What else it reported or set with `set_user_attr`, and its folder as "dir".
        reason: Why it failed.
    """

    number: int
    state: str
    params: dict[str, Any]
    metrics: dict[str, float]
    values: tuple[float | None, ...] = dataclasses.field(repr=False)
    attributes: dict[str, Any] = dataclasses.field(repr=False)
    reason: str | None = dataclasses.field(repr=False)
    worker: int = dataclasses.field(repr=False)
    started: datetime.datetime | None = dataclasses.field(repr=False)
    finished: datetime.datetime | None = dataclasses.field(repr=False)

    @property
    def value(self) -> float | None:
        """Its first objective."""
        return self.values[0]

    @property
    def user_attrs(self) -> dict[str, Any]:
        return self.attributes

    @property
    def dir(self) -> Path | None:
        """Its folder, if it left anything there."""
        return Path(self.attributes["dir"]) if "dir" in self.attributes else None


def _time(seconds: float | None) -> datetime.datetime | None:
    if seconds is None:
        return None
    return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc)


def _pandas() -> Any:
    try:
        import pandas
    except ImportError as missing:
        raise ImportError("data frames need pandas: pip install pandas") from missing
    return pandas


def _series(values: list[Any], present: list[bool]) -> Any:
    """A column in which integers stay integers, and 1, 1.0 and True stay apart."""
    kinds = {type(value) for value, is_there in zip(values, present) if is_there}
    whole = all(present)
    dtypes: dict[type, Any] = {
        int: "int64" if whole else "Int64",
        bool: "bool" if whole else "boolean",
        float: "float64",
        str: None,
    }
    dtype = dtypes.get(kinds.pop(), object) if len(kinds) == 1 else object
    return _pandas().Series(values, dtype=dtype)


class Results:
    """A store's trials as they were when first read. Open it again to see later ones."""

    def __init__(self, store: str | os.PathLike[str]) -> None:
        self.store = Path(store).absolute()
        latest = self.query(
            "SELECT experiment, learned_space FROM runs, _store ORDER BY run DESC LIMIT 1"
        )[0]
        self.experiment: dict[str, Any] = json.loads(latest["experiment"])
        self.space: dict[str, Any] = self.experiment.get("space") or json.loads(
            latest["learned_space"] or "{}"
        )

    def query(self, sql: str) -> list[dict[str, Any]]:
        """The rows of an SQL query over the store's views."""
        return json.loads(output("query", "--format", "json", "--", str(self.store), sql))

    @property
    def objectives(self) -> dict[str, str]:
        return self.experiment["objectives"]

    def _attributes(self) -> dict[int, dict[str, Any]]:
        by_trial: dict[int, dict[str, Any]] = {}
        for row in self.query("SELECT trial, name, value, is_json FROM _attributes"):
            value = json.loads(row["value"]) if row["is_json"] else row["value"]
            by_trial.setdefault(row["trial"], {})[row["name"]] = value
        return by_trial

    @functools.cached_property
    def _contents(self) -> tuple[dict[int, TrialResult], list[int]]:
        # A finished trial never changes, so reading the rankings first is safe during a search.
        front = [row["trial"] for row in self.query("SELECT trial FROM pareto")]
        fields = self.query("SELECT field, name FROM _fields WHERE kind = 'metric' ORDER BY field")
        rows = self.query("SELECT * FROM _trials ORDER BY trial")
        attributes = self._attributes()
        trials = {}
        for row in rows:
            stored = ((field["name"], row[f"f{field['field']}"]) for field in fields)
            metrics = {name: float(value) for name, value in stored if value is not None}
            trials[row["trial"]] = TrialResult(
                number=row["trial"],
                state=row["state"],
                params=json.loads(row["parameters"]),
                metrics=metrics,
                values=tuple(metrics.get(name) for name in self.objectives),
                attributes=attributes.get(row["trial"], {}),
                reason=row["reason"] if row["state"] == "failed" else None,
                worker=row["worker"],
                started=_time(row["started"]),
                finished=_time(row["finished"]),
            )
        return trials, front

    @property
    def trials(self) -> list[TrialResult]:
        """All of them, by number."""
        return list(self._contents[0].values())

    @property
    def pareto(self) -> list[TrialResult]:
        """The complete, feasible trials that no other beats, best first by the first objective."""
        trials, front = self._contents
        return [trials[number] for number in front]

    @property
    def best(self) -> TrialResult:
        """The best complete, feasible trial by the first objective."""
        if not self.pareto:
            feasible = " that meets the constraints" if self.experiment.get("constraints") else ""
            raise Error(f"{self.store.name} has no complete trial{feasible}")
        return self.pareto[0]

    def __len__(self) -> int:
        return len(self._contents[0])

    def __iter__(self) -> Iterator[TrialResult]:
        return iter(self.trials)

    def _count_finished(self) -> int:
        sql = "SELECT count(*) AS n FROM results WHERE state IN ('complete', 'pruned', 'failed')"
        return self.query(sql)[0]["n"]

    def to_pandas(self, view: str = "results") -> Any:
        """A data frame of "results", "pareto", or any other view of the store, such as "curves"."""
        if view not in ("results", "pareto"):
            quoted = view.replace('"', '""')
            return _pandas().DataFrame(self.query(f'SELECT * FROM "{quoted}"'))
        trials = self.trials if view == "results" else self.pareto
        columns = {
            "trial": _pandas().Series([trial.number for trial in trials], dtype="int64"),
            "state": [trial.state for trial in trials],
            "worker": [trial.worker for trial in trials],
            "started": _pandas().to_datetime([trial.started for trial in trials], utc=True),
            "finished": _pandas().to_datetime([trial.finished for trial in trials], utc=True),
        }
        metrics = {name for trial in trials for name in trial.metrics}
        for kind, prefix in (("params", "param_"), ("metrics", "metric_"), ("attributes", "attr_")):
            members = [getattr(trial, kind) for trial in trials]
            for name in dict.fromkeys(name for member in members for name in member):
                if kind == "attributes" and name in metrics:
                    continue  # a number from set_user_attr is both
                taken = name in columns or (kind == "params" and name in metrics)
                columns[prefix * taken + name] = _series(
                    [member.get(name) for member in members], [name in member for member in members]
                )
        return _pandas().DataFrame(columns)

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as a page of HTML, which is also written to `path` if one is given."""
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html") if path is None else Path(path).absolute()
            output("report", str(self.store), "-o", str(page))
            return page.read_text(encoding="utf-8")

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self.report())}" sandbox="allow-scripts" '
            f'style="width: 100%; height: {REPORT_HEIGHT}px; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        best = f", best {self.best!r}" if self.pareto else ""
        return f"<Results of {self.store.name}: {len(self)} trials{best}>"


def open(store: str | os.PathLike[str]) -> Results:
    """Reads any store, also while its search runs."""
    return Results(store)
