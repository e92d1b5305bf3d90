"""Fits a line by gradient descent, and reports each epoch's loss to wfhps.

With options it is one trial. With --persistent it serves the trials on standard input.
"""

import argparse
import json
import os
import random
import signal
import sys
import threading

pruned = threading.Event()


def report(**metrics: float) -> None:
    print("wfhps:", json.dumps(metrics), flush=True)


def train(learning_rate: float, momentum: float, seed: int) -> None:
    noise = random.Random(seed)
    points = [(x / 50, 3 * x / 50 + noise.gauss(0, 0.1)) for x in range(-50, 51)]
    slope = velocity = 0.0
    for epoch in range(1, 31):
        gradient = sum(2 * x * (slope * x - y) for x, y in points) / len(points)
        velocity = momentum * velocity - learning_rate * gradient
        slope += velocity
        loss = sum((slope * x - y) ** 2 for x, y in points) / len(points)
        report(step=epoch, loss=loss)
        if pruned.is_set():
            break
    report(loss=loss)


def serve() -> None:
    signal.signal(signal.SIGUSR2, lambda *_: pruned.set())
    for line in sys.stdin:
        pruned.clear()
        trial = json.loads(line)
        train(**trial["params"], seed=trial["seed"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learning-rate", type=float, default=0.1)
    parser.add_argument("--momentum", type=float, default=0.0)
    parser.add_argument("--persistent", action="store_true")
    options = parser.parse_args()
    if options.persistent:
        serve()
    else:
        train(options.learning_rate, options.momentum, int(os.environ.get("WFHPS_SEED", "0")))
