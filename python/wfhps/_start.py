"""What a worker runs: it loads this package into any interpreter, installed there or not."""

import importlib.util
import os
import sys

if __name__ == "__main__":
    folder = os.path.dirname(os.path.realpath(__file__))
    # Python has put this folder first, where our optuna.py would hide Optuna.
    sys.path[:] = [os.getcwd(), *(entry for entry in sys.path if entry != folder)]
    spec = importlib.util.spec_from_file_location("wfhps", os.path.join(folder, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules["wfhps"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["wfhps"])
    importlib.import_module("wfhps._interpreter").main()
