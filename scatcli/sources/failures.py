"""Errors that name the file that could not be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scatcli.errors import InputError, ScatError


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn a decoder's failure into an error that names the file."""
    try:
        yield
    except ScatError:
        raise
    except Exception as error:  # on damaged input, decoders raise nearly every type there is
        cause = str(error).rstrip(".") or type(error).__name__
        raise InputError(f"cannot read {name} ({cause}): if it is damaged, replace or remove it") from error


def existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    return path
