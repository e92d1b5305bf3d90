"""Runs `wfhps search` as a child, and passes on its progress and our signals."""

from __future__ import annotations

import codecs
import contextlib
import itertools
import os
import re
import select
import signal
import subprocess
import threading
from collections.abc import Iterator
from typing import Any

from ._location import environment, program
from ._program import failure
from ._progress import Display, in_python_terms

# A progress line starts with a carriage return and ends by clearing the rest of the line.
_PIECE = re.compile(r"\r([^\r\n\x1b]*)\x1b\[K|([^\n]*)\n")
POLL_SECONDS = 0.1

_starts = itertools.count()


@contextlib.contextmanager
def signals_passed_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """The child stops in good order first. Then the signal has its usual effect on us."""
    received: list[int] = []

    def pass_on(number: int, frame: Any) -> None:
        received.append(number)
        child.send_signal(number)

    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    earlier = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    # SIGUSR1 only drains the search.
    for stop in sorted(set(received) - {signal.SIGUSR1}):
        signal.raise_signal(stop)


def start(arguments: list[str], **streams: Any) -> subprocess.Popen[bytes]:
    # A rank cannot start MPI a second time from the shared-memory store of PMIx.
    repeated = {"PMIX_MCA_gds": "hash"} if next(_starts) and "PMIX_RANK" in os.environ else {}
    return subprocess.Popen(
        [program(), "search", *arguments],
        env={**environment(), **repeated, "WFHPS_CALLER": "python"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # so that it gets Ctrl-C once, from us
        close_fds=False,  # a launcher may talk to its rank through a descriptor
        **streams,
    )


def _text_of(child: subprocess.Popen[bytes]) -> Iterator[str]:
    """Until the child ends, even if something that it started keeps the pipe open."""
    assert child.stderr is not None
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    while True:
        ended = child.poll() is not None
        if select.select([child.stderr], [], [], 0 if ended else POLL_SECONDS)[0]:
            data = os.read(child.stderr.fileno(), 65536)
            if not data:
                return
            yield decode(data)
        elif ended:
            return


def _follow(child: subprocess.Popen[bytes], display: Display) -> str:
    """Returns the error that it printed, if any."""
    unread = error = ""
    for text in _text_of(child):
        unread += text
        while piece := _PIECE.match(unread):
            unread = unread[piece.end() :]
            progress, line = piece.groups()
            if progress:
                display.progress(progress)
            elif line is not None and (error or line.startswith("wfhps: error: ")):
                error += line + "\n"
            elif line is not None:
                display.note(line)
    return error + unread


def run(arguments: list[str], display: Display) -> None:
    """Raises Error unless the search succeeds."""
    with start(arguments, stderr=subprocess.PIPE) as child, signals_passed_to(child):
        error = _follow(child, display)
        status = child.wait()
        if status != 0:
            display.close()
    if status != 0:
        raise failure(in_python_terms(error.replace(f"{arguments[0]}: ", "")), status)
