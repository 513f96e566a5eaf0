"""An experiment as three stages of numbered units: feature shards, runs, and one gathering."""

import math
from collections import defaultdict
from functools import cached_property

import numpy as np

from scatcli.arrays import Array
from scatcli.cluster.needs import lacking_features, needed_features
from scatcli.config.cluster import Cluster
from scatcli.errors import ScatError
from scatcli.experiment.features.commands import cached_encoders, shard_rows
from scatcli.experiment.plan.experiment import Experiment, Run
from scatcli.experiment.resources import check_memory
from scatcli.experiment.results.folder import finished_results
from scatcli.experiment.results.schema import EvaluationResults
from scatcli.experiment.run.evaluate import evaluate, evaluate_run, is_done
from scatcli.experiment.run.learner import Learner
from scatcli.modalities.encoder import Encoder

STAGES = FEATURES, RUNS, GATHER = "features", "runs", "gather"
_VALUES_PER_SHARD = 2**27  # enough work to outweigh starting a task


def cluster_of(experiment: Experiment) -> Cluster:
    return experiment.rows[0].config.cluster


class Work:
    """What is left to do, judged by the files that exist when it is first asked."""

    def __init__(self, experiment: Experiment, shards: int | None = None) -> None:
        self.experiment, self._shards = experiment, shards or cluster_of(experiment).shards

    @cached_property
    def results(self) -> EvaluationResults | None:
        """The gathered results. Once they exist nothing is left, whatever the cache still holds."""
        return finished_results(self.experiment.folder)

    @cached_property
    def shards(self) -> int:
        if not cached_encoders(self.experiment):
            return 0
        if self._shards:
            return self._shards
        shapes = self.experiment.data.survey.shapes
        values = sum(int(shapes[mask].prod(axis=1).sum()) for mask in self._lacking.values())
        return min(max(math.ceil(values / _VALUES_PER_SHARD), 1), cluster_of(self.experiment).array_width)

    def total(self, stage: str) -> int:
        return {FEATURES: self.shards, RUNS: len(self.experiment.runs), GATHER: 1}[stage]

    def unfinished(self, stage: str) -> list[int]:
        if self.results:
            return []
        if stage != FEATURES:
            return list(self._unfinished_runs) if stage == RUNS else [0]
        lacks = np.zeros(len(self.experiment.dataset), bool)
        for mask in self._lacking.values():
            lacks |= mask
        return [shard for shard in range(self.shards) if lacks[self._rows(shard)].any()]

    def check_resources(self, memory: int | None) -> None:
        """Refuse what is sure not to fit the cache's disk, or `memory` bytes."""
        self.experiment.store.check_disk(self._lacking)
        learner = Learner(self.experiment.store, self.experiment.dataset)
        for run in {id(run.row): run for run in self._unfinished_runs.values()}.values():
            rows = len(run.parts().train)
            least = min(learner.learning_size(candidate.recipe, rows) for candidate in run.row.candidates)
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
            evaluate(experiment)

    @cached_property
    def _unfinished_runs(self) -> dict[int, Run]:
        runs = [] if self.results else self.experiment.runs
        return {n: run for n, run in enumerate(runs) if not is_done(self.experiment, run)}

    @cached_property
    def _lacking(self) -> dict[Encoder, Array]:
        return lacking_features(self.experiment.store, list(self._unfinished_runs.values()))

    def _rows(self, shard: int) -> Array:
        return shard_rows(len(self.experiment.dataset), shard, self.shards)

    def _compute_features(self, rows: Array) -> None:
        # Encoders that need the same samples go together, so that each sample is decoded once for them.
        groups: dict[bytes, list[Encoder]] = defaultdict(list)
        needed = needed_features(self.experiment.store, list(self._unfinished_runs.values()))
        for encoder, mask in needed.items():
            groups[mask[rows].tobytes()].append(encoder)
        for encoders in groups.values():
            self.experiment.store.compute(encoders, rows[needed[encoders[0]][rows]])
