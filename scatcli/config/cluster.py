"""The keys that `scat submit` reads."""

import re
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator

from scatcli.parameters import Count, Section, Whole, key

_CLOCK = re.compile(r"(?:(\d{1,3})-)?(\d{1,4}):([0-5]\d):([0-5]\d)", re.ASCII)
_SPAN = re.compile(r"(\d{1,5}) ?([mhd])", re.ASCII)
_SIZE = re.compile(r"(\d{1,7}(?:\.\d+)?) ?([MGT])(?:i?B)?", re.ASCII | re.IGNORECASE)
_NAME = re.compile(r"[\w.,:/@+&|*()\[\]-]+")


def _minutes(time: Any) -> int:
    # SLURM reads `12:00` as twelve minutes and `12` too, which few people mean: neither is accepted.
    minutes = 0
    if clock := _CLOCK.fullmatch(str(time)):
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        minutes += 1440 * days + 60 * hours + (seconds > 0)
    elif span := _SPAN.fullmatch(str(time)):
        minutes = int(span[1]) * {"m": 1, "h": 60, "d": 1440}[span[2]]
    if not minutes:
        raise ValueError(f"{time!r} is not a time limit: write 12:00:00, 2-00:00:00, 90m, 12h or 2d")
    return minutes


def _megabytes(memory: Any) -> int:
    size = _SIZE.fullmatch(str(memory))
    if not size or not (megabytes := int(float(size[1]) * 1024 ** "MGT".index(size[2].upper()))):
        raise ValueError(f"{memory!r} is not an amount of memory: give a unit, as in 500M or 16G")
    return megabytes


def _name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a SLURM name: write it with no spaces, quotes or shell syntax")
    return name


Time: TypeAlias = Annotated[str, BeforeValidator(lambda time: _minutes(time) and time)]
Memory: TypeAlias = Annotated[str, BeforeValidator(lambda memory: _megabytes(memory) and memory)]
# Accounts are often numbers.
Name: TypeAlias = Annotated[
    str, BeforeValidator(lambda name: str(name) if type(name) is int else name), AfterValidator(_name)
]
Lines: TypeAlias = Annotated[
    list[str], BeforeValidator(lambda lines: lines.splitlines() if isinstance(lines, str) else lines)
]


class Cluster(Section):
    """The resources of each SLURM task that `scat submit` queues. None of these keys alters a result."""

    partition: Name | None = key(None, "The partition, or several with commas. Default: the cluster's.")
    account: Name | None = key(None, "The account to charge. Default: yours.")
    qos: Name | None = key(None, "The quality of service. Default: the account's.")
    constraint: Name | None = key(None, "Features that a node must have.")
    time: Time = key("04:00:00", "A task's time limit: `12:00:00`, `2-00:00:00`, `90m`, `12h` or `2d`.")
    memory: Memory | None = key("8G", "A task's memory, with its unit; null leaves it to the cluster.")
    cpus: Count = key(2, "A task's CPUs, and so its threads.")
    gpus: Whole = key(0, "A task's GPUs. Above 0, features and runs use `--device cuda`.")
    array_width: Count = key(50, "The most tasks in one array; shards and runs are packed into them.")
    shards: Count | None = key(
        None, "How many parts the features are computed in. Default: by the amount of work.", le=100_000
    )
    setup: Lines = key([], "Shell lines that start each task, such as `module load cuda`.")

    @property
    def minutes(self) -> int:
        return _minutes(self.time)

    @property
    def megabytes(self) -> int | None:
        return _megabytes(self.memory) if self.memory else None

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"
