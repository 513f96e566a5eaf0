"""A trained model. `scat evaluate` and `scat predict` both get their answers from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.pipeline.calibration import Calibration
from scatcli.pipeline.pipeline import Pipeline
from scatcli.pipeline.seen import Seen
from scatcli.pipeline.stack import Rescaling
from scatcli.pipeline.step import Context
from scatcli.sources.dataset import Task


@dataclass
class Member:
    """One fitted pipeline, and its part in the prediction."""

    pipeline: Pipeline
    settings: dict[str, Any]  # what the search chose for it
    weight: float = 1.0
    copies: int = 0  # a sample's scores are averaged with those of so many of its copies
    rescaling: Rescaling | None = None  # for classes in a stack

    def scores(self, X: Array, context: Context) -> tuple[Array, dict[str, Array]]:
        """The scores, and the model's own figures for each sample."""
        samples, variants = X.shape[:2]
        context = context.take(np.repeat(np.arange(samples), variants))
        features = self.pipeline.features(X.reshape(-1, *X.shape[2:]), context)
        scores, statistics = self.pipeline.model.scores_with_statistics(features)
        scores = scores.reshape(samples, variants, -1).mean(axis=1)
        if self.rescaling:
            scores = self.rescaling(self.pipeline.model.as_indicators(scores))
        return scores, {name: values[::variants] for name, values in statistics.items()}


@dataclass
class Answers:
    """Each array has one entry a sample."""

    predictions: Array
    scores: Array  # (n, classes), larger for likelier classes; or (n, 1) numbers
    probabilities: Array | None = None  # (n, classes)
    novelty: Array | None = None
    statistics: dict[str, Array] = field(default_factory=dict)  # a model's own, such as the dimension used

    @classmethod
    def joined(cls, parts: list["Answers"]) -> "Answers":
        fields: dict[str, Any] = {
            name: None if first is None else np.concatenate([getattr(part, name) for part in parts])
            for name, first in vars(parts[0]).items()
            if name != "statistics"
        }
        statistics = {
            name: np.concatenate([p.statistics[name] for p in parts]) for name in parts[0].statistics
        }
        return cls(**fields, statistics=statistics)

    def class_columns(self, classes: Array) -> dict[str, Array]:
        """The columns that a table of predictions has for classes."""
        columns = {f"score_{label}": self.scores[:, number] for number, label in enumerate(classes)}
        if self.probabilities is not None and self.novelty is not None:
            columns |= {f"probability_{label}": self.probabilities[:, n] for n, label in enumerate(classes)}
            columns["novelty"] = self.novelty
        return columns


@dataclass
class Predictor:
    kind: str  # of data
    task: Task
    input_spec: dict[str, Any]  # what the training samples were like; the modality checks new ones against it
    members: list[Member]  # the heaviest first
    seen: Seen
    gap_bias: list[float] | None = None  # slope and intercept of the held-out error against the target
    calibration: Calibration | None = None
    margins: list[list[float]] | None = None  # of the intervals around numbers

    @property
    def classes(self) -> Array:
        """Empty for numbers."""
        return self.members[0].pipeline.model.classes_ if self.task == "classification" else np.array([], str)

    @property
    def chosen(self) -> dict[str, Any]:
        return self.members[0].settings

    @property
    def recipes(self) -> list[Recipe]:
        return [member.pipeline.recipe for member in self.members]

    def answer(self, encoded: Iterable[Array], context: Context) -> Answers:
        """For a block of samples, from each member's (samples, 1 + copies, ...) encoded values."""
        scored = [member.scores(X, context) for member, X in zip(self.members, encoded, strict=True)]
        scores = np.sum([m.weight * own for m, (own, _) in zip(self.members, scored, strict=True)], axis=0)
        answers = Answers(self.members[0].pipeline.model.decide(scores), scores)
        if len(scored) == 1:
            answers.statistics = scored[0][1]
        if self.calibration:
            answers.probabilities = self.calibration.probabilities(answers.scores)
            answers.novelty = self.calibration.novelty(answers.scores)
        return answers
