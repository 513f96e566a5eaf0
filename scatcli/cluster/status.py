"""What is done, running, pending, missing or failed. Files say what is done, and the queue the rest."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scatcli.cluster import slurm
from scatcli.cluster.records import Task, load_tasks, outcome_path
from scatcli.cluster.work import FEATURES, STAGES, Work
from scatcli.errors import ScatError
from scatcli.experiment.plan.experiment import Experiment

log = logging.getLogger(__name__)

STATES = ("done", "running", "pending", "missing", "failed")
_LONGEST_PAUSE = 15.0  # seconds
_PATIENCE = 60.0  # seconds for a busy controller to answer, or for a network file system to show a file


@dataclass(frozen=True)
class Attempt:
    """A submitted task, and what SLURM now says of it."""

    folder: Path
    task: Task
    queued: slurm.Queued | None

    @property
    def is_live(self) -> bool:
        return self.queued is not None and self.queued.is_live

    @property
    def is_stuck(self) -> bool:
        return self.queued is not None and self.queued.is_stuck

    @property
    def is_pending(self) -> bool:
        return self.queued is not None and self.queued.state == "PENDING"

    @property
    def log(self) -> Path | None:
        """None for a task that never started."""
        path = self.folder / self.task.log
        return path if path.exists() else None

    @property
    def failure(self) -> str | None:
        """Why a task that is no longer live failed, or None if it succeeded."""
        outcome = outcome_path(self.folder, self.task.stage, self.task.units)
        if outcome.exists():
            return outcome.read_text("utf-8") or None
        if self.queued is None:
            return "cancelled or killed"
        if self.queued.is_stuck:
            return f"SLURM will never start it ({self.queued.reason}): {self.queued.mend}"
        return None if self.queued.state == "COMPLETED" else self.queued.state.lower().replace("_", " ")


def attempts(experiment: Experiment) -> list[Attempt]:
    """Oldest first. Ask for these before looking at the files, which a task writes before it ends."""
    tasks = load_tasks(experiment.folder)
    queue = slurm.queue(slurm.job_name(experiment.folder, stage) for stage in STAGES) if tasks else {}
    return [Attempt(folder, task, queue.get(task.job)) for folder, task in tasks]


def status(experiment: Experiment, tried: list[Attempt]) -> dict[str, Any]:
    feature_tasks = [attempt.task for attempt in tried if attempt.task.stage == FEATURES]
    work = Work(experiment, feature_tasks[-1].shards if feature_tasks else None)
    stages: dict[str, dict[str, int]] = {}
    failures: list[dict[str, Any]] = []
    for stage in STAGES:
        unfinished, is_blocked = work.unfinished(stage), bool(failures)
        counts = Counter(done=work.total(stage) - len(unfinished), missing=len(unfinished))
        for attempt, units in _last_attempts(work, stage, tried, set(unfinished)):
            if attempt.is_live:
                state = "pending" if attempt.is_pending else "running"
            # SLURM cancels the jobs that waited for a failed one: those are not failures of their own.
            elif (reason := attempt.failure) and (attempt.log or not is_blocked):
                state = "failed"
                failures.append(
                    {"stage": stage, "job": attempt.task.job, "reason": reason, "log": attempt.log}
                )
            else:
                continue
            counts.update({state: units, "missing": -units})
        stages[stage] = {"total": work.total(stage)} | {state: counts[state] for state in STATES}
    if work.results:
        overall = "done"
    else:
        order = ("failed", "running", "pending", "missing")
        overall = next(state for state in order if any(stage[state] for stage in stages.values()))
    reasons = {a.queued.reason for a in tried if a.queued and a.is_live and a.is_pending}
    return {
        "state": overall,
        "folder": experiment.folder,
        "stages": stages,
        "failures": failures,
        "waiting_for": sorted(reasons - {"None", "Dependency"}),
    }


def _last_attempts(
    work: Work, stage: str, tried: list[Attempt], unfinished: set[int]
) -> Iterator[tuple[Attempt, int]]:
    """The attempts that were the last to take on some of the `unfinished` units, and how many."""
    last = {
        unit: number
        for number, attempt in enumerate(tried)
        if attempt.task.stage == stage and (stage != FEATURES or attempt.task.shards == work.shards)
        for unit in unfinished.intersection(attempt.task.units)
    }
    return ((tried[number], units) for number, units in sorted(Counter(last.values()).items()))


def wait(experiment: Experiment) -> dict[str, Any]:
    """The status, once the results are gathered, a task has failed, or no task is left."""
    seen, said, pause, last_alive = None, "", 0.5, time.monotonic()
    while True:
        is_overdue = time.monotonic() - last_alive > _PATIENCE
        try:
            tried = attempts(experiment)
        except ScatError as error:
            if is_overdue:
                raise
            log.warning("%s", error)
        else:
            if is_alive := any(attempt.is_live for attempt in tried):
                last_alive = time.monotonic()
            if tried != seen or not is_alive:  # the files cost more to read than the queue
                seen, report = tried, status(experiment, tried)
                if report["state"] in ("done", "failed") or (is_overdue and not is_alive):
                    slurm.cancel([attempt.task.job for attempt in tried if attempt.is_stuck])
                    return report
                if said != (said := _progress(report)):
                    log.info("%s", said)
        time.sleep(pause)
        pause = min(1.1 * pause, _LONGEST_PAUSE)


def _progress(report: dict[str, Any]) -> str:
    counts = (f"{name} {stage['done']}/{stage['total']}" for name, stage in report["stages"].items())
    reasons = "".join(f" ({reason})" for reason in report["waiting_for"])
    return f"{report['state']}{reasons}: {', '.join(counts)}"
