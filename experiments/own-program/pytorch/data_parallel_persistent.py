"""Starts torchrun once for all of a worker's trials. Rank 0 reads each, and tells the others."""

import json
import sys

from data_parallel import train
from torch import distributed

distributed.init_process_group("gloo")
while True:
    line = [sys.stdin.readline() if distributed.get_rank() == 0 else ""]
    distributed.broadcast_object_list(line)
    if not line[0]:
        break
    trial = json.loads(line[0])
    train(trial["dir"], trial["seed"], **trial["params"])
distributed.destroy_process_group()
