"""An experiment as three stages of numbered units: feature shards, runs, and one gathering."""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.cluster.needs import lacking_features, needed_features
from scatcli.config.cluster import Cluster
from scatcli.errors import ScatError
from scatcli.experiment import results
from scatcli.experiment.evaluation import evaluate_run
from scatcli.experiment.export import shard_rows
from scatcli.experiment.image_step import ImageStep
from scatcli.experiment.inputs import ImageInputs
from scatcli.experiment.pieces import piece_path, read_piece
from scatcli.experiment.plan import Experiment, Run
from scatcli.experiment.resources import check_disk, check_memory
from scatcli.experiment.search import learning_size
from scatcli.experiment.training import training_parts
from scatcli.store.folders import cache_dir

STAGES = FEATURES, RUNS, GATHER = "features", "runs", "gather"
_PIXELS_PER_SHARD = 2**27  # enough work to outweigh starting a task


def cluster_of(experiment: Experiment) -> Cluster:
    return experiment.rows[0].config.cluster


class Work:
    """What is left to do, judged by the files that exist when it is first asked."""

    def __init__(self, experiment: Experiment, shards: int | None = None) -> None:
        self.experiment, self._shards = experiment, shards or cluster_of(experiment).shards

    @cached_property
    def summary(self) -> dict[str, Any] | None:
        """The gathered results. Once they exist nothing is left, whatever the cache still holds."""
        return results.saved_summary(self.experiment.folder)

    @cached_property
    def shards(self) -> int:
        inputs = self.experiment.inputs
        if not isinstance(inputs, ImageInputs):
            return 0
        if self._shards:
            return self._shards
        pixels = sum(int(inputs.shapes[mask].prod(axis=1).sum()) for mask in self._lacking.values())
        return min(max(math.ceil(pixels / _PIXELS_PER_SHARD), 1), cluster_of(self.experiment).array_width)

    def total(self, stage: str) -> int:
        return {FEATURES: self.shards, RUNS: len(self.experiment.runs), GATHER: 1}[stage]

    def unfinished(self, stage: str) -> list[int]:
        if self.summary:
            return []
        if stage != FEATURES:
            return list(self._unfinished_runs) if stage == RUNS else [0]
        lacks = np.zeros(len(self.experiment.dataset), bool)
        for mask in self._lacking.values():
            lacks |= mask
        return [shard for shard in range(self.shards) if lacks[self._rows(shard)].any()]

    def check_resources(self, memory: int | None) -> None:
        """Refuse what is sure not to fit the cache's disk, or `memory` bytes."""
        experiment, inputs = self.experiment, self.experiment.inputs
        if isinstance(inputs, ImageInputs):
            shape = inputs.distinct_shapes[0][0]
            values = sum(step.feature_count(shape) * int(mask.sum()) for step, mask in self._lacking.items())
            check_disk(cache_dir(), 4 * values)
        for run in {id(run.row): run for run in self._unfinished_runs.values()}.values():
            rows = len(training_parts(experiment, run).train)
            least = min(learning_size(experiment, candidate.config, rows) for candidate in run.row.candidates)
            if memory:
                check_memory(*least, limit=memory)

    def do(self, stage: str, units: list[int]) -> None:
        experiment = self.experiment
        if stage == FEATURES:
            self._compute_features(np.concatenate([self._rows(shard) for shard in units]))
        elif stage == RUNS:
            for number in units:
                evaluate_run(experiment, experiment.runs[number])
        elif left := self.unfinished(RUNS):  # this job has not the resources to do them itself
            raise ScatError(f"{len(left)} of the runs did not finish: submit again")
        else:
            results.evaluate(experiment)

    @cached_property
    def _unfinished_runs(self) -> dict[int, Run]:
        runs = [] if self.summary else self.experiment.runs
        return {n: run for n, run in enumerate(runs) if read_piece(piece_path(self.experiment, run)) is None}

    @cached_property
    def _lacking(self) -> dict[ImageStep, Array]:
        return lacking_features(self.experiment, list(self._unfinished_runs.values()))

    def _rows(self, shard: int) -> Array:
        return shard_rows(self.experiment, shard, self.shards)

    def _compute_features(self, rows: Array) -> None:
        # Steps that need the same images go together, so that each image is decoded once for them.
        groups: dict[bytes, list[ImageStep]] = defaultdict(list)
        needed = needed_features(self.experiment, list(self._unfinished_runs.values()))
        for step, mask in needed.items():
            groups[mask[rows].tobytes()].append(step)
        if isinstance(inputs := self.experiment.inputs, ImageInputs):
            for steps in groups.values():
                inputs.compute(steps, rows[needed[steps[0]][rows]])
