import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from scatcli import AffineClassifier

X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize("beta", [0, 0.003, 0.1])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 0), (np.float32, 1000)])
def test_losses_and_dimensions_match_explicit_projections(beta, dtype, offset):
    train, labels, test = X[:400], Y[:400], X[400:450]
    residuals = np.empty((50, 10, 13))
    for label in range(10):
        pca = PCA(12, svd_solver="full").fit(train[labels == label])
        for k in range(13):
            axes, centred = pca.components_[:k], test - pca.mean_
            residuals[:, label, k] = np.sum((centred - centred @ axes.T @ axes) ** 2, axis=1)
    means = np.array([train[labels == label].mean(axis=0) for label in range(10)])
    unit = np.sum((train[:, None] - means) ** 2, axis=2).min(axis=1).mean()
    penalised = residuals + beta * unit * np.arange(13)

    model = AffineClassifier(beta, max_dimension=12).fit((train + offset).astype(dtype), labels)
    losses, dimensions = model.select((test + offset).astype(dtype))
    np.testing.assert_allclose(losses, penalised.min(axis=2), rtol=1e-3)
    np.testing.assert_array_equal(dimensions, penalised.min(axis=1).argmin(axis=1))
    np.testing.assert_allclose(model.decision_function((test + offset).astype(dtype)), -losses)


def test_a_list_of_betas_is_chosen_from_as_a_plain_search_would():
    betas, folds = [0.0, 0.01, 3.0], KFold(3)
    errors = [
        np.mean(cross_val_predict(AffineClassifier(beta), X[:500], Y[:500], cv=folds) != Y[:500])
        for beta in betas
    ]
    assert AffineClassifier(betas, cv=folds).fit(X[:500], Y[:500]).beta_ == betas[np.argmin(errors)]


def test_groups_reach_the_splitter():
    with pytest.raises(ValueError, match="groups"):
        AffineClassifier(cv=GroupKFold(2)).fit(X[:100], Y[:100])
    assert (
        AffineClassifier(cv=GroupKFold(2)).fit(X[:300], Y[:300], groups=np.arange(300) % 4).score(X, Y) > 0.85
    )


def test_as_many_samples_as_features_does_not_make_every_class_fit():
    assert AffineClassifier(beta=0).fit(X[:1000], Y[:1000]).score(X[1000:], Y[1000:]) > 0.85


def test_classes_of_one_sample_and_of_identical_samples():
    samples, labels = np.array([[0, 0, 0], [9, 9, 9], [9, 9, 9], [0, 5, 0], [0, 6, 0]]), list("abbcc")
    assert AffineClassifier().fit(samples, labels).predict(samples).tolist() == labels


@pytest.mark.parametrize(
    "parameters", [{"beta": -1}, {"beta": "best"}, {"beta": []}, {"max_dimension": 2.5}, {"cv": 1}], ids=str
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        AffineClassifier(**parameters).fit(X[:50], Y[:50])
