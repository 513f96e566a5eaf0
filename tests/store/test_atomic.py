import os
import subprocess

import pytest

from scatcli.errors import ScatError
from scatcli.store.atomic import remove_abandoned, replacing, write_bytes


def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_litter(tmp_path):
    write_bytes(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as temporary:
        temporary.write_bytes(b"new")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ScatError, match=r"cannot write .*file/inner"):
        write_bytes(tmp_path / "file" / "inner", b"")


def test_only_the_files_of_dead_writers_are_removed(tmp_path):
    with subprocess.Popen(["true"]) as ended:
        pass
    with replacing(tmp_path / "file") as live:
        _, machine, _, ending = live.name.split("-")
        dead = tmp_path / f".scat-{machine}-{ended.pid}-{ending}"
        recent, ancient = (tmp_path / f".scat-{other * 8}-{ended.pid}-{ending}" for other in "01")
        foreign = tmp_path / ".scat-notes.tmp"
        for path in (live, dead, recent, ancient, foreign):
            path.touch()
        for path in (live, ancient, foreign):
            os.utime(path, (0, 0))
        remove_abandoned(tmp_path)
        assert set(tmp_path.iterdir()) == {live, recent, foreign}
