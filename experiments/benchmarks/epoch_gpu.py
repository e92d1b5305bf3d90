"""Times an epoch on one GPU in wfhps and in PyTorch, after checking that their gradients agree.

Usage: python3 epoch_gpu.py, with build/ made with WFHPS_CUDA. Needs PyTorch for CUDA, PyTorch
Geometric and pandas. WFHPS_DATA names the folder that holds flowgad/.
"""

import tempfile
from pathlib import Path
from typing import Any

import torch
from epoch import ROUNDS, Reference, Wfhps, peer_turn
from epoch_cases import Case, Problem, make_problem
from epoch_torch import Stock, Trainer, Tuned, Tuning

CASES = [
    *(Case("Genome A", width) for width in (16, 64, 256)),
    *(Case("Genome A", width, rich=True) for width in (64, 256)),
]


def move_to_gpu(value: Any) -> None:
    """In place, since the optimiser and the layers refer to the weights."""
    if isinstance(value, torch.Tensor):
        value.data = value.data.cuda()
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            move_to_gpu(item)


def time_on_gpu(peer: Trainer) -> float:
    move_to_gpu(vars(peer))
    with torch.device("cuda"):
        return min(peer_turn(peer) for _ in range(ROUNDS))


def compare(problem: Problem, folder: Path) -> str:
    problem.write(folder)
    ours = Wfhps(problem, folder, "cuda")
    reference = Reference(ours)
    reference.check(Stock(problem, reference.weights))
    seconds = min(ours.turn() for _ in range(ROUNDS))
    whole_batches = Tuning(sparse=False, chunk_rows=1 << 30)
    peers = Stock(problem, reference.weights), Tuned(problem, reference.weights, whole_batches)
    cells = (f"{1e3 * peer:.2f} | {peer / seconds:.1f}x" for peer in map(time_on_gpu, peers))
    return f"| {problem.case} | {1e3 * seconds:.2f} | {' | '.join(cells)} |"


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; milliseconds an epoch")
    print("| case | wfhps | stock PyG | ratio | tuned PyTorch | ratio |")
    print("| --- " * 6 + "|")
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            print(compare(make_problem(case), Path(folder)), flush=True)


if __name__ == "__main__":
    main()
