"""Write under a unique temporary name, then rename: a file is either whole or absent."""

import os
import re
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import xxhash

from scatcli.errors import ScatError

_TEMPORARY = re.compile(r"\.scat-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{32}\.tmp")
_ABANDONED_AFTER = 7 * 24 * 3600  # seconds; we cannot see whether another machine's writer lives


def _machine() -> str:
    # Containers can share a host name without sharing process ids.
    namespace = Path("/proc/self/ns/pid")
    return xxhash.xxh32_hexdigest(
        f"{socket.gethostname()}{namespace.exists() and namespace.stat().st_ino}".encode()
    )


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block ends well.

    A `durable` file is on the disk before it takes the name, so a power cut leaves the old one.
    """
    target = Path(os.path.realpath(path))  # a link stays, and the file behind it is replaced
    temporary = target.with_name(f".scat-{_machine()}-{os.getpid()}-{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if durable:
            remove_abandoned(target.parent)
        yield temporary
        if durable:
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise ScatError(
            f"cannot write {path}: {reason}; free some space or choose another place "
            "(SCAT_CACHE, SCAT_RESULTS or -o), then run again; finished work is kept"
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, content: bytes | memoryview, durable: bool = True) -> None:
    with replacing(path, durable) as temporary:
        temporary.write_bytes(content)


def remove_abandoned(folder: Path) -> None:
    """Delete the temporary files of writers that have died."""
    for path in folder.glob(".scat-*.tmp"):
        if name := _TEMPORARY.fullmatch(path.name):
            with suppress(OSError):  # another process may be tidying too, or the folder is read-only
                if name["machine"] == _machine():
                    abandoned = not psutil.pid_exists(int(name["process"]))
                else:
                    abandoned = time.time() - path.stat().st_mtime > _ABANDONED_AFTER
                if abandoned:
                    path.unlink()
