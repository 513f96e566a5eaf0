"""What one run leaves: its answers for the held-out samples, and how it came by them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.results import metrics
from scatcli.pipeline.interval import gap_columns, interval_columns
from scatcli.pipeline.predictor import Answers


@dataclass
class Outcome:
    seed: int
    repeat: int
    group: str | None  # the one that was held out
    members: list[dict[str, Any]]  # each one's settings and weight, the heaviest first
    train_count: int
    test_count: int
    rows: Array  # the test rows, then those that are only predicted
    classes: Array  # that the model learned
    answers: Answers
    gap_bias: list[float] | None
    figures: dict[str, Any]  # by their keys in a row's details
    margins: list[list[float]] | None = None
    fold: int | None = None
    importance: dict[str, float] = field(default_factory=dict)

    def number_columns(self, targets: Array) -> dict[str, Array]:
        """The gaps and the intervals of all its rows. Classes have none."""
        if len(self.classes):
            return {}
        predictions = self.answers.predictions
        return gap_columns(targets[self.rows], predictions, self.gap_bias) | interval_columns(
            predictions, self.margins
        )

    def as_record(self) -> dict[str, Any]:
        return vars(self) | {"answers": vars(self.answers)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Outcome":
        nested: dict[str, Any] = {"answers": Answers(**record["answers"])}
        return cls(**record | nested)


class Tested:
    """The test samples of some runs, pooled. Classes are numbered in the order of `classes`."""

    def __init__(self, outcomes: list[Outcome], targets: Array) -> None:
        self._outcomes = outcomes
        self.rows = np.concatenate([outcome.rows[: outcome.test_count] for outcome in outcomes])
        self.truth = targets[self.rows]
        self.predictions = np.concatenate([o.answers.predictions[: o.test_count] for o in outcomes])
        self.has_classes = targets.dtype.kind != "f"
        if self.has_classes:
            self.classes = np.unique(np.concatenate([self.truth, *(outcome.classes for outcome in outcomes)]))
            self.truth, self.predictions = np.searchsorted(self.classes, [self.truth, self.predictions])
            self.evidence = np.concatenate([self._evidence(outcome) for outcome in outcomes])

    def metrics(self) -> metrics.Metrics:
        if self.has_classes:
            found = metrics.class_metrics(self.truth, self.predictions, self.evidence)
        else:
            found = metrics.number_metrics(self.truth, self.predictions)
        for name in set.intersection(*(set(outcome.answers.statistics) for outcome in self._outcomes)):
            found[name] = float(
                np.concatenate([o.answers.statistics[name][: o.test_count] for o in self._outcomes]).mean()
            )
        return found

    def _evidence(self, outcome: Outcome) -> Array:
        """For each class, what ranks the samples: its probability or, where there is none, its margin."""
        answers = outcome.answers
        own = metrics.margins(answers.scores) if answers.probabilities is None else answers.probabilities
        evidence = np.full((outcome.test_count, len(self.classes)), own.min())
        evidence[:, np.searchsorted(self.classes, outcome.classes)] = own[: outcome.test_count]
        return evidence
