"""Scores every candidate on one set of folds inside the training part, and picks or stacks them."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.plan.experiment import Run
from scatcli.experiment.plan.rows import Row
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.results.metrics import chance, class_weights, measure, shortfall
from scatcli.experiment.results.statistics import beats_chance
from scatcli.experiment.run.learner import Learner
from scatcli.experiment.run.selection import Pick, Selection, Trial
from scatcli.modalities.encoder import training_encoders
from scatcli.pipeline.calibration import Calibration
from scatcli.pipeline.interval import fit_gap_bias, fit_margins
from scatcli.pipeline.stack import Rescaling, StackTarget
from scatcli.progress import progress
from scatcli.threads import parallel_algebra

if TYPE_CHECKING:
    from scatcli.models.base import TunedModel

log = logging.getLogger(__name__)

_STACK_ROWS = 3000  # the weights of a few members are settled long before this many samples
_SCREENING_ROWS = 750  # with over twice as many, the candidates are first tried on so many
_LEAST_PER_CLASS = 3  # that thinning for a stack leaves, on average
_SCREENED_PER_CLASS = 5
# Each member is trained on the whole training part, so a larger one affords fewer: (samples, members).
_MOST_MEMBERS = ((3000, 6), (10_000, 3), (np.inf, 2))
_ALWAYS_KEPT = 2  # candidates that pass the screening whatever their weight


def search(learner: Learner, run: Run, parts: Parts, always: bool = False) -> Selection:
    """Where there is nothing to choose, folds are run only if `always`, for their scores' own sake."""
    row, numbers = run.row, list(range(len(run.row.candidates)))
    grid = learner.pipeline(row.candidates[0].recipe).model.grid()
    has_choice = len(numbers) > 1 or len(grid) > 1
    folds = _Folds(learner, run, parts, search_limit(row, learner.targets[parts.train]))
    if len(numbers) > 1 and not folds.folds and folds.stacks and len(parts.train) <= _STACK_ROWS:
        log.warning("Too few training samples to hold any out: all candidates are averaged, untested.")
        return folds.plain_average()
    if has_choice and not folds.folds:
        log.warning("Too few training samples to hold any out: the first candidate is used, untested.")
    if not folds.folds or not (has_choice or always):
        return Selection([Trial(0, grid[0])])
    if not folds.stacks:
        return folds.selection(numbers)
    if len(numbers) > _ALWAYS_KEPT and len(folds.parts.train) > 2 * _SCREENING_ROWS:
        screening = _Folds(learner, run, _few_classes(parts, learner.targets, run.seed), _SCREENING_ROWS)
        numbers = screening.promising(numbers) if screening.folds else numbers
    return folds.selection(numbers)


def search_limit(row: Row, targets: Array) -> int | None:
    """The most rows that the search learns from."""
    if row.config.split.search_rows:
        return row.config.split.search_rows
    if row.config.average == "auto":
        classes = 0 if targets.dtype.kind == "f" else len(np.unique(targets))
        return max(_STACK_ROWS, _LEAST_PER_CLASS * classes)
    return min(filter(None, (c.recipe.model_type.SEARCH_ROWS for c in row.candidates)), default=None)


def searched_parts(run: Run, parts: Parts, limit: int | None) -> Parts:
    """Where rare classes count in full, thinning the training part must not lose them."""
    return run.splitter.thinned(parts, limit, run.seed, keep_rare=run.row.is_balanced)


