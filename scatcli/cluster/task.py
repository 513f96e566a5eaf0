"""What a compute node runs."""

import logging
import signal
from pathlib import Path

from scatcli.cluster.frozen import thaw
from scatcli.cluster.records import outcome_path, require_marked_cache
from scatcli.cluster.work import Work
from scatcli.store.atomic import write_bytes


def run_task(folder: str, stage: str, shards: int, device: str, units: list[int]) -> None:
    """The arguments are plain values, so that any later version can unpickle them and refuse the task."""
    # submitit ignores SIGTERM. Work is saved as it goes, so a cancelled task can free its node at once.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    log = logging.getLogger("scatcli")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    outcome = outcome_path(Path(folder), stage, units)
    try:
        experiment = thaw(Path(folder), device)
        require_marked_cache(Path(folder))
        Work(experiment, shards).do(stage, units)
    except Exception as error:
        write_bytes(outcome, (str(error) or type(error).__name__).encode(errors="replace"))
        raise
    write_bytes(outcome, b"")
