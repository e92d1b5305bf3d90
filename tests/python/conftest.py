import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import wfhps


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WFHPS_PYTHON", sys.executable)


@pytest.fixture
def script():
    """Writes train.py."""
    return lambda source: Path("train.py").write_text(textwrap.dedent(source))


@pytest.fixture
def mpirun(monkeypatch):
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
    return ["mpirun", "--oversubscribe", "-n", "3"]


@pytest.fixture
def command():
    """Runs `wfhps search` on train.py:objective, and returns the store."""

    def run(*, workers=1, status=0, model=None, **sections):
        experiment = {
            "model": {"type": "python", "function": "train.py:objective", **(model or {})},
            "objectives": {"loss": "minimize"},
            **sections,
        }
        Path("e.json").write_text(json.dumps(experiment))
        done = subprocess.run(
            ["wfhps", "search", "e.json", f"--workers={workers}"],
            capture_output=True,
            text=True,
            # A worker finds the package by itself.
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        return wfhps.open("e.db") if status == 0 else done.stderr

    return run
