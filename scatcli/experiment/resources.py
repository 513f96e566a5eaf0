"""Refuses, before it starts, work that the memory or the disk cannot hold."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from scatcli.errors import ScatError


def memory_limit() -> int:
    """The bytes that the machine, a container and SLURM all allow."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):  # absent, or "max"
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    cpus = int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    # A job that has both inherited the second from the session that submitted it.
    per_node, per_cpu = (int(os.environ.get(f"SLURM_MEM_PER_{unit}", 0)) for unit in ("NODE", "CPU"))
    limits.append((per_node or per_cpu * cpus) << 20)
    return min(limit for limit in limits if limit)


def check_memory(needed: int, rows: int, features: int, limit: int | None = None) -> None:
    if needed > (limit := limit or memory_limit()):
        raise ScatError(
            f"learning from {rows:,} rows of {features:,} features needs "
            f"about {_size(needed)} of memory, and "
            f"there is {_size(limit)}: lower split.train_size or the feature count (for images: a larger "
            "transform.J, global pooling or preprocess.size), or raise cluster.memory"
        )


def check_disk(folder: Path, needed: int) -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise ScatError(
            f"the coefficients need {_size(needed)} in {folder}, and {_size(free)} is free: make space "
            "(`scat cache clear`), or point SCAT_CACHE at a larger disk"
        )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
