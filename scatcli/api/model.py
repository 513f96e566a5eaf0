"""A saved model, for use from Python."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from scatcli.api import files
from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.experiment.run.saved import predict
from scatcli.modalities.base import PredictOptions
from scatcli.modalities.model_file import open_model, save_model
from scatcli.pipeline.predictor import Predictor


class Model:
    """What `load_model` returns.

    Each method takes what `scat predict` does, as a path or a list of paths. It also takes an array with
    one sample in each entry, or a data frame with the columns that the model was fitted on.
    """

    def __init__(
        self, predictor: Predictor, device: str = "cpu", options: PredictOptions | None = None
    ) -> None:
        self._predictor, self._device, self._options = predictor, device, options or PredictOptions()

    def __repr__(self) -> str:
        return f"<scat model of {', '.join(self.classes_) or 'numbers'}>"

    @property
    def classes_(self) -> Array:
        """The names of the classes, as text. Empty for a model of numbers."""
        return self._predictor.classes

    def predict(self, X: Any) -> Array:
        """The (n,) classes or numbers, one for each row of `predict_table`."""
        return self._columns(X)["prediction"]

    def predict_proba(self, X: Any) -> Array:
        """(n, classes) calibrated probabilities, in the order of `classes_`."""
        return probabilities(self.predict_table(X), self.classes_)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """An (n, columns) data frame with every column that `scat predict` writes."""
        return pd.DataFrame(self._columns(X))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file that `scat predict` and `load_model` open."""
        save_model(self._predictor, Path(path))

    def _columns(self, X: Any) -> dict[str, Array]:
        if files.is_path(X):
            X = [X]
        elif isinstance(X, Iterator):  # such as Path.glob gives
            X = list(X)
        if files.are_paths(X):
            return predict(self._predictor, [Path(path) for path in X], self._device, self._options)
        with TemporaryDirectory() as scratch:
            paths = self._written(X, Path(scratch))
            try:
                columns = predict(self._predictor, paths, self._device, self._options)
            except InputError as error:  # the caller knows nothing of the temporary files
                raise InputError(files.renamed(str(error), Path(scratch), "X")) from error
        ids = [files.renamed(name, Path(scratch), "") for name in columns["id"]]
        return columns | {"id": np.array(ids)}

    def _written(self, X: Any, folder: Path) -> list[Path]:
        if files.differ_in_shape(X):
            return files.write_each(X, self._predictor.kind, folder)
        names = self._predictor.input_spec.get("columns")
        if names is not None or isinstance(X, pd.DataFrame):
            return [files.write_table(files.as_frame(X, names), folder)]
        return [files.write_arrays(X, folder)]

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[bytes, str, bool, bool]]:
        # Pickled as its file and plain arguments of `load_model`, which later releases can still open.
        arguments = self._device, self._options.resize, self._options.extrapolate
        with TemporaryDirectory() as scratch:
            self.save(path := Path(scratch) / "model.h5")
            return _from_content, (path.read_bytes(), *arguments)


def probabilities(table: pd.DataFrame, classes: Iterable[str]) -> Array:
    """The columns of these classes, from a table of predictions."""
    if "novelty" not in table:
        raise InputError(
            "this model has no probabilities: it predicts numbers, had too few samples to hold any out, "
            "or is from release 0.1.0"
        )
    return table[[f"probability_{name}" for name in classes]].to_numpy()


def _from_content(content: bytes, *arguments: Any) -> Model:
    with TemporaryDirectory() as scratch:
        (path := Path(scratch) / "model.h5").write_bytes(content)
        return load_model(path, *arguments)


def load_model(
    path: str | PathLike[str], device: str = "cpu", resize: bool = False, extrapolate: bool = False
) -> Model:
    """Open a file from `scat fit`. Its predictions are those of `scat predict`.

    Parameters
    ----------
    path : str or path
        The model file.
    device : str, default 'cpu'
        "cpu", or a torch device such as "cuda".
    resize : bool, default False
        As `scat predict --resize`: new samples show what the training ones did, at another size.
    extrapolate : bool, default False
        As `scat predict --extrapolate`: accept a table's columns that lie far outside their training range.

    Returns
    -------
    Model
        Its `predict` gives (n,) classes or numbers, `predict_proba` gives (n, classes) probabilities, and
        `predict_table` gives a data frame. Each takes a path, a list of paths, an array or a data frame.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from scatcli import ScatteringClassifier, load_model
    >>> X, y = load_iris(return_X_y=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ScatteringClassifier().fit(X[::2], y[::2]).model_.save(f"{folder}/model.h5")
    ...     model = load_model(f"{folder}/model.h5")
    >>> model.predict_proba(X[1::2]).shape
    (75, 3)
    """
    options = PredictOptions(resize=resize, extrapolate=extrapolate)
    return Model(open_model(Path(path), device), device, options)
