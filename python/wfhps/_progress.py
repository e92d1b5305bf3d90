"""Shows a running search's notes and progress on a terminal, in a notebook or in a log."""

from __future__ import annotations

import re
import shutil
import sys
import time

BAR_WIDTH = 20
LOG_INTERVAL = 30.0


def in_python_terms(text: str) -> str:
    """The program's advice names its command line's options."""
    text = re.sub(r"--set search\.(\w+)=", r"\1=", text)
    text = re.sub(r"--store (\S+\.db)", r'store="\1"', text)
    text = re.sub(r"--(store|workers)\b", r"\1=", text)
    return text.replace("the same command", "the same call")


class Display:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._redraws = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._width = 0  # of the line that is open
        self._next_log = time.monotonic() + LOG_INTERVAL

    def _write(self, text: str) -> None:
        sys.stderr.write(text)
        sys.stderr.flush()

    def _draw(self, line: str, end: str) -> None:
        self._write(f"\r{line.ljust(self._width)}{end}" if self._redraws else line + "\n")
        self._width = len(line) if self._redraws and not end else 0

    def note(self, line: str) -> None:
        if line.startswith("To resume:") or self._quiet and not line.startswith("wfhps: warning"):
            return
        self._draw(in_python_terms(line), "\n")

    def progress(self, text: str, final: bool = False) -> None:
        """`text` starts with "12/100 done", or with "12 done" where there is no budget."""
        if self._quiet or not (self._redraws or final or time.monotonic() > self._next_log):
            return
        self._next_log = time.monotonic() + LOG_INTERVAL
        counts = re.match(r"(\d+)/(\d+) ", text)
        if counts:
            share = min(int(counts[1]) / int(counts[2]), 1)
            text = f"{share:4.0%} [{('#' * int(share * BAR_WIDTH)).ljust(BAR_WIDTH, '.')}] {text}"
        if sys.stderr.isatty():
            text = text[: shutil.get_terminal_size().columns - 1]
        self._draw(text, "\n" if final else "")

    def close(self) -> None:
        if self._width:
            self._write("\n")
            self._width = 0
