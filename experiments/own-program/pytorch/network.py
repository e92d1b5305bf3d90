"""The task that the PyTorch examples share: a small network tells three simulated spirals apart."""

from collections.abc import Iterable, Sequence

import torch
from torch import nn
from torch.utils.data import TensorDataset


def spirals(count: int, seed: int) -> TensorDataset:
    random = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % 3
    radius = torch.rand(count, generator=random)
    angle = 5 * radius + 2 * torch.pi * labels / 3 + 0.3 * torch.randn(count, generator=random)
    return TensorDataset(radius[:, None] * torch.stack([angle.cos(), angle.sin()], 1), labels)


TRAINING, VALIDATION = spirals(768, seed=0), spirals(768, seed=1)


def make_network(widths: Sequence[int], layer_norm: bool) -> nn.Module:
    network, inputs = nn.Sequential(), 2
    for width in widths:
        network.append(nn.Linear(inputs, width))
        if layer_norm:
            network.append(nn.LayerNorm(width))
        network.append(nn.ReLU())
        inputs = width
    return network.append(nn.Linear(inputs, 3))


def train_epoch(network: nn.Module, optimizer: torch.optim.Optimizer, batches: Iterable) -> None:
    for points, labels in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(points), labels).backward()
        optimizer.step()


@torch.no_grad()
def validation_loss(network: nn.Module) -> float:
    points, labels = VALIDATION.tensors
    return nn.functional.cross_entropy(network(points), labels).item()
