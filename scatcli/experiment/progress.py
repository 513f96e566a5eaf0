"""Progress bars: on a terminal only, and only for work that takes a while."""

import logging
from typing import Any

from tqdm import tqdm

tqdm.monitor_interval = 0  # or it starts a thread of its own, even for a hidden bar


def progress(total: int, description: str, unit: str) -> Any:
    is_quiet = not logging.getLogger("scatcli").isEnabledFor(logging.INFO)
    return tqdm(total=total, desc=description, unit=unit, leave=False, delay=0.5, disable=is_quiet or None)
