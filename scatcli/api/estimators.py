"""The search that `scat fit` runs with no config, as scikit-learn estimators."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from scatcli.api import files
from scatcli.api.model import Model, probabilities
from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.run.saved import fit_for_saving
from scatcli.parameters import parameter, with_descriptions
from scatcli.sources.dataset import Task
from scatcli.store.folders import cache_in


@dataclass(eq=False, repr=False)
class _Search(BaseEstimator):
    kind: str | None = parameter(
        None, '"images", "signals", "volumes" or "tables". If None, the shape decides, and 2-D is a table.'
    )
    settings: dict[str, Any] | None = parameter(
        None, 'Config keys, as `--set` takes them, such as {"dataset.axes": "NCHW"}.'
    )
    device: str = parameter("cpu", '"cpu", or a torch device such as "cuda".')

    def _fit(self, X: Any, targets: Array, groups: Any, task: Task) -> None:
        check_consistent_length(X, targets, groups)
        known, keys = {files.TARGET: targets}, {"dataset.task": task, "dataset.target": files.TARGET}
        if groups is not None:
            # Numbered, so that no two names are read as one subject's visits.
            numbers, _ = pd.factorize(column_or_1d(groups), use_na_sentinel=False)
            known[files.SUBJECT] = np.char.add("subject", numbers.astype(str))
            keys["dataset.subject"] = files.SUBJECT
        with TemporaryDirectory() as scratch, cache_in(Path(scratch) / "cache"):
            path, layout = self._written(X, Path(scratch), known)
            settings = {**keys, **layout, **(self.settings or {})}
            options = tuple(f"{key}={json.dumps(value)}" for key, value in settings.items())
            predictor = fit_for_saving(Experiment.open(str(path), options, self.device), use_all=True)
        self.model_ = Model(predictor, self.device)
        self.members_ = [(member.weight, member.settings) for member in predictor.members]

    def _written(self, X: Any, folder: Path, known: dict[str, Array]) -> tuple[Path, dict[str, Any]]:
        """The file, and the keys that say how to read it."""
        if files.differ_in_shape(X):
            X = files.write_each(X, self.kind, folder)
        if files.are_paths(X):
            return files.write_list(X, folder, **known), {"dataset.kind": self.kind}
        is_frame = isinstance(X, pd.DataFrame)
        if self.kind not in (None, "tables") or not (is_frame or files.as_array(X).ndim == 2):
            return files.write_arrays(X, folder, **known), {"dataset.kind": self.kind}
        frame = files.as_frame(X)
        # A frame's identifiers and counters are passed over, as in a file. An array holds only features.
        columns = {} if is_frame else {"dataset.columns": list(frame.columns)}
        return files.write_table(frame, folder, **known), {"dataset.kind": "tables"} | columns

    def _table(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        table = self.model_.predict_table(np.asarray(X) if self._frame_holds_samples(X) else X)
        if len(table) != len(X):
            raise InputError(f"{len(X):,} samples gave {len(table):,} predictions: use model_.predict_table")
        return table

    def _frame_holds_samples(self, X: Any) -> bool:
        return isinstance(X, pd.DataFrame) and self.kind not in (None, "tables")


class ScatteringClassifier(ClassifierMixin, _Search):
    """Search the default candidates, stack them and calibrate the result, as `scat fit --all` does.

    `X` is an array of images (n, H, W[, channels]), signals (n, time[, channels]) or volumes (n, D, H, W);
    a data frame or a 2-D array with a row for each sample; a list of paths to files; or, with `kind`, a list
    of arrays that differ in size.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    members_ : list of (float, dict)
        The weight and the settings of each model in the stack, the heaviest first.
    model_ : Model
        The model, as `load_model` returns it. Its classes are those of `classes_`, as text.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from scatcli import ScatteringClassifier
    >>> digits = load_digits()
    >>> classifier = ScatteringClassifier().fit(digits.images[:300], digits.target[:300])
    >>> classifier.score(digits.images[300:600], digits.target[300:600]) > 0.85
    True
    """

    __doc__ = with_descriptions(__doc__ or "", _Search)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn (n,) classes. Samples that share a value of the (n,) `groups` stay in one fold."""
        check_classification_targets(y := column_or_1d(y, warn=True))
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self._fit(X, np.array(self._class_names())[numbers], groups, "classification")
        if lost := set(self._class_names()) - set(self.model_.classes_):
            raise InputError(f"the class {min(lost)!r} is read as a missing label, or as another: rename it")
        return self

    def predict_proba(self, X: Any) -> Array:
        """(n, classes) calibrated probabilities, in the order of `classes_`."""
        return probabilities(self._table(X), self._class_names())

    def predict(self, X: Any) -> Array:
        """The (n,) classes."""
        names = self._table(X)["prediction"]
        return np.asarray(self.classes_[pd.Index(self._class_names()).get_indexer(pd.Index(names))])

    def _class_names(self) -> list[str]:
        """As the readers spell them: 1.0 is "1"."""
        return [str(int(label) if isinstance(label, float) else label) for label in self.classes_.tolist()]


class ScatteringRegressor(RegressorMixin, _Search):
    """Search the default candidates for a target that is a number, and stack them, as `scat fit --all` does.

    `X` is as for `ScatteringClassifier`: (n, features) rows, an array of n images, signals or volumes, or a
    list of n paths.

    Attributes
    ----------
    members_ : list of (float, dict)
        The weight and the settings of each model in the stack, the heaviest first.
    model_ : Model
        The model, as `load_model` returns it. Its `predict_table` adds a 90% interval.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from scatcli import ScatteringRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ScatteringRegressor().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.4
    True
    """

    __doc__ = with_descriptions(__doc__ or "", _Search)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn (n,) numbers. Samples that share a value of the (n,) `groups` stay in one fold."""
        self._fit(X, column_or_1d(y, dtype=np.float64, warn=True), groups, "regression")
        return self

    def predict(self, X: Any) -> Array:
        """The (n,) predicted numbers."""
        return self._table(X)["prediction"].to_numpy()
