"""Trains the network, saves a checkpoint on SIGTERM, and goes on from it when started again."""

import argparse
import json
import signal
import sys
import threading
import time
from pathlib import Path

import network
import torch
from torch.utils.data import DataLoader

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--epochs", type=int, default=40)
parser.add_argument("--width", type=int, default=32)
parser.add_argument("--layer-norm", action="store_true")
parser.add_argument("--optimizer", choices=["adam", "sgd"], default="adam")
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--momentum", type=float, default=0.0, help="for sgd")
parser.add_argument("--sleep", type=float, default=0, help="seconds an epoch, to mimic a long job")
options = parser.parse_args()

torch.manual_seed(options.seed)
model = network.make_network([options.width] * 2, options.layer_norm)
optimizer: torch.optim.Optimizer
if options.optimizer == "sgd":
    optimizer = torch.optim.SGD(model.parameters(), options.lr, options.momentum)
else:
    optimizer = torch.optim.Adam(model.parameters(), options.lr)
batches = DataLoader(network.TRAINING, batch_size=64, shuffle=True, num_workers=1)

checkpoint, epochs_done = options.out / "checkpoint.pt", 0
if checkpoint.exists():
    epochs_done, weights, optimizer_state, random_state = torch.load(checkpoint)
    model.load_state_dict(weights)
    optimizer.load_state_dict(optimizer_state)
    torch.set_rng_state(random_state)
    print("going on after epoch", epochs_done)


def save(epoch: int) -> None:
    # Renamed into place, so that a kill never leaves half a checkpoint.
    partial = checkpoint.with_suffix(".partial")
    torch.save((epoch, model.state_dict(), optimizer.state_dict(), torch.get_rng_state()), partial)
    partial.replace(checkpoint)


terminated = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: terminated.set())
for epoch in range(epochs_done + 1, options.epochs + 1):
    network.train_epoch(model, optimizer, batches)
    time.sleep(options.sleep)
    print("wfhps:", json.dumps({"step": epoch, "loss": network.validation_loss(model)}), flush=True)
    if terminated.is_set():
        save(epoch)
        sys.exit()
save(options.epochs)
print("wfhps:", json.dumps({"loss": network.validation_loss(model)}), flush=True)
