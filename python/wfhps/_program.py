"""Runs commands of the compiled program."""

from __future__ import annotations

import subprocess

from ._location import environment, program


class Error(RuntimeError):
    """The wfhps program refused or failed. The message is its own."""


def failure(stderr: str, status: int) -> Error:
    """The error that a command printed last, without the notes before it."""
    _, marker, message = ("\n" + stderr).partition("\nwfhps: error: ")
    return Error((message if marker else stderr).strip() or f"wfhps ended with status {status}")


def output(*arguments: str) -> str:
    """What a command prints."""
    done = subprocess.run(
        [program(), *arguments],
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        raise failure(done.stderr, done.returncode)
    return done.stdout
