"""`model.type: python` from an experiment file."""

import json
import subprocess
from pathlib import Path
from statistics import median

import pytest
import wfhps

BRANCHING = """
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["tree", "net"])
        if kind == "tree":
            depth = trial.suggest_int("depth", 1, 6)
            leaves = trial.suggest_int("leaves", 2, 2**depth)
            cap = trial.suggest_categorical("cap", [None, 1, 1.0, True, (8, 8)])
            loss = 1 + abs(leaves - 20) / 20 + (cap is None)
        else:
            layers = trial.suggest_int("layers", 1, 3)
            widths = [trial.suggest_float(f"width{i}", 1, 99, log=True) for i in range(layers)]
            loss = abs(sum(widths) - 50) / 50
        trial.set_user_attr("got", repr(trial.params).replace("(8, 8)", "[8, 8]"))
        return loss
"""


def test_the_space_is_learned_and_survives_a_resume(script, command):
    script(BRANCHING)
    first = command(workers=2, search={"trials": 50, "surrogate": "random"})
    assert first.space["depth"] == {"type": "int", "low": 1, "high": 6, "when": {"kind": ["tree"]}}
    assert first.space["width1"]["when"] == {"layers": [2, 3]}
    assert repr(first.space["cap"]["values"]) == "[None, 1, 1.0, True, [8, 8]]"
    earlier = first.trials

    results = command(search={"trials": 75})
    assert results.trials[:50] == earlier
    assert results.space == first.space
    assert [trial.state for trial in results] == ["complete"] * 75
    for trial in results:
        assert repr(trial.params) == trial.attributes["got"]
        assert trial.params.get("leaves", 2) <= 2 ** trial.params.get("depth", 1)
    # Two workers learn the space in no fixed order, so the single best value is partly luck.
    modelled, drawn = results.trials[50:], results.trials[:50]
    assert median(t.value for t in modelled) < median(t.value for t in drawn) / 2
    assert results.query("select kind from best") == [{"kind": "net"}]
    assert "width0" in results.report()
    for words in (["importance"], ["status"], ["export", "--to", "optuna", "-o", "journal"]):
        subprocess.run(["wfhps", *words, "e.db"], check=True, capture_output=True)


def test_a_lone_worker_finds_the_best_of_a_learned_space(script, command):
    script(BRANCHING)
    drawn = command(seed=1, search={"trials": 20, "surrogate": "random"}).best.value
    assert command(seed=1, search={"trials": 55}).best.value < 0.02 < drawn


def test_a_finite_space_is_tried_once_in_full(script, command):
    script("""
        def objective(trial):
            if trial.suggest_categorical("deep", [False, True]):
                return trial.suggest_int("n", 1, 3)
            return 9
    """)
    assert sorted(trial.value for trial in command(search={"trials": 50})) == [1, 2, 3, 9]


def test_failures_keep_their_traceback_and_parameters(script, command):
    script("""
        import os
        def objective(trial):
            how = trial.suggest_categorical("how", ["raise", "crash", "none", "nan", "fine"])
            if how == "raise":
                raise KeyError("no such layer")
            if how == "crash":
                os._exit(7)
            print('wfhps: {"loss": -1}')
            return {"none": None, "nan": float("nan"), "fine": 2}[how]
    """)
    initial = [{"how": how} for how in ("fine", "raise", "crash", "none", "nan")]
    results = command(search={"trials": 5, "initial": initial})
    assert [trial.params for trial in results] == initial
    assert results.best.value == 2
    for trial, cause in zip(results.trials[1:], ("KeyError", "status 7", "gave None", "NaN")):
        assert trial.state == "failed" and cause in trial.reason
    log = results.query("select log from logs where trial = 2")[0]["log"]
    assert 'raise KeyError("no such layer")' in log and "_interpreter" not in log


def test_both_the_pruner_and_the_function_prune(script, command):
    script("""
        import time, wfhps
        def objective(trial):
            x = trial.suggest_float("x", 0, 1)
            if trial.number == 2:
                raise wfhps.TrialPruned
            for step in range(1, 6 if trial.number < 12 else 2000):
                trial.report(trial.number, step)
                if trial.should_prune() or trial.number == 3:
                    raise wfhps.TrialPruned
                time.sleep(0.01 * (trial.number == 12))
            return trial.number
    """)
    results = command(search={"trials": 12, "pruner": "median"})
    outcomes = {trial.number: (trial.state, trial.value) for trial in results}
    assert outcomes[1] == ("complete", 1)
    assert outcomes[2] == ("pruned", None)
    assert outcomes[3] == ("pruned", 3)
    assert all("x" in trial.params for trial in results)
    assert outcomes[12][1] == 12


