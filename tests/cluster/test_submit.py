"""All of `submit` and `status` that needs no cluster."""

import os
import shutil
import signal
import sys
from pathlib import Path

import h5py
import pytest

from scatcli.cli.options import open_experiment
from scatcli.cluster import frozen, slurm, submit
from scatcli.cluster.records import Task, new_folder, outcome_path, save_tasks
from scatcli.cluster.task import run_task
from scatcli.config.cluster import Cluster
from scatcli.errors import ScatError
from tests.commands import refusal, scat, scat_json, sets
from tests.sweeps import cached, elsewhere, identities, plain_rows, write_sweep
from tests.synthetic import cohort, write_table


@pytest.fixture
def config(tmp_path):
    return write_sweep(tmp_path)


def planned(config, *arguments):
    return {job["stage"]: job for job in scat_json("submit", config, "--dry-run", *arguments)["jobs"]}


def cached_rows():
    count = 0
    for path in cached("features-*/*.h5"):
        with h5py.File(path) as file:
            count += len(file["keys"])
    return count


@pytest.mark.parametrize(
    ("time", "minutes"), [("12:00:00", 720), ("2-01:00:01", 2941), ("90m", 90), ("12h", 720), ("2d", 2880)]
)
def test_time_limits(config, time, minutes):
    config.write_text(f"{config.read_text()}cluster:\n  time: {time}\n")
    assert f"--time={minutes}" in planned(config)["runs"]["sbatch"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("time", value) for value in (12, "12:00", "00:00:00", "1:99:00", None)),
        *(("memory", value) for value in (16, "lots", "0G")),
        *(("partition", value) for value in ("a b", "a\n#SBATCH --exclusive", "$(id)", "a;b", "")),
        ("account", "it's"),
        ("cpus", 0),
        ("gpus", -1),
        ("array_width", 0),
        ("setup", [["module"]]),
    ],
)
def test_a_doubtful_value_is_refused_by_name(config, key, value):
    assert f"cluster.{key}" in refusal("submit", config, "--dry-run", *sets({f"cluster.{key}": value}))


def test_values_are_read_as_people_write_them():
    cluster = Cluster(memory="1.5 gb", account=1234, setup="module purge\nmodule load cuda\n")
    assert (cluster.megabytes, cluster.account) == (1536, "1234")
    assert cluster.setup == ["module purge", "module load cuda"]


def test_a_dry_run_leaves_nothing_and_every_job_takes_the_gpu(config):
    jobs = planned(config, *sets({"cluster.gpus": 1, "cluster.array_width": 3}))
    assert ["--gres=gpu:1" in job["sbatch"] for job in jobs.values()] == [True, True, True]
    assert (jobs["runs"]["units"], jobs["runs"]["tasks"]) == (4, 3)
    assert "Nothing was submitted" in scat("submit", config, "--dry-run").stdout
    assert not Path(os.environ["SCAT_RESULTS"]).exists() and not cached("features-*")


def test_without_slurm_nothing_runs_unless_asked(config, monkeypatch, tmp_path):
    pytest.importorskip("submitit")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "--local" in refusal("submit", config)
    assert not cached("*")


def test_the_missing_extra_is_named(config, monkeypatch):
    monkeypatch.setitem(sys.modules, "submitit", None)
    assert "'slurm' extra" in refusal("submit", config)


def test_absent_data_stops_the_submission():
    assert "scat fetch mnist" in scat("submit", "table1", "--dry-run", status=1).stderr


def test_too_little_memory_is_refused_before_queueing(tmp_path):
    settings = sets({"cluster.memory": "1M", "split.train_size": 900, "transform.oversampling": 2})
    message = scat("submit", write_sweep(tmp_path, 1000), "--dry-run", *settings, status=1).stderr
    assert "there is 1.0 MB" in message and "cluster.memory" in message


def test_local_matches_evaluate_and_does_only_what_is_missing(config):
    assert scat_json("status", config)["state"] == "missing"
    scat("evaluate", config, "--shard", "1/4")
    finished = identities(cached("runs-*/*.h5"))
    runs = scat_json("status", config)["stages"]["runs"]
    assert (runs["done"], runs["missing"], planned(config)["runs"]["units"]) == (1, 3, 3)

    assert scat_json("submit", config, "--local", "--set", "cluster.shards=7")["rows"] == plain_rows(config)
    assert identities(finished) == finished
    scat("cache", "clear")
    assert scat_json("status", config)["state"] == "done" and not planned(config)


