"""Where the compiled program is, and the environment that it starts with."""

from __future__ import annotations

import os
import sys

# In a trial, the program that runs it.
running_program: str | None = None


def _is_compiled(path: str) -> bool:
    """The `wfhps` on the PATH may be the script that leads back here."""
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"\x7fELF"
    except OSError:
        return False


def program() -> str:
    """The program that pip installed with this package, or else the one on the PATH."""
    if running_program:
        return running_program
    bundled = [os.path.join(folder, "bin") for folder in sys.modules["wfhps"].__path__]
    for folder in [*bundled, *os.get_exec_path()]:
        path = os.path.abspath(os.path.join(folder, "wfhps"))
        if _is_compiled(path):
            return path
    raise FileNotFoundError("the wfhps program is neither in this package nor on the PATH")


def environment() -> dict[str, str]:
    """Ours, with this interpreter as the default of `model.python`."""
    return {**os.environ, "WFHPS_PYTHON": sys.executable}
