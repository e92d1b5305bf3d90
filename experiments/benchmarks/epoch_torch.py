"""The PyTorch side of epoch.py: stock PyTorch Geometric, and the fastest PyTorch that we found."""

import ctypes
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from epoch_cases import Problem
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import GCNConv, global_max_pool, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm

warnings.filterwarnings("ignore", message=".*[Ss]parse.*")


def random_weights(problem: Problem, width: int) -> dict[str, np.ndarray]:
    """For the paper's model with two classes."""
    shapes = {
        "layer1.weight": (problem.features.shape[2], width),
        "layer2.weight": (width, width),
        "head.job": (width, width),
        "head.bias": (1, width),
        "output.weight": (2, width),
        "output.bias": (1, 2),
    }
    return {name: (torch.randn(shape) / width**0.5).numpy() for name, shape in shapes.items()}


class Trainer(ABC):
    """Starts from wfhps's weights, and keeps them under its names and in its shapes."""

    optimiser: torch.optim.Optimizer

    def __init__(self, problem: Problem, weights: dict[str, np.ndarray]) -> None:
        self.problem = problem
        self.weights = {name: torch.tensor(v, requires_grad=True) for name, v in weights.items()}
        self.edges = torch.tensor(problem.edges.T)
        if problem.case.rich:
            self.edges = torch.cat([self.edges, self.edges.flip(0)], dim=1)
        self.batches = [torch.tensor(batch) for batch in problem.batches()]

    @abstractmethod
    def backward(self, batch: Tensor, training: bool) -> float:
        """Adds the gradient of the batch's loss to the weights', and returns the loss."""

    def gradient(self) -> tuple[float, dict[str, np.ndarray]]:
        """Of the first batch, without dropout."""
        self.optimiser.zero_grad()
        loss = self.backward(self.batches[0], training=False)
        return loss, {name: np.array(weight.grad) for name, weight in self.weights.items()}

    def epoch(self) -> None:
        for batch in self.batches:
            self.optimiser.zero_grad()
            self.backward(batch, training=True)
            self.optimiser.step()


class Stock(Trainer):
    """GCNConv on an edge list. The batches are collated beforehand, which is not timed."""

    def __init__(self, problem: Problem, weights: dict[str, np.ndarray]) -> None:
        super().__init__(problem, weights)
        self.convolutions = {}
        for layer in ("layer1", "layer2"):
            convolution = GCNConv(*self.weights[f"{layer}.weight"].shape)
            convolution.lin.weight.data = self.weights[f"{layer}.weight"].detach().T.contiguous()
            self.weights[f"{layer}.weight"] = convolution.lin.weight
            self.weights[f"{layer}.bias"] = convolution.bias
            self.convolutions[layer] = convolution
        self.optimiser = torch.optim.Adam(self.weights.values(), 1e-3, weight_decay=1e-4)
        self.collated = {id(batch): self.collate(batch) for batch in self.batches}

    def collate(self, batch: Tensor) -> tuple[Tensor, ...]:
        jobs = self.problem.features.shape[1]
        rows = torch.arange(len(batch) * jobs)
        return (
            torch.tensor(self.problem.features[batch]).flatten(0, 1),
            torch.cat([self.edges + run * jobs for run in range(len(batch))], dim=1),
            torch.tensor(self.problem.labels[batch]).flatten(),
            rows // jobs,
            rows % jobs,
        )

    def logits(self, batch: Tensor, training: bool) -> Tensor:
        hidden, edges, _, run, job = self.collated[id(batch)]
        w, rich = self.weights, self.problem.case.rich
        for layer, convolution in self.convolutions.items():
            total = convolution(hidden, edges)
            if rich:
                total = total + hidden @ w[f"{layer}.skip"]
            if rich and layer == "layer1":
                total = total + functional.embedding(job, w["jobs.vectors"])
            hidden = functional.dropout(total.relu(), self.problem.layer_dropout, training)
        total = torch.addmm(w["head.bias"], hidden, w["head.job"])
        if rich:
            means, maxima = global_mean_pool(hidden, run), global_max_pool(hidden, run)
            total = total + (means @ w["head.mean"] + maxima @ w["head.max"])[run]
        hidden = functional.dropout(total.relu(), self.problem.dropout, training)
        return torch.addmm(w["output.bias"], hidden, w["output.weight"].T)

    def backward(self, batch: Tensor, training: bool) -> float:
        loss = functional.cross_entropy(self.logits(batch, training), self.collated[id(batch)][2])
        loss.backward()
        return loss.item()

    def gradient(self) -> tuple[float, dict[str, np.ndarray]]:
        loss, gradient = super().gradient()
        for layer in self.convolutions:
            gradient[f"{layer}.weight"] = gradient[f"{layer}.weight"].T
        return loss, gradient


@dataclass(frozen=True)
class Tuning:
    sparse: bool  # the adjacency, else dense
    chunk_rows: int  # a batch goes through in parts of about this size, to stay in cache

    @staticmethod
    def candidates(problem: Problem) -> list["Tuning"]:
        rows = problem.batch_size * problem.features.shape[1]
        sizes = sorted({min(rows, size) for size in (2000, 8000, rows)})
        return [Tuning(sparse, size) for sparse in (False, True) for size in sizes]

    def __str__(self) -> str:
        form = "sparse" if self.sparse else "dense"
        return f"{form}, {self.chunk_rows} rows"


