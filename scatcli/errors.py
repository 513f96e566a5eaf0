"""Failures that the user can mend. Each message is one lower-case line: the cause, then the mend."""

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
            f"{purpose} needs the '{extra}' extra, scatcli[{extra}]: run `pip install {module}`"
        ) from error
