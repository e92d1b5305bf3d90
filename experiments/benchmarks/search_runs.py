"""Runs wfhps on a task, as a user would: with this file as its persistent command."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from search_tasks import LARGE_TASKS, TASKS, Config, Task
from searches import WFHPS, measure, search_command


def run_wfhps(task: Task, surrogate: str, seed: int) -> list[Config]:
    """The configurations in the order tried."""
    experiment = {
        "seed": seed,
        "model": {
            "type": "command",
            "persistent": True,
            "run": [sys.executable, __file__, task.name, str(seed)],
        },
        "space": task.space,
        "objectives": {f"f{i}": "minimize" for i in range(task.objectives)},
        "search": {"surrogate": surrogate, "trials": task.trials},
    }
    with tempfile.TemporaryDirectory() as folder:
        path, store = Path(folder, "task.json"), Path(folder, "task.db")
        path.write_text(json.dumps(experiment))
        measure([*search_command(path, store), "--workers=1"])
        query = [WFHPS, "query", str(store), "select * from results order by trial"]
        rows = json.loads(subprocess.check_output([*query, "--format=json"]))
    return [{name: row[name] for name in task.space if row[name] is not None} for row in rows]


def serve(task: Task, seed: int) -> None:
    for line in sys.stdin:
        values = task.observe(json.loads(line)["params"], seed)
        print("wfhps:", json.dumps({f"f{i}": value for i, value in enumerate(values)}), flush=True)


if __name__ == "__main__":
    serve((TASKS | LARGE_TASKS)[sys.argv[1]], int(sys.argv[2]))