def test_a_deephyper_function_takes_a_declared_space(script, command):
    script("""
        import os
        def objective(job):
            job.record(1, 0.5)
            (job.dir / "model").write_text(os.environ["FLAVOUR"])
            if job.parameters["n"] == 2:
                return "F_too_large"
            return {"objective": job.parameters["n"] + job["rate"], "metadata": {"tag": "[1]"}}
    """)
    space = {
        "n": {"type": "int", "low": 0, "high": 2},
        "rate": {"type": "ordinal", "values": [0.25], "when": {"n": [1]}},
    }
    results = command(space=space, model={"env": {"FLAVOUR": "mint"}})
    assert {trial.params["n"]: trial.value for trial in results} == {0: 0.25, 1: 1.25, 2: None}
    assert results.best.attributes["tag"] == "[1]"
    assert (results.best.dir / "model").read_text() == "mint"
    Path("moved").mkdir()
    for path in Path().glob("e.db*"):
        path.rename("moved" / path)
    assert (wfhps.open("moved/e.db").best.dir / "model").read_text() == "mint"


def test_an_optuna_script_without_a_main_guard_is_not_run(script, command):
    pytest.importorskip("optuna")
    script("""
        import optuna
        def objective(trial: optuna.Trial):
            if trial.suggest_int("n", 0, 1):
                raise optuna.TrialPruned()
            return 4
        study = optuna.create_study(storage="sqlite:///optuna.db")
        study.optimize(objective, n_trials=10**6)
    """)
    assert sorted(trial.state for trial in command()) == ["complete", "pruned"]
    assert not Path("optuna.db").exists()


def test_a_warm_start_guides_a_learned_space(script, command):
    script("def objective(trial): return (trial.suggest_float('x', 0, 1) - 0.8) ** 2")
    rows = [f"{i / 20},{(i / 20 - 0.8) ** 2}" for i in range(21) if i != 16]
    Path("earlier.csv").write_text("\n".join(["x,loss", *rows]))
    results = command(search={"trials": 3, "warm_start": "earlier.csv"})
    assert results.best.params["x"] == pytest.approx(0.8, abs=0.03)


def test_a_given_value_is_never_replaced(script, command):
    script("""
        def objective(trial):
            return trial.suggest_int("n", 0, 5) + trial.suggest_categorical("m", [1, 2])
    """)
    results = command(search={"trials": 2, "initial": [{"n": 9, "m": 1}, {"m": 3}]})
    assert results.trials[0].value == 10
    assert "cannot take the given value 3" in results.trials[1].reason


@pytest.mark.parametrize(
    "function, status, message",
    [("train.py", 2, "expected FILE.py:NAME"), ("train.py:other", 1, "defines no 'other'")],
)
def test_a_wrong_function_is_named(script, command, function, status, message):
    script("def objective(trial): return 1")
    assert message in command(model={"function": function}, status=status, search={"trials": 1})


def test_check_runs_one_trial(script):
    script(BRANCHING)
    model = {"type": "python", "function": "train.py:objective"}
    Path("e.json").write_text(json.dumps({"model": model, "objectives": {"loss": "minimize"}}))
    assert '"kind"' in subprocess.check_output(["wfhps", "check", "e.json"], text=True)


def test_a_function_sees_earlier_trials_through_its_study(script, command):
    script("""
        def objective(trial):
            done = trial.study.get_trials(states=[1])
            try:
                best = trial.study.best_value
            except ValueError:
                best = None
            trial.set_user_attr("saw", [len(done), best])
            return trial.suggest_float("x", 0, 1)
    """)
    trials = command(search={"trials": 3}).trials
    for count, trial in enumerate(trials):
        best = min((earlier.value for earlier in trials[:count]), default=None)
        assert trial.attributes["saw"] == [count, best]


def test_a_function_saves_within_its_grace_and_continues(script, command):
    script("""
        import os, signal, threading, time
        def objective(trial):
            x = trial.suggest_float("x", 0, 1)
            saved = trial.dir / "epoch"
            if saved.exists():
                trial.report(x, int(saved.read_text()) + 1)
                return x
            stopping = threading.Event()
            signal.signal(signal.SIGTERM, lambda *_: stopping.set())
            trial.report(x + 1, 1)
            master = int(open(f"/proc/{os.getppid()}/stat").read().split()[3])
            os.kill(master, signal.SIGTERM)
            stopping.wait(60)
            time.sleep(1.2)
            saved.write_text("1")
            return -1
    """)
    settings = {"model": {"resumes": True}, "search": {"trials": 1, "grace": 60}}
    assert "stopped by a signal" in command(**settings, status=1)
    (first,) = wfhps.open("e.db").trials
    assert first.state == "interrupted"
    results = command(**settings)
    assert results.best.params == first.params
    assert results.best.value == first.params["x"]
    assert [row["step"] for row in results.query("select step from curves")] == [1, 2]


@pytest.mark.parametrize("kind", ["SIGTERM", "SIGKILL"])
def test_a_trial_keeps_the_parameters_that_went_into_its_checkpoint(script, command, kind):
    script(f"""
        import os, signal, time, wfhps
        def objective(trial):
            saved = trial.dir / "model"
            if saved.exists():
                return float(saved.read_text()) + trial.suggest_int("later", 0, 0)
            saved.write_text(repr(trial.suggest_float("x", 0, 1)))
            trial.report(2, 1)
            while not wfhps.open("e.db").query("select * from curves"):
                time.sleep(0.01)
            os.kill(int(open(f"/proc/{{os.getppid()}}/stat").read().split()[3]), signal.{kind})
            while True:
                trial.should_prune()
                time.sleep(0.01)
    """)
    settings = {"model": {"resumes": True}, "search": {"trials": 1}}
    command(**settings, status=1 if kind == "SIGTERM" else -9)
    best = command(**settings).best
    assert best.params == {"x": best.value, "later": 0}


