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
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr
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
# SLURM accepts a request that it can never grant, and leaves it pending. Here is each reason, with its mend.
# PartitionConfig and PartitionNodeLimit are left out, as they may mean that nodes are down for a while,
# and so is InvalidAccount, which a cluster with no accounting can show until the job starts.
_NEVER_STARTS = {
    r"PartitionTimeLimit|MaxMemPerLimit": "ask for less in the cluster block",
    r"(QOS|Assoc)Max\w+Per(Job|Node)\w*": "ask for less in the cluster block",
    r"QOSMin\w+": "ask for more in the cluster block, or choose another cluster.qos",
    r"InvalidQOS|QOSNotAllowed": "choose another cluster.qos or cluster.partition",
    r"AccountNotAllowed": "choose another cluster.account or cluster.partition",
    r"BadConstraints": "ask for what a node of the partition has, in the cluster block",
    r"DependencyNeverSatisfied|JobHoldMaxRequeue|.*failed.requeued.held": "submit again",
}
# sbatch prefers its variables to a script's options. These ones cannot break the chain of jobs, so each stays
# unless the option beside it is given.
_HARMLESS_VARIABLES = {
    "SBATCH_ACCOUNT": "account",
    "SBATCH_CONSTRAINT": "constraint",
    "SBATCH_MEM_PER_CPU": "mem",
    "SBATCH_MEM_PER_NODE": "mem",
    "SBATCH_PARTITION": "partition",
    "SBATCH_QOS": "qos",
    "SBATCH_RESERVATION": "reservation",
    "SBATCH_WCKEY": "wckey",
}


class Queued(NamedTuple):
    state: str
    reason: str

    @property
    def mend(self) -> str | None:
        """What to do about a task that will never start; None for any other."""
        mends = (mend for reasons, mend in _NEVER_STARTS.items() if re.fullmatch(reasons, self.reason))
        return next(mends, None) if self.state == "PENDING" else None

    @property
    def is_stuck(self) -> bool:
        return self.mend is not None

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
    return f"{results.name}-{stage}".replace(",", "_")  # squeue would read a comma as a list of names


def resources(cluster: Cluster) -> dict[str, Any]:
    """sbatch's options. Every job gets the same, as a GPU queue may never start a job with no GPU."""
    options = {
        **cluster.model_dump(include={"partition", "account", "qos", "constraint"}),
        "time": cluster.minutes,
        "mem": cluster.megabytes and f"{cluster.megabytes}M",
        "cpus_per_task": cluster.cpus,
        "gres": f"gpu:{cluster.gpus}" if cluster.gpus else None,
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
        # submitit prints the error that it also raises.
        with _without_overriding_variables(options), redirect_stderr(io.StringIO()):
            jobs = executor.map_array(function, packs)
    except submitit.core.utils.FailedJobError as error:
        reason = "; ".join(line.removeprefix("sbatch: error: ") for line in str(error).splitlines())
        raise ScatError(f"SLURM refused the job ({reason}): check the config's cluster block") from error
    return [(job.job_id, job.paths.stdout.name) for job in jobs]


@contextmanager
def _without_overriding_variables(options: dict[str, Any]) -> Iterator[None]:
    """submitit runs sbatch in this process's own environment."""
    kept = {variable for variable, option in _HARMLESS_VARIABLES.items() if option not in options}
    # Submitted from inside another job, a task would also take that job's array index and memory for its own.
    prefixes = ("SBATCH_", "SLURM_ARRAY_", "SLURM_MEM_PER_")
    names = [name for name in os.environ if name.startswith(prefixes) and name not in kept]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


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
