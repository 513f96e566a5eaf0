"""The candidates that are stacked on signals where the config has no search.

They depend on the signals' length, rate, channels and number, and on nothing else.
"""

from scatcli.config.schema import Choices
from scatcli.sources.dataset import Task


def default_search(base, chosen, data, form, task: Task) -> list[Choices]:
    return [{}]
