"""Plans the jobs for the work that is neither done nor in the queue, and submits them as one chain."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from scatcli.cluster import slurm
from scatcli.cluster.frozen import freeze
from scatcli.cluster.records import Task, mark_cache, new_folder, save_tasks
from scatcli.cluster.status import Attempt
from scatcli.cluster.task import run_task
from scatcli.cluster.work import FEATURES, GATHER, STAGES, Work, cluster_of
from scatcli.errors import ScatError, import_extra
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.resources import memory_limit


@dataclass
class Job:
    stage: str
    packs: list[list[int]]  # the units of each new task
    kept: list[str]  # earlier tasks that are still at work
    options: dict[str, Any]
    id: str | None = None  # once it is submitted


@dataclass
class Plan:
    work: Work
    jobs: list[Job]  # one a stage
    superseded: list[str]  # earlier tasks to cancel


def plan(experiment: Experiment, tried: list[Attempt], local: bool = False) -> Plan:
    cluster = cluster_of(experiment)
    live = [attempt for attempt in tried if attempt.is_live]
    # Shard numbers mean something only under the count that live tasks were given.
    work = Work(experiment, next((a.task.shards for a in live if a.task.stage == FEATURES), None))
    work.check_resources(memory_limit() if local else cluster.megabytes and cluster.megabytes << 20)
    superseded = [attempt.task.job for attempt in tried if attempt.is_stuck]
    jobs: list[Job] = []
    for stage in STAGES:
        kept = [attempt for attempt in live if attempt.task.stage == stage]
        if any(job.packs for job in jobs):  # pending tasks wait for the jobs that these ones replace
            superseded += [attempt.task.job for attempt in kept if attempt.is_pending]
            kept = [attempt for attempt in kept if not attempt.is_pending]
        taken = {unit for attempt in kept for unit in attempt.task.units}
        units = [unit for unit in work.unfinished(stage) if unit not in taken]
        width = min(len(units), 1 if local else cluster.array_width, slurm.MAX_ARRAY_TASKS)
        # Dealt in turn, because neighbouring runs cost alike and a sweep's rows do not.
        packs = [units[task::width] for task in range(width)]
        options = slurm.resources(cluster)
        jobs.append(Job(stage, packs, [attempt.task.job for attempt in kept], options))
    return Plan(work, jobs, superseded)


def submit(planned: Plan) -> None:
    """Queue the jobs and fill in their ids. If SLURM refuses one, none is left in the queue."""
    experiment, shards = planned.work.experiment, planned.work.shards
    cluster = cluster_of(experiment)
    if cluster.gpus:
        import_extra("torch", "torch", "cluster.gpus")
    slurm.cancel(planned.superseded)
    if not any(job.packs for job in planned.jobs):
        return
    folder = new_folder(experiment.folder)
    freeze(experiment, folder)
    mark_cache(folder)
    tasks: list[Task] = []
    after: list[str] = []
    try:
        for job in planned.jobs:
            if job.packs:
                device = "cpu" if job.stage == GATHER else cluster.device
                function = partial(run_task, str(folder), job.stage, shards, device)
                name = slurm.job_name(experiment.folder, job.stage)
                queued = slurm.queue_array(
                    folder, name, job.options, cluster.setup, after, function, job.packs
                )
                job.id = queued[0][0].partition("_")[0]
                tasks += [
                    Task(task, job.stage, units, shards, log)
                    for (task, log), units in zip(queued, job.packs, strict=True)
                ]
                save_tasks(folder, tasks)
            after = [*job.kept, *([job.id] if job.id else [])] or after
    except BaseException:
        with suppress(ScatError):  # the first error is the one to report
            slurm.cancel([job.id for job in planned.jobs if job.id])
        raise


def run_locally(planned: Plan) -> None:
    """Do the stages in this process, one after another."""
    for job in planned.jobs:
        for units in job.packs:
            Work(planned.work.experiment, planned.work.shards).do(job.stage, units)