def test_a_table_has_no_feature_job(tmp_path):
    table = write_table(tmp_path / "cohort.csv", cohort())
    settings = sets({"dataset.target": "age", "split.repeats": 2, "search": {}})
    assert list(planned(table, *settings)) == ["runs", "gather"]
    assert scat_json("submit", table, "--local", *settings)["rows"] == plain_rows(table, *settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"split.repeats": 1, "search": {"transform.J": [1, 2, 3]}},
        {"split.test_size": 20},
        {"split.test_size": 20, "search": {}, "augment.copies": 2},
    ],
    ids=["the winner is unknown", "most images are unused", "copies"],
)
def test_feature_jobs_compute_what_the_runs_need(tmp_path, settings):
    config, options = write_sweep(tmp_path, count=600), sets({"split.train_size": 15} | settings)
    with elsewhere(tmp_path / "plain"):
        scat("evaluate", config, *options)
        needed = cached_rows()
    scat("submit", config, "--local", *options)
    assert needed <= cached_rows() <= 1.1 * needed


def test_hand_made_shards_gather_to_the_same_results(config):
    for command in ("features", "evaluate"):
        for shard in range(3):
            scat(command, config, "--shard", f"{shard}/3")
    files = identities(cached("*/*.h5"))
    assert scat_json("evaluate", config)["rows"] == plain_rows(config)
    assert identities(cached("*/*.h5")) == files


def test_a_frozen_experiment_keeps_its_config_and_refuses_another_version(config, tmp_path, monkeypatch):
    config.write_text(config.read_text() + "published: [{label: '007', values: {15: 1e-3, 100: 2}}]")
    experiment = open_experiment(str(config), ("title=12:00:00",))
    folder = experiment.folder
    frozen.freeze(experiment, tmp_path / "job")
    config.unlink()
    monkeypatch.setenv("SCAT_RESULTS", "moved")
    assert frozen.thaw(tmp_path / "job", "cpu").folder == folder
    monkeypatch.setattr(frozen, "_VERSION", "99")
    with pytest.raises(ScatError, match="is now 99"):
        frozen.thaw(tmp_path / "job", "cpu")


def test_tasks_that_slurm_has_forgotten_are_judged_by_their_files(config, monkeypatch):
    monkeypatch.setattr(slurm, "queue", lambda names: {})
    folder = new_folder(Path(scat_json("status", config)["folder"]))
    save_tasks(folder, [Task(f"7_{run}", "runs", [run], 1, f"{run}.log") for run in range(4)])
    scat("evaluate", config, "--shard", "0/4")
    outcome_path(folder, "runs", [1]).write_text("out of disk")
    outcome_path(folder, "runs", [2]).write_text("")  # it succeeded, but its run has left the cache
    report = scat_json("status", config)
    assert [failure["reason"] for failure in report["failures"]] == ["out of disk", "cancelled or killed"]
    assert [report["stages"]["runs"][state] for state in ("done", "missing", "failed")] == [1, 1, 2]
    shutil.rmtree(folder)
    assert scat_json("status", config)["state"] == "missing"


def test_gpu_jobs_use_cuda_and_a_refusal_withdraws_the_whole_chain(config, monkeypatch):
    devices, cancelled = [], []

    def queue_array(folder, name, options, setup, after, function, packs):
        devices.append(function.args[-1])
        if name.endswith("gather"):
            raise ScatError("SLURM refused the job")
        return [(f"{len(devices)}_{task}", "log") for task in range(len(packs))]

    monkeypatch.setattr(submit, "import_extra", lambda *names: None)
    monkeypatch.setattr(slurm, "require_slurm", lambda folder: None)
    monkeypatch.setattr(slurm, "queue_array", queue_array)
    monkeypatch.setattr(slurm, "cancel", cancelled.extend)
    assert "refused" in scat("submit", config, "--set", "cluster.gpus=1", status=1).stderr
    assert (devices, cancelled) == (["cuda", "cuda", "cpu"], ["1", "2"])


