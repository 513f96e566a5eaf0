"""The way of a run, in order: split, search, train, answer. `evaluate` does every run, and gathers them."""

import logging

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.experiment.features.store import FeatureStore
from scatcli.experiment.plan.experiment import Experiment, Run
from scatcli.experiment.plan.splits import Parts
from scatcli.experiment.results.folder import finished_results
from scatcli.experiment.results.gather import contrast_design, gather
from scatcli.experiment.results.outcome import Outcome, Tested
from scatcli.experiment.results.schema import EvaluationResults
from scatcli.experiment.run.learner import Learner
from scatcli.experiment.run.search import search
from scatcli.experiment.run.selection import Selection
from scatcli.modalities.encoder import training_encoders
from scatcli.pipeline.predictor import Answers, Member, Predictor
from scatcli.pipeline.seen import Seen
from scatcli.pipeline.step import Context
from scatcli.progress import progress
from scatcli.store.atomic import remove_abandoned

log = logging.getLogger(__name__)


def evaluate(experiment: Experiment, permutations: int = 0) -> EvaluationResults:
    """Do the runs that are missing, and write the results folder."""
    runs = experiment.runs
    contrast_design(experiment)  # a mistake in it should not wait for the runs
    results = finished_results(experiment.folder)
    if results and not permutations and all(is_done(experiment, run) for run in runs):
        for note in results.data.notes[len(experiment.dataset.notes) :]:
            log.info("%s", note)
        remove_abandoned(experiment.folder)  # a run may have been killed while it wrote these results again
        return results
    finished = []
    with progress(len(runs), experiment.name, "run") as bar:
        for run in runs:
            finished.append((run, evaluate_run(experiment, run)))
            bar.update()
    return gather(experiment, finished, experiment.folder, permutations)


def is_done(experiment: Experiment, run: Run) -> bool:
    return experiment.records.find("run", run.identity) is not None


def evaluate_run(experiment: Experiment, run: Run) -> Outcome:
    def compute() -> dict[str, object]:
        parts = run.parts(needs_test=True)
        # Folds are for a study of gaps, whose correction and intervals need held-out scores.
        needs_scores = experiment.task == "regression" and run.splitter.split.by == "folds"
        selection = select(experiment, run, parts, always=needs_scores)
        predictor = train(experiment, run, parts, selection)
        outcome = score(predictor, experiment.store, Context.of(experiment.dataset), run, parts)
        tested = outcome.answers.scores[: len(parts.test)]
        outcome.importance = experiment.modality.importance(
            predictor, experiment.dataset, parts.test, tested, len(parts.train)
        )
        outcome.figures["validation"] = selection.validation(run.row, run.metric)
        _log_run(run, outcome, experiment.dataset.targets)
        return outcome.as_record()

    return Outcome.from_record(experiment.records.find_or_compute("run", run.identity, compute))


def select(experiment: Experiment, run: Run, parts: Parts, always: bool = False) -> Selection:
    """The search's findings. With `always`, it has held-out scores even if it had nothing to choose."""
    if len(np.unique(experiment.dataset.targets[parts.train])) < 2:
        raise InputError(
            f"the {len(parts.train)} training samples do not have two different targets: raise "
            "split.train_size, or check that the samples are distinct and come from several subjects"
        )

    def searched(kind: str) -> Selection:
        learner, identity = Learner(experiment.store, experiment.dataset), [run.identity, len(parts.test)]
        record = experiment.records.find_or_compute(
            kind, identity, lambda: search(learner, run, parts, always).as_record()
        )
        return Selection.from_record(record)

    selection = searched("search")
    return searched("search-scored") if always and selection.score is None else selection


def train(experiment: Experiment, run: Run, parts: Parts, selection: Selection) -> Predictor:
    """Fit what the search picked on the whole training part."""
    learner, members = Learner(experiment.store, experiment.dataset), []
    trials = [selection.trials[pick.trial] for pick in selection.picks]
    recipes = [run.row.candidates[trial.candidate].recipe for trial in trials]
    encodings = [experiment.store.encoding(recipe) for recipe in recipes]
    experiment.store.compute(training_encoders(encodings, len(parts.train)), parts.train)
    for pick, trial, recipe, encoding in zip(selection.picks, trials, recipes, encodings, strict=True):
        pipeline, copies = learner.fit(recipe, trial.point, parts)
        scored_copies = copies if encoding.scores_copies else 0
        members.append(Member(pipeline, trial.settings(run.row), pick.weight, scored_copies, pick.rescaling))
    # Unlabelled rows count as seen only where a step learned from them.
    uses_unlabelled = any(member.pipeline.steps for member in members)
    rows = np.concatenate([parts.train, parts.unlabelled]) if uses_unlabelled else parts.train
    return Predictor(
        experiment.modality.name,
        experiment.task,
        experiment.input_spec(parts.train),
        members,
        Seen.of(experiment.dataset, experiment.data.survey.keys, rows),
        selection.gap_bias,
        selection.calibration,
        selection.margins,
    )


def score(predictor: Predictor, store: FeatureStore, context: Context, run: Run, parts: Parts) -> Outcome:
    rows, figures = np.concatenate([parts.test, parts.predicted]), dict[str, object]()
    for member in reversed(predictor.members):  # the heaviest has the last word
        for step in member.pipeline.steps.values():
            figures |= step.figure_data()
    return Outcome(
        seed=run.seed,
        repeat=run.repeat,
        group=run.group,
        members=[{"settings": member.settings, "weight": member.weight} for member in predictor.members],
        train_count=len(parts.train),
        test_count=len(parts.test),
        rows=rows,
        classes=predictor.classes,
        answers=answer(predictor, store, context, rows),
        gap_bias=predictor.gap_bias,
        figures=figures,
        margins=predictor.margins,
        fold=run.turn if run.splitter.split.by == "folds" else None,
    )


def answer(predictor: Predictor, store: FeatureStore, context: Context, rows: Array) -> Answers:
    """The predictor's answers for any rows, a block at a time."""
    wanted = [(store.encoding(member.pipeline.recipe), member.copies) for member in predictor.members]
    width = max(
        member.pipeline.width(store.width(encoding.encoders(copies)))
        for member, (encoding, copies) in zip(predictor.members, wanted, strict=True)
    )
    blocks = store.blocks(wanted, rows, width)
    return Answers.joined([predictor.answer(encoded, context.take(block)) for block, encoded in blocks])


def _log_run(run: Run, outcome: Outcome, targets: Array) -> None:
    tested = Tested([outcome], targets)
    if tested.has_classes and len(absent := np.setdiff1d(tested.classes, outcome.classes)):
        log.warning("No training sample is of class %s: its test samples count as errors.", ", ".join(absent))
    settings = run.row.settings | {"seed": run.seed} | ({"held out": run.group} if run.group else {})
    if run.splitter.split.by == "folds":
        settings["fold"] = run.turn
    label, value = (
        ", ".join(f"{name}={value}" for name, value in settings.items()),
        tested.metrics()[run.metric],
    )
    log.info("%s: %s %s", label, run.metric, "undefined" if value is None else f"{value:.3g}")
