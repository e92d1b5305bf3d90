"""`wfhps.search` and `wfhps.open`."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import wfhps

CELL = """
import dataclasses, datetime, math
@dataclasses.dataclass
class Target:
    x: float
    def miss(self, x): return math.fabs(x - self.x)
TARGET = Target(0.25)
def objective(trial):
    x = trial.suggest_float("x", 0, 1)
    trial.set_user_attr("folds", [1, 2.0])
    trial.set_user_attr("day", datetime.date.today())
    if trial.suggest_categorical("state", [True, False]):
        x += trial.suggest_int("shift", 0, 1)
    return TARGET.miss(x), x
"""


def cell(source):
    """A function with no file, as in a notebook."""
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["objective"]


def test_a_function_from_a_cell_gives_typed_results():
    goals = {"miss": "minimize", "size": "maximize"}
    results = wfhps.search(cell(CELL), objectives=goals, trials=20, workers=2, store="mine.db")
    assert len(results) == 20
    assert results.best.value == min(trial.value for trial in results)
    for trial in results:
        x = trial.params["x"] + trial.params.get("shift", 0)
        assert trial.values == (abs(x - 0.25), x)
    assert repr(results.best.attributes["folds"]) == "[1, 2.0]"
    assert wfhps.open("mine.db").pareto == results.pareto
    assert results._repr_html_().startswith('<iframe srcdoc="&lt;!')

    pytest.importorskip("pandas")
    frame = results.to_pandas()
    types = {name: str(frame[name].dtype) for name in ("x", "param_state", "shift")}
    assert types == {"x": "float64", "param_state": "bool", "shift": "Int64"}
    assert len(results.to_pandas("pareto")) == len(results.pareto)


def test_mistakes_are_raised_in_pythons_terms():
    with pytest.raises(wfhps.Error, match='unknown key "trails"'):
        wfhps.search(lambda trial: 1, trails=3)
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be copied"):
        wfhps.search(lambda trial: lock.locked())
    with pytest.raises(wfhps.Error, match="ZeroDivisionError"):
        wfhps.search(lambda trial: 1 / 0, trials=1, workers=1)
    with pytest.raises(wfhps.Error, match="nothing.db"):
        wfhps.open("nothing.db")


def test_a_changed_function_is_noticed():
    source = "def objective(trial): return trial.suggest_float('x', 0, 1) * 2"
    wfhps.search(cell(source), trials=1, workers=1)
    with pytest.warns(UserWarning, match="has changed"):
        wfhps.search(cell(source.replace("* 2", "* 3")), trials=2, workers=1)


def test_ctrl_c_stops_and_the_same_call_resumes_the_same_trial(script):
    script("""
        import pathlib, time, wfhps
        def objective(trial):
            x = trial.suggest_float("x", 0, trial.suggest_int("top", 1, 1000))
            saved = trial.dir / "checkpoint"
            if trial.number == 8 and not saved.exists():
                saved.write_text(repr(x))
                pathlib.Path("waiting").touch()
                time.sleep(100)
            return float(saved.read_text()) if saved.exists() else x
        wfhps.search(objective, trials=10, workers=1)
    """)
    with subprocess.Popen([sys.executable, "train.py"], stderr=subprocess.PIPE, text=True) as child:
        while not Path("waiting").exists():
            assert child.poll() is None, child.stderr.read()
            time.sleep(0.02)
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
    assert wfhps.open("objective.db").trials[-1].state == "interrupted"
    subprocess.run([sys.executable, "train.py"], check=True)
    results = wfhps.open("objective.db")
    assert [trial.state for trial in results] == ["complete"] * 10
    assert all(trial.value == trial.params["x"] for trial in results)
    assert (results.trials[7].dir / "checkpoint").exists()


def test_a_script_under_mpirun_acts_as_one(script, mpirun):
    script("""
        import wfhps
        for store in ("a.db", "b.db"):
            results = wfhps.search(lambda t: t.suggest_float("x", 0, 1), trials=6, store=store)
            print(store, len(results), len(results.query("select * from workers")) <= 2)
    """)
    printed = subprocess.check_output([*mpirun, sys.executable, "train.py"], text=True, timeout=120)
    assert printed == "a.db 6 True\nb.db 6 True\n"
