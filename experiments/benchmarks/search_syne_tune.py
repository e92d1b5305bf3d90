"""BOHB, MOBSTER and DyHPO, as Syne Tune implements them. They pause trials and continue them."""

import logging
from datetime import datetime
from typing import Any

from search_peers import FIRST_RUNG, Job, Peer
from search_real_tasks import EPOCHS
from search_tasks import Task
from syne_tune import config_space
from syne_tune.backend.trial_status import Trial
from syne_tune.optimizer import baselines

logging.getLogger("syne_tune").setLevel(logging.ERROR)


def domain(parameter: dict[str, Any]) -> Any:
    kinds = {
        "float": (config_space.uniform, config_space.loguniform),
        "int": (config_space.randint, config_space.lograndint),
    }
    return kinds[parameter["type"]][parameter.get("log", False)](
        parameter["low"], parameter["high"]
    )


class SyneTune(Peer):
    def __init__(self, task: Task, name: str, seed: int) -> None:
        self.jobs: list[Job] = []
        self.scheduler = getattr(baselines, name)(
            {key: domain(parameter) for key, parameter in task.space.items()},
            metric="error",
            mode="min",
            resource_attr="epoch",
            max_t=EPOCHS,
            grace_period=FIRST_RUNG,
            random_seed=seed,
            search_options={"debug_log": False},
            **({"rung_increment": FIRST_RUNG} if name == "DyHPO" else {"type": "promotion"}),
        )

    def ask(self) -> Job:
        suggestion = self.scheduler.suggest(len(self.jobs))
        if not suggestion.spawn_new_trial_id:
            return self.jobs[int(suggestion.checkpoint_trial_id)]
        trial = Trial(len(self.jobs), suggestion.config, datetime.now().astimezone())
        self.scheduler.on_trial_add(trial)
        self.jobs.append(Job(suggestion.config, trial))
        return self.jobs[-1]

    def prunes(self, job: Job, epoch: int, value: float) -> bool:
        job.trained = epoch
        report = {"epoch": epoch, "error": value}
        if self.scheduler.on_trial_result(job.handle, report) == "CONTINUE":
            return False
        self.scheduler.on_trial_remove(job.handle)
        return True

    def tell(self, job: Job, values: list[float]) -> None:
        self.prunes(job, EPOCHS, values[0])
