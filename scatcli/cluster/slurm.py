"""All that speaks to SLURM: submitit queues the jobs, and `squeue` follows them.

submitit's own job states come from accounting, which a cluster may lack, so they are not used.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from scatcli.config.cluster import Cluster
from scatcli.errors import InputError, ScatError, import_extra
from scatcli.threads import THREAD_VARIABLES

MAX_ARRAY_TASKS = 1000  # SLURM's default limit
_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}
# SLURM accepts a request that it can never grant, and then leaves it pending for one of these reasons.
# PartitionConfig and PartitionNodeLimit are left out: they may also mean that nodes are down for a while.
_NEVER_STARTS = re.compile(r"PartitionTimeLimit|(QOS|Assoc)Max\w+PerJob\w*")


class Queued(NamedTuple):
    state: str
    reason: str

    @property
    def is_stuck(self) -> bool:
        return self.state == "PENDING" and bool(_NEVER_STARTS.fullmatch(self.reason))

    @property
    def is_live(self) -> bool:
        return self.state not in _ENDED and not self.is_stuck


def require_slurm(folder: Path) -> ModuleType:
    """submitit, if jobs that log to `folder` can be queued from here."""
    submitit = import_extra("submitit", "slurm", "scat submit")
    if absent := [name for name in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(name)]:
        raise InputError(
            f"SLURM's {absent[0]} is not on PATH: submit from a login node, or add --local to run here"
        )
    if re.search(r"[%\\\x00-\x1f]", str(folder.absolute())):
        raise InputError(
            f"SLURM cannot log to {str(folder)!r}: choose a SCAT_RESULTS with no %, backslash or line break"
        )
    return submitit


def job_name(results: Path, stage: str) -> str:
    return f"{results.name}-{stage}"


def resources(cluster: Cluster, use_gpus: bool) -> dict[str, Any]:
    """sbatch's options."""
    options = {
        **cluster.model_dump(include={"partition", "account", "qos", "constraint"}),
        "time": cluster.minutes,
        "mem": cluster.megabytes and f"{cluster.megabytes}M",
        "cpus_per_task": cluster.cpus,
        "gres": f"gpu:{cluster.gpus}" if use_gpus and cluster.gpus else None,
    }
    return {name: value for name, value in options.items() if value is not None}


def queue_array(
    folder: Path,
    name: str,
    options: dict[str, Any],
    setup: list[str],
    after: list[str],
    function: Callable[[list[int]], None],
    packs: list[list[int]],
) -> list[tuple[str, str]]:
    """Queue one task a pack, to start once the jobs `after` succeed. Returns each one's id and log name."""
    submitit = require_slurm(folder)
    # With `exec` and no srun, the task is the job's only process and needs no launcher settings.
    executor = submitit.SlurmExecutor(folder, python=f"exec {shlex.quote(sys.executable)}")
    # Jobs inherit this machine's thread limits, and submitit loads NumPy before any of our code runs.
    threads = " ".join(f"{variable}={options['cpus_per_task']}" for variable in THREAD_VARIABLES)
    executor.update_parameters(
        **options,
        job_name=name,
        setup=["set -e", f"export {threads}", *setup],
        dependency=":".join(["afterok", *after]) if after else None,
        array_parallelism=len(packs),
        use_srun=False,
        stderr_to_stdout=True,
        wckey=None,
        additional_parameters={"kill-on-invalid-dep": "yes", "requeue": True},
    )
    try:
        with redirect_stderr(io.StringIO()):  # submitit prints the error that it also raises
            jobs = executor.map_array(function, packs)
    except submitit.core.utils.FailedJobError as error:
        reason = "; ".join(line.removeprefix("sbatch: error: ") for line in str(error).splitlines())
        raise ScatError(f"SLURM refused the job ({reason}): check the config's cluster block") from error
    return [(job.job_id, job.paths.stdout.name) for job in jobs]


def queue(names: Iterable[str]) -> dict[str, Queued]:
    """The tasks of these names that SLURM still remembers; it forgets ended ones within minutes."""
    options = ("--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r")
    lines = _output("squeue", *options, f"--name={','.join(names)}").splitlines()
    return {job: Queued(*status) for job, *status in (line.strip().split("|", 2) for line in lines)}


def cancel(jobs: list[str]) -> None:
    if jobs:
        _output("scancel", "--quiet", *jobs)


def _output(*command: str) -> str:
    # A user's own defaults for these commands would hide jobs, or ask questions.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ScatError(f"cannot run {command[0]} ({error}): try again on a login node") from error
    if done.returncode:
        raise ScatError(f"{command[0]} failed ({done.stderr.strip()}): try again once SLURM answers")
    return done.stdout
