"""A covariance neural network: learned polynomials of the covariance matrix, between ReLUs."""

import itertools
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError, import_extra
from scatcli.models.base import Point, TunedModel
from scatcli.models.parameters import VnnParameters

_LEARNING_RATE = 0.005
_PATIENCE = 30  # epochs
_BATCH = 128
_STOPPING_SHARE = 0.2


def _forward(X: Any, powers: Any, parameters: list[Any]) -> Any:
    """The network, for NumPy arrays and torch tensors alike, so that predicting needs no torch."""
    *layers, readout, intercept = parameters
    signals = X[:, None, :]  # (n, channels, regions)
    for weights, bias in zip(layers[::2], layers[1::2], strict=True):
        shifted = (signals @ powers).reshape(len(X), -1, X.shape[1])
        signals = (weights @ shifted + bias).clip(0)
    return signals.reshape(len(X), -1) @ readout + intercept


class CovarianceNetwork(VnnParameters, TunedModel):
    """Trained with Adam, and stopped early on a fifth of the training rows."""

    LEARNED = ("powers_", "networks_")

    def default_grid(self) -> dict[str, list[Any]]:
        return {"weight_decay": [1e-1, 1e-2, 1e-3]}

    def estimate_covariance(self, X: Array) -> None:
        """Set the shift operator, C over its largest eigenvalue, and leave the weights as they are."""
        covariance = np.atleast_2d(np.cov(X, rowvar=False, bias=True))
        covariance /= np.linalg.eigvalsh(covariance)[-1] or 1.0
        self.powers_ = np.hstack([np.linalg.matrix_power(covariance, tap) for tap in range(self.taps)])

    def _learn(self, X: Array, y: Array, grid: list[Point]) -> None:
        if len(X) < 2:
            raise InputError("a vnn cannot learn from one sample, as it holds some out: give it more")
        self.estimate_covariance(X)
        targets, row_weights = self._target_columns(y), self._row_weights(y)
        if row_weights is not None:
            targets *= row_weights[:, None]  # cross-entropy is linear in its targets
        self.networks_ = [self._train(X, targets, point["weight_decay"]) for point in grid]

    def _train(self, X: Array, targets: Array, weight_decay: float) -> list[Array]:
        torch = import_extra("torch", "torch", "model.kind: vnn")
        from scatcli.transforms.torch_device import to_device

        def tensor(array: Array) -> Any:
            return to_device(array.astype(np.float32), self.device)

        random = np.random.default_rng(0)
        parameters = [
            tensor(array).requires_grad_() for array in self._initial(random, X.shape[1], targets.shape[1])
        ]
        optimizer = torch.optim.Adam(parameters, _LEARNING_RATE, weight_decay=weight_decay)
        inputs, outputs, powers = tensor(X), tensor(targets), tensor(self.powers_)
        functional = torch.nn.functional
        criterion = functional.cross_entropy if self.task == "classification" else functional.l1_loss

        def loss(rows: Array) -> Any:
            return criterion(_forward(inputs[rows], powers, parameters), outputs[rows])

        stopping, training = np.split(random.permutation(len(X)), [max(int(_STOPPING_SHARE * len(X)), 1)])
        best, best_loss, best_epoch = [], np.inf, 0
        for epoch in range(self.epochs):
            for batch in np.array_split(random.permutation(training), len(training) // _BATCH + 1):
                optimizer.zero_grad()
                loss(batch).backward()
                optimizer.step()
            with torch.no_grad():
                current = float(loss(stopping))
            if current < best_loss:
                best = [parameter.detach().cpu().numpy().copy() for parameter in parameters]
                best_loss, best_epoch = current, epoch
            elif epoch - best_epoch >= _PATIENCE:
                break
        return best

    def _initial(self, random: np.random.Generator, regions: int, outputs: int) -> list[Array]:
        arrays = []
        for before, after in itertools.pairwise([1, *[self.width] * self.layers]):
            inputs = before * self.taps
            arrays += [random.uniform(-1, 1, (after, inputs)) / inputs**0.5, np.zeros((after, 1))]
        return [*arrays, np.zeros((self.width * regions, outputs)), np.zeros(outputs)]

    def _values_per_row(self) -> int:
        return self.n_features_in_ * self.width * self.taps

    def _score_grid(self, X: Array, grid: list[Point]) -> Array:
        return np.array([_forward(X, self.powers_, network) for network in self.networks_])