def status_when_pending(config, monkeypatch, reason):
    monkeypatch.setattr(slurm, "queue", lambda names: {"7_0": slurm.Queued("PENDING", reason)})
    scat("features", config)
    folder = new_folder(Path(scat_json("status", config)["folder"]))
    save_tasks(folder, [Task("7_0", "runs", [0, 1, 2, 3], 1, "log")])
    return scat_json("status", config)


@pytest.mark.parametrize(("reason", "mend"), [("QOSMinGRES", "more"), ("QOSMaxCpuPerNode", "less")])
def test_a_task_that_will_never_start_has_failed_and_is_planned_again(config, monkeypatch, reason, mend):
    (failure,) = status_when_pending(config, monkeypatch, reason)["failures"]
    assert reason in failure["reason"] and f"ask for {mend}" in failure["reason"]
    assert planned(config)["runs"]["units"] == 4


def test_a_task_that_waits_its_turn_is_left_alone(config, monkeypatch):
    assert status_when_pending(config, monkeypatch, "Priority")["state"] == "pending"
    assert "runs" not in planned(config)


def test_only_reasons_that_never_clear_count_as_stuck():
    lasting = """QOSMinCpuNotSatisfied QOSMinMemory QOSMaxMemoryPerNode AssocMaxGRESPerNode
        QOSMaxWallDurationPerJobLimit MaxMemPerLimit BadConstraints QOSNotAllowed AccountNotAllowed InvalidQOS
        AssocMaxCpuPerJobLimit JobHoldMaxRequeue DependencyNeverSatisfied"""
    passing = """None Resources Dependency BeginTime QOSMaxJobsPerUserLimit QOSMaxCpuPerUserLimit
        AssocMaxJobsLimit JobArrayTaskLimit JobHeldUser PartitionDown PartitionNodeLimit InvalidAccount
        QOSGrpCpuLimit"""
    for reason in [*lasting.split(), "launch failed requeued held"]:
        assert slurm.Queued("PENDING", reason).is_stuck and slurm.Queued("RUNNING", reason).is_live
    assert [reason for reason in passing.split() if not slurm.Queued("PENDING", reason).is_live] == []


def test_sbatch_sees_only_harmless_variables_for_keys_that_the_block_leaves_open(tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    for name in ("sbatch", "srun", "squeue", "scancel"):
        (tmp_path / name).write_text(f"#!/bin/sh\nenv > {tmp_path}/seen\necho Submitted batch job 7\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    names = "PARTITION TIMELIMIT MEM_PER_CPU GRES JOB_NAME ARRAY_INX OUTPUT WAIT EXPORT NO_REQUEUE ACCOUNT"
    for name in [*(f"SBATCH_{name}" for name in names.split()), "SLURM_ARRAY_JOB_ID"]:
        monkeypatch.setenv(name, "the user's")
    options = slurm.resources(Cluster(partition="short"))
    slurm.queue_array(tmp_path / "jobs", "name", options, [], [], print, [[0], [1]])
    seen = [line for line in (tmp_path / "seen").read_text().splitlines() if line.endswith("the user's")]
    assert seen == ["SBATCH_ACCOUNT=the user's"]
    assert os.environ["SBATCH_PARTITION"] == "the user's"


def test_a_task_stops_before_working_into_a_cache_that_only_its_node_has(config, monkeypatch):
    monkeypatch.setattr(slurm, "require_slurm", lambda folder: None)
    monkeypatch.setattr(slurm, "queue_array", lambda *arguments: [("7", "log")] * len(arguments[-1]))
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    (folder,) = Path(scat_json("submit", config)["folder"]).glob("jobs/*")
    scat("cache", "clear")
    run_task(str(folder), "runs", 1, "cpu", [0])
    assert cached("runs-*/run-*.h5")

    shutil.rmtree(os.environ["SCAT_CACHE"])
    with pytest.raises(ScatError, match="SCAT_CACHE to a folder that all nodes share"):
        run_task(str(folder), "runs", 1, "cpu", [1])
    assert not cached("runs-*/run-*.h5")
