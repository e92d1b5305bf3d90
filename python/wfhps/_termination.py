"""Holds SIGTERM back until a function that saves checkpoints is between two of them.

A pause follows a report at once, which is just when most functions write their checkpoint.
"""

from __future__ import annotations

import os
import signal
import threading


class DeferredTermination:
    """Leaves alone a function that handles SIGTERM itself."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._requested = False
        if enabled:  # multiprocessing ends its forked workers with SIGTERM
            os.register_at_fork(after_in_child=self._in_child)

    def _request(self, *_: object) -> None:
        self._requested = True

    def _in_child(self) -> None:
        self._requested = False
        self.end()

    def _may_set_handler(self) -> bool:
        return self._enabled and threading.current_thread() is threading.main_thread()

    def safe_point(self) -> None:
        """Dies of a SIGTERM that has come, and holds later ones back until the next call."""
        if self._requested:
            self.end()
        elif self._may_set_handler() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._request)

    def end(self) -> None:
        """Dies of a SIGTERM that has come, and holds back no more."""
        if not self._may_set_handler():
            return
        if signal.getsignal(signal.SIGTERM) == self._request:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if self._requested:
            self._requested = False
            signal.raise_signal(signal.SIGTERM)
