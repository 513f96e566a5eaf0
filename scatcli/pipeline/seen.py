"""Hashes by which a model knows again the samples and subjects that it learned from."""

from dataclasses import dataclass

import numpy as np

from scatcli.arrays import Array, text_keys
from scatcli.sources.dataset import Dataset

_SIGNATURE_BITS = 256
_MOST_DIFFERENT_BITS = 10  # as between sketches that correlate above 0.99
_BLOCK_ROWS = 1024


@dataclass
class Seen:
    samples: Array  # content keys
    subjects: Array
    signatures: Array | None = None  # (samples, bytes); a resized or recompressed copy has nearly the same

    @classmethod
    def of(cls, dataset: Dataset, keys: Array, rows: Array) -> "Seen":
        return cls(np.unique(keys[rows]), np.unique(_subject_keys(dataset, rows)))

    def sign(self, sketches: Array | None, rows: Array) -> None:
        """Remember how these rows look."""
        self.signatures = None if sketches is None else _signatures(sketches[rows])

    def includes(self, dataset: Dataset, keys: Array) -> Array:
        """A mask of the samples that were learned from, or whose subjects were."""
        seen = np.isin(keys, self.samples)
        if len(subjects := _subject_keys(dataset, np.arange(len(dataset)))):
            seen |= np.isin(subjects, self.subjects)
        return seen

    def resembles(self, sketches: Array | None, rows: Array) -> Array:
        """A mask of the `rows` that look the same as one that was learned from."""
        found = np.zeros(len(rows), bool)
        if self.signatures is None or sketches is None:
            return found
        known, new = _as_signs(self.signatures), _signatures(sketches[rows])
        for start in range(0, len(new), _BLOCK_ROWS):
            agreement = (_as_signs(new[start : start + _BLOCK_ROWS]) @ known.T).max(axis=1)
            found[start : start + _BLOCK_ROWS] = agreement >= _SIGNATURE_BITS - 2 * _MOST_DIFFERENT_BITS
        return found & new.any(axis=1)  # a blank sketch resembles nothing


def _subject_keys(dataset: Dataset, rows: Array) -> Array:
    """None at all for mere row numbers, which mean nothing in another file."""
    return text_keys(np.array([]) if dataset.subjects is None or dataset.numbered else dataset.subjects[rows])


def _signatures(sketches: Array) -> Array:
    """On which side of each of some fixed planes a sample's first sketch lies."""
    # The legacy generator's stream is frozen, so saved signatures stay valid under any later NumPy.
    planes = np.random.RandomState(0).standard_normal((sketches.shape[2], _SIGNATURE_BITS))
    return np.packbits(sketches[:, 0].astype(np.float32) @ planes.astype(np.float32) > 0, axis=1)


def _as_signs(signatures: Array) -> Array:
    return 2 * np.unpackbits(signatures, axis=1).astype(np.float32) - 1
