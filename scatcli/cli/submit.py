from typing import TYPE_CHECKING, Any

import click

from scatcli.cli import options
from scatcli.cli.status import described
from scatcli.errors import ScatError

if TYPE_CHECKING:
    from scatcli.cluster.submit import Plan


@click.command("submit")
@options.config
@click.option("--wait", is_flag=True, help="Stay until the results are in, or a task fails.")
@click.option("--dry-run", is_flag=True, help="Show the jobs, and submit none.")
@click.option("--local", is_flag=True, help="Do the same work here, without SLURM.")
@options.common
def command(
    config: str, overrides: tuple[str, ...], wait: bool, dry_run: bool, local: bool, as_json: bool
) -> None:
    """Run the experiment as SLURM jobs: features, then runs, then results."""
    from scatcli.cluster import slurm, status, submit
    from scatcli.cluster.work import Work, cluster_of
    from scatcli.store.folders import results_dir

    if not (local or dry_run):
        slurm.require_slurm(results_dir())  # before any download
    experiment = options.open_experiment(config, overrides)
    if local and cluster_of(experiment).gpus:
        experiment = options.open_experiment(config, overrides, cluster_of(experiment).device)
    plan = submit.plan(experiment, [] if local else status.attempts(experiment), local)
    if not dry_run:
        (submit.run_locally if local else submit.submit)(plan)
    data: dict[str, Any] = {"folder": experiment.folder, "jobs": _jobs(plan)}
    text = _planned(plan, data["jobs"], dry_run)
    if dry_run or not (wait or local):
        options.show(as_json, data, text)
        return
    if not local:
        options.log.info("%s\nCtrl-C stops the waiting, not the jobs.", text)
    data |= status.status(experiment, []) if local else status.wait(experiment)
    if not (results := Work(experiment).results):
        options.show(as_json, data, described(data))
        raise ScatError("the experiment did not finish; `scat status` shows why")
    options.show_results(as_json, results, experiment.folder, data)


def _jobs(plan: "Plan") -> list[dict[str, Any]]:
    return [
        {
            "stage": job.stage,
            "id": job.id,
            "tasks": len(job.packs),
            "units": sum(map(len, job.packs)),
            "of": plan.work.total(job.stage),
            "sbatch": [f"--{name.replace('_', '-')}={value}" for name, value in job.options.items()],
        }
        for job in plan.jobs
        if job.packs
    ]


def _planned(plan: "Plan", jobs: list[dict[str, Any]], dry_run: bool) -> str:
    from scatcli.cluster.work import cluster_of
    from scatcli.report.tables import TextTable

    experiment = plan.work.experiment
    if plan.work.results:
        return f"Nothing to submit: results are in {experiment.folder}."
    if not jobs:
        return "Nothing to submit: all that is left is already in the queue."
    records = [
        {
            "stage": job["stage"],
            "job": job["id"] or "-",
            "tasks": f"{job['tasks']:,}",
            "to do": "{units:,} of {of:,}".format(**job),
            "each task": " ".join(job["sbatch"]),
        }
        for job in jobs
    ]
    setup = [f"setup: {line}" for line in cluster_of(experiment).setup]
    ending = "Nothing was submitted." if dry_run else "`scat status` shows the progress."
    return "\n".join([TextTable.of(records).plain(), *setup, ending])
