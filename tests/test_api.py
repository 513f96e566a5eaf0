"""The estimators and `load_model` give what the command line gives."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from scatcli import ScatteringClassifier, ScatteringRegressor, load_model
from tests import synthetic
from tests.commands import scat
from tests.modalities.signals.recordings import tone
from tests.modalities.volumes.scans import texture

RIDGE = {"search": {}, "transform.kind": "none", "model.kind": "ridge"}


def printed(*arguments):
    return pd.read_csv(io.StringIO(scat("predict", *arguments).stdout))


def test_images_get_the_commands_answers(tmp_path):
    (images, labels), (new, _) = synthetic.stack(30, noise=120), synthetic.stack(9, seed=1, noise=120)
    np.savez(tmp_path / "old.npz", images=images, labels=labels)
    np.save(tmp_path / "new.npy", new)
    scat("fit", tmp_path / "old.npz", "--all", "-o", tmp_path / "model.h5")
    expected = printed(tmp_path / "model.h5", tmp_path / "new.npy")
    probabilities = expected.filter(like="probability_")

    model = load_model(tmp_path / "model.h5")
    assert repr(model) == "<scat model of across, slant, upright>"
    assert list(model.predict(tmp_path.glob("new.*"))) == list(expected["prediction"])
    with pytest.raises(ValueError, match=r"^X has shape \(16, 16\).*sample\[None\]"):
        model.predict(new[0])
    for given in (new, list(new), tmp_path / "new.npy", [str(tmp_path / "new.npy")]):
        assert list(model.predict(given)) == list(expected["prediction"])
        np.testing.assert_allclose(model.predict_proba(given), probabilities, atol=1e-4)
    assert list(model.predict_table(new).columns) == list(expected.columns)
    fitted = ScatteringClassifier().fit(images, labels)
    np.testing.assert_allclose(fitted.predict_proba(new), probabilities, atol=1e-4)


def test_a_frame_gets_the_commands_answers_in_any_order_of_rows_and_columns(tmp_path):
    old = synthetic.write_table(tmp_path / "old.csv", synthetic.cohort(40))
    new = synthetic.write_table(tmp_path / "new.csv", synthetic.cohort(12, seed=1))
    scat("fit", old, "--all", "--set", "dataset.target=age", "-o", tmp_path / "model.h5")
    expected = printed(tmp_path / "model.h5", new)["prediction"]

    model, frame = load_model(tmp_path / "model.h5"), pd.read_csv(new, index_col=0)
    np.testing.assert_allclose(model.predict(frame.iloc[::-1, ::-1]), expected[::-1], rtol=1e-4)
    np.testing.assert_allclose(model.predict(frame.filter(like="thickness").to_numpy()), expected, rtol=1e-4)
    with pytest.raises(ValueError, match="12 columns"):
        model.predict(np.ones((3, 5)))
    with pytest.raises(ValueError, match="no probabilities"):
        model.predict_proba(frame)


@pytest.mark.parametrize("classes", [[10, 2, -1], [1.0, 2.0, 3.0], ["None", "a, b", "=é"], [True, False]])
def test_labels_come_back_as_they_were_given(classes):
    y = np.resize(classes, 36)
    X = np.random.default_rng(0).normal(size=(36, 3)) + 20 * np.resize(np.eye(3)[: len(classes)], (36, 3))
    predicted = ScatteringClassifier(settings=RIDGE).fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    np.testing.assert_array_equal(predicted, y)


def test_signals_volumes_and_files(tmp_path):
    y = np.arange(24) % 2
    paths = sorted(synthetic.write_photos(tmp_path / "photos", (12, 12)).glob("*/*.png"))
    for kind, X in [
        ("signals", np.array([tone(300 + 600 * y[seed], seconds=0.05, seed=seed) for seed in range(24)])),
        ("volumes", np.array([texture((12, 12, 12), 0.5 + y[seed], seed) for seed in range(24)])),
        (None, [path for pair in zip(paths[:12], paths[12:], strict=True) for path in pair]),
    ]:
        assert ScatteringClassifier(kind).fit(X[:16], y[:16]).score(X[16:], y[16:]) == 1


def test_it_works_with_scikit_learn_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SCAT_CACHE")
    monkeypatch.delenv("SCAT_DATA")
    X = np.random.default_rng(0).normal(size=(60, 4))
    y, X[0, 0] = X @ [1, 2, 3, 0], np.nan
    regressor = ScatteringRegressor(settings=RIDGE)
    assert cross_val_score(regressor, X, y, cv=2, params={"groups": np.arange(60) // 2}).min() > 0.9
    with pytest.raises(NotFittedError):
        clone(regressor).predict(X)
    copy = pickle.loads(pickle.dumps(regressor.fit(X, y)))
    np.testing.assert_array_equal(copy.predict(X), regressor.predict(X))
    ScatteringClassifier().fit(*synthetic.stack(15))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("signals", (200,)),
        ("images", (20, 20)),
        ("images", (20, 20, 3)),
        ("volumes", (12, 12, 12)),
        ("volumes", (12, 12, 12, 2)),
    ],
)
@pytest.mark.parametrize("is_trained_on_mixed", [False, True])
def test_arrays_may_differ_in_size(kind, shape, dtype, is_trained_on_mixed):
    random, labels = np.random.default_rng(0), np.arange(8) % 2
    noise = [random.integers(0, 250, (shape[0] + n // 4, *shape[1:])).astype(dtype) for n in range(8)]
    mixed = [
        np.sort(sample, axis=0) if label else sample for sample, label in zip(noise, labels, strict=True)
    ]
    settings = {"search": {}, "transform.J": 2, "transform.pooling": "global", "model.kind": "ridge"}
    count = 8 if is_trained_on_mixed else 4
    classifier = ScatteringClassifier(kind, settings).fit(mixed[:count], labels[:count])
    table = classifier.model_.predict_table(mixed)
    assert list(table["id"]) == [f"[{number}]" for number in range(8)]
    assert list(classifier.predict(mixed)) == list(labels)
    alike = classifier.predict_proba(np.array(mixed[:4]))
    np.testing.assert_allclose(table.filter(like="probability_")[:4], alike, atol=1e-4)
    with pytest.raises(ValueError, match="differ in shape, which needs kind="):
        ScatteringClassifier().fit(mixed, labels)


def test_mixed_images_of_no_stated_depth_are_refused():
    with pytest.raises(ValueError, match="int64 does not say what white is"):
        ScatteringClassifier("images").fit([np.ones((20, 20), np.int64), np.ones((21, 20), np.int64)], [0, 1])


def test_a_loaded_model_takes_the_options_of_predict(tmp_path):
    rows = np.random.default_rng(0).normal(2.5, 0.1, (60, 5))
    ScatteringRegressor(settings=RIDGE).fit(rows, rows.sum(axis=1)).model_.save(tmp_path / "model.h5")
    with pytest.raises(ValueError, match="extrapolate"):
        load_model(tmp_path / "model.h5").predict(1000 * rows)
    model = pickle.loads(pickle.dumps(load_model(tmp_path / "model.h5", extrapolate=True)))
    np.testing.assert_allclose(model.predict(1000 * rows), 1000 * rows.sum(axis=1), rtol=0.05)
