"""Against a real one-node SLURM, which these tests start and stop."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from scatcli.config.cluster import Cluster
from tests.commands import scat, scat_json, sets
from tests.sweeps import cached, identities, plain_rows, write_sweep
from tests.synthetic import cohort, write_table

pytestmark = [
    pytest.mark.skipif(
        os.environ.get("SCAT_TEST_SLURM") != "1",
        reason="starts a SLURM cluster: set SCAT_TEST_SLURM=1, as root, with the packages in slurm-up.sh",
    ),
    pytest.mark.xdist_group("slurm"),
]
both_ways = pytest.mark.parametrize("slurm", ["accounting", "no accounting"], indirect=True)

# On its first start, a task stops just before it renames its second run's file.
PAUSE_IN_A_RUN = """
import os, sys, time
saved = []
def pause(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]).startswith("run-"):
        saved.append(arguments[1])
        if len(saved) == 2 and "SLURM_RESTART_COUNT" not in os.environ:
            open(os.environ["PAUSED"], "w").close()
            time.sleep(600)
sys.addaudithook(pause)
"""


@pytest.fixture(scope="module")
def clusters():
    """Call it to get a cluster's config file; each kind is started once."""
    script, folders = Path(__file__).with_name("slurm-up.sh"), {}

    def start(kind):
        if kind not in folders:
            folders[kind] = tempfile.mkdtemp(prefix="slurm-")  # munge refuses pytest's private folders
            environment = os.environ | {"SLURM_UP_ACCT": str(int(kind == "accounting"))}
            subprocess.run([script, "start", folders[kind]], env=environment, check=True)
        return f"{folders[kind]}/slurm.conf"

    yield start
    statuses = [subprocess.run([script, "stop", folder]).returncode for folder in folders.values()]
    for folder in folders.values():
        shutil.rmtree(folder)
    assert not any(statuses)


