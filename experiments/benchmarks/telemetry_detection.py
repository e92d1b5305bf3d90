"""What the telemetry monitor finds on real servers, beside the paper's rule and a range check.

Usage: peers.sh telemetry_detection.py [servers|fans]
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

PROGRAM = Path(__file__).resolve().parents[2] / "build/wfhps"
ROOT = Path(os.environ["WFHPS_DATA"]).resolve() / "telemetry"
PRESETS = {"default": "default", "paper's rule": "paper"}

SENSORS = ["Cpu1_Temp", "Cpu2_Temp", "PSU1_Total_Power", "PSU2_Total_Power", "Inlet_Temp"]
HEALTHY = ["202410230835.csv", "202410222030.csv"]
FANS_STOPPED = ["202306191555.csv", "202307052240.csv", "202307052253.csv"]
QUIET = pd.Timedelta(seconds=120)  # ends an episode, as model.quiet does


def monitor(folder: Path, preset: str, data: dict[str, object], *arguments: object) -> pd.DataFrame:
    experiment = folder / "experiment.json"
    model = {"type": "lstm_autoencoder", "preset": preset}
    experiment.write_text(json.dumps({"model": model, "data": data}))
    command = [PROGRAM, "monitor", experiment, "--format", "csv", *arguments]
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    return pd.read_csv(io.StringIO(done.stdout))


def judge(labels: pd.Series, scores: pd.Series) -> dict[str, float]:
    alerts = scores > 1
    incident = (labels.diff() == 1).cumsum()[labels == 1]
    return {
        "ROC-AUC": metrics.roc_auc_score(labels, scores),
        "average precision": metrics.average_precision_score(labels, scores),
        "F1": metrics.f1_score(labels, alerts),
        "normal rows alerting": alerts[labels == 0].mean(),
        "incidents caught": alerts.groupby(incident).any().mean(),
    }


def servers(folder: Path) -> None:
    rows = {}
    for server in range(1, 9):
        train, test = (ROOT / f"servers/omi-{server}-{part}.csv" for part in ("train", "test"))
        history, watched = pd.read_csv(train), pd.read_csv(test)
        labels = watched.pop("anomaly")
        for name, preset in PRESETS.items():
            scored = monitor(folder, preset, {"train": str(train)}, test, "--scores")
            rows[name, server] = judge(labels, scored["score"])
        low, high = history.min(), history.max()
        reach = (2 * watched - low - high).abs() / (high - low).clip(lower=1e-9)
        rows["range check", server] = judge(labels, reach.max(axis=1).round(9))
    table = pd.DataFrame(rows).T
    print(table.loc["default"].rename_axis("server").round(3).to_string(), end="\n\n")
    groups = {"1 to 4": range(1, 5), "5 to 8": range(5, 9), "all": range(1, 9)}
    means = {
        (name, group): table.loc[name].loc[list(members)].mean()
        for name in [*PRESETS, "range check"]
        for group, members in groups.items()
    }
    print(pd.DataFrame(means).T.round(3).to_string(), end="\n\n")


def read_sensors(path: Path) -> pd.DataFrame:
    lines = path.read_text().splitlines()
    text = "\n".join([lines[3], *(line for line in lines if ",bmc," in line)])
    return pd.read_csv(io.StringIO(text), index_col="_time", parse_dates=True)[SENSORS]


def split_export(name: str, folder: Path) -> tuple[Path, Path]:
    """Cuts the sensors' table at 70%. Both parts stay InfluxDB exports, with all other tables."""
    lines = (ROOT / "bmc" / name).read_text().splitlines(keepends=True)
    samples = [number for number, line in enumerate(lines) if ",bmc," in line]
    cut = samples[int(0.7 * len(samples))]
    first, rest = folder / f"first-{name}", folder / f"rest-{name}"
    first.write_text("".join(lines[:cut] + lines[samples[-1] + 1 :]))
    rest.write_text("".join(lines[: samples[0]] + lines[cut:]))
    return first, rest


def range_alerts(history: pd.DataFrame, path: Path) -> pd.Series:
    watched = read_sensors(path)
    outside = ((watched < history.min()) | (watched > history.max())).any(axis=1)
    times = watched.index[outside].to_series()
    return times[~(times.diff() <= QUIET)]


def fans(folder: Path) -> None:
    firsts, rests = zip(*(split_export(name, folder) for name in HEALTHY), strict=True)
    stopped = [ROOT / "bmc" / name for name in FANS_STOPPED]
    data: dict[str, object] = {"train": list(map(str, firsts)), "features": SENSORS}
    history = pd.concat(map(read_sensors, firsts))
    hours = sum(np.ptp(read_sensors(rest).index) / pd.Timedelta(hours=1) for rest in rests)
    rows = {}
    for name in [*PRESETS, "range check"]:
        counts = [
            len(
                monitor(folder, PRESETS[name], data, path)
                if name in PRESETS
                else range_alerts(history, path)
            )
            for path in [*rests, *stopped]
        ]
        false_alerts = sum(counts[: len(rests)])
        rows[name] = {
            "false alerts": false_alerts,
            "an hour": round(false_alerts / hours, 2),
            "fan stops caught": f"{np.count_nonzero(counts[len(rests) :])} of {len(stopped)}",
        }
    print(f"{hours:.1f} healthy hours\n{pd.DataFrame(rows).T.to_string()}")


def main() -> None:
    parts = {"servers": servers, "fans": fans}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