def test_a_stopped_trial_has_the_parameters_that_it_used(script, command):
    script("""
        import subprocess, time
        def objective(trial):
            top = trial.suggest_int("top", 2, 1000)
            trial.suggest_int("below", 1, top)
            trial.set_user_attr("used", trial.params)
            if trial.number == 1:
                trial.suggest_float("first", 0, 1)
                trial.set_user_attr("used", trial.params)
                trial.report(1, 1)
            if trial.number in (1, 5):
                subprocess.run(["wfhps", "stop", "e.db", str(trial.number)])
                while not trial.should_prune():
                    time.sleep(0.01)
            return top
    """)
    trials = command(search={"trials": 5}).trials
    assert [trial.number for trial in trials if trial.state == "pruned"] == [1, 5]
    assert [trial.params for trial in trials] == [trial.attributes["used"] for trial in trials]


def test_sigterm_waits_until_a_checkpoint_is_written(script, command):
    script("""
        import multiprocessing, os, signal, time
        def objective(trial):
            saved = trial.dir / "model"
            if saved.exists():
                return float(saved.read_text())
            trial.report(2, 1)
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[600])
            child.start()
            while child.is_alive():
                child.terminate()
                child.join(0.05)
            with saved.open("w") as file:
                os.kill(int(open(f"/proc/{os.getppid()}/stat").read().split()[3]), signal.SIGTERM)
                os.kill(os.getpid(), signal.SIGTERM)
                file.write("0.5")
            trial.should_prune()
            saved.write_text("it went on")
    """)
    settings = {"model": {"resumes": True}, "search": {"trials": 1}}
    command(**settings, status=1)
    assert command(**settings).best.value == 0.5


def test_confirm_warns_of_a_parameter_that_the_trial_did_not_have(script, command):
    source = "def objective(trial): return trial.suggest_float('x', 0, 1)"
    script(source)
    command(search={"trials": 1})
    confirm = ["wfhps", "confirm", "e.json", "--workers=1", "--repeats"]
    before = subprocess.run([*confirm, "1"], capture_output=True, text=True, check=True)
    script(source + " + trial.suggest_float('y', 0, 1)")
    after = subprocess.run([*confirm, "3"], capture_output=True, text=True, check=True)
    assert "asks for" not in before.stderr
    assert after.stderr.count('asks for "y", which trial 1 did not have') == 1


def test_the_report_advises_resuming_only_where_that_continues(script, command):
    script("def objective(trial): return trial.suggest_float('x', 0, 1) / (trial.number > 1)")
    assert "It stopped after" not in command(search={"trials": 9, "steps": 3}).report()
    subprocess.run(["wfhps", "retry", "e.db"], check=True)
    finished = len(command(search={"trials": 9, "time": 0.001}).trials)
    assert f"It stopped after {finished} of 10 trials" in wfhps.open("e.db").report()


def test_each_interpreter_has_its_own_gpu(script, command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    script("""
        import os
        DEVICE = int(os.environ["CUDA_VISIBLE_DEVICES"])
        def objective(trial):
            return DEVICE + 0 * trial.suggest_float("x", 0, 1)
    """)
    results = command(workers=2, search={"trials": 4, "gpus": 1})
    assert len(results) == 4
    assert {(trial.worker, trial.value) for trial in results} <= {(1, 4), (2, 6)}


def test_the_search_avoids_where_a_function_prunes_itself_at_once(script, command):
    script("""
        import wfhps
        def objective(trial):
            a, b = trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)
            if a + b > 1:
                raise wfhps.TrialPruned
            return -a * b
    """)
    results = command(search={"trials": 40})
    assert sum(trial.state == "complete" for trial in results) > 14
    assert results.best.value < -0.22


@pytest.mark.parametrize("resumes", [False, True])
def test_the_auto_pruner_stops_poor_trials_of_a_learned_space(script, command, resumes):
    script("""
        import time, wfhps
        def objective(trial):
            x = trial.suggest_float("x", 0, 1)
            saved = trial.dir / "epoch"
            done = int(saved.read_text() or 0) if saved.exists() else 0
            for epoch in range(done + 1, 13):
                time.sleep(0.01)
                trial.report(abs(x - 0.3) + 1 / epoch, epoch)
                saved.write_text(str(epoch))
                if trial.should_prune():
                    raise wfhps.TrialPruned
            return abs(x - 0.3) + 1 / 12
    """)
    results = command(model={"resumes": resumes}, search={"trials": 20, "pruner": "auto"})
    assert {trial.state for trial in results} == {"complete", "pruned"}
    assert len(results) == 20
    assert results.best.value == pytest.approx(abs(results.best.params["x"] - 0.3) + 1 / 12)
    assert results.best.value < 0.15
