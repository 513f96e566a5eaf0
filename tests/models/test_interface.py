"""What every model offers, whatever its kind."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from scatcli.errors import InputError
from scatcli.models.parameters import MODELS
from scatcli.store.documents import load_document, save_document

QUICK = {
    "kernel_ridge": {"gamma": 1.0, "alpha": [0.1, 1.0]},
    "relevance": {"gamma": 1.0, "alpha": [0.1, 1.0]},
    "trees": {"trees": [10, 30]},
    "svm": {"gamma": 1.0, "C": [1.0, 10.0]},
    "vnn": {"epochs": 40, "layers": 1},
}
KINDS = [kind for kind, model in MODELS.items() if not model.EXTRA or importlib.util.find_spec(model.EXTRA)]
CASES = [(kind, task) for kind in KINDS for task in MODELS[kind].TASKS]


def build(kind, task="classification", **parameters):
    return MODELS[kind].build(task, "cpu", **QUICK.get(kind, {}) | parameters)


def blobs(counts, features=4, distance=3.0, seed=0):
    labels = np.repeat(np.arange(len(counts)), counts)
    noise = np.random.default_rng(seed).normal(size=(len(labels), features))
    return noise + distance * np.eye(features)[labels], labels


@parametrize_with_checks([build(*case) for case in CASES])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


def test_the_parameters_load_no_heavy_library():
    program = (
        "import sys; from scatcli.models.parameters import MODELS; [m.section() for m in MODELS.values()];"
        "sys.exit('sklearn' in sys.modules or 'scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_a_saved_state_gives_the_same_scores(kind, task, tmp_path):
    X, y = blobs([10, 10, 10])
    model = build(kind, task).fit(X, y)
    assert set(model.state()) == {name for name in vars(model) if name.endswith("_")}
    assert set(model.grid()[0]) <= set(model.TUNED)
    save_document(tmp_path / "state", "test", 1, model.state())
    restored = build(kind, task).restore(load_document(tmp_path / "state", "test", 1))
    np.testing.assert_array_equal(restored.scores(X), model.scores(X))
    with pytest.raises(InputError, match="lacks"):
        build(kind, task).restore({})


@pytest.mark.parametrize("kind", KINDS)
def test_an_absent_class_scores_below_the_others(kind):
    X, y = blobs([10, 10, 10])
    labels = np.array(list("acd"))[y]
    scores = build(kind).score_grid(X, labels, X[::3], np.array(list("abcd")))
    np.testing.assert_array_equal(scores[..., [0, 2, 3]], build(kind).score_grid(X, labels, X[::3]))
    assert np.isfinite(scores).all()
    assert (scores[..., 1:2] < scores[..., [0, 2, 3]]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_scores_come_with_their_statistics(kind):
    X, y = blobs([10, 10, 10])
    model = build(kind).fit(X, y)
    scores, statistics = model.scores_with_statistics(X)
    np.testing.assert_array_equal(scores, model.scores(X))
    expected = {"mean_dimension": model.select(X)[1]} if kind == "affine" else {}
    np.testing.assert_equal(statistics, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_balanced_weights_find_a_rare_class(kind):
    (X, y), (test, truth) = blobs([400, 25], distance=1.2), blobs([300, 300], distance=1.2, seed=1)
    smooth = {"gamma": 0.1} if "gamma" in MODELS[kind].TUNED else {}
    predictions = build(kind, class_weight="balanced", **smooth).fit(X, y).predict(test)
    assert min(np.mean(predictions[truth == label] == label) for label in (0, 1)) > 0.65


@pytest.mark.parametrize("kind", ["ridge", "kernel_ridge"])
def test_balanced_weights_equal_repeating_the_rare_class(kind):
    X, y = blobs([30, 10])
    repeated = np.r_[np.arange(40), np.arange(30, 40), np.arange(30, 40)]
    # Alpha and gamma are relative to the variance, which repeating changes. It also makes 60 rows of 40.
    ratio = X.var(axis=0).sum() / X[repeated].var(axis=0).sum()
    ours = {"alpha": 2.0} if kind == "ridge" else {"alpha": 2.0, "gamma": 0.5}
    theirs = {"alpha": 3.0 * ratio} if kind == "ridge" else {"alpha": 3.0, "gamma": 0.5 / ratio}
    np.testing.assert_allclose(
        build(kind, class_weight="balanced", **ours).fit(X, y).scores(X),
        build(kind, **theirs).fit(X[repeated], y[repeated]).scores(X),
    )


def test_a_degree_alone_means_the_polynomial_kernel():
    assert MODELS["svm"].build("classification", "cpu", degree=3, C=1).grid() == [{"degree": 3, "C": 1}]
    released = {"kind": "svm", "kernel": "gaussian", "degree": "auto", "gamma": 0.1}
    assert MODELS["svm"].section().model_validate(released).gamma == 0.1


@pytest.mark.parametrize(
    ("task", "others", "name", "value"),
    [
        ("classification", {"kernel": "gaussian"}, "degree", 3),
        ("classification", {"kernel": "polynomial"}, "gamma", [0.1]),
        ("classification", {}, "log_target", True),
        ("regression", {}, "class_weight", "balanced"),
    ],
)
def test_a_parameter_with_no_effect_is_refused(task, others, name, value):
    assert MODELS["svm"].applies(name, {})
    assert not MODELS["svm"].applies(name, others | {"task": task})
    with pytest.raises(InputError, match=name):
        MODELS["svm"].build(task, "cpu", **others, **{name: value}).grid()


def test_a_task_that_a_model_lacks_is_refused():
    with pytest.raises(InputError, match="affine is for classification"):
        build("affine", "regression")
