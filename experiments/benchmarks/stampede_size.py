"""Times `wfhps convert` on a real Stampede database whose one computing job is copied many times.

Usage: WFHPS_DATA=DIR python3 experiments/benchmarks/stampede_size.py [JOBS]
"""

import contextlib
import os
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

from searches import WFHPS, measure

SAMPLE = Path(os.environ["WFHPS_DATA"], "pegasus/process_wf_success/process-0.stampede.db")
JOB = "ls_ID0000001"


def multiply(database: sqlite3.Connection, copies: int) -> None:
    """Each copy has the job's parents, children, states, invocations and captured output."""
    database.execute("CREATE TEMP TABLE numbers (n)")
    database.executemany("INSERT INTO numbers VALUES (?)", ((1000 + n,) for n in range(copies)))
    job, attempt = database.execute(
        "SELECT job_id, job_instance_id FROM job JOIN job_instance USING (job_id) "
        "WHERE exec_job_id = ?",
        [JOB],
    ).fetchone()
    name = "'ls_ID' || n"
    for table, key, value, changes in (
        ("job", "job_id", job, {"exec_job_id": name}),
        ("job_instance", "job_instance_id", attempt, {"job_id": "n"}),
        ("jobstate", "job_instance_id", attempt, {}),
        ("invocation", "job_instance_id", attempt, {"invocation_id": "NULL"}),
        ("job_edge", "parent_exec_job_id", JOB, {"parent_exec_job_id": name}),
        ("job_edge", "child_exec_job_id", JOB, {"child_exec_job_id": name}),
    ):
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        cells = ", ".join(({key: "n"} | changes).get(column, column) for column in columns)
        database.execute(
            f"INSERT INTO {table} SELECT {cells} FROM numbers, {table} WHERE {key} = ?", [value]
        )
    database.commit()


def main() -> None:
    jobs = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copyfile(SAMPLE, Path(folder, SAMPLE.name))
        with contextlib.closing(sqlite3.connect(path)) as database:
            multiply(database, jobs - database.execute("SELECT count(*) FROM job").fetchone()[0])
        cost = measure([WFHPS, "convert", str(path), "-o", f"{folder}/csv"])
        rows = sum(len(run.read_text().splitlines()) - 1 for run in Path(folder).rglob("*.csv"))
        print(
            f"{rows} jobs from {path.stat().st_size / 1e6:.0f} MB in {cost.seconds:.2f} s "
            f"({cost.cpu_seconds:.2f} s of CPU time), with {cost.megabytes:.0f} MB of memory"
        )


if __name__ == "__main__":
    main()
