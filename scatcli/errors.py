"""Failures that the user can mend. Each message names the cause and the mend."""

from importlib import import_module
from types import ModuleType


class ScatError(Exception):
    """A failure outside the user's input, such as a dead mirror. The command exits with 1."""


class InputError(ScatError, ValueError):
    """Bad usage, config or data. The command exits with 2."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra: run `pip install '.[{extra}]'` in the scatcli folder"
        ) from error
