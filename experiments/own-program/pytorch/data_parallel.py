"""Trains the network under torchrun. Every process logs to standard output, and rank 0 reports."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import network
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler

EPOCHS = 5


def logged_batches(epoch: int, seed: int) -> Iterator:
    sampler: DistributedSampler = DistributedSampler(network.TRAINING, seed=seed)
    sampler.set_epoch(epoch)
    for number, batch in enumerate(DataLoader(network.TRAINING, batch_size=128, sampler=sampler)):
        print("rank", distributed.get_rank(), "epoch", epoch, "batch", number)
        yield batch


def train(out: str, seed: int, width: int, lr: float) -> None:
    rank = distributed.get_rank()
    torch.manual_seed(seed)
    model = DistributedDataParallel(network.make_network([width] * 2, layer_norm=False))
    optimizer = torch.optim.Adam(model.parameters(), lr)
    losses = []
    for epoch in range(1, EPOCHS + 1):
        network.train_epoch(model, optimizer, logged_batches(epoch, seed))
        losses.append(network.validation_loss(model.module))
        distributed.barrier()
        if rank == 0:
            print("wfhps:", json.dumps({"step": epoch, "loss": losses[-1]}), flush=True)
        for name, weights in model.module.named_parameters():
            print("rank", rank, name, json.dumps({"norm": weights.norm().item()}))
    if rank == 0:
        Path(out, "losses.json").write_text(json.dumps(losses))
    distributed.barrier()
    if rank == 0:
        print("wfhps:", json.dumps({"loss": losses[-1]}), flush=True)
    print("rank", rank, "is", "done")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--lr", type=float, default=0.01)
    options = parser.parse_args()
    distributed.init_process_group("gloo")
    train(**vars(options))
    distributed.destroy_process_group()
