"""What the telemetry monitor finds in public, labelled telemetry, under each preset.

Usage: peers.sh telemetry_detection.py [servers|smd|skab|nab|fans]... [--preset NAME]...
"""

import argparse
import io
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

PROGRAM = Path(__file__).resolve().parents[2] / "build/wfhps"
ROOT = Path(os.environ["WFHPS_DATA"]).resolve() / "telemetry"

SKAB_HISTORY_ROWS = 400
NAB_HISTORY_SHARE = 0.15
SENSORS = ["Cpu1_Temp", "Cpu2_Temp", "PSU1_Total_Power", "PSU2_Total_Power", "Inlet_Temp"]
HEALTHY = ["202410230835.csv", "202410222030.csv"]
FANS_STOPPED = ["202306191555.csv", "202307052240.csv", "202307052253.csv"]

Figures = dict[str, float]


class Monitor:
    def __init__(self, folder: Path, model: dict[str, object]) -> None:
        self.folder = folder
        self.model = {"type": "lstm_autoencoder", **model}

    def run(self, data: dict[str, object], *arguments: object) -> pd.DataFrame:
        experiment = self.folder / "experiment.json"
        experiment.write_text(json.dumps({"model": self.model, "data": data}))
        command = [PROGRAM, "monitor", experiment, "--format", "csv", "--threads", 1, *arguments]
        done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
        return pd.read_csv(io.StringIO(done.stdout))

    def at_spacing(self, seconds: int) -> "Monitor":
        """Only the default preset finds the samples' spacing by itself."""
        is_default = self.model["preset"] == "default"
        return self if is_default else Monitor(self.folder, {**self.model, "bucket": seconds})

    def split(self, path: Path, rows: int) -> tuple[Path, Path]:
        lines = path.read_text().splitlines(keepends=True)
        parts = self.folder / "history" / path.name, self.folder / "rest" / path.name
        for part, own in zip(parts, (lines[1 : rows + 1], lines[rows + 1 :]), strict=True):
            part.parent.mkdir(exist_ok=True)
            part.write_text("".join([lines[0], *own]))
        return parts


def judge(labels: pd.Series, scores: pd.Series) -> Figures:
    alerts = scores > 1
    incident = (labels.diff() == 1).cumsum()[labels == 1]
    return {
        "ROC-AUC": metrics.roc_auc_score(labels, scores),
        "average precision": metrics.average_precision_score(labels, scores),
        "F1": metrics.f1_score(labels, alerts),
        "normal rows alerting": alerts[labels == 0].mean(),
        "incidents caught": alerts.groupby(incident).any().mean(),
    }


def machines(monitor: Monitor, folder: str) -> Figures:
    """Means over the machines, each of which is printed too."""
    rows = {}
    for train in sorted((ROOT / folder).glob("*-train.csv*")):
        test = train.with_name(train.name.replace("train", "test"))
        scored = monitor.run({"train": str(train), "label": "anomaly"}, test, "--scores")
        rows[train.name.split("-train")[0]] = judge(scored["label"], scored["score"])
    table = pd.DataFrame(rows).T
    print(f"{monitor.model['preset']}\n{table.round(3).to_string()}\n")
    return dict(table.mean())


def skab(monitor: Monitor) -> Figures:
    """Over the rows of all experiments together, as SKAB's own leaderboard counts."""
    parts = []
    for path in sorted((ROOT / "skab").glob("*.csv")):
        history, rest = monitor.split(path, SKAB_HISTORY_ROWS)
        table = pd.read_csv(rest, sep=";")
        features = list(table.columns.drop(["datetime", "anomaly", "changepoint"]))
        data: dict[str, object] = {"train": str(history), "features": features}
        scored = monitor.at_spacing(1).run(data, rest, "--scores")
        scores = scored.set_index(pd.to_datetime(scored["time"]))["score"]
        times = pd.to_datetime(table["datetime"], utc=True)
        parts.append(table.assign(score=scores.reindex(times).fillna(0).to_numpy()))
    rows = pd.concat(parts, ignore_index=True)
    figures = judge(rows["anomaly"], rows["score"])
    return {name: figures[name] for name in ("F1", "normal rows alerting")}


def nab(monitor: Monitor) -> Figures:
    """An episode is false if it touches no window."""
    figures = {"windows": 0.0, "caught": 0.0, "false episodes": 0.0}
    for name, windows in json.loads((ROOT / "nab/windows.json").read_text()).items():
        path = ROOT / "nab" / name
        history, rest = monitor.split(path, int(NAB_HISTORY_SHARE * len(pd.read_csv(path))))
        episodes = monitor.at_spacing(300).run({"train": str(history)}, rest)
        start, end = (pd.to_datetime(episodes[column], utc=True) for column in ("start", "end"))
        is_true = np.zeros(len(episodes), dtype=bool)
        for window in windows:
            opens, closes = pd.to_datetime(window, utc=True)
            touches = ((start <= closes) & (end >= opens)).to_numpy()
            figures["caught"] += touches.any()
            is_true |= touches
        figures["windows"] += len(windows)
        figures["false episodes"] += np.count_nonzero(~is_true)
    return figures


def split_export(name: str, folder: Path) -> tuple[Path, Path]:
    """Cuts the sensors' table at 70%. Both parts stay InfluxDB exports, with all other tables."""
    lines = (ROOT / "bmc" / name).read_text().splitlines(keepends=True)
    samples = [number for number, line in enumerate(lines) if ",bmc," in line]
    cut = samples[int(0.7 * len(samples))]
    first, rest = folder / f"first-{name}", folder / f"rest-{name}"
    first.write_text("".join(lines[:cut] + lines[samples[-1] + 1 :]))
    rest.write_text("".join(lines[: samples[0]] + lines[cut:]))
    return first, rest


def fans(monitor: Monitor) -> Figures:
    firsts, rests = zip(*(split_export(name, monitor.folder) for name in HEALTHY), strict=True)
    data: dict[str, object] = {"train": list(map(str, firsts)), "features": SENSORS}
    return {
        "false episodes": sum(len(monitor.run(data, path)) for path in rests),
        "fan stops": len(FANS_STOPPED),
        "caught": sum(len(monitor.run(data, ROOT / "bmc" / name)) > 0 for name in FANS_STOPPED),
    }


def main() -> None:
    sets: dict[str, Callable[[Monitor], Figures]] = {
        "servers": lambda monitor: machines(monitor, "servers"),
        "smd": lambda monitor: machines(monitor, "smd"),
        "skab": skab,
        "nab": nab,
        "fans": fans,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(sets))
    parser.add_argument("--preset", action="append")
    parser.add_argument("--model", type=json.loads, default={}, help="more settings, as JSON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.sets:
            rows = {
                preset: sets[name](Monitor(Path(folder), {"preset": preset, **options.model}))
                for preset in options.preset or ["default", "v1", "paper"]
            }
            table = pd.DataFrame(rows).T.rename_axis(name).round(3)
            print(table.to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
