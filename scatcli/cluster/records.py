"""Each submission has a folder beside the results: its frozen config, its tasks and their logs."""

import json
import socket
import time
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path

from scatcli.errors import ScatError
from scatcli.store.atomic import write_bytes
from scatcli.store.folders import cache_dir

JOBS_FOLDER = "jobs"
_TASKS_FILE = "tasks.json"
_CACHE_MARK_FILE = "cache-mark"


@dataclass(frozen=True)
class Task:
    job: str  # SLURM's id, such as 812_3
    stage: str
    units: list[int]
    shards: int  # how many parts the features were divided into
    log: str  # a name in the submission's folder


def new_folder(results: Path) -> Path:
    """Sorts after the earlier submissions."""
    number = len(list((results / JOBS_FOLDER).glob("*")))
    name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{number:03}-{uuid.uuid4().hex[:6]}"
    return (results / JOBS_FOLDER / name).absolute()


def mark_cache(folder: Path) -> None:
    """Leave a file in the cache, by which the submission's tasks can tell that they see the same one."""
    name = f".submitted-from-{socket.gethostname()}"
    write_bytes(cache_dir() / name, b"")
    write_bytes(folder / _CACHE_MARK_FILE, name.encode())


def require_marked_cache(folder: Path) -> None:
    """Work saved on one node's own disk would be lost to every other job."""
    if not (cache_dir() / (folder / _CACHE_MARK_FILE).read_text("utf-8")).exists():
        raise ScatError(
            f"{cache_dir()} on {socket.gethostname()} is not the cache that the submission saw, so it is not "
            "shared or was deleted: set SCAT_CACHE to a folder that all nodes share, and submit again"
        )


def outcome_path(folder: Path, stage: str, units: list[int]) -> Path:
    """A task leaves this file empty if it succeeded, and otherwise puts its error there."""
    return folder / f"{stage}-{units[0]}.outcome"


def save_tasks(folder: Path, tasks: list[Task]) -> None:
    write_bytes(folder / _TASKS_FILE, json.dumps([asdict(task) for task in tasks]).encode())


def load_tasks(results: Path) -> list[tuple[Path, Task]]:
    """Every task that was ever submitted, oldest first, with its submission's folder."""
    found = []
    for path in sorted((results / JOBS_FOLDER).glob(f"*/{_TASKS_FILE}")):
        try:
            found += [(path.parent, Task(**fields)) for fields in json.loads(path.read_bytes())]
        except (ValueError, TypeError) as error:
            raise ScatError(f"{path} is damaged: remove it, then run the command again") from error
    return found
