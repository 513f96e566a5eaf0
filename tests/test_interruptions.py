"""Kills, rivals, full disks and damage: a rerun gives the same results, and redoes only what is missing."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import pytest
from PIL import Image

import scatcli
from scatcli.experiment.features import store
from scatcli.store.documents import load_document
from tests.commands import scat, scat_json
from tests.processes import exit_code, forked, forks, shell
from tests.sweeps import cached, elsewhere, identities, plain_rows, write_sweep
from tests.synthetic import write_photos

ONE_SETTING = ("--set", "transform.J=2", "--set", "split.train_size=30")
PRIVATE_MOUNTS = "unshare --map-root-user --mount"


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "BLOCK_BYTES", 2**13)  # many shards from few images
    return write_sweep(tmp_path)


def exported(config, *arguments):
    scat("features", config, *arguments, "-o", config.with_name("out.h5"))
    return features_in(config.with_name("out.h5"))


def features_in(path):
    with h5py.File(path) as file:
        return file["features"][()].tobytes()


def command_line(command, config, folder):
    return {
        "features": ("features", config, *ONE_SETTING, "-o", folder / "features.h5"),
        "fit": ("fit", config, "--set", "split.train_size=30", "-o", folder / "model.h5"),
        "evaluate": ("evaluate", config),
    }[command]


def outputs(folder):
    """What each finished output holds. Reading a damaged one fails."""
    readers = {"features.h5": features_in, "model.h5": model_in}
    paths = [*folder.glob("*.h5"), *folder.glob("results/*/[!.]*")]
    return {path.name: readers.get(path.name, Path.read_bytes)(path) for path in paths}


def model_in(path):
    model = load_document(path, "scat model", sys.maxsize)
    return json.dumps(model, default=lambda array: array.tobytes().hex())


def die_before_rename(number):
    """A rename is the narrow moment at which a kill leaves a whole temporary file."""
    renames = iter(range(sys.maxsize))

    def hook(event, arguments):
        if event == "os.rename" and next(renames) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


@forks
@pytest.mark.parametrize(("command", "kills"), [("features", 17), ("fit", 17), ("evaluate", 16)])
def test_kills_at_random_moments(config, tmp_path, command, kills):
    folder, chance = tmp_path / "work", random.Random(0)
    arguments = command_line(command, config, folder)
    with elsewhere(folder):
        scat(*arguments)
        expected = outputs(folder)
        shutil.rmtree(folder)
        started = time.monotonic()
        assert exit_code(forked(*arguments)) == 0
        duration = time.monotonic() - started

        while kills:
            shutil.rmtree(folder if kills % 2 else folder / "cache")  # or keep the earlier outputs
            earlier = outputs(folder)
            process = forked(*arguments)
            process.join(chance.uniform(0, duration))
            process.kill()
            if exit_code(process) == -signal.SIGKILL:
                kills -= 1
            else:
                duration *= 0.9
            assert earlier.items() <= outputs(folder).items() <= expected.items()

            finished = identities(cached("*/*.h5"))
            scat(*arguments)
            assert outputs(folder) == expected
            assert identities(finished) == finished
            assert not list(folder.rglob(".scat-*"))


@forks
@pytest.mark.parametrize("command", ["features", "fit", "evaluate"])
def test_kills_just_before_a_rename(config, tmp_path, command):
    with elsewhere(tmp_path / "plain"):
        scat(*command_line(command, config, tmp_path / "plain"))
    folder = tmp_path / "work"
    arguments, kills = command_line(command, config, folder), 0
    with elsewhere(folder):
        # Each attempt completes three files and dies on the next, so only kept work can get it to the end.
        while exit_code(forked(*arguments, before=lambda: die_before_rename(3))):
            kills += 1
            assert kills < 40 and list(folder.rglob(".scat-*"))
    assert kills and outputs(folder) == outputs(tmp_path / "plain")
    assert not list(folder.rglob(".scat-*"))


@forks
def test_a_kill_while_finished_results_are_written_again_leaves_nothing(config, tmp_path):
    def die_in_results(event, arguments):
        if event == "os.rename" and Path(arguments[1]).name == "config.yaml":
            os.kill(os.getpid(), signal.SIGKILL)

    with elsewhere(folder := tmp_path / "work"):
        scat("evaluate", config)
        shutil.rmtree(folder / "cache")
        assert exit_code(forked("evaluate", config, before=lambda: sys.addaudithook(die_in_results)))
        scat("evaluate", config)
    assert not list(folder.rglob(".scat-*"))


@forks
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_ctrl_c_exits_with_130_and_a_rerun_finishes(config, is_wrapped):
    def press_ctrl_c(event, arguments):
        if event == "os.rename":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as interruption:
                if is_wrapped:  # as a compiled library does
                    raise SystemError from interruption
                raise

    def before():
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        sys.addaudithook(press_ctrl_c)

    assert exit_code(forked("evaluate", config, status=130, before=before)) == 0
    assert not list(config.parent.rglob(".scat-*"))
    assert scat_json("evaluate", config)["rows"] == plain_rows(config)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "<&- >&- 2>&-"])
def test_a_closed_or_unwritable_stream_loses_no_result(config, redirection):
    script = f'exec "$0" -m scatcli evaluate "$1" --json {redirection}'
    done = subprocess.run(["sh", "-c", script, sys.executable, config], capture_output=True, check=True)
    (saved,) = Path(os.environ["SCAT_RESULTS"]).glob("*/results.json")
    assert json.loads(saved.read_text())["rows"] == plain_rows(config)
    if redirection.startswith("2"):
        assert json.loads(done.stdout)["rows"] == json.loads(saved.read_text())["rows"]


@forks
@pytest.mark.parametrize("command", ["features", "fit", "evaluate"])
def test_eight_writers_at_once(config, tmp_path, command):
    with elsewhere(tmp_path / "plain"):
        scat(*command_line(command, config, tmp_path / "plain"))
    with elsewhere(tmp_path / "work"):
        writers = [forked(*command_line(command, config, tmp_path / "work")) for _ in range(8)]
        assert [exit_code(writer) for writer in writers] == [0] * 8
    assert outputs(tmp_path / "work") == outputs(tmp_path / "plain")
    assert not list(tmp_path.rglob(".scat-*"))


@forks
@pytest.mark.parametrize("command", ["features", "fit", "evaluate"])
@pytest.mark.parametrize("is_cached", [False, True])
def test_writes_that_fail_part_way_harm_nothing(config, tmp_path, command, is_cached):
    folder = tmp_path / "work"
    arguments = command_line(command, config, folder)
    with elsewhere(folder):
        scat(*arguments)
        expected = outputs(folder)
        if not is_cached:
            shutil.rmtree(folder / "cache")
        for path in folder.glob("results/*/config.yaml"):  # so that the results are written again
            path.unlink()
        earlier = outputs(folder)
        full = forked(
            *arguments, status=1, before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000,) * 2)
        )
        assert exit_code(full) == 0
        assert outputs(folder) == earlier and not list(folder.rglob(".scat-*"))
        scat(*arguments)
    assert outputs(folder) == expected


def test_a_really_full_disk(config, tmp_path):
    script = """
        mount -t tmpfs -o size=1m disk "$2" && export SCAT_CACHE=$2
        head -c 1020k /dev/zero > "$2/other"
        scat evaluate "$1" && exit 1
        rm "$2/other"
        scat evaluate "$1" --json
    """
    (tmp_path / "disk").mkdir()
    done = shell(PRIVATE_MOUNTS, script, config, tmp_path / "disk")
    assert "SCAT_CACHE" in done.stderr and "Traceback" not in done.stderr
    assert json.loads(done.stdout)["rows"] == plain_rows(config)


@pytest.mark.parametrize("damage", ["empty", "truncated", "flipped"])
def test_a_damaged_shard_or_run_is_redone_alone(config, damage):
    features, rows = exported(config, *ONE_SETTING), scat_json("evaluate", config)["rows"]
    files = identities(cached("*/*.h5"))
    shard = next(
        path for path in cached("features-*/*.h5") if '"J": 2' in path.with_name("settings.json").read_text()
    )
    for path in (shard, cached("runs-*/run-*.h5")[0]):
        content = bytearray(path.read_bytes())
        content[-9] ^= 1
        path.write_bytes({"empty": b"", "truncated": content[:-600], "flipped": content}[damage])
        del files[path]
    assert 0 < scat_json("features", config, *ONE_SETTING)["computed"] < 30
    assert exported(config, *ONE_SETTING) == features
    assert scat_json("evaluate", config)["rows"] == rows
    assert identities(files) == files


def test_features_do_not_depend_on_how_the_images_were_divided(config, tmp_path):
    with elsewhere(tmp_path / "plain"):
        expected = exported(config, *ONE_SETTING)
    for shard in ("0/60", "7/30", "2/3"):
        scat("features", config, *ONE_SETTING, "--shard", shard)
    assert exported(config, *ONE_SETTING) == expected


def test_a_file_that_changes_under_the_same_name_size_and_date_is_computed_again(tmp_path):
    photos = write_photos(tmp_path / "photos", counts=(3, 3))
    path = photos / "across" / "extra.bmp"
    for level in (10, 200):
        Image.new("L", (16, 16), level).save(path)
        os.utime(path, (0, 0))
        computed = scat_json("features", photos)["computed"]
    assert computed == 1
    features = exported(photos)
    with elsewhere(tmp_path / "plain"):
        assert exported(photos) == features


def test_no_file_is_ever_locked(config, tmp_path):
    trace = tmp_path / "trace"
    wrapper = f"strace -f --seccomp-bpf -e trace=flock,fcntl -e inject=flock:error=ENOLCK -o {trace}"
    script = 'scat evaluate "$1"; scat features "$@"'
    shell(wrapper, script, config, *ONE_SETTING, "-o", tmp_path / "out.h5")
    calls = trace.read_text()
    assert "fcntl(" in calls and "flock(" not in calls and "SETLK" not in calls


def test_a_read_only_install_and_home(config, tmp_path):
    script = """
        for folder in "$2" "$3" "$4"; do mount --bind -o ro "$folder" "$folder"; test ! -w "$folder"; done
        export HOME=$4 && unset XDG_CACHE_HOME NUMBA_CACHE_DIR && cd "$HOME"
        scat evaluate "$1" --json
    """
    (tmp_path / "home").mkdir()
    done = shell(PRIVATE_MOUNTS, script, config, Path(scatcli.__file__).parent, sys.prefix, tmp_path / "home")
    assert json.loads(done.stdout)["rows"] == plain_rows(config)
