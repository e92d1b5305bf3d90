"""The telemetry monitor on one core: training beside PyTorch, scoring, nodes followed and memory.

wfhps is timed as a whole command, reading and printing included; PyTorch by its loop alone.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

BUILD = Path(__file__).resolve().parents[2] / "build"
FEATURES, WINDOW, INTERVAL_ROWS, EPOCHS, BATCH = 5, 4, 1440, 50, 32
SCORED_ROWS = 200_000


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = self.layers(FEATURES, 64, 32, 16)
        self.decoder = self.layers(16, 16, 32, 64)
        self.output = nn.Linear(64, FEATURES)

    @staticmethod
    def layers(*widths: int) -> nn.ModuleList:
        return nn.ModuleList(nn.LSTM(a, b) for a, b in zip(widths, widths[1:], strict=False))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        for layer in self.encoder:
            values = layer(values)[0]
        values = values[-1:].expand(WINDOW, -1, -1)
        for layer in self.decoder:
            values = layer(values)[0]
        return self.output(values)


def make_rows(count: int) -> pd.DataFrame:
    steps = np.arange(count)
    noise = np.random.default_rng(1).normal(0, 0.02, (count, FEATURES))
    values = 0.5 + 0.4 * np.sin(steps / 17)[:, None] + noise
    times = pd.Index(1_700_000_000 + 10 * steps, name="time")
    return pd.DataFrame(values.round(3), times, [f"sensor{i}" for i in range(FEATURES)])


def train_pytorch(rows: pd.DataFrame) -> float:
    windows = torch.tensor(rows.to_numpy(np.float32)).unfold(0, WINDOW, 1).permute(2, 0, 1)
    network = Autoencoder()
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    start = time.perf_counter()
    for _ in range(EPOCHS):
        for chosen in torch.randperm(windows.shape[1]).split(BATCH):
            batch = windows[:, chosen]
            optimiser.zero_grad()
            nn.functional.mse_loss(network(batch), batch).backward()
            optimiser.step()
    return time.perf_counter() - start


def monitor(folder: Path, model: dict[str, object], *arguments: object) -> list[str]:
    experiment = folder / "experiment.json"
    described = {"model": {"type": "lstm_autoencoder", **model}, "data": {"train": "history.csv"}}
    experiment.write_text(json.dumps(described))
    return list(map(str, [BUILD / "wfhps", "monitor", experiment, "--format", "csv", *arguments]))


def timed(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def streaming_megabytes(command: list[str], rows: pd.DataFrame) -> list[float]:
    """The peak resident memory after a tenth of the rows, and after all of them."""
    peaks = []
    cut = len(rows) // 10
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as process:
        assert process.stdin
        for text in rows.iloc[:cut].to_csv(), rows.iloc[cut:].to_csv(header=False):
            process.stdin.write(text.encode())
            process.stdin.flush()
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(status.split("VmHWM:")[1].split()[0]) / 1024)
    return peaks


def measure(folder: Path, preset: str, rows: pd.DataFrame) -> dict[str, float]:
    training = [timed(monitor(folder, {"preset": preset}, folder / "few.csv")) for _ in range(3)]
    only_scoring: dict[str, object] = {"preset": preset, "epochs": 1, "interval": "100d"}
    scoring = timed(monitor(folder, only_scoring, folder / "many.csv", "--scores"))
    live = float(subprocess.check_output([BUILD / "benchmarks/telemetry_live", preset]))
    early, late = streaming_megabytes(monitor(folder, {"preset": preset}, "-"), rows)
    return {
        "seconds to train one interval": float(np.median(training)),
        "rows scored a second": SCORED_ROWS / scoring,
        "seconds for a live node's four hours": live,
        "nodes that one core follows": 4 * 3600 / live,
        f"MB after {SCORED_ROWS // 10} rows": early,
        f"MB after {SCORED_ROWS} rows": late,
    }


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rows = make_rows(SCORED_ROWS)
    history = rows.iloc[:INTERVAL_ROWS]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        history.to_csv(folder / "history.csv")
        rows.iloc[:WINDOW].to_csv(folder / "few.csv")
        rows.to_csv(folder / "many.csv")
        table = {preset: measure(folder, preset, rows) for preset in ("paper", "default")}
    print(pd.DataFrame(table).to_string(float_format="{:.2f}".format))
    pytorch = train_pytorch(history)
    ratio = pytorch / table["paper"]["seconds to train one interval"]
    print(
        f"PyTorch {torch.__version__} trains the paper's in {pytorch:.1f} s: {ratio:.1f}x as long"
    )


if __name__ == "__main__":
    main()