@pytest.fixture(autouse=True)
def slurm(request, clusters, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", clusters(getattr(request, "param", "no accounting")))
    yield
    command("scancel", "--partition=test")


@pytest.fixture
def config(tmp_path):
    return write_sweep(tmp_path)


def command(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def queued():
    return command("squeue", "--noheader", "--array", "--format=%i").split()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, command("squeue", "--states=all")
        time.sleep(0.5)
    return value


def cluster(**settings):
    return sets({f"cluster.{name}": value for name, value in ({"cpus": 1} | settings).items()})


def held_by(gate):
    """A setup line that holds every task for as long as the file exists."""
    gate.touch()
    return f"while [[ -e {shlex.quote(str(gate))} ]]; do sleep 0.2; done"


def job_ids(submission):
    return {job["stage"]: job["id"] for job in submission["jobs"]}


def failures(config):
    return scat_json("status", config)["failures"]


@both_ways
def test_a_sweep_with_a_requeued_task_matches_a_local_run(config, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PAUSE_IN_A_RUN)
    setup = [f"export PYTHONPATH={tmp_path} PAUSED={tmp_path}/paused"]
    settings = cluster(array_width=3, shards=1, setup=setup)
    jobs = job_ids(scat_json("submit", config, *settings))
    assert list(jobs) == ["features", "runs", "gather"]
    until((tmp_path / "paused").exists, 120)
    finished = identities(cached("runs-*/run-*.h5"))
    assert scat_json("status", config)["state"] == "running"

    command("scontrol", "requeue", f"{jobs['runs']}_0")
    result = scat_json("submit", config, "--wait", *settings)
    assert result["jobs"] == []
    assert result["rows"] == plain_rows(config)
    assert finished and identities(finished) == finished
    assert not cached("*/.scat-*")
    until(lambda: not queued())
    assert "Nothing to submit" in scat("submit", config).stdout


def test_2000_shards_are_packed_and_later_edits_change_nothing(tmp_path, monkeypatch):
    config = write_sweep(tmp_path, count=2000)
    expected = plain_rows(config, "--set", "split.repeats=1", "--set", "search={}")
    monkeypatch.chdir(tmp_path)
    results = "it's $(touch x); a `folder`"
    monkeypatch.setenv("SCAT_RESULTS", results)
    setup = [held_by(tmp_path / "gate"), "cd /", "export SCAT_RESULTS=/dev/null"]
    settings = [*cluster(shards=2000, array_width=2, setup=setup), *sets({"split.repeats": 1, "search": {}})]
    submission = scat_json("submit", config, *settings)
    assert (submission["jobs"][0]["units"], submission["jobs"][0]["tasks"]) == (2000, 2)

    config.write_text("dataset: {name: digits}")
    (tmp_path / "gate").unlink()
    until(lambda: not queued(), 120)
    assert json.loads((tmp_path / submission["folder"] / "results.json").read_text())["rows"] == expected
    assert not (tmp_path / "x").exists()


def test_the_widest_array_is_within_slurms_limit(tmp_path):
    config = write_sweep(tmp_path, count=2000)
    command("scontrol", "update", "PartitionName=test", "State=DOWN")  # accepts jobs, and starts none
    try:
        scat("submit", config, *cluster(shards=2000, array_width=2000), "--set", "search={}")
        assert len(queued()) == 1000 + 4 + 1
        assert scat_json("status", config, "--set", "search={}")["stages"]["features"]["pending"] == 2000
    finally:
        command("scancel", "--partition=test")
        command("scontrol", "update", "PartitionName=test", "State=UP")


@both_ways
def test_a_failing_task_is_reported_and_nothing_stays_pending(config):
    failing = cluster(shards=2, setup=["echo no such module", "false"])
    result = scat("submit", config, "--wait", "--json", *failing, status=1)
    failure = json.loads(result.stdout)["failures"][0]
    assert failure["stage"] == "features"
    assert "no such module" in Path(failure["log"]).read_text()
    until(lambda: not queued())
    report = scat_json("status", config)
    assert (report["stages"]["features"]["failed"], report["stages"]["runs"]["missing"]) == (2, 4)
    assert failure["log"] in scat("status", config).stdout


@both_ways
def test_cancelled_tasks_are_reported_and_only_they_are_submitted_again(config, tmp_path):
    # Each task takes the whole node, so the first runs while the others wait.
    settings = cluster(shards=3, cpus=4, setup=[held_by(tmp_path / "gate")])
    first = job_ids(scat_json("submit", config, *settings))
    running, kept, pending = (f"{first['features']}_{number}" for number in range(3))
    until(lambda: list(tmp_path.glob(f"**/{running}_*log*")))
    command("scancel", running, pending)
    until(lambda: len(failures(config)) == 2)
    logs = {failure["job"]: failure["log"] for failure in failures(config)}
    assert Path(logs[running]).exists() and logs[pending] is None

    second = scat_json("submit", config, *settings)
    assert [job["units"] for job in second["jobs"]] == [2, 4, 1]
    assert [job for job in queued() if job.partition("_")[0] in first.values()] == [kept]
    assert kept in command("squeue", "--noheader", "--format=%E", f"--job={job_ids(second)['runs']}")
    assert not failures(config)

    command("scancel", kept, job_ids(second)["features"])
    until(lambda: not queued())
    assert scat_json("status", config)["state"] == "failed"


@both_ways
def test_cancelling_only_a_pending_task_ends_the_chain_and_a_resubmission_completes_it(config, tmp_path):
    scat("features", config)
    settings = cluster(array_width=2, cpus=4, setup=[held_by(tmp_path / "gate")])
    jobs = job_ids(scat_json("submit", config, *settings))
    command("scancel", f"{jobs['runs']}_1")
    (tmp_path / "gate").unlink()
    until(lambda: not queued())
    assert failures(config)[0]["job"] == f"{jobs['runs']}_1"
    result = scat_json("submit", config, "--wait", *cluster(array_width=1))
    assert [(job["stage"], job["units"]) for job in result["jobs"]] == [("runs", 2), ("gather", 1)]
    assert result["rows"] == plain_rows(config)


def test_a_task_refuses_data_that_changed_after_submission(config, tmp_path):
    scat("submit", config, *cluster(shards=1, setup=[held_by(tmp_path / "gate")]))
    write_sweep(tmp_path, seed=1)
    (tmp_path / "gate").unlink()
    until(lambda: not queued())
    write_sweep(tmp_path)
    assert "the data changed after submission" in failures(config)[0]["reason"]
    assert not cached("features-*/*.h5")


def test_resources_reach_slurm_and_the_login_nodes_thread_limit_does_not(config, tmp_path):
    setup = [f"echo $OPENBLAS_NUM_THREADS > {tmp_path}/threads", held_by(tmp_path / "gate")]
    settings = [*cluster(cpus=3, memory="1.5G", partition="test", setup=setup), "--threads", 1]
    job = job_ids(scat_json("submit", config, *settings, "--set", "cluster.time=12:00:00"))["features"]
    assert command("squeue", "-h", "--format=%l %m %C %P", f"--job={job}").split() == [
        *("12:00:00", "1.50G", "3", "test")
    ]
    assert until(lambda: "".join(path.read_text() for path in tmp_path.glob("threads"))) == "3\n"


def test_a_request_that_slurm_refuses_or_never_grants_is_reported(config):
    assert "invalid partition" in scat("submit", config, *cluster(partition="absent"), status=1).stderr
    assert scat_json("status", config)["state"] == "missing"
    command("scontrol", "update", "PartitionName=test", "MaxTime=10")
    try:
        assert "PartitionTimeLimit" in scat("submit", config, "--wait", *cluster(time="1h"), status=1).stdout
        until(lambda: not queued())
    finally:
        command("scontrol", "update", "PartitionName=test", "MaxTime=UNLIMITED")


@pytest.mark.parametrize("slurm", ["accounting"], indirect=True)
def test_limits_of_a_qos_are_reported_and_a_queue_for_gpus_finishes_the_chain(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(Cluster, "device", "cpu")  # the cluster's GPU is one in name only
    table = write_table(tmp_path / "cohort.csv", cohort())
    settings = sets({"dataset.target": "age", "split.repeats": 1, "search": {}})
    for block, reason in ((cluster(qos="gpu"), "QOSMinGRES"), (cluster(qos="narrow", cpus=2), "PerNode")):
        assert reason in scat("submit", table, "--wait", *settings, *block, status=1).stdout
        until(lambda: not queued())
    result = scat_json("submit", table, "--wait", *settings, *cluster(qos="gpu", gpus=1))
    assert result["rows"] == plain_rows(table, *settings)


def test_the_block_wins_over_the_environment_and_any_name_is_followed(config, tmp_path, monkeypatch):
    variables = {
        "PARTITION": "absent",
        "TIMELIMIT": "1",
        "MEM_PER_CPU": "10",
        "JOB_NAME": "x",
        "ARRAY_INX": "7",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    config = config.rename(config.with_name("a,b.yaml"))
    settings = cluster(partition="test", time="2h", shards=1, setup=[held_by(tmp_path / "gate")])
    job = job_ids(scat_json("submit", config, *settings))["features"]
    assert command("squeue", "-h", "--format=%i %l %m %P", f"--job={job}").split() == [
        job,
        "2:00:00",
        "8G",
        "test",
    ]
    assert scat_json("status", config)["state"] in ("pending", "running")
