"""Turns Python values into the JSON values that stand for them in a store."""

from __future__ import annotations

import datetime
import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any

# JSON numbers are read as doubles.
LARGEST_EXACT_INTEGER = 2**53


def label(value: Any) -> str:
    """A name for an object that is the same in every process."""
    name = getattr(value, "__name__", None)
    return name if isinstance(name, str) else re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def plain(value: Any) -> Any:
    """Tuples and arrays become lists, and what JSON cannot hold becomes its label."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value) if abs(value) <= LARGEST_EXACT_INTEGER else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, (list, tuple, range)):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "tolist") and not isinstance(value, type):  # NumPy's, pandas' and PyTorch's
        return plain(value.tolist())
    return label(value)


def spelling(value: Any) -> str:
    """Tells plain values apart where == does not: 1, 1.0 and True."""
    return json.dumps(value, sort_keys=True)