def _few_classes(parts: Parts, targets: Array, seed: int) -> Parts:
    """The rows of as many classes as a screening can hold. Fewer rows of each would teach it nothing."""
    if targets.dtype.kind == "f":
        return parts
    classes = np.random.default_rng(seed).permutation(np.unique(targets[parts.train]))
    kept = classes[: _SCREENING_ROWS // _SCREENED_PER_CLASS]
    return replace(parts, train=parts.train[np.isin(targets[parts.train], kept)])


@dataclass
class _Leader:
    """A candidate's best trial, and its held-out scores."""

    trial: int
    loss: float
    scores: Array
    rescaling: Rescaling | None = None


class _Folds:
    """The folds of a training part, thinned to `limit` rows, and the targets of the rows they hold out."""

    def __init__(self, learner: Learner, run: Run, parts: Parts, limit: int | None) -> None:
        self.learner, self.row, self.limit = learner, run.row, limit
        self.stacks, self.metric = run.row.config.average == "auto", run.metric
        self.parts = searched_parts(run, parts, limit)
        self.most_members = next(most for samples, most in _MOST_MEMBERS if len(parts.train) <= samples)
        self.folds = run.splitter.folds(self.parts, run.seed)
        self.ends = np.cumsum([len(fold.test) for fold in self.folds], dtype=int)[:-1]
        held_out = np.concatenate([np.arange(0), *(fold.test for fold in self.folds)])
        self.truth, self.units = learner.targets[held_out], run.splitter.units[held_out]
        self.classes = (
            np.unique(learner.targets[self.parts.train]) if learner.task == "classification" else ()
        )
        if len(self.classes):
            self.truth = np.searchsorted(self.classes, self.truth)
        self.weights = class_weights(self.truth) if run.row.is_balanced else np.ones(len(self.truth))

    def selection(self, numbers: list[int]) -> Selection:
        trials, leaders = self._scored(numbers)
        if self.stacks:
            weights = self._target().weights([leader.scores for leader in leaders], self.most_members)
        else:  # ties go to the earlier candidate
            count = min(int(self.row.config.average), len(leaders))
            weights = np.zeros(len(leaders))
            weights[np.argsort([leader.loss for leader in leaders], kind="stable")[:count]] = 1 / count
        order = sorted(np.flatnonzero(weights), key=lambda place: (-weights[place], leaders[place].loss))
        picks = [Pick(leaders[p].trial, float(weights[p]), leaders[p].rescaling) for p in order]
        scores = np.sum([weights[place] * leaders[place].scores for place in order], axis=0)
        selection = Selection(trials, picks, measure(self.metric, self.truth, scores))
        selection.chance = chance(self.metric, self.truth)
        verdicts = beats_chance(
            self.truth, scores.argmax(axis=1) if len(self.classes) else scores[:, 0], self.units
        )
        selection.beats_chance = any(verdicts.values())
        if len(self.classes):
            selection.calibration = Calibration.fit(scores, self.truth, self.weights)
        elif np.ptp(self.truth) > 0:
            selection.gap_bias = fit_gap_bias(self.truth, scores[:, 0])
            selection.margins = fit_margins(self.truth, scores[:, 0])
        return selection

    def plain_average(self) -> Selection:
        """Where nothing can judge the candidates, their mean is safer than any one of them."""
        grids = [self.learner.pipeline(candidate.recipe).model.grid() for candidate in self.row.candidates]
        trials = [Trial(number, grid[0]) for number, grid in enumerate(grids)]
        rescaling = Rescaling(1.0, np.zeros(len(self.classes))) if len(self.classes) else None
        return Selection(trials, [Pick(number, 1 / len(trials), rescaling) for number in range(len(trials))])

    def promising(self, numbers: list[int]) -> list[int]:
        """The candidates that earn a weight here, and the best few alone."""
        _, leaders = self._scored(numbers)
        kept = self._target().weights([leader.scores for leader in leaders], len(leaders)) > 0
        kept[np.argsort([leader.loss for leader in leaders], kind="stable")[:_ALWAYS_KEPT]] = True
        return [number for number, is_kept in zip(numbers, kept, strict=True) if is_kept]

    def _target(self) -> StackTarget:
        return StackTarget(self.truth, self.weights, len(self.classes))

    def _scored(self, numbers: list[int]) -> tuple[list[Trial], list[_Leader]]:
        learner, recipes = self.learner, [self.row.candidates[number].recipe for number in numbers]
        samples, encodings = len(self.parts.train), [learner.store.encoding(recipe) for recipe in recipes]
        if len(self.folds) == 1 and not self.stacks:  # each candidate is then read only once
            encodings = [encoding for encoding in encodings if not learner.store.is_bulky(encoding)]
        # Together, so that each sample is decoded once.
        learner.store.compute(training_encoders(encodings, samples, self.limit), self.parts.train)
        held_out_scores = learner.shared_scores if self.stacks else learner.refitted_scores
        with progress(len(numbers), "searching", "candidate") as bar:

            def judge(number: int) -> tuple[list[Trial], _Leader]:
                recipe = self.row.candidates[number].recipe
                judged = self._judged(number, held_out_scores(recipe, self.parts, self.folds, self.limit))
                bar.update()
                return judged

            # A stack's candidates run side by side. Otherwise each one's folds do.
            is_light = self.stacks and learner.fit_side_by_side(recipes, self.parts, self.limit)
            results = parallel_algebra(judge, numbers) if is_light else list(map(judge, numbers))
        trials: list[Trial] = []
        for own, leader in results:
            leader.trial += len(trials)
            trials += own
        return trials, [leader for _, leader in results]

    def _judged(self, number: int, grid_scores: Array) -> tuple[list[Trial], _Leader]:
        """A trial for each point of one candidate's grid, and the best of them."""
        model = self.learner.pipeline(self.row.candidates[number].recipe).model
        values = np.array([measure(self.metric, self.truth, scores) for scores in grid_scores])
        losses = model.smooth(shortfall(self.metric, values))
        best = int(losses.argmin())
        leader = _Leader(best, float(losses[best]), grid_scores[best].copy())
        if self.stacks:
            # On few samples, the squared error ranks far more steadily than a count of mistakes.
            errors = np.array(
                [self._for_stack(model, grid_scores, point).loss for point in range(len(values))]
            )
            best = int(np.lexsort((errors, losses))[0] if self.row.config.metric else errors.argmin())
            leader, losses = self._for_stack(model, grid_scores, best), errors
        columns = model.grid(), values.tolist(), map(self._spread, grid_scores), losses.tolist()
        return [Trial(number, *cells) for cells in zip(*columns, strict=True)], leader

    def _for_stack(self, model: "TunedModel", grid_scores: Array, point: int) -> _Leader:
        target, scores, rescaling = self._target(), grid_scores[point].copy(), None
        if len(self.classes):
            scores = model.as_indicators(scores)
            rescaling = target.rescaling(scores, equal_classes=self.row.is_balanced)
            scores = rescaling(scores)
        return _Leader(point, target.squared_error(scores), scores, rescaling)

    def _spread(self, scores: Array) -> float:
        by_fold = zip(np.split(self.truth, self.ends), np.split(scores, self.ends), strict=True)
        values = [measure(self.metric, truth, own) for truth, own in by_fold]
        return float(np.std(values, ddof=min(len(values) - 1, 1)))
