"""Each submission has a folder beside the results: its frozen config, its tasks and their logs."""

import json
import time
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path

from scatcli.errors import ScatError
from scatcli.store.atomic import write_bytes

JOBS_FOLDER = "jobs"
_TASKS_FILE = "tasks.json"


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