def keep_freed_memory() -> None:
    """Stops malloc from returning large blocks, which it would have to fault in again."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def masked(values: Tensor, mask: Tensor | None) -> Tensor:
    return values if mask is None else values * mask


class Tuned(Trainer):
    """Tensors are jobs x runs x width, so one product with a shared adjacency aggregates all runs.

    The first aggregation is done beforehand, activations are in place, dropout draws 16 bits a
    value, logits are laid out by class, and Adam is fused.
    """

    def __init__(self, problem: Problem, weights: dict[str, np.ndarray], tuning: Tuning) -> None:
        super().__init__(problem, weights)
        keep_freed_memory()
        torch.set_flush_denormal(True)
        jobs = problem.features.shape[1]
        (sources, targets), values = gcn_norm(self.edges, num_nodes=jobs)
        dense = torch.zeros(jobs, jobs).index_put_((targets, sources), values, accumulate=True)
        self.adjacency = dense.to_sparse_csr() if tuning.sparse else dense
        self.transposed = dense.T.to_sparse_csr() if tuning.sparse else dense.T
        features = torch.tensor(problem.features)
        inputs = [dense @ features, features] if problem.case.rich else [dense @ features]
        self.inputs = torch.cat(inputs, dim=2).transpose(0, 1).contiguous()
        self.labels = torch.tensor(problem.labels).T.contiguous()
        self.chunk_runs = max(1, tuning.chunk_rows // jobs)
        self.whole = self.gather(self.batches[0]) if len(self.batches) == 1 else None
        self.optimiser = torch.optim.Adam(
            self.weights.values(), 1e-3, weight_decay=1e-4, fused=True
        )

    def gather(self, batch: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [
            (self.inputs.index_select(1, chunk), self.labels.index_select(1, chunk).view(1, -1))
            for chunk in batch.split(self.chunk_runs)
        ]

    def loss(self, inputs: Tensor, labels: Tensor, masks: list[Tensor | None]) -> Tensor:
        w, rich = self.weights, self.problem.case.rich
        jobs, runs, _ = inputs.shape
        width = self.problem.case.width
        if rich:
            total = inputs.flatten(0, 1) @ torch.cat([w["layer1.weight"], w["layer1.skip"]])
            offsets = (w["jobs.vectors"] + w["layer1.bias"])[:, None]
            hidden = (total.view(jobs, runs, width) + offsets).relu_().view(-1, width)
        else:
            hidden = torch.addmm(w["layer1.bias"], inputs.flatten(0, 1), w["layer1.weight"]).relu_()
        hidden = masked(hidden, masks[0])
        heard = Aggregate.apply(self.adjacency, self.transposed, hidden.view(jobs, -1))
        total = torch.addmm(w["layer2.bias"], heard.view(-1, width), w["layer2.weight"])
        hidden = (total.addmm_(hidden, w["layer2.skip"]) if rich else total).relu_()
        hidden = masked(hidden, masks[1])
        if rich:
            by_job = hidden.view(jobs, runs, width)
            context = torch.addmm(w["head.bias"], by_job.mean(0), w["head.mean"])
            context = context.addmm_(by_job.max(0).values, w["head.max"])
            hidden = (by_job @ w["head.job"] + context).relu_().view(-1, width)
        else:
            hidden = torch.addmm(w["head.bias"], hidden, w["head.job"]).relu_()
        logits = torch.addmm(w["output.bias"].T, w["output.weight"], masked(hidden, masks[2]).T)
        return -logits.log_softmax(0).gather(0, labels).sum()

    def draw_mask(self, rows: int, dropout: float) -> Tensor | None:
        if dropout == 0:
            return None
        width = self.problem.case.width
        bits = torch.empty(-(-rows * width // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: rows * width].view(rows, width)
        return draws.float().ge_((dropout - 0.5) * 2**16).mul_(1 / (1 - dropout))

    def backward(self, batch: Tensor, training: bool) -> float:
        share = torch.tensor(1 / (len(batch) * len(self.labels)))
        rates = [self.problem.layer_dropout, self.problem.layer_dropout, self.problem.dropout]
        total = 0.0
        for inputs, labels in self.whole or self.gather(batch):
            masks = [self.draw_mask(labels.numel(), rate * training) for rate in rates]
            loss = self.loss(inputs, labels, masks)
            loss.backward(share)
            total += loss.item()
        return total * share.item()


class Aggregate(torch.autograd.Function):
    """adjacency @ values, with the transposed adjacency prepared once."""

    @staticmethod
    def forward(
        context: "Aggregate", adjacency: Tensor, transposed: Tensor, values: Tensor
    ) -> Tensor:
        context.transposed = transposed
        return adjacency @ values

    @staticmethod
    def backward(context: "Aggregate", slopes: Tensor) -> tuple[None, None, Tensor]:
        return None, None, context.transposed @ slopes
